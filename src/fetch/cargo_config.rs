//! This module reads `http.proxy` and `http.cainfo` from Cargo's configuration.
//!
//! Whoever needs them for crates needs them for sources too, but Cargo does not pass them to build
//! scripts, and `cargo config get` is unstable. A whole TOML parser would add seconds to every
//! user's first build, so only the ways to write a one-line string are understood.

use crate::host::command::Command;
use crate::host::{cargo, env, fs, paths};
use crate::text::split_json_string;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// How many files are read in all, since files may include each other.
const MOST_FILES: usize = 200;

/// The answer is kept, since it takes a run of git, and one build may make dozens of requests.
pub(super) fn proxy() -> Option<String> {
    static PROXY: OnceLock<Option<String>> = OnceLock::new();
    PROXY.get_or_init(find_proxy).clone()
}

fn find_proxy() -> Option<String> {
    let proxy = match http_setting("proxy") {
        Some(setting) => setting.value,
        // Cargo falls back on this too.
        None => {
            let git = Command::fetcher("git").args(["config", "--get", "http.proxy"]);
            // Cargo looks at no repository's own configuration.
            git.dir(Path::new("/")).read().ok()?.trim().to_owned()
        }
    };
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
        let text = fs::read_text(&file).unwrap_or_default();
        let text = text.trim_start_matches('\u{feff}');
        let dir = file.parent()?;
        if let Some(value) = toml_string(text, &format!("http.{key}")) {
            let base_dir = dir.with_file_name("");
            return Some(CargoSetting { value, base_dir });
        }
        for name in includes(text) {
            unread.push(dir.join(name));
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
                return Some(split_string(value)?.0);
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

/// The paths in a file's `include`. Those are its only strings, whether it has tables or not.
fn includes(toml: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut table = String::new();
    let mut is_in_array = false;
    for line in toml.lines() {
        let mut rest = line.trim();
        if !is_in_array {
            if let Some((name, _)) = rest
                .strip_prefix('[')
                .and_then(|header| header.split_once(']'))
            {
                table = bare_key(name);
                continue;
            }
            let Some((key, value)) = rest.split_once('=') else {
                continue;
            };
            match (table.as_str(), bare_key(key).as_str()) {
                ("", "include") => is_in_array = true,
                ("[include", "path") => {}
                _ => continue,
            }
            rest = value;
        }
        while let Some(at) = rest.find(['"', '\'', '#', ']']) {
            is_in_array &= !rest[at..].starts_with(']');
            let Some((path, after)) = split_string(&rest[at..]) else {
                break;
            };
            paths.push(path);
            rest = after;
        }
    }
    paths
}

/// The string at the start of `value`, and what follows it. TOML writes a string as JSON does, or
/// literally in single quotes.
fn split_string(value: &str) -> Option<(String, &str)> {
    match value.strip_prefix('\'') {
        Some(literal) => {
            let (text, after) = literal.split_once('\'')?;
            Some((text.to_owned(), after))
        }
        None => split_json_string(value),
    }
}

#[cfg(test)]
mod tests {
    use super::{includes, toml_string};

    #[test]
    fn included_files_are_found_in_order_in_each_spelling() {
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let names = ["a.toml", "../b #].toml", "é=.toml"];
            let paths = Vec::from_iter((0..rng.below(4)).map(|_| rng.pick(&names)));
            let (start, forms, end) = rng.pick(&[
                (
                    "include = [",
                    &[
                        "'@',",
                        " # 'no'\r\n \"@\",\n",
                        "{ path = '@', optional = true },",
                    ][..],
                    "] # 'no'",
                ),
                (
                    "# include = ['no']\n",
                    &[
                        "[[include]]\npath = '@'\n",
                        "[[ include ]]\noptional = true\npath=\"@\" # 'no'\n",
                    ],
                    "",
                ),
            ]);
            let items: String = paths
                .iter()
                .map(|path| rng.pick(forms).replace('@', path))
                .collect();
            let toml =
                format!("{start}{items}{end}\npaths = ['no']\n[env]\ninclude = 'no'\npath = 'no'");
            assert_eq!(includes(&toml), paths, "{toml}");
        }
    }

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
