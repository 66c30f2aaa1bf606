//! Carrying out a plan.

use super::step::{Invocation, Step};
use super::{Plan, Run, Workspace, programs};
use crate::error::{Result, bail, error};
use crate::fields::Fields;
use crate::host::command::{Command, which};
use crate::host::jobs::Jobs;
use crate::host::tree::{self, Scope};
use crate::host::{fs, locked, paths, progress};
use crate::installed::Installed;
use crate::platform::compile;
use crate::recipe::named_paths;
use crate::watch::{Observed, Question, Watcher, tools};
use std::path::Path;
use std::sync::{Arc, Mutex};

/// What is known about a build that has ended well.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) observed: Observed,
    /// What it was not allowed, and how to allow that.
    pub(crate) refusals: Option<String>,
    /// What the recipe could say to get an archive, if it has made only a shared library.
    pub(crate) static_advice: Option<String>,
}

impl Plan<'_> {
    /// Builds the workspace's source into its prefix. The caller holds one job slot.
    pub(crate) fn run(
        &self,
        workspace: &Workspace,
        dependencies: &[Installed],
        has_siblings: bool,
    ) -> Result<Outcome> {
        let source = workspace.source();
        let project = match &self.common.subdir {
            Some(subdir)
                if source.join(subdir).is_dir() && fs::below(Path::new(subdir)).is_some() =>
            {
                source.join(subdir)
            }
            Some(subdir) if !self.common.subdir_is_optional => {
                bail!(
                    Build,
                    "the source has no folder `{subdir}`; is it the right project?"
                )
            }
            _ => source,
        };
        let mut run = Run {
            platform: self.platform,
            plan: self,
            workspace,
            dependencies,
            tools: self.tools.clone(),
            project,
            watcher: None,
            own_questions: Mutex::default(),
            has_siblings,
            held_slots: Mutex::default(),
        };
        if run.tools.is_some() {
            run.watcher = Watcher::new(run.rules()?).map(Arc::new);
            run.tools = Some(run.completed_tools()?);
            run.start_compiler_server()?;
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
                run.with_subdir_advice(super::advice::with_tool_advice(
                    run.with_refusals(error, &log),
                    &log,
                ))
            })?;
            *locked(&run.held_slots) = None;
        }
        run.finish()?;
        let static_advice = self
            .system
            .as_ref()
            .and_then(|system| system.static_advice(&run.project));
        Ok(Outcome {
            observed: run.observed()?,
            refusals: run.refusal_advice(),
            static_advice,
        })
    }
}

impl Run<'_> {
    /// A server that sccache started under watch would be killed with the command, while other builds use it.
    fn start_compiler_server(&self) -> Result<()> {
        let (compiler, Some(_)) = (&self.tools()?.c, &self.watcher) else {
            return Ok(());
        };
        let first = which(&compiler.launched()[0]).map(|file| paths::resolved(&file));
        if let Some(sccache) = first.filter(|file| tools::is_sccache(file)) {
            // It fails if the server is running already.
            let _ = Command::tool(sccache)?
                .arg("--start-server")
                .run_logged(&self.workspace.log());
        }
        Ok(())
    }

    fn observed(&self) -> Result<Observed> {
        let mut observed = Observed::default();
        if let Some(watcher) = &self.watcher {
            observed = watcher.finish();
        } else if self.tools.is_some() {
            // Without a watcher, what the recipe names is all that is known to be an input.
            let mut inputs = Fields::default();
            self.plan.describe(&mut inputs)?;
            for path in inputs.iter().flat_map(|(_, value)| named_paths(value)) {
                if !path.is_dir() || fs::is_small(&path) {
                    self.depend_on(Question::Tree, &path);
                }
            }
        }
        observed.blindness = self.plan.foreseen_blindness().or(observed.blindness);
        observed.questions.append(&mut locked(&self.own_questions));
        Ok(observed)
    }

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
        let slot = if self.may_use_jobserver()? {
            Jobs::get()?.spare(1).pop()
        } else {
            None
        };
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
        fs::write(
            log,
            [fs::read(log)?, fs::read(&other_log).unwrap_or_default()].concat(),
        )?;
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
            let mut command = self.command(&words, &dir)?.with_noise(invocation.noise);
            if invocation.destdir {
                command = command.env("DESTDIR", paths::text(&self.workspace.destdir()));
            }
            let start = log.metadata().map_or(0, |metadata| metadata.len() as usize);
            let Err(error) = self.with_jobs(command, invocation.jobs)?.run_logged(log) else {
                return Ok(());
            };
            let count = words.len();
            if let Some(amend) = &invocation.amend {
                let logged = fs::read(log)?;
                let logged = String::from_utf8_lossy(logged.get(start..).unwrap_or_default());
                // The first line is the command itself.
                amend(
                    self,
                    logged.split_once('\n').map_or("", |(_, output)| output),
                    &mut words,
                );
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
        let (name, arguments) = words
            .split_first()
            .ok_or_else(|| error!(Config, "a command is empty"))?;
        progress::report(
            &self.plan.name,
            "step",
            format!("running {}", fs::file_name(Path::new(name))),
        );
        let program = if name.contains('/') {
            dir.join(name)
        } else {
            name.into()
        };
        if name.contains('/') && !program.exists() {
            bail!(
                Build,
                "there is no {name} in the source; the recipe may need `subdir` or `autoreconf`"
            );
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
        Ok(command
            .through(self.runner())
            .args(arguments)
            .dir(dir)
            .envs(&self.environment()?))
    }

    fn collect(&self, pattern: &str, into: &str) -> Result<()> {
        let into = fs::below(Path::new(into)).ok_or_else(|| {
            error!(
                Config,
                "cannot collect into `{into}`, which is outside the prefix"
            )
        })?;
        let pattern = self.expand(pattern)?;
        if pattern.contains('*') {
            self.depend_on(Question::Glob, &self.build_dir().join(&pattern));
        }
        for found in compile::expand(&self.build_dir(), &[pattern])? {
            self.copy_resolved(
                &found,
                &self
                    .workspace
                    .prefix()
                    .join(&into)
                    .join(fs::file_name(&found)),
                0,
            )?;
        }
        Ok(())
    }

    /// Build trees are full of links into the source, which will be gone.
    fn copy_resolved(&self, from: &Path, to: &Path, depth: usize) -> Result<()> {
        if depth > 64 {
            bail!(
                Build,
                "cannot collect {}: its links lead in a circle",
                from.display()
            );
        }
        let question = if from.is_dir() {
            Question::Listing
        } else {
            Question::Content
        };
        self.depend_on(question, from);
        self.depend_on(question, &paths::resolved(from));
        if !from.is_dir() {
            return fs::copy(from, to);
        }
        for child in fs::list(from)?.iter().filter(|child| child.exists()) {
            self.copy_resolved(child, &to.join(fs::file_name(child)), depth + 1)?;
        }
        Ok(())
    }
}
