//! This file runs the programs that say something about a library: a compiler and pkg-config.

use super::tree;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use sysforge::internal::split_words;

/// A program that speaks English and gets no input.
pub fn program(file: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(file);
    command.env("LC_ALL", "C").stdin(Stdio::null());
    command
}

/// The program that `variable` names, with its arguments, or else `default`.
pub fn tool(variable: &str, default: &str) -> Command {
    let value = env::var(variable).unwrap_or_default();
    let words = split_words(&value).unwrap_or_default();
    let Some((file, arguments)) = words.split_first() else {
        return program(default);
    };
    let mut command = program(file);
    command.args(arguments);
    command
}

/// What the command prints, if it succeeds.
pub fn stdout_of(command: &mut Command) -> Option<String> {
    let output = command.output().ok()?;
    if !output.status.success() {
        return None;
    }
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs the command without showing its output.
pub fn succeeds(command: &mut Command) -> bool {
    stdout_of(command).is_some()
}

/// Compiles small pieces of code against an installed library's headers.
pub struct ProbeCompiler {
    pub flags: Vec<String>,
    pub scratch: PathBuf,
}

impl ProbeCompiler {
    /// The preprocessor's output for C code, unless it fails.
    pub fn preprocess(&self, code: &str) -> Option<String> {
        let output = self.run_c(code, "-E")?;
        if !output.status.success() {
            return None;
        }
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The texts of the `#error` directives that `code` reaches, each on a line.
    pub fn error_directives(&self, code: &str) -> String {
        let mut texts = String::new();
        let Some(output) = self.run_c(code, "-E") else {
            return texts;
        };
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            if let Some((_, text)) = line.split_once("#error") {
                texts += &format!("{text}\n");
            }
        }
        texts
    }

    pub fn accepts_c(&self, code: &str) -> bool {
        let output = self.run_c(code, "-fsyntax-only");
        output.is_some_and(|output| output.status.success())
    }

    pub fn accepts_cxx(&self, code: &str) -> bool {
        let output = self.run(tool("CXX", "c++"), "probe.cc", code, "-fsyntax-only");
        output.is_some_and(|output| output.status.success())
    }

    fn run_c(&self, code: &str, mode: &str) -> Option<Output> {
        self.run(tool("CC", "cc"), "probe.c", code, mode)
    }

    fn run(&self, mut compiler: Command, file: &str, code: &str, mode: &str) -> Option<Output> {
        let source = self.scratch.join(file);
        tree::write(&source, code).ok()?;
        compiler.args(&self.flags).args(["-w", mode]).arg(source);
        compiler.output().ok()
    }
}

/// C code that includes each of `headers`.
pub fn includes(headers: &[impl AsRef<str>]) -> String {
    let mut code = String::new();
    for header in headers {
        code += &format!("#include <{}>\n", header.as_ref());
    }
    code
}

/// The words of pkg-config's answer, when it looks in `dirs` first. A failure gives no words.
pub fn pkg_config(dirs: &[PathBuf], arguments: &[&str]) -> Vec<String> {
    let inherited = env::var_os("PKG_CONFIG_PATH").unwrap_or_default();
    let mut dirs = dirs.to_vec();
    dirs.extend(env::split_paths(&inherited));
    let Ok(path) = env::join_paths(dirs) else {
        return Vec::new();
    };
    let mut command = tool("PKG_CONFIG", "pkg-config");
    command.args(arguments).env("PKG_CONFIG_PATH", path);
    let answer = stdout_of(&mut command).unwrap_or_default();
    split_words(&answer).unwrap_or_default()
}

/// The version of a module in `dirs` or on this machine. It is empty if there is no such module.
pub fn module_version(dirs: &[PathBuf], module: &str) -> String {
    pkg_config(dirs, &["--modversion", module]).concat()
}

pub fn is_installed(module: &str) -> bool {
    !module_version(&[], module).is_empty()
}

/// The pkg-config module in `dirs` whose own `Libs` name the library `lib`. What it requires is in
/// `search_path`, which includes `dirs`.
pub fn module_of(dirs: &[PathBuf], search_path: &[PathBuf], lib: &str) -> Option<String> {
    let flag = format!("-l{lib}");
    // A system has hundreds of modules, so pkg-config is asked only about those whose text fits.
    let mut candidates = Vec::new();
    for dir in dirs {
        for file in tree::files(dir) {
            if tree::extension(&file) != "pc" {
                continue;
            }
            let text = tree::text(&dir.join(&file));
            let has_libs = text
                .lines()
                .any(|line| line.starts_with("Libs:") && line.contains("-l"));
            let has_flag = text.split_whitespace().any(|word| word == flag);
            if has_libs && (has_flag || text.contains("-l$") || file.contains(lib)) {
                candidates.push(tree::stem(&file).to_owned());
            }
        }
    }
    candidates.sort_by_key(|module| (!module.contains(lib), module.len()));
    candidates
        .into_iter()
        .find(|module| pkg_config(search_path, &["--libs-only-l", module]).contains(&flag))
}

/// The directories of a prefix that hold pkg-config's files.
pub fn pc_dirs(prefix: &Path) -> Vec<PathBuf> {
    let mut dirs = BTreeSet::new();
    for file in tree::files(prefix) {
        let dir = tree::directory(&file);
        if tree::extension(&file) == "pc" && dir.ends_with("pkgconfig") {
            dirs.insert(prefix.join(dir));
        }
    }
    Vec::from_iter(dirs)
}
