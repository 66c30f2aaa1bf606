//! Words on a command line.

/// Splits as a shell would, without expanding anything. `None` if a quote is left open.
pub fn split_words(text: &str) -> Option<Vec<String>> {
    if cfg!(windows) {
        // A backslash separates directories there. In single quotes it already stands for itself.
        let parts: Vec<String> = text
            .split('\'')
            .enumerate()
            .map(|(at, part)| {
                if at % 2 == 0 {
                    part.replace('\\', r"\\").replace(r#"\\""#, r#"\""#)
                } else {
                    part.to_owned()
                }
            })
            .collect();
        return shlex::split(&parts.join("'"));
    }
    shlex::split(text)
}

/// A word as a shell would need it.
pub(crate) fn quoted(word: &str) -> String {
    if is_plain_word(word) && !word.is_empty() {
        return word.to_owned();
    }
    shlex::try_quote(word).map_or(format!("{word:?}"), String::from)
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
    path.chars()
        .flat_map(|c| " \\'\"#".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

/// The text that a JSON string stands for. TOML's strings are written alike.
pub(crate) fn json_string(quoted: &str) -> Option<String> {
    let mut rest = quoted.strip_prefix('"')?.chars();
    let mut units: Vec<u16> = Vec::new();
    loop {
        let character = match rest.next()? {
            '"' => return String::from_utf16(&units).ok(),
            '\\' => match rest.next()? {
                'u' => {
                    units.push(
                        u16::from_str_radix(&rest.by_ref().take(4).collect::<String>(), 16).ok()?,
                    );
                    continue;
                }
                't' => '\t',
                'n' => '\n',
                escaped => escaped,
            },
            plain => plain,
        };
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_escapes_are_undone() {
        assert_eq!(
            json_string(r#""a\\b \"\u00e9\ud83e\udd80" # c"#).unwrap(),
            "a\\b \"é🦀"
        );
        assert_eq!(json_string("\"open"), None);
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
