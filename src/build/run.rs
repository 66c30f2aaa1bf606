//! Carrying out a plan.

use super::observer::Observer;
use super::step::{Invocation, Step};
use super::{Observed, Plan, Run, Workspace, offline, programs};
use crate::error::{Result, bail, error};
use crate::host::command::{Command, which};
use crate::host::jobs::Jobs;
use crate::host::tree::{self, Scope};
use crate::host::{fs, locked, paths, progress};
use crate::installed::Installed;
use crate::platform::compile;
use std::path::Path;
use std::sync::Mutex;

impl Plan<'_> {
    /// Builds the workspace's source into its prefix, and returns what was read. The caller holds one job slot.
    pub(crate) fn run(
        &self,
        workspace: &Workspace,
        dependencies: &[Installed],
        has_siblings: bool,
    ) -> Result<Observed> {
        let source = workspace.source();
        let project = match &self.common.subdir {
            Some(subdir) if source.join(subdir).is_dir() && fs::below(Path::new(subdir)).is_some() => {
                source.join(subdir)
            }
            Some(subdir) if !self.common.subdir_is_optional => {
                bail!(Build, "the source has no folder `{subdir}`; is it the right project?")
            }
            _ => source,
        };
        let (platform, tools, held_slots) = (self.platform, self.tools.clone(), Mutex::default());
        let observer = Observer::new(workspace.root());
        let mut run =
            Run { platform, plan: self, workspace, dependencies, tools, project, observer, has_siblings, held_slots };
        if run.tools.is_some() {
            let tools = run.completed_tools()?;
            run.observer.install([&tools.c, &tools.cxx], &run.program_path()?)?;
            run.tools = Some(tools);
        }
        fs::create_dir(&run.build_dir())?;
        fs::create_dir(&workspace.prefix())?;
        fs::write(&workspace.log(), "")?;
        for step in &self.steps {
            if run.counts_its_own_jobs(step) {
                run.hold_jobs()?;
            }
            run.step(step, &workspace.log()).map_err(|error| {
                let log = fs::read_text(&workspace.log()).unwrap_or_default();
                run.with_subdir_advice(super::advice::with_tool_advice(offline::explain(error, &log), &log))
            })?;
            *locked(&run.held_slots) = None;
        }
        run.finish()?;
        run.log_static_advice()?;
        let (Some(tools), Some(system)) = (&self.tools, &self.system) else { return Ok(Observed::default()) };
        let mut observed = run.observer.results(&tools.c, &platform.target)?;
        observed.files.extend(system.files_read(&run));
        Ok(observed)
    }
}

impl Run<'_> {
    fn step(&self, step: &Step, log: &Path) -> Result<()> {
        match step {
            Step::Run(invocation) => self.run(invocation, log),
            Step::SideBySide { serial, others } => self.side_by_side(serial, others, log),
            Step::Action { perform, .. } => perform(self),
            Step::Collect { pattern, into } => self.collect(pattern, into),
            Step::InstallAsIs => tree::copy(&self.project, &self.workspace.prefix(), Scope::All),
        }
    }

    fn side_by_side(&self, serial: &Step, others: &[Step], log: &Path) -> Result<()> {
        let run_others = |log: &Path| others.iter().try_for_each(|step| self.step(step, log));
        // Only the jobserver can hand the slot on to make when the serial command is done with it.
        let slot = if self.may_use_jobserver()? { Jobs::get()?.spare(1).pop() } else { None };
        let Some(slot) = slot else {
            return self.step(serial, log).and_then(|()| run_others(log));
        };
        // An error is quoted from the log, so two commands cannot write to one.
        let other_log = log.with_extension("part");
        let mut serial_outcome = Ok(());
        let other_outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                serial_outcome = self.step(serial, log);
                drop(slot);
            });
            run_others(&other_log)
        });
        fs::write(log, [fs::read(log)?, fs::read(&other_log).unwrap_or_default()].concat())?;
        serial_outcome.and(other_outcome)
    }

    fn run(&self, invocation: &Invocation, log: &Path) -> Result<()> {
        let dir = self.project.join(self.expand(&invocation.dir)?);
        fs::create_dir(&dir)?;
        let mut words = self.expand_arguments(&invocation.command)?;
        if let Some(complete) = invocation.for_platform {
            complete(self, &mut words)?;
        }
        loop {
            let mut command = self.command(&words, &dir)?;
            if invocation.destdir {
                command = command.env("DESTDIR", paths::text(&self.workspace.destdir()));
            }
            let start = log.metadata().map_or(0, |metadata| metadata.len() as usize);
            let Err(error) = self.with_jobs(command, invocation.jobs)?.run_logged(log) else { return Ok(()) };
            let count = words.len();
            if let Some(amend) = &invocation.amend {
                let logged = fs::read(log)?;
                let logged = String::from_utf8_lossy(logged.get(start..).unwrap_or_default());
                // The first line is the command itself.
                amend(self, logged.split_once('\n').map_or("", |(_, output)| output), &mut words);
            }
            if words.len() == count {
                return Err(error);
            }
        }
    }

    /// `words` as a command of this build, to run in `dir`.
    pub(crate) fn command(&self, words: &[String], dir: &Path) -> Result<Command> {
        let mut words = words.to_vec();
        if let Some(name) = words.first() {
            words.splice(..1, programs::chosen(name)?);
        }
        let (name, arguments) = words.split_first().ok_or_else(|| error!(Config, "a command is empty"))?;
        progress::report(&self.plan.name, "step", format!("running {}", fs::file_name(Path::new(name))));
        let program = if name.contains('/') { dir.join(name) } else { name.into() };
        if name.contains('/') && !program.exists() {
            bail!(Build, "there is no {name} in the source; the recipe may need `subdir` or `autoreconf`");
        }
        // Packaged crates and zip files lose execute bits.
        if program.starts_with(self.workspace.root()) && !fs::is_executable(&program) {
            fs::set_executable(&program, true)?;
        }
        let is_script = self.platform.host.is_windows() && which(&paths::text(&program)).is_none();
        let command = if is_script && which("sh").is_some() {
            // Only the shell knows what a script's first line means there.
            Command::tool("sh")?.args(["-c", r#"exec "$0" "$@""#, &paths::text(&program)])
        } else {
            Command::tool(program)?
        };
        Ok(command.args(arguments).dir(dir).envs(&self.environment()?))
    }

    fn collect(&self, pattern: &str, into: &str) -> Result<()> {
        let into = fs::below(Path::new(into))
            .ok_or_else(|| error!(Config, "cannot collect into `{into}`, which is outside the prefix"))?;
        for found in compile::expand(&self.build_dir(), &[self.expand(pattern)?])? {
            copy_resolved(&found, &self.workspace.prefix().join(&into).join(fs::file_name(&found)), 0)?;
        }
        Ok(())
    }
}

/// Build trees are full of links into the source, which will be gone.
fn copy_resolved(from: &Path, to: &Path, depth: usize) -> Result<()> {
    if depth > 64 {
        bail!(Build, "cannot collect {}: its links lead in a circle", from.display());
    }
    if !from.is_dir() {
        return fs::copy(from, to);
    }
    fs::list(from)?
        .iter()
        .filter(|child| child.exists())
        .try_for_each(|child| copy_resolved(child, &to.join(fs::file_name(child)), depth + 1))
}
