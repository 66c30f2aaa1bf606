//! A remote cache shares store entries between machines, as archives in a directory, on an HTTP
//! server or in a bucket. Each push of an entry is an *upload*, whose files are named after a hash of
//! the archive and of its signer. So a push needs to read nothing, and still destroys no other's.
//!
//! ```text
//! v3/ID.UPLOAD.tar.gz          the entry, without its log and its manifest's bytes and seconds
//! v3/ID.UPLOAD.tar.gz.minisig  its signature, whose trusted comment has `file:ID.UPLOAD.tar.gz`
//! v3/KEY.UPLOAD.txt            the description: `seconds` and `read set`, or else `replaced by`
//! v3/KEY.latestBITS.txt        a pointer of the index, which holds an UPLOAD
//! ```
//!
//! `UPLOAD` is 32 hex digits of the SHA-256 of the archive's hash, a space, and any signer's public
//! key.

pub(crate) mod bucket;
mod deadline;
pub(crate) mod helper;
#[cfg(feature = "internal")]
pub(crate) mod helper_service;
mod index;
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

pub(crate) use index::IndexWalk;
pub use location::Remote;

use super::{Failure, FailureKind, Fetcher, unpack};
use crate::error::{Error, Result, bail, error};
use crate::fields::Fields;
use crate::host::fs::{self, Scratch};
use crate::key::{EntryFormat, EntryId, KeyId};
use crate::store::entry::{self, EntryDir};
use crate::store::trust::{PublicKeys, Voucher};
use deadline::Deadline;
use index::UploadId;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The most bytes that any file but an archive may have.
const LARGEST_TEXT: u64 = 32 << 20;

/// The longest that a download may wait for an answer. A lower `SYSFORGE_TIMEOUT` shortens that.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// How many times `SYSFORGE_TIMEOUT` the bytes of one archive may take.
const TIMEOUTS_PER_ARCHIVE: u32 = 20;

/// One of the files in a remote cache.
#[derive(Clone, Copy)]
enum RemoteFile<'a> {
    /// The [index](index)'s pointer for these bits.
    Pointer(&'a KeyId, &'a str),
    Description(&'a KeyId, UploadId),
    Archive(&'a Upload),
    Signature(&'a Upload),
}

impl RemoteFile<'_> {
    /// The file's path from the top of the remote cache.
    fn name(self) -> String {
        let dir = EntryFormat::Current.dir();
        match self {
            Self::Pointer(key, bits) => format!("{dir}/{key}.latest{bits}.txt"),
            Self::Description(key, id) => format!("{dir}/{key}.{id}.txt"),
            Self::Archive(upload) => format!("{dir}/{}", upload.archive_name()),
            Self::Signature(upload) => format!("{dir}/{}.minisig", upload.archive_name()),
        }
    }
}

/// An upload, as its description has it. That is not signed, and only says where to look.
pub(crate) struct Upload {
    id: UploadId,
    entry: EntryId,
    pub(crate) read_set: Fields,
    /// How long the build took. In the archive, it would make the same build differ each time.
    seconds: f64,
}

impl Upload {
    /// The result is `None` if the upload has been replaced or removed.
    fn described(key: &KeyId, id: UploadId, text: &str) -> Option<Self> {
        let description = Fields::parse(text);
        let read_set = Fields::parse(description.get("read set")?);
        let seconds = description.get("seconds").unwrap_or_default();
        Some(Self {
            id,
            entry: entry::id(key, &read_set),
            read_set,
            seconds: seconds.parse().unwrap_or(0.0),
        })
    }

    fn archive_name(&self) -> String {
        format!("{}.{}.tar.gz", self.entry, self.id)
    }
}

/// One library's dealings with one remote cache. Its downloads are removed when it is dropped.
pub(crate) struct RemoteSession<'a> {
    remote: &'a Remote,
    fetcher: &'a Fetcher,
    scratch: Scratch,
    refusal: OnceLock<String>,
    index_failure: OnceLock<Error>,
    has_stalled: AtomicBool,
}

