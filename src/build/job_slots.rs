//! How many jobs one run's commands may start, so that Cargo's limit holds.

use super::{Parallel, Run, Step};
use crate::error::Result;
use crate::host::command::Command;
use crate::host::jobs::Jobs;
use crate::host::locked;
use crate::platform::compile::Permit;
use crate::version;

impl Run<'_> {
    fn job_limit(&self) -> Result<usize> {
        Ok(Jobs::get()?.limit().min(
            self.tools
                .as_ref()
                .and_then(|tools| tools.jobs)
                .unwrap_or(usize::MAX),
        ))
    }

    /// A jobserver cannot keep to a lower limit that is one library's own.
    pub(super) fn may_use_jobserver(&self) -> Result<bool> {
        Ok(self.job_limit()? == Jobs::get()?.limit())
    }

    /// Takes the slots that are free, until the current step has ended. Returns how many jobs it may run.
    pub(super) fn hold_jobs(&self) -> Result<usize> {
        let spare = Jobs::get()?.spare(self.job_limit()? - 1);
        let mut held = locked(&self.held_slots);
        let held = held.get_or_insert(spare);
        Ok(1 + held.len())
    }

    /// The value of `{jobs}`. Without held slots, the command takes them from the jobserver.
    pub(super) fn job_count(&self) -> Result<usize> {
        let held = locked(&self.held_slots).as_ref().map(Vec::len);
        held.map_or_else(|| self.job_limit(), |count| Ok(1 + count))
    }

    /// Whether the step starts as many jobs as `{jobs}` tells it, without asking the jobserver.
    pub(super) fn counts_its_own_jobs(&self, step: &Step) -> bool {
        let Step::Run(invocation) = step else {
            return false;
        };
        let is_in_variable = self
            .plan
            .common
            .env
            .iter()
            .any(|(_, value)| value.contains("{jobs}"));
        invocation
            .command
            .iter()
            .any(|word| word.contains("{jobs}"))
            || (is_in_variable && matches!(invocation.jobs, Parallel::No))
    }

    /// Whether nothing else that Cargo started is running just now.
    pub(crate) fn has_every_job(&self) -> Result<bool> {
        let wanted = self.job_limit()? - 1;
        Ok(Jobs::get()?.spare(wanted).len() == wanted)
    }

    /// A slot for one more job beside the `running` ones, if one is free.
    pub(crate) fn permit(&self, running: usize) -> Option<Permit> {
        let wanted = usize::from(running < self.job_limit().ok()?);
        Some(Box::new(Jobs::get().ok()?.spare(wanted).pop()?))
    }

    /// The jobserver's name, if Ninja can use it, which it does from version 1.13.
    pub(crate) fn ninja_jobserver(&self) -> Result<Option<String>> {
        let Some(name) = Jobs::get()?.name() else {
            return Ok(None);
        };
        let version = Command::tool("ninja")?
            .arg("--version")
            .read()
            .unwrap_or_default();
        Ok(
            (self.may_use_jobserver()? && version::compare(&version, "1.13").is_ge())
                .then_some(name),
        )
    }

    /// Tells `command` how many jobs it may run.
    pub(super) fn with_jobs(&self, command: Command, how: Parallel) -> Result<Command> {
        match how {
            Parallel::No => Ok(command),
            Parallel::Observed(observe) => self.with_jobs(command, observe(self)),
            // Of the makes for Windows, MSYS's does not know the jobserver that Cargo has there.
            Parallel::Make if self.may_use_jobserver()? && !self.platform.host.is_windows() => {
                command.jobserver(Jobs::get()?)
            }
            Parallel::Ninja => match self.ninja_jobserver()? {
                Some(name) => Ok(command.named_jobserver(&name)),
                None => self.with_jobs(command, Parallel::Count),
            },
            Parallel::Make | Parallel::Count => Ok(command.arg(format!("-j{}", self.hold_jobs()?))),
        }
    }
}
