//! The `DEP_<LINKS>_*` keys.

use super::loader;
use crate::error::Result;
use crate::host::{cargo, locked, paths};
use crate::installed::{Installed, link_order};
use crate::platform::Platform;
use crate::text::unique;
use std::path::PathBuf;
use std::sync::Mutex;

/// Publishes a library's metadata, with `prefix` before each key.
pub(crate) fn publish(platform: &Platform, library: &Installed, prefix: &str) -> Result<()> {
    let key = |name: &str| format!("{prefix}{name}");
    cargo::metadata(&key("obtained"), library.obtained.to_string())?;
    cargo::metadata(&key("static"), if library.is_static() { "1" } else { "0" })?;
    if library.is_dlopened() {
        cargo::metadata(&key("dlopen"), "1")?;
    }
    library
        .version
        .iter()
        .try_for_each(|version| cargo::metadata(&key("version"), version))?;
    if let Some(reason) = &library.version_reason {
        cargo::metadata(
            &key("version_reason"),
            reason.split_whitespace().collect::<Vec<&str>>().join(" "),
        )?;
    }
    library
        .root
        .iter()
        .try_for_each(|root| cargo::metadata(&key("root"), root))?;
    for (name, dirs) in [
        ("include", library.include_dirs()),
        ("lib", library.lib_dirs()),
        ("dlls", loader::dlls(platform, &link_order([library]))?),
    ] {
        if !dirs.is_empty() {
            publish_paths(&key(name), &dirs)?;
        }
    }
    publish_rpath(platform, library)
}

/// One list for the whole crate, which grows with each library.
pub(crate) fn publish_rpath(platform: &Platform, library: &Installed) -> Result<()> {
    static DIRS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut dirs = locked(&DIRS);
    *dirs = unique(dirs.iter().cloned().chain(loader::shared_dirs(
        &platform.target,
        &link_order([library]),
    )?));
    publish_paths("rpath", &dirs)
}

/// Publishes a list in the form of `PATH`.
pub(crate) fn publish_paths(key: &str, files: &[PathBuf]) -> Result<()> {
    cargo::metadata(key, paths::list(files))
}
