//! Letting a set differ from a header in the macros that only say which release the header is.
//!
//! Such a macro makes no call wrong, so the set is used, with the header's value for the macro.

use super::prove::{Disagreement, Prover};
use crate::error::Result;

/// The last words of the names for a version or its parts.
#[rustfmt::skip]
const VERSION_ENDINGS: &[&str] = &[
    "VER", "MAJOR", "MINOR", "MICRO", "PATCH", "PATCHLEVEL", "REVISION",
];

/// Whether a constant of this name is the library's version, or a part of it.
fn is_version(name: &str) -> bool {
    let name = name.to_uppercase();
    let mut says_version = false;
    let mut last_word = "";
    for word in name.split('_') {
        match word {
            // A new version of the ABI says that calls are different.
            "ABI" | "SO" => return false,
            "VERSION" | "VERNUM" => says_version = true,
            _ => {}
        }
        last_word = word;
    }
    says_version || VERSION_ENDINGS.contains(&last_word)
}

/// Removes the `problems` that are about version macros, and returns the names of those macros.
///
/// If any problem is about something that is not even named like a version, the set cannot fit, and
/// nothing is removed.
pub(super) fn set_aside(
    prover: &Prover<'_>,
    problems: &mut Vec<Disagreement>,
) -> Result<Vec<String>> {
    if problems.is_empty() {
        return Ok(Vec::new());
    }
    // An enumerator such as `OPTION_HTTP_VERSION` is a value to pass, and must agree. To tell it
    // from a macro, each name is used after an `#undef`, which only an enumerator survives.
    let mut undefs = String::new();
    let mut uses = String::new();
    for problem in problems.iter() {
        match problem.constant() {
            Some(name) if is_version(name) => {
                undefs += &format!("#undef {name}\n");
                uses += &format!("_Static_assert(sizeof({name}), \"\");\n");
            }
            _ => return Ok(Vec::new()),
        }
    }
    let failed_uses = prover.failures(&undefs, &uses)?;
    let mut macros = Vec::new();
    for (index, problem) in std::mem::take(problems).into_iter().enumerate() {
        match problem.constant() {
            Some(name) if failed_uses.contains_key(&index) => macros.push(name.to_owned()),
            _ => problems.push(problem),
        }
    }
    Ok(macros)
}

/// Gives the constants `names` in `rust` the values of the header in use. A constant that the
/// header lacks stays as it is.
pub(super) fn correct(prover: &Prover<'_>, rust: &str, names: &[String]) -> Result<String> {
    let mut rust = rust.to_owned();
    for name in names {
        if let Some(value) = prover.integer(name)?
            && let Some(start) = rust.find(&format!("pub const {name}:"))
            && let Some(equals) = rust[start..].find('=')
            && let Some(end) = rust[start..].find(';')
        {
            rust.replace_range(start + equals..start + end, &format!("= {value}"));
        }
    }
    Ok(rust)
}
