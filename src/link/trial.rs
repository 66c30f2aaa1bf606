//! Tries libraries in the link of an empty program.
//!
//! The program is never started, so this also works in a cross build.

use super::empty_program::{self, Outcome};
use super::report::Report;
use super::runtime;
use crate::error::Result;
use crate::host::{cargo, env, fs, locked, paths};
use crate::installed::Installed;
use crate::platform::{Language, Platform, Target};
use crate::text::unique;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// What a trial link needs to know about the script's earlier links and trials.
pub(super) struct Trials<'a> {
    pub(super) platform: &'a Platform,
    /// The directories that rustc has been given so far.
    pub(super) linked_dirs: &'a [PathBuf],
    /// A library is tried where it is found, and again when it is linked. The second trial is
    /// usually the same as the first, and is answered from here.
    pub(super) past: &'a Mutex<Vec<PastTrial>>,
}

pub(super) struct PastTrial {
    /// What [`trial_inputs`] gave.
    inputs: Vec<String>,
    report: Report,
}

/// Links `libraries` into a program that uses `symbols`. `options` are for a linker with gcc's.
pub(super) fn run(
    trials: &Trials<'_>,
    libraries: &[&Installed],
    symbols: &[String],
    options: &[&str],
) -> Result<Report> {
    let target = &trials.platform.target;
    let mut searched = libraries_to_search(target, libraries);
    let mut cxx_files = Vec::new();
    if let Some(cxx) = runtime::cxx_library(trials.platform, libraries)? {
        cxx_files = runtime::files_unknown_to_linker(trials.platform, Language::Cxx, &cxx.name)?;
        if cxx_files.is_empty() {
            searched.push(cxx.name);
        }
    }
    let mut words = if target.is_msvc() {
        words_for_microsoft(libraries, symbols, &searched)
    } else {
        words_for_gcc(target, libraries, symbols, &searched)
    };
    for file in &cxx_files {
        words.push(paths::text(&file.path));
    }
    push_all(&mut words, options);
    // Frameworks are passed differently, but are reported as missing like any other library.
    if target.is_apple() {
        for library in libraries {
            searched.extend_from_slice(&library.frameworks);
        }
    }
    let inputs = trial_inputs(libraries, &words, trials.linked_dirs);
    for past in locked(trials.past).iter() {
        if past.inputs == inputs {
            return Ok(past.report.clone());
        }
    }
    let link = || link_and_remember(trials, &inputs, &words, &searched);
    #[cfg(feature = "bundled")]
    if let Some(proof) = super::stored::proof_of(target, libraries, &words, &searched) {
        return super::stored::link_unless_passed(&proof, &link);
    }
    link()
}

/// The libraries that the linker has to find by name.
fn libraries_to_search(target: &Target, libraries: &[&Installed]) -> Vec<String> {
    let mut given_files = Vec::new();
    for library in libraries {
        for file in &library.files {
            given_files.push(fs::file_name(&file.path));
        }
    }
    let mut names = Vec::new();
    for library in libraries {
        for name in &library.system_libs {
            // One library may leave to the linker what another one brings as a file.
            let files = target.library_files_of_both_kinds(name);
            let is_given = files.iter().any(|file| given_files.contains(file));
            if !is_given && !target.c_library_includes(name) && !names.contains(name) {
                names.push(name.clone());
            }
        }
    }
    names
}

/// What tells one trial from another: the files' sizes and times, the linker's arguments, and the
/// directories that it searches.
fn trial_inputs(libraries: &[&Installed], words: &[String], dirs: &[PathBuf]) -> Vec<String> {
    let mut inputs = Vec::new();
    for library in libraries {
        for file in &library.files {
            if let Ok(metadata) = file.path.metadata() {
                inputs.push(fs::version(&metadata).to_string());
            }
        }
    }
    inputs.extend_from_slice(words);
    for dir in dirs {
        inputs.push(paths::text(dir));
    }
    inputs
}

