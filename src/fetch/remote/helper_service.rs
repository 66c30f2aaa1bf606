//! This is the command's side of a download that a build script has asked its
//! [helper](super::helper) for.

use super::helper::{ABSENT, FORBIDDEN};
use super::location::Remote;
use super::{as_error, transfer};
use crate::error::Result;
use crate::fetch::{FailureKind, Fetcher};
use std::path::Path;

impl Remote {
    /// Copies the remote's file `name` to `file`, and returns the exit status for the script.
    pub(crate) fn download_for_script(
        &self,
        name: &str,
        file: &Path,
        fetcher: &Fetcher,
    ) -> Result<u8> {
        match transfer::download(self, name, file, fetcher) {
            Ok(()) => Ok(0),
            Err(failure) if failure.kind == FailureKind::Absent => Ok(ABSENT),
            Err(failure) if failure.kind == FailureKind::Forbidden => Ok(FORBIDDEN),
            Err(failure) => Err(as_error(failure)),
        }
    }
}
