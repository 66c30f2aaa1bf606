//! Giving bindgen the macros that stand for a call, each as a `static inline` function.
//!
//! The preprocessor expands each macro with placeholders for its parameters. If the result is one
//! call, and each placeholder is a whole argument, then the called function says what the types are.

use super::header::{self, MacroDefinition};
use super::libclang::{self, text};
use super::omissions::Omissions;
use super::{ItemFilter, invoke, macros};
use crate::bindings::Bindings;
use crate::error::Result;
use crate::platform::c_library::is_c_library_header;
use crate::shipped::declarations::tokens;
use crate::shipped::prove::Prover;
use clang_sys::*;
use std::collections::BTreeMap;

/// A parameter's placeholder is this, followed by its index.
const PLACEHOLDER: &str = "sysforge_parameter_";

/// The token before each expansion.
const SEPARATOR: &str = "sysforge_expansion";

/// A function's types, as the header spells them.
struct Signature {
    result: String,
    parameters: Vec<String>,
    is_of_c_library: bool,
}

type Signatures = BTreeMap<String, Signature>;

/// The macros that bindgen gets as functions.
#[derive(Default)]
pub(super) struct CallMacros {
    pub(super) names: Vec<String>,
    /// The C that defines them.
    pub(super) definitions: String,
}

/// Finds those macros among the ones that the recipe allows, and lists the others as left out.
pub(super) fn call_macros(
    bindings: &Bindings,
    prover: &Prover<'_>,
    preprocessed: &str,
    omissions: &mut Omissions,
) -> Result<CallMacros> {
    let filter = ItemFilter::of(bindings)?;
    let mut signatures = signatures(&invoke::libclang_arguments(bindings, prover)?)?;
    let mut candidates = Vec::new();
    let mut left_out = Vec::new();
    for definition in header::macro_definitions(preprocessed) {
        let MacroDefinition { name, file, .. } = definition;
        if let Some(parameters) = &definition.parameters
            && filter.allows(name, file)
            && !name.starts_with('_')
            && !signatures.contains_key(name)
        {
            left_out.push(name);
            let is_variadic = parameters.iter().any(|name| name.ends_with("..."));
            if !is_variadic && macros::is_balanced(definition.body) {
                candidates.push(definition);
            }
        }
    }
    // What is left out as a function cannot be called through a macro either.
    signatures.retain(|name, _| !filter.blocks(name, ""));

    let expansions = expansions(prover, &candidates)?;
    let mut functions = BTreeMap::new();
    for (definition, expansion) in candidates.iter().zip(expansions.split(SEPARATOR).skip(1)) {
        if let Some(code) = as_function(definition, &tokens(expansion), &signatures) {
            functions.insert(definition.name.to_owned(), code);
        }
    }
    let names = Vec::from_iter(functions.keys().cloned());
    let mut calls = CallMacros::default();
    for name in macros::those_that_compile(prover, names, &|name| functions[name].clone())? {
        calls.definitions += &format!("#ifdef {name}\n{}#endif\n", functions[&name]);
        left_out.retain(|other| *other != name);
        calls.names.push(name);
    }
    for name in left_out {
        omissions.add(name, "they are macros whose types follow from no call");
    }
    Ok(calls)
}

fn signatures(arguments: &[String]) -> Result<Signatures> {
    let mut signatures = Signatures::new();
    libclang::walk(arguments, &mut |cursor| {
        if cursor.kind != CXCursor_FunctionDecl {
            return;
        }
        // SAFETY: the cursor is valid during this call, and so are its types.
        unsafe {
            let c_type = clang_getCursorType(cursor);
            let mut signature = Signature {
                result: text(clang_getTypeSpelling(clang_getResultType(c_type))),
                parameters: Vec::new(),
                is_of_c_library: is_c_library_header(&libclang::file_of(cursor)),
            };
            for index in 0..clang_getNumArgTypes(c_type) {
                let parameter = clang_getArgType(c_type, index as u32);
                let spelling = text(clang_getTypeSpelling(parameter));
                signature.parameters.push(spelling);
            }
            signatures.insert(text(clang_getCursorSpelling(cursor)), signature);
        }
    })?;
    Ok(signatures)
}

/// What the preprocessor makes of each macro, with [`SEPARATOR`] before each.
fn expansions(prover: &Prover<'_>, macros: &[MacroDefinition<'_>]) -> Result<String> {
    let mut lines = String::new();
    for definition in macros {
        let count = definition.parameters.as_ref().map_or(0, Vec::len);
        let placeholders = Vec::from_iter((0..count).map(|index| format!("{PLACEHOLDER}{index}")));
        lines += &format!(
            "{SEPARATOR} {}({})\n",
            definition.name,
            placeholders.join(", ")
        );
    }
    prover.expand(&lines)
}

