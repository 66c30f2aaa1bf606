//! Finding a program, and starting it with nothing inherited. Most callers want a
//! [`Command`](super::command::Command), which adds the right variables and explains failures.

use super::{env, paths};
use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A command without variables, input or output.
#[allow(clippy::disallowed_methods)]
pub(crate) fn bare(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program.as_ref());
    command
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Starts `command`, and tries again while its file is busy. Linux does not run a file that is open
/// for writing, and a fork in another thread can hold a just-unpacked script open for a moment.
pub(crate) fn spawn_patiently(command: &mut Command) -> io::Result<Child> {
    for _ in 0..100 {
        match command.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(20));
            }
            result => return result,
        }
    }
    command.spawn()
}

/// A command's program and arguments.
pub(crate) fn words_of(command: &Command) -> Vec<String> {
    let mut words = vec![command.get_program().to_string_lossy().into_owned()];
    for argument in command.get_args() {
        words.push(argument.to_string_lossy().into_owned());
    }
    words
}

/// Where `PATH` leads for `program`, if that can be run.
pub fn which(program: &str) -> Option<PathBuf> {
    which_in(program, &env::unwatched("PATH").unwrap_or_default())
}

/// Like [`which`], but `dirs` are searched first.
pub(crate) fn which_among(program: &str, dirs: &[PathBuf]) -> Option<PathBuf> {
    which_in(program, &paths::list(dirs)).or_else(|| which(program))
}

/// Like [`which`], in the directories of the list `path`.
#[cfg(windows)]
pub(crate) fn which_in(program: &str, path: &str) -> Option<PathBuf> {
    which::which_in(program, Some(path), std::env::current_dir().ok()?).ok()
}

/// Like [`which`], in the directories of the list `path`. The `which` crate is not used here,
/// because it would cost every user a build of libc.
#[cfg(not(windows))]
pub(crate) fn which_in(program: &str, path: &str) -> Option<PathBuf> {
    use super::fs::is_executable;
    if program.contains('/') {
        let file = PathBuf::from(program);
        return is_executable(&file).then_some(file);
    }
    if path.is_empty() {
        return None;
    }
    for dir in std::env::split_paths(path) {
        let file = dir.join(program);
        if is_executable(&file) {
            return Some(file);
        }
    }
    None
}
