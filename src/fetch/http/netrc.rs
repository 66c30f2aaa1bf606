//! This module reads logins from `.netrc`, as curl, git and pip do.

use crate::host::{env, fs, paths, typed};
use crate::text::split_json_string;

/// `login:password` for a host. A `default` entry is never used, as it would go to every mirror.
pub(super) fn credentials(host: &str) -> Option<String> {
    credentials_in(&read_file()?, host)
}

fn read_file() -> Option<String> {
    if let Some(named) = env::unwatched("NETRC")
        && let Ok(text) = fs::read_text(&typed::typed_path(&named))
    {
        return Some(text);
    }
    let home = paths::home_dir()?;
    match fs::read_text(&home.join(".netrc")) {
        Ok(text) => Some(text),
        Err(_) => fs::read_text(&home.join("_netrc")).ok(),
    }
}

fn credentials_in(text: &str, host: &str) -> Option<String> {
    let mut words = words_of(text).into_iter();
    let mut is_our_entry = false;
    let mut login = None;
    let mut password = None;
    while let Some(word) = words.next() {
        match word.as_str() {
            "machine" | "default" if is_our_entry => break,
            "machine" => is_our_entry = words.next()?.eq_ignore_ascii_case(host),
            "login" if is_our_entry => login = words.next(),
            "password" if is_our_entry => password = words.next(),
            // Another host's value must not be taken for a keyword.
            "login" | "password" => {
                words.next();
            }
            _ => {}
        }
    }
    Some(format!("{}:{}", login.unwrap_or_default(), password?))
}

/// A `#` starts a comment only at the start of a line, and a double quote is special only at the
/// start of a word. Passwords hold both.
fn words_of(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for line in text.lines() {
        let mut rest = line.trim_start();
        if rest.starts_with('#') {
            continue;
        }
        while !rest.is_empty() {
            if let Some((quoted, after)) = split_json_string(rest) {
                words.push(quoted);
                rest = after.trim_start();
            } else {
                let (plain, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                words.push(plain.to_owned());
                rest = after.trim_start();
            }
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::credentials_in;

    #[test]
    fn each_host_gets_only_its_own_login() {
        const VALUES: &[&str] = &["me", "it's#1", "x y", "a\"b\\", "machine", "default", "é"];
        let mut rng = testkit::Rng(4);
        for _ in 0..300 {
            let mut text = "# machine c password no\r\n".to_owned();
            let mut expected = Vec::new();
            for host in ["a", "B"] {
                let values = [rng.pick(VALUES), rng.pick(VALUES)];
                expected.push(Some(values.join(":")));
                text += &format!("machine {host}");
                for index in rng.pick(&[[0, 1], [1, 0]]) {
                    text += rng.pick(&[" ", "\t", "\n  ", "\r\n"]);
                    text += ["login ", "password "][index];
                    if values[index].contains(' ') || rng.below(2) == 0 {
                        text += &format!("{:?}", values[index]);
                    } else {
                        text += values[index];
                    }
                }
                text.push('\n');
            }
            text += "default login x password y";
            expected.push(None);
            let found = ["a", "b", "c"].map(|host| credentials_in(&text, host));
            assert_eq!(found[..], expected, "{text}");
        }
    }
}
