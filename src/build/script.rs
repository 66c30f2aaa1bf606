//! A recipe's own commands.

use super::step::{Parallel, Step};
use super::{Request, programs};
use crate::error::{Result, bail};
use crate::recipe::{Need, Script};
use crate::text::is_name;

pub(super) fn plan(build: &Script, request: &Request<'_>) -> Result<(Vec<Step>, Vec<Need>)> {
    let (mut steps, mut needs) = (Vec::new(), Vec::new());
    for (dir, command) in &build.commands {
        let Some(program) = command.first() else {
            bail!(Config, "the script of {} has an empty command; remove it", request.recipe.name);
        };
        // A path or a placeholder may name something that an earlier command, or a dependency, makes.
        if is_name(program) && request.recipe.dependencies.is_empty() {
            needs.push(programs::need(program)?);
        }
        steps.push(Step::run(dir, command).parallel(if program == "make" { Parallel::Make } else { Parallel::No }));
    }
    Ok((steps, needs))
}
