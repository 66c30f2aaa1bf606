//! What all the libraries of one public call, such as `link_all`, have in common.

use super::choice::Choice;
use super::demands::Demands;
use super::purpose::Purpose;
use crate::error::Result;
use crate::host::survey::Survey;
use crate::installed::Installed;
use crate::link::Linker;
use crate::platform::Platform;
use crate::recipe::Library;
use std::sync::Mutex;

/// The name, among sysforge's directories in `OUT_DIR`, of the one for downloads in progress.
pub(crate) const FETCH_DIR: &str = "fetch";

pub(super) struct PublicCall<'a> {
    pub(super) platform: &'a Platform,
    pub(super) linker: &'a Linker,
    /// The recipes that the script has asked for, without their dependencies.
    pub(super) recipes: &'a [Library],
    pub(super) purpose: Purpose,
    pub(super) demands: Demands,
    /// Set if `cargo sysforge` is only asking what a build would do.
    pub(super) survey: Option<Survey>,
    /// The remote caches that have kept this script waiting, and are not asked again.
    #[cfg_attr(not(feature = "archive"), expect(dead_code))]
    pub(super) stalled_remotes: &'a Mutex<Vec<String>>,
}

impl PublicCall<'_> {
    /// What the user's variables, the recipe and its users' recipes add up to.
    pub(super) fn choice(&self, recipe: &Library) -> Result<Choice> {
        let demand = self.demands.on(recipe);
        Choice::read(&self.platform.target, recipe, self.purpose, demand)
    }

    pub(super) fn will_link(&self) -> bool {
        matches!(self.purpose, Purpose::Link | Purpose::LinkIfPresent)
    }

    /// Tries the library's link, if this call is going to link it.
    pub(super) fn prove_link(&self, recipe: &Library, installed: &mut Installed) -> Result<()> {
        if !self.will_link() {
            return Ok(());
        }
        self.linker.prove_alone(recipe, self.recipes, installed)
    }
}
