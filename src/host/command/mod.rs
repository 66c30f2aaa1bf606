//! Running other programs, with a controlled environment and errors that quote the cause.

mod excerpt;
#[cfg(feature = "bundled")]
mod for_builds;
#[cfg(feature = "source")]
mod for_fetching;

pub(super) use excerpt::{excerpt, quote};

use super::events::{self, Event};
use super::program::{bare, spawn_patiently, which};
use super::{env, fs, inherit, paths};
use crate::error::{At, Error, ErrorKind, Result, bail};
use excerpt::is_microsoft_error;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ExitStatus, Output, Stdio};
use std::sync::Arc;

/// Something that runs a command to its end in place of the standard library, such as a build's
/// watcher.
pub(crate) trait Runner: Send + Sync {
    fn run(&self, command: &mut process::Command) -> io::Result<ExitStatus>;
}

/// A command with a controlled environment, whose output never reaches Cargo.
pub(crate) struct Command {
    inner: process::Command,
    /// The kind of error that its failure is.
    failure: ErrorKind,
    runner: Option<Arc<dyn Runner>>,
}

impl Command {
    /// A compiler or build tool.
    pub(crate) fn tool(program: impl AsRef<OsStr>) -> Result<Self> {
        Self::build_tool(program.as_ref())
    }

    fn build_tool(program: &OsStr) -> Result<Self> {
        Ok(Self::new(program, inherit::for_builds()?, ErrorKind::Build))
    }

    /// A tool whose name is followed by arguments, as in `zig ar`.
    pub(crate) fn of_words(words: &[String]) -> Result<Self> {
        let Some((program, arguments)) = words.split_first() else {
            bail!(Config, "a command is empty");
        };
        Ok(Self::tool(program)?.args(arguments))
    }

    /// A tool that Cargo or another crate would run too, and that must find what it finds there.
    pub(crate) fn with_whole_environment(program: impl AsRef<OsStr>) -> Self {
        Self::new(program.as_ref(), env::all(), ErrorKind::Config)
    }

    /// Cargo's rustc, with the variables that rustup needs to find it.
    pub(crate) fn rustc() -> Self {
        Self::with_whole_environment(env::unwatched("RUSTC").unwrap_or("rustc".to_owned()))
    }

    fn new(program: &OsStr, variables: Vec<(String, OsString)>, failure: ErrorKind) -> Self {
        let mut inner = bare(runnable(program));
        for (name, value) in &variables {
            inner.env(OsStr::new(name), value.as_os_str());
        }
        let command = Self {
            inner,
            failure,
            runner: None,
        };
        // sysforge reads the tools' messages, so they must not be translated.
        command.env("LC_ALL", "C")
    }

    /// Has `runner` run the command, if there is one.
    pub(crate) fn through(mut self, runner: Option<Arc<dyn Runner>>) -> Self {
        self.runner = runner;
        self
    }

    pub(crate) fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.inner.arg(argument.as_ref());
        self
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for argument in arguments {
            self.inner.arg(argument.as_ref());
        }
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(OsStr::new(name), value.as_ref());
        self
    }

    pub(crate) fn envs(mut self, variables: &[(String, String)]) -> Self {
        for (name, value) in variables {
            self = self.env(name, value);
        }
        self
    }

    /// Adds files as arguments. Windows limits a command's length, so there they go in the response
    /// file `list`.
    pub(crate) fn files(
        self,
        files: &[PathBuf],
        list: &Path,
        is_for_microsoft: bool,
    ) -> Result<Self> {
        if !cfg!(windows) {
            return Ok(self.args(files));
        }
        let mut lines = String::new();
        for file in files {
            lines += &format!("\"{}\"\n", paths::text(file));
        }
        Ok(self.arg(response_file(list, &lines, is_for_microsoft)?))
    }

    pub(crate) fn dir(mut self, dir: &Path) -> Self {
        self.inner.current_dir(dir);
        // Makefiles use $(PWD), which only a shell would update.
        self.env("PWD", paths::text(dir))
    }

    fn program(&self) -> &Path {
        Path::new(self.inner.get_program())
    }

    fn spawn(&mut self) -> Result<Child> {
        spawn_patiently(&mut self.inner).map_err(|cause| self.not_started(cause))
    }

    fn not_started(&self, cause: io::Error) -> Error {
        if cause.kind() != io::ErrorKind::NotFound {
            return crate::error::io_error("run", self.program(), &cause);
        }
        let program = self.program().display();
        let message = format!("cannot run `{program}`: it, or its interpreter, is not installed");
        Error::new(ErrorKind::MissingTool, message)
    }

    /// Runs to the end, whatever the exit status.
    pub(crate) fn output(&mut self) -> Result<Output> {
        #[cfg(feature = "bundled")]
        if self.runner.is_some() {
            return self.output_through_runner();
        }
        self.inner.stdout(Stdio::piped()).stderr(Stdio::piped());
        self.spawn()?
            .wait_with_output()
            .at("wait for", self.program())
    }

    /// Runs, and returns standard output. Failure is an error that quotes the cause.
    pub(crate) fn read(mut self) -> Result<String> {
        let output = self.output()?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            return Ok(stdout);
        }
        // Microsoft's tools report errors on standard output, and only their name on standard
        // error.
        let mut report = output.stderr.as_slice();
        if stdout.lines().any(is_microsoft_error) {
            report = stdout.as_bytes();
        }
        Err(self.failed(output.status, &mut report))
    }

    fn failed(&self, status: ExitStatus, output: &mut dyn BufRead) -> Error {
        let program = self.program().display();
        let excerpt = excerpt(output);
        let message = format!("`{program}` failed ({status}):\n{}", quote(&excerpt));
        events::emit(&Event::ProgramFailed { excerpt });
        Error::new(self.failure, message)
    }
}

/// By itself, Windows finds only `.exe` files, and looks beside the build script first.
fn runnable(program: &OsStr) -> OsString {
    if cfg!(windows)
        && let Some(file) = program.to_str().and_then(which)
    {
        return file.into_os_string();
    }
    program.to_owned()
}

/// Writes a file of arguments, and returns the argument that stands for them.
pub(crate) fn response_file(path: &Path, text: &str, is_for_microsoft: bool) -> Result<String> {
    if is_for_microsoft {
        // Without UTF-16's byte order mark, those tools would read the file in the machine's code
        // page.
        let mut bytes = Vec::new();
        for unit in format!("\u{feff}{text}").encode_utf16() {
            bytes.extend_from_slice(&unit.to_le_bytes());
        }
        fs::write(path, bytes)?;
    } else {
        fs::write(path, text)?;
    }
    Ok(format!("@{}", paths::text(path)))
}
