//! This module obtains git commits, each as one pack, together with their submodules.

use super::obtain;
use super::wanted::{OriginPlace, Wanted};
use crate::digest::parse_commit;
use crate::error::{Result, bail};
use crate::fetch::Fetcher;
use crate::fetch::git::{Repository, pack_name};
use crate::recipe::Git;
use std::fs::File;
use std::path::Path;

impl Fetcher {
    /// Obtains the commit and its submodules, and hands each pack to `keep` with its name.
    /// With a `tree`, their files are checked out in that directory.
    pub(crate) fn git(
        &self,
        source: &Git,
        tree: Option<&Path>,
        keep: &mut dyn FnMut(&str, File) -> Result<()>,
    ) -> Result<()> {
        let commit = parse_commit(&source.commit)?;
        let wanted = Wanted {
            id: pack_name(&commit),
            file_name: pack_name(&commit),
            pin: format!("the commit {commit}"),
            upstream: vec![OriginPlace::Git(source.clone())],
            debian: None,
            from_user: source.from_user,
        };
        // A pack is checked by loading it. That is slow, so the repository is kept.
        let mut loaded = None;
        let pack = obtain(self, &wanted, &mut |pack, _| {
            let repository = Repository::new(&self.state_dir, &commit)?;
            if let Err(error) = repository.load(pack) {
                return Err(error.context("it does not hold that commit: "));
            }
            loaded = Some(repository);
            Ok(())
        })?;
        keep(&wanted.file_name, pack)?;
        let Some(repository) = loaded else {
            bail!(Fetch, "{commit} was not loaded");
        };
        if let Some(tree) = tree {
            repository.check_out(tree)?;
        }
        for submodule in repository.submodules(source)? {
            let subtree = tree.map(|tree| tree.join(&submodule.path));
            self.git(&submodule.source, subtree.as_deref(), keep)?;
        }
        Ok(())
    }
}
