//! Reading the `extern` blocks of a set.
//!
//! This is done by hand because it also runs on shipped sets, and syn would add seconds to the
//! build of every user. It is no Rust parser, and relies on the way in which prettyplease formats
//! bindgen's output: a block opens and closes on unindented lines of its own, each attribute has a
//! line, and only the last line of an item ends in `;`.

use super::Bindings;

/// A function or a variable in an `extern` block.
pub(super) struct Extern<'a> {
    /// The ABI of its block, with the quotes.
    pub(super) abi: &'a str,
    pub(super) name: String,
    /// Its name in the library.
    pub(super) symbol: String,
    /// Its lines in the set, with its attributes.
    pub(super) text: String,
    pub(super) kind: ExternKind,
}

pub(super) enum ExternKind {
    Function(FnSignature),
    Variable { rust_type: String },
}

pub(super) struct FnSignature {
    pub(super) parameters: Vec<Parameter>,
    pub(super) is_variadic: bool,
    /// `()` if the function returns nothing.
    pub(super) result: String,
}

pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) rust_type: String,
}

/// A set whose `extern` blocks have been taken out.
pub(super) struct SplitSet<'a> {
    pub(super) externs: Vec<Extern<'a>>,
    /// The lines outside the blocks.
    pub(super) rest: String,
}

impl Extern<'_> {
    /// The line that [`Bindings::function_attribute`] puts before this item, or nothing.
    pub(super) fn attribute(&self, bindings: &Bindings) -> String {
        match (&bindings.function_attribute, &self.kind) {
            (Some(attribute), ExternKind::Function(_)) => {
                attribute.replace("{name}", &self.name) + "\n"
            }
            _ => String::new(),
        }
    }
}

/// The set `rust` with the recipe's attribute on each function.
pub(super) fn with_attributes(bindings: &Bindings, rust: &str) -> String {
    if bindings.function_attribute.is_none() {
        return rust.to_owned();
    }
    let set = split(rust);
    let mut text = set.rest;
    for item in &set.externs {
        let attribute = item.attribute(bindings);
        text += &format!(
            "unsafe extern {} {{\n{attribute}{}}}\n",
            item.abi, item.text
        );
    }
    text
}

pub(super) fn split(rust: &str) -> SplitSet<'_> {
    let mut externs = Vec::new();
    let mut rest = String::new();
    let mut lines = rust.lines();
    while let Some(line) = lines.next() {
        let Some(abi) = between(line, "unsafe extern ", " {") else {
            rest += line;
            rest.push('\n');
            continue;
        };
        let mut text = String::new();
        for line in &mut lines {
            if line == "}" {
                break;
            }
            text += line;
            text.push('\n');
            if line.ends_with(';')
                && let Some(item) = parse_item(abi, std::mem::take(&mut text))
            {
                externs.push(item);
            }
        }
    }
    SplitSet { externs, rest }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.strip_prefix(start)?.strip_suffix(end)
}

fn parse_item(abi: &str, text: String) -> Option<Extern<'_>> {
    let mut link_name = None;
    let mut lines = Vec::new();
    for line in text.lines() {
        let line = line.trim();
        if !line.starts_with('#') {
            lines.push(line);
        } else if link_name.is_none() {
            link_name = between(line, "#[link_name = \"", "\"]");
        }
    }
    let declaration = lines.join(" ");
    let name;
    let kind;
    if let Some(variable) = between(&declaration, "pub static ", ";") {
        let rust_type;
        (name, rust_type) = variable.trim_start_matches("mut ").split_once(": ")?;
        let rust_type = rust_type.to_owned();
        kind = ExternKind::Variable { rust_type };
    } else {
        let signature;
        (name, signature) = between(&declaration, "pub fn ", ";")?.split_once('(')?;
        kind = ExternKind::Function(parse_signature(signature));
    }
    // bindgen's `\u{1}` only tells LLVM not to decorate the name.
    let symbol = link_name.unwrap_or(name).trim_start_matches("\\u{1}");
    Some(Extern {
        abi,
        name: name.to_owned(),
        symbol: symbol.to_owned(),
        kind,
        text,
    })
}

