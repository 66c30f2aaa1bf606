//! This module tells a refusal by a mirror or by apt from a fault of the network. apt's exit status
//! is the same for both, so its output has to be read.

use crate::fetch::{Failure, FailureKind};

const PASSING: &[&str] = &["Temporary failure", "timed out", "Connection failed"];

const UNREACHABLE: &[&str] = &[
    "Could not connect",
    "Could not resolve",
    "Unable to connect",
    "Cannot initiate",
    "NOSPLIT",
];

const REFUSED: &[&str] = &[
    "have a Release file",
    "is not signed",
    "is expired",
    "not valid yet",
    "Unable to find a source package",
];

pub(super) fn classify(output: &str) -> Failure {
    let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    let mut is_passing = says(PASSING);
    let mut is_unreachable = says(UNREACHABLE);
    let mut is_refused = says(REFUSED);
    for status in http_statuses(output) {
        match status {
            408 | 429 | 500..600 => is_passing = true,
            403 | 404 | 410 => is_refused = true,
            400..500 => is_unreachable = true,
            _ => {}
        }
    }
    // After any fault of the network, apt goes on to say that the repository is not signed. A
    // refusal therefore counts only if there is no sign of a fault.
    let kind = if is_passing {
        FailureKind::Transient
    } else if is_refused && !is_unreachable {
        FailureKind::Unavailable
    } else {
        FailureKind::Permanent
    };
    Failure::new(kind, output)
}

/// The numbers that stand where apt prints a status: after two spaces for a mirror's, and after the
/// protocol for a proxy's.
fn http_statuses(output: &str) -> Vec<u16> {
    let mut statuses = Vec::new();
    for mark in ["  ", "HTTP/1.0 ", "HTTP/1.1 "] {
        for rest in output.split(mark).skip(1) {
            if let Some(word) = rest.split_whitespace().next()
                && let Ok(status) = word.parse()
            {
                statuses.push(status);
            }
        }
    }
    statuses
}
