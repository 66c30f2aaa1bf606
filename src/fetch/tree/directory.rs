//! This module hashes and copies a source that is a directory on disk, with its overlays.

use super::times;
use crate::error::{At, Result, bail};
use crate::fields::Fields;
use crate::host::tree::{self, Scope};
use crate::host::{cargo, fs, hash, paths, watches};
use crate::recipe::Directory;
use std::path::{Path, PathBuf};

/// A directory, and what it held when the key was made.
pub(super) struct HashedDirectory {
    directory: Directory,
    hashes: DirectoryHashes,
    /// The files that are newer than a build that has run in the directory.
    edited: Vec<PathBuf>,
}

#[derive(PartialEq)]
struct DirectoryHashes {
    tree: String,
    /// One for each overlay, in the recipe's order.
    overlays: Vec<String>,
}

impl HashedDirectory {
    pub(super) fn read(directory: &Directory) -> Result<Self> {
        let dir = cargo::in_crate(&directory.path);
        if fs::children(&dir).is_empty() {
            let dir = dir.display();
            // With the `source` feature, that command has been run already.
            if directory.is_submodule && !cfg!(feature = "source") {
                bail!(
                    Fetch,
                    "{dir} is empty; run `git submodule update --init --recursive`"
                );
            }
            bail!(
                Fetch,
                "the source directory {dir} is missing or empty; check that the crate's `include` \
                 has it"
            );
        }
        Ok(Self {
            directory: directory.clone(),
            edited: times::edited_since_build(&dir)?,
            hashes: DirectoryHashes::read(directory)?,
        })
    }

    /// Adds what identifies the content to a key's inputs.
    pub(super) fn describe(&self, inputs: &mut Fields) {
        inputs.add("source", format!("tree {}", self.hashes.tree));
        for name in &self.edited {
            inputs.add("newer than its objects", paths::text(name));
        }
        for ((_, to), hash) in self.directory.overlays.iter().zip(&self.hashes.overlays) {
            inputs.add("overlay", format!("{hash} at {}", to.display()));
        }
    }

    /// Makes a copy in the new directory `root`, and fails if the original has changed.
    pub(super) fn copy_to(&self, root: &Path) -> Result<()> {
        let directory = &self.directory;
        tree::copy(&cargo::in_crate(&directory.path), root, Scope::Source)?;
        let real_root = paths::real(root).at("read", root)?;
        for (from, to) in &directory.overlays {
            let to = overlay_destination(&real_root, to)?;
            let from = cargo::in_crate(from);
            if from.is_dir() {
                tree::copy(&from, &to, Scope::Source)?;
            } else {
                fs::copy(&from, &to)?;
            }
        }
        if DirectoryHashes::read(directory)? != self.hashes {
            bail!(
                Fetch,
                "{} changed while it was being copied; build again",
                directory.path.display()
            );
        }
        times::level(root, &self.edited)
    }
}

/// The path of `to` under `root`, unless writing there would leave the tree.
fn overlay_destination(root: &Path, to: &Path) -> Result<PathBuf> {
    if let Some(relative) = fs::below(to) {
        let path = root.join(relative);
        // The overlay may be a directory, so the test is for a file in it.
        if fs::lands_inside(root, &path.join("x")) || path.is_symlink() {
            return Ok(path);
        }
    }
    bail!(
        Config,
        "the overlay's place {} is outside the source tree",
        to.display()
    )
}

impl DirectoryHashes {
    fn read(directory: &Directory) -> Result<Self> {
        let tree = watch_and_hash(&directory.path)?;
        let mut overlays = Vec::new();
        for (from, _) in &directory.overlays {
            overlays.push(watch_and_hash(from)?);
        }
        Ok(Self { tree, overlays })
    }
}

/// The hash of a file or a directory in the crate. Cargo runs the script again when it changes.
fn watch_and_hash(path: &Path) -> Result<String> {
    let path = cargo::in_crate(path);
    watches::watch_tree(&path);
    if path.is_dir() {
        return Ok(hash::of_bytes(tree::listing(&path, Scope::Source)?));
    }
    let mut hash = hash::of_file(&path)?;
    if fs::is_executable(&path) {
        hash += "+x";
    }
    Ok(hash)
}
