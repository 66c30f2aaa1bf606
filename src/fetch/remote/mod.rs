//! Remote caches: store entries as archives, in a directory, on an HTTP server or in a bucket. As a
//! server lists nothing, each key has an index of its entries' read sets.

mod bucket;
mod deadline;
mod location;
#[cfg(feature = "internal")]
mod publish;
mod signature;
mod transfer;

pub use bucket::{Bucket, Method, Presign};
pub use location::Remote;
#[cfg(feature = "internal")]
pub use publish::{Pushed, Signer};
#[cfg(feature = "internal")]
pub use transfer::{HELPER_LOCATION_VARIABLE, HELPER_VARIABLE};

use super::{Failure, FailureKind, Fetcher, unpack};
use crate::error::{Error, Result, error};
use crate::fields::Fields;
use crate::host::fs::{self, Scratch};
use crate::store::entry::EntryFormat;
use crate::store::trust::PublicKeys;
use deadline::Deadline;
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How many entries an index names. Older ones drop out.
const MOST_VARIANTS: usize = 32;

/// The most bytes that an index or a signature may have.
const LARGEST_TEXT: u64 = 32 << 20;

/// The longest that a download may wait for an answer. A lower `SYSFORGE_TIMEOUT` shortens that.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// How many times `SYSFORGE_TIMEOUT` the bytes of one archive may take.
const TIMEOUTS_PER_ARCHIVE: u32 = 20;

/// One library's dealings with one remote.
pub(crate) struct RemoteSession<'a> {
    remote: &'a Remote,
    fetcher: &'a Fetcher,
    scratch: Scratch,
    was_forbidden: Cell<bool>,
    has_stalled: Cell<bool>,
}

/// What a remote has for an entry.
pub(crate) enum Offer {
    Nothing,
    /// It has one, which no trusted key has signed. The text says what is wrong with it.
    Refused(String),
    /// A private copy, which nobody can change after the check.
    Archive {
        file: PathBuf,
        signer: Option<String>,
    },
}

impl<'a> RemoteSession<'a> {
    pub(crate) fn new(remote: &'a Remote, fetcher: &'a Fetcher) -> Result<Self> {
        Ok(Self {
            remote,
            fetcher,
            scratch: Scratch::new(&fetcher.state_dir)?,
            was_forbidden: Cell::new(false),
            has_stalled: Cell::new(false),
        })
    }

    /// Whether a miss may be for want of permission.
    pub(crate) fn was_forbidden(&self) -> bool {
        self.was_forbidden.get()
    }

    /// Whether the remote has used up a deadline, or has taken long to fail. It would most likely do
    /// so again.
    pub(crate) fn has_stalled(&self) -> bool {
        self.has_stalled.get()
    }

    /// The read sets of the key's entries, the latest first.
    pub(crate) fn index(&self, key_id: &str) -> Result<Vec<Fields>> {
        let Some(text) = self.text(&index_name(key_id))? else {
            return Ok(Vec::new());
        };
        read_sets_in(&text, key_id)
            .ok_or_else(|| error!(Fetch, "{} is damaged", index_name(key_id)))
    }

    /// Downloads the entry `id`. With `keys`, one of them must have signed it.
    pub(crate) fn offer(&self, id: &str, keys: Option<&PublicKeys>) -> Result<Offer> {
        let Some(file) = self.download(&archive_name(id), self.fetcher.limits.download)? else {
            return Ok(Offer::Nothing);
        };
        let Some(keys) = keys else {
            return Ok(Offer::Archive { file, signer: None });
        };
        let Some(text) = self.text(&signature_name(id))? else {
            return Ok(Offer::Refused("is not signed".to_owned()));
        };
        Ok(match signature::signer(&file, &text, id, keys) {
            Ok(key) => Offer::Archive {
                file,
                signer: Some(key.to_owned()),
            },
            Err(fault) => Offer::Refused(fault.to_owned()),
        })
    }

    /// Unpacks an offered archive, unchecked, and returns the entry's directory.
    pub(crate) fn unpack(&self, archive: &Path) -> Result<PathBuf> {
        let dir = self.scratch.path().join(fs::random_name());
        unpack::unpack(fs::open(archive)?, &dir, self.fetcher.limits)?;
        // Through a link, a file of this machine would pass for a part of the entry.
        match fs::list(&dir)?.iter().find(|part| part.is_symlink()) {
            Some(link) => Err(error!(
                Fetch,
                "it is damaged, as {} is a link",
                fs::file_name(link)
            )),
            None => Ok(dir),
        }
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        self.download(name, LARGEST_TEXT)?
            .map(|file| fs::read_text(&file))
            .transpose()
    }

    /// `None` if the remote lacks the file.
    fn download(&self, name: &str, most_bytes: u64) -> Result<Option<PathBuf>> {
        if self.fetcher.limits.offline && !self.remote.is_directory() {
            return Ok(None);
        }
        let (file, mut fetcher) = (
            self.scratch.path().join(fs::random_name()),
            self.fetcher.clone(),
        );
        fetcher.limits.download = most_bytes;
        let timeout = fetcher.limits.silence.min(LONGEST_WAIT);
        let mut deadline = Deadline {
            timeout,
            most_for_bytes: timeout,
        };
        if name.ends_with(".gz") {
            deadline.most_for_bytes = fetcher.limits.silence * TIMEOUTS_PER_ARCHIVE;
        }
        let started = std::time::Instant::now();
        let (remote, name, to) = (self.remote.clone(), name.to_owned(), file.clone());
        match deadline.run(
            &file,
            Box::new(move || remote.download(&name, &to, &fetcher)),
        ) {
            Ok(()) => Ok(Some(file)),
            Err(failure)
                if matches!(failure.kind, FailureKind::Absent | FailureKind::Forbidden) =>
            {
                self.was_forbidden
                    .set(self.was_forbidden() || failure.kind == FailureKind::Forbidden);
                Ok(None)
            }
            Err(failure) => {
                if failure.kind == FailureKind::Transient && started.elapsed() > timeout / 10 {
                    self.has_stalled.set(true);
                }
                Err(as_error(failure))
            }
        }
    }
}

fn as_error(failure: Failure) -> Error {
    error!(Fetch, "{}", failure.reason)
}

/// `None` if `index` is not that key's.
fn read_sets_in(index: &str, key_id: &str) -> Option<Vec<Fields>> {
    let index = Fields::parse(index);
    (index.get("key") == Some(key_id)).then(|| {
        index
            .all("read set")
            .take(MOST_VARIANTS)
            .map(Fields::parse)
            .collect()
    })
}

fn archive_name(id: &str) -> String {
    format!("{}/{id}.tar.gz", EntryFormat::Current.dir())
}

fn signature_name(id: &str) -> String {
    archive_name(id) + ".minisig"
}

fn index_name(key_id: &str) -> String {
    format!("{}/{key_id}.txt", EntryFormat::Current.dir())
}
