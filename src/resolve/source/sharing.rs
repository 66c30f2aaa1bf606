//! Who else may use a build.

use crate::error::Result;
use crate::host::settings;
use crate::reads::Reach;
use crate::record::Unshared;

const TRUST_VARIABLE: &str = "SYSFORGE_TRUST_KEY";

/// Why a build of this reach serves only the target directory that has made it. The result is
/// `None` if it may be shared.
pub(super) fn objection_to(reach: Reach) -> Result<Option<Unshared>> {
    match reach {
        Reach::Everyone => Ok(None),
        Reach::Private(reason) => Ok(Some(Unshared {
            reason,
            is_unwatched: false,
        })),
        Reach::Unwatched(reason) => {
            if let Some(value) = settings::var(TRUST_VARIABLE)?
                && value.to_bool()?
            {
                return Ok(None);
            }
            let advice = format!("set {TRUST_VARIABLE}=1 to share such builds by their keys alone");
            Ok(Some(Unshared {
                reason: format!("{reason}; {advice}"),
                is_unwatched: true,
            }))
        }
    }
}
