//! Logins from `.netrc`, as curl, git and pip read them.

use crate::host::{env, fs, paths, typed};
use crate::text::json_string;

/// `login:password` for a host. A `default` entry is never used, as it would go to every mirror.
pub(super) fn credentials(host: &str) -> Option<String> {
    let named = env::unwatched("NETRC").map(|file| typed::typed_path(&file));
    let usual = [".netrc", "_netrc"]
        .into_iter()
        .filter_map(|name| Some(paths::home_dir()?.join(name)));
    find(
        &named
            .into_iter()
            .chain(usual)
            .find_map(|file| fs::read_text(&file).ok())?,
        host,
    )
}

fn find(text: &str, host: &str) -> Option<String> {
    let mut words = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(words_of);
    let (mut is_ours, mut login, mut password) = (false, None, None);
    while let Some(word) = words.next() {
        match word.as_str() {
            "machine" | "default" if is_ours => break,
            "machine" => is_ours = words.next()?.eq_ignore_ascii_case(host),
            "login" => login = words.next().filter(|_| is_ours),
            "password" => password = words.next().filter(|_| is_ours),
            _ => {}
        }
    }
    Some(format!("{}:{}", login.unwrap_or_default(), password?))
}

/// Only double quotes are special, and only at the start of a word.
fn words_of(line: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    while !rest.is_empty() {
        let closing = (2..=rest.len()).find_map(|end| Some((json_string(rest.get(..end)?)?, end)));
        let end = rest.find(char::is_whitespace).unwrap_or(rest.len());
        let (word, end) = closing.unwrap_or((rest[..end].to_owned(), end));
        words.push(word);
        rest = rest[end..].trim_start();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn each_host_gets_only_its_own_login() {
        let text = "# c\r\nmachine a login me password it's#1\nmachine B\n  password \"x y\"\n  login you\ndefault login x password y";
        assert_eq!(
            ["a", "b", "c"].map(|host| find(text, host)),
            [Some("me:it's#1".into()), Some("you:x y".into()), None]
        );
    }
}
