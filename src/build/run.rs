//! Carrying out a plan.

use super::context::{NEUTRAL_WORKSPACE, Run, with_paths};
use super::step::{Invocation, Parallel, Step};
use super::{Plan, Workspace, cmake, meson, placeholders, programs};
use crate::error::{Result, bail, error};
use crate::host::command::Command;
use crate::host::compile::{self, Compilation};
use crate::host::jobs::Jobs;
use crate::host::target::target;
use crate::host::toolchain::Language;
use crate::host::tree::{self, Node, Scope};
use crate::host::{binary, fs, progress};
use crate::installed::Installed;
use crate::store::relocate::{self, NEUTRAL};
use std::path::{Path, PathBuf};

impl Plan {
    /// Builds the workspace's source into its prefix. The caller holds one job slot.
    pub(crate) fn run(&self, workspace: &Workspace, dependencies: &[Installed], has_company: bool) -> Result<()> {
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
        let mut run = Run { plan: self, workspace, dependencies, tools: self.tools.clone(), project, has_company };
        if let Some(tools) = &self.tools {
            run.tools = Some(with_paths(run.with_library_flags(tools.clone())?, workspace, dependencies)?);
        }
        fs::create_dir(&run.build_dir())?;
        fs::create_dir(&workspace.prefix())?;
        fs::write(&workspace.log(), "")?;
        self.steps.iter().try_for_each(|step| run.step(step, &workspace.log()))?;
        run.finish()
    }
}

/// The licence texts at the top of a source tree.
pub(crate) fn licence_files(source: &Path) -> Vec<PathBuf> {
    let is_licence = |path: &PathBuf| {
        let name = fs::file_name(path).to_ascii_uppercase();
        path.is_file()
            && ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|start| name.starts_with(start))
    };
    // Bundled libraries, such as PAPI's libpfm, have licences of their own a level or two down.
    let depths = ["*", "*/*", "*/*/*"].into_iter().flat_map(|pattern| fs::glob(source, Path::new(pattern)));
    depths.filter(is_licence).collect()
}

