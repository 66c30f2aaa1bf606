//! This module splits, quotes and checks the words of a command line.

/// Splits as a shell would, without expanding anything. `None` if a quote is left open.
pub fn split_words(text: &str) -> Option<Vec<String>> {
    if cfg!(windows) {
        return shlex::split(&escape_backslashes(text));
    }
    shlex::split(text)
}

/// Makes each backslash stand for itself, since it separates directories on Windows. A backslash
/// before a double quote still escapes the quote.
fn escape_backslashes(text: &str) -> String {
    let mut escaped = String::new();
    let mut in_single_quotes = false;
    for part in text.split_inclusive('\'') {
        if in_single_quotes {
            // A shell gives a backslash no meaning here.
            escaped += part;
        } else {
            escaped += &part.replace('\\', r"\\").replace(r#"\\""#, r#"\""#);
        }
        in_single_quotes = !in_single_quotes;
    }
    escaped
}

/// A word as a shell would need it.
pub(crate) fn quoted(word: &str) -> String {
    if is_plain_word(word) && !word.is_empty() {
        return word.to_owned();
    }
    match shlex::try_quote(word) {
        Ok(quoted) => quoted.into_owned(),
        // No shell can take a word with a NUL, but a message may still have to show it.
        Err(_) => format!("{word:?}"),
    }
}

/// Whether `text` passes through a shell, make and configure unquoted.
pub(crate) fn is_plain_word(text: &str) -> bool {
    text.bytes()
        .all(|b| b.is_ascii_alphanumeric() || b"_-+./=,:@%".contains(&b))
}

/// Whether `text` is safe as a file name, and cannot be taken for an option.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.len() <= 100
        && text
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"_-+.".contains(&b))
}

/// A path as a `.pc` file must spell it.
pub(crate) fn escape_for_pc(path: &str) -> String {
    let mut escaped = String::new();
    for character in path.chars() {
        if matches!(character, ' ' | '\\' | '\'' | '"' | '#') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backslashes_can_be_kept_as_on_windows() {
        let words = shlex::split(&escape_backslashes(r#"C:\a 'D:\b c' -Dx=\"y\""#));
        assert_eq!(words.unwrap(), [r"C:\a", r"D:\b c", "-Dx=\"y\""]);
    }

    #[test]
    fn words_keep_their_quoted_spaces() {
        assert_eq!(
            split_words(r#"a "b c" -D'x y'=$z """#).unwrap(),
            ["a", "b c", "-Dx y=$z", ""]
        );
        assert_eq!(split_words("'open"), None);
    }
}
