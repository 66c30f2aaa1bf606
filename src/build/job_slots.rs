//! How many jobs one run's commands may start, so that Cargo's limit holds.

use super::run::Run;
use crate::error::Result;
use crate::host::command::Command;
use crate::host::jobs::Jobs;
use crate::host::locked;
use crate::plan::{Invocation, Parallel};
use crate::platform::compile::Permit;
use crate::version;

/// Cargo's limit, or the library's own if that is lower.
fn limit(run: &Run<'_>) -> Result<usize> {
    let own = run.tools.as_ref().and_then(|tools| tools.jobs);
    Ok(Jobs::get()?.limit().min(own.unwrap_or(usize::MAX)))
}

/// The jobserver is shared by all builds, so it cannot keep to one library's lower limit.
pub(super) fn may_use_jobserver(run: &Run<'_>) -> Result<bool> {
    Ok(limit(run)? == Jobs::get()?.limit())
}

/// Takes the slots that are free, until [`release`]. Returns how many jobs the step may run.
pub(super) fn hold(run: &Run<'_>) -> Result<usize> {
    let spare = Jobs::get()?.spare(limit(run)? - 1);
    Ok(1 + locked(&run.held_slots).get_or_insert(spare).len())
}

/// Gives back the slots of a step that has ended.
pub(super) fn release(run: &Run<'_>) {
    *locked(&run.held_slots) = None;
}

/// The value of `{jobs}`. If no slots are held, the command takes them from the jobserver.
pub(super) fn count(run: &Run<'_>) -> Result<usize> {
    match &*locked(&run.held_slots) {
        Some(held) => Ok(1 + held.len()),
        None => limit(run),
    }
}

/// Whether the command starts as many jobs as `{jobs}` tells it, without asking the jobserver.
pub(super) fn counts_its_own_jobs(run: &Run<'_>, invocation: &Invocation) -> bool {
    let variables = &run.plan.common.env;
    let is_in_variable = variables.iter().any(|(_, value)| value.contains("{jobs}"));
    let is_in_argument = invocation.words.iter().any(|word| word.contains("{jobs}"));
    is_in_argument || (is_in_variable && invocation.jobs == Parallel::No)
}

/// Whether nothing else that Cargo has started is running just now.
pub(super) fn are_all_free(run: &Run<'_>) -> Result<bool> {
    let wanted = limit(run)? - 1;
    Ok(Jobs::get()?.spare(wanted).len() == wanted)
}

/// A slot for one more job beside the `running` ones, if one is free.
pub(super) fn permit(run: &Run<'_>, running: usize) -> Option<Permit> {
    if running >= limit(run).ok()? {
        return None;
    }
    Some(Box::new(Jobs::get().ok()?.spare(1).pop()?))
}

/// The jobserver's name, if Ninja can use it, which it does from version 1.13.
pub(super) fn ninja_jobserver(run: &Run<'_>) -> Result<Option<String>> {
    let name = Jobs::get()?.name();
    if name.is_none() || !may_use_jobserver(run)? {
        return Ok(None);
    }
    let report = Command::tool("ninja")?.arg("--version").read();
    if version::compare(&report.unwrap_or_default(), "1.13").is_lt() {
        return Ok(None);
    }
    Ok(name)
}

/// Tells `command` how many jobs it may run.
pub(super) fn tell(run: &Run<'_>, command: Command, how: Parallel) -> Result<Command> {
    match how {
        Parallel::No => Ok(command),
        Parallel::AsGenerated => tell(run, command, as_generated(run)),
        // Of the makes for Windows, MSYS's does not know the jobserver that Cargo has there.
        Parallel::Make if may_use_jobserver(run)? && !run.plan.platform.host.is_windows() => {
            command.jobserver(Jobs::get()?)
        }
        Parallel::Ninja => match ninja_jobserver(run)? {
            Some(name) => Ok(command.named_jobserver(&name)),
            None => tell(run, command, Parallel::Count),
        },
        Parallel::Make | Parallel::Count => Ok(command.arg(format!("-j{}", hold(run)?))),
    }
}

/// Which program `cmake --build` is going to run.
fn as_generated(run: &Run<'_>) -> Parallel {
    if run.build_dir().join("build.ninja").exists() {
        return Parallel::Ninja;
    }
    // On macOS, CMake closes the jobserver's descriptors before it runs make.
    if run.build_dir().join("Makefile").exists() && !run.plan.platform.host.is_macos() {
        return Parallel::Make;
    }
    Parallel::Count
}
