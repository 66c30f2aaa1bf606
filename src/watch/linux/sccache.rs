//! Seeing what a compile through sccache reads.
//!
//! The `sccache` that a build runs is only a client. The compiler runs in sccache's server, which
//! outlives the build and cannot be watched. So the same compile is first preprocessed under watch,
//! which looks up the same programs and headers.

use super::kernel::Thread;
use super::program::Program;
use crate::host::fs;
use crate::host::program::bare;
use crate::watch::tools;
use std::path::Path;
use std::process::Command;

/// The options whose value is in the next word, and names an output.
const OUTPUT_OPTIONS: &[&str] = &["-o", "-MF", "-MT", "-MQ"];

/// The command that preprocesses what `client`, which `thread` has just started, is about to send
/// to the server. Returns `None` if the program is not sccache, or is not asked to compile.
pub(super) fn preprocessor(thread: Thread, client: &Program) -> Option<Command> {
    if client.name() != "sccache" || !may_compile(&client.arguments) {
        return None;
    }
    let environment = thread.text_of("environ");
    let mut variables = Vec::new();
    for assignment in environment.split('\0') {
        if let Some(variable) = assignment.split_once('=') {
            variables.push(variable);
        }
    }
    let (called_as, mut words) = client.arguments.split_first()?;
    let called_as = fs::file_name(Path::new(called_as));
    let mut preprocessor;
    if called_as == "sccache" {
        preprocessor = bare(words.first()?);
        words = &words[1..];
    } else {
        // Under a compiler's name, sccache runs the next program of that name on `PATH`.
        let (_, path) = variables.iter().find(|(name, _)| *name == "PATH")?;
        preprocessor = bare(tools::behind_launchers(&called_as, path)?);
    }
    preprocessor
        .args(without_outputs(words))
        .arg("-E")
        .envs(variables)
        .current_dir(thread.path_of("cwd")?);
    Some(preprocessor)
}

/// Whether the arguments have `-c`, or a response file that may hold it. sccache runs any other
/// command in the client, where the watcher sees it.
fn may_compile(arguments: &[String]) -> bool {
    arguments
        .iter()
        .any(|word| word == "-c" || word.starts_with('@'))
}

/// A compiler's arguments without the options that make it write an object or a dependency file.
fn without_outputs(words: &[String]) -> Vec<&String> {
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if OUTPUT_OPTIONS.contains(&word.as_str()) {
            words.next();
        } else if !word.starts_with("-M") && !word.starts_with("-o") {
            kept.push(word);
        }
    }
    kept
}