/// The line of C that defines a function with the macro's name, if `expansion` shows its types.
fn as_function(
    definition: &MacroDefinition<'_>,
    expansion: &[&str],
    signatures: &Signatures,
) -> Option<String> {
    let parameters = definition.parameters.as_ref()?;
    let [callee, list @ ..] = without_parentheses(expansion) else {
        return None;
    };
    let signature = signatures.get(*callee)?;
    if signature.is_of_c_library || closing(list)? + 1 != list.len() {
        return None;
    }
    let mut types = vec![None; parameters.len()];
    learn_types(expansion, signatures, &mut types)?;
    let mut declared = Vec::new();
    for (name, c_type) in parameters.iter().zip(types) {
        declared.push(declaration(c_type?, name)?);
    }
    if declared.is_empty() {
        declared.push("void".to_owned());
    }
    // In parentheses, the name is not taken for the macro.
    let name = definition.name;
    let head = declaration(
        &signature.result,
        &format!("({name})({})", declared.join(", ")),
    )?;
    let keyword = if signature.result == "void" {
        ""
    } else {
        "return "
    };
    let call = format!("{name}({})", parameters.join(", "));
    Some(format!("static inline {head} {{ {keyword}{call}; }}\n"))
}

/// Gives each placeholder the type of the first parameter that it is passed to. Any other use of a
/// placeholder, such as `sizeof` or `&`, might mean something else in a function, and gives `None`.
fn learn_types<'a>(
    mut code: &[&str],
    signatures: &'a Signatures,
    types: &mut [Option<&'a str>],
) -> Option<()> {
    while let [token, rest @ ..] = code {
        code = rest;
        if token.contains(PLACEHOLDER) {
            return None;
        }
        let (Some(signature), Some(end)) = (signatures.get(*token), closing(rest)) else {
            continue;
        };
        for (position, argument) in arguments(&rest[1..end]).into_iter().enumerate() {
            if let [only] = without_parentheses(argument)
                && let Some(index) = only.strip_prefix(PLACEHOLDER)
            {
                let known = types.get_mut(index.parse::<usize>().ok()?)?;
                *known = known.or(signature.parameters.get(position).map(String::as_str));
            } else {
                learn_types(argument, signatures, types)?;
            }
        }
        code = &rest[end + 1..];
    }
    Some(())
}

/// The index of the parenthesis that closes the one with which `code` starts.
fn closing(code: &[&str]) -> Option<usize> {
    let mut depth = 0;
    for (index, token) in code.iter().enumerate() {
        match *token {
            "(" => depth += 1,
            ")" if depth == 1 => return Some(index),
            _ if depth == 0 => return None,
            ")" => depth -= 1,
            _ => {}
        }
    }
    None
}

fn without_parentheses<'a, 'b>(mut code: &'a [&'b str]) -> &'a [&'b str] {
    while closing(code).is_some_and(|end| end + 1 == code.len()) {
        code = &code[1..code.len() - 1];
    }
    code
}

/// Splits `list` at the commas that are in no parentheses.
fn arguments<'a, 'b>(list: &'a [&'b str]) -> Vec<&'a [&'b str]> {
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut index = 0;
    while index < list.len() {
        if list[index] == "," {
            arguments.push(&list[start..index]);
            start = index + 1;
        }
        index += closing(&list[index..]).unwrap_or(0) + 1;
    }
    arguments.push(&list[start..]);
    arguments
}

/// Declares `name` with a type. In those of pointers to functions and of arrays, it goes inside.
fn declaration(c_type: &str, name: &str) -> Option<String> {
    let place = match c_type.find(['(', '[']) {
        None => c_type.len(),
        Some(start) if c_type[start..].starts_with('[') => start,
        Some(start) if c_type[start..].starts_with("(*") => c_type.find(')')?,
        Some(_) => return None,
    };
    Some(format!("{} {name}{}", &c_type[..place], &c_type[place..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_is_a_function_exactly_if_each_parameter_is_a_whole_argument() {
        let signature = Signature {
            result: "int".into(),
            parameters: vec!["char *".into(), "void (*)(int)".into()],
            is_of_c_library: false,
        };
        let signatures = Signatures::from([("f".to_owned(), signature)]);
        let definition = MacroDefinition {
            name: "m",
            file: "",
            parameters: Some(vec!["a"]),
            body: "",
        };
        let whole = ["@", "(@)", "((@))"];
        let without = ["0", "\",)\"", "(g(1, 2))", "sizeof(int)"];
        let misused = ["&@", "sizeof(@)", "(@) + 1", "g(@)", "x@"];
        let mut rng = testkit::Rng(1);
        for _ in 0..500 {
            let kinds = [(); 2].map(|()| rng.below(3));
            let [first, second] =
                kinds.map(|kind| rng.pick([&whole[..], &without, &misused][kind]));
            let form = rng.pick(&["f(1, 2)", "( f (1,2) )", "f(1, 2) + 3", "f(1, 2"]);
            let code = form
                .replace('1', "#")
                .replace('2', second)
                .replace('#', first);
            let code = code.replace('@', &format!("{PLACEHOLDER}0"));
            let parameter = match kinds {
                _ if !form.ends_with(')') => None,
                [0, 0 | 1] => Some("char * a"),
                [1, 0] => Some("void (* a)(int)"),
                _ => None,
            };
            let expected =
                parameter.map(|text| format!("static inline int (m)({text}) {{ return m(a); }}\n"));
            assert_eq!(
                as_function(&definition, &tokens(&code), &signatures),
                expected,
                "{code}"
            );
        }
    }
}
