//! Build scripts see the `[env]` tables of Cargo's configuration, but subcommands do not. This
//! module reads those tables for the command.

use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// One entry of an `[env]` table.
struct ConfiguredValue {
    value: OsString,
    /// Whether it overrides a variable that is already set.
    is_forced: bool,
}

/// Sets sysforge's variables as a build script would have them, so that both use one store.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn adopt_cargo_env() -> Result<()> {
    let mut variables = BTreeMap::new();
    for dir in config_dirs()? {
        add_variables(&dir, &mut variables)?;
    }
    for (name, configured) in variables {
        if configured.is_forced || env::var_os(&name).is_none() {
            // SAFETY: the caller has no other threads.
            unsafe { env::set_var(name, configured.value) };
        }
    }
    Ok(())
}

/// The directories in which Cargo looks for its configuration, the nearest first.
fn config_dirs() -> Result<Vec<PathBuf>> {
    let here = env::current_dir().context("cannot read the current directory")?;
    let mut dirs: Vec<PathBuf> = here.ancestors().map(|dir| dir.join(".cargo")).collect();
    if let Some(cargo_home) = env::var_os("CARGO_HOME") {
        dirs.push(cargo_home.into());
    } else if let Some(home) = env::home_dir() {
        dirs.push(home.join(".cargo"));
    }
    Ok(dirs)
}

/// Adds the variables that the configuration in `dir` sets, unless a nearer file has set them.
fn add_variables(dir: &Path, variables: &mut BTreeMap<String, ConfiguredValue>) -> Result<()> {
    let files = [dir.join("config"), dir.join("config.toml")];
    let Some(file) = files.iter().find(|file| file.is_file()) else {
        return Ok(());
    };
    let config = read_toml(file).with_context(|| format!("cannot read {}", file.display()))?;
    let Some(table) = config.get("env").and_then(toml::Value::as_table) else {
        return Ok(());
    };
    for (name, setting) in table {
        if !affects_sysforge(name) || variables.contains_key(name) {
            continue;
        }
        // A setting is either a string, or a table with a `value` and options.
        let Some(text) = setting.get("value").unwrap_or(setting).as_str() else {
            continue;
        };
        let is_on = |option: &str| setting.get(option) == Some(&toml::Value::Boolean(true));
        let value = if is_on("relative") {
            dir.with_file_name("").join(text).into()
        } else {
            text.into()
        };
        let is_forced = is_on("force");
        variables.insert(name.clone(), ConfiguredValue { value, is_forced });
    }
    Ok(())
}

fn read_toml(file: &Path) -> Result<toml::Table> {
    Ok(fs::read_to_string(file)?
        .trim_start_matches('\u{feff}')
        .parse()?)
}

fn affects_sysforge(variable: &str) -> bool {
    let starts = ["SYSFORGE_", "SSL_CERT_", "AWS_"];
    starts.iter().any(|start| variable.starts_with(start))
        || variable.to_lowercase().ends_with("_proxy")
}
