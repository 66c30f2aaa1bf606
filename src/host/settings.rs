//! Reading the variables that users set, under their names for the target too.

use super::variable::Variable;
use super::{cargo_config, env, watches};
use crate::error::{Result, bail};

/// The names under which a variable may be set, the most specific first.
fn spellings(name: &str) -> Vec<String> {
    let Some(target) = env::unwatched("TARGET") else {
        return vec![name.to_owned()];
    };
    vec![
        format!("{name}_{target}"),
        format!("{name}_{}", target.replace(['-', '.'], "_")),
        name.to_owned(),
    ]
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
    for spelling in spellings(name) {
        watches::watch_variable(&spelling);
    }
    setting(name)
}

/// Like [`var`], for a setting that has several names. The first that is set counts.
///
/// ```no_run
/// let cuda = sysforge::first_var(["CUDA_HOME", "CUDA_PATH"])?;
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn first_var(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Option<Variable>> {
    let mut first = None;
    // The loop goes on after a find, because Cargo must watch every name.
    for name in names {
        first = first.or(var(name.as_ref())?);
    }
    Ok(first)
}

/// Reads a variable that says how to reach the result, and cannot change it. Cargo does not watch
/// it: that would rerun scripts for nothing, and write any password in it to the target directory.
pub(crate) fn setting(name: &str) -> Result<Option<Variable>> {
    for spelling in spellings(name) {
        let Some(value) = env::users_own(&spelling) else {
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

/// A [`setting`] that is on or off, and off by default.
pub(crate) fn switch(name: &str) -> Result<bool> {
    match setting(name)? {
        Some(value) => value.to_bool(),
        None => Ok(false),
    }
}

/// The settings that [`is_offline`] reads, for messages.
#[cfg(feature = "bundled")]
pub(crate) const OFFLINE_SETTINGS: &str =
    "SYSFORGE_OFFLINE, CARGO_NET_OFFLINE or Cargo's net.offline (unless SYSFORGE_OFFLINE=0)";

/// Whether the user has ruled out the network. Either variable comes before Cargo's files, so that
/// sources can come from a mirror while crates are vendored.
pub(crate) fn is_offline() -> Result<bool> {
    if setting("SYSFORGE_OFFLINE")?.is_some() || setting("CARGO_NET_OFFLINE")?.is_some() {
        return Ok(switch("SYSFORGE_OFFLINE")? || switch("CARGO_NET_OFFLINE")?);
    }
    Ok(cargo_config::get("net.offline").is_some_and(|found| found.value == "true"))
}

/// Reads a variable as cc, cmake and pkg-config read theirs: `NAME_<target>`, then `TARGET_NAME` in
/// a cross build or else `HOST_NAME`, then `NAME`.
pub(crate) fn tool_var(name: &str) -> Result<Option<Variable>> {
    watch_tool_variable(name);
    let found = setting(name)?;
    if let Some(value) = &found
        && value.name() != name
    {
        return Ok(found);
    }
    Ok(setting(&with_machine_prefix(name))?.or(found))
}

fn with_machine_prefix(name: &str) -> String {
    if env::unwatched("TARGET") == env::unwatched("HOST") {
        format!("HOST_{name}")
    } else {
        format!("TARGET_{name}")
    }
}

/// Watches a variable that cc or pkg-config reads, under each name that they try.
pub(crate) fn watch_tool_variable(name: &str) {
    for spelling in spellings(name) {
        watches::watch_variable(&spelling);
    }
    watches::watch_variable(&with_machine_prefix(name));
}
