//! Giving bindgen the macros that are integer constants, each with its C type.
//!
//! bindgen's own evaluator knows no casts, enums or macro calls, and guesses types from values. So
//! the C compiler is asked which macros are integer constants, and bindgen gets each of them as a
//! `static const`, which libclang evaluates.

use super::header::{self, MacroDefinition};
use super::{ItemFilter, any_of};
use crate::bindings::Bindings;
use crate::error::Result;
use crate::platform::c_library::is_c_library_header;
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
    let filter = ItemFilter::of(bindings)?;
    let mut names = Vec::new();
    for definition in header::macro_definitions(preprocessed) {
        let MacroDefinition {
            name, file, body, ..
        } = definition;
        // The compiler and libclang may each define such a guard in a way of their own.
        let is_guard = name.starts_with("__") && is_c_library_header(file) && bindings.allows_all();
        let may_be_integer = definition.parameters.is_none()
            && !body.is_empty()
            && body != name
            && !body.contains('"')
            && is_balanced(body);
        if may_be_integer && !is_guard && filter.allows(name, file) {
            names.push(name.to_owned());
        }
    }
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

/// Whether a macro's body is worth a line of a probe. Anything but a balanced expression would make
/// the lines after its own fail too.
pub(super) fn is_balanced(body: &str) -> bool {
    !body.contains([';', '{', '}']) && body.matches('(').count() == body.matches(')').count()
}

/// Keeps the names for which the line of C from `line_for` compiles after the headers.
pub(super) fn those_that_compile(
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
