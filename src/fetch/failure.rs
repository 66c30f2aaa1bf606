//! A [`Failure`] says why one place did not yield a file, so that the caller can choose between
//! asking again, asking elsewhere and giving up.

use crate::error::Error;
use std::time::Duration;

#[derive(Debug)]
pub(super) struct Failure {
    pub(super) reason: String,
    pub(super) kind: FailureKind,
    /// How long the server wants to be left alone.
    pub(super) retry_after: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FailureKind {
    /// The file is not there.
    Absent,
    /// The server does not say whether the file is there.
    Forbidden,
    /// Asking again may help.
    Transient,
    /// Asking again will not help.
    Permanent,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, reason: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            kind,
            retry_after: Duration::ZERO,
        }
    }

    pub(super) fn permanent(reason: impl ToString) -> Self {
        Self::new(FailureKind::Permanent, reason)
    }

    /// The server has sent nothing for as long as `waited`.
    pub(super) fn silence(waited: Duration) -> Self {
        let seconds = waited.as_secs();
        let reason = format!("no answer for {seconds} s; SYSFORGE_TIMEOUT sets the wait");
        Self::new(FailureKind::Transient, reason)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::permanent(error)
    }
}

/// The failure of every URL when sysforge is compiled without an HTTP client.
pub(super) fn no_http_client() -> Failure {
    Failure::permanent(
        "a URL needs the `download` feature of sysforge, or `curl`, or that of the -sys crate \
         that uses it",
    )
}
