//! The steps of a recipe's own commands.

use super::procedure::{Procedure, Request};
use super::programs;
use super::step::{Invocation, Parallel, Step};
use crate::error::{Result, bail};
use crate::recipe::Script;
use crate::text::is_name;

pub(super) fn plan(build: &Script, request: &Request<'_>) -> Result<Procedure> {
    request.refuse_users_arguments()?;
    let mut procedure = Procedure::in_source(Vec::new());
    procedure.uses_shell = !request.platform.host.is_windows();
    for command in &build.commands {
        let Some(program) = command.words.first() else {
            bail!(
                Config,
                "the script of {} has an empty command; remove it",
                request.recipe.name
            );
        };
        // Only a plain name can be checked beforehand. A path or a placeholder may stand for what
        // an earlier command makes, and a dependency may bring programs of its own.
        if is_name(program) && request.recipe.dependencies.is_empty() {
            procedure.needs.push(programs::need(program)?);
        }
        if command.dir.starts_with("{build}") {
            procedure.builds_in_source = false;
        }
        let mut invocation = Invocation::new(&command.dir, &[]);
        invocation.add_all(&command.words);
        if program == "make" {
            invocation.jobs = Parallel::Make;
        }
        procedure.steps.push(Step::Run(invocation));
    }
    Ok(procedure)
}
