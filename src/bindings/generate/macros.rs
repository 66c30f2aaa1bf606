//! Giving bindgen the macros that are integer constants, each with its C type.
//!
//! bindgen's own evaluator knows no casts, enums or macro calls, and guesses types from values. So
//! the C compiler is asked which macros are integer constants, and bindgen gets each of them as a
//! `static const`, which libclang evaluates.

use super::any_of;
use super::header::file_in_marker;
use super::libc_types::is_c_library_header;
use crate::bindings::Bindings;
use crate::error::Result;
use crate::shipped::prove::Prover;
use bindgen::callbacks::{ItemInfo, MacroParsingBehavior, ParseCallbacks};

/// The `static const` for a macro has this before the macro's name.
const PREFIX: &str = "sysforge_macro_";

/// The macros that bindgen gets as constants, in the order of their definitions.
#[derive(Debug)]
pub(super) struct IntegerMacros {
    names: Vec<String>,
}

/// The macros that the recipe allows, and that the compiler takes for integer constants.
pub(super) fn integer_macros(
    bindings: &Bindings,
    prover: &Prover<'_>,
    preprocessed: &str,
) -> Result<IntegerMacros> {
    let allowed = any_of(&bindings.allowed)?;
    let allowed_files = any_of(&bindings.allowed_files)?;
    let blocked = any_of(&bindings.blocked)?;
    let blocked_files = any_of(&bindings.blocked_files)?;
    let mut names = expression_macros(preprocessed, &|name, file| {
        (bindings.allows_all() || allowed.is_match(name) || allowed_files.is_match(file))
            // The compiler and libclang may each define such a guard in a way of their own.
            && !(name.starts_with("__") && is_c_library_header(file) && bindings.allows_all())
            && !blocked.is_match(name)
            && !blocked_files.is_match(file)
    });
    // Only integers have `%`.
    names = those_that_compile(prover, names, &|name| {
        format!("_Static_assert(({name}) % 1 == 0, \"\");\n")
    })?;
    // gcc folds `variable % 1` to a constant, so the value must also do for a static. That takes a
    // second compile, because a line that is no expression could make the next line fail too.
    names = those_that_compile(prover, names, &|name| {
        format!("static const long long {PREFIX}{name} = ({name});\n")
    })?;
    Ok(IntegerMacros { names })
}

/// The macros that are defined at the end of the headers, and that may be expressions. `is_wanted`
/// gets the name of each, and the file that defines it.
fn expression_macros(preprocessed: &str, is_wanted: &dyn Fn(&str, &str) -> bool) -> Vec<String> {
    let mut file = "";
    let mut names: Vec<String> = Vec::new();
    for line in preprocessed.lines() {
        if let Some(next_file) = file_in_marker(line) {
            file = next_file;
        } else if let Some(undefined) = line.strip_prefix("#undef ") {
            names.retain(|name| name != undefined.trim());
        } else if let Some(definition) = line.strip_prefix("#define ")
            && let Some((name, body)) = definition.split_once(' ')
        {
            // The compiler's own macros are in `<built-in>` and `<command-line>`.
            let is_from_header = !file.starts_with('<');
            if is_from_header
                && may_be_expression(name, body.trim())
                && is_wanted(name, file)
                && !names.iter().any(|known| known == name)
            {
                names.push(name.to_owned());
            }
        }
    }
    names
}

/// Whether a macro is worth a line of the probe. Anything but a balanced expression would make the
/// lines after its own fail too.
fn may_be_expression(name: &str, body: &str) -> bool {
    let takes_arguments = name.contains('(');
    !takes_arguments
        && !body.is_empty()
        && body != name
        && !body.contains([';', '{', '}', '"'])
        && body.matches('(').count() == body.matches(')').count()
}

/// Keeps the names for which the line of C from `line_for` compiles after the headers.
fn those_that_compile(
    prover: &Prover<'_>,
    names: Vec<String>,
    line_for: &dyn Fn(&str) -> String,
) -> Result<Vec<String>> {
    let mut lines = String::new();
    for name in &names {
        lines += &line_for(name);
    }
    let failures = prover.failures("", &lines)?;
    let mut kept = Vec::new();
    for (index, name) in names.into_iter().enumerate() {
        if !failures.contains_key(&index) {
            kept.push(name);
        }
    }
    Ok(kept)
}

impl IntegerMacros {
    /// The C that defines a `static const` for each macro.
    pub(super) fn as_c_constants(&self, bindings: &Bindings) -> Result<String> {
        let mut code = String::new();
        for name in &self.names {
            let mut c_type = format!("__typeof__(({name}) + 0)");
            for (pattern, forced) in &bindings.constant_types {
                if any_of(std::slice::from_ref(pattern))?.is_match(name) {
                    c_type.clone_from(forced);
                }
            }
            // The C compiler's own headers have macros that libclang's lack.
            code += &format!(
                "#ifdef {name}\nstatic const {c_type} {PREFIX}{name} = ({name});\n#endif\n"
            );
        }
        Ok(code)
    }
}

/// bindgen passes over the macros themselves, and gives their names to the constants.
impl ParseCallbacks for IntegerMacros {
    fn will_parse_macro(&self, name: &str) -> MacroParsingBehavior {
        if self.names.iter().any(|known| known == name) {
            MacroParsingBehavior::Ignore
        } else {
            MacroParsingBehavior::Default
        }
    }

    fn item_name(&self, item: ItemInfo<'_>) -> Option<String> {
        item.name.strip_prefix(PREFIX).map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_is_a_candidate_from_its_definition_to_its_undef() {
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let mut text = "# 0 \"<built-in>\"\n#define OWN 1\n# 1 \"a b.h\" 1\n".to_owned();
            let mut expected = Vec::new();
            for _ in 0..rng.below(10) {
                let name = rng.pick(&["A", "AB", "B"]);
                text += &format!("#undef {name}\n");
                expected.retain(|known| *known != name);
                if rng.below(2) == 0 {
                    text += &format!("#define {name} {}\n", rng.pick(&["1", "((int) X + 1)"]));
                    expected.push(name);
                } else {
                    let rest = rng.pick(&[" ", "(x) 1", "(x, y) 1", " (1", " {0}", " \"s\""]);
                    text += &format!("#define {name}{rest}\n");
                }
            }
            assert_eq!(
                expression_macros(&text, &|_, file| file == "a b.h"),
                expected
            );
        }
    }
}
