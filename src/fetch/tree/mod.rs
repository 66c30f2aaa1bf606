//! A [`SourceTree`] is a source with its patches. It says what identifies them, and makes a private
//! copy to build in.

// Only `pinned` needs a fetcher.
#![cfg_attr(not(feature = "source"), allow(unused_variables))]

mod directory;
mod lfs;
#[cfg(feature = "source")]
mod pinned;
mod times;

use super::Fetcher;
use crate::digest::{parse_commit, parse_sha256};
use crate::error::{Result, feature_off};
use crate::fields::Fields;
use crate::host::{cargo, fs, hash, watches};
use crate::recipe::{Archive, Git, Location, Patch, PatchFile};
use directory::HashedDirectory;
use lfs::LfsPointers;
use std::path::Path;

/// A source and its patches.
///
/// Local files are read or hashed when the value is made, so that the build uses the same content
/// as its key even if the user edits them meanwhile.
pub(crate) struct SourceTree {
    base: Unpatched,
    patches: Vec<LoadedPatch>,
}

enum Unpatched {
    Archive(Archive),
    Git(Git),
    Directory(HashedDirectory),
}

struct LoadedPatch {
    patch: Patch,
    /// The content of a local patch. It is empty for a patch that is downloaded.
    local_bytes: Vec<u8>,
}

impl SourceTree {
    pub(crate) fn read(location: &Location, patches: &[Patch], fetcher: &Fetcher) -> Result<Self> {
        #[cfg(feature = "source")]
        pinned::prepare(location, fetcher)?;
        let base = match location {
            Location::Archive(archive) => Unpatched::Archive(archive.clone()),
            Location::Git(source) => Unpatched::Git(source.clone()),
            Location::Directory(directory) => {
                Unpatched::Directory(HashedDirectory::read(directory)?)
            }
        };
        let mut loaded = Vec::new();
        for patch in patches {
            loaded.push(LoadedPatch::read(patch)?);
        }
        Ok(Self {
            base,
            patches: loaded,
        })
    }

    pub(crate) fn is_git(&self) -> bool {
        matches!(self.base, Unpatched::Git(_))
    }

    /// The Git LFS pointers in the copy at `root`. An archive is not searched, since it holds
    /// whatever its makers meant to release.
    pub(crate) fn lfs_pointers(&self, root: &Path) -> Result<LfsPointers> {
        match self.base {
            Unpatched::Archive(_) => Ok(LfsPointers::default()),
            _ => LfsPointers::in_tree(root),
        }
    }

    /// Adds what identifies the patched source to a key's inputs. Names and URLs are left out, so
    /// that the same content gives the same key wherever it came from.
    pub(crate) fn describe(&self, inputs: &mut Fields) -> Result<()> {
        match &self.base {
            Unpatched::Archive(archive) => {
                let sha256 = parse_sha256(&archive.sha256)?;
                inputs.add("source", format!("sha256 {sha256}"));
                if !archive.unpack {
                    inputs.add("source", format!("kept as {}", archive.file_name()));
                }
                if archive.keep_top_dir {
                    inputs.add("source", "with its top directory");
                }
            }
            Unpatched::Git(source) => {
                let commit = parse_commit(&source.commit)?;
                inputs.add("source", format!("commit {commit}"));
                if !source.submodules {
                    inputs.add("source", "without submodules");
                }
            }
            Unpatched::Directory(directory) => directory.describe(inputs),
        }
        for LoadedPatch { patch, local_bytes } in &self.patches {
            let hash = match &patch.file {
                PatchFile::Download(archive) => parse_sha256(&archive.sha256)?,
                PatchFile::Local(_) => hash::of_bytes(local_bytes),
            };
            let condition = if patch.may_not_fit { " if it fits" } else { "" };
            inputs.add("patch", format!("{hash} -p{}{condition}", patch.strip));
        }
        Ok(())
    }

    /// How many of its parts are archives, commits or downloaded patches.
    pub(crate) fn download_count(&self) -> usize {
        let mut count = usize::from(!matches!(self.base, Unpatched::Directory(_)));
        for loaded in &self.patches {
            count += usize::from(matches!(loaded.patch.file, PatchFile::Download(_)));
        }
        count
    }

    /// Brings every file that is not on disk yet into the store.
    pub(crate) fn fetch(&self, fetcher: &Fetcher) -> Result<()> {
        self.check_features()?;
        #[cfg(feature = "source")]
        pinned::fetch(self, fetcher)?;
        Ok(())
    }

    /// Makes a pristine, patched copy in the new directory `root`.
    pub(crate) fn copy_to(&self, root: &Path, fetcher: &Fetcher) -> Result<()> {
        self.check_features()?;
        if let Unpatched::Directory(directory) = &self.base {
            directory.copy_to(root)?;
        }
        #[cfg(feature = "source")]
        pinned::extract_and_patch(self, root, fetcher)?;
        Ok(())
    }

    /// Without the `source` feature, only a directory without patches can be copied. Any source can
    /// be described, so that a finished build of it is still found in the store.
    fn check_features(&self) -> Result<()> {
        if cfg!(feature = "source") {
            return Ok(());
        }
        match self.base {
            Unpatched::Archive(_) => Err(feature_off("an archive", "archive")),
            Unpatched::Git(_) => Err(feature_off("a git source", "source")),
            Unpatched::Directory(_) if self.patches.is_empty() => Ok(()),
            Unpatched::Directory(_) => Err(feature_off("a patch", "source")),
        }
    }
}

impl LoadedPatch {
    fn read(patch: &Patch) -> Result<Self> {
        let mut local_bytes = Vec::new();
        if let PatchFile::Local(path) = &patch.file {
            let path = cargo::in_crate(path);
            watches::watch_path(&path);
            local_bytes = fs::read(&path)?;
        }
        Ok(Self {
            patch: patch.clone(),
            local_bytes,
        })
    }
}
