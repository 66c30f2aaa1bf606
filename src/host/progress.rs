//! Reports to `cargo sysforge`, since Cargo hides a running script's output.

use super::env;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;

/// The variable that names the file to append reports to.
pub const PROGRESS_VARIABLE: &str = "SYSFORGE_INTERNAL_PROGRESS";

/// The variable that names the folder in which recipes are recorded, instead of being resolved.
pub const RECORD_VARIABLE: &str = "SYSFORGE_INTERNAL_RECORD";

/// The variable that lists the crates, as `NAME@VERSION`, which must build after recording, since a build script links them.
pub const BUILD_VARIABLE: &str = "SYSFORGE_INTERNAL_BUILD";

/// The variable that has remote caches asked while recording: `look` only reports, and `pull` fills the store.
pub const REMOTES_VARIABLE: &str = "SYSFORGE_INTERNAL_REMOTES";

/// The variable that lists the private stores of the project's own target directory, in the form of `PATH`.
pub const PRIVATE_STORES_VARIABLE: &str = "SYSFORGE_INTERNAL_PRIVATE_STORES";

/// The variable that names the command's own program, which downloads what a script cannot.
pub const HELPER_VARIABLE: &str = "SYSFORGE_INTERNAL_HELPER";

/// The variable that tells that program the remote cache, whose address may hold a password.
pub const HELPER_LOCATION_VARIABLE: &str = "SYSFORGE_INTERNAL_LOCATION";

pub(crate) fn must_build() -> bool {
    let part = |name: &str| env::unwatched(name).unwrap_or_default();
    let own = format!("{}@{}", part("CARGO_PKG_NAME"), part("CARGO_PKG_VERSION"));
    part(BUILD_VARIABLE).split(' ').any(|listed| listed == own)
}

/// Whether the command wants a report of what the next build would do.
pub(crate) fn is_looking() -> bool {
    env::unwatched(REMOTES_VARIABLE).as_deref() == Some("look")
}

pub(crate) fn record_dir() -> Option<String> {
    super::cargo::watch_variable(RECORD_VARIABLE);
    env::unwatched(RECORD_VARIABLE)
}

/// Appends `library<TAB>event<TAB>detail`, if anyone is listening.
pub(crate) fn report(library: &str, event: &str, detail: impl Display) {
    let Some(path) = env::unwatched(PROGRESS_VARIABLE) else {
        return;
    };
    let line = format!(
        "{library}\t{event}\t{}\n",
        detail.to_string().replace('\n', " ")
    );
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|mut file| file.write_all(line.as_bytes()));
}
