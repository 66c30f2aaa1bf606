//! Remote caches without the `archive` feature, which unpacks and verifies their entries.

use super::lookup::Lookup;
use super::prepare::SourceBuild;
use crate::error::Result;
use crate::host::{cargo, env, locked};
use crate::reads::BuiltAgainst;

impl SourceBuild<'_> {
    pub(super) fn shared(&self, _libraries: &BuiltAgainst) -> Result<Lookup> {
        if env::setting("SYSFORGE_REMOTE_CACHE")?.is_some() {
            let problem = "SYSFORGE_REMOTE_CACHE is ignored without sysforge's `archive` feature";
            cargo::warn(problem);
            locked(&self.remotes).misses = vec![problem.to_owned()];
        }
        Ok(Lookup::Missing)
    }

    pub(super) fn look_at_remotes(&self, libraries: &BuiltAgainst) -> Result<()> {
        self.shared(libraries).map(drop)
    }
}
