//! This module handles URLs as people type them, which may be invalid and may hold passwords.

/// Removes `user:password@` from every URL in `text`.
pub fn redact(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(separator) = rest.find("://") {
        let (before, after_scheme) = rest.split_at(separator + "://".len());
        clean.push_str(before);
        rest = skip_login(after_scheme);
    }
    clean + rest
}

/// Whether a URL in `text` has a login that may be secret. A token often stands in place of the
/// user's name, but not with SSH, as in `ssh://git@host`.
pub(crate) fn has_password(text: &str) -> bool {
    let mut rest = text;
    while let Some((before, after_scheme)) = rest.split_once("://") {
        rest = skip_login(after_scheme);
        let login = &after_scheme[..after_scheme.len() - rest.len()];
        if login.contains(':') || (!login.is_empty() && !before.ends_with("ssh")) {
            return true;
        }
    }
    false
}

/// Skips the `user:password@` at the start of `text`, which follows a URL's scheme.
fn skip_login(text: &str) -> &str {
    let url = text.split(char::is_whitespace).next().unwrap_or("");
    let authority = url.split('/').next().unwrap_or("");
    if let Some(at_sign) = authority.rfind('@') {
        return &text[at_sign + 1..];
    }
    // `user:pa/ss@host` is not a valid URL, but people type it, and it is still a secret. It shows
    // in a port that is not a number.
    if !authority.starts_with('[')
        && let Some((_, port)) = authority.split_once(':')
        && port.parse::<u16>().is_err()
        && let Some(at_sign) = url.rfind('@')
    {
        return &text[at_sign + 1..];
    }
    text
}

/// Undoes a URL's `%XX` escapes.
pub(crate) fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

/// Whether `location` is a URL or git's `host:path`, as opposed to a path of this machine.
pub(crate) fn is_remote(location: &str) -> bool {
    let first_part = location.split(['/', '\\']).next().unwrap_or("");
    // `C:` starts a path only where there are drives.
    let has_drive = matches!(
        std::path::Path::new(location).components().next(),
        Some(std::path::Component::Prefix(_))
    );
    first_part.contains(':') && !has_drive && !location.starts_with("file://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_leave_urls() {
        assert_eq!(
            redact("a https://u:p@ss@host/x@y b ftp://h"),
            "a https://host/x@y b ftp://h"
        );
        assert_eq!(redact("http://me:se/cret@host:80/f"), "http://host:80/f");
        assert_eq!(redact("http://host:80/a@b"), "http://host:80/a@b");
    }

    #[test]
    fn any_password_leaves_and_nothing_else_does() {
        let mut rng = testkit::Rng(11);
        for _ in 0..500 {
            let mut password = "p".to_owned();
            let separator = rng.pick(&["@", "/"]);
            for _ in 0..rng.below(6) {
                password += rng.pick(&["w", "1", ":", "#", "?", "%40", "é", separator]);
            }
            let rest = rng.pick(&["host", "host:80/f", "[::1]:8/a b@c"]);
            let clean = format!("see https://{rest}");
            assert_eq!(redact(&format!("see https://me:{password}@{rest}")), clean);
            assert_eq!(redact(&clean), clean);
            assert!(has_password(&format!("{clean} ssh://me:{password}@{rest}")));
            assert!(has_password(&format!("https://token@{rest}")));
            assert!(!has_password(&format!("git+ssh://git@{rest} {clean}")));
        }
    }

    #[test]
    fn a_colon_before_the_first_slash_names_another_machine() {
        assert!(is_remote("git@h:a") && is_remote("https://h/a"));
        assert!(!is_remote("/r/a:b") && !is_remote("../a") && !is_remote("file:///a"));
        assert_eq!(is_remote("C:\\a"), !cfg!(windows));
    }
}