impl Run<'_> {
    fn step(&self, step: &Step, log: &Path) -> Result<()> {
        match step {
            Step::Run(invocation) => self.run(invocation, log),
            Step::SideBySide { serial, others } => self.side_by_side(serial, others, log),
            Step::MesonMachineFile { cpu } => fs::write(
                &self.workspace.root().join("machine.ini"),
                meson::machine_file(self.tools()?, &target()?, cpu.as_deref()),
            ),
            Step::Compile { files, flags, library } => self.compile(files, flags, library),
            Step::Collect { pattern, into } => self.collect(pattern, into),
            Step::InstallAsIs => tree::copy(&self.project, &self.workspace.prefix(), Scope::All),
        }
    }

    fn side_by_side(&self, serial: &Step, others: &[Step], log: &Path) -> Result<()> {
        let run_others = |log: &Path| others.iter().try_for_each(|step| self.step(step, log));
        // Only the jobserver can hand the slot on to make when the serial command is done with it.
        let jobs = Jobs::get()?;
        let slot = if self.job_limit()? == jobs.limit() { jobs.spare(1).pop() } else { None };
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
        let &Invocation { ref dir, ref command, jobs, destdir, for_platform } = invocation;
        let dir = self.project.join(self.expand(dir)?);
        fs::create_dir(&dir)?;
        let mut words = placeholders::expand_arguments(command, &|name| self.lookup(name))?;
        if let Some(complete) = for_platform {
            complete(self, &mut words)?;
        }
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
        let mut command = Command::tool(program)?.args(arguments).dir(&dir);
        command = self.environment()?.iter().fold(command, |command, (name, value)| command.env(name, value));
        if destdir {
            command = command.env("DESTDIR", self.workspace.destdir());
        }
        let has_jobserver = jobs == Parallel::Make || (jobs == Parallel::CMake && !cmake::uses_ninja(self)?);
        let mut _slots = Vec::new();
        if has_jobserver && self.job_limit()? == Jobs::get()?.limit() {
            command = command.jobserver(Jobs::get()?)?;
        } else if jobs != Parallel::No {
            let count;
            (count, _slots) = self.fixed_jobs()?;
            command = command.arg(format!("-j{count}"));
        }
        command.run_logged(log)
    }

    fn compile(&self, files: &[String], flags: &[String], library: &str) -> Result<()> {
        progress::report(&self.plan.name, "step", "compiling");
        let tools = self.tools()?;
        let lookup = |name: &str| self.lookup(name);
        let sources = compile::expand(&self.project, &placeholders::expand_arguments(files, &lookup)?)?;
        let has_cxx = sources.iter().any(|source| Language::of(source) == Language::Cxx);
        let (jobs, _slots) = self.fixed_jobs()?;
        let objects = Compilation {
            sources,
            compiler: &|language| Ok(if language == Language::C { &tools.c } else { &tools.cxx }.clone()),
            flags: placeholders::expand_arguments(flags, &lookup)?,
            dir: &self.project,
            env: self.environment()?,
            object_dir: &self.workspace.root().join("objects"),
            jobs,
        }
        .run()
        .inspect_err(|error| drop(fs::write(&self.workspace.log(), error.to_string())))?;
        let output = self.workspace.prefix().join("lib").join(library);
        if library.ends_with(".a") {
            return compile::archive(&objects, &output);
        }
        fs::create_dir(&self.workspace.prefix().join("lib"))?;
        let link = if has_cxx { &tools.cxx } else { &tools.c }.command()?.args([
            "-shared",
            &format!("-Wl,-soname,{library}"),
            "-o",
        ]);
        let providers = self.dependencies.iter().flat_map(Installed::lib_files);
        link.arg(output).args(objects).args(providers).args(&tools.ldflags).run_logged(&self.workspace.log())
    }

    fn collect(&self, pattern: &str, into: &str) -> Result<()> {
        let into = fs::below(Path::new(into))
            .ok_or_else(|| error!(Config, "cannot collect into `{into}`, which is outside the prefix"))?;
        for found in compile::expand(&self.build_dir(), &[self.expand(pattern)?])? {
            copy_resolved(&found, &self.workspace.prefix().join(&into).join(fs::file_name(&found)), 0)?;
        }
        Ok(())
    }

    /// Adds licences, strips, and removes every mention of the workspace.
    fn finish(&self) -> Result<()> {
        let prefix = self.workspace.prefix();
        for file in licence_files(&self.workspace.source()) {
            let name = file.strip_prefix(self.workspace.source()).unwrap_or(&file);
            fs::copy(&file, &prefix.join("share/licenses").join(&self.plan.name).join(name))?;
        }
        tree::walk(&prefix, Scope::All, &mut |path, _, node| {
            let Node::File = node else { return Ok(()) };
            // Installed files are often read-only.
            fs::set_executable(path, fs::is_executable(path))?;
            match self.tools.as_ref().and_then(|tools| tools.strip.as_ref()) {
                Some(strip) if binary::is_native(path) => {
                    // Bytecode refers to the debug info that is going, so the machine code stays alone.
                    Command::tool(strip)?
                        .args(["--strip-unneeded", "-D", "-R", ".gnu.lto_*", "-R", ".gnu.debuglto_*"])
                        .arg(path)
                        .run_logged(&self.workspace.log())
                }
                _ => Ok(()),
            }
        })?;
        let neutral = Path::new(NEUTRAL);
        let (staged, dependencies) = (prefix.parent().unwrap_or(&prefix), self.workspace.dependencies());
        relocate::rewrite(
            &prefix,
            &[(staged, neutral), (&dependencies, neutral), (self.workspace.root(), Path::new(NEUTRAL_WORKSPACE))],
        )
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
