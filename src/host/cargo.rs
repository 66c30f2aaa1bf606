//! What Cargo tells a build script, and what the script tells Cargo.

use super::{env, journal};
use crate::error::{Result, bail, error};
use crate::text::redact;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub(crate) use super::watches::{
    rerun_next_time, watch_if_quiet, watch_installed, watch_path, watch_program, watch_tree,
    watch_variable,
};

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

/// The folder under `OUT_DIR` that holds one kind of sysforge's files.
pub(crate) fn own_dir(kind: &str) -> Result<PathBuf> {
    Ok(out_dir()?.join("sysforge").join(kind))
}

/// Makes a path absolute, starting at the crate's folder.
pub(crate) fn in_crate(path: &Path) -> PathBuf {
    match env::unwatched("CARGO_MANIFEST_DIR") {
        Some(dir) => Path::new(&dir).join(path),
        None => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
    }
}

/// The values of one of rustc's options in `RUSTFLAGS`, whether joined to it or in the next word.
pub(crate) fn rustflag_values(option: &str) -> Vec<String> {
    let flags = env::unwatched("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let (mut values, mut words) = (Vec::new(), flags.split('\x1f'));
    while let Some(word) = words.next() {
        match word.strip_prefix(option) {
            Some("") => values.extend(words.next().map(str::to_owned)),
            Some(joined) => values.push(joined.trim_start_matches('=').to_owned()),
            None => {}
        }
    }
    values
}

/// The values that `RUSTFLAGS` gives `-C name`. Those of `link-args` count for `link-arg`.
pub(crate) fn codegen_options(name: &str) -> Vec<String> {
    let mut values = Vec::new();
    for option in [rustflag_values("-C"), rustflag_values("--codegen")].concat() {
        match option.split_once('=') {
            Some((given, value)) if given == name => values.push(value.to_owned()),
            Some(("link-args", list)) if name == "link-arg" => {
                values.extend(list.split_whitespace().map(str::to_owned))
            }
            _ => {}
        }
    }
    values
}

/// Whether Cargo is reading standard output.
pub(crate) fn is_build_script() -> bool {
    env::unwatched("OUT_DIR").is_some() && env::unwatched("TARGET").is_some()
}

/// Set for a copy of the script, whose parent is not Cargo.
pub(crate) const RUN_VARIABLE: &str = "SYSFORGE_INTERNAL_RUN";

/// What all the scripts of one run of Cargo have in common, and the next run's do not.
pub(crate) fn run_id() -> String {
    if let Some(inherited) = env::unwatched(RUN_VARIABLE) {
        return inherited;
    }
    #[cfg(unix)]
    let parent = std::os::unix::process::parent_id();
    #[cfg(not(unix))]
    let parent = 0;
    // In a container each run may have the same number, so Linux is asked when the process started.
    let status =
        super::fs::read_text(Path::new(&format!("/proc/{parent}/stat"))).unwrap_or_default();
    let started = status
        .rsplit(')')
        .next()
        .and_then(|fields| fields.split_whitespace().nth(19))
        .unwrap_or("");
    // On Windows, the jobserver has a random name.
    format!(
        "{parent} {started} {}",
        env::unwatched("CARGO_MAKEFLAGS").unwrap_or_default()
    )
}

pub(crate) fn directive(name: &str, value: &str) -> Result<()> {
    if value.contains(['\n', '\r']) {
        bail!(
            Config,
            "cannot pass {value:?} to Cargo as `{name}`: remove the line break"
        );
    }
    println!("cargo::{name}={value}");
    Ok(())
}

/// Shows a warning under Cargo's output. Line breaks in `message` are safe.
///
/// Cargo hides the warnings of git and registry dependencies, so it is also recorded for
/// `cargo sysforge build` and `cargo sysforge doctor`.
///
/// ```
/// sysforge::warn("building without compression");
/// ```
pub fn warn(message: impl AsRef<str>) {
    let message = redact(message.as_ref());
    journal::add_warning(&message);
    for line in message.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        if is_build_script() {
            println!("cargo::warning={line}");
        } else {
            eprintln!("warning: {line}");
        }
    }
}

/// Publishes `DEP_<LINKS>_<KEY>` to the build scripts of crates that depend on this one.
///
/// ```
/// sysforge::metadata("conf", "no-ssl3")?;
/// assert!(sysforge::metadata("conf", "a\ncargo::rustc-link-lib=b").is_err());
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn metadata(key: &str, value: impl AsRef<OsStr>) -> Result<()> {
    assign("metadata", key, value.as_ref())
}

/// Sets a variable that the crate's own code reads with `env!`.
///
/// ```
/// sysforge::rustc_env("FOO_SYS_BACKEND", "epoll")?;
/// assert!(sysforge::rustc_env("A=B", "c").is_err());
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn rustc_env(name: &str, value: impl AsRef<OsStr>) -> Result<()> {
    assign("rustc-env", name, value.as_ref())
}

fn assign(kind: &str, key: &str, value: &OsStr) -> Result<()> {
    if key.is_empty()
        || !key
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
    {
        bail!(
            Config,
            "{key:?} is not a {kind} key; use letters, digits, `_` and `-`"
        );
    }
    let text = value
        .to_str()
        .ok_or_else(|| error!(Config, "Cargo cannot carry {value:?}: it is not UTF-8"))?;
    directive(kind, &format!("{key}={text}"))
}

/// Whether the crate's Cargo feature `name` is on. Unlike with `cfg!`, the name can be computed.
///
/// ```
/// let backends: Vec<&str> = ["epoll", "io-uring"].into_iter().filter(|name| sysforge::feature(name)).collect();
/// ```
pub fn feature(name: &str) -> bool {
    env::unwatched(&format!(
        "CARGO_FEATURE_{}",
        name.to_uppercase().replace('-', "_")
    ))
    .is_some()
}
