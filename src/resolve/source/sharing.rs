//! Who else may use a build.

use crate::error::Result;
use crate::host::env;
use crate::reads::Reach;
use crate::record::Unshared;

const TRUST_VARIABLE: &str = "SYSFORGE_TRUST_KEY";

/// Why a build of this reach serves only the target directory that made it. `None` if it serves every one.
pub(super) fn objection_to(reach: Reach) -> Result<Option<Unshared>> {
    Ok(match reach {
        Reach::Everyone => None,
        Reach::Unwatched(_)
            if env::var(TRUST_VARIABLE)?.map_or(Ok(false), |value| value.to_bool())? =>
        {
            None
        }
        Reach::Unwatched(reason) => Some(Unshared {
            reason: format!(
                "{reason}; set {TRUST_VARIABLE}=1 to share such builds by their keys alone"
            ),
            is_unwatched: true,
        }),
        Reach::Private(reason) => Some(Unshared {
            reason,
            is_unwatched: false,
        }),
    })
}
