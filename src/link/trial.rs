//! One run of the target's linker on an empty program. Nothing is run, so it works when cross-compiling.

use super::runtime;
use crate::error::Result;
use crate::host::command::{Command, response_file};
use crate::host::{cargo, env, fs, locked, paths};
use crate::installed::Installed;
use crate::platform::{Language, Platform};
#[cfg(feature = "bundled")]
use crate::store::StoredProof;
use crate::text::{strings, unique};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// How GNU ld, gold, LLD, mold, zig, and Apple's and Microsoft's linkers put it.
#[rustfmt::skip]
const ABSENT: &[&str] = &[
    "cannot find", "unable to find", "not found", "could not open", "cannot open input file", "cannot open file",
];
const DUPLICATE: &[&str] = &[
    "multiple definition of",
    "duplicate symbol",
    "already defined in",
];
const UNDEFINED: &[&str] = &[
    "undefined reference",
    "undefined symbol",
    "Undefined symbols",
    "unresolved external",
];
#[rustfmt::skip]
const FOREIGN: &[&str] = &[
    "recompile with -fPI", "is incompatible with", "file in wrong format", "conflicts with target machine type",
    "uses VFP register arguments", "can't link soft-float", "can't link double-float",
];

/// What the linker said.
#[derive(Clone, Default)]
pub(super) struct Report {
    pub(super) is_linked: bool,
    text: String,
    /// The libraries that it had to find by name.
    searched: Vec<String>,
}

impl Report {
    fn line_with(&self, signs: &[&str]) -> Option<String> {
        let mut lines = self
            .text
            .lines()
            .skip_while(|line| !signs.iter().any(|sign| line.contains(sign)));
        let first = lines.next().filter(|_| !self.is_linked)?;
        // LLD names the objects on lines of their own.
        let details = lines
            .take_while(|line| line.starts_with(">>>") || line.starts_with("  "))
            .take(4);
        Some(
            [first]
                .into_iter()
                .chain(details)
                .collect::<Vec<&str>>()
                .join("\n  | "),
        )
    }

    /// A library that it did not find.
    pub(super) fn absent(&self) -> Option<&str> {
        let complaints = self
            .text
            .lines()
            .filter(|line| ABSENT.iter().any(|sign| line.contains(sign)));
        let words = complaints
            .flat_map(|line| line.split([' ', '\'', '"']))
            .map(|word| word.trim_end_matches(':'));
        let words: Vec<&str> = words
            .map(|word| {
                word.strip_prefix("-l")
                    .unwrap_or(word)
                    .trim_end_matches(".lib")
            })
            .collect();
        self.searched
            .iter()
            .map(String::as_str)
            .find(|name| !self.is_linked && words.contains(name))
    }

    pub(super) fn duplicate(&self) -> Option<String> {
        self.line_with(DUPLICATE)
    }

    pub(super) fn foreign(&self) -> Option<String> {
        self.line_with(FOREIGN)
    }

    pub(super) fn undefined(&self) -> Option<String> {
        self.line_with(UNDEFINED)
    }

    /// Whether an undefined symbol has any of these in its name.
    pub(super) fn lacks_any(&self, parts: &[&str]) -> bool {
        let is_about_symbol = |line: &&str| {
            line.ends_with("referenced from:") || UNDEFINED.iter().any(|sign| line.contains(sign))
        };
        let mut names = self
            .text
            .lines()
            .filter(is_about_symbol)
            .map(|line| line.rsplit("undefined").next().unwrap_or(line));
        !self.is_linked && names.any(|name| parts.iter().any(|part| name.contains(part)))
    }

    pub(super) fn first_line(&self) -> &str {
        let mut lines = self
            .text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        lines
            .clone()
            .find(|line| !line.contains("warning"))
            .or(lines.next())
            .unwrap_or("it gave no reason")
    }
}

/// What a trial link needs to know about the script's earlier links and trials.
pub(super) struct Trials<'a> {
    pub(super) platform: &'a Platform,
    /// The directories that rustc has been given so far.
    pub(super) linked_dirs: &'a [PathBuf],
    /// A library is tried where it is found, and again when it is linked.
    pub(super) past: &'a Mutex<Vec<PastTrial>>,
}

pub(super) struct PastTrial {
    /// The versions of the files, and the linker's arguments.
    question: Vec<String>,
    report: Report,
}

