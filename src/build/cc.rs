//! A list of source files.

use super::Request;
use super::step::Step;
use crate::error::{Result, bail};
use crate::host::compile;
use crate::recipe::{Cc, Need};
use crate::text::is_name;

pub(super) fn plan(build: &Cc, request: &Request<'_>) -> Result<(Vec<Step>, Vec<Need>)> {
    let recipe = request.recipe;
    let Some(lib) = recipe.libs.first().filter(|lib| is_name(&lib.name) && !build.files.is_empty()) else {
        bail!(Config, "the `Cc` build of {} needs `files`, and a name in `Library::libs` for the result", recipe.name);
    };
    let library = if lib.verbatim {
        lib.name.clone()
    } else {
        format!("lib{}.{}", lib.name, if request.is_static { "a" } else { "so" })
    };
    let flags =
        [build.flags.clone(), compile::supported(&build.optional_flags, &build.files)?, request.extra_args.clone()]
            .concat();
    Ok((vec![Step::Compile { files: build.files.clone(), flags, library }], Vec::new()))
}
