//! A source with its patches: what identifies it, and making a private copy.

use super::lfs::Pointers;
#[cfg(feature = "source")]
use super::patch::apply as apply_patch;
use super::{Fetcher, times};
use crate::error::{At, Error, ErrorKind, Result, bail, error};
use crate::fields::Fields;
use crate::host::tree::{self, Scope};
use crate::host::{cargo, events, fs, hash, paths, watches};
use crate::recipe::{Archive, Directory, Location, Patch, PatchFile};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A source and its patches. Whatever is on disk has been read, so what is built is what was keyed.
pub(crate) struct SourceTree {
    location: Location,
    /// The hash of a directory and of each overlay.
    content: Vec<String>,
    /// The files of a directory that are newer than a build in it.
    edited: Vec<PathBuf>,
    /// Each patch, with its bytes if it is local.
    patches: Vec<(Patch, Option<Vec<u8>>)>,
}

impl SourceTree {
    pub(crate) fn read(location: &Location, patches: &[Patch], fetcher: &Fetcher) -> Result<Self> {
        let mut edited = Vec::new();
        let content = match location {
            Location::Directory(directory) => {
                let dir = cargo::in_crate(&directory.path);
                if directory.is_submodule && fs::children(&dir).is_empty() {
                    fetcher.initialise_submodule(&dir)?;
                }
                if fs::children(&dir).is_empty() {
                    let advice = "check that the crate's `include` has it";
                    let missing = error!(
                        Fetch,
                        "the source directory {} is missing or empty; {advice}",
                        dir.display()
                    );
                    return Err(missing.lacking(true));
                }
                edited = times::edited_since_build(&dir)?;
                directory_hashes(directory)?
            }
            Location::Archive(archive) if archive.sha256.trim().is_empty() => {
                return Err(unpinned(archive, fetcher));
            }
            _ => Vec::new(),
        };
        let read = |patch: &Patch| match &patch.file {
            PatchFile::Download(_) => Ok((patch.clone(), None)),
            PatchFile::Local(path) => {
                let path = cargo::in_crate(path);
                watches::watch_path(&path);
                Ok((patch.clone(), Some(fs::read(&path)?)))
            }
        };
        let patches = patches.iter().map(read).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            location: location.clone(),
            content,
            edited,
            patches,
        })
    }

    pub(crate) fn is_git(&self) -> bool {
        matches!(self.location, Location::Git(_))
    }

    /// The Git LFS pointers in a copy. An archive is as its makers meant it.
    pub(crate) fn lfs_pointers(&self, root: &Path) -> Result<Pointers> {
        if let Location::Archive(_) = self.location {
            Ok(Pointers::default())
        } else {
            Pointers::in_tree(root)
        }
    }

    /// Adds what identifies the patched source to a key's inputs. Names and URLs do not.
    pub(crate) fn describe(&self, inputs: &mut Fields) -> Result<()> {
        match &self.location {
            Location::Archive(archive) => {
                inputs.add(
                    "source",
                    format!("sha256 {}", crate::digest::parse_sha256(&archive.sha256)?),
                );
                inputs.add_all(
                    "source",
                    (!archive.unpack).then(|| format!("kept as {}", archive.file_name())),
                );
                inputs.add_all(
                    "source",
                    archive.keep_top_dir.then_some("with its top directory"),
                );
            }
            Location::Git(source) => {
                inputs.add(
                    "source",
                    format!("commit {}", crate::digest::parse_commit(&source.commit)?),
                );
                inputs.add_all(
                    "source",
                    (!source.submodules).then_some("without submodules"),
                );
            }
            Location::Directory(directory) => {
                inputs.add("source", format!("tree {}", self.content[0]));
                inputs.add_all(
                    "newer than its objects",
                    self.edited.iter().map(|name| paths::text(name)),
                );
                let overlays = directory.overlays.iter().zip(&self.content[1..]);
                inputs.add_all(
                    "overlay",
                    overlays.map(|((_, to), hash)| format!("{hash} at {}", to.display())),
                );
            }
        }
        for (patch, bytes) in &self.patches {
            let hash = match &patch.file {
                PatchFile::Download(archive) => crate::digest::parse_sha256(&archive.sha256)?,
                PatchFile::Local(_) => hash::of_bytes(bytes.as_deref().unwrap_or_default()),
            };
            inputs.add(
                "patch",
                format!(
                    "{hash} -p{}{}",
                    patch.strip,
                    if patch.may_not_fit { " if it fits" } else { "" }
                ),
            );
        }
        Ok(())
    }

    /// Brings every file that is not on disk yet into the store.
    pub(crate) fn fetch(&self, fetcher: &Fetcher) -> Result<()> {
        match &self.location {
            Location::Archive(archive) => drop(fetcher.archive(archive)?),
            Location::Git(source) => fetcher.git(source, None, &mut |_, _| Ok(()))?,
            Location::Directory(_) => {}
        }
        for (patch, _) in &self.patches {
            if let PatchFile::Download(archive) = &patch.file {
                fetcher.archive(archive)?;
            }
        }
        Ok(())
    }

    /// Makes a pristine, patched copy in the new directory `root`.
    pub(crate) fn copy_to(&self, root: &Path, fetcher: &Fetcher) -> Result<()> {
        match &self.location {
            Location::Archive(archive) => extract(archive, root, fetcher)?,
            Location::Git(source) => fetcher
                .git(source, Some(root), &mut |_, _| Ok(()))
                .and_then(|()| times::level(root, &[]))?,
            Location::Directory(directory) => self.copy_directory(directory, root)?,
        }
        for (patch, local) in &self.patches {
            events::step(&fetcher.library, "patching");
            let mut bytes = local.clone().unwrap_or_default();
            if let PatchFile::Download(archive) = &patch.file {
                fetcher
                    .archive(archive)?
                    .read_to_end(&mut bytes)
                    .at("read", Path::new(&patch.label()))?;
            }
            match apply_patch(&bytes, patch.strip, root) {
                Err(error) if patch.may_not_fit && error.kind() == ErrorKind::Patch => {
                    events::remark(&format!(
                        "{} is built without {}: {error}",
                        fetcher.library,
                        patch.label()
                    ));
                }
                outcome => outcome
                    .map_err(|error| error.context(format!("cannot apply {}: ", patch.label())))?,
            }
        }
        Ok(())
    }

    fn copy_directory(&self, directory: &Directory, root: &Path) -> Result<()> {
        tree::copy(&cargo::in_crate(&directory.path), root, Scope::Source)?;
        let real_root = paths::real(root).at("read", root)?;
        for (from, to) in &directory.overlays {
            let inside = fs::below(to)
                .map(|to| real_root.join(to))
                .filter(|to| fs::lands_inside(&real_root, &to.join("x")) || to.is_symlink());
            let to = inside.ok_or_else(|| {
                error!(
                    Config,
                    "the overlay's place {} is outside the source tree",
                    to.display()
                )
            })?;
            let from = cargo::in_crate(from);
            if from.is_dir() {
                tree::copy(&from, &to, Scope::Source)
            } else {
                fs::copy(&from, &to)
            }?;
        }
        if directory_hashes(directory)? != self.content {
            bail!(
                Fetch,
                "{} changed while it was being copied; build again",
                directory.path.display()
            );
        }
        times::level(root, &self.edited)
    }
}