/// Runs the linker with `words`, and with the directories that rustc may get.
fn link_and_remember(
    trials: &Trials<'_>,
    inputs: &[String],
    words: &[String],
    searched: &[String],
) -> Result<Report> {
    let platform = trials.platform;
    let scratch = fs::Scratch::new(&cargo::own_dir("trial")?)?;
    let mut words = words.to_vec();
    let option = if platform.target.is_msvc() {
        "-libpath:"
    } else {
        "-L"
    };
    for dir in &search_dirs(trials.linked_dirs) {
        words.push(format!("{option}{}", paths::text(dir)));
    }
    let mut outcome = empty_program::link(platform, scratch.path(), &words);
    // LLD stops at its twentieth error, and other linkers do not know the option against that.
    if matches!(&outcome, Ok(Outcome::Failed(text)) if text.contains("--error-limit=0")) {
        words.push("-Wl,--error-limit=0".to_owned());
        outcome = empty_program::link(platform, scratch.path(), &words);
    }
    let report = match outcome {
        Ok(Outcome::Linked) => Report::linked(),
        Ok(Outcome::Failed(text)) => Report::failed(text, searched),
        Err(error) => Report::failed(error.to_string(), &[]),
    };
    locked(trials.past).push(PastTrial {
        inputs: inputs.to_vec(),
        report: report.clone(),
    });
    Ok(report)
}

fn push_all(words: &mut Vec<String>, more: &[&str]) {
    for word in more {
        words.push((*word).to_owned());
    }
}

fn words_for_gcc(
    target: &Target,
    libraries: &[&Installed],
    symbols: &[String],
    searched: &[String],
) -> Vec<String> {
    let mut words = Vec::new();
    for symbol in symbols {
        push_all(&mut words, &["-u", symbol]);
    }
    if target.may_use_gnu_ld() {
        // Nobody reads the program, and copying debug info would take most of the time. In a group,
        // the order of the archives does not matter.
        push_all(&mut words, &["-s", "-Wl,--start-group"]);
    }
    for library in libraries {
        for file in &library.files {
            let path = paths::text(&file.path);
            if !(file.whole_archive && file.is_static) {
                words.push(path);
            } else if target.is_apple() {
                push_all(&mut words, &["-Xlinker", "-force_load", "-Xlinker", &path]);
            } else {
                let whole = ["-Wl,--whole-archive", &path, "-Wl,--no-whole-archive"];
                push_all(&mut words, &whole);
            }
        }
    }
    if target.may_use_gnu_ld() {
        words.push("-Wl,--end-group".to_owned());
    }
    for name in searched {
        words.push(format!("-l{name}"));
    }
    for library in libraries {
        words.extend_from_slice(&library.link.flags);
        if target.is_apple() {
            for dir in &library.framework_dirs {
                words.push(format!("-F{}", paths::text(dir)));
            }
            for name in &library.frameworks {
                push_all(&mut words, &["-framework", name]);
            }
        }
    }
    words
}

fn words_for_microsoft(
    libraries: &[&Installed],
    symbols: &[String],
    searched: &[String],
) -> Vec<String> {
    let mut words = Vec::new();
    for symbol in symbols {
        words.push(format!("-include:{symbol}"));
    }
    for library in libraries {
        for file in &library.files {
            let option = if file.whole_archive && file.is_static {
                "-wholearchive:"
            } else {
                "-defaultlib:"
            };
            words.push(format!("{option}{}", paths::text(&file.path)));
        }
    }
    for name in searched {
        words.push(format!("{name}.lib"));
    }
    words
}

/// Where rustc may be told to look, as far as a build script can know.
fn search_dirs(linked_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs = linked_dirs.to_vec();
    // The cc crate puts its libraries here.
    if let Ok(out_dir) = cargo::out_dir() {
        dirs.push(out_dir);
    }
    for value in &cargo::rustflag_values("-L") {
        match value.split_once('=') {
            Some((_kind, dir)) => dirs.push(PathBuf::from(dir)),
            None => dirs.push(PathBuf::from(value)),
        }
    }
    // What other crates tell rustc is hidden, but it is usually near a path that they publish.
    for (name, value) in &env::all() {
        if !name.starts_with("DEP_") {
            continue;
        }
        for dir in std::env::split_paths(value) {
            if dir.is_absolute() {
                dirs.push(dir.join("lib"));
                dirs.push(dir.join("lib64"));
                dirs.push(dir.join("build"));
                // Many crates publish only the `include` directory beside their libraries.
                dirs.push(dir.with_file_name("lib"));
                dirs.extend(dir.parent().map(Path::to_owned));
                dirs.push(dir);
            }
        }
    }
    let mut existing = Vec::new();
    for dir in dirs {
        if dir.is_dir() {
            existing.push(dir);
        }
    }
    unique(existing)
}
