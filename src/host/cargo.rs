//! What Cargo tells a build script, and the only writer of directives.

use super::{env, locked};
use crate::error::{Result, bail, error};
use crate::text::redact;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// Each `rerun-if` directive, and whether it has been printed.
///
/// Cargo shows all of a failed script's output, so these dozens of lines are held back until the
/// operation has succeeded.
static WATCHES: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());

fn required(name: &str) -> Result<String> {
    env::unwatched(name)
        .ok_or_else(|| error!(Config, "{name} is not set, or is not UTF-8; sysforge runs in a Cargo build script"))
}

pub(crate) fn target() -> Result<String> {
    required("TARGET")
}

pub(crate) fn is_cross() -> Result<bool> {
    Ok(target()? != required("HOST")?)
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

pub(crate) fn watch_variable(name: &str) {
    watch(format!("rerun-if-env-changed={name}"));
}

/// Watches a path, unless that would make the crate dirty for ever: it is missing, or ours.
pub(crate) fn watch_path(path: &Path) {
    if path.exists() && !out_dir().is_ok_and(|out| path.starts_with(out)) {
        watch(format!("rerun-if-changed={}", path.display()));
    }
}

fn watch(directive: String) {
    if !directive.contains(['\n', '\r']) {
        locked(&WATCHES).entry(directive).or_insert(false);
    }
}

fn flush() {
    for (directive, printed) in locked(&WATCHES).iter_mut() {
        if !std::mem::replace(printed, true) {
            println!("cargo::{directive}");
        }
    }
}

/// Ends a public operation, telling Cargo what it read.
pub(crate) fn finish<T>(result: Result<T>) -> Result<T> {
    result.inspect(|_| flush()).map_err(|error| error.carrying(Unflushed(AtomicBool::new(true))))
}

/// Prints the held-back directives when a script recovers from an error and goes on.
pub(crate) struct Unflushed(AtomicBool);

impl Unflushed {
    pub(crate) fn discard(&self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

impl Drop for Unflushed {
    fn drop(&mut self) {
        if *self.0.get_mut() {
            flush();
        }
    }
}

pub(crate) fn directive(name: &str, value: &str) -> Result<()> {
    if value.contains(['\n', '\r']) {
        bail!(Config, "cannot pass {value:?} to Cargo as `{name}`: remove the line break");
    }
    println!("cargo::{name}={value}");
    Ok(())
}

/// Shows a warning under Cargo's output. Line breaks in `message` are safe.
///
/// ```
/// sysforge::warn("building without compression");
/// ```
pub fn warn(message: impl AsRef<str>) {
    let in_script = env::unwatched("OUT_DIR").is_some() && env::unwatched("TARGET").is_some();
    for line in redact(message.as_ref()).split(['\n', '\r']).filter(|line| !line.is_empty()) {
        if in_script {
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
    if key.is_empty() || !key.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-') {
        bail!(Config, "{key:?} is not a metadata key; use letters, digits, `_` and `-`");
    }
    let value = value.as_ref();
    let text = value.to_str().ok_or_else(|| error!(Config, "Cargo cannot carry {value:?}: it is not UTF-8"))?;
    directive("metadata", &format!("{key}={text}"))
}
