//! Reports to `cargo sysforge`, since Cargo hides a running script's output.

use super::env;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;

/// The variable that names the file to append reports to.
pub const PROGRESS_VARIABLE: &str = "SYSFORGE_INTERNAL_PROGRESS";

/// The variable that names the folder in which recipes are recorded, instead of being resolved.
pub const RECORD_VARIABLE: &str = "SYSFORGE_INTERNAL_RECORD";

pub(crate) fn record_dir() -> Option<String> {
    super::cargo::watch_variable(RECORD_VARIABLE);
    env::unwatched(RECORD_VARIABLE)
}

/// Appends `library<TAB>event<TAB>detail`, if anyone is listening.
pub(crate) fn report(library: &str, event: &str, detail: impl Display) {
    let Some(path) = env::unwatched(PROGRESS_VARIABLE) else { return };
    let line = format!("{library}\t{event}\t{}\n", detail.to_string().replace('\n', " "));
    let _ = File::options().append(true).open(path).and_then(|mut file| file.write_all(line.as_bytes()));
}
