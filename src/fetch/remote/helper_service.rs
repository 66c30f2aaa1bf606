//! This is the command's side of a download that a build script has asked its
//! [helper](super::helper) for.

use super::helper::{ABSENT, FORBIDDEN};
use super::location::Remote;
use super::{as_error, transfer};
use crate::error::Result;
use crate::fetch::{FailureKind, Fetcher};
use std::path::Path;

/// What the helper tells the script about a download that is no error.
pub struct HelperAnswer {
    /// The helper's exit status.
    pub status: u8,
    /// What to print, which says why there is no file.
    pub reason: String,
}

impl Remote {
    /// Copies the remote's file `name` to `file`, and returns the script's answer.
    pub(crate) fn download_for_script(
        &self,
        name: &str,
        file: &Path,
        fetcher: &Fetcher,
    ) -> Result<HelperAnswer> {
        let Err(failure) = transfer::download(self, name, file, fetcher) else {
            let reason = String::new();
            return Ok(HelperAnswer { status: 0, reason });
        };
        let status = match failure.kind {
            FailureKind::Absent => ABSENT,
            FailureKind::Forbidden => FORBIDDEN,
            _ => return Err(as_error(failure)),
        };
        let reason = failure.reason;
        Ok(HelperAnswer { status, reason })
    }
}
