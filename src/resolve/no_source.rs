//! Steps 3 and 4 without the `source` feature.

use super::candidate::candidates;
use super::choice::Choice;
use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::recipe::Library;

pub(super) enum SourceBuild {}

/// Why the library cannot come from source.
pub(super) fn refuse(recipe: &Library, choice: &Choice) -> Result<()> {
    if candidates(recipe, choice)?.iter().all(|candidate| candidate.location().is_err()) {
        bail!(NotFound, "the recipe has none for this target");
    }
    bail!(
        Unsupported,
        "building needs the `source` or `download` feature of sysforge, or of the -sys crate that uses it"
    )
}

impl SourceBuild {
    pub(super) fn pin(&self) -> &str {
        match *self {}
    }

    pub(super) fn record(&self, _record: &mut Fields, _is_stored: bool) -> Result<()> {
        match *self {}
    }
}
