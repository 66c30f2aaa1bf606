//! Checking the width of each number that a function takes.
//!
//! A call converts its arguments without a word, and C cannot name a parameter's type. So each
//! parameter is taken from the preprocessed header as text, and the compiler is asked what it declares.

use std::collections::BTreeMap;

/// A function in a set's checks.
struct CallCheck<'a> {
    name: &'a str,
    /// For each parameter, the set's own type in C, unless it is a pointer or a record.
    numbers: Vec<Option<&'a str>>,
}

fn call_in(check: &str) -> Option<CallCheck<'_>> {
    let (name, rest) = check
        .strip_prefix("SF_CALL(")
        .or(check.strip_prefix("SF_RETURNS("))?
        .split_once(", ")?;
    Some(CallCheck {
        name,
        numbers: list_at(rest)?.into_iter().map(number_in).collect(),
    })
}

/// The type of an argument that is written as `*(TYPE *)0`, if it is a number.
fn number_in(argument: &str) -> Option<&str> {
    let c_type = argument.trim().strip_prefix("*(")?.strip_suffix(" *)0")?;
    c_type
        .split(' ')
        .all(|word| NUMBER_WORDS.contains(&word))
        .then_some(c_type)
}

#[rustfmt::skip]
const NUMBER_WORDS: &[&str] = &[
    "signed", "unsigned", "char", "short", "int", "long", "float", "double", "_Bool", "__SIZE_TYPE__", "__PTRDIFF_TYPE__",
];

/// The items of the list in parentheses that `text` starts with.
fn list_at(text: &str) -> Option<Vec<&str>> {
    let (mut items, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, byte) in text.strip_prefix('(')?.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b',' | b')' if depth == 0 => {
                items.push(&text[start..=at]);
                start = at + 2;
                if byte == b')' {
                    return Some(items);
                }
            }
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Each function's parameters as the first declaration that has any writes them.
fn declarations(code: &str) -> BTreeMap<&str, Vec<&str>> {
    let (mut found, mut depth, mut seen) = (BTreeMap::new(), 0, 0);
    for (at, _) in code.match_indices('(') {
        // What follows a name inside a function or a record is no declaration of it.
        let between = &code[seen..at];
        depth += between.matches('{').count() as isize - between.matches('}').count() as isize;
        seen = at;
        let before = code[..at].trim_end().trim_end_matches(')').trim_end();
        let name = &before[before
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .len()..];
        if depth == 0
            && !name.is_empty()
            && !name.starts_with("__attribute")
            && !found.contains_key(name)
        {
            let parameters =
                list_at(&code[at..]).filter(|parameters| !parameters[0].trim().is_empty());
            found.extend(parameters.map(|parameters| (name, parameters)));
        }
    }
    found
}

/// Blanks the brackets in string and character literals, which open and close nothing.
fn without_quoted_brackets(code: &str) -> String {
    let (mut bytes, mut quote, mut at) = (code.as_bytes().to_vec(), None, 0);
    while let Some(&byte) = bytes.get(at) {
        match (quote, byte) {
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(_), b'\\') => at += 1,
            (Some(open), _) if open == byte => quote = None,
            (Some(_), b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',') => bytes[at] = b' ',
            _ => {}
        }
        at += 1;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether `checks` have a function that takes a number.
pub(super) fn are_needed(checks: &str) -> bool {
    checks
        .lines()
        .filter_map(call_in)
        .any(|call| call.numbers.iter().any(Option::is_some))
}

/// One more line of checks for each number that a function in `checks` takes.
pub(super) fn checks_for(checks: &str, preprocessed: &str) -> String {
    let code = preprocessed
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect::<Vec<&str>>()
        .join(" ");
    let code = without_quoted_brackets(&code);
    let (declared, mut lines) = (declarations(&code), String::new());
    for CallCheck { name, numbers } in checks.lines().filter_map(call_in) {
        let parameters = declared.get(name).map_or(&[][..], Vec::as_slice);
        for (at, (number, parameter)) in numbers.iter().zip(parameters).enumerate() {
            if let Some(number) = number.filter(|_| parameter.trim() != "...") {
                lines += &format!("SF_PARAMETER({name}, {}, {number}, {parameter})\n", at + 1);
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_declarations_give_parameters() {
        let header = "static int g(void) { return f(1, 2, 3); }\n# 1 \"f(x)\"\nint f();\nint (f)(void (*p)(int, int),\n long n, ...);";
        let checks = "SF_RETURNS(f, (*(void * *)0, *(unsigned long *)0), int)\nSF_CALL(g, ())\nSF_CALL(h, (*(int *)0))";
        assert_eq!(
            checks_for(checks, header),
            "SF_PARAMETER(f, 2, unsigned long,   long n)\n"
        );
    }
}
