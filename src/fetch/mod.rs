//! Obtaining sources: origins, transports, unpacking and patching.

#[cfg(feature = "archive")]
mod apt;
mod cargo_config;
#[cfg(feature = "archive")]
pub(crate) mod compression;
pub(crate) mod fallback;
pub(crate) mod git;
#[cfg(feature = "download")]
mod http;
mod lfs;
mod limits;
#[cfg(feature = "download")]
mod netrc;
mod origins;
mod patch;
#[cfg(feature = "download")]
mod proxy;
#[cfg(feature = "archive")]
pub(crate) mod remote;
mod times;
mod tree;
#[cfg(feature = "archive")]
mod unpack;
#[cfg(feature = "download")]
mod wire;
#[cfg(feature = "zstd")]
mod zstd;

pub(crate) use origins::Fetcher;
pub(crate) use patch::fingerprints;
pub(crate) use tree::SourceTree;

use std::time::Duration;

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
    /// Asking again may help.
    Transient,
    Permanent,
}

impl Failure {
    fn new(kind: FailureKind, reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), kind, retry_after: Duration::ZERO }
    }

    fn silence(waited: Duration) -> Self {
        Self::new(
            FailureKind::Transient,
            format!("no answer for {} s; SYSFORGE_TIMEOUT sets the wait", waited.as_secs()),
        )
    }

    fn unavailable(reason: impl ToString) -> Self {
        Self::new(FailureKind::Unavailable, reason)
    }

    /// Whether the place has given a final no, as opposed to no answer or a wrong one.
    fn is_lacking(&self) -> bool {
        matches!(self.kind, FailureKind::Absent | FailureKind::Unavailable)
    }

    fn permanent(reason: impl ToString) -> Self {
        Self::new(FailureKind::Permanent, reason)
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self::permanent(error)
    }
}

fn is_http(location: &str) -> bool {
    let lower = location.to_ascii_lowercase();
    lower.starts_with("http://") || lower.starts_with("https://")
}

fn feature_off(what: &str, feature: &str) -> crate::Error {
    crate::error::error!(
        Unsupported,
        "{what} needs the `{feature}` feature of sysforge, or of the -sys crate that uses it"
    )
}
