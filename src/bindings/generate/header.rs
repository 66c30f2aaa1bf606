//! Reading the preprocessed headers, for what bindgen's output does not tell about them.

use crate::bindings::is_identifier_char;
use crate::error::Result;
use crate::platform::compiler::Family;
use crate::shipped::prove::Prover;
use std::collections::{BTreeMap, BTreeSet};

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

/// The names in the headers. Rust does not show whether C calls a type `foo` or `struct foo`, nor
/// which names bindgen has made up.
#[derive(Default)]
pub(super) struct HeaderNames<'a> {
    /// `struct` or `union` for each tag that the headers define.
    defined_tags: BTreeMap<&'a str, &'a str>,
    /// Every tag of a struct or a union, whether it is defined or not.
    mentioned_tags: BTreeSet<&'a str>,
    enum_tags: BTreeSet<&'a str>,
    tokens: BTreeSet<&'a str>,
}

impl<'a> HeaderNames<'a> {
    pub(super) fn read(preprocessed: &'a str) -> Self {
        let tokens = without_tag_attributes(&tokens(preprocessed));
        let mut names = Self::default();
        for (index, token) in tokens.iter().enumerate() {
            names.tokens.insert(token);
            match tokens[index..] {
                ["struct" | "union", tag, ref rest @ ..] => {
                    names.mentioned_tags.insert(tag);
                    if rest.first() == Some(&"{") {
                        names.defined_tags.insert(tag, token);
                    }
                }
                ["enum", tag, ..] => {
                    names.enum_tags.insert(tag);
                }
                _ => {}
            }
        }
        names
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.tokens.contains(name)
    }

    pub(super) fn is_enum_tag(&self, name: &str) -> bool {
        self.enum_tags.contains(name)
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
        if let Some(keyword) = self.defined_tags.get(name.as_str()) {
            return Some(format!("{keyword} {name}"));
        }
        let is_typedef = self.contains(&name) && !self.mentioned_tags.contains(name.as_str());
        is_typedef.then_some(name)
    }
}

/// The code as whole identifiers and single other characters, without the preprocessor's lines.
fn tokens(preprocessed: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for line in preprocessed.lines() {
        if line.starts_with('#') {
            continue;
        }
        let mut rest = line.trim_start();
        while let Some(first) = rest.chars().next() {
            let word_length = rest.len() - rest.trim_start_matches(is_identifier_char).len();
            let (token, after) = rest.split_at(word_length.max(first.len_utf8()));
            tokens.push(token);
            rest = after.trim_start();
        }
    }
    tokens
}

/// Drops each `__attribute__((..))` that stands between `struct`, `union` or `enum` and its tag.
fn without_tag_attributes<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    let mut tokens = tokens.iter();
    while let Some(&token) = tokens.next() {
        let expects_tag = matches!(kept.last(), Some(&("struct" | "union" | "enum")));
        if token != "__attribute__" || !expects_tag {
            kept.push(token);
            continue;
        }
        let mut depth = 0;
        for &token in &mut tokens {
            match token {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    kept
}

/// The functions that take or return a `long double`. Rust has no such number, and bindgen writes
/// an integer in its place.
pub(super) fn long_double_functions(preprocessed: &str) -> Vec<String> {
    let mut code = String::new();
    for line in preprocessed.lines() {
        if !line.starts_with('#') {
            code += line;
            code.push(' ');
        }
    }
    let mut names = Vec::new();
    for declaration in code.split([';', '{', '}']) {
        if declaration.contains("long double")
            && !declaration.contains("typedef")
            && let Some(name) = first_name_before_parenthesis(declaration)
            && !["visibility", "sizeof"].contains(&name)
        {
            names.push(name.to_owned());
        }
    }
    names
}

/// Passes over the compiler's own words, such as `__attribute__`.
fn first_name_before_parenthesis(mut declaration: &str) -> Option<&str> {
    loop {
        let (before, after) = declaration.split_once('(')?;
        let word = before.trim_end().rsplit([' ', '*', '\t']).next()?;
        if !word.is_empty() && !word.starts_with("__") && word.chars().all(is_identifier_char) {
            return Some(word);
        }
        declaration = after;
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
            assert!(names.is_enum_tag("e"));
        }
    }

    #[test]
    fn only_functions_with_a_long_double_are_named() {
        let mut rng = Rng(2);
        for _ in 0..300 {
            let mut code = String::new();
            let mut expected = Vec::new();
            for number in 0..rng.below(6) {
                let name = format!("f{number}");
                let form = rng.pick(&[
                    "extern $ @ (int x);",
                    "__attribute__((__const__)) char *@(void (*p)(int), $ x);",
                    "typedef $ t(int);",
                    "struct s { $ x; };",
                ]);
                let c_type = rng.pick(&["long double", "double"]);
                code += &respaced(&mut rng, form)
                    .replace('@', &name)
                    .replace('$', c_type);
                if form.contains('@') && c_type == "long double" {
                    expected.push(name);
                }
            }
            assert_eq!(long_double_functions(&code), expected);
        }
    }
}
