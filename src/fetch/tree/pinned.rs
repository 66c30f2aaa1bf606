//! This module does the part of a [`SourceTree`]'s work that needs origins, git or patches.

use super::{LoadedPatch, SourceTree, Unpatched, times};
use crate::error::{At, Error, ErrorKind, Result, error, feature_off};
use crate::fetch::{Fetcher, git, patch};
use crate::host::{cargo, events, fs};
use crate::recipe::{Archive, Location, PatchFile};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Makes sure that the source can be identified: a submodule is filled, and an archive has a hash.
pub(super) fn prepare(location: &Location, fetcher: &Fetcher) -> Result<()> {
    match location {
        Location::Directory(directory) if directory.is_submodule => {
            let dir = cargo::in_crate(&directory.path);
            if fs::children(&dir).is_empty() {
                git::initialise_submodule(fetcher, &dir)?;
            }
            Ok(())
        }
        Location::Archive(archive) if archive.sha256.trim().is_empty() => {
            Err(missing_hash(archive, fetcher))
        }
        _ => Ok(()),
    }
}

/// An author leaves the hash empty to be told the right one, so the error names it.
fn missing_hash(archive: &Archive, fetcher: &Fetcher) -> Error {
    let name = archive.file_name();
    let problem = format!("the SHA-256 of {name} is empty in the recipe");
    match fetcher.hash_of_unpinned(archive) {
        Ok(hash) => error!(
            Config,
            "{problem}. If you trust the file that was fetched, use its hash:\n  {hash}"
        ),
        Err(cause) => error!(Config, "{problem}; `sha256sum FILE` prints it.\n{cause}"),
    }
}

/// Brings the archive or the commit, and the patches that are downloaded, into the store. The error
/// names every one that cannot be had.
pub(super) fn fetch(tree: &SourceTree, fetcher: &Fetcher) -> Result<()> {
    let mut errors = Vec::new();
    errors.extend(match &tree.base {
        Unpatched::Archive(archive) => fetcher.archive(archive).err(),
        Unpatched::Git(source) => fetcher.git(source, None, &mut |_, _| Ok(())).err(),
        Unpatched::Directory(_) => None,
    });
    for loaded in &tree.patches {
        if let PatchFile::Download(archive) = &loaded.patch.file {
            errors.extend(fetcher.archive(archive).err());
        }
    }
    Error::combine(errors)
}

/// Puts the files of an archive or a commit in `root`, and applies the patches there. A source that
/// is a directory must have been copied to `root` already.
pub(super) fn extract_and_patch(tree: &SourceTree, root: &Path, fetcher: &Fetcher) -> Result<()> {
    match &tree.base {
        Unpatched::Archive(archive) => extract(archive, root, fetcher)?,
        Unpatched::Git(source) => {
            fetcher.git(source, Some(root), &mut |_, _| Ok(()))?;
            times::level(root, &[])?;
        }
        Unpatched::Directory(_) => {}
    }
    for loaded in &tree.patches {
        apply(loaded, root, fetcher)?;
    }
    Ok(())
}

fn extract(archive: &Archive, root: &Path, fetcher: &Fetcher) -> Result<()> {
    let mut file = fetcher.archive(archive)?;
    let name = archive.file_name();
    if !archive.unpack {
        fs::create_dir(root)?;
        let path = root.join(name);
        let mut copy = File::create(&path).at("write", &path)?;
        io::copy(&mut file, &mut copy).at("write", &path)?;
        return Ok(());
    }
    events::step(&fetcher.library, &format!("unpacking {name}"));
    let unpacked = root.with_extension("unpacked");
    if let Err(error) = unpack(file, &unpacked, fetcher) {
        return Err(error.context(format!("cannot unpack {name}: ")));
    }
    match fs::list(&unpacked)?.as_slice() {
        [top] if top.is_dir() && !top.is_symlink() && !archive.keep_top_dir => {
            fs::rename(top, root)
        }
        _ => fs::rename(&unpacked, root),
    }
}

#[allow(
    unreachable_code,
    unused_variables,
    reason = "a feature picks one line"
)]
fn unpack(file: File, root: &Path, fetcher: &Fetcher) -> Result<()> {
    #[cfg(feature = "archive")]
    return crate::fetch::unpack::unpack(file, root, fetcher.limits);
    Err(feature_off("an archive", "archive"))
}

fn apply(loaded: &LoadedPatch, root: &Path, fetcher: &Fetcher) -> Result<()> {
    let library = &fetcher.library;
    let label = loaded.patch.label();
    events::step(library, "patching");
    let mut bytes = loaded.local_bytes.clone();
    if let PatchFile::Download(archive) = &loaded.patch.file {
        let mut file = fetcher.archive(archive)?;
        file.read_to_end(&mut bytes).at("read", Path::new(&label))?;
    }
    match patch::apply(&bytes, loaded.patch.strip, root) {
        Ok(()) => Ok(()),
        Err(error) if loaded.patch.may_not_fit && error.kind() == ErrorKind::Patch => {
            events::remark(&format!("{library} is built without {label}: {error}"));
            Ok(())
        }
        Err(error) => Err(error.context(format!("cannot apply {label}: "))),
    }
}
