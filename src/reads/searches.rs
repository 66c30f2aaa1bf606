//! What the searches of the shell, the dynamic loader, CMake and pkg-config would find here.
//!
//! Some of these searches list a directory such as `/usr/lib`, which is alike on no two machines.
//! Others follow a variable such as `PATH`, which the watcher cannot see being read. So a read set
//! asks what the search would find, and the functions here imitate it. Each finds at least what the
//! real search could, so an inexact answer may cost a rebuild but hides no change.
//!
//! A result of `None` means that the search finds nothing.

use super::fact::one_word;
use crate::host::{env, fs, hash, paths};
use crate::text::unique;
use crate::watch::{NAMES_MARK, tools};
use std::path::{Path, PathBuf};

/// The directories below a prefix in which CMake looks for a package's directory or its file.
const PACKAGE_DIRS: &[&str] = &["", "lib", "lib64", "share", "lib/*-linux-*"];

/// The names in `dir`, unsorted. In a build script, sorting `/usr/lib` would take milliseconds.
fn names_in(dir: &Path) -> Vec<String> {
    let mut names = Vec::new();
    if let Ok(entries) = dir.read_dir() {
        for entry in entries.flatten() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names
}

fn sorted_answer(mut found: Vec<PathBuf>) -> Option<String> {
    if found.is_empty() {
        return None;
    }
    found.sort();
    Some(one_word(&found))
}

/// The files that CMake's `find_library` could take. `subject` is `DIRECTORY//NAME/NAME`.
pub(super) fn libraries(subject: &str) -> Option<String> {
    let (dir, sought) = subject.rsplit_once(NAMES_MARK)?;
    let sought: Vec<&str> = sought.split('/').collect();
    let mut found = Vec::new();
    for name in names_in(Path::new(dir)) {
        let lower_case = name.to_lowercase();
        let stem = lower_case.strip_prefix("lib").unwrap_or(&lower_case);
        for library in &sought {
            let suffix = stem
                .strip_prefix(library)
                .or(lower_case.strip_prefix(library));
            if suffix.is_some_and(is_linkable_suffix) {
                found.push(PathBuf::from(&name));
            }
        }
    }
    sorted_answer(found)
}

/// Whether CMake may take a file whose name has `suffix` after the library's name. It passes over
/// a versioned file such as `libz.so.1`, which serves only to run programs.
fn is_linkable_suffix(suffix: &str) -> bool {
    suffix.is_empty() || (suffix.starts_with('.') && !suffix.contains(".so."))
}

/// The entries that CMake's `find_package` could take or look into. `subject` is
/// `DIRECTORY//NAME/NAME`.
pub(super) fn packages(subject: &str) -> Option<String> {
    let (dir, sought) = subject.rsplit_once(NAMES_MARK)?;
    let sought: Vec<&str> = sought.split('/').collect();
    sorted_answer(packages_in(Path::new(dir), &sought))
}

/// The entries of `dir`, and of its `cmake` and `cps` directories, that start with a sought name.
fn packages_in(dir: &Path, sought: &[&str]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for name in names_in(dir) {
        let lower_case = name.to_lowercase();
        if lower_case == "cmake" || lower_case == "cps" {
            for below in packages_in(&dir.join(&name), sought) {
                found.push(Path::new(&name).join(below));
            }
        } else if sought.iter().any(|sought| lower_case.starts_with(sought)) {
            found.push(PathBuf::from(name));
        }
    }
    found
}

/// The installations on `PATH` that may have the CMake package `name`, in their order.
///
/// CMake looks for packages beside each `bin` directory on `PATH`. It searches `/usr` in any case,
/// and other questions cover that by path. So `/usr` alone counts as nothing here.
pub(super) fn package_on_path(name: &str) -> Option<String> {
    let mut prefixes = paths::existing_in("PATH");
    for prefix in &mut prefixes {
        if prefix.ends_with("bin") || prefix.ends_with("sbin") {
            prefix.pop();
        }
    }
    let mut found = Vec::new();
    let mut is_found_outside_usr = false;
    for prefix in unique(prefixes) {
        if prefix == Path::new("/usr") {
            // The first match wins, so it matters which installations come before `/usr`.
            found.push(prefix);
        } else if prefix.parent().is_some() && may_have_package(&prefix, name) {
            found.push(prefix);
            is_found_outside_usr = true;
        }
    }
    is_found_outside_usr.then(|| one_word(&found))
}

fn may_have_package(prefix: &Path, name: &str) -> bool {
    for pattern in PACKAGE_DIRS {
        for dir in fs::glob(prefix, Path::new(pattern)) {
            if !packages_in(&dir, &[name]).is_empty() {
                return true;
            }
        }
    }
    false
}

/// The `.pc` files in `dir` that stand in for another module, each as `NAME:HASH`.
pub(super) fn providers(dir: &Path) -> Option<String> {
    let mut found = Vec::new();
    for name in names_in(dir) {
        if !name.ends_with(".pc") {
            continue;
        }
        let text = fs::read_text(&dir.join(&name)).unwrap_or_default();
        let mut lines = text.lines();
        if lines.any(|line| line.trim_start().starts_with("Provides")) {
            let hash = hash::of_bytes(text);
            found.push(PathBuf::from(format!("{name}:{}", &hash[..16])));
        }
    }
    sorted_answer(found)
}

/// Where `PATH` leads for `name`. Links in the directory are resolved, because `/bin` and
/// `/usr/bin` are often the same directory.
pub(super) fn program(name: &str) -> Option<PathBuf> {
    let found = tools::behind_launchers(name, &env::unwatched("PATH").unwrap_or_default())?;
    Some(paths::resolved(found.parent()?).join(name))
}

/// The shared libraries called `name` that the loader would prefer to the system's.
pub(super) fn shared_library(name: &str) -> Option<String> {
    for dir in paths::existing_in("LD_LIBRARY_PATH") {
        let file = dir.join(name);
        if file.exists() {
            return Some(one_word(&[file]));
        }
    }
    // The loader's cache ends with the paths of its libraries, each followed by a NUL.
    let cache = fs::read_text(Path::new("/etc/ld.so.cache")).unwrap_or_default();
    let mut found = Vec::new();
    for text in cache.split('\0') {
        // Comparing text is much quicker than comparing paths, and rules out nearly all entries.
        if !text.ends_with(name) || !text.starts_with('/') {
            continue;
        }
        let file = Path::new(text);
        if file.ends_with(name) && !paths::is_packaged(file) {
            found.push(file.to_owned());
        }
    }
    sorted_answer(found)
}
