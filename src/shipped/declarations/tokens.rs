//! Splits preprocessed C into tokens.

/// The code as whole words, whole literals in quotes, and single other characters. The
/// preprocessor's own lines are left out.
pub(crate) fn tokens(code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for line in code.lines() {
        let line = line.trim_ascii_start();
        if line.starts_with('#') {
            continue;
        }
        let bytes = line.as_bytes();
        let mut at = 0;
        while at < bytes.len() {
            let start = at;
            let first = bytes[at];
            at += 1;
            if is_in_word(first) {
                while at < bytes.len() && is_in_word(bytes[at]) {
                    at += 1;
                }
            } else if first == b'"' || first == b'\'' {
                while at < bytes.len() && bytes[at] != first {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                at = bytes.len().min(at + 1);
            } else if first.is_ascii_whitespace() {
                continue;
            }
            tokens.push(&line[start..at]);
        }
    }
    tokens
}

/// All bytes of a character beyond ASCII count as letters, so no token ends inside one.
fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

pub(super) fn is_identifier(token: &str) -> bool {
    matches!(token.as_bytes(), [first, ..] if is_in_word(*first) && !first.is_ascii_digit())
}
