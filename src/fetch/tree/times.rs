//! This module sets the times of the files in a copied source, which decide what make rebuilds.
//!
//! The times in a checkout are accidents. All files therefore get the same time, so that make does
//! not try to regenerate a file that was shipped. The exception is a directory in which the user
//! has run make: what that build left behind must not pass for up to date.

use crate::error::Result;
use crate::host::binary::{self, Signature};
use crate::host::fs;
use crate::host::tree::{self, EntryKind, Scope};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const OBJECTS: &[&str] = &["o", "obj", "lo"];
const LIBRARIES: &[&str] = &["a", "la", "lib", "so", "dylib", "dll"];
const SOURCES: &[&str] = &["c", "cc", "cpp", "cxx", "C", "s", "S", "f", "f90", "F90"];

/// Gives all files one time, except that compiled files get an earlier one, and the files named in
/// `edited` a later one.
pub(super) fn level(root: &Path, edited: &[PathBuf]) -> Result<()> {
    const HOUR: Duration = Duration::from_secs(3600);
    let usual = SystemTime::UNIX_EPOCH + Duration::from_secs(1_600_000_000);
    tree::walk(root, Scope::All, &mut |path, name, kind| match kind {
        EntryKind::File if is_compiled(path) => fs::set_modified(path, usual - HOUR),
        EntryKind::File if edited.iter().any(|known| known == name) => {
            fs::set_modified(path, usual + HOUR)
        }
        EntryKind::File => fs::set_modified(path, usual),
        _ => Ok(()),
    })
}

/// The names of the files that were changed after the last build in `root`, if one has run there.
/// Whatever that build generated from them is out of date.
pub(super) fn edited_since_build(root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    tree::walk(root, Scope::Source, &mut |_, name, kind| {
        if matches!(kind, EntryKind::File) {
            files.push(name.to_owned());
        }
        Ok(())
    })?;
    let mut edited = Vec::new();
    if let Some(built) = time_of_last_build(root, &files) {
        for name in files {
            let path = root.join(&name);
            if modified(&path) > Some(built) && !is_compiled(&path) {
                edited.push(name);
            }
        }
    }
    Ok(edited)
}

/// The time of the newest object among `files`. An object without a source does not count, because
/// it was shipped and not built here.
fn time_of_last_build(root: &Path, files: &[PathBuf]) -> Option<SystemTime> {
    let mut sources = BTreeSet::new();
    for name in files {
        if has_extension(name, SOURCES) {
            sources.insert(stem(name));
        }
    }
    let mut newest = None;
    for name in files {
        if has_extension(name, OBJECTS) && sources.contains(&stem(name)) {
            newest = newest.max(modified(&root.join(name)));
        }
    }
    newest
}

/// Whether a compiler or a linker made the file.
fn is_compiled(path: &Path) -> bool {
    if has_extension(path, OBJECTS) || has_extension(path, LIBRARIES) {
        return true;
    }
    fs::is_executable(path)
        && Signature::of(&binary::start_of(path, 64).unwrap_or_default()).is_some()
}

fn has_extension(path: &Path, known: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    known.contains(&extension.to_str().unwrap_or_default())
}

fn stem(name: &Path) -> String {
    let stem = name.file_stem().unwrap_or_default();
    stem.to_string_lossy().into_owned()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
