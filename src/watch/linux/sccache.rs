//! Seeing what a compile through sccache reads.
//!
//! sccache compiles in a server, which outlives the build and cannot be watched. So the same compile is first
//! preprocessed under watch, which looks up the same programs and headers.

use super::kernel::Thread;
use super::program::Program;
use crate::host::fs;
use std::path::Path;
use std::process::Command;

/// The options that name a file to write, in the same word or in the next.
const OUTPUT_OPTIONS: &[&str] = &["-o", "-MF", "-MT", "-MQ"];

/// The command that preprocesses what the `client` is about to have compiled. `None` for any other program.
pub(super) fn preprocessor(thread: Thread, client: &Program) -> Option<Command> {
    // sccache runs all but plain compiles in the client.
    if client.name() != "sccache"
        || !client
            .arguments
            .iter()
            .any(|word| word == "-c" || word.starts_with('@'))
    {
        return None;
    }
    let environment = thread.text_of("environ");
    let variables: Vec<(&str, &str)> = environment
        .split('\0')
        .filter_map(|pair| pair.split_once('='))
        .collect();
    let (called_as, words) = client.arguments.split_first()?;
    let called_as = fs::file_name(Path::new(called_as));
    let (mut preprocessor, words) = if called_as == "sccache" {
        (crate::host::program::bare(words.first()?), &words[1..])
    } else {
        // Under a compiler's name, it runs the next program of that name.
        let (_, path) = variables.iter().find(|(name, _)| *name == "PATH")?;
        (
            crate::host::program::bare(crate::watch::tools::behind_launchers(&called_as, path)?),
            words,
        )
    };
    preprocessor
        .args(without_outputs(words))
        .arg("-E")
        .envs(variables)
        .current_dir(thread.path_of("cwd")?);
    Some(preprocessor)
}

fn without_outputs(words: &[String]) -> Vec<&String> {
    let (mut kept, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        if OUTPUT_OPTIONS.contains(&word.as_str()) {
            words.next();
        } else if !word.starts_with("-M") && !word.starts_with("-o") {
            kept.push(word);
        }
    }
    kept
}
