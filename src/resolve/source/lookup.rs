//! Step 3: an earlier build, from the store or the remote cache.

use super::dependency;
use super::prepare::SourceBuild;
use crate::error::Result;
use crate::host::{cargo, progress};
use crate::installed::{Installed, Obtained};
use crate::store::{self, entry};
use std::path::Path;

impl SourceBuild<'_> {
    /// The name to look for, unless a fresh build is wanted.
    fn wanted_id(&self) -> Option<&str> {
        self.key.as_ref().filter(|_| !self.rebuild).map(|key| key.id.as_str())
    }

    /// Copies an entry under `OUT_DIR`, which is all that Cargo is told about.
    pub(super) fn lay_out(&self, dir: &Path, id: &str, obtained: Obtained) -> Result<Installed> {
        let prefix = dependency::home(&self.recipe.name)?;
        entry::lay_out(dir, id, &prefix)?;
        let installed = self.check(&prefix, obtained)?;
        let seconds = entry::manifest(dir)?.get("seconds").unwrap_or("0").to_owned();
        progress::report(&self.recipe.name, &obtained.to_string(), format!("{seconds}\t{id}"));
        Ok(installed)
    }

    /// An earlier build: this machine's, or else another's.
    pub(super) fn reused(&self) -> Result<Option<Installed>> {
        self.stored().map_or_else(|| self.shared(), |installed| Ok(Some(installed)))
    }

    /// The stored build, unless there is none, it is damaged, or a fresh one is wanted.
    pub(super) fn stored(&self) -> Option<Installed> {
        let id = self.wanted_id()?;
        self.store.builds(id).iter().find_map(|dir| {
            store::touch(dir);
            self.lay_out(dir, id, Obtained::Store).ok()
        })
    }

    /// Another machine's build. Whatever goes wrong costs a warning.
    #[cfg(feature = "archive")]
    fn shared(&self) -> Result<Option<Installed>> {
        let (Some(id), Some(remote)) = (self.wanted_id(), crate::fetch::remote::Remote::from_variable()?) else {
            return Ok(None);
        };
        let scratch = crate::host::fs::Scratch::new(&cargo::own_dir("fetch")?)?;
        let dir = scratch.path().join("entry");
        let fetched = remote
            .get(id, &dir, &self.fetcher)
            .and_then(|found| found.then(|| self.lay_out(&dir, id, Obtained::RemoteCache)).transpose());
        match &fetched {
            Ok(Some(_)) => self.keep(id, &dir)?,
            Ok(None) => {}
            Err(error) => cargo::warn(format!(
                "building {} here, since the remote cache {} failed: {error}",
                self.recipe.name,
                remote.label()
            )),
        }
        Ok(fetched.unwrap_or(None))
    }

    #[cfg(not(feature = "archive"))]
    fn shared(&self) -> Result<Option<Installed>> {
        if crate::host::env::setting("SYSFORGE_REMOTE_CACHE")?.is_some() {
            cargo::warn("SYSFORGE_REMOTE_CACHE is ignored without sysforge's `archive` feature");
        }
        Ok(None)
    }

    pub(super) fn keep(&self, id: &str, dir: &Path) -> Result<()> {
        self.store.add_build(id, dir);
        self.store.trim()
    }
}
