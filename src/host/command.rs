//! The only spawner of processes.

use super::{env, fs, inherit, paths};
use crate::error::{At, Error, ErrorKind, Result, error};
use crate::text::quoted;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Output, Stdio};
use std::time::Duration;

/// A command with a controlled environment, whose output never reaches Cargo.
pub(crate) struct Command {
    inner: process::Command,
    failure: ErrorKind,
}

impl Command {
    /// A compiler or build tool.
    pub(crate) fn tool(program: impl AsRef<OsStr>) -> Result<Self> {
        Ok(Self::new(program.as_ref(), inherit::for_builds()?, ErrorKind::Build))
    }

    /// A tool whose name is followed by arguments, as in `zig ar`.
    pub(crate) fn of_words(words: &[String]) -> Result<Self> {
        let (program, arguments) = words.split_first().ok_or_else(|| error!(Config, "a command is empty"))?;
        Ok(Self::tool(program)?.args(arguments))
    }

    /// Cargo's rustc, with the variables that rustup needs to find it.
    pub(crate) fn rustc() -> Self {
        let program = env::unwatched("RUSTC").unwrap_or("rustc".to_owned());
        Self::new(program.as_ref(), env::all().collect(), ErrorKind::Config)
    }

    /// git or apt.
    pub(crate) fn fetcher(program: &str) -> Self {
        Self::new(program.as_ref(), inherit::for_fetchers(), ErrorKind::Fetch)
    }

    #[allow(clippy::disallowed_methods)]
    fn new(program: &OsStr, variables: Vec<(String, OsString)>, failure: ErrorKind) -> Self {
        // By itself, Windows finds only `.exe` files, and looks beside the build script first.
        let found = if cfg!(windows) { program.to_str().and_then(which) } else { None };
        let mut inner = process::Command::new(found.as_deref().map_or(program, Path::as_os_str));
        inner.env_clear().envs(variables).env("LC_ALL", "C").stdin(Stdio::null());
        Self { inner, failure }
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
        self.inner.envs(variables.iter().map(|(name, value)| (name, value)));
        self
    }

    /// Adds files as arguments. Windows limits a command's length, so there they go in the file `list`.
    pub(crate) fn files(self, files: &[PathBuf], list: &Path, is_for_microsoft: bool) -> Result<Self> {
        if !cfg!(windows) {
            return Ok(self.args(files));
        }
        let lines: Vec<String> = files.iter().map(|file| format!("\"{}\"\n", paths::text(file))).collect();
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
    #[cfg(feature = "source")]
    pub(crate) fn jobserver(mut self, jobs: &super::jobs::Jobs) -> Result<Self> {
        jobs.share_with_make(&mut self.inner)?;
        Ok(self)
    }

    /// Lets Ninja take its jobs from the jobserver, which it knows by this name.
    #[cfg(feature = "source")]
    pub(crate) fn named_jobserver(self, name: &str) -> Self {
        // A make that Ninja starts would refuse a name before version 4.4. After `--`, it sees only a variable.
        self.env("MAKEFLAGS", format!("-- --jobserver-auth={name}"))
    }

    fn program(&self) -> String {
        self.inner.get_program().to_string_lossy().into_owned()
    }

    fn spawn(&mut self) -> Result<Child> {
        let mut tries = 0;
        loop {
            match self.inner.spawn() {
                // Another thread's fork can hold a just-unpacked script open until it has exec'd.
                Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy && tries < 100 => {
                    tries += 1;
                    std::thread::sleep(Duration::from_millis(20));
                }
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                    return Err(error!(
                        MissingTool,
                        "cannot run `{}`: it, or its interpreter, is not installed",
                        self.program()
                    ));
                }
                result => return result.at("run", Path::new(self.inner.get_program())),
            }
        }
    }

    /// Runs to the end, whatever the exit status.
    pub(crate) fn output(&mut self) -> Result<Output> {
        self.inner.stdout(Stdio::piped()).stderr(Stdio::piped());
        self.spawn()?.wait_with_output().at("wait for", Path::new(self.inner.get_program()))
    }

    /// Starts the command, with its standard output to be read while it runs.
    pub(crate) fn stream(mut self) -> Result<Child> {
        self.inner.stdout(Stdio::piped()).stderr(Stdio::null());
        self.spawn()
    }

