//! This module obtains sources: it finds their files, verifies them, unpacks them and patches them.
//!
//! [`SourceTree`] is the way in. It gets pinned files from `origins`, which asks directories,
//! servers, git and apt for them. The modules below are grouped by the feature that adds them.

mod failure;
pub(crate) mod fallback;
mod fetcher;
mod limits;
mod tree;

#[cfg(feature = "source")]
mod cargo_http;
#[cfg(feature = "source")]
pub(crate) mod git;
#[cfg(feature = "source")]
mod origins;
#[cfg(feature = "source")]
mod patch;

#[cfg(feature = "archive")]
pub(crate) mod apt;
#[cfg(feature = "archive")]
pub(crate) mod compression;
#[cfg(feature = "archive")]
pub(crate) mod remote;
#[cfg(feature = "archive")]
mod unpack;

#[cfg(any(feature = "download", feature = "curl"))]
mod http;

#[cfg(feature = "zstd")]
mod zstd;

use failure::{Failure, FailureKind, no_http_client};
pub(crate) use fetcher::Fetcher;
#[cfg(feature = "source")]
pub(crate) use patch::fingerprints;
pub(crate) use tree::SourceTree;

fn is_http(location: &str) -> bool {
    let lower = location.to_ascii_lowercase();
    lower.starts_with("http://") || lower.starts_with("https://")
}
