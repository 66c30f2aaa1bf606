//! This module lets the command share stored builds, and copy them out of the store.

use super::{Agent, HelperAnswer};
use crate::error::Result;
use crate::fetch::remote::publish::{Pushed, Signer};
use crate::fetch::remote::{Remote, RemoteSession};
use crate::host::fs::{self, Scratch};
use crate::host::tree::{self, Scope};
use crate::platform::NEUTRAL;
use crate::store::entry::EntryDir;
use crate::store::trust::PublicKeys;
use crate::store::{Store, relocate};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

impl Agent {
    /// Uploads a stored build. Unless `replaces` is set, a build of it that the remote has stays.
    pub fn push(
        &self,
        remote: &Remote,
        entry: &EntryDir,
        signer: Option<&dyn Signer>,
        replaces: bool,
    ) -> Result<Pushed> {
        let fetcher = self.fetcher.online();
        let context = format!("cannot push {} to {}: ", entry.id, remote.label());
        RemoteSession::new(remote, &fetcher)?
            .push(entry, signer, replaces)
            .map_err(|error| error.context(context))
    }

    /// Whether the remote has this entry with the same files, and with `signer`'s signature. A
    /// remote that fails counts as not having it.
    pub fn has_signed(
        &self,
        remote: &Remote,
        entry: &EntryDir,
        signer: &dyn Signer,
    ) -> Result<bool> {
        let fetcher = self.fetcher.online();
        let session = RemoteSession::new(remote, &fetcher)?;
        let theirs = session.sound_contents(&session.uploads_of(&entry.id), Some(signer));
        Ok(theirs.contains(&entry.verify()?))
    }

    /// Downloads one of a remote's files for a build script.
    pub fn help_script(&self, remote: &Remote, name: &str, file: &Path) -> Result<HelperAnswer> {
        remote.download_for_script(name, file, &self.fetcher)
    }

    /// Adds a stored build's files to `tree`, as they should be once that is installed at `prefix`.
    /// `names` are all the libraries that share the prefix.
    pub fn merge(
        &self,
        entry: &EntryDir,
        tree: &Path,
        prefix: &Path,
        names: &[String],
    ) -> Result<()> {
        let scratch = Scratch::new(&self.scratch)?;
        let copy = scratch.path();
        entry.copy_prefix(copy)?;
        let mut neutral_prefixes = Vec::new();
        for name in names {
            neutral_prefixes.push(Path::new(NEUTRAL).join(name));
        }
        // The longest is replaced first, because one name may be the start of another.
        neutral_prefixes.sort_by_key(|path| Reverse(path.as_os_str().len()));
        // pkg-config can find the prefix from a file's own place, so that a bundle works wherever
        // it is unpacked.
        for dir in relocate::pkg_config_dirs(copy) {
            let depth = dir.components().count() - copy.components().count();
            let relative = Path::new("${pcfiledir}").join(vec![".."; depth].join("/"));
            replace_prefixes(&dir, &neutral_prefixes, &relative)?;
        }
        replace_prefixes(copy, &neutral_prefixes, prefix)?;
        tree::copy(copy, tree, Scope::All)
    }
}

/// Makes the files in `dir` mention `new` in place of each of `old`.
fn replace_prefixes(dir: &Path, old: &[PathBuf], new: &Path) -> Result<()> {
    let mut moves = Vec::new();
    for from in old {
        moves.push((from.as_path(), new));
    }
    relocate::rewrite(dir, &moves)
}

/// Why `signer` should not sign a stored build. There is no objection if the build was made here,
/// or came with a signature of `signer` or of a key that the user trusts.
pub fn objection_to_signing(
    store: &Store,
    entry: &EntryDir,
    signer: &dyn Signer,
) -> Result<Option<&'static str>> {
    let voucher = store.voucher(&entry.id, entry.manifest()?.content().unwrap_or(""));
    let mut keys = PublicKeys::from_variable()?.unwrap_or_default();
    keys.0.push(signer.public_key());
    Ok(keys.objection_to(voucher))
}

/// Makes `parent/LIBRARY` a usable copy of each entry, unless `parent` is there already.
pub fn lay_out_together(entries: &[EntryDir], parent: &Path) -> Result<()> {
    if parent.exists() {
        return Ok(());
    }
    let scratch = Scratch::among_users_files(parent.parent().unwrap_or(parent))?;
    let all = scratch.path().join("all");
    for entry in entries {
        entry.copy_prefix(&all.join(entry.id.key().library()))?;
    }
    relocate::rewrite(&all, &[(Path::new(NEUTRAL), parent)])?;
    match fs::rename(&all, parent) {
        // Another process has been quicker.
        Err(_) if parent.exists() => Ok(()),
        outcome => outcome,
    }
}
