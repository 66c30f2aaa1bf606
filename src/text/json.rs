//! This module reads one string in double quotes, as JSON writes it. TOML and `.netrc` write theirs
//! alike. No caller needs more of JSON, so a parser would not be worth its compile time.

/// The text that the JSON string at the start of `quoted` stands for.
pub(crate) fn json_string(quoted: &str) -> Option<String> {
    Some(split_json_string(quoted)?.0)
}

/// Like [`json_string`], and also returns what follows the closing quote.
///
/// A backslash before any letter but `n`, `r`, `t` and `u` stands for that letter, as in `.netrc`.
pub(crate) fn split_json_string(quoted: &str) -> Option<(String, &str)> {
    let mut rest = quoted.strip_prefix('"')?.chars();
    // Two `\u` escapes may make one character, so the text is collected as UTF-16.
    let mut units = Vec::new();
    loop {
        let character = match rest.next()? {
            '"' => return Some((String::from_utf16(&units).ok()?, rest.as_str())),
            '\\' => match rest.next()? {
                'u' => {
                    let (digits, after) = rest.as_str().split_at_checked(4)?;
                    units.push(u16::from_str_radix(digits, 16).ok()?);
                    rest = after.chars();
                    continue;
                }
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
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
    fn escapes_are_undone_and_an_open_string_is_refused() {
        const SPELLINGS: &[(&str, &str)] = &[
            ("u", "u"),
            ("é", "é"),
            ("é", r"\u00e9"),
            ("🦀", "🦀"),
            ("🦀", r"\ud83e\udd80"),
            ("\\", r"\\"),
            ("\"", "\\\""),
            ("/", r"\/"),
            ("\r\n\t", r"\r\n\t"),
        ];
        let mut rng = testkit::Rng(9);
        for _ in 0..500 {
            let mut text = String::new();
            let mut open = "\"".to_owned();
            for _ in 0..rng.below(8) {
                let (plain, spelt) = rng.pick(SPELLINGS);
                text += plain;
                open += spelt;
            }
            let closed = format!("{open}\", \"next\"");
            assert_eq!(split_json_string(&closed), Some((text, ", \"next\"")));
            for (end, _) in open.char_indices() {
                assert_eq!(json_string(&open[..end]), None);
            }
        }
    }
}
