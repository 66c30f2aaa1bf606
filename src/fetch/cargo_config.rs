//! This module reads `http.proxy` and `http.cainfo` from Cargo's configuration.
//!
//! Whoever needs them for crates needs them for sources too, but Cargo does not pass them to build
//! scripts, and `cargo config get` is unstable. A whole TOML parser would add seconds to every
//! user's first build, so only the ways to write a one-line string are understood.

use crate::host::{cargo, env, fs, paths};
use crate::text::json_string;
use std::path::{Path, PathBuf};

pub(super) fn proxy() -> Option<String> {
    let proxy = http_setting("proxy")?.value;
    // An empty value turns off the proxy that a file further up has set.
    if proxy.is_empty() { None } else { Some(proxy) }
}

/// The file of additional CA certificates.
pub(super) fn certificates() -> Option<PathBuf> {
    let setting = http_setting("cainfo")?;
    Some(setting.base_dir.join(setting.value))
}

struct CargoSetting {
    value: String,
    /// The directory at which a relative path in the value starts.
    base_dir: PathBuf,
}

/// The value of `http.KEY`.
fn http_setting(key: &str) -> Option<CargoSetting> {
    if let Some(value) = env::unwatched(&format!("CARGO_HTTP_{}", key.to_uppercase())) {
        let base_dir = invocation_dir().unwrap_or_default();
        return Some(CargoSetting { value, base_dir });
    }
    for dir in config_dirs() {
        let text =
            fs::read_text(&dir.join("config")).or_else(|_| fs::read_text(&dir.join("config.toml")));
        if let Ok(text) = text
            && let Some(value) = toml_string(&text, &format!("http.{key}"))
        {
            let base_dir = dir.with_file_name("");
            return Some(CargoSetting { value, base_dir });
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
    // A downloaded crate's own configuration is not the user's.
    let own_crate_dir = match &home {
        Some(home) if crate_dir.starts_with(home) => None,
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

/// The string that the dotted key `wanted` has in a TOML file.
fn toml_string(toml: &str, wanted: &str) -> Option<String> {
    let mut table = String::new();
    for line in toml.lines() {
        let line = line.trim();
        if line.starts_with('#') {
            continue;
        }
        if let Some(header) = line.strip_prefix('[')
            && let Some((name, _)) = header.split_once(']')
        {
            table = bare_key(name) + ".";
        } else if let Some((key, value)) = line.split_once('=') {
            let key = format!("{table}{}", bare_key(key));
            let value = value.trim();
            if key == wanted {
                return unquoted(value);
            }
            if let Some(inline_table) = value.strip_prefix('{')
                && let Some(inner_key) = wanted.strip_prefix(&format!("{key}."))
            {
                return toml_string(&inline_table.replace(',', "\n"), inner_key);
            }
        }
    }
    None
}

fn bare_key(key: &str) -> String {
    key.replace([' ', '\t', '"', '\''], "")
}

/// The string at the start of `value`. TOML writes it as JSON does, or literally in single quotes.
fn unquoted(value: &str) -> Option<String> {
    match value.strip_prefix('\'') {
        Some(literal) => Some(literal.split_once('\'')?.0.to_owned()),
        None => json_string(value),
    }
}

#[cfg(test)]
mod tests {
    use super::toml_string;

    #[test]
    fn a_key_is_found_in_each_of_its_spellings_and_in_no_other_table() {
        const LAYOUTS: &[&str] = &[
            "[net]\nproxy = \"no\"\n[ http ] # c\n# proxy = \"no\"\r\n proxy=VALUE # c\r\n",
            "http.\"proxy\" = VALUE",
            "http = { debug = true, proxy = VALUE }",
        ];
        let mut rng = testkit::Rng(1);
        for _ in 0..500 {
            let mut value = String::new();
            for _ in 0..rng.below(8) {
                value += rng.pick(&["h", ":1", " ", "#", "=", "[", "]", "{", "\\", "\"", "é"]);
            }
            let spelt = match rng.below(2) {
                0 => format!("'{value}'"),
                _ => format!("{value:?}"),
            };
            let toml = rng.pick(LAYOUTS).replace("VALUE", &spelt);
            assert_eq!(toml_string(&toml, "http.proxy"), Some(value), "{toml}");
            assert_eq!(toml_string(&toml, "http.cainfo"), None, "{toml}");
        }
        assert_eq!(toml_string("[env]\nhttp.proxy = 'h:1'", "http.proxy"), None);
    }
}
