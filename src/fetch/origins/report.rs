//! This module words the error for a file that no origin has supplied.
//!
//! A directory or a server is asked for one file under several names. It still gets only one line,
//! which says that it lacks the file or what is wrong with it.

use super::PlaceOutcome;
use super::wanted::{OriginPlace, Wanted};
use crate::error::{Error, error};
use crate::fetch::FailureKind;
use crate::fetch::fetcher::{Fetcher, Origin};
use crate::host::settings::OFFLINE_SETTINGS;
use crate::text::indent_rest;

pub(super) fn not_found(fetcher: &Fetcher, wanted: &Wanted, outcomes: &[PlaceOutcome]) -> Error {
    let mut text = format!("cannot obtain {} ({})\n", wanted.file_name, wanted.pin);
    text += &failed_places(fetcher, wanted, outcomes);
    text += &origins_without_the_file(fetcher, outcomes);
    if fetcher.limits.offline {
        text += &format!("  the network was not used: {OFFLINE_SETTINGS} is set\n");
    } else if !wanted.from_user && !fetcher.may_reach_upstream() {
        text += "  `upstream` is not in SYSFORGE_ORIGINS\n";
    }
    error!(Fetch, "{text}{}", advice(wanted))
}

/// One line for each upstream place, and for each other place that did more than lack the file.
fn failed_places(fetcher: &Fetcher, wanted: &Wanted, outcomes: &[PlaceOutcome]) -> String {
    let mut text = String::new();
    let mut reported = Vec::new();
    for PlaceOutcome { place, failure } in outcomes {
        let Some(failure) = failure else { continue };
        if failure.kind == FailureKind::Absent && !wanted.upstream.contains(place) {
            continue;
        }
        if let Some(server) = place.server(fetcher) {
            let fault = format!("{server}: {}", failure.reason);
            if reported.contains(&fault) {
                continue;
            }
            reported.push(fault);
        }
        text += &format!("  {}: {}\n", place.label(), indent_rest(&failure.reason));
    }
    text
}

/// One line for each directory or server that has the file under none of its names, or could not be
/// asked.
fn origins_without_the_file(fetcher: &Fetcher, outcomes: &[PlaceOutcome]) -> String {
    let mut text = String::new();
    for origin in &fetcher.origins {
        match origin {
            Origin::Directory { path, hint } => {
                let dir = path.display().to_string();
                if !path.is_dir() {
                    text += &format!("  {dir}: no such directory{hint}\n");
                } else if is_absent_under(&dir, outcomes) {
                    text += &format!("  {dir}: not there\n");
                }
            }
            Origin::Server(base) if is_absent_under(base, outcomes) => {
                text += &format!("  {base}: not there (HTTP 404)\n");
            }
            Origin::Server(base) if fetcher.limits.offline => {
                text += &format!("  {base}: not asked\n");
            }
            _ => {}
        }
    }
    text
}

/// Whether there are places under `base`, and the file is absent from them all.
fn is_absent_under(base: &str, outcomes: &[PlaceOutcome]) -> bool {
    let mut was_asked = false;
    for outcome in outcomes {
        if outcome.place.label().starts_with(base) {
            match &outcome.failure {
                Some(failure) if failure.kind == FailureKind::Absent => was_asked = true,
                _ => return false,
            }
        }
    }
    was_asked
}

fn advice(wanted: &Wanted) -> String {
    match wanted.upstream.first() {
        Some(OriginPlace::Url(url)) => format!(
            "To supply it by hand, save {url}\nas DIR/{} and set SYSFORGE_ORIGINS=DIR.",
            wanted.file_name
        ),
        Some(OriginPlace::Git(source)) => format!(
            "Where {} can be reached, run `cargo sysforge vendor DIR`; then set \
             SYSFORGE_ORIGINS=DIR.",
            source.url
        ),
        _ => "Correct the path or the hash.".to_owned(),
    }
}
