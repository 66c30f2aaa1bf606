//! Steps 3 and 4 without the `source` feature.

use super::candidate::candidates;
use super::search::Search;
use crate::error::{Error, error};

/// Why the library cannot come from source.
pub(super) fn refusal(search: &Search<'_>) -> Error {
    let target = &search.platform.target;
    match candidates(target, search.recipe, &search.choice) {
        Err(error) => error,
        Ok(all)
            if all
                .iter()
                .all(|candidate| candidate.location(target).is_err()) =>
        {
            error!(NotFound, "the recipe has none for this target")
        }
        Ok(_) => error!(
            Unsupported,
            "building needs the `source` or `download` feature of sysforge, or of the -sys crate that uses it"
        ),
    }
}
