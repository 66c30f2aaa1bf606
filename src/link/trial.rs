//! Runs the target's linker on an empty program.
//!
//! The program is never started, so this also works in a cross build.

use super::report::Report;
use super::runtime;
use crate::error::Result;
use crate::host::command::{Command, response_file};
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

/// Links `libraries` into a program that uses `symbols`.
pub(super) fn run(
    trials: &Trials<'_>,
    libraries: &[&Installed],
    symbols: &[String],
) -> Result<Report> {
    let target = &trials.platform.target;
    let mut searched = libraries_to_search(trials.platform, libraries)?;
    let words = if target.is_msvc() {
        words_for_microsoft(libraries, symbols, &searched)
    } else {
        words_for_gcc(target, libraries, symbols, &searched)
    };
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
fn libraries_to_search(platform: &Platform, libraries: &[&Installed]) -> Result<Vec<String>> {
    let target = &platform.target;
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
    if let Some(library) = runtime::cxx_library(platform, libraries)? {
        names.push(library.name);
    }
    Ok(names)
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

/// Runs the linker with `words`, and with the directories and link arguments that rustc may get.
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
    words.append(&mut cargo::codegen_options("link-arg"));
    let report = match link_empty_main(platform, scratch.path(), &words) {
        Ok(output) if output.status.success() => Report::linked(),
        Ok(mut output) => {
            output.stderr.append(&mut output.stdout);
            let text = String::from_utf8_lossy(&output.stderr).into_owned();
            Report::failed(text, searched)
        }
        Err(error) => Report::failed(error.to_string(), &[]),
    };
    locked(trials.past).push(PastTrial {
        inputs: inputs.to_vec(),
        report: report.clone(),
    });
    Ok(report)
}

/// Compiles an empty `main` in `dir`, and links it with `words`.
fn link_empty_main(
    platform: &Platform,
    dir: &Path,
    words: &[String],
) -> Result<std::process::Output> {
    let target = &platform.target;
    let compiler = platform.compiler(Language::C)?;
    fs::write(&dir.join("main.c"), "int main(void) { return 0; }\n")?;
    let command = match rustc_driver(target) {
        // rustc, too, runs it with the whole environment.
        Some(program) => Command::with_whole_environment(program),
        None => compiler.command()?,
    };
    // A large library has more symbols than a command line holds, so the words go in a file.
    let is_cl = compiler.is_like_msvc();
    let mut text = String::new();
    // For MSVC the words are link.exe's own, and the compiler has to pass them on.
    if target.is_msvc() && is_cl {
        text += &quoted("-link", is_cl);
    }
    for word in words {
        if target.is_msvc() && !is_cl {
            text += &quoted("-Xlinker", is_cl);
        }
        text += &quoted(word, is_cl);
    }
    let file = response_file(&dir.join("words"), &text, is_cl)?;
    command.args(["main.c", &file]).dir(dir).output()
}

/// The program that rustc links with, if that is a compiler and so can also compile `main`.
fn rustc_driver(target: &Target) -> Option<String> {
    // For these, rustc adds an SDK's flags to its linker, as cc has done for the C compiler.
    if target.is_msvc() || target.is_apple() {
        return None;
    }
    let chosen = cargo::codegen_options("linker").pop();
    match chosen.or(env::unwatched("RUSTC_LINKER")) {
        Some(program) => {
            let name = fs::file_name(Path::new(&program));
            // Such as `ld`, `rust-lld`, `ld.lld-17` or `aarch64-linux-gnu-ld.bfd`.
            let is_plain_linker = name.split('.').any(|part| part.ends_with("ld"));
            if is_plain_linker { None } else { Some(program) }
        }
        None if target.is_cross() || target.is_windows() => None,
        None => Some("cc".to_owned()),
    }
}

/// A word for a response file, in quotes and with a space after it.
fn quoted(word: &str, is_for_cl: bool) -> String {
    let mut pieces = Vec::new();
    for piece in word.split('"') {
        if is_for_cl {
            // To `cl`, backslashes are escapes only directly before a quote.
            let last_backslashes = &piece[piece.trim_end_matches('\\').len()..];
            pieces.push(format!("{piece}{last_backslashes}"));
        } else {
            pieces.push(piece.replace('\\', r"\\"));
        }
    }
    format!("\"{}\" ", pieces.join("\\\""))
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
    push_all(&mut words, program_kind_flags(target));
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

/// The flags that make the same kind of program as rustc will: static, position-independent or not.
fn program_kind_flags(target: &Target) -> &'static [&'static str] {
    if target.is_fully_static() {
        return &["-static"];
    }
    if target.os() != "linux" {
        return &[];
    }
    match cargo::codegen_options("relocation-model").last() {
        // The position-independent models are `pic`, which is the default, and `pie`.
        Some(model) if !model.starts_with("pi") => &["-fno-PIE", "-no-pie"],
        _ => &["-fPIE", "-pie"],
    }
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

#[cfg(test)]
mod tests {
    use super::quoted;

    #[test]
    fn a_backslash_never_escapes_the_closing_quote() {
        assert_eq!(quoted(r"C:\a b\", true), r#""C:\a b\\" "#);
        assert_eq!(quoted(r#"a\"b"#, true), r#""a\\\"b" "#);
        assert_eq!(quoted(r#"\a"b\"#, false), r#""\\a\"b\\" "#);
    }
}
