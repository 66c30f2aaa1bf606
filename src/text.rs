//! Small string helpers that several stages share.

use crate::error::{Result, bail};

/// Removes `user:password@` from every URL in `text`.
pub fn redact(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find("://") {
        let (before, after) = rest.split_at(at + 3);
        clean.push_str(before);
        let end = after.find(|c: char| c == '/' || c.is_whitespace()).unwrap_or(after.len());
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
    let odd_port =
        !authority.starts_with('[') && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    match word.rfind('@') {
        Some(sign) if odd_port => &after_scheme[sign + 1..],
        _ => after_scheme,
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub(crate) fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == text;
    };
    text.strip_prefix(head)
        .is_some_and(|rest| (0..=rest.len()).any(|skip| rest.is_char_boundary(skip) && wildcard(tail, &rest[skip..])))
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn nearest<'a>(word: &str, candidates: &[&'a str]) -> Option<&'a str> {
    candidates.iter().copied().min_by_key(|candidate| edit_distance(word, candidate))
}

fn edit_distance(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, x) in a.bytes().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.bytes().enumerate() {
            let best = (diagonal + usize::from(x != y)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}

/// Splits at white space, keeping quoted runs together. Nothing is expanded.
/// `None` if a quote is left open.
pub(crate) fn split_words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => word.get_or_insert_default().push(chars.next().unwrap_or('\\')),
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// Whether `text` passes through a shell, make and configure unquoted.
pub(crate) fn is_plain_word(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-+./=,:@%".contains(&b))
}

/// Whether `text` is safe as a file name, and cannot be taken for an option.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.len() <= 100
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-+.".contains(&b))
}

/// A path as a `.pc` file must spell it.
pub(crate) fn escape_for_pc(path: &str) -> String {
    path.chars().flat_map(|c| " \\'\"#".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Undoes a URL's `%XX` escapes.
pub(crate) fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or("").as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Collects anything string-like.
pub(crate) fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

/// Drops repeats, keeping the first of each.
pub(crate) fn unique<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// Indents every line but the first, for an item in a list.
pub(crate) fn hang(text: &str) -> String {
    text.trim_end().replace('\n', "\n    ")
}

/// A hash as typed, in its one canonical form.
pub(crate) fn parse_sha256(typed: &str) -> Result<String> {
    let lower = typed.trim().to_ascii_lowercase();
    let digits = lower.strip_prefix("sha256:").or(lower.strip_prefix("sha256=")).unwrap_or(&lower).trim();
    if digits.len() != 64 || !digits.bytes().all(|b| b.is_ascii_hexdigit()) {
        bail!(Config, "`{}` is not a SHA-256: that is 64 hex digits, as `sha256sum FILE` prints", typed.trim());
    }
    Ok(digits.to_owned())
}

/// The commit in its one canonical form.
pub(crate) fn parse_commit(typed: &str) -> Result<String> {
    let commit = typed.trim().to_ascii_lowercase();
    if !matches!(commit.len(), 40 | 64) || !commit.bytes().all(|b| b.is_ascii_hexdigit()) {
        bail!(
            Config,
            "`{}` is not a whole commit hash (40 or 64 hex digits); `git ls-remote URL NAME` prints one",
            typed.trim()
        );
    }
    Ok(commit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_leave_urls() {
        assert_eq!(redact("a https://u:p@ss@host/x@y b ftp://h"), "a https://host/x@y b ftp://h");
        assert_eq!(redact("http://me:se/cret@host:80/f"), "http://host:80/f");
        assert_eq!(redact("http://host:80/a@b"), "http://host:80/a@b");
    }

    #[test]
    fn words_keep_their_quoted_spaces() {
        assert_eq!(split_words(r#"a "b c" -D'x y'=$z \  """#).unwrap(), ["a", "b c", "-Dx y=$z", " ", ""]);
        assert_eq!(split_words("'open"), None);
    }

    #[test]
    fn wildcards_and_near_misses() {
        assert!(wildcard("lib*-rdmav*.a", "librxe-rdmav34.a"));
        assert!(!wildcard("*.a", "x.ab"));
        assert_eq!(nearest("lmsensor", &["io", "lmsensors", "sensors_ppc"]), Some("lmsensors"));
    }
}
