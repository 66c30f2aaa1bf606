//! These are the helpers for text and lists that several stages share. Nothing here touches the
//! machine.

mod json;
mod pattern;
mod toml;
mod url;
mod words;

pub(crate) use json::{json_string, split_json_string};
pub(crate) use pattern::{nearest, wildcard};
pub(crate) use toml::toml_values;
pub use url::redact;
pub(crate) use url::{has_password, is_remote, percent_decode};
pub use words::split_words;
pub(crate) use words::{escape_for_pc, is_name, is_plain_word, quoted};

/// Collects anything string-like.
pub(crate) fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    // This is compiled anew for each caller's types, and a loop is far less code than `collect`.
    let mut strings = Vec::new();
    for item in items {
        strings.push(item.into());
    }
    strings
}

/// Whether `list` has `item`. A slice's own method would need it as a `String`.
pub(crate) fn contains(list: &[String], item: &str) -> bool {
    list.iter().any(|listed| listed == item)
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

/// Moves the items that are wanted to the front, and keeps the order otherwise.
pub(crate) fn put_first<T>(items: &mut Vec<T>, is_wanted: &dyn Fn(&T) -> bool) {
    let mut others = Vec::new();
    for item in std::mem::take(items) {
        if is_wanted(&item) {
            items.push(item);
        } else {
            others.push(item);
        }
    }
    items.append(&mut others);
}

/// Whether a file's name makes it C++ to a compiler.
pub(crate) fn is_cxx_source(file: &std::path::Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    matches!(extension.to_str(), Some("cc" | "cpp" | "cxx" | "c++" | "C"))
}

/// Indents every line but the first, for an item in a list.
pub(crate) fn indent_rest(text: &str) -> String {
    text.trim_end().replace('\n', "\n    ")
}
