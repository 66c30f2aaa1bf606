//! Giving a set's items other names.
//!
//! That happens as the set is written to `OUT_DIR`, so that a shipped set and its checks keep the C
//! names. The set is read line by line, for the reason that `externs` gives.

use super::is_identifier_char;
use crate::error::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "_", "Self", "abstract", "as", "async", "await", "become", "box", "break", "const", "continue",
    "crate", "do", "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if",
    "impl", "in", "let", "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub",
    "ref", "return", "self", "static", "struct", "super", "trait", "true", "try", "type", "typeof",
    "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
];

/// One call of [`Bindings::rename`](super::Bindings::rename).
#[derive(Clone, Debug)]
pub(super) struct Rename {
    pub(super) from: String,
    pub(super) to: String,
}

/// An item at the top level of a set, or in an `extern` block.
struct Declared<'a> {
    name: &'a str,
    /// Types and values have separate namespaces.
    is_type: bool,
}

struct SetLine<'a> {
    text: &'a str,
    is_in_extern_block: bool,
    declares: Option<Declared<'a>>,
}

/// The set `rust` with its items renamed.
pub(super) fn apply(renames: &[Rename], rust: &str) -> Result<String> {
    if renames.is_empty() {
        return Ok(rust.to_owned());
    }
    let lines = read_lines(rust);
    check_new_names(renames, &lines)?;
    let mut types = BTreeMap::new();
    for line in &lines {
        if let Some(item) = &line.declares
            && item.is_type
            && let Some(new) = new_name(renames, item.name)
        {
            types.insert(item.name, new);
        }
    }

    let mut text = String::new();
    let mut has_link_name = false;
    for line in &lines {
        let mut rest = line.text;
        if let Some(item) = &line.declares
            && !item.is_type
            && let Some(new) = new_name(renames, item.name)
        {
            if line.is_in_extern_block && !has_link_name {
                text += &format!("    #[link_name = {:?}]\n", item.name);
            }
            let name_end = rest.find(['(', ':']).unwrap_or(rest.len());
            text += &rest[..name_end - item.name.len()];
            text += &new;
            rest = &rest[name_end..];
        }
        text += &with_new_types(rest, &types);
        text.push('\n');
        // Other attributes may stand between a `link_name` and its item.
        let is_attribute = line.text.trim_start().starts_with('#');
        has_link_name = line.text.contains("#[link_name") || (has_link_name && is_attribute);
    }
    Ok(text)
}

fn read_lines(rust: &str) -> Vec<SetLine<'_>> {
    let mut lines = Vec::new();
    let mut is_in_extern_block = false;
    for text in rust.lines() {
        if text.starts_with("unsafe extern ") {
            is_in_extern_block = true;
        } else if text == "}" {
            is_in_extern_block = false;
        }
        // Any other indented line belongs to a struct, an impl or a module, and is not renamed.
        let item = if is_in_extern_block {
            text.trim_start()
        } else {
            text
        };
        lines.push(SetLine {
            text,
            is_in_extern_block,
            declares: declared_by(item),
        });
    }
    lines
}

fn declared_by(line: &str) -> Option<Declared<'_>> {
    let words: Vec<&str> = line.split(|c| !is_identifier_char(c)).collect();
    let ["pub", words @ ..] = &words[..] else {
        return None;
    };
    match words {
        ["use", .., "as", name, _] | ["struct" | "union" | "enum" | "type" | "mod", name, ..] => {
            Some(Declared {
                name,
                is_type: true,
            })
        }
        ["static", "mut", name, ..] | ["static" | "const" | "fn", name, ..] => Some(Declared {
            name,
            is_type: false,
        }),
        _ => None,
    }
}

/// What the first rename that fits `name` makes of it.
fn new_name(renames: &[Rename], name: &str) -> Option<String> {
    for Rename { from, to } in renames {
        if let Some((start, end)) = from.split_once('*') {
            if let Some(rest) = name.strip_prefix(start)
                && let Some(middle) = rest.strip_suffix(end)
            {
                return Some(to.replace('*', middle));
            }
        } else if from == name {
            return Some(to.clone());
        }
    }
    None
}

