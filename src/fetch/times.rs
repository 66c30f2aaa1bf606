//! The times of the files in a copied source, which decide what make does.
//!
//! A checkout's own times are accidents, so all files get one, and make takes no shipped file for out
//! of date. But what an earlier make left in the directory must not pass for up to date.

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

fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension()
        .is_some_and(|extension| known.iter().any(|name| extension == *name))
}

/// Whether a compiler or a linker made the file.
fn is_compiled(path: &Path) -> bool {
    let is_machine_code =
        || Signature::of(&binary::start_of(path, 64).unwrap_or_default()).is_some();
    has_extension(path, OBJECTS)
        || has_extension(path, LIBRARIES)
        || (fs::is_executable(path) && is_machine_code())
}

/// In a directory in which a build has run, the names of the files that were changed after it. A file that
/// this build generated from one of them is out of date.
pub(super) fn edited_since_build(root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    tree::walk(root, Scope::Source, &mut |_, name, kind| {
        if matches!(kind, EntryKind::File) {
            files.push(name.to_owned());
        }
        Ok(())
    })?;
    let modified = |name: &PathBuf| {
        root.join(name)
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    };
    let mut sources = BTreeSet::new();
    for name in files.iter().filter(|name| has_extension(name, SOURCES)) {
        sources.insert(stem(name));
    }
    // An object without a source was shipped, and says nothing about a build here.
    let objects = files
        .iter()
        .filter(|name| has_extension(name, OBJECTS) && sources.contains(&stem(name)));
    let Some(built) = objects.filter_map(modified).max() else {
        return Ok(Vec::new());
    };
    Ok(files
        .iter()
        .filter(|name| modified(name) > Some(built) && !is_compiled(&root.join(name)))
        .cloned()
        .collect())
}

fn stem(name: &Path) -> String {
    name.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Gives the files one time. Compiled files get an earlier one, and those in `edited` a later one.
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
