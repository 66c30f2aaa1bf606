//! The `DEP_<LINKS>_*` keys.

use super::loader;
use crate::error::Result;
use crate::host::{directives, paths};
use crate::installed::{Installed, link_order};
use crate::platform::Platform;
use std::path::PathBuf;

/// Publishes a library's metadata, with `prefix` before each key.
pub(super) fn publish(platform: &Platform, library: &Installed, prefix: &str) -> Result<()> {
    let key = |name: &str| format!("{prefix}{name}");
    directives::metadata(&key("obtained"), library.obtained.to_string())?;
    directives::metadata(&key("static"), if library.is_static() { "1" } else { "0" })?;
    if library.is_dlopened() {
        directives::metadata(&key("dlopen"), "1")?;
    }
    library
        .version
        .iter()
        .try_for_each(|version| directives::metadata(&key("version"), version))?;
    if let Some(reason) = &library.version_reason {
        directives::metadata(
            &key("version_reason"),
            reason.split_whitespace().collect::<Vec<&str>>().join(" "),
        )?;
    }
    library
        .root
        .iter()
        .try_for_each(|root| directives::metadata(&key("root"), root))?;
    for (name, dirs) in [
        ("include", library.include_dirs()),
        ("lib", library.lib_dirs()),
        ("dlls", loader::dlls(platform, &link_order([library]))?),
    ] {
        if !dirs.is_empty() {
            publish_paths(&key(name), &dirs)?;
        }
    }
    Ok(())
}

/// Publishes a list in the form of `PATH`.
pub(crate) fn publish_paths(key: &str, files: &[PathBuf]) -> Result<()> {
    directives::metadata(key, paths::list(files))
}
