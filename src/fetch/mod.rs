//! Obtaining sources: origins, transports, unpacking and patching.

#[cfg(feature = "archive")]
pub(crate) mod apt;
#[cfg(feature = "source")]
mod cargo_config;
#[cfg(feature = "archive")]
pub(crate) mod compression;
pub(crate) mod fallback;
#[cfg(feature = "source")]
pub(crate) mod git;
#[cfg(any(feature = "download", feature = "curl"))]
mod http;
mod lfs;
mod limits;
#[cfg_attr(not(feature = "source"), path = "no_origins.rs")]
mod origins;
#[cfg(feature = "source")]
mod patch;
#[cfg(feature = "archive")]
pub(crate) mod remote;
mod times;
mod tree;
#[cfg(feature = "archive")]
mod unpack;
#[cfg(feature = "zstd")]
mod zstd;

pub(crate) use origins::Fetcher;
#[cfg(feature = "source")]
pub(crate) use patch::fingerprints;
pub(crate) use tree::SourceTree;

use crate::error::feature_off;
use std::time::Duration;

const FELL_SILENT: &str = "the server fell silent; SYSFORGE_TIMEOUT sets the wait";

/// Why one place did not yield a file.
#[derive(Debug)]
struct Failure {
    reason: String,
    kind: FailureKind,
    /// How long the server wants to be left alone.
    retry_after: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FailureKind {
    /// The file is not there.
    Absent,
    /// The place cannot supply the file to this machine or this build, and will not later.
    Unavailable,
    /// The server does not say whether it is there.
    Forbidden,
    /// Asking again may help.
    Transient,
    Permanent,
}

impl Failure {
    fn new(kind: FailureKind, reason: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            kind,
            retry_after: Duration::ZERO,
        }
    }

    fn silence(waited: Duration) -> Self {
        Self::new(
            FailureKind::Transient,
            format!(
                "no answer for {} s; SYSFORGE_TIMEOUT sets the wait",
                waited.as_secs()
            ),
        )
    }

    fn unavailable(reason: impl ToString) -> Self {
        Self::new(FailureKind::Unavailable, reason)
    }

    /// Whether the place has given a final no, as opposed to no answer or a wrong one.
    fn is_lacking(&self) -> bool {
        matches!(
            self.kind,
            FailureKind::Absent | FailureKind::Unavailable | FailureKind::Forbidden
        )
    }

    fn permanent(reason: impl ToString) -> Self {
        Self::new(FailureKind::Permanent, reason)
    }
}

impl From<crate::error::Error> for Failure {
    fn from(error: crate::error::Error) -> Self {
        Self::permanent(error)
    }
}

fn is_http(location: &str) -> bool {
    let lower = location.to_ascii_lowercase();
    lower.starts_with("http://") || lower.starts_with("https://")
}

#[cfg(not(any(feature = "download", feature = "curl")))]
fn no_http_client() -> Failure {
    Failure::unavailable(
        "a URL needs the `download` feature of sysforge, or `curl`, or that of the -sys crate that uses it",
    )
}
