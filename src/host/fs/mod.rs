//! File operations whose errors name the path.

mod glob;
mod scratch;
mod stamps;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

pub(crate) use glob::glob;
pub(crate) use scratch::{Scratch, hold, is_abandoned, random_name};
pub(crate) use stamps::version;
pub use stamps::{entry_stamp, tree_stamp};
pub(crate) use system::{HAS_LINKS, changed_at, path_from_bytes};
#[cfg(feature = "bundled")]
pub(crate) use system::{share_like, touch};

use super::paths;
use crate::error::{At, Result};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).at("read", path)
}

/// Reads text in any ASCII-compatible encoding, without a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(crate) fn open(path: &Path) -> Result<File> {
    File::open(path).at("open", path)
}

pub(crate) fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at("create", path)
}

fn create_parent(path: &Path) -> Result<()> {
    match path.parent() {
        Some(dir) => create_dir(dir),
        None => Ok(()),
    }
}

/// Writes a file, making its directory first.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_bytes(path, contents.as_ref())
}

fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    create_parent(path)?;
    fs::write(path, bytes).at("write", path)
}

/// Copies what `from` leads to as a new, writable file.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    remove(to)?;
    fs::copy(from, to).at(&format!("copy {} to", from.display()), to)?;
    set_executable(to, is_executable(from))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    fs::rename(from, to).at(&format!("move {} to", from.display()), to)
}

/// Makes or replaces a symbolic link. Where the host has none, `target` must exist, and is copied.
pub(crate) fn symlink(target: &Path, link: &Path) -> Result<()> {
    create_parent(link)?;
    remove(link)?;
    system::symlink(target, link).at("create the link", link)
}

/// Removes a file, link or tree, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let Ok(metadata) = fs::symlink_metadata(path) else {
        return Ok(());
    };
    if !metadata.is_dir() {
        return fs::remove_file(path).at("remove", path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    // Builds sometimes install read-only directories.
    let mut unread = vec![path.to_owned()];
    while let Some(dir) = unread.pop() {
        if !dir.is_symlink() && dir.is_dir() && system::set_mode(&dir, 0o755).is_ok() {
            unread.append(&mut children(&dir));
        }
    }
    fs::remove_dir_all(path).at("remove", path)
}

/// Makes `dir` an empty directory.
pub(crate) fn empty_dir(dir: &Path) -> Result<()> {
    remove(dir)?;
    create_dir(dir)
}

/// Makes a new directory that other users cannot enter.
pub(crate) fn create_private_dir(dir: &Path) -> Result<()> {
    fs::create_dir(dir).at("create", dir)?;
    system::set_mode(dir, 0o700).at("create", dir)
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && system::may_run(path, &metadata))
}

/// Gives a file one of the two usual modes, in both of which its owner may write.
pub(crate) fn set_executable(path: &Path, executable: bool) -> Result<()> {
    system::set_mode(path, if executable { 0o755 } else { 0o644 }).at("set the mode of", path)
}

pub(crate) fn set_modified(path: &Path, time: SystemTime) -> Result<()> {
    let file = system::open_for_times(path).at("set the time of", path)?;
    file.set_modified(time).at("set the time of", path)
}

/// Whether an entry of a source directory is no part of the source: `.git`, a target directory or a
/// store.
pub(crate) fn is_not_source(path: &Path) -> bool {
    if path.ends_with(".git") {
        return true;
    }
    if !path.is_dir() {
        return false;
    }
    // Cargo tags only a target directory that it has created itself, so two of its other files
    // count too.
    for mark in ["CACHEDIR.TAG", ".rustc_info.json", ".cargo-lock"] {
        if path.join(mark).exists() {
            return true;
        }
    }
    // A store tags each of its subdirectories.
    let is_tagged = |dir: &PathBuf| dir.join("CACHEDIR.TAG").exists();
    is_tagged(&path.join("v1")) && children(path).iter().all(is_tagged)
}

/// Whether all of a directory, with what its links lead to, can be read in a moment.
pub(crate) fn is_small(root: &Path) -> bool {
    const MOST_ENTRIES: usize = 5000;
    let mut count = 0;
    let mut unread = vec![root.to_owned()];
    while let Some(dir) = unread.pop() {
        let Ok(entries) = fs::read_dir(dir.as_path()) else {
            continue;
        };
        for entry in entries {
            count += 1;
            if count > MOST_ENTRIES {
                return false;
            }
            if let Ok(entry) = entry
                && entry.file_type().is_ok_and(|kind| !kind.is_file())
            {
                unread.push(entry.path());
            }
        }
    }
    true
}

/// What `dir` holds, sorted by the bytes of the names.
pub(crate) fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(dir).at("list", dir)? {
        names.insert(entry.at("list", dir)?.file_name());
    }
    let mut paths = Vec::new();
    for name in &names {
        paths.push(dir.join(name));
    }
    Ok(paths)
}

/// Like [`list`], but a directory that cannot be read is empty.
pub(crate) fn children(dir: &Path) -> Vec<PathBuf> {
    list(dir).unwrap_or_default()
}

/// The last part of a path, or else an empty text.
pub(crate) fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// `path` without `.` components, if it stays below any directory that it is joined to.
pub(crate) fn below(path: &Path) -> Option<PathBuf> {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            // On Windows, a colon in a name would lead to another drive or into a file's streams.
            Component::Normal(name)
                if !(cfg!(windows) && name.as_encoded_bytes().contains(&b':')) =>
            {
                clean.push(name);
            }
            _ => return None,
        }
    }
    Some(clean)
}

/// Whether a write to `path` lands under `root` after the links among its directories have been
/// followed. `root` must itself be free of links.
pub(crate) fn lands_inside(root: &Path, path: &Path) -> bool {
    for dir in path.ancestors().skip(1) {
        if dir.symlink_metadata().is_ok() {
            return paths::real(dir).is_ok_and(|real| real.starts_with(root));
        }
    }
    false
}
