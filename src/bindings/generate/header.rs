//! Reading the preprocessed headers, for what bindgen's output does not tell about them.

use crate::error::Result;
use crate::platform::compiler::Family;
use crate::shipped::declarations::{Declarations, Type, tokens};
use crate::shipped::prove::Prover;
use std::collections::BTreeSet;

/// The headers after preprocessing, with line markers and the definitions of their macros.
pub(super) fn preprocess(prover: &Prover<'_>) -> Result<String> {
    let options: &[&str] = match prover.compiler.family {
        Family::Gcc | Family::Clang => &["-E", "-dD", "-x", "c"],
        Family::ClangCl | Family::Msvc => &["-E", "-d1PP", "-TC"],
    };
    let text = prover.preprocess(options)?;
    // Microsoft's line markers are given the form of gcc's.
    Ok(text.replace("\n#line ", "\n# "))
}

/// The file that a line marker such as `# 12 "foo.h" 2` names. Its backslashes are still doubled.
pub(super) fn file_in_marker(line: &str) -> Option<&str> {
    let marker = line.strip_prefix("# ")?;
    Some(marker.split('"').nth(1).unwrap_or(""))
}

/// A macro that the headers define.
pub(super) struct MacroDefinition<'a> {
    pub(super) name: &'a str,
    pub(super) file: &'a str,
    /// `None` if it is used without parentheses.
    pub(super) parameters: Option<Vec<&'a str>>,
    pub(super) body: &'a str,
}

/// The macros that are defined at the end of the headers, in the order of their definitions.
pub(super) fn macro_definitions(preprocessed: &str) -> Vec<MacroDefinition<'_>> {
    let mut file = "";
    let mut definitions: Vec<MacroDefinition<'_>> = Vec::new();
    let mut defined = BTreeSet::new();
    for line in preprocessed.lines() {
        if let Some(next_file) = file_in_marker(line) {
            file = next_file;
        } else if let Some(name) = line.strip_prefix("#undef ")
            && defined.remove(name.trim())
        {
            definitions.retain(|definition| definition.name != name.trim());
        } else if let Some(text) = line.strip_prefix("#define ") {
            let (name, mut body) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
            let mut parameters = None;
            if let Some((list, rest)) = body.strip_prefix('(').and_then(|text| text.split_once(')'))
            {
                let names = list.split(',').map(str::trim);
                parameters = Some(Vec::from_iter(names.filter(|name| !name.is_empty())));
                body = rest;
            }
            // The compiler's own macros are in `<built-in>` and `<command-line>`.
            if !file.starts_with('<') && defined.insert(name) {
                definitions.push(MacroDefinition {
                    name,
                    file,
                    parameters,
                    body: body.trim(),
                });
            }
        }
    }
    definitions
}

/// The names in the headers. Rust does not show whether C calls a type `foo` or `struct foo`, nor
/// which names bindgen has made up.
pub(super) struct HeaderNames<'a> {
    declarations: Declarations<'a>,
    tokens: BTreeSet<&'a str>,
}

impl<'a> HeaderNames<'a> {
    pub(super) fn read(preprocessed: &'a str) -> Self {
        let mut declarations = Declarations::default();
        declarations.read(preprocessed);
        Self {
            declarations,
            tokens: tokens(preprocessed).into_iter().collect(),
        }
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.tokens.contains(name)
    }

    pub(super) fn is_typedef(&self, name: &str) -> bool {
        self.declarations.typedefs.contains_key(name)
    }

    /// Whether it is the tag of an enum, or a typedef of one.
    pub(super) fn is_enum(&self, name: &str) -> bool {
        let Declarations { tags, typedefs, .. } = &self.declarations;
        matches!(tags.get(name).or(typedefs.get(name)), Some(Type::Number(number)) if number.is_enum)
    }

    /// The C name of an identifier. bindgen appends `_` to Rust's keywords.
    pub(super) fn c_name(&self, rust: &str) -> String {
        match rust.strip_suffix('_') {
            Some(keyword) if !self.contains(rust) => keyword.to_owned(),
            _ => rust.to_owned(),
        }
    }

    /// How the headers name a type, unless they leave it unnamed or incomplete.
    pub(super) fn spelling(&self, rust: &str) -> Option<String> {
        let name = self.c_name(rust);
        let Declarations { tags, typedefs, .. } = &self.declarations;
        if let Type::Record(index) = tags.get(name.as_str()).or(typedefs.get(name.as_str()))? {
            self.declarations.records[*index].members.as_ref()?;
        }
        self.pointee_spelling(rust)
    }

    /// How the headers name a type, which may be incomplete.
    pub(super) fn pointee_spelling(&self, rust: &str) -> Option<String> {
        let name = self.c_name(rust);
        match self.declarations.tags.get(name.as_str()) {
            Some(Type::Record(index)) => {
                let keyword = self.declarations.records[*index].keyword;
                Some(format!("{keyword} {name}"))
            }
            _ => self.is_typedef(&name).then_some(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::Rng;

    /// `code` with each space replaced by another way in which a preprocessor may part two tokens.
    fn respaced(rng: &mut Rng, code: &str) -> String {
        let mut text = String::new();
        for token in code.split(' ') {
            text += token;
            text += rng.pick(&[" ", "\t ", "\n", "\n# 1 \"struct c {\"\n"]);
        }
        text
    }

    #[test]
    fn a_macro_counts_from_its_definition_to_its_undef() {
        let mut rng = Rng(1);
        for _ in 0..300 {
            let mut text = "# 0 \"<built-in>\"\n#define OWN 1\n# 1 \"a b.h\" 1\n".to_owned();
            let mut expected: Vec<(&str, &str, Option<usize>, &str)> = Vec::new();
            for _ in 0..rng.below(10) {
                let name = rng.pick(&["A", "AB", "B"]);
                text += &format!("#undef {name}\n");
                expected.retain(|(known, ..)| *known != name);
                let (list, count) = rng.pick(&[
                    ("", None),
                    ("()", Some(0)),
                    ("(x)", Some(1)),
                    ("(x, y)", Some(2)),
                ]);
                let body = rng.pick(&["", "1", "((int) X + 1)", "(1", "\"s\""]);
                if rng.below(3) > 0 {
                    text += &format!("#define {name}{list} {body}\n");
                    expected.push((name, "a b.h", count, body));
                }
            }
            let found = macro_definitions(&text).into_iter().map(|found| {
                let count = found.parameters.map(|names| names.len());
                (found.name, found.file, count, found.body)
            });
            assert_eq!(Vec::from_iter(found), expected);
        }
    }

    #[test]
    fn types_are_spelled_as_the_header_does_however_it_is_laid_out() {
        let mut rng = Rng(1);
        for _ in 0..300 {
            let keyword = rng.pick(&["struct", "union"]);
            let attribute = " __attribute__ ((aligned( (8) )))".repeat(rng.below(3));
            let code = format!(
                "{keyword}{attribute} a {{int type; {keyword} b*p;}}; \
                 typedef enum{attribute} e {{X}} t_;"
            );
            let text = respaced(&mut rng, &code);
            let names = HeaderNames::read(&text);
            assert_eq!(names.spelling("a"), Some(format!("{keyword} a")));
            assert_eq!([names.spelling("b"), names.spelling("c")], [None, None]);
            assert_eq!(names.spelling("t_").unwrap(), "t_");
            assert_eq!(names.c_name("type_"), "type");
            assert!(names.is_enum("e") && names.is_enum("t_"));
        }
    }
}
