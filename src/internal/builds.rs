//! What the command does with stored builds.

use super::Agent;
use crate::error::Result;
use crate::fetch::git;
use crate::fetch::remote::{Pushed, Remote, RemoteSession, Signer};
use crate::host::fs::{self, Scratch};
use crate::host::tree::{self, Scope};
use crate::platform::NEUTRAL;
use crate::store::trust::PublicKeys;
use crate::store::{Item, ItemKind, Store, entry, relocate};
use std::path::{Path, PathBuf};

impl Agent {
    /// Uploads a stored build. A signed one that the remote has stays, unless `replaces`.
    pub fn push(
        &self,
        remote: &Remote,
        id: &str,
        dir: &Path,
        signer: Option<&dyn Signer>,
        replaces: bool,
    ) -> Result<Pushed> {
        let pushed =
            RemoteSession::new(remote, &self.fetcher.online())?.push(id, dir, signer, replaces);
        pushed.map_err(|error| error.context(format!("cannot push {id} to {}: ", remote.label())))
    }

    /// Whether the remote has this very build, with `signer`'s signature. One that fails does not.
    pub fn has_signed(
        &self,
        remote: &Remote,
        id: &str,
        dir: &Path,
        signer: &dyn Signer,
    ) -> Result<bool> {
        let theirs = RemoteSession::new(remote, &self.fetcher.online())?
            .sound_content(id, Some(signer))
            .unwrap_or(None);
        Ok(theirs.is_some() && theirs.as_deref() == entry::manifest(dir)?.get("files"))
    }

    /// Downloads one of a remote's files for a build script, and returns the exit status that tells it the outcome.
    pub fn help_script(&self, remote: &Remote, name: &str, file: &Path) -> Result<u8> {
        remote.help(name, file, &self.fetcher)
    }

    /// Checks an item of the store.
    pub fn verify(&self, item: &Item) -> Result<()> {
        match item
            .id
            .strip_prefix("git-")
            .and_then(|rest| rest.strip_suffix(".pack"))
        {
            Some(commit) if item.kind == ItemKind::Download => {
                git::verify_pack(&self.scratch, &fs::open(&item.path)?, commit)
            }
            _ => item.verify(),
        }
    }

    /// Adds a stored build's files to `tree`, as they should be when that is installed at `prefix`.
    /// `names` are all the libraries that share the prefix.
    pub fn merge(
        &self,
        id: &str,
        dir: &Path,
        tree: &Path,
        prefix: &Path,
        names: &[String],
    ) -> Result<()> {
        let scratch = Scratch::new(&self.scratch)?;
        let copy = scratch.path();
        tree::copy(&dir.join("prefix"), copy, Scope::All)?;
        entry::check(dir, id, copy)?;
        let mut neutral: Vec<PathBuf> = names
            .iter()
            .map(|name| Path::new(NEUTRAL).join(name))
            .collect();
        // One name may be the start of another.
        neutral.sort_by_key(|path| std::cmp::Reverse(path.as_os_str().len()));
        let moves = |to: &Path| {
            neutral
                .iter()
                .map(|from| (from.clone(), to.to_owned()))
                .collect::<Vec<(PathBuf, PathBuf)>>()
        };
        // pkg-config can find the prefix from a file's own place, so a bundle works wherever it is unpacked.
        let pc_dirs = relocate::pkg_config_dirs(copy).into_iter();
        let relative = |dir: PathBuf| {
            let depth = dir
                .strip_prefix(copy)
                .map_or(0, |below| below.components().count());
            (
                dir,
                moves(&Path::new("${pcfiledir}").join(vec![".."; depth].join("/"))),
            )
        };
        for (dir, moves) in pc_dirs
            .map(relative)
            .chain([(copy.to_owned(), moves(prefix))])
        {
            relocate::rewrite(
                &dir,
                &moves
                    .iter()
                    .map(|(from, to)| (from.as_path(), to.as_path()))
                    .collect::<Vec<(&Path, &Path)>>(),
            )?;
        }
        tree::copy(copy, tree, Scope::All)
    }
}

/// Why `signer` should not answer for a stored build, unless it was made here or came with a signature that the user trusts.
pub fn objection_to_signing(
    store: &Store,
    id: &str,
    dir: &Path,
    signer: &dyn Signer,
) -> Result<Option<&'static str>> {
    let voucher = store.voucher(id, entry::manifest(dir)?.get("files").unwrap_or(""));
    Ok(PublicKeys::listed_and(signer.public_key())?.objection_to(voucher.as_deref()))
}

/// Makes `parent/NAME` a usable copy of each stored build, given by its name, id and directory, unless `parent` is there already.
pub fn lay_out_together(builds: &[(&str, &str, PathBuf)], parent: &Path) -> Result<()> {
    if parent.exists() {
        return Ok(());
    }
    let scratch = Scratch::among_users_files(parent.parent().unwrap_or(parent))?;
    let all = scratch.path().join("all");
    for (name, id, dir) in builds {
        tree::copy(&dir.join("prefix"), &all.join(name), Scope::All)?;
        entry::check(dir, id, &all.join(name))?;
    }
    relocate::rewrite(&all, &[(Path::new(NEUTRAL), parent)])?;
    // Another process may have been quicker.
    fs::rename(&all, parent).or_else(|error| if parent.exists() { Ok(()) } else { Err(error) })
}
