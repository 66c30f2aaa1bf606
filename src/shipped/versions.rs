//! Constants that only say which release a header is. They make no call wrong, so a set may differ in them.

use super::prove::{Disagreement, Prover};
use crate::error::Result;

/// Whether a constant of this name is the library's version, or a part of it.
fn is_version(name: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<&str> = name.split('_').collect();
    let has = |known: &[&str]| words.iter().any(|word| known.contains(word));
    let ends_in = |known: &[&str]| words.last().is_some_and(|last| known.contains(last));
    // A new version of the ABI says that calls are different.
    (has(&["VERSION", "VERNUM"])
        || ends_in(&[
            "VER",
            "MAJOR",
            "MINOR",
            "MICRO",
            "PATCH",
            "PATCHLEVEL",
            "REVISION",
        ]))
        && !has(&["ABI", "SO"])
}

/// Takes those of `problems` out that are about version macros, and returns the macros' names.
pub(super) fn set_aside(
    prover: &Prover<'_>,
    problems: &mut Vec<Disagreement>,
) -> Result<Vec<String>> {
    let mut names: Vec<String> = problems
        .iter()
        .filter_map(Disagreement::constant)
        .filter(|name| is_version(name))
        .map(str::to_owned)
        .collect();
    if names.len() < problems.len() || names.is_empty() {
        return Ok(Vec::new());
    }
    // An enumerator such as `OPTION_HTTP_VERSION` is something to pass. It survives `#undef`.
    let undefined: String = names
        .iter()
        .map(|name| format!("#undef {name}\n"))
        .collect();
    let uses: String = names
        .iter()
        .map(|name| format!("_Static_assert(sizeof({name}), \"\");\n"))
        .collect();
    let macros = prover.failures(&undefined, &uses)?;
    names = names
        .into_iter()
        .enumerate()
        .filter(|(at, _)| macros.contains_key(at))
        .map(|(_, name)| name)
        .collect();
    problems.retain(|problem| {
        !problem
            .constant()
            .is_some_and(|name| names.iter().any(|known| known == name))
    });
    Ok(names)
}

/// Gives the constants in `rust` the values of the header in use. One that it lacks stays as it is.
pub(super) fn correct(prover: &Prover<'_>, rust: &str, names: &[String]) -> Result<String> {
    let mut rust = rust.to_owned();
    for name in names {
        let Some(value) = prover.integer(name)? else {
            continue;
        };
        let Some(start) = rust.find(&format!("pub const {name}:")) else {
            continue;
        };
        if let Some((equals, end)) = rust[start..].find('=').zip(rust[start..].find(';')) {
            rust.replace_range(start + equals..start + end, &format!("= {value}"));
        }
    }
    Ok(rust)
}
