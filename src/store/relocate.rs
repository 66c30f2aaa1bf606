//! This module makes an installed tree work in another place, by rewriting the paths that it
//! mentions.

use crate::error::{At, Result};
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{fs, paths};
use crate::platform::NEUTRAL;
use crate::text::escape_for_pc;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A larger file is taken to be data, and is left alone.
const LARGEST_TEXT: u64 = 4 << 20;

/// Makes a copy of a stored prefix refer to where it is. `tree` must be named after its library,
/// and the copies of its dependencies must lie beside it.
pub(crate) fn from_neutral(tree: &Path) -> Result<()> {
    rewrite(tree, &[(Path::new(NEUTRAL), tree.parent().unwrap_or(tree))])
}

/// The directories under `tree` that hold `.pc` files.
pub(crate) fn pkg_config_dirs(tree: &Path) -> Vec<PathBuf> {
    let mut dirs = fs::glob(tree, Path::new("*/pkgconfig"));
    dirs.append(&mut fs::glob(tree, Path::new("lib/*/pkgconfig")));
    dirs
}

/// Replaces the first directory of each pair by the second, in the text files and links in `tree`.
pub(crate) fn rewrite(tree: &Path, moves: &[(&Path, &Path)]) -> Result<()> {
    tree::walk(tree, Scope::All, &mut |path, _, kind| match kind {
        EntryKind::Dir => Ok(()),
        EntryKind::File => rewrite_file(path, moves),
        EntryKind::Link(target) => rewrite_link(path, &target, moves),
    })
}

fn rewrite_link(link: &Path, target: &Path, moves: &[(&Path, &Path)]) -> Result<()> {
    for (from, to) in moves {
        if let Ok(below) = target.strip_prefix(from) {
            return fs::symlink(&to.join(below), link);
        }
    }
    Ok(())
}

fn rewrite_file(path: &Path, moves: &[(&Path, &Path)]) -> Result<()> {
    let Some(bytes) = read_if_text(path)? else {
        return Ok(());
    };
    let mut replacements = Vec::new();
    for (from, to) in moves {
        replacements.push((spelling_in(path, from), spelling_in(path, to)));
    }
    let mut rewritten = Vec::with_capacity(bytes.len());
    // The file may be in another encoding than UTF-8, whose bytes must survive.
    for chunk in bytes.utf8_chunks() {
        let mut text = chunk.valid().to_owned();
        for (from, to) in &replacements {
            text = text.replace(from, to);
        }
        rewritten.extend_from_slice(text.as_bytes());
        rewritten.extend_from_slice(chunk.invalid());
    }
    if rewritten != bytes {
        fs::write(path, rewritten)?;
    }
    Ok(())
}

/// The result is `None` for a binary file, in which a path of another length would break offsets.
fn read_if_text(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut file = fs::open(path)?;
    let mut bytes = Vec::new();
    // Most binary files show a zero byte early, which saves reading the rest.
    let mut start = file.by_ref().take(512);
    start.read_to_end(&mut bytes).at("read", path)?;
    if bytes.contains(&0) || file.metadata().at("read", path)?.len() > LARGEST_TEXT {
        return Ok(None);
    }
    file.read_to_end(&mut bytes).at("read", path)?;
    if bytes.contains(&0) {
        return Ok(None);
    }
    Ok(Some(bytes))
}

/// How `dir` is written in `file`.
fn spelling_in(file: &Path, dir: &Path) -> String {
    if file.extension().is_some_and(|extension| extension == "pc") {
        escape_for_pc(&paths::text(dir))
    } else {
        paths::text(dir)
    }
}