/// An empty hash is how an author asks for the right one.
fn unpinned(archive: &Archive, fetcher: &Fetcher) -> Error {
    let problem = format!(
        "the SHA-256 of {} is empty in the recipe",
        archive.file_name()
    );
    match fetcher.hash_of_unpinned(archive) {
        Ok(hash) => error!(
            Config,
            "{problem}. If you trust the file that was fetched, use its hash:\n  {hash}"
        ),
        Err(cause) => error!(Config, "{problem}; `sha256sum FILE` prints it.\n{cause}"),
    }
}

fn directory_hashes(directory: &Directory) -> Result<Vec<String>> {
    let hash = |path: &Path| {
        let path = cargo::in_crate(path);
        watches::watch_tree(&path);
        if path.is_dir() {
            return Ok(hash::of_bytes(tree::listing(&path, Scope::Source)?));
        }
        Ok(format!(
            "{}{}",
            hash::of_file(&path)?,
            if fs::is_executable(&path) { "+x" } else { "" }
        ))
    };
    [&directory.path]
        .into_iter()
        .chain(directory.overlays.iter().map(|(from, _)| from))
        .map(|path| hash(path))
        .collect()
}

fn extract(archive: &Archive, root: &Path, fetcher: &Fetcher) -> Result<()> {
    let mut file = fetcher.archive(archive)?;
    let name = archive.file_name();
    if !archive.unpack {
        fs::create_dir(root)?;
        let path = root.join(name);
        return File::create(&path)
            .and_then(|mut copy| std::io::copy(&mut file, &mut copy))
            .map(drop)
            .at("write", &path);
    }
    events::step(&fetcher.library, &format!("unpacking {name}"));
    let unpacked = root.with_extension("unpacked");
    unpack(file, &unpacked, fetcher)
        .map_err(|error| error.context(format!("cannot unpack {name}: ")))?;
    match fs::list(&unpacked)?.as_slice() {
        [top] if top.is_dir() && !top.is_symlink() && !archive.keep_top_dir => {
            fs::rename(top, root)
        }
        _ => fs::rename(&unpacked, root),
    }
}

#[cfg(feature = "archive")]
fn unpack(file: File, root: &Path, fetcher: &Fetcher) -> Result<()> {
    super::unpack::unpack(file, root, fetcher.limits)
}

#[cfg(not(feature = "archive"))]
fn unpack(_file: File, _root: &Path, _fetcher: &Fetcher) -> Result<()> {
    Err(super::feature_off("an archive", "archive"))
}

#[cfg(not(feature = "source"))]
fn apply_patch(_patch: &[u8], _strip: usize, _root: &Path) -> Result<()> {
    Err(super::feature_off("a patch", "source"))
}
