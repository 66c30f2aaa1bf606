//! Paths as people type them, and as build tools want them.

use super::cargo;
use std::io;
use std::path::{Path, PathBuf};

/// What separates the folders in `PATH` and its like.
pub(crate) const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// Why a relative path in a variable may not be where its author expects.
pub(crate) fn relative_hint(typed: &str) -> &'static str {
    if Path::new(typed).has_root() || typed.starts_with('~') || typed.starts_with("file:") {
        return "";
    }
    " (build scripts run in their own crate's folder, so use an absolute path)"
}

/// A path as typed: `~` and `file://` are understood, and a trailing slash is dropped.
pub(crate) fn typed_path(text: &str) -> PathBuf {
    let text = match text.strip_prefix("file://") {
        // The URL of `C:\a` is `file:///C:/a`.
        Some(rest) if cfg!(windows) && rest.get(2..3) == Some(":") => &rest[1..],
        Some(rest) => rest,
        None => text,
    };
    let path = match (Path::new(text).strip_prefix("~"), home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => cargo::in_crate(Path::new(text)),
    };
    path.components().collect()
}

fn home_dir() -> Option<PathBuf> {
    super::env::unwatched(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from)
}

/// The folder for the user's caches.
pub fn cache_dir() -> Option<PathBuf> {
    let variable = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
    let named = super::env::unwatched(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
    named.or_else(|| Some(home_dir()?.join(".cache")))
}

/// The path with `/` between its parts, which every tool takes. To most, `\` starts an escape.
pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A list in the form of `PATH`.
pub(crate) fn list(paths: &[PathBuf]) -> String {
    let texts: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    texts.join(LIST_SEPARATOR)
}

/// The path without links. On Windows it has no `\\?\` in front, which compilers do not understand.
pub(crate) fn real(path: &Path) -> io::Result<PathBuf> {
    #[cfg(windows)]
    return dunce::canonicalize(path);
    #[cfg(not(windows))]
    path.canonicalize()
}

/// Whether the linker and the loader both search `dir` by themselves.
pub(crate) fn is_default_lib_dir(dir: &Path) -> bool {
    let real = real(dir).unwrap_or_else(|_| dir.to_owned());
    let is_multiarch = super::fs::file_name(&real).contains("-linux-");
    let base = if is_multiarch { real.parent().unwrap_or(&real) } else { &real };
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|default| base == Path::new(default))
}

/// Whether `dir` is one of the system's own, which tools search without being told.
pub(crate) fn is_default_dir(dir: &Path) -> bool {
    let dir = if dir.ends_with("pkgconfig") { dir.parent().unwrap_or(dir) } else { dir };
    is_default_lib_dir(dir)
        || ["/", "/usr", "/usr/bin", "/usr/include", "/usr/share"].iter().any(|default| dir == Path::new(default))
}
