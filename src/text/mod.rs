//! Text that several stages read or write. Nothing here touches the machine.

mod digest;
mod pattern;
mod url;
mod words;

pub(crate) use digest::{parse_commit, parse_sha256};
pub(crate) use pattern::{nearest, wildcard};
pub use url::redact;
pub(crate) use url::{is_remote, percent_decode};
pub use words::split_words;
pub(crate) use words::{escape_for_pc, is_name, is_plain_word, json_string, quoted};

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
pub(crate) fn indent_rest(text: &str) -> String {
    text.trim_end().replace('\n', "\n    ")
}
