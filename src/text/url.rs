//! URLs as people type them.

/// Removes `user:password@` from every URL in `text`.
pub fn redact(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find("://") {
        let (before, after) = rest.split_at(at + 3);
        clean.push_str(before);
        let end = after
            .find(|c: char| c == '/' || c.is_whitespace())
            .unwrap_or(after.len());
        rest = match after[..end].rfind('@') {
            Some(sign) => &after[sign + 1..],
            None => skip_password_with_slash(after, end),
        };
    }
    clean + rest
}

/// `user:pa/ss@host` is not a valid URL, but people type it, and it is still a secret.
fn skip_password_with_slash(after_scheme: &str, authority_end: usize) -> &str {
    let word = after_scheme.split(char::is_whitespace).next().unwrap_or("");
    let authority = &after_scheme[..authority_end];
    let odd_port = !authority.starts_with('[')
        && authority
            .split_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_err());
    match word.rfind('@') {
        Some(sign) if odd_port => &after_scheme[sign + 1..],
        _ => after_scheme,
    }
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
    fn a_colon_before_the_first_slash_names_another_machine() {
        assert!(is_remote("git@h:a") && is_remote("https://h/a"));
        assert!(!is_remote("/r/a:b") && !is_remote("../a") && !is_remote("file:///a"));
        assert_eq!(is_remote("C:\\a"), !cfg!(windows));
    }
}
