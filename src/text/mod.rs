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

/// A stable sort for short lists. The standard one is compiled anew for each closure, and a dozen of
/// them are a twelfth of this crate's code.
pub(crate) fn sort_by<T>(items: &mut [T], comes_before: &dyn Fn(&T, &T) -> bool) {
    for next in 1..items.len() {
        let mut at = next;
        while at > 0 && comes_before(&items[at], &items[at - 1]) {
            items.swap(at, at - 1);
            at -= 1;
        }
    }
}

/// Moves the items that are wanted to the front, and keeps the order otherwise.
pub(crate) fn put_first<T>(items: &mut [T], is_wanted: &dyn Fn(&T) -> bool) {
    sort_by(items, &|a, b| is_wanted(a) && !is_wanted(b));
}

/// Indents every line but the first, for an item in a list.
pub(crate) fn indent_rest(text: &str) -> String {
    text.trim_end().replace('\n', "\n    ")
}