/// Links `libraries` into a program that uses `symbols`.
pub(super) fn run(
    trials: &Trials<'_>,
    libraries: &[&Installed],
    symbols: &[String],
) -> Result<Report> {
    let platform = trials.platform;
    let target = &platform.target;
    let mut searched = unique(
        libraries
            .iter()
            .flat_map(|library| library.system_libs.clone()),
    );
    let file_names: Vec<String> = libraries
        .iter()
        .flat_map(|library| &library.files)
        .map(|file| fs::file_name(&file.path))
        .collect();
    let is_given = |name: &str| {
        [true, false]
            .iter()
            .flat_map(|kind| target.library_files(name, *kind))
            .any(|file| file_names.contains(&file))
    };
    searched.retain(|name| !target.c_library_includes(name) && !is_given(name));
    searched.extend(runtime::cxx_library(platform, libraries)?.map(|library| library.name));
    let mut words = if target.is_msvc() {
        words_for_microsoft(libraries, symbols, &searched)
    } else {
        words_for_gcc(platform, libraries, symbols, &searched)
    };
    if target.is_apple() {
        searched.extend(
            libraries
                .iter()
                .flat_map(|library| library.frameworks.clone()),
        );
    }
    let files = libraries
        .iter()
        .flat_map(|library| &library.files)
        .filter_map(|file| file.path.metadata().ok());
    let question: Vec<String> = files
        .map(|file| fs::version(&file).to_string())
        .chain(words.clone())
        .collect();
    if let Some(past) = locked(trials.past)
        .iter()
        .find(|past| past.question == question)
    {
        return Ok(past.report.clone());
    }

    #[cfg(feature = "bundled")]
    let stored_proof = stored_proof(platform, libraries, &words, &searched);
    #[cfg(feature = "bundled")]
    if stored_proof.as_ref().is_some_and(StoredProof::has_passed) {
        return Ok(Report {
            is_linked: true,
            ..Report::default()
        });
    }

    let scratch = fs::Scratch::new(&cargo::own_dir("trial")?)?;
    let option = if target.is_msvc() { "-libpath:" } else { "-L" };
    words.extend(
        search_dirs(trials.linked_dirs)
            .iter()
            .map(|dir| format!("{option}{}", paths::text(dir))),
    );
    words.extend(cargo::codegen_options("link-arg"));
    let report =
        match linker(platform, scratch.path(), words).and_then(|mut command| command.output()) {
            Ok(output) => {
                let text =
                    String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
                Report {
                    is_linked: output.status.success(),
                    text,
                    searched,
                }
            }
            Err(error) => Report {
                is_linked: false,
                text: error.to_string(),
                searched: Vec::new(),
            },
        };
    #[cfg(feature = "bundled")]
    if let Some(stored_proof) = stored_proof.filter(|_| report.is_linked) {
        stored_proof.record_pass();
    }
    locked(trials.past).push(PastTrial {
        question,
        report: report.clone(),
    });
    Ok(report)
}

/// A link of nothing but stored builds and the C library goes the same way each time.
#[cfg(feature = "bundled")]
fn stored_proof(
    platform: &Platform,
    libraries: &[&Installed],
    words: &[String],
    searched: &[String],
) -> Option<StoredProof> {
    let out_dir = cargo::out_dir().ok()?;
    let mut inputs = Vec::new();
    for library in libraries {
        let is_own = library
            .files
            .iter()
            .all(|file| file.is_static && file.path.starts_with(&out_dir));
        let entry = library
            .entry
            .as_ref()
            .filter(|_| is_own && library.link.flags.is_empty())?;
        inputs.extend([entry.id.to_string(), entry.content.clone()]);
    }
    if searched
        .iter()
        .any(|name| !["m", "dl", "pthread", "rt"].contains(&name.as_str()))
    {
        return None;
    }
    let out_dir = paths::text(&out_dir);
    inputs.extend(words.iter().map(|word| word.replace(&out_dir, "")));
    inputs.extend(
        ["linker", "link-arg"]
            .into_iter()
            .flat_map(cargo::codegen_options),
    );
    inputs.extend(
        env::unwatched("RUSTC_LINKER")
            .into_iter()
            .chain([platform.target.triple().to_owned()]),
    );
    Some(StoredProof::on(&inputs))
}

