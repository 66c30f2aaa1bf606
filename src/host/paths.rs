//! Paths as people type them, and as build tools want them.

use super::cargo;
use super::command::Command;
use crate::text::{is_name, percent_decode};
use std::io;
use std::path::{Path, PathBuf};

/// What separates the folders in `PATH` and its like.
pub(crate) const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// Why a path in a variable may not be where its author expects. It is empty for an absolute one.
pub(crate) fn relative_hint(typed: &str) -> &'static str {
    if Path::new(typed).has_root() || typed.starts_with("file:") || under_home(typed).is_some() {
        return "";
    }
    if typed.starts_with('~') {
        return " (that home folder is unknown here, so write the path out)";
    }
    " (build scripts run in their own crate's folder, so use an absolute path)"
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
    let text = after_scheme
        .strip_prefix("localhost")
        .filter(|rest| rest.starts_with('/'))
        .unwrap_or(after_scheme);
    // The URL of `C:\a` is `file:///C:/a`.
    let text = if cfg!(windows) && text.get(2..3) == Some(":") {
        &text[1..]
    } else {
        text
    };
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
    if user.is_empty() {
        return Some(home_dir()?.join(rest.trim_start_matches('/')));
    }
    // Only the shell asks every user database, and it expands nothing else in a plain name.
    let ask = || {
        Command::tool("/bin/sh")?
            .args(["-c", &format!("echo ~{user}")])
            .read()
    };
    let home = PathBuf::from(is_name(user).then(ask)?.ok()?.trim_end_matches('\n'));
    home.is_absolute()
        .then(|| home.join(rest.trim_start_matches('/')))
}

pub(crate) fn home_dir() -> Option<PathBuf> {
    super::env::unwatched(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from)
}

/// The folder for the user's caches.
pub fn cache_dir() -> Option<PathBuf> {
    let variable = if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_CACHE_HOME"
    };
    let named = super::env::unwatched(variable)
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute());
    named.or_else(|| Some(home_dir()?.join(".cache")))
}

/// The path with `/` between its parts, which every tool takes. To most, `\` starts an escape.
pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// A list in the form of `PATH`.
pub(crate) fn list(paths: &[PathBuf]) -> String {
    let texts: Vec<String> = paths
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    texts.join(LIST_SEPARATOR)
}

/// The directories in the variable `name`, which has the form of `PATH`.
pub(crate) fn listed_in(name: &str) -> Vec<PathBuf> {
    let list = super::env::unwatched(name).unwrap_or_default();
    std::env::split_paths(&list)
        .filter(|dir| !dir.as_os_str().is_empty())
        .collect()
}

/// Those of them that exist.
pub(crate) fn existing_in(name: &str) -> Vec<PathBuf> {
    listed_in(name)
        .into_iter()
        .filter(|dir| dir.exists())
        .collect()
}

/// The path without links. On Windows it has no `\\?\` in front, which compilers do not understand.
pub(crate) fn real(path: &Path) -> io::Result<PathBuf> {
    #[cfg(windows)]
    return dunce::canonicalize(path);
    #[cfg(not(windows))]
    path.canonicalize()
}

/// [`real`], or the path as it is where it does not exist.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    real(path).unwrap_or_else(|_| path.to_owned())
}

/// Whether `path` is among the headers, libraries and programs that the system's package manager owns.
pub(crate) fn is_packaged(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let below_usr = text.strip_prefix("/usr").unwrap_or(&text);
    let top = below_usr
        .strip_prefix('/')
        .and_then(|rest| rest.split('/').next())
        .unwrap_or("");
    // Cross compilers have folders such as /usr/aarch64-linux-gnu.
    let is_cross_root = below_usr.len() < text.len() && top.matches('-').count() >= 2;
    is_cross_root
        || [
            "include", "lib", "lib32", "lib64", "libexec", "bin", "share",
        ]
        .contains(&top)
}

/// Whether the linker and the loader both search `dir` by themselves.
pub(crate) fn is_default_lib_dir(dir: &Path) -> bool {
    let real = resolved(dir);
    let is_multiarch = super::fs::file_name(&real).contains("-linux-");
    let base = if is_multiarch {
        real.parent().unwrap_or(&real)
    } else {
        &real
    };
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64"]
        .iter()
        .any(|default| base == Path::new(default))
}

/// Whether `dir` is one of the system's own, which tools search without being told.
pub(crate) fn is_default_dir(dir: &Path) -> bool {
    let dir = if dir.ends_with("pkgconfig") {
        dir.parent().unwrap_or(dir)
    } else {
        dir
    };
    is_default_lib_dir(dir)
        || ["/", "/usr", "/usr/bin", "/usr/include", "/usr/share"]
            .iter()
            .any(|default| dir == Path::new(default))
}
