//! Paths as people type them in variables.

use super::{cargo, paths, program};
use crate::text::{is_name, percent_decode};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// Why a typed path may not be where its author expects. It is empty for an absolute path.
pub(crate) fn relative_hint(typed: &str) -> &'static str {
    if Path::new(typed).has_root() || typed.starts_with("file:") || under_home(typed).is_some() {
        ""
    } else if typed.starts_with('~') {
        " (that home directory is unknown here, so write the path out)"
    } else {
        " (build scripts run in their own crate's directory, so use an absolute path)"
    }
}

/// A path as typed: `~`, `~user` and `file://` are understood, and a trailing slash is dropped.
pub fn typed_path(text: &str) -> PathBuf {
    let path = match text.strip_prefix("file://") {
        Some(rest) => path_of_file_url(rest),
        None => under_home(text).unwrap_or_else(|| PathBuf::from(text)),
    };
    cargo::in_crate(&path).components().collect()
}

fn path_of_file_url(after_scheme: &str) -> PathBuf {
    let mut text = after_scheme;
    if text.starts_with("localhost/") {
        text = &text["localhost".len()..];
    }
    // The URL of `C:\a` is `file:///C:/a`.
    if cfg!(windows) && text.get(2..3) == Some(":") {
        text = &text[1..];
    }
    let as_typed = under_home(text).unwrap_or_else(|| PathBuf::from(text));
    // People also put `file://` in front of a path without escaping it.
    let decoded = PathBuf::from(percent_decode(text));
    if !as_typed.exists() && decoded.exists() {
        decoded
    } else {
        as_typed
    }
}

/// `~/a` or `~user/a`, as a shell would expand it.
fn under_home(text: &str) -> Option<PathBuf> {
    let after_tilde = text.strip_prefix('~')?;
    let (user, rest) = after_tilde
        .split_once(std::path::is_separator)
        .unwrap_or((after_tilde, ""));
    let home = if user.is_empty() {
        paths::home_dir()?
    } else {
        home_of(user)?
    };
    Some(home.join(rest.trim_start_matches('/')))
}

/// Another user's home directory. The shell is asked, because it knows every user database, such as
/// a cluster's LDAP.
fn home_of(user: &str) -> Option<PathBuf> {
    // The shell would act on any other character.
    if !is_name(user) {
        return None;
    }
    let mut shell = program::bare("/bin/sh");
    shell.arg("-c").arg(format!("echo ~{user}"));
    let answer = shell.stdout(Stdio::piped()).output().ok()?.stdout;
    let home = PathBuf::from(String::from_utf8_lossy(&answer).trim_end_matches('\n'));
    home.is_absolute().then_some(home)
}
