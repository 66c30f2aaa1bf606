//! Moving an installed tree, by rewriting the paths that it mentions.

use crate::error::{At, Result};
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{fs, paths};
use crate::platform::NEUTRAL;
use crate::text::escape_for_pc;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Makes `tree`, which lies beside its dependencies under their names, refer to where it is.
pub(crate) fn from_neutral(tree: &Path) -> Result<()> {
    rewrite(tree, &[(Path::new(NEUTRAL), tree.parent().unwrap_or(tree))])
}

/// The directories under `tree` that hold `.pc` files.
pub(crate) fn pkg_config_dirs(tree: &Path) -> Vec<PathBuf> {
    ["*/pkgconfig", "lib/*/pkgconfig"]
        .into_iter()
        .flat_map(|pattern| fs::glob(tree, Path::new(pattern)))
        .collect()
}

/// Replaces each first directory by the second in the text files and links under `tree`.
pub(crate) fn rewrite(tree: &Path, moves: &[(&Path, &Path)]) -> Result<()> {
    tree::walk(tree, Scope::All, &mut |path, _, node| match node {
        EntryKind::Dir => Ok(()),
        EntryKind::File => rewrite_file(path, moves),
        EntryKind::Link(target) => {
            let moved =
                |(from, to): &(&Path, &Path)| Some(to.join(target.strip_prefix(from).ok()?));
            moves
                .iter()
                .find_map(moved)
                .map_or(Ok(()), |target: PathBuf| fs::symlink(&target, path))
        }
    })
}

fn rewrite_file(path: &Path, moves: &[(&Path, &Path)]) -> Result<()> {
    const LARGEST_TEXT: u64 = 4 << 20;
    let mut file = fs::open(path)?;
    let mut bytes = Vec::new();
    file.by_ref()
        .take(512)
        .read_to_end(&mut bytes)
        .at("read", path)?;
    if bytes.contains(&0) || file.metadata().at("read", path)?.len() > LARGEST_TEXT {
        return Ok(());
    }
    file.read_to_end(&mut bytes).at("read", path)?;
    // Paths inside a binary have fixed lengths.
    if bytes.contains(&0) {
        return Ok(());
    }
    let is_pc = path.extension().is_some_and(|extension| extension == "pc");
    let spell = |dir: &Path| {
        if is_pc {
            escape_for_pc(&paths::text(dir))
        } else {
            paths::text(dir)
        }
    };
    let moves: Vec<(String, String)> = moves
        .iter()
        .map(|(from, to)| (spell(from), spell(to)))
        .collect();
    let mut rewritten = Vec::with_capacity(bytes.len());
    let mut push = |text: &str, invalid: &[u8]| {
        let moved = moves
            .iter()
            .fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        rewritten.extend_from_slice(moved.as_bytes());
        rewritten.extend_from_slice(invalid);
    };
    bytes
        .utf8_chunks()
        .for_each(|chunk| push(chunk.valid(), chunk.invalid()));
    if rewritten == bytes {
        Ok(())
    } else {
        fs::write(path, rewritten)
    }
}
