//! A remote cache shares store entries between machines, as archives in a directory, on an HTTP
//! server or in a bucket. A server cannot be asked for a listing, so each key has an index of its
//! entries' read sets.

pub(crate) mod bucket;
mod deadline;
pub(crate) mod helper;
#[cfg(feature = "internal")]
mod helper_service;
mod location;
#[cfg(feature = "internal")]
pub(crate) mod publish;
#[cfg_attr(
    not(any(feature = "download", feature = "curl")),
    path = "no_server.rs"
)]
mod server;
mod signature;
mod transfer;

pub use location::Remote;

use super::{Failure, FailureKind, Fetcher, unpack};
use crate::error::{Error, Result, bail, error};
use crate::fields::Fields;
use crate::host::fs::{self, Scratch};
use crate::key::{EntryFormat, EntryId, KeyId};
use crate::store::entry::EntryDir;
use crate::store::trust::{PublicKeys, Voucher};
use deadline::Deadline;
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How many entries an index names. Older ones drop out.
const MOST_VARIANTS: usize = 32;

/// The most bytes that an index or a signature may have.
const LARGEST_TEXT: u64 = 32 << 20;

/// The longest that a download may wait for an answer. A lower `SYSFORGE_TIMEOUT` shortens that.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// How many times `SYSFORGE_TIMEOUT` the bytes of one archive may take.
const TIMEOUTS_PER_ARCHIVE: u32 = 20;

/// One of the files in a remote cache.
#[derive(Clone, Copy)]
enum RemoteFile<'a> {
    Index(&'a KeyId),
    Archive(&'a EntryId),
    Signature(&'a EntryId),
}

impl RemoteFile<'_> {
    /// The file's path from the top of the remote cache.
    fn name(self) -> String {
        let dir = EntryFormat::Current.dir();
        match self {
            Self::Index(key) => format!("{dir}/{key}.txt"),
            Self::Archive(id) => format!("{dir}/{id}.tar.gz"),
            Self::Signature(id) => format!("{dir}/{id}.tar.gz.minisig"),
        }
    }
}

/// One library's dealings with one remote cache. Its downloads are removed when it is dropped.
pub(crate) struct RemoteSession<'a> {
    remote: &'a Remote,
    fetcher: &'a Fetcher,
    scratch: Scratch,
    was_forbidden: Cell<bool>,
    has_stalled: Cell<bool>,
}

/// What a remote cache has for an entry.
pub(crate) enum Offer {
    Nothing,
    /// There is an archive, but no trusted key has signed it. The text says what is wrong.
    Refused(&'static str),
    /// `file` is a private copy of the archive, so nobody can change it after the check.
    Archive {
        file: PathBuf,
        /// `None` if no signature was asked for.
        voucher: Option<Voucher>,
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

    /// Whether a file that seemed absent may only have been withheld for want of permission.
    pub(crate) fn was_forbidden(&self) -> bool {
        self.was_forbidden.get()
    }

    /// Whether the remote has used up a deadline, or has taken long to fail. It would most likely
    /// do so again.
    pub(crate) fn has_stalled(&self) -> bool {
        self.has_stalled.get()
    }

    /// The read sets of the key's entries, the latest first.
    pub(crate) fn index(&self, key: &KeyId) -> Result<Vec<Fields>> {
        let index = RemoteFile::Index(key);
        let Some(text) = self.text(index)? else {
            return Ok(Vec::new());
        };
        read_sets_in(&text, key).ok_or_else(|| error!(Fetch, "{} is damaged", index.name()))
    }

    /// Downloads the entry `id`. If there are `keys`, one of them must have signed it.
    pub(crate) fn offer(&self, id: &EntryId, keys: Option<&PublicKeys>) -> Result<Offer> {
        let Some(file) = self.download(RemoteFile::Archive(id))? else {
            return Ok(Offer::Nothing);
        };
        let mut voucher = None;
        if let Some(keys) = keys {
            let Some(text) = self.text(RemoteFile::Signature(id))? else {
                return Ok(Offer::Refused("is not signed"));
            };
            match signature::signer(&file, &text, id, keys) {
                Ok(key) => voucher = Some(Voucher::SignedBy(key.to_owned())),
                Err(fault) => return Ok(Offer::Refused(fault)),
            }
        }
        Ok(Offer::Archive { file, voucher })
    }

    /// Unpacks the archive that was offered for `id`. The caller must still check the entry.
    pub(crate) fn unpack(&self, id: &EntryId, archive: &Path) -> Result<EntryDir> {
        let path = self.new_scratch_path();
        unpack::unpack(fs::open(archive)?, &path, self.fetcher.limits)?;
        for part in fs::list(&path)? {
            // Through a link, a file of this machine would pass for a part of the entry.
            if part.is_symlink() {
                let name = fs::file_name(&part);
                bail!(Fetch, "it is damaged, as {name} is a link");
            }
        }
        let id = id.clone();
        Ok(EntryDir { id, path })
    }

    fn new_scratch_path(&self) -> PathBuf {
        self.scratch.path().join(fs::random_name())
    }

    /// The result is `None` if the remote lacks the file.
    fn text(&self, wanted: RemoteFile<'_>) -> Result<Option<String>> {
        match self.download(wanted)? {
            Some(file) => Ok(Some(fs::read_text(&file)?)),
            None => Ok(None),
        }
    }

    /// The result is `None` if the remote lacks the file.
    fn download(&self, wanted: RemoteFile<'_>) -> Result<Option<PathBuf>> {
        if self.fetcher.limits.offline && !self.remote.is_directory() {
            return Ok(None);
        }
        let mut fetcher = self.fetcher.clone();
        let timeout = fetcher.limits.silence.min(LONGEST_WAIT);
        let mut deadline = Deadline {
            timeout,
            most_for_bytes: timeout,
        };
        if let RemoteFile::Archive(_) = wanted {
            deadline.most_for_bytes = fetcher.limits.silence * TIMEOUTS_PER_ARCHIVE;
        } else {
            fetcher.limits.download = LARGEST_TEXT;
        }

        let file = self.new_scratch_path();
        let remote = self.remote.clone();
        let name = wanted.name();
        let to = file.clone();
        let transfer = Box::new(move || transfer::download(&remote, &name, &to, &fetcher));
        let started = Instant::now();
        let Err(failure) = deadline.run(&file, transfer) else {
            return Ok(Some(file));
        };
        match failure.kind {
            FailureKind::Absent => Ok(None),
            FailureKind::Forbidden => {
                self.was_forbidden.set(true);
                Ok(None)
            }
            kind => {
                if kind == FailureKind::Transient && started.elapsed() > timeout / 10 {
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

/// Parses an index. The result is `None` if the text is not the index of `key`.
fn read_sets_in(index: &str, key: &KeyId) -> Option<Vec<Fields>> {
    let index = Fields::parse(index);
    if index.get("key") != Some(key.as_str()) {
        return None;
    }
    let mut read_sets = Vec::new();
    for text in index.all("read set").take(MOST_VARIANTS) {
        read_sets.push(Fields::parse(text));
    }
    Some(read_sets)
}
