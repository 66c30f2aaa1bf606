//! The only reader of environment variables. It takes them as they are, and tells Cargo nothing.
//! What users set for sysforge is read through [`settings`](super::settings).
#![allow(clippy::disallowed_methods)]

use std::ffi::OsString;

/// Lists the directories that `cargo sysforge env` has added to the search paths.
pub const EXPORTED_VARIABLE: &str = "SYSFORGE_EXPORTED";

/// A variable's value, without the directories that `cargo sysforge env` has added to it. A build
/// would otherwise take its own exported copy of a library for an installation, or for an input.
pub(super) fn users_own(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name)?;
    match name {
        "CPATH" | "LIBRARY_PATH" | "PKG_CONFIG_PATH" | "CMAKE_PREFIX_PATH" => {
            Some(without_exported(value))
        }
        _ => Some(value),
    }
}

/// A search path as it was before `cargo sysforge env` added to it.
pub fn without_exported(path: OsString) -> OsString {
    let Some(exported) = std::env::var_os(EXPORTED_VARIABLE) else {
        return path;
    };
    let mut dirs = Vec::new();
    for dir in std::env::split_paths(&path) {
        dirs.push(dir);
    }
    for added in std::env::split_paths(&exported) {
        // Only the first occurrence goes, since the user has listed any second one.
        if let Some(index) = dirs.iter().position(|dir| *dir == added) {
            dirs.remove(index);
        }
    }
    std::env::join_paths(dirs).unwrap_or(path)
}

/// The variable of exactly this name, unless it is empty or not UTF-8.
pub(crate) fn unwatched(name: &str) -> Option<String> {
    let value = users_own(name)?.into_string().ok()?;
    if value.is_empty() { None } else { Some(value) }
}

/// Every variable whose name is UTF-8.
pub(crate) fn all() -> Vec<(String, OsString)> {
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        if let Ok(name) = name.into_string() {
            variables.push((name, value));
        }
    }
    variables
}

/// `rdma-core` as it appears in variables: `RDMA_CORE`.
pub(crate) fn upper_name(name: &str) -> String {
    name.to_ascii_uppercase().replace(['-', '.', '+'], "_")
}

/// The variable in which Cargo passes on a key of the crate that has this `links` name.
pub(crate) fn dep_name(links: &str, key: &str) -> String {
    // Cargo replaces only `-`, so a `.` or `+` stays, unlike in sysforge's own names.
    format!("DEP_{}_{key}", links.to_uppercase().replace('-', "_"))
}