/// `text` starts after the parenthesis that opens the parameters.
fn parse_signature(text: &str) -> FnSignature {
    let mut parameters = Vec::new();
    let mut is_variadic = false;
    let mut start = 0;
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'<' => depth += 1,
            // The arrow of a function pointer closes nothing.
            b'>' if text[..at].ends_with('-') => {}
            b',' | b')' if depth == 0 => {
                let parameter = text[start..at].trim();
                if let Some((name, rust_type)) = parameter.split_once(": ") {
                    parameters.push(Parameter {
                        name: name.to_owned(),
                        rust_type: rust_type.to_owned(),
                    });
                }
                is_variadic |= parameter == "...";
                start = at + 1;
                if byte == b')' {
                    break;
                }
            }
            b')' | b']' | b'>' => depth -= 1,
            _ => {}
        }
    }
    let result = text[start..].trim().strip_prefix("-> ").unwrap_or("()");
    FnSignature {
        parameters,
        is_variadic,
        result: result.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::Rng;

    fn any_type(rng: &mut Rng) -> String {
        match rng.below(7) {
            0 => format!("*mut {}", any_type(rng)),
            1 => format!("[{}; 4usize]", any_type(rng)),
            2 => format!(
                "::core::option::Option<unsafe extern \"C\" fn(a: {}, ...) -> {}>",
                any_type(rng),
                any_type(rng)
            ),
            _ => rng.pick(&["u8", "::core::ffi::c_int", "é"]).to_owned(),
        }
    }

    #[test]
    fn any_declarations_are_read_back() {
        let mut rng = Rng(1);
        for _ in 0..500 {
            let mut list = Vec::new();
            for index in 0..rng.below(4) {
                list.push(format!("p{index}: {}", any_type(&mut rng)));
            }
            if rng.below(3) == 0 {
                list.push("...".to_owned());
            }
            let written = match rng.below(2) {
                0 => list.join(", "),
                _ => format!("\n        {},\n    ", list.join(",\n        ")),
            };
            let result = any_type(&mut rng);
            let arrow = rng.pick(&[" -> @", ""]).replace('@', &result);
            let attribute = rng.pick(&["", "    #[link_name = \"\\u{1}g\"]\n    #[must_use]\n"]);
            let text = format!("{attribute}    pub fn f({written}){arrow};\n");
            let mutability = rng.pick(&["", "mut "]);
            let rust = format!(
                "pub struct s {{\n}}\nunsafe extern \"C\" {{\n{text}    \
                 pub static {mutability}v: {result};\n}}\npub type t = u8;\n"
            );

            let set = split(&rust);
            assert_eq!(set.rest, "pub struct s {\n}\npub type t = u8;\n");
            let [function, variable] = &set.externs[..] else {
                panic!("{rust}");
            };
            let (ExternKind::Function(signature), ExternKind::Variable { rust_type }) =
                (&function.kind, &variable.kind)
            else {
                panic!("{rust}");
            };
            let mut read = Vec::new();
            for parameter in &signature.parameters {
                read.push(format!("{}: {}", parameter.name, parameter.rust_type));
            }
            if signature.is_variadic {
                read.push("...".to_owned());
            }
            assert_eq!(read, list);
            assert_eq!(signature.result, arrow.strip_prefix(" -> ").unwrap_or("()"));
            assert_eq!(
                [function.abi, &function.name, &function.text],
                ["\"C\"", "f", &text]
            );
            assert_eq!(
                function.symbol,
                if attribute.is_empty() { "f" } else { "g" }
            );
            assert_eq!([&variable.symbol, rust_type], ["v", &result]);
        }
    }

    #[test]
    fn no_text_makes_it_panic() {
        let pieces = [
            "(",
            ")",
            "<",
            ">",
            "-",
            ",",
            ": ",
            "é",
            ";\n",
            "\n}\n",
            "pub static ",
        ];
        let mut rng = Rng(2);
        for _ in 0..2000 {
            let junk: String = (0..rng.below(12)).map(|_| rng.pick(&pieces)).collect();
            split(&format!(
                "unsafe extern \"C\" {{\n    pub fn f({junk};\n}}\n"
            ));
        }
    }
}
