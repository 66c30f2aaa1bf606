//! Asks the system's pkg-config about a module.
//!
//! The pkg-config crate decides whether a module is there, so that its variables work as users
//! expect. The flags come from running the program, because the crate does not keep their order.

use super::flags::{PcFlags, Wanted};
use super::pc;
use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::program::which;
use crate::host::{env, settings, watches};
use crate::version;
use std::path::Path;

/// Adds a module's flags to `flags`, and returns its version.
pub(super) fn add_module(module: &str, wanted: Wanted, flags: &mut PcFlags) -> Result<String> {
    let (name, range) = pc::split_module(module);
    watch_variables(name);
    let found = installed_version(name, wanted == Wanted::StaticLink)?;
    if !version::satisfies(&found, range)? {
        bail!(NotFound, "{name} is version {found}, and {range} is needed");
    }
    flags.add(words_of(name, wanted)?);
    let dir = command()?.args(["--variable=pcfiledir", name]).read();
    let dir = dir.unwrap_or_default().trim().replace("\\ ", " ");
    watches::watch_installed(&Path::new(&dir).join(format!("{name}.pc")));
    Ok(found)
}

fn watch_variables(module: &str) {
    for name in [
        "PKG_CONFIG",
        "PKG_CONFIG_PATH",
        "PKG_CONFIG_LIBDIR",
        "PKG_CONFIG_SYSROOT_DIR",
        "PKG_CONFIG_ALLOW_CROSS",
    ] {
        settings::watch_tool_variable(name);
    }
    watches::watch_variable(&format!("{}_NO_PKG_CONFIG", env::upper_name(module)));
}

fn installed_version(module: &str, is_static: bool) -> Result<String> {
    let mut config = pkg_config::Config::new();
    config
        .cargo_metadata(false)
        .env_metadata(false)
        .statik(is_static);
    let found = match config.probe(module) {
        Ok(found) => found,
        Err(cause) => {
            note_absence(module);
            bail!(NotFound, "{}", explain(module, &cause));
        }
    };
    if env::unwatched(env::EXPORTED_VARIABLE).is_none() {
        return Ok(found.version);
    }
    // The crate has also searched the directories that `cargo sysforge` exported. Those hold
    // sysforge's own builds, which must not pass for the system's.
    match command()?.args(["--modversion", module]).read() {
        Ok(version) => Ok(version.trim().to_owned()),
        Err(_) => bail!(NotFound, "{}", not_in_path(module)),
    }
}

/// Lets `cargo sysforge build` notice when the module is installed. Cargo cannot watch a file that
/// does not exist.
fn note_absence(module: &str) {
    let mut built_in = String::new();
    if let Ok(command) = command()
        && let Ok(list) = command.args(["--variable=pc_path", "pkg-config"]).read()
    {
        built_in = list;
    }
    let mut lists = vec![built_in];
    for name in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"] {
        if let Ok(Some(list)) = settings::tool_var(name) {
            lists.push(list.as_str().to_owned());
        }
    }
    for list in &lists {
        for dir in std::env::split_paths(list.trim()) {
            watches::note_entry(&dir.join(format!("{module}.pc")));
        }
    }
}

/// A module's flags, in their order.
fn words_of(module: &str, wanted: Wanted) -> Result<Vec<String>> {
    let options: &[&str] = match wanted {
        Wanted::Headers => &["--cflags"],
        Wanted::DynamicLink => &["--cflags", "--libs"],
        Wanted::StaticLink => &["--cflags", "--libs", "--static"],
    };
    // pkgconf escapes each byte of a character by itself, so its output is UTF-8 only once it has
    // been split.
    let output = command()?.args(options).arg(module).output()?.stdout;
    let Some(split) = shlex::bytes::split(&output) else {
        bail!(NotFound, "{module}.pc leaves a quote open");
    };
    let mut words = Vec::new();
    for word in &split {
        words.push(String::from_utf8_lossy(word).into_owned());
    }
    Ok(words)
}

/// pkg-config, as the crate of that name runs it.
fn command() -> Result<Command> {
    let usual = if which("pkg-config").is_some() {
        "pkg-config"
    } else {
        "pkgconf"
    };
    let chosen = settings::tool_var("PKG_CONFIG")?;
    let program = match &chosen {
        Some(program) => program.as_str(),
        None => usual,
    };
    // The inherited search path may have exported directories in it, so only the user's is set.
    let mut command = Command::with_whole_environment(program).env("PKG_CONFIG_PATH", "");
    for name in [
        "PKG_CONFIG_PATH",
        "PKG_CONFIG_LIBDIR",
        "PKG_CONFIG_SYSROOT_DIR",
    ] {
        if let Some(value) = settings::tool_var(name)? {
            command = command.env(name, value.as_str());
        }
    }
    Ok(command
        .env("PKG_CONFIG_ALLOW_SYSTEM_LIBS", "1")
        .env("PKG_CONFIG_ALLOW_SYSTEM_CFLAGS", "1"))
}

fn not_in_path(module: &str) -> String {
    format!("no {module}.pc in pkg-config's search path; PKG_CONFIG_PATH adds to it")
}

/// The crate's errors run to a page, and suggest variables that do not apply here.
fn explain(module: &str, cause: &pkg_config::Error) -> String {
    use pkg_config::Error;
    const CROSS: &str = "pkg-config would answer for the host; \
                         set PKG_CONFIG_SYSROOT_DIR or PKG_CONFIG for the target";
    match cause {
        Error::CrossCompilation => CROSS.to_owned(),
        Error::Command { .. } => "pkg-config is not installed".to_owned(),
        Error::Failure { output, .. } | Error::ProbeFailure { output, .. } => {
            for line in String::from_utf8_lossy(&output.stderr).lines() {
                // This names a module that `module` needs. To pkgconf, the module that was asked
                // for is itself required by `virtual:world`.
                if line.contains("required by") && !line.contains("virtual:world") {
                    return line.to_owned();
                }
            }
            not_in_path(module)
        }
        other => other.to_string().trim().to_owned(),
    }
}
