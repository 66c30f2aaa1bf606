//! This module reads settings from Cargo's configuration. Cargo does not pass them to build
//! scripts, and `cargo config get` is unstable.

use super::{cargo, env, fs, paths};
use crate::text::toml_values;
use std::path::{Path, PathBuf};

/// How many files are read in all, since files may include each other.
const MOST_FILES: usize = 200;

pub(crate) struct CargoSetting {
    pub(crate) value: String,
    /// The directory at which a relative path in the value starts.
    #[cfg_attr(not(feature = "source"), allow(dead_code))] // Only fetching reads a path.
    pub(crate) base_dir: PathBuf,
}

/// The setting with a dotted `key`, such as `http.proxy`, from its variable or else from a file.
pub(crate) fn get(key: &str) -> Option<CargoSetting> {
    if let Some(value) = env::unwatched(&format!("CARGO_{}", env::upper_name(key))) {
        let base_dir = invocation_dir().unwrap_or_default();
        return Some(CargoSetting { value, base_dir });
    }
    // This is a stack, with the file that takes precedence on top.
    let mut unread = Vec::new();
    for dir in config_dirs().iter().rev() {
        for name in ["config", "config.toml"] {
            if dir.join(name).is_file() {
                unread.push(dir.join(name));
                break;
            }
        }
    }
    for _ in 0..MOST_FILES {
        let file = unread.pop()?;
        let dir = file.parent()?;
        for found in toml_values(&fs::read_text(&file).unwrap_or_default()) {
            if found.key == key {
                return Some(CargoSetting {
                    value: found.text,
                    base_dir: dir.with_file_name(""),
                });
            }
            if found.key == "include" || found.key == "include.path" {
                unread.push(dir.join(found.text));
            }
        }
    }
    None
}

/// The directory in which the user ran Cargo.
fn invocation_dir() -> Option<PathBuf> {
    env::unwatched("PWD").map(PathBuf::from)
}

fn cargo_home() -> Option<PathBuf> {
    match env::unwatched("CARGO_HOME") {
        Some(dir) => Some(dir.into()),
        None => Some(paths::home_dir()?.join(".cargo")),
    }
}

/// The directories that may hold a configuration file, the one that takes precedence first.
fn config_dirs() -> Vec<PathBuf> {
    let home = cargo_home();
    let crate_dir = cargo::in_crate(Path::new(""));
    // A downloaded or vendored crate's own configuration is not the user's.
    let own_crate_dir = match &home {
        Some(home) if crate_dir.starts_with(home) => None,
        _ if crate_dir.join(".cargo-checksum.json").exists() => None,
        _ => Some(crate_dir),
    };
    let mut dirs = Vec::new();
    for start in &[invocation_dir(), own_crate_dir, cargo::out_dir().ok()] {
        let Some(start) = start else { continue };
        for dir in start.ancestors() {
            dirs.push(dir.join(".cargo"));
        }
    }
    if let Some(home) = home {
        dirs.push(home);
    }
    dirs
}
