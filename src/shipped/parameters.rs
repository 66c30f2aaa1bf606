//! Checking the width of each number that a function takes.
//!
//! A call converts its arguments silently, and C cannot name a parameter's type. So each parameter
//! is taken from the preprocessed header as text, and the compiler is asked what it declares.

use std::collections::BTreeMap;

/// The words that make up the number types in a set's checks.
#[rustfmt::skip]
const NUMBER_WORDS: &[&str] = &[
    "signed", "unsigned", "char", "short", "int", "long", "float", "double", "_Bool",
    "__SIZE_TYPE__", "__PTRDIFF_TYPE__",
];

/// Whether `checks` have a function that takes a number.
pub(super) fn are_needed(checks: &str) -> bool {
    for line in checks.lines() {
        if let Some(call) = CallCheck::parse(line)
            && call.numbers.iter().any(Option::is_some)
        {
            return true;
        }
    }
    false
}

/// One more line of checks for each number that a function in `checks` takes.
pub(super) fn checks_for(checks: &str, preprocessed: &str) -> String {
    let mut code = String::new();
    for line in preprocessed.lines() {
        if !line.starts_with('#') {
            code += line;
            code.push(' ');
        }
    }
    let code = without_quoted_brackets(code);
    let declared = declarations(&code);

    let mut lines = String::new();
    for line in checks.lines() {
        let Some(CallCheck { name, numbers }) = CallCheck::parse(line) else {
            continue;
        };
        let Some(parameters) = declared.get(name) else {
            continue;
        };
        for (index, parameter) in parameters.iter().enumerate() {
            if let Some(Some(number)) = numbers.get(index)
                && parameter.trim() != "..."
            {
                let position = index + 1;
                lines += &format!("SF_PARAMETER({name}, {position}, {number}, {parameter})\n");
            }
        }
    }
    lines
}

/// A line of a set's checks that calls a function.
struct CallCheck<'a> {
    name: &'a str,
    /// For each parameter, the set's own type in C, unless it is a pointer or a record.
    numbers: Vec<Option<&'a str>>,
}

impl<'a> CallCheck<'a> {
    fn parse(check: &'a str) -> Option<Self> {
        let call = check
            .strip_prefix("SF_CALL(")
            .or(check.strip_prefix("SF_RETURNS("))?;
        let (name, arguments) = call.split_once(", ")?;
        let mut numbers = Vec::new();
        for argument in leading_list(arguments)? {
            numbers.push(number_type(argument));
        }
        Some(Self { name, numbers })
    }
}

/// The type of an argument that is written as `*(TYPE *)0`, if it is a number.
fn number_type(argument: &str) -> Option<&str> {
    let c_type = argument.trim().strip_prefix("*(")?.strip_suffix(" *)0")?;
    for word in c_type.split(' ') {
        if !NUMBER_WORDS.contains(&word) {
            return None;
        }
    }
    Some(c_type)
}

/// The items of the list in parentheses that `text` starts with. `()` has one empty item.
fn leading_list(text: &str) -> Option<Vec<&str>> {
    let text = text.strip_prefix('(')?;
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b',' | b')' if depth == 0 => {
                items.push(&text[start..at]);
                start = at + 1;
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

/// The text of each function's parameters, from the first declaration that lists any.
fn declarations(code: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut found = BTreeMap::new();
    let mut depth = 0;
    for (at, byte) in code.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            // Inside a function or a record, a parenthesis after a name declares no function.
            b'(' if depth == 0 => {
                let name = trailing_name(&code[..at]);
                if !name.is_empty()
                    && !name.starts_with("__attribute")
                    && !found.contains_key(name)
                    && let Some(parameters) = leading_list(&code[at..])
                    && !parameters[0].trim().is_empty()
                {
                    found.insert(name, parameters);
                }
            }
            _ => {}
        }
    }
    found
}

/// The name that `code` ends in. It may be in parentheses, as in `int (f)(void)`.
fn trailing_name(code: &str) -> &str {
    let code = code.trim_end().trim_end_matches(')').trim_end();
    let before = code.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    &code[before.len()..]
}

/// Blanks the brackets and commas in string and character literals, where they mean nothing.
fn without_quoted_brackets(code: String) -> String {
    let mut bytes = code.into_bytes();
    let mut quote = None;
    let mut at = 0;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_declarations_give_parameters() {
        let header = "static int g(void) { return f(1, 2, 3); }\n# 1 \"f(x)\"\n\
                      int f();\nint (f)(void (*p)(int, int),\n long n, ...);";
        let checks = "SF_RETURNS(f, (*(void * *)0, *(unsigned long *)0), int)\n\
                      SF_CALL(g, ())\nSF_CALL(h, (*(int *)0))";
        assert_eq!(
            checks_for(checks, header),
            "SF_PARAMETER(f, 2, unsigned long,   long n)\n"
        );
    }

    #[test]
    fn parameters_are_found_whatever_surrounds_them() {
        let noise = [
            "",
            "static int g(void) { return f(1, '}', \"\\\"{(\"); }",
            "struct s { int (*f)(char); };",
            "\n# 1 \"f(x)\"\n",
            "int f();",
            "char c = '(';",
        ];
        let others = [
            "void (*p)(int, int)",
            "int a[(1, 2)]",
            "struct { int a, b; } *s",
        ];
        let mut rng = testkit::Rng(1);
        for _ in 0..500 {
            let mut parameters = Vec::new();
            let mut arguments = Vec::new();
            let mut expected = String::new();
            for position in 1..=rng.below(5) {
                if rng.below(2) == 0 {
                    parameters.push(rng.pick(&others));
                    arguments.push("*(void * *)0");
                } else {
                    let parameter = rng.pick(&["long n", "size_t", "__typeof__(g(1, 2)) n"]);
                    parameters.push(parameter);
                    arguments.push("*(unsigned long *)0");
                    expected +=
                        &format!("SF_PARAMETER(f, {position}, unsigned long, {parameter})\n");
                }
            }
            let header = format!(
                "{}{} int {}({}); {}",
                rng.pick(&noise),
                rng.pick(&noise),
                rng.pick(&["f", "f\n", "(f)", "( f ) "]),
                parameters.join(","),
                rng.pick(&noise)
            );
            let checks = format!("SF_CALL(f, ({}))", arguments.join(", "));
            assert_eq!(checks_for(&checks, &header), expected, "{header}");
            assert_eq!(are_needed(&checks), !expected.is_empty());
            // A header that is cut short must not cause a panic.
            checks_for(&checks, &header[..rng.below(header.len())]);
        }
    }
}
