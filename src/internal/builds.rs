//! What the command does with stored builds.

use super::Agent;
use crate::error::{Result, error};
use crate::fetch::git;
use crate::fetch::remote::Remote;
use crate::host::fs::{self, Scratch};
use crate::host::tree::{self, Scope};
use crate::platform::NEUTRAL;
use crate::store::{Item, ItemKind, entry, relocate};
use std::path::{Path, PathBuf};

impl Agent {
    /// Uploads a stored build to `SYSFORGE_REMOTE_CACHE`.
    pub fn push(&self, id: &str, dir: &Path) -> Result<()> {
        let remote =
            Remote::from_variable()?.ok_or_else(|| error!(Config, "set SYSFORGE_REMOTE_CACHE to a folder or URL"))?;
        remote
            .put(id, dir, &self.fetcher)
            .map_err(|error| error.context(format!("cannot push {id} to {}: ", remote.label())))
    }

    /// Checks an item of the store.
    pub fn verify(&self, item: &Item) -> Result<()> {
        match item.id.strip_prefix("git-").and_then(|rest| rest.strip_suffix(".pack")) {
            Some(commit) if item.kind == ItemKind::Download => {
                git::verify_pack(&self.scratch, &fs::open(&item.path)?, commit)
            }
            _ => item.verify(),
        }
    }

    /// Adds a stored build's files to `tree`, as they should be when that is installed at `prefix`.
    /// `names` are all the libraries that share the prefix.
    pub fn merge(&self, id: &str, dir: &Path, tree: &Path, prefix: &Path, names: &[String]) -> Result<()> {
        let scratch = Scratch::new(&self.scratch)?;
        let copy = scratch.path();
        tree::copy(&dir.join("prefix"), copy, Scope::All)?;
        entry::check(dir, id, copy)?;
        let mut neutral: Vec<PathBuf> = names.iter().map(|name| Path::new(NEUTRAL).join(name)).collect();
        // One name may be the start of another.
        neutral.sort_by_key(|path| std::cmp::Reverse(path.as_os_str().len()));
        let moves =
            |to: &Path| neutral.iter().map(|from| (from.clone(), to.to_owned())).collect::<Vec<(PathBuf, PathBuf)>>();
        // pkg-config can find the prefix from a file's own place, so a bundle works wherever it is unpacked.
        let pc_dirs = relocate::pkg_config_dirs(copy).into_iter();
        let relative = |dir: PathBuf| {
            let depth = dir.strip_prefix(copy).map_or(0, |below| below.components().count());
            (dir, moves(&Path::new("${pcfiledir}").join(vec![".."; depth].join("/"))))
        };
        for (dir, moves) in pc_dirs.map(relative).chain([(copy.to_owned(), moves(prefix))]) {
            relocate::rewrite(
                &dir,
                &moves.iter().map(|(from, to)| (from.as_path(), to.as_path())).collect::<Vec<(&Path, &Path)>>(),
            )?;
        }
        tree::copy(copy, tree, Scope::All)
    }
}
