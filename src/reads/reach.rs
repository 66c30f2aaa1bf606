//! The *reach* of a build says who may reuse it.
//!
//! A complete read set shows on any machine whether the build is right there. If the build may have
//! had inputs that nobody saw (see [`Blindness`]), its read set proves nothing. The build then
//! serves only the `OUT_DIR` that made it, and a line in the read set gives the reason.

use crate::fields::Fields;
use crate::watch::Blindness;

/// Who may reuse a build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The build serves every machine on which its read set matches.
    Everyone,
    /// Nothing could watch the build, for this reason. It serves its own `OUT_DIR`, and users who
    /// have set `SYSFORGE_TRUST_KEY`.
    Unwatched(String),
    /// The build serves only its own `OUT_DIR`, for this reason.
    Private(String),
}

impl Reach {
    /// The reach that a stored read set states.
    pub(crate) fn of(read: &Fields) -> Self {
        if let Some(reason) = read.get("private") {
            Self::Private(reason.to_owned())
        } else if let Some(reason) = read.get("unwatched") {
            Self::Unwatched(reason.to_owned())
        } else {
            Self::Everyone
        }
    }

    /// The reach of a build with this blindness. `None` means that all its inputs were seen.
    pub(crate) fn with(blindness: Option<&Blindness>) -> Self {
        match blindness {
            None => Self::Everyone,
            Some(blindness @ Blindness::Unwatched(_)) => Self::Unwatched(blindness.to_string()),
            Some(blindness) => Self::Private(blindness.to_string()),
        }
    }

    pub(super) fn add_to(&self, read: &mut Fields) {
        match self {
            Self::Everyone => {}
            Self::Unwatched(reason) => read.add("unwatched", reason),
            Self::Private(reason) => read.add("private", reason),
        }
    }
}
