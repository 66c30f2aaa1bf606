//! What Cargo tells a build script.

use super::env;
use crate::error::{Result, error};
use std::path::{Path, PathBuf};

/// A variable that Cargo sets for every build script.
pub(crate) fn required(name: &str) -> Result<String> {
    env::unwatched(name).ok_or_else(|| {
        error!(
            Config,
            "{name} is not set, or is not UTF-8; sysforge runs in a Cargo build script"
        )
    })
}

pub(crate) fn out_dir() -> Result<PathBuf> {
    required("OUT_DIR").map(PathBuf::from)
}

/// The directory under `OUT_DIR` that holds one kind of sysforge's files.
pub(crate) fn own_dir(kind: &str) -> Result<PathBuf> {
    Ok(out_dir()?.join("sysforge").join(kind))
}

/// Makes a path absolute, starting at the crate's directory.
pub(crate) fn in_crate(path: &Path) -> PathBuf {
    match env::unwatched("CARGO_MANIFEST_DIR") {
        Some(dir) => Path::new(&dir).join(path),
        None => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
    }
}

pub(crate) fn crate_name() -> String {
    env::unwatched("CARGO_PKG_NAME").unwrap_or_default()
}

pub(crate) fn crate_version() -> String {
    env::unwatched("CARGO_PKG_VERSION").unwrap_or_default()
}

/// The flags that Cargo gives rustc for the target, from `RUSTFLAGS` or its configuration.
pub(crate) fn rustflags() -> Vec<String> {
    match env::unwatched("CARGO_ENCODED_RUSTFLAGS") {
        Some(flags) => crate::text::strings(flags.split('\x1f')),
        None => Vec::new(),
    }
}

/// The values of one of rustc's options in `RUSTFLAGS`, whether joined to it or in the next word.
pub(crate) fn rustflag_values(option: &str) -> Vec<String> {
    let mut values = Vec::new();
    let mut is_value = false;
    for word in &rustflags() {
        if is_value {
            values.push(word.to_owned());
            is_value = false;
        } else if word == option {
            is_value = true;
        } else if let Some(joined) = word.strip_prefix(option) {
            values.push(joined.trim_start_matches('=').to_owned());
        }
    }
    values
}

/// The values that `RUSTFLAGS` gives `-C name`, which are empty where it stands alone. Those of
/// `link-args` count for `link-arg`.
pub(crate) fn codegen_options(name: &str) -> Vec<String> {
    let mut options = rustflag_values("-C");
    options.append(&mut rustflag_values("--codegen"));
    let mut values = Vec::new();
    for option in options {
        let (given, value) = option.split_once('=').unwrap_or((&option, ""));
        let given = given.replace('_', "-");
        if given == name {
            values.push(value.to_owned());
        } else if given == "link-args" && name == "link-arg" {
            for word in value.split_whitespace() {
                values.push(word.to_owned());
            }
        }
    }
    values
}

/// Whether Cargo is reading standard output. The same code also runs in `cargo sysforge`.
pub(crate) fn is_build_script() -> bool {
    env::unwatched("OUT_DIR").is_some() && env::unwatched("TARGET").is_some()
}

/// Whether the crate's Cargo feature `name` is on. Unlike with `cfg!`, the name can be computed.
///
/// ```
/// let backends: Vec<&str> =
///     ["epoll", "io-uring"].into_iter().filter(|name| sysforge::feature(name)).collect();
/// ```
pub fn feature(name: &str) -> bool {
    let name = name.to_uppercase().replace('-', "_");
    env::unwatched(&format!("CARGO_FEATURE_{name}")).is_some()
}