/// What a remote cache has for an upload.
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
            refusal: OnceLock::new(),
            index_failure: OnceLock::new(),
            has_stalled: AtomicBool::new(false),
        })
    }

    /// The answer for a file that seemed absent, and may only have been withheld.
    pub(crate) fn refusal(&self) -> Option<&String> {
        self.refusal.get()
    }

    /// Whether the remote has used up a deadline, or has taken long to fail. It would most likely
    /// do so again.
    pub(crate) fn has_stalled(&self) -> bool {
        self.has_stalled.load(Ordering::Relaxed)
    }

    /// Why a walk may have missed uploads.
    pub(crate) fn index_failure(&self) -> Option<&Error> {
        self.index_failure.get()
    }

    /// The next of the key's uploads on this `walk`. A file that fails hides only what it leads to.
    pub(crate) fn next_upload(&self, key: &KeyId, walk: &mut IndexWalk) -> Option<Upload> {
        let started = Instant::now();
        let end = started + self.fetcher.limits.silence.saturating_sub(walk.waited);
        let mut upload = None;
        while upload.is_none()
            && let Some(id) = walk.next(&|bits| self.pointer(key, bits, end))
        {
            let text = self.index_text(RemoteFile::Description(key, id), end);
            upload = Upload::described(key, id, &text.unwrap_or_default());
        }
        walk.waited += started.elapsed();
        upload
    }

    fn pointer(&self, key: &KeyId, bits: &str, end: Instant) -> Option<UploadId> {
        let file = RemoteFile::Pointer(key, bits);
        let id = UploadId::parse(&self.index_text(file, end)?).filter(|id| id.starts_with(bits));
        if id.is_none() {
            let _ = self
                .index_failure
                .set(error!(Fetch, "{} is damaged", file.name()));
        }
        id
    }

    /// A file of the index, unless it is absent, fails, or is asked for after the walk's `end`.
    fn index_text(&self, file: RemoteFile<'_>, end: Instant) -> Option<String> {
        if Instant::now() > end {
            self.has_stalled.store(true, Ordering::Relaxed);
            let _ = self.index_failure.set(error!(
                Fetch,
                "its index takes too long; SYSFORGE_TIMEOUT sets the wait"
            ));
        }
        if self.has_stalled() {
            return None;
        }
        self.text(file).unwrap_or_else(|error| {
            let _ = self.index_failure.set(error);
            None
        })
    }

    /// Downloads an archive. If there are `keys`, one of them must have signed it.
    pub(crate) fn offer(&self, upload: &Upload, keys: Option<&PublicKeys>) -> Result<Offer> {
        let Some(file) = self.download(RemoteFile::Archive(upload))? else {
            return Ok(Offer::Nothing);
        };
        let mut voucher = None;
        if let Some(keys) = keys {
            let Some(text) = self.text(RemoteFile::Signature(upload))? else {
                return Ok(Offer::Refused("is not signed"));
            };
            match signature::signer(&file, &text, &upload.archive_name(), keys) {
                Ok(key) => voucher = Some(Voucher::SignedBy(key.to_owned())),
                Err(fault) => return Ok(Offer::Refused(fault)),
            }
        }
        Ok(Offer::Archive { file, voucher })
    }

    /// Unpacks the archive that was offered for `upload`. The caller must still check the entry.
    pub(crate) fn unpack(&self, upload: &Upload, archive: &Path) -> Result<EntryDir> {
        let path = self.new_scratch_path();
        unpack::unpack(fs::open(archive)?, &path, self.fetcher.limits)?;
        for part in fs::list(&path)? {
            // Through a link, a file of this machine would pass for a part of the entry.
            if part.is_symlink() {
                let name = fs::file_name(&part);
                bail!(Fetch, "it is damaged, as {name} is a link");
            }
        }
        let id = upload.entry.clone();
        let entry = EntryDir { id, path };
        // The description is not signed, so it may have promised another read set.
        if entry.read_set()? != upload.read_set {
            bail!(
                Fetch,
                "it was built from other inputs than its description says"
            );
        }
        entry.add_measurements(upload.seconds)?;
        Ok(entry)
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
                self.refusal.get_or_init(|| failure.reason);
                Ok(None)
            }
            kind => {
                if kind == FailureKind::Transient && started.elapsed() > timeout / 10 {
                    self.has_stalled.store(true, Ordering::Relaxed);
                }
                Err(as_error(failure))
            }
        }
    }
}

fn as_error(failure: Failure) -> Error {
    error!(Fetch, "{}", failure.reason)
}
