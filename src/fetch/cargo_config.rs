//! Cargo's own `http.proxy` and `http.cainfo`. Who needs them for crates needs them for sources too,
//! and Cargo does not pass them to build scripts.

use crate::host::{cargo, env, fs, paths};
use crate::text::json_string;
use std::path::{Path, PathBuf};

pub(super) fn proxy() -> Option<String> {
    // An empty one turns off a proxy from a file further up.
    setting("proxy")
        .map(|(value, _)| value)
        .filter(|value| !value.is_empty())
}

pub(super) fn certificates() -> Option<PathBuf> {
    setting("cainfo").map(|(file, base)| base.join(file))
}

/// The value of `http.KEY`, and the directory at which a relative path in it starts.
fn setting(key: &str) -> Option<(String, PathBuf)> {
    // The directory in which the user ran Cargo.
    let start = env::unwatched("PWD").map(PathBuf::from);
    if let Some(value) = env::unwatched(&format!("CARGO_HTTP_{}", key.to_uppercase())) {
        return Some((value, start.unwrap_or_default()));
    }
    let home = env::unwatched("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(paths::home_dir()?.join(".cargo")));
    // A downloaded crate's own configuration is not the user's.
    let own = Some(cargo::in_crate(Path::new("")))
        .filter(|dir| !home.as_ref().is_some_and(|home| dir.starts_with(home)));
    let starts: Vec<PathBuf> = start
        .into_iter()
        .chain(own)
        .chain(cargo::out_dir())
        .collect();
    for dir in starts
        .iter()
        .flat_map(|start| start.ancestors())
        .map(|dir| dir.join(".cargo"))
        .chain(home)
    {
        let text = ["config", "config.toml"]
            .iter()
            .find_map(|name| fs::read_text(&dir.join(name)).ok());
        if let Some(value) = text.and_then(|text| string_at(&text, &format!("http.{key}"))) {
            return Some((value, dir.with_file_name("")));
        }
    }
    None
}

/// One string of a TOML file. A whole parser would add seconds to every user's first build.
fn string_at(toml: &str, wanted: &str) -> Option<String> {
    let plain = |key: &str| key.replace([' ', '\t', '"', '\''], "");
    let mut table = String::new();
    for line in toml
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
    {
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            table = plain(name) + ".";
        } else if let Some((key, value)) = line.split_once('=') {
            let (key, value) = (table.clone() + &plain(key), value.trim());
            if key == wanted {
                let literal = || Some(value.strip_prefix('\'')?.split_once('\'')?.0.to_owned());
                return json_string(value).or_else(literal);
            }
            if let (Some(inline), Some(rest)) = (
                value.strip_prefix('{'),
                wanted.strip_prefix(&format!("{key}.")),
            ) {
                return string_at(&inline.replace(',', "\n"), rest);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::string_at;

    #[test]
    fn a_key_is_found_in_each_of_its_spellings() {
        for toml in [
            "[net]\nproxy = \"no\"\n[ http ] # c\n# proxy = \"no\"\r\n proxy=\"h:1\" # c\r\n",
            "http.\"proxy\" = 'h:1'",
            "http = { debug = true, proxy = \"h:1\" }",
        ] {
            assert_eq!(
                string_at(toml, "http.proxy").as_deref(),
                Some("h:1"),
                "{toml}"
            );
        }
        assert_eq!(string_at("[env]\nhttp.proxy = 'h:1'", "http.proxy"), None);
    }
}
