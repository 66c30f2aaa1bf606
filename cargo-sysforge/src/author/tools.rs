//! The programs that say something about a library: its compiler, nm and pkg-config.

use super::tree;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use sysforge::internal::split_words;

/// The program that `variable` names, with its arguments.
pub fn tool(variable: &str, default: &str) -> Command {
    let words = std::env::var(variable)
        .ok()
        .and_then(|value| split_words(&value))
        .unwrap_or_default();
    let mut command = Command::new(words.first().map_or(default, String::as_str));
    command
        .args(words.iter().skip(1))
        .env("LC_ALL", "C")
        .stdin(Stdio::null());
    command
}

/// What the command prints, if it succeeds.
pub fn read(command: &mut Command) -> Option<String> {
    let output = command
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Compiles texts against an installed library's headers.
pub struct Compiler {
    pub flags: Vec<String>,
    pub scratch: PathBuf,
}

impl Compiler {
    fn run(&self, mut compiler: Command, file: &str, code: &str, option: &str) -> Option<String> {
        let source = self.scratch.join(file);
        tree::write(&source, code).ok()?;
        read(compiler.args(&self.flags).args(["-w", option]).arg(source))
    }

    pub fn preprocess(&self, code: &str) -> Option<String> {
        self.run(tool("CC", "cc"), "probe.c", code, "-E")
    }

    /// What the `#error` lines say that `code` reaches.
    pub fn refusals(&self, code: &str) -> String {
        let source = self.scratch.join("probe.c");
        let output = tree::write(&source, code).ok().and_then(|()| {
            tool("CC", "cc")
                .args(&self.flags)
                .arg("-E")
                .arg(source)
                .output()
                .ok()
        });
        let report =
            String::from_utf8_lossy(&output.map(|output| output.stderr).unwrap_or_default())
                .into_owned();
        report
            .lines()
            .filter_map(|line| line.split_once("#error"))
            .flat_map(|(_, text)| [text, "\n"])
            .collect()
    }

    pub fn accepts_c(&self, code: &str) -> bool {
        self.run(tool("CC", "cc"), "probe.c", code, "-fsyntax-only")
            .is_some()
    }

    pub fn accepts_cxx(&self, code: &str) -> bool {
        self.run(tool("CXX", "c++"), "probe.cc", code, "-fsyntax-only")
            .is_some()
    }
}

pub fn includes(headers: &[String]) -> String {
    headers
        .iter()
        .map(|header| format!("#include <{header}>\n"))
        .collect()
}

/// A library's global symbols, by their names in C.
#[derive(Clone, Default)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    pub used: BTreeSet<String>,
}

impl Symbols {
    pub fn of(library: &Path) -> Result<Self> {
        let mut nm = tool("NM", "nm");
        nm.args(["-P", "-g"])
            .args((library.extension() != Some(OsStr::new("a"))).then_some("-D"))
            .arg(library);
        let listing = nm
            .output()
            .context("cannot run nm; install binutils")?
            .stdout;
        let mut symbols = Self::default();
        for line in String::from_utf8_lossy(&listing).lines() {
            let mut words = line.split(' ');
            let (Some(name), Some(kind)) = (words.next(), words.next()) else {
                continue;
            };
            let name = name.split('@').next().unwrap_or(name);
            let name = name
                .strip_prefix('_')
                .filter(|_| cfg!(target_vendor = "apple"))
                .unwrap_or(name)
                .to_owned();
            match kind {
                "U" => drop(symbols.used.insert(name)),
                // A weak use needs no definition.
                "w" | "v" => {}
                _ => drop(symbols.defined.insert(name)),
            }
        }
        symbols.used.retain(|name| !symbols.defined.contains(name));
        Ok(symbols)
    }
}

/// What pkg-config says, where it looks in `dirs` first.
pub fn pkg_config(dirs: &[PathBuf], arguments: &[&str]) -> Option<Vec<String>> {
    let inherited = std::env::var_os("PKG_CONFIG_PATH").unwrap_or_default();
    let path = std::env::join_paths(
        dirs.iter()
            .cloned()
            .chain(std::env::split_paths(&inherited)),
    )
    .ok()?;
    split_words(&read(
        tool("PKG_CONFIG", "pkg-config")
            .args(arguments)
            .env("PKG_CONFIG_PATH", path),
    )?)
}

/// The module in `dirs` whose own `Libs` name the library `lib`.
pub fn module_of(dirs: &[PathBuf], lib: &str) -> Option<String> {
    let mut found = Vec::new();
    for dir in dirs {
        for file in tree::files(dir)
            .iter()
            .filter(|file| tree::extension(file) == "pc")
        {
            let text = tree::text(&dir.join(file));
            if text
                .lines()
                .any(|line| line.starts_with("Libs:") && line.contains("-l"))
            {
                let is_literal = text
                    .split_whitespace()
                    .any(|word| word.strip_prefix("-l") == Some(lib));
                found.extend(
                    (is_literal || text.contains("-l$") || file.contains(lib))
                        .then(|| tree::stem(file).to_owned()),
                );
            }
        }
    }
    found.sort_by_key(|module| (!module.contains(lib), module.len()));
    found.into_iter().find(|module| {
        let libs = pkg_config(dirs, &["--libs-only-l", module]).unwrap_or_default();
        libs.iter().any(|word| word.strip_prefix("-l") == Some(lib))
    })
}
