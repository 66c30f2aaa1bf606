//! The only spawner of processes.

use super::excerpt::{excerpt, is_microsoft_error};
use super::program::{bare, spawn_patiently, which, words_of};
use super::{env, fs, inherit, paths};
use crate::error::{At, Error, ErrorKind, Result, error};
use crate::text::{quoted, redact};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ExitStatus, Output, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// Something that runs a command to its end in place of the standard library, such as a build's watcher.
pub(crate) trait Runner: Send + Sync {
    fn run(&self, command: &mut process::Command) -> io::Result<ExitStatus>;
}

/// A command with a controlled environment, whose output never reaches Cargo.
pub(crate) struct Command {
    inner: process::Command,
    failure: ErrorKind,
    runner: Option<Arc<dyn Runner>>,
    /// How the lines start that are taken out of its log once it has ended.
    noise: &'static [&'static str],
}

impl Command {
    /// A compiler or build tool.
    pub(crate) fn tool(program: impl AsRef<OsStr>) -> Result<Self> {
        Ok(Self::new(
            program.as_ref(),
            inherit::for_builds()?,
            ErrorKind::Build,
        ))
    }

    /// A tool whose name is followed by arguments, as in `zig ar`.
    pub(crate) fn of_words(words: &[String]) -> Result<Self> {
        let (program, arguments) = words
            .split_first()
            .ok_or_else(|| error!(Config, "a command is empty"))?;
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

    /// git, apt or curl.
    pub(crate) fn fetcher(program: &str) -> Self {
        Self::new(program.as_ref(), inherit::for_fetchers(), ErrorKind::Fetch)
    }

    fn new(program: &OsStr, variables: Vec<(String, OsString)>, failure: ErrorKind) -> Self {
        let mut inner = bare(runnable(program));
        inner.envs(variables).env("LC_ALL", "C");
        Self {
            inner,
            failure,
            runner: None,
            noise: &[],
        }
    }

    pub(crate) fn through(mut self, runner: Option<Arc<dyn Runner>>) -> Self {
        self.runner = runner;
        self
    }

    pub(crate) fn with_noise(mut self, starts: &'static [&'static str]) -> Self {
        self.noise = starts;
        self
    }

