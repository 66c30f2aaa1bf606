//! This module finds one verified file: in the store, or else at the first origin that has it.

mod archive;
mod commit;
mod receive;
mod report;
mod wanted;

pub(super) use wanted::join_url;

use super::{Failure, FailureKind, Fetcher, git, no_http_client};
use crate::error::{At, Result, feature_off};
use crate::host::fs::{self, Scratch};
use crate::host::{events, hash};
use crate::store;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::time::Duration;
use wanted::{OriginPlace, Wanted};

/// Decides whether a file, which comes with its SHA-256, is the one that is wanted.
type Check<'a> = &'a mut dyn FnMut(&File, &str) -> Result<()>;

/// A place, and what has come of asking it.
struct PlaceOutcome {
    place: OriginPlace,
    /// The latest failure, or `None` if the place has not been asked.
    failure: Option<Failure>,
}

impl PlaceOutcome {
    fn is_worth_asking(&self) -> bool {
        match &self.failure {
            Some(failure) => failure.kind == FailureKind::Transient,
            None => true,
        }
    }
}

/// Returns the wanted file, open at its start, and leaves a copy in the store.
fn obtain(fetcher: &Fetcher, wanted: &Wanted, check: Check<'_>) -> Result<File> {
    for path in fetcher.store.downloads(&wanted.id) {
        if let Ok(file) = open_stored(&path, check) {
            store::touch(&path);
            return Ok(file);
        }
    }
    let scratch = Scratch::new(&fetcher.state_dir)?;
    let path = scratch.path().join("file");
    let file = ask_origins(fetcher, wanted, check, &path)?;
    fetcher.store.add_download(&wanted.id, &path);
    Ok(file)
}

fn open_stored(path: &Path, check: Check<'_>) -> Result<File> {
    let mut file = fs::open(path)?;
    let hash = hash::copy(&mut file, &mut io::sink()).at("read", path)?;
    checked(file, path, &hash, check)
}

/// Returns `file`, rewound, if it passes `check`.
fn checked(mut file: File, path: &Path, hash: &str, check: Check<'_>) -> Result<File> {
    file.rewind().at("read", path)?;
    check(&file, hash)?;
    file.rewind().at("read", path)?;
    Ok(file)
}

/// Fetches the wanted file to `path`. Every place is asked once before any is asked again.
fn ask_origins(fetcher: &Fetcher, wanted: &Wanted, check: Check<'_>, path: &Path) -> Result<File> {
    let mut outcomes = Vec::new();
    for place in wanted.places(fetcher) {
        outcomes.push(PlaceOutcome {
            place,
            failure: None,
        });
    }
    for round in 0..=fetcher.limits.retries {
        if !outcomes.iter().any(PlaceOutcome::is_worth_asking) {
            break;
        }
        if round > 0 {
            std::thread::sleep(pause_before(round, &outcomes));
        }
        // A server that is in trouble is not asked for the same file under its other names.
        let mut troubled_servers = Vec::new();
        for outcome in &mut outcomes {
            let server = outcome.place.server(fetcher);
            let is_troubled = server.is_some() && troubled_servers.contains(&server);
            if is_troubled || !outcome.is_worth_asking() {
                continue;
            }
            let failure = match ask_place(fetcher, wanted, &outcome.place, check, path) {
                Ok(file) => return Ok(file),
                Err(failure) => failure,
            };
            if failure.kind == FailureKind::Transient {
                troubled_servers.push(server);
            }
            outcome.failure = Some(failure);
        }
    }
    Err(report::not_found(fetcher, wanted, &outcomes))
}

/// The pause doubles with each round, up to 16 s, and is at least what any server has asked for.
fn pause_before(round: u64, outcomes: &[PlaceOutcome]) -> Duration {
    let mut pause = Duration::from_millis(500 << (round - 1).min(5));
    for outcome in outcomes {
        if let Some(failure) = &outcome.failure {
            pause = pause.max(failure.retry_after);
        }
    }
    pause
}

fn ask_place(
    fetcher: &Fetcher,
    wanted: &Wanted,
    place: &OriginPlace,
    check: Check<'_>,
    path: &Path,
) -> Result<File, Failure> {
    events::step(&fetcher.library, &format!("fetching {}", wanted.file_name));
    let hash = match place {
        OriginPlace::File(original) => {
            if !original.is_file() {
                return Err(Failure::new(FailureKind::Absent, "not there"));
            }
            let mut file = fs::open(original)?;
            let length = file.metadata().at("read", original)?.len();
            fetcher.receive(&mut file, Some(length), path)?
        }
        OriginPlace::Git(source) => {
            git::fetch_pack(fetcher, source, path)?;
            hash::of_file(path)?
        }
        #[cfg(feature = "archive")]
        OriginPlace::Apt { package, suite } => {
            super::apt::download(fetcher, package, suite, &wanted.id, path)?
        }
        #[cfg(any(feature = "download", feature = "curl"))]
        OriginPlace::Url(url) => {
            let mut reply = super::http::Client::new(fetcher.limits).get(url)?;
            fetcher.receive(&mut reply.body, reply.length, path)?
        }
        #[allow(unreachable_patterns, reason = "features remove the arms above")]
        _ => return Err(missing_feature(place)),
    };
    Ok(checked(fs::open(path)?, path, &hash, check)?)
}

fn missing_feature(place: &OriginPlace) -> Failure {
    match place {
        OriginPlace::Apt { .. } => Failure::permanent(feature_off("apt", "archive")),
        _ => no_http_client(),
    }
}
