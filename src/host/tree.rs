//! Whole directories: walking, listing by content, and copying.

use super::{fs, hash, paths};
use crate::error::{At, Result, bail};
use std::fmt::Write;
use std::path::{Path, PathBuf};

pub(crate) enum EntryKind {
    Dir,
    File,
    Link(PathBuf),
}

type Visit<'a> = &'a mut dyn FnMut(&Path, &Path, EntryKind) -> Result<()>;

/// Which entries of a directory count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// Everything, with links as links.
    All,
    /// A user's source tree: no `.git` and no target directory. A link that leaves the tree stands
    /// for what it leads to, which must be in the key and in the copy.
    Source,
}

/// Calls `visit` with the full path, the relative path and the kind of each entry, in a fixed order.
pub(crate) fn walk(root: &Path, scope: Scope, visit: Visit<'_>) -> Result<()> {
    // A stack in place of recursion, as an archive may be thousands of directories deep.
    let mut unvisited = entries(root, Path::new(""), 0)?;
    while let Some(Entry { path, name, depth }) = unvisited.pop() {
        if scope == Scope::Source && fs::is_not_source(&path) {
            continue;
        }
        let mut kind = path.symlink_metadata().at("read", &path)?.file_type();
        if kind.is_symlink() {
            let target = path.read_link().at("read", &path)?;
            match path.metadata() {
                Ok(metadata) if scope == Scope::Source && leaves_tree(depth, &target) => {
                    let real = paths::real(&path).at("read", &path)?;
                    if paths::real(path.parent().unwrap_or(root))
                        .is_ok_and(|dir| dir.starts_with(&real))
                    {
                        bail!(
                            Config,
                            "the link {} leads to a directory that holds it; remove the link",
                            path.display()
                        );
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
            unvisited.extend(entries(
                &path,
                &name,
                if path.is_symlink() { 0 } else { depth + 1 },
            )?);
        } else if kind.is_file() {
            visit(&path, &name, EntryKind::File)?;
        }
    }
    Ok(())
}

struct Entry {
    path: PathBuf,
    /// Its path from the root.
    name: PathBuf,
    /// How far its directory is below the root, or below the last link that was followed.
    depth: usize,
}

/// The entries of `dir`, whose own name is `parent`, with the first one last.
fn entries(dir: &Path, parent: &Path, depth: usize) -> Result<Vec<Entry>> {
    let entry = |path: PathBuf| Entry {
        name: parent.join(path.file_name().unwrap_or_default()),
        path,
        depth,
    };
    Ok(fs::list(dir)?.into_iter().rev().map(entry).collect())
}

fn leaves_tree(depth: usize, target: &Path) -> bool {
    let ups = target
        .components()
        .filter(|part| *part == std::path::Component::ParentDir)
        .count();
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
        EntryKind::Link(_) => {
            paths::real(path).map_or(Ok(()), |real| fs::symlink(&real, &to.join(name)))
        }
    })
}

/// The bytes in the files at or under `path`.
pub(crate) fn size(root: &Path) -> u64 {
    let (mut bytes, mut unread) = (0, vec![root.to_owned()]);
    while let Some(path) = unread.pop() {
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => unread.extend(fs::children(&path)),
            Ok(metadata) => bytes += metadata.len(),
            Err(_) => {}
        }
    }
    bytes
}
