//! Running a [plan](crate::plan) on a source tree.
//!
//! A change here that can give other files for the same steps must raise `plan::RULES`.

mod advice;
mod cc;
mod cmake;
mod commands;
mod configure;
mod confinement;
mod environment;
mod finish;
mod job_slots;
mod machine_code;
mod makefile;
mod meson;
#[cfg(feature = "source")]
mod platform_crates;
mod run;
#[cfg(all(test, feature = "source"))]
mod tests;
mod values;
mod workspace;

pub(crate) use advice::GENERAL_STATIC_ADVICE;
#[cfg(feature = "internal")]
pub(crate) use finish::licence_files;
#[cfg(feature = "source")]
pub(crate) use platform_crates::platform_names;
pub(crate) use run::PlatformNames;
pub(crate) use workspace::{Workspace, is_safe};

use crate::error::Result;
use crate::fields::Fields;
use crate::host::tree::{self, Scope};
use crate::host::{fs, locked};
use crate::installed::Installed;
use crate::plan::{Plan, Step};
use crate::recipe::named_paths;
use crate::watch::{Observed, Question, Watcher};
use run::Run;
use std::path::Path;
use std::sync::Arc;

/// What is known about a build that has ended well.
pub(crate) struct Outcome {
    pub(crate) observed: Observed,
    /// What the build was not allowed to do, and how to allow that.
    pub(crate) refusals: Option<String>,
    /// What the recipe could say to get an archive, should the build have made only a shared
    /// library.
    pub(crate) static_advice: Option<String>,
}

/// Without the `source` feature, no plan uses CMake or `configure`.
#[cfg(not(feature = "source"))]
pub(crate) fn platform_names(_plan: &Plan<'_>) -> Result<PlatformNames> {
    Ok(PlatformNames::default())
}

/// Builds the workspace's source into its prefix. The caller holds one job slot.
///
/// `dependencies` has users before providers. `has_siblings` says whether other libraries are being
/// built at the same time.
pub(crate) fn build(
    plan: &Plan<'_>,
    names: &PlatformNames,
    workspace: &Workspace,
    dependencies: &[Installed],
    has_siblings: bool,
) -> Result<Outcome> {
    let mut run = Run::new(plan, names, workspace, dependencies, has_siblings)?;
    if plan.tools.is_some() {
        run.watcher = Watcher::new(confinement::rules(&run)?).map(Arc::new);
        run.tools = Some(environment::completed_tools(&run)?);
        commands::start_compiler_server(&run)?;
    }
    fs::create_dir(&run.build_dir())?;
    fs::create_dir(&workspace.prefix())?;
    fs::write(&workspace.log(), "")?;
    for step in &plan.procedure.steps {
        if let Err(mut error) = perform(&run, step) {
            let log = fs::read_text(&workspace.log()).unwrap_or_default();
            let advice = [
                confinement::advice_after_failure(&run, &log),
                advice::about_missing_tool(&log),
                advice::about_subdir(&run),
                advice::about_standard_arguments(&run, &log),
            ];
            for text in advice.into_iter().flatten() {
                error = error.followed_by(text);
            }
            return Err(error);
        }
        job_slots::release(&run);
    }
    finish::finish(&run)?;
    Ok(Outcome {
        observed: observed(&run)?,
        refusals: confinement::refusal_advice(&run),
        static_advice: advice::about_static_switch(&run),
    })
}

fn perform(run: &Run<'_>, step: &Step) -> Result<()> {
    match step {
        Step::Run(invocation) => {
            if job_slots::counts_its_own_jobs(run, invocation) {
                job_slots::hold(run)?;
            }
            commands::invoke(run, invocation, &run.workspace.log())
        }
        Step::SideBySide { serial, others } => commands::side_by_side(run, serial, others),
        Step::Compile(job) => cc::compile(run, job),
        Step::WriteFile { path, text } => {
            let path = values::expand(run, path)?;
            fs::write(Path::new(&path), values::expand(run, text)?)
        }
        Step::MakeInstallsOptional => cmake::make_installs_optional(run),
        Step::Collect(files) => finish::collect(run, files),
        Step::InstallAsIs => tree::copy(&run.project, &run.workspace.prefix(), Scope::All),
    }
}

/// What the build has read outside its workspace.
fn observed(run: &Run<'_>) -> Result<Observed> {
    let mut observed = Observed::default();
    if let Some(watcher) = &run.watcher {
        observed = watcher.finish();
    } else if run.tools.is_some() {
        // Without a watcher, the paths that the recipe names are the only known inputs.
        let mut inputs = Fields::default();
        run.plan.describe(&mut inputs)?;
        for (_, value) in inputs.iter() {
            for path in named_paths(value) {
                if !path.is_dir() || fs::is_small(&path) {
                    run.depend_on(Question::Tree, &path);
                }
            }
        }
    }
    observed.blindness = run.plan.foreseen_blindness().or(observed.blindness);
    observed.questions.append(&mut locked(&run.own_questions));
    Ok(observed)
}
