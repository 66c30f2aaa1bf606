//! This module tells a passing fault of the network from other failures of apt. Its exit status is
//! the same for both, so its output has to be read.

use crate::fetch::{Failure, FailureKind};

const PASSING: &[&str] = &["Temporary failure", "timed out", "Connection failed"];

pub(super) fn classify(output: &str) -> Failure {
    let mut is_passing = PASSING.iter().any(|sign| output.contains(sign));
    for status in http_statuses(output) {
        is_passing |= matches!(status, 408 | 429 | 500..600);
    }
    if is_passing {
        Failure::new(FailureKind::Transient, output)
    } else {
        Failure::permanent(output)
    }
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
