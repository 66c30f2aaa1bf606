//! Paths as build tools want them, and the directories that belong to the system.

use super::env;
use std::io;
use std::path::{Path, PathBuf};

/// What separates the directories in `PATH` and its like.
pub(crate) const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

pub(crate) fn home_dir() -> Option<PathBuf> {
    env::unwatched(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from)
}

/// The directory for the user's caches.
pub fn cache_dir() -> Option<PathBuf> {
    let variable = if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_CACHE_HOME"
    };
    match env::unwatched(variable) {
        Some(dir) if Path::new(&dir).is_absolute() => Some(dir.into()),
        _ => Some(home_dir()?.join(".cache")),
    }
}

/// The path with `/` between its parts, which every tool takes. To most, `\` starts an escape.
pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// A list in the form of `PATH`.
pub(crate) fn list(paths: &[PathBuf]) -> String {
    let mut texts = Vec::new();
    for path in paths {
        texts.push(path.display().to_string());
    }
    texts.join(LIST_SEPARATOR)
}

/// The directories in the variable `name`, which has the form of `PATH`.
pub(crate) fn listed_in(name: &str) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for dir in std::env::split_paths(&env::unwatched(name).unwrap_or_default()) {
        if !dir.as_os_str().is_empty() {
            dirs.push(dir);
        }
    }
    dirs
}

/// The directories in the variable `name` that exist.
pub(crate) fn existing_in(name: &str) -> Vec<PathBuf> {
    let mut dirs = listed_in(name);
    dirs.retain(|dir| dir.exists());
    dirs
}

/// The path without links. On Windows it has no `\\?\` in front, which compilers do not understand.
pub(crate) fn real(path: &Path) -> io::Result<PathBuf> {
    #[cfg(windows)]
    return dunce::canonicalize(path);
    #[cfg(not(windows))]
    path.canonicalize()
}

/// Like `real`, but a path that does not exist stays as it is.
pub fn resolved(path: &Path) -> PathBuf {
    real(path).unwrap_or_else(|_| path.to_owned())
}

/// Whether `path` is among the headers, libraries and programs that the package manager owns.
pub(crate) fn is_packaged(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let below_usr = text.strip_prefix("/usr");
    let Some(relative) = below_usr.unwrap_or(&text).strip_prefix('/') else {
        return false;
    };
    match relative.split('/').next().unwrap_or("") {
        "include" | "lib" | "lib32" | "lib64" | "libexec" | "bin" | "share" => true,
        // Cross compilers have directories such as /usr/aarch64-linux-gnu.
        top => below_usr.is_some() && top.matches('-').count() >= 2,
    }
}

/// Whether the linker and the loader both search `dir` by themselves.
pub(crate) fn is_default_lib_dir(dir: &Path) -> bool {
    let mut dir = resolved(dir);
    // Debian keeps libraries in a subdirectory such as x86_64-linux-gnu.
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    if name.contains("-linux-") {
        dir.pop();
    }
    is_one_of(&dir, &["/lib", "/lib64", "/usr/lib", "/usr/lib64"])
}

/// Whether `dir` is one of the system's own, which tools search without being told.
pub(crate) fn is_default_dir(mut dir: &Path) -> bool {
    if dir.ends_with("pkgconfig") {
        dir = dir.parent().unwrap_or(dir);
    }
    is_default_lib_dir(dir)
        || is_one_of(
            dir,
            &["/", "/usr", "/usr/bin", "/usr/include", "/usr/share"],
        )
}

fn is_one_of(path: &Path, known: &[&str]) -> bool {
    known.iter().any(|known| path == Path::new(known))
}
