//! What a build script tells Cargo, apart from [what to watch](super::watches).

use super::cargo;
use super::events::{self, Event};
use crate::error::{Result, bail};
use crate::text::redact;
use std::ffi::OsStr;

/// Prints `cargo::NAME=VALUE`. A line break would let a user's text start a directive of its own.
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
    show_warning(message.as_ref());
}

fn show_warning(message: &str) {
    let message = redact(message);
    for line in message.split(['\n', '\r']) {
        if line.is_empty() {
            continue;
        }
        if cargo::is_build_script() {
            println!("cargo::warning={line}");
        } else {
            eprintln!("warning: {line}");
        }
    }
    events::emit(&Event::Warning(message));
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
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    if key.is_empty() || !key.bytes().all(is_allowed) {
        bail!(
            Config,
            "{key:?} is not a {kind} key; use letters, digits, `_` and `-`"
        );
    }
    let Some(text) = value.to_str() else {
        bail!(Config, "Cargo cannot carry {value:?}: it is not UTF-8");
    };
    directive(kind, &format!("{key}={text}"))
}
