//! Reading the `extern` blocks of a set. They are always in one format, so this needs no Rust parser.

use super::Bindings;

/// A function or a variable.
pub(super) struct Extern<'a> {
    pub(super) abi: &'a str,
    pub(super) name: String,
    /// Its name in the library.
    pub(super) symbol: String,
    /// As the set writes it, with its attributes.
    pub(super) text: String,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Function(FnSignature),
    Variable { rust_type: String },
}

pub(super) struct FnSignature {
    pub(super) parameters: Vec<Parameter>,
    pub(super) is_variadic: bool,
    /// `()` if it returns nothing.
    pub(super) result: String,
}

pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) rust_type: String,
}

/// A set, taken apart.
pub(super) struct Parts<'a> {
    pub(super) externs: Vec<Extern<'a>>,
    /// The lines outside the blocks.
    pub(super) rest: String,
}

pub(super) fn split(rust: &str) -> Parts<'_> {
    let (mut parts, mut abi, mut item) = (
        Parts {
            externs: Vec::new(),
            rest: String::new(),
        },
        None,
        String::new(),
    );
    for line in rust.lines() {
        match abi {
            None => {
                abi = line
                    .strip_prefix("unsafe extern ")
                    .and_then(|rest| rest.strip_suffix(" {"));
                parts
                    .rest
                    .extend([line, "\n"].into_iter().filter(|_| abi.is_none()));
            }
            Some(_) if line == "}" => abi = None,
            Some(abi) => {
                item.extend([line, "\n"]);
                if line.ends_with(';') {
                    parts.externs.extend(parse(abi, std::mem::take(&mut item)));
                }
            }
        }
    }
    parts
}

fn parse(abi: &str, text: String) -> Option<Extern<'_>> {
    let (attributes, lines): (Vec<&str>, Vec<&str>) = text
        .lines()
        .map(str::trim)
        .partition(|line| line.starts_with('#'));
    let declaration = lines.join(" ");
    let declaration = declaration.strip_suffix(';')?;
    let (name, kind) = match declaration.strip_prefix("pub static ") {
        Some(variable) => {
            let (name, rust_type) = variable.trim_start_matches("mut ").split_once(": ")?;
            (
                name,
                Kind::Variable {
                    rust_type: rust_type.to_owned(),
                },
            )
        }
        None => {
            let (name, rest) = declaration.strip_prefix("pub fn ")?.split_once('(')?;
            (name, Kind::Function(signature(rest)?))
        }
    };
    let link_name = attributes
        .iter()
        .find_map(|line| line.strip_prefix("#[link_name = \"")?.strip_suffix("\"]"));
    let symbol = link_name
        .unwrap_or(name)
        .trim_start_matches("\\u{1}")
        .to_owned();
    Some(Extern {
        abi,
        name: name.to_owned(),
        symbol,
        kind,
        text: text.clone(),
    })
}

/// `text` starts after the parenthesis that opens the parameters.
fn signature(text: &str) -> Option<FnSignature> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'<' => depth += 1,
            b'>' if text[..at].ends_with('-') => {}
            b',' | b')' if depth == 0 => {
                pieces.push(text[start..at].trim());
                start = at + 1;
                if byte == b')' {
                    break;
                }
            }
            b')' | b']' | b'>' => depth -= 1,
            _ => {}
        }
    }
    let named = pieces.iter().filter_map(|piece| piece.split_once(": "));
    Some(FnSignature {
        parameters: named
            .map(|(name, rust_type)| Parameter {
                name: name.into(),
                rust_type: rust_type.into(),
            })
            .collect(),
        is_variadic: pieces.contains(&"..."),
        result: text
            .get(start..)?
            .trim()
            .strip_prefix("-> ")
            .unwrap_or("()")
            .to_owned(),
    })
}

impl Extern<'_> {
    /// The line that the recipe wants before it.
    pub(super) fn attribute(&self, bindings: &Bindings) -> String {
        match (&bindings.function_attribute, &self.kind) {
            (Some(attribute), Kind::Function(_)) => attribute.replace("{name}", &self.name) + "\n",
            _ => String::new(),
        }
    }
}

pub(super) fn with_attributes(bindings: &Bindings, rust: String) -> String {
    if bindings.function_attribute.is_none() {
        return rust;
    }
    let Parts {
        externs,
        rest: mut text,
    } = split(&rust);
    for item in externs {
        text += &format!(
            "unsafe extern {} {{\n{}{}}}\n",
            item.abi,
            item.attribute(bindings),
            item.text
        );
    }
    text
}