/// The command that links an empty `main` in `dir` with `words`. It is rustc's own linker where that takes C.
fn linker(platform: &Platform, dir: &Path, words: Vec<String>) -> Result<Command> {
    let (target, compiler) = (&platform.target, platform.compiler(Language::C)?);
    fs::write(&dir.join("main.c"), "int main(void) { return 0; }\n")?;
    let chosen = cargo::codegen_options("linker")
        .pop()
        .or(env::unwatched("RUSTC_LINKER"));
    let is_driver = |program: &String| {
        !fs::file_name(Path::new(program))
            .trim_end_matches(".exe")
            .ends_with("ld")
    };
    let command =
        match chosen.or((!target.is_cross() && !target.is_windows()).then(|| "cc".to_owned())) {
            Some(program) if is_driver(&program) && !target.is_msvc() && !target.is_apple() => {
                Command::with_whole_environment(program)
            }
            _ => compiler.command()?,
        };
    let quoted = |word: &String| {
        let word = if compiler.is_like_msvc() {
            word.clone()
        } else {
            word.replace('\\', "\\\\")
        };
        format!("\"{}\" ", word.replace('"', "\\\""))
    };
    let words = match (target.is_msvc(), compiler.is_like_msvc()) {
        (true, true) => [strings(["-link"]), words].concat(),
        (true, false) => words
            .into_iter()
            .flat_map(|word| ["-Xlinker".to_owned(), word])
            .collect(),
        (false, _) => words,
    };
    // A large library has more symbols than a command line holds.
    let file = response_file(
        &dir.join("words"),
        &words.iter().map(quoted).collect::<String>(),
        compiler.is_like_msvc(),
    )?;
    Ok(command.args(["main.c", &file]).dir(dir))
}

fn words_for_gcc(
    platform: &Platform,
    libraries: &[&Installed],
    symbols: &[String],
    searched: &[String],
) -> Vec<String> {
    let target = &platform.target;
    let mut words = Vec::new();
    let is_movable = cargo::codegen_options("relocation-model")
        .last()
        .is_none_or(|model| model.starts_with("pi"));
    if target.is_fully_static() {
        words.push("-static".to_owned());
    } else if target.os() == "linux" {
        words.extend(strings(if is_movable {
            ["-fPIE", "-pie"]
        } else {
            ["-fno-PIE", "-no-pie"]
        }));
    }
    words.extend(
        symbols
            .iter()
            .flat_map(|symbol| ["-u".to_owned(), symbol.clone()]),
    );
    if target.may_use_gnu_ld() {
        // Nobody reads the program, and copying debug info would take most of the time.
        words.extend(strings(["-s", "-Wl,--start-group"]));
    }
    for file in libraries.iter().flat_map(|library| &library.files) {
        let path = paths::text(&file.path);
        match file.whole_archive && file.is_static {
            true if target.is_apple() => {
                words.extend(strings(["-Xlinker", "-force_load", "-Xlinker", &path]))
            }
            true => words.extend(strings([
                "-Wl,--whole-archive",
                &path,
                "-Wl,--no-whole-archive",
            ])),
            false => words.push(path),
        }
    }
    if target.may_use_gnu_ld() {
        words.push("-Wl,--end-group".to_owned());
    }
    words.extend(searched.iter().map(|name| format!("-l{name}")));
    for library in libraries {
        words.extend_from_slice(&library.link.flags);
        if target.is_apple() {
            words.extend(
                library
                    .framework_dirs
                    .iter()
                    .map(|dir| format!("-F{}", paths::text(dir))),
            );
            words.extend(
                library
                    .frameworks
                    .iter()
                    .flat_map(|name| strings(["-framework", name])),
            );
        }
    }
    words
}

fn words_for_microsoft(
    libraries: &[&Installed],
    symbols: &[String],
    searched: &[String],
) -> Vec<String> {
    let mut words: Vec<String> = symbols
        .iter()
        .map(|symbol| format!("-include:{symbol}"))
        .collect();
    for file in libraries.iter().flat_map(|library| &library.files) {
        let option = if file.whole_archive && file.is_static {
            "-wholearchive:"
        } else {
            "-defaultlib:"
        };
        words.push(format!("{option}{}", paths::text(&file.path)));
    }
    words.extend(searched.iter().map(|name| format!("{name}.lib")));
    words
}

/// Where rustc may be told to look, as far as a build script can know.
fn search_dirs(linked_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs = linked_dirs.to_vec();
    // The cc crate puts its libraries here.
    dirs.extend(cargo::out_dir());
    for value in cargo::rustflag_values("-L") {
        dirs.push(
            value
                .split_once('=')
                .map_or(value.as_str(), |(_, dir)| dir)
                .into(),
        );
    }
    for (_, value) in env::all()
        .into_iter()
        .filter(|(name, _)| name.starts_with("DEP_"))
    {
        for dir in std::env::split_paths(&value).filter(|dir| dir.is_absolute()) {
            dirs.extend(["lib", "lib64", "build"].map(|below| dir.join(below)));
            // Many crates publish only the `include` directory beside their libraries.
            dirs.extend([dir.with_file_name("lib"), dir.with_file_name(""), dir]);
        }
    }
    unique(dirs.into_iter().filter(|dir| dir.is_dir()))
}
