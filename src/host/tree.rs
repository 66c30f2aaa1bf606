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
    /// A user's source tree, without `.git` and target directories. A link that leaves the tree is
    /// followed, because what it leads to must be in the key and in the copy.
    Source,
}

/// Calls `visit` with the full path, the relative path and the kind of each entry, in a fixed
/// order.
pub(crate) fn walk(root: &Path, scope: Scope, visit: Visit<'_>) -> Result<()> {
    // This is a stack in place of recursion, as an archive may be thousands of directories deep.
    let mut unvisited = Vec::new();
    push_entries(root, Path::new(""), 0, &mut unvisited)?;
    while let Some(Unvisited { path, name, depth }) = unvisited.pop() {
        if scope == Scope::Source && fs::is_not_source(&path) {
            continue;
        }
        let mut kind = path.symlink_metadata().at("read", &path)?.file_type();
        let mut depth_below = depth + 1;
        if kind.is_symlink() {
            let target = path.read_link().at("read", &path)?;
            let is_followed =
                scope == Scope::Source && leaves_tree(depth, &target) && path.exists();
            if !is_followed {
                visit(&path, &name, EntryKind::Link(target))?;
                continue;
            }
            refuse_loop(&path)?;
            kind = path.metadata().at("read", &path)?.file_type();
            depth_below = 0;
        }
        if kind.is_dir() {
            visit(&path, &name, EntryKind::Dir)?;
            push_entries(&path, &name, depth_below, &mut unvisited)?;
        } else if kind.is_file() {
            visit(&path, &name, EntryKind::File)?;
        }
    }
    Ok(())
}

struct Unvisited {
    path: PathBuf,
    /// Its path from the root.
    name: PathBuf,
    /// How far its directory is below the root, or below the last link that was followed.
    depth: usize,
}

/// Pushes the entries of `dir`, whose own path from the root is `name`, so that the first is on
/// top.
fn push_entries(dir: &Path, name: &Path, depth: usize, stack: &mut Vec<Unvisited>) -> Result<()> {
    let mut paths = fs::list(dir)?;
    while let Some(path) = paths.pop() {
        let name = name.join(path.file_name().unwrap_or_default());
        stack.push(Unvisited { path, name, depth });
    }
    Ok(())
}

/// Fails if following `link` would never end.
fn refuse_loop(link: &Path) -> Result<()> {
    let target = paths::real(link).at("read", link)?;
    if paths::resolved(link.parent().unwrap_or(link)).starts_with(target) {
        bail!(
            Config,
            "the link {} leads to a directory that holds it; remove the link",
            link.display()
        );
    }
    Ok(())
}

/// Whether a link that lies `depth` directories down may lead out of the tree.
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
    let mut entries = Vec::new();
    let mut files = Vec::new();
    walk(root, scope, &mut |path, name, node| {
        let kind = match node {
            EntryKind::Dir => "dir".to_owned(),
            EntryKind::Link(ref target) => format!("link \"{}\"", shown(target)),
            EntryKind::File if fs::is_executable(path) => "exec".to_owned(),
            EntryKind::File => "file".to_owned(),
        };
        let mut file = None;
        if let EntryKind::File = node {
            file = Some(files.len());
            files.push(path.to_owned());
        }
        let name = shown(name);
        entries.push(Listed { kind, file, name });
        Ok(())
    })?;
    let hashes = hash::of_files(&files)?;
    let mut lines = String::new();
    for Listed { kind, file, name } in entries {
        let _ = match file {
            Some(index) => writeln!(lines, "{kind} {} {name}", hashes[index]),
            None => writeln!(lines, "{kind} {name}"),
        };
    }
    Ok(lines)
}

struct Listed {
    kind: String,
    /// For a file, its place among those that are hashed.
    file: Option<usize>,
    name: String,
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
        // Without links, a copy stands for each. What it leads to may not have been copied yet, so
        // that is taken from the original tree.
        EntryKind::Link(_) => match paths::real(path) {
            Ok(real) => fs::symlink(&real, &to.join(name)),
            Err(_) => Ok(()),
        },
    })
}

/// The bytes in the files at or under `root`.
pub(crate) fn size(root: &Path) -> u64 {
    let mut bytes = 0;
    let mut unread = vec![root.to_owned()];
    while let Some(path) = unread.pop() {
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => unread.extend(fs::children(&path)),
            Ok(metadata) => bytes += metadata.len(),
            Err(_) => {}
        }
    }
    bytes
}
