//! A build script cannot sign a request to a bucket, and may have no HTTP client. If
//! `cargo sysforge` has started the build, the script has that program download for it.

use super::bucket;
use super::location::Remote;
use crate::fetch::{Failure, FailureKind};
use crate::host::command::Command;
use crate::host::env;
use std::path::Path;

/// Holds the path of `cargo sysforge`, in a build that it has started.
pub const HELPER_VARIABLE: &str = "SYSFORGE_INTERNAL_HELPER";

/// Tells the helper the remote cache. An argument would show any password to other users.
pub const HELPER_LOCATION_VARIABLE: &str = "SYSFORGE_INTERNAL_LOCATION";

/// The helper's exit status for [`FailureKind::Absent`].
pub(super) const ABSENT: u8 = 3;

/// The helper's exit status for [`FailureKind::Forbidden`].
pub(super) const FORBIDDEN: u8 = 4;

/// The helper, if this build has one.
pub(super) fn program() -> Option<String> {
    env::unwatched(HELPER_VARIABLE)
}

/// Has `program` copy the remote's file `name` to `file`. If that fails, the program prints only
/// the reason.
pub(super) fn download(
    program: &str,
    remote: &Remote,
    name: &str,
    file: &Path,
) -> Result<(), Failure> {
    let output = Command::fetcher(program)
        .args(["internal-download", name])
        .arg(file)
        .env(HELPER_LOCATION_VARIABLE, &remote.typed)
        .output()?;
    let kind = match output.status.code().map(|status| status as u8) {
        Some(0) => return Ok(()),
        Some(ABSENT) => FailureKind::Absent,
        Some(FORBIDDEN) => FailureKind::Forbidden,
        _ => FailureKind::Permanent,
    };
    let reason = String::from_utf8_lossy(&output.stderr);
    Err(Failure::new(kind, reason.trim()))
}

impl Remote {
    /// Whether the user has credentials for this bucket, which the build script cannot use.
    pub(crate) fn needs_pull(&self) -> bool {
        self.is_bucket() && bucket::has_credentials() && program().is_none()
    }
}