    /// Runs, and returns standard output. Failure is an error that quotes the cause.
    pub(crate) fn read(mut self) -> Result<String> {
        let output = self.output()?;
        if !output.status.success() {
            // Microsoft's tools report errors on standard output, and name themselves on the other.
            let is_on_stdout = String::from_utf8_lossy(&output.stdout).lines().any(is_microsoft_error);
            return Err(
                self.failed(output.status, if is_on_stdout { &output.stdout } else { &output.stderr }.as_slice())
            );
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs, appending the command line and all output to the file `log`.
    pub(crate) fn run_logged(mut self, log: &Path) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(log).at("open", log)?;
        let line: Vec<String> = self.words().iter().map(|word| quoted(word)).collect();
        writeln!(file, "$ {}", line.join(" ")).at("write", log)?;
        let start = file.stream_position().at("read", log)?;
        self.inner.stdout(file.try_clone().at("open", log)?).stderr(file);
        let status = self.spawn()?.wait().at("wait for", Path::new(self.inner.get_program()))?;
        if status.success() {
            return Ok(());
        }
        let mut file = File::open(log).at("open", log)?;
        file.seek(SeekFrom::Start(start)).at("read", log)?;
        Err(self.failed(status, BufReader::new(file)))
    }

    fn failed(&self, status: process::ExitStatus, output: impl BufRead) -> Error {
        Error::new(self.failure, format!("`{}` failed ({status}):\n{}", self.program(), excerpt(output)))
    }
}

/// Writes a file of arguments, and returns the argument that stands for them.
pub(crate) fn response_file(path: &Path, text: &str, is_for_microsoft: bool) -> Result<String> {
    if is_for_microsoft {
        // Without UTF-16's mark, those tools would read it in the machine's code page.
        fs::write(path, format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>())?;
    } else {
        fs::write(path, text)?;
    }
    Ok(format!("@{}", paths::text(path)))
}

pub(crate) fn words_of(command: &process::Command) -> Vec<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Such as `a.c(3): error C2065` or `LINK : fatal error LNK1104`.
fn is_microsoft_error(line: &str) -> bool {
    ["error C", "error D", "error LNK", "error MSB"].iter().any(|sign| line.contains(&format!(" {sign}")))
}

/// The first real error in a tool's output with the lines around it, or else the end.
fn excerpt(output: impl BufRead) -> String {
    const SIGNS: &[&str] = &[
        "error:",
        "Error:",
        "CMake Error",
        "ERROR:",
        "undefined reference",
        "fatal:",
        "*** ",
        "No space left",
        "command not found",
    ];
    const BEFORE: usize = 3;
    const LINES: usize = 16;
    let (mut kept, mut found) = (Vec::new(), false);
    for line in output.split(b'\n').map_while(io::Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let is_error = SIGNS.iter().any(|sign| line.contains(sign)) || is_microsoft_error(&line);
        if !found && is_error && !line.contains("(ignored)") {
            found = true;
            kept.drain(..kept.len().saturating_sub(BEFORE));
        }
        if kept.len() == LINES {
            if found {
                break;
            }
            kept.remove(0);
        }
        let shown: String = line.chars().filter(|c| !c.is_control() || *c == '\t').take(240).collect();
        kept.push(format!("  | {shown}"));
    }
    kept.join("\n")
}

/// Where `program` is, if it can be run.
pub(crate) fn which(program: &str) -> Option<PathBuf> {
    which_in(program, &env::unwatched("PATH").unwrap_or_default())
}

/// Like [`which`], in the folders of the list `path`.
#[cfg(windows)]
pub(crate) fn which_in(program: &str, path: &str) -> Option<PathBuf> {
    which::which_in(program, Some(path), std::env::current_dir().ok()?).ok()
}

/// Like [`which`], in the folders of the list `path`. Here the `which` crate would cost every user a build of libc.
#[cfg(not(windows))]
pub(crate) fn which_in(program: &str, path: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(PathBuf::from(program)).filter(|path| fs::is_executable(path));
    }
    let dirs = std::env::split_paths(path).filter(|_| !path.is_empty());
    dirs.map(|dir| dir.join(program)).find(|path| fs::is_executable(path))
}

/// Like [`which`], but `dirs` come first.
pub(crate) fn which_among(program: &str, dirs: &[PathBuf]) -> Option<PathBuf> {
    which_in(program, &paths::list(dirs)).or_else(|| which(program))
}
