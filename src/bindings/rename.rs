//! Giving a set's items other names. That happens as the set is written, so that its checks keep to the C names.

use crate::error::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "_", "Self", "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do", "dyn", "else",
    "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop", "macro", "match", "mod", "move",
    "mut", "override", "priv", "pub", "ref", "return", "self", "static", "struct", "super", "trait", "true", "try", "type",
    "typeof", "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// An item at the top of a set.
struct Declared<'a> {
    name: &'a str,
    is_type: bool,
    is_extern: bool,
}

/// Each line of a set, with the item that it declares.
fn lines(rust: &str) -> Vec<(&str, Option<Declared<'_>>)> {
    let (mut all, mut is_extern) = (Vec::new(), false);
    for line in rust.lines() {
        is_extern = line.starts_with("unsafe extern ") || (is_extern && line != "}");
        let words: Vec<&str> = if is_extern { line.trim_start() } else { line }
            .split(|c| !is_word(c))
            .collect();
        let item = match words[..] {
            ["pub", "use", .., "as", name, _] => Some(Declared {
                name,
                is_type: true,
                is_extern,
            }),
            ["pub", "static", "mut", name, ..] | ["pub", "static" | "const" | "fn", name, ..] => {
                Some(Declared {
                    name,
                    is_type: false,
                    is_extern,
                })
            }
            [
                "pub",
                "struct" | "union" | "enum" | "type" | "mod",
                name,
                ..,
            ] => Some(Declared {
                name,
                is_type: true,
                is_extern,
            }),
            _ => None,
        };
        all.push((line, item));
    }
    all
}

fn new_name(renames: &[(String, String)], name: &str) -> Option<String> {
    renames
        .iter()
        .find_map(|(from, to)| match from.split_once('*') {
            Some((start, end)) => {
                Some(to.replace('*', name.strip_prefix(start)?.strip_suffix(end)?))
            }
            None => (from == name).then(|| to.clone()),
        })
}

pub(super) fn apply(renames: &[(String, String)], rust: &str) -> Result<String> {
    if renames.is_empty() {
        return Ok(rust.to_owned());
    }
    let lines = lines(rust);
    let (mut types, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for item in lines.iter().filter_map(|(_, item)| item.as_ref()) {
        let renamed = new_name(renames, item.name);
        let (old, new) = (item.name, renamed.as_deref().unwrap_or(item.name));
        let is_identifier = new.starts_with(|c: char| !c.is_numeric())
            && new.chars().all(is_word)
            && !KEYWORDS.contains(&new);
        if renamed.is_some() && !is_identifier {
            bail!(
                Config,
                "`{old}` cannot be renamed to `{new}`; put `.rename({old:?}, NAME)` first, with a name that Rust allows"
            );
        }
        if !taken.insert((new.to_owned(), item.is_type)) {
            bail!(
                Config,
                "two items would be called `{new}`; put a `rename` for one of them first"
            );
        }
        types.extend(renamed.filter(|_| item.is_type).map(|new| (old, new)));
    }

    let (mut text, mut has_link_name) = (String::new(), false);
    for (line, item) in lines {
        let value = item.filter(|item| !item.is_type);
        let renamed = value.and_then(|item| Some((new_name(renames, item.name)?, item)));
        match renamed {
            Some((new, item)) => {
                if item.is_extern && !has_link_name {
                    text += &format!("    #[link_name = {:?}]\n", item.name);
                }
                let end = line.find(['(', ':']).unwrap_or(line.len());
                text.extend([
                    &line[..end - item.name.len()],
                    &new,
                    &with_types(&line[end..], &types),
                ]);
            }
            None => text += &with_types(line, &types),
        }
        text.push('\n');
        has_link_name =
            line.contains("#[link_name") || (has_link_name && line.trim_start().starts_with('#'));
    }
    Ok(text)
}

/// `line` with the new names of types. A field, a parameter, a function or a text may have a type's name too.
fn with_types(line: &str, types: &BTreeMap<&str, String>) -> String {
    let (mut text, mut rest) = (String::new(), line);
    while let Some(start) = rest.find(is_word) {
        text += &rest[..start];
        let length = rest[start..]
            .find(|c| !is_word(c))
            .unwrap_or(rest.len() - start);
        let word;
        (word, rest) = rest[start..].split_at(length);
        let is_other = (rest.starts_with(':') && !rest.starts_with("::"))
            || text.ends_with('.')
            || text.ends_with("fn ")
            || text.matches('"').count() % 2 == 1;
        text += types
            .get(word)
            .filter(|_| !is_other)
            .map_or(word, String::as_str);
    }
    text + rest
}
