//! The only reader of environment variables.
#![allow(clippy::disallowed_methods)]

use super::cargo;
use super::variable::Variable;
use crate::error::{Result, bail};
use std::ffi::OsString;
use std::path::PathBuf;

/// The variable that lists the folders which `cargo sysforge env` has put on the search paths.
pub const EXPORTED_VARIABLE: &str = "SYSFORGE_EXPORTED";

/// A variable as the user has set it. A build must not take its own exported copy for an installation, or for an input.
fn users_own(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name)?;
    let is_search_path = matches!(
        name,
        "CPATH" | "LIBRARY_PATH" | "PKG_CONFIG_PATH" | "CMAKE_PREFIX_PATH"
    );
    Some(if is_search_path {
        without_exported(value)
    } else {
        value
    })
}

/// A search path as it was before `cargo sysforge env`.
pub fn without_exported(path: OsString) -> OsString {
    let Some(exported) = std::env::var_os(EXPORTED_VARIABLE) else {
        return path;
    };
    let mut dirs: Vec<PathBuf> = std::env::split_paths(&path).collect();
    for added in std::env::split_paths(&exported) {
        // A second one is the user's.
        if let Some(at) = dirs.iter().position(|dir| *dir == added) {
            dirs.remove(at);
        }
    }
    std::env::join_paths(dirs).unwrap_or(path)
}

fn spellings(name: &str) -> Vec<String> {
    match unwatched("TARGET") {
        Some(target) => {
            vec![
                format!("{name}_{target}"),
                format!("{name}_{}", target.replace(['-', '.'], "_")),
                name.to_owned(),
            ]
        }
        None => vec![name.to_owned()],
    }
}

/// Reads a variable as sysforge reads its own, and has Cargo watch it.
///
/// `NAME_<target>`, with `-` or `_` in the target, comes before `NAME`. An empty value is unset.
///
/// ```no_run
/// let backends = sysforge::var("FOO_BACKENDS")?.map(|value| value.to_list());
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn var(name: &str) -> Result<Option<Variable>> {
    spellings(name)
        .iter()
        .for_each(|spelling| cargo::watch_variable(spelling));
    setting(name)
}

/// The first of `names` that is set.
pub(crate) fn first(names: &[String]) -> Result<Option<Variable>> {
    let mut first = None;
    // Cargo must watch them all.
    for name in names {
        first = first.or(var(name)?);
    }
    Ok(first)
}

/// Reads a variable that only says how to reach the result. It is not watched: that would rerun
/// scripts for nothing, and Cargo would write any password in it to the target folder.
pub(crate) fn setting(name: &str) -> Result<Option<Variable>> {
    for spelling in spellings(name) {
        let Some(value) = users_own(&spelling) else {
            continue;
        };
        let Some(text) = value.to_str() else {
            bail!(
                Config,
                "{spelling} is not UTF-8; set it again in that encoding"
            );
        };
        let variable = Variable::new(&spelling, text);
        if !variable.as_str().is_empty() {
            return Ok(Some(variable));
        }
    }
    Ok(None)
}

/// An unwatched switch that is off by default.
pub(crate) fn switch(name: &str) -> Result<bool> {
    setting(name)?.map_or(Ok(false), |value| value.to_bool())
}

/// Whether the user has ruled out the network.
pub(crate) fn is_offline() -> Result<bool> {
    Ok(switch("SYSFORGE_OFFLINE")? || switch("CARGO_NET_OFFLINE")?)
}

/// Reads a variable as cc, cmake and pkg-config read theirs: `NAME_<target>`, then `TARGET_NAME` in a
/// cross build or else `HOST_NAME`, then `NAME`.
pub(crate) fn tool_var(name: &str) -> Result<Option<Variable>> {
    watch_tool_variable(name);
    let plain = setting(name)?;
    if plain.as_ref().is_some_and(|value| value.name() != name) {
        return Ok(plain);
    }
    Ok(setting(&for_machine(name))?.or(plain))
}

fn for_machine(name: &str) -> String {
    format!(
        "{}_{name}",
        if unwatched("TARGET") == unwatched("HOST") {
            "HOST"
        } else {
            "TARGET"
        }
    )
}

/// Watches a variable that cc or pkg-config reads, under each name that they try.
pub(crate) fn watch_tool_variable(name: &str) {
    spellings(name)
        .iter()
        .chain([&for_machine(name)])
        .for_each(|name| cargo::watch_variable(name));
}

/// Exactly this variable, as it is.
pub(crate) fn unwatched(name: &str) -> Option<String> {
    users_own(name)?
        .into_string()
        .ok()
        .filter(|value| !value.is_empty())
}

pub(crate) fn all() -> impl Iterator<Item = (String, OsString)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
}

/// `rdma-core` as it appears in variables: `RDMA_CORE`.
pub(crate) fn upper_name(name: &str) -> String {
    name.to_ascii_uppercase().replace(['-', '.', '+'], "_")
}

/// The variable in which Cargo passes on a key of the crate that has this `links` name.
pub(crate) fn dep_name(links: &str, key: &str) -> String {
    // Unlike in sysforge's own names, a `.` or `+` stays.
    format!("DEP_{}_{key}", links.to_uppercase().replace('-', "_"))
}
