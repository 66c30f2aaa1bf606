//! Whole folders: walking, listing by content, and copying.

use super::{fs, hash, paths};
use crate::error::{At, Result, bail};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(crate) enum EntryKind {
    Dir,
    File,
    Link(PathBuf),
}

type Visit<'a> = &'a mut dyn FnMut(&Path, &Path, EntryKind) -> Result<()>;

/// Which entries of a folder count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// Everything, with links as links.
    All,
    /// A user's source tree: no `.git` and no target folder. A link that leaves the tree stands
    /// for what it leads to, which must be in the key and in the copy.
    Source,
}

/// Whether a [`Scope::Source`] walk passes over this entry.
pub(crate) fn is_not_source(path: &Path) -> bool {
    // Cargo tags only a target folder that it created itself.
    let marks = ["CACHEDIR.TAG", ".rustc_info.json", ".cargo-lock"];
    path.ends_with(".git") || (path.is_dir() && marks.iter().any(|mark| path.join(mark).exists()))
}

/// Calls `visit` with the full path, the relative path and the kind of each entry, in a fixed order.
pub(crate) fn walk(root: &Path, scope: Scope, visit: Visit<'_>) -> Result<()> {
    walk_below(root, Path::new(""), 0, scope, visit)
}

/// `depth` is how far `dir` is below the root, or below the last link that was followed.
fn walk_below(dir: &Path, relative: &Path, depth: usize, scope: Scope, visit: Visit<'_>) -> Result<()> {
    for path in fs::list(dir)? {
        if scope == Scope::Source && is_not_source(&path) {
            continue;
        }
        let name = relative.join(path.file_name().unwrap_or_default());
        let mut kind = path.symlink_metadata().at("read", &path)?.file_type();
        if kind.is_symlink() {
            let target = path.read_link().at("read", &path)?;
            match path.metadata() {
                Ok(metadata) if scope == Scope::Source && leaves_tree(depth, &target) => {
                    let real = paths::real(&path).at("read", &path)?;
                    if paths::real(dir).is_ok_and(|dir| dir.starts_with(&real)) {
                        bail!(Config, "the link {} leads to a folder that holds it; remove the link", path.display());
                    }
                    kind = metadata.file_type();
                }
                _ => {
                    visit(&path, &name, EntryKind::Link(target))?;
                    continue;
                }
            }
        }
        if kind.is_dir() {
            visit(&path, &name, EntryKind::Dir)?;
            walk_below(&path, &name, if path.is_symlink() { 0 } else { depth + 1 }, scope, visit)?;
        } else if kind.is_file() {
            visit(&path, &name, EntryKind::File)?;
        }
    }
    Ok(())
}

fn leaves_tree(depth: usize, target: &Path) -> bool {
    let ups = target.components().filter(|part| *part == std::path::Component::ParentDir).count();
    target.is_absolute() || ups > depth
}

/// One line for each entry: its kind, content and name. Times and owners do not count.
pub(crate) fn listing(root: &Path, scope: Scope) -> Result<String> {
    let shown = |path: &Path| {
        let bytes = path.as_os_str().as_encoded_bytes();
        if cfg!(windows) {
            paths::text(path).as_bytes().escape_ascii().to_string()
        } else {
            bytes.escape_ascii().to_string()
        }
    };
    let mut lines = String::new();
    walk(root, scope, &mut |path, name, node| {
        let content = match node {
            EntryKind::Dir => "dir".to_owned(),
            EntryKind::Link(target) => format!("link \"{}\"", shown(&target)),
            EntryKind::File if fs::is_executable(path) => format!("exec {}", hash::of_file(path)?),
            EntryKind::File => format!("file {}", hash::of_file(path)?),
        };
        let _ = writeln!(lines, "{content} {}", shown(name));
        Ok(())
    })?;
    Ok(lines)
}

/// Copies the contents of `from` over `to`, as writable files.
pub(crate) fn copy(from: &Path, to: &Path, scope: Scope) -> Result<()> {
    fs::create_dir(to)?;
    walk(from, scope, &mut |path, name, node| match node {
        EntryKind::Dir => {
            let dir = to.join(name);
            if dir.is_symlink() {
                fs::remove(&dir)?;
            }
            fs::create_dir(&dir)
        }
        EntryKind::File => fs::copy(path, &to.join(name)),
        EntryKind::Link(target) if fs::HAS_LINKS => fs::symlink(&target, &to.join(name)),
        // What it leads to may not have been copied yet, so the original's is taken.
        EntryKind::Link(_) => paths::real(path).map_or(Ok(()), |real| fs::symlink(&real, &to.join(name))),
    })
}

/// Gives every file one time, so that make takes no shipped file for out of date.
pub(crate) fn level_times(root: &Path) -> Result<()> {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_600_000_000);
    walk(root, Scope::All, &mut |path, _, node| match node {
        EntryKind::File => fs::set_modified(path, time),
        _ => Ok(()),
    })
}

/// The bytes in the files at or under `path`.
pub(crate) fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::children(path).iter().map(|child| size(child)).sum(),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    }
}
