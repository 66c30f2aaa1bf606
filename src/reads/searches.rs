//! What the searches of the shell, the loader, CMake and pkg-config would find on this machine.
//!
//! Each answer covers at least what the real search could find, so it may cost a rebuild but hides nothing.

use super::answers::one_word;
use crate::host::{env, fs, hash, paths};
use crate::text::unique;
use crate::watch::{NAMES_MARK, tools};
use std::path::{Path, PathBuf};

/// The directories below a prefix in which CMake looks for a package's own, and for its file.
const PACKAGE_DIRS: &[&str] = &["", "lib", "lib64", "share", "lib/*-linux-*"];

/// The names in `dir`, in no order. A build script's own sort takes milliseconds for `/usr/lib`.
fn names_in(dir: &Path) -> impl Iterator<Item = String> {
    let entries = dir.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned())
}

fn sorted_answer(mut found: Vec<PathBuf>) -> Option<String> {
    found.sort();
    (!found.is_empty()).then(|| one_word(&found))
}

/// The files that `find_library` could take for the names in `subject`.
pub(super) fn libraries(subject: &str) -> Option<String> {
    let (dir, sought) = subject.rsplit_once(NAMES_MARK)?;
    let sought: Vec<&str> = sought.split('/').collect();
    let mut found = Vec::new();
    for name in names_in(Path::new(dir)) {
        let lower_case = name.to_lowercase();
        let stem = lower_case.strip_prefix("lib").unwrap_or(&lower_case);
        for sought in &sought {
            let suffix = stem
                .strip_prefix(sought)
                .or(lower_case.strip_prefix(sought));
            // A file such as `libz.so.1` is the library for those who only run it.
            if suffix.is_some_and(|suffix| {
                suffix.is_empty() || (suffix.starts_with('.') && !suffix.contains(".so."))
            }) {
                found.push(PathBuf::from(&name));
            }
        }
    }
    sorted_answer(found)
}

/// What `find_package` could take for the names in `subject`, or look into.
pub(super) fn packages(subject: &str) -> Option<String> {
    let (dir, sought) = subject.rsplit_once(NAMES_MARK)?;
    sorted_answer(packages_in(
        Path::new(dir),
        &sought.split('/').collect::<Vec<&str>>(),
    ))
}

fn packages_in(dir: &Path, sought: &[&str]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for name in names_in(dir) {
        let lower_case = name.to_lowercase();
        if lower_case == "cmake" || lower_case == "cps" {
            found.extend(
                packages_in(&dir.join(&name), sought)
                    .iter()
                    .map(|below| Path::new(&name).join(below)),
            );
        } else if sought.iter().any(|sought| lower_case.starts_with(sought)) {
            found.push(PathBuf::from(name));
        }
    }
    found
}

/// CMake looks for packages beside each `bin` on `PATH`. It searches the system's directories in any case, and the
/// questions about those are asked by their paths.
pub(super) fn package_on_path(name: &str) -> Option<String> {
    let mut prefixes = paths::existing_in("PATH");
    for prefix in &mut prefixes {
        if prefix.ends_with("bin") || prefix.ends_with("sbin") {
            prefix.pop();
        }
    }
    let (system, mut found) = (Path::new("/usr"), Vec::new());
    for prefix in unique(prefixes)
        .into_iter()
        .filter(|prefix| prefix.parent().is_some())
    {
        let mut dirs = PACKAGE_DIRS
            .iter()
            .flat_map(|dir| fs::glob(&prefix, Path::new(dir)));
        // The system keeps its place in the list, as the order decides.
        if prefix == system || dirs.any(|dir| !packages_in(&dir, &[name]).is_empty()) {
            found.push(prefix);
        }
    }
    found
        .iter()
        .any(|prefix| prefix != system)
        .then(|| one_word(&found))
}

/// The `.pc` files in `dir` that say that they stand in for another module.
pub(super) fn providers(dir: &Path) -> Option<String> {
    let mut found = Vec::new();
    for name in names_in(dir).filter(|name| name.ends_with(".pc")) {
        let text = fs::read_text(&dir.join(&name)).unwrap_or_default();
        if text
            .lines()
            .any(|line| line.trim_start().starts_with("Provides"))
        {
            found.push(PathBuf::from(format!(
                "{name}:{}",
                &hash::of_bytes(text)[..16]
            )));
        }
    }
    sorted_answer(found)
}

/// Where `PATH` leads for `name`. `/bin` and `/usr/bin` are often one directory.
pub(super) fn program(name: &str) -> Option<PathBuf> {
    let found = tools::behind_launchers(name, &env::unwatched("PATH").unwrap_or_default())?;
    Some(paths::resolved(found.parent()?).join(name))
}

/// The libraries called `name` that the loader would prefer to the system's.
pub(super) fn shared_library(name: &str) -> Option<String> {
    let listed = paths::existing_in("LD_LIBRARY_PATH")
        .into_iter()
        .map(|dir| dir.join(name))
        .find(|file| file.exists());
    if let Some(file) = listed {
        return Some(one_word(&[file]));
    }
    // The loader's cache ends with the paths of its libraries, each followed by a NUL.
    let cache = fs::read_text(Path::new("/etc/ld.so.cache")).unwrap_or_default();
    let files = cache
        .split('\0')
        .filter(|text| text.ends_with(name) && text.starts_with('/'))
        .map(PathBuf::from);
    sorted_answer(
        files
            .filter(|file| file.ends_with(name) && !paths::is_packaged(file))
            .collect(),
    )
}
