//! In place of origins, for sources that are in the crate.

use super::fallback::FetchScope;
use crate::error::{Result, bail, feature_off};
use crate::recipe::{Archive, Git};
use crate::store::Store;
use std::fs::File;
use std::path::Path;

#[derive(Clone)]
pub(crate) struct Fetcher {
    pub(super) library: String,
}

impl Fetcher {
    pub(crate) fn new(_store: &Store, library: &str, _state_dir: &Path) -> Result<Self> {
        Ok(Self {
            library: library.to_owned(),
        })
    }

    pub(crate) fn within(self, _reach: FetchScope) -> Self {
        self
    }

    pub(crate) fn stays_on_this_machine(&self) -> bool {
        true
    }

    pub(crate) fn watch_dirs(&self) {}

    pub(super) fn archive(&self, _archive: &Archive) -> Result<File> {
        Err(feature_off("an archive", "archive"))
    }

    pub(super) fn hash_of_unpinned(&self, _archive: &Archive) -> Result<String> {
        Err(feature_off("an archive", "archive"))
    }

    pub(super) fn git(
        &self,
        _: &Git,
        _: Option<&Path>,
        _: &mut dyn FnMut(&str, File) -> Result<()>,
    ) -> Result<()> {
        Err(feature_off("a git source", "source"))
    }

    pub(super) fn initialise_submodule(&self, dir: &Path) -> Result<()> {
        bail!(
            Fetch,
            "{} is empty; run `git submodule update --init --recursive`",
            dir.display()
        )
    }
}