/// Fails if an item would get a name that Rust does not allow, or that another item has.
fn check_new_names(renames: &[Rename], lines: &[SetLine<'_>]) -> Result<()> {
    let mut types = BTreeSet::new();
    let mut values = BTreeSet::new();
    for line in lines {
        let Some(item) = &line.declares else {
            continue;
        };
        let old = item.name;
        let new = match new_name(renames, old) {
            Some(new) if !is_rust_identifier(&new) => bail!(
                Config,
                "`{old}` cannot be renamed to `{new}`; \
                 put `.rename({old:?}, NAME)` first, with a name that Rust allows"
            ),
            Some(new) => new,
            None => old.to_owned(),
        };
        let taken = if item.is_type {
            &mut types
        } else {
            &mut values
        };
        if !taken.insert(new.clone()) {
            bail!(
                Config,
                "two items would be called `{new}`; put a `rename` for one of them first"
            );
        }
    }
    Ok(())
}

fn is_rust_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_numeric())
        && name.chars().all(is_identifier_char)
        && !KEYWORDS.contains(&name)
}

/// `line` with the new names of the `types` that it mentions.
fn with_new_types(line: &str, types: &BTreeMap<&str, String>) -> String {
    let mut text = String::new();
    let mut rest = line;
    while let Some(start) = rest.find(is_identifier_char) {
        text += &rest[..start];
        rest = &rest[start..];
        let after = rest.trim_start_matches(is_identifier_char);
        let word = &rest[..rest.len() - after.len()];
        match types.get(word) {
            Some(new) if can_be_a_type(&text, after) => text += new,
            _ => text += word,
        }
        rest = after;
    }
    text + rest
}

/// Whether the word between `before` and `after` can name a type. A field, a parameter, a function
/// or a string may be spelled like a type, and must stay as it is.
fn can_be_a_type(before: &str, after: &str) -> bool {
    let is_field_or_parameter =
        before.ends_with('.') || (after.starts_with(':') && !after.starts_with("::"));
    let is_in_string = before.matches('"').count() % 2 == 1;
    !is_field_or_parameter && !before.ends_with("fn ") && !is_in_string
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` is where the prefix must change, `$` where it must stay, and `%` is the item's number.
    /// A line that starts with `+` is only in the renamed set.
    const ITEMS: &[&str] = &[
        "pub const @c%: @t = 1;",
        "pub type @a% = *mut @t;",
        "pub use self::@t as @u%;",
        "pub struct @s% {\n    pub $t: [@t; 2usize],\n}",
        "pub mod @m% {\n    pub const $inner: @t::Type = 0;\n}",
        "impl @t {\n    pub fn $t(&self) -> @t {\n        self.$t(\"$t\")\n    }\n}",
        "unsafe extern \"C\" {\n+    #[link_name = \"$f%\"]\n    pub fn @f%($t: @t);\n}",
        "unsafe extern \"C\" {\n+    #[link_name = \"$v%\"]\n    pub static mut @v%: @t;\n}",
        "unsafe extern \"C\" {\n    #[link_name = \"x\"]\n    #[must_use]\n    pub fn @g%();\n}",
    ];

    #[test]
    fn items_and_uses_of_types_are_renamed_and_nothing_else() {
        let mut rng = testkit::Rng(1);
        for _ in 0..200 {
            let mut template = "pub struct @t;\n".to_owned();
            for number in 0..rng.below(8) {
                template += &rng.pick(ITEMS).replace('%', &number.to_string());
                template.push('\n');
            }
            let mut old = String::new();
            for line in template.lines().filter(|line| !line.starts_with('+')) {
                old += &format!("{}\n", line.replace(['@', '$'], "foo_"));
            }
            let prefix = rng.pick(&["", "x", "é_", "foo_foo_"]);
            let new = template.replace('@', prefix).replace('$', "foo_");
            let rename = Rename {
                from: "foo_*".to_owned(),
                to: format!("{prefix}*"),
            };
            assert_eq!(apply(&[rename], &old).unwrap(), new.replace('+', ""));
        }
    }
}
