//! This file tries a finished draft for another target, and writes into it what that needs.

use super::build_draft::Setter;
use super::draft::{Draft, TriedTarget};
use super::failure::Attempt;
use super::options::ProjectOptions;
use super::search::{MOST_REPAIRS, repairs};
use super::targets::{self, CrossTarget};
use super::workbench::{Selection, Workbench};
use crate::output::status;
use anyhow::Result;

/// The search for what a finished draft needs for another target.
pub struct TargetSearch<'a> {
    pub bench: &'a Workbench,
    pub draft: &'a mut Draft,
    pub options: &'a ProjectOptions,
}

impl TargetSearch<'_> {
    /// Writes into the draft what the target needs, and whether it works then.
    pub fn run(mut self, target: &CrossTarget) -> Result<()> {
        status("Trying", &target.triple);
        let linker = target.linker.as_deref().and_then(|path| path.file_name());
        let index = self.draft.targets.len();
        self.draft.targets.push(TriedTarget {
            triple: target.triple.clone(),
            linker: linker.map(|name| name.to_string_lossy().into_owned()),
            has_own_bindings: false,
            has_run: target.has_runner,
            failure: None,
        });
        let mut outcome = self.build(target)?;
        if outcome.is_ok() {
            let selection = Selection::self_contained(self.draft).for_target(Some(target));
            outcome = self.bench.test(self.draft, &selection)?;
            if outcome.is_err() {
                status(
                    "Generating",
                    format!("bindings for {} alone", target.triple),
                );
                self.draft.targets[index].has_own_bindings = true;
                outcome = self.bench.ship_bindings(self.draft, Some(target))?;
                self.draft.uses_libc = self.bench.all_shipped_rust().contains("::libc::");
                if outcome.is_ok() {
                    outcome = self.bench.test(self.draft, &selection)?;
                }
            }
        }
        if let Err(failure) = outcome {
            status("Failed", failure.gist());
            self.draft.targets[index].failure = Some(failure.gist());
        }
        Ok(())
    }

    /// Builds the library, with the repairs that its errors suggest. Those stay only if it works.
    fn build(&mut self, target: &CrossTarget) -> Attempt<()> {
        let selection = Selection::vendored().for_target(Some(target));
        let Some(general) = self.draft.build.clone() else {
            return Ok(self.bench.build(self.draft, &selection)?.map(drop));
        };
        let mut setters =
            targets::naming_processor(&general, self.options, &self.bench.source(), &target.triple);
        let names_processor = !setters.is_empty();
        let mut first_failure = None;
        for _ in 0..=MOST_REPAIRS {
            let mut build = general.clone();
            build.for_targets.extend(
                setters
                    .iter()
                    .map(|setter| (target.triple.clone(), setter.clone())),
            );
            self.draft.build = Some(build);
            let Err(failure) = self.bench.build(self.draft, &selection)? else {
                return Ok(Ok(()));
            };
            let tried = general.with(&setters);
            let mut more = tried.lacking(repairs(&tried, self.options, &failure));
            // A feature means the same on every target.
            more.retain(|setter| {
                !matches!(setter, Setter::CompilerFlag(_))
                    && general.parts.iter().all(|part| part.exclude != *setter)
            });
            // That is safe only for a script that has been told the processor.
            if more.is_empty() && names_processor && self.options.configure.is_some() {
                more = tried.lacking(targets::configuring_with_host_compiler());
            }
            let is_last = more.is_empty() || failure.is_of_dependency;
            first_failure.get_or_insert(failure);
            if is_last {
                break;
            }
            setters.append(&mut more);
        }
        self.draft.build = Some(general);
        Ok(first_failure.map_or(Ok(()), Err))
    }
}
