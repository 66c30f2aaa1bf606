//! Publishes the `DEP_<LINKS>_*` keys, which the build scripts of dependent crates read.

use super::{include_dir, loader};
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
    if let Some(version) = &library.version {
        directives::metadata(&key("version"), version)?;
    }
    if let Some(reason) = &library.version_reason {
        // A directive is one line.
        let mut words = Vec::new();
        for word in reason.split_whitespace() {
            words.push(word);
        }
        directives::metadata(&key("version_reason"), words.join(" "))?;
    }
    if let Some(root) = &library.root {
        directives::metadata(&key("root"), root)?;
    }
    let mut provided = Vec::new();
    for linked in link_order([library]) {
        provided.extend_from_slice(&linked.modules);
        provided.extend_from_slice(&linked.lib_names);
    }
    directives::metadata(&key("provides"), provided.join(" "))?;
    let include_dirs = include_dir::beyond_the_compilers(platform, library);
    if !include_dirs.is_empty() {
        let dir = include_dir::merged(&library.name, &include_dirs)?;
        directives::metadata(&key("include"), dir)?;
    }
    for (name, dirs) in &[
        ("all_include", include_dirs),
        ("lib", library.lib_dirs()),
        ("dlls", loader::dlls(platform, &link_order([library]))?),
    ] {
        if !dirs.is_empty() {
            publish_paths(&key(name), dirs)?;
        }
    }
    Ok(())
}

/// Publishes a list in the form of `PATH`.
pub(crate) fn publish_paths(key: &str, files: &[PathBuf]) -> Result<()> {
    directives::metadata(key, paths::list(files))
}