    pub(crate) fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.inner.arg(argument);
        self
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.inner.args(arguments);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(name, value);
        self
    }

    pub(crate) fn envs(mut self, variables: &[(String, String)]) -> Self {
        self.inner
            .envs(variables.iter().map(|(name, value)| (name, value)));
        self
    }

    /// Adds files as arguments. Windows limits a command's length, so there they go in the file `list`.
    pub(crate) fn files(
        self,
        files: &[PathBuf],
        list: &Path,
        is_for_microsoft: bool,
    ) -> Result<Self> {
        if !cfg!(windows) {
            return Ok(self.args(files));
        }
        let lines: Vec<String> = files
            .iter()
            .map(|file| format!("\"{}\"\n", paths::text(file)))
            .collect();
        Ok(self.arg(response_file(list, &lines.concat(), is_for_microsoft)?))
    }

    /// The program and its arguments.
    pub(crate) fn words(&self) -> Vec<String> {
        words_of(&self.inner)
    }

    pub(crate) fn dir(mut self, dir: &Path) -> Self {
        // Makefiles use $(PWD), which only a shell would update.
        self.inner.current_dir(dir).env("PWD", paths::text(dir));
        self
    }

    pub(crate) fn stdin(mut self, file: File) -> Self {
        self.inner.stdin(file);
        self
    }

    /// Lets make take its jobs from the jobserver.
    #[cfg(feature = "bundled")]
    pub(crate) fn jobserver(mut self, jobs: &super::jobs::Jobs) -> Result<Self> {
        jobs.share_with_make(&mut self.inner)?;
        Ok(self)
    }

    /// Lets Ninja take its jobs from the jobserver, which it knows by this name.
    #[cfg(feature = "bundled")]
    pub(crate) fn named_jobserver(self, name: &str) -> Self {
        // A make that Ninja starts would refuse a name before version 4.4. After `--`, it sees only a variable.
        self.env("MAKEFLAGS", format!("-- --jobserver-auth={name}"))
    }

    fn program(&self) -> String {
        self.inner.get_program().to_string_lossy().into_owned()
    }

    fn spawn(&mut self) -> Result<Child> {
        let started = spawn_patiently(&mut self.inner);
        self.explained(started)
    }

    fn explained<T>(&self, result: io::Result<T>) -> Result<T> {
        if result
            .as_ref()
            .is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
        {
            return Err(error!(
                MissingTool,
                "cannot run `{}`: it, or its interpreter, is not installed",
                self.program()
            ));
        }
        result.at("run", Path::new(self.inner.get_program()))
    }

    fn status(&mut self) -> Result<ExitStatus> {
        let status = match &self.runner {
            Some(runner) => runner.run(&mut self.inner),
            None => spawn_patiently(&mut self.inner).and_then(|mut child| child.wait()),
        };
        self.explained(status)
    }

    /// Runs to the end, whatever the exit status.
    pub(crate) fn output(&mut self) -> Result<Output> {
        if self.runner.is_none() {
            self.inner.stdout(Stdio::piped()).stderr(Stdio::piped());
            return self
                .spawn()?
                .wait_with_output()
                .at("wait for", Path::new(self.inner.get_program()));
        }
        let (stdout, stdout_end) = self.explained(io::pipe())?;
        let (stderr, stderr_end) = self.explained(io::pipe())?;
        self.inner.stdout(stdout_end).stderr(stderr_end);
        let read = |mut pipe: io::PipeReader| {
            std::thread::spawn(move || {
                let mut bytes = Vec::new();
                let _ = pipe.read_to_end(&mut bytes);
                bytes
            })
        };
        let (stdout, stderr) = (read(stdout), read(stderr));
        let status = self.status();
        // This closes our own ends of the pipes, which ends the reading.
        self.inner.stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Output {
            status: status?,
            stdout: stdout.join().unwrap_or_default(),
            stderr: stderr.join().unwrap_or_default(),
        })
    }

    /// Starts the command with a pipe for each of its streams.
    #[cfg(all(feature = "curl", not(feature = "download")))]
    pub(crate) fn converse(mut self) -> Result<Child> {
        self.inner
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        self.spawn()
    }

    /// Runs, and returns standard output. Failure is an error that quotes the cause.
    pub(crate) fn read(mut self) -> Result<String> {
        let output = self.output()?;
        if !output.status.success() {
            // Microsoft's tools report errors on standard output, and name themselves on the other.
            let is_on_stdout = String::from_utf8_lossy(&output.stdout)
                .lines()
                .any(is_microsoft_error);
            return Err(self.failed(
                output.status,
                if is_on_stdout {
                    &output.stdout
                } else {
                    &output.stderr
                }
                .as_slice(),
            ));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs, unless it reports nothing on standard error for as long as `patience`, which gives `None`.
    pub(crate) fn run_unless_silent(mut self, patience: Duration) -> Option<Result<()>> {
        self.inner.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = match self.spawn() {
            Ok(child) => child,
            Err(error) => return Some(Err(error)),
        };
        let (sender, pieces) = mpsc::channel();
        let reports = BufReader::new(child.stderr.take()?);
        // A progress meter ends each line with a carriage return.
        std::thread::spawn(move || {
            reports
                .split(b'\r')
                .map_while(io::Result::ok)
                .try_for_each(|piece| sender.send(piece))
        });
        let (mut last, mut heard) = (Vec::new(), Instant::now());
        // A helper that it has started, such as ssh's master, may keep the pipe open after its end.
        let status = loop {
            match pieces.recv_timeout(Duration::from_millis(200)) {
                Ok(piece) => (last, heard) = (piece, Instant::now()),
                Err(mpsc::RecvTimeoutError::Disconnected) => break child.wait().ok()?,
                Err(mpsc::RecvTimeoutError::Timeout) => match child.try_wait() {
                    Ok(Some(status)) => break status,
                    _ if heard.elapsed() > patience => {
                        return child.kill().and_then(|()| child.wait()).ok().and(None);
                    }
                    _ => {}
                },
            }
        };
        Some(if status.success() {
            Ok(())
        } else {
            Err(self.failed(status, last.as_slice()))
        })
    }

    /// Runs, appending the command line and all output to the file `log`.
    pub(crate) fn run_logged(mut self, log: &Path) -> Result<()> {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(log)
            .at("open", log)?;
        let line: Vec<String> = self.words().iter().map(|word| quoted(word)).collect();
        writeln!(file, "$ {}", redact(&line.join(" "))).at("write", log)?;
        let start = file.stream_position().at("read", log)?;
        self.inner
            .stdout(file.try_clone().at("open", log)?)
            .stderr(file);
        let status = self.status()?;
        if !self.noise.is_empty() {
            let text = fs::read_text(log)?;
            let kept = text
                .split_inclusive('\n')
                .filter(|line| !self.noise.iter().any(|start| line.starts_with(start)));
            fs::write(log, kept.collect::<String>())?;
        }
        if status.success() {
            return Ok(());
        }
        let mut file = File::open(log).at("open", log)?;
        file.seek(SeekFrom::Start(start)).at("read", log)?;
        Err(self.failed(status, BufReader::new(file)))
    }

    fn failed(&self, status: ExitStatus, output: impl BufRead) -> Error {
        Error::new(
            self.failure,
            format!(
                "`{}` failed ({status}):\n{}",
                self.program(),
                excerpt(output)
            ),
        )
    }
}

/// By itself, Windows finds only `.exe` files, and looks beside the build script first.
fn runnable(program: &OsStr) -> OsString {
    let found = if cfg!(windows) {
        program.to_str().and_then(which)
    } else {
        None
    };
    found.map_or(program.to_owned(), PathBuf::into_os_string)
}

/// Writes a file of arguments, and returns the argument that stands for them.
pub(crate) fn response_file(path: &Path, text: &str, is_for_microsoft: bool) -> Result<String> {
    if is_for_microsoft {
        // Without UTF-16's mark, those tools would read it in the machine's code page.
        fs::write(
            path,
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<u8>>(),
        )?;
    } else {
        fs::write(path, text)?;
    }
    Ok(format!("@{}", paths::text(path)))
}
