//! The `[env]` tables of Cargo's configuration, which build scripts see and subcommands do not.

use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

/// Sets sysforge's variables as a build script would have them, so that both use one store.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn adopt_cargo_env() -> Result<()> {
    let here = env::current_dir().context("cannot read the current directory")?;
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut settings = BTreeMap::new();
    for dir in here.ancestors().map(|dir| dir.join(".cargo")).chain(home) {
        let Some(file) = ["config", "config.toml"]
            .iter()
            .map(|name| dir.join(name))
            .find(|file| file.is_file())
        else {
            continue;
        };
        let text =
            fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let config: toml::Table = text
            .trim_start_matches('\u{feff}')
            .parse()
            .with_context(|| format!("cannot read {}", file.display()))?;
        let variables = config
            .get("env")
            .and_then(toml::Value::as_table)
            .into_iter()
            .flatten();
        for (name, setting) in variables.filter(|(name, _)| {
            ["SYSFORGE_", "SSL_CERT_", "AWS_"]
                .iter()
                .any(|start| name.starts_with(start))
                || name.to_lowercase().ends_with("_proxy")
        }) {
            let is = |key: &str| setting.get(key).and_then(toml::Value::as_bool) == Some(true);
            let Some(value) = setting.get("value").unwrap_or(setting).as_str() else {
                continue;
            };
            let value = if is("relative") {
                dir.with_file_name("").join(value)
            } else {
                value.into()
            };
            // The nearest file wins.
            settings.entry(name.clone()).or_insert((value, is("force")));
        }
    }
    for (name, (value, _)) in settings
        .iter()
        .filter(|(name, (_, force))| *force || env::var_os(name).is_none())
    {
        // SAFETY: the caller has no other threads.
        unsafe { env::set_var(name, value) };
    }
    Ok(())
}
