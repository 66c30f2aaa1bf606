//! This module reads Cargo's configuration files. Cargo has no stable way to be asked about them,
//! and gives their `[env]` tables to build scripts but not to subcommands.

use anyhow::{Context, Result};
use cargo_platform::{Cfg, Platform};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};
use toml::{Table, Value};

/// All the files that Cargo would read here, those that count for more first.
pub struct CargoConfig {
    files: Vec<ConfigFile>,
}

struct ConfigFile {
    path: PathBuf,
    /// The file in a `.cargo` directory that includes it, or else itself.
    top: PathBuf,
    table: Table,
}

/// An entry of `[env]`. Each of its fields `value`, `force` and `relative` may be from another file.
struct EnvSetting<'a> {
    fields: Table,
    /// The file at which a relative value starts.
    file: &'a ConfigFile,
}

impl ConfigFile {
    /// Where a relative path in a value starts: above the directory that has the file.
    fn resolve(&self, relative: &str) -> PathBuf {
        let base = self.path.ancestors().nth(2).unwrap_or(&self.path);
        base.join(relative)
    }
}

impl CargoConfig {
    pub fn read() -> Result<Self> {
        let here = env::current_dir().context("cannot read the current directory")?;
        let mut dirs = Vec::from_iter(here.ancestors().map(|dir| dir.join(".cargo")));
        match env::var_os("CARGO_HOME") {
            Some(cargo_home) => dirs.push(here.join(cargo_home)),
            None => dirs.extend(env::home_dir().map(|home| home.join(".cargo"))),
        }
        let mut config = Self { files: Vec::new() };
        for dir in dirs {
            let names = [dir.join("config"), dir.join("config.toml")];
            if let Some(file) = names.iter().find(|file| file.is_file()) {
                config.add(file, file)?;
            }
        }
        Ok(config)
    }

    /// Adds a file, and after it those that it includes, of which the last counts most.
    fn add(&mut self, path: &Path, top: &Path) -> Result<()> {
        let real = dunce::canonicalize(path).ok();
        // Cargo itself reports a file that is missing, or that includes itself.
        if real.is_none()
            || self
                .files
                .iter()
                .any(|known| dunce::canonicalize(&known.path).ok() == real)
        {
            return Ok(());
        }
        let table = read_toml(path).with_context(|| format!("cannot read {}", path.display()))?;
        let includes = table.get("include").and_then(Value::as_array).cloned();
        self.files.push(ConfigFile {
            path: path.to_owned(),
            top: top.to_owned(),
            table,
        });
        for include in includes.unwrap_or_default().iter().rev() {
            if let Some(name) = include.get("path").unwrap_or(include).as_str() {
                self.add(&path.with_file_name("").join(name), top)?;
            }
        }
        Ok(())
    }

    /// Sets sysforge's variables as a build script would have them, so that both use one store.
    ///
    /// # Safety
    ///
    /// No other thread may be running.
    pub unsafe fn adopt_env(&self) {
        for (name, setting) in self.env_settings() {
            let Some(text) = setting.fields.get("value").and_then(Value::as_str) else {
                continue;
            };
            let is_on = |option: &str| setting.fields.get(option) == Some(&Value::Boolean(true));
            if affects_sysforge(name) && (is_on("force") || env::var_os(name).is_none()) {
                let value = if is_on("relative") {
                    setting.file.resolve(text)
                } else {
                    text.into()
                };
                // SAFETY: the caller has no other threads.
                unsafe { env::set_var(name, value) };
            }
        }
    }

    fn env_settings(&self) -> BTreeMap<&str, EnvSetting<'_>> {
        let mut settings = BTreeMap::new();
        for file in &self.files {
            let Some(table) = file.table.get("env").and_then(Value::as_table) else {
                continue;
            };
            for (name, typed) in table {
                let fields = Table::new();
                let setting = settings
                    .entry(name.as_str())
                    .or_insert(EnvSetting { fields, file });
                // Among a file and its includes, Cargo remembers the one that it has read first.
                if setting.file.top == file.top {
                    setting.file = file;
                }
                let fields = match typed {
                    Value::Table(fields) => fields.clone(),
                    value => Table::from_iter([("value".to_owned(), value.clone())]),
                };
                for (field, value) in fields {
                    setting.fields.entry(field).or_insert(value);
                }
            }
        }
        settings
    }

    pub fn rustc(&self) -> PathBuf {
        if let Some(program) = env::var_os("RUSTC").or(env::var_os("CARGO_BUILD_RUSTC")) {
            return program.into();
        }
        for file in &self.files {
            match file
                .table
                .get("build")
                .and_then(|build| build.get("rustc")?.as_str())
            {
                Some(program) if program.contains('/') => return file.resolve(program),
                Some(program) => return program.into(),
                None => {}
            }
        }
        "rustc".into()
    }

    /// Whether a `[target]` table that is for `triple`, or for its `cfgs`, has the setting `key`.
    pub fn target_has(&self, triple: &str, cfgs: &[Cfg], key: &str) -> bool {
        for file in &self.files {
            for (name, table) in file
                .table
                .get("target")
                .and_then(Value::as_table)
                .into_iter()
                .flatten()
            {
                let applies = name
                    .parse::<Platform>()
                    .is_ok_and(|platform| platform.matches(triple, cfgs));
                if applies && table.get(key).is_some() {
                    return true;
                }
            }
        }
        false
    }
}

fn read_toml(file: &Path) -> Result<Table> {
    Ok(fs::read_to_string(file)?
        .trim_start_matches('\u{feff}')
        .parse()?)
}

fn affects_sysforge(variable: &str) -> bool {
    let starts = ["SYSFORGE_", "SSL_CERT_", "AWS_"];
    starts.iter().any(|start| variable.starts_with(start))
        || variable.to_lowercase().ends_with("_proxy")
        || variable == "XDG_CACHE_HOME"
}
