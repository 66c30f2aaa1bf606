//! This module puts a stored build in a remote cache. Only `cargo sysforge push` does that.

use super::bucket::Method;
use super::deadline::Deadline;
use super::index::UploadId;
use super::location::{Remote, RemoteKind};
use super::{IndexWalk, Offer, RemoteFile, RemoteSession, Upload, as_error, server, signature};
use crate::error::{At, Result, bail, error};
use crate::fetch::{Failure, FailureKind, Fetcher};
use crate::fields::Fields;
use crate::host::fs::{self, Scratch};
use crate::host::hash;
use crate::host::tree::{self, Scope};
use crate::key::EntryId;
use crate::store::entry::{self, EntryDir};
use crate::store::trust::PublicKeys;
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The wait before a busy server is sent a file again.
const PAUSE: Duration = Duration::from_millis(500);

/// A secret key of minisign's.
pub trait Signer {
    /// The key's public half, as minisign prints it.
    fn public_key(&self) -> String;

    /// Returns the text of a `.minisig` file.
    fn sign(&self, archive: File, trusted_comment: &str) -> Result<String, String>;
}

/// What a push has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pushed {
    /// The build was uploaded.
    Uploaded,
    /// The remote had a build with the same files, which stays.
    Kept,
    /// The remote had a build with the same id and other files, which stays.
    KeptAnother,
}

impl RemoteSession<'_> {
    /// Uploads a stored entry. Unless `replaces` is set, a build of it that the remote has stays.
    pub(crate) fn push(
        &self,
        entry: &EntryDir,
        signer: Option<&dyn Signer>,
        replaces: bool,
    ) -> Result<Pushed> {
        let content = entry
            .verify()
            .map_err(|error| error.context("the stored build is damaged: "))?;
        if let RemoteKind::Directory(dir) = self.remote.kind.clone() {
            let create = Box::new(move || Ok(fs::create_dir(&dir)?));
            self.upload_deadline()
                .run(Path::new(""), create)
                .map_err(as_error)?;
        }
        let earlier = self.uploads_of(&entry.id);
        if !replaces {
            let contents = self.sound_contents(&earlier, signer);
            if contents.contains(&content) {
                return Ok(Pushed::Kept);
            }
            if !contents.is_empty() {
                return Ok(Pushed::KeptAnother);
            }
        }
        let own = self.add_upload(entry, signer)?;
        if replaces {
            self.retire(&earlier, &own, signer)?;
        }
        Ok(Pushed::Uploaded)
    }

    /// The remote's uploads of the entry `id`, as far as they can be read. Credentials that may write
    /// need not be allowed to read, and any other trouble shows when a file is sent.
    pub(crate) fn uploads_of(&self, id: &EntryId) -> Vec<Upload> {
        let mut uploads = Vec::new();
        let mut walk = IndexWalk::new();
        while let Some(upload) = self.next_upload(id.key(), &mut walk) {
            if upload.entry == *id {
                uploads.push(upload);
            }
        }
        uploads
    }

    /// The hashes of the files in those `uploads` that are whole, and that any `signer` has signed.
    pub(crate) fn sound_contents(
        &self,
        uploads: &[Upload],
        signer: Option<&dyn Signer>,
    ) -> Vec<String> {
        let keys = signer.map(|signer| PublicKeys(vec![signer.public_key()]));
        let mut contents = Vec::new();
        for upload in uploads {
            if let Ok(Offer::Archive { file, .. }) = self.offer(upload, keys.as_ref())
                && let Ok(entry) = self.unpack(upload, &file)
                && let Ok(content) = entry.verify()
            {
                contents.push(content);
            }
        }
        contents
    }

    /// Writes each file after those that it leads to, so that no reader finds half an upload.
    fn add_upload(&self, entry: &EntryDir, signer: Option<&dyn Signer>) -> Result<Upload> {
        let archive = self.pack(entry)?;
        let archive_hash = hash::of_file(&archive)?;
        let public_key = signer.map(Signer::public_key).unwrap_or_default();
        let Some(id) = UploadId::parse(&hash::of_bytes(format!("{archive_hash} {public_key}")))
        else {
            unreachable!("a hash has 64 hex digits");
        };
        let upload = Upload {
            id,
            entry: entry.id.clone(),
            read_set: entry.read_set()?,
            seconds: entry.manifest()?.seconds().unwrap_or(0.0),
        };
        if let Some(signer) = signer {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let name_field = signature::name_field(&upload.archive_name());
            let comment = format!("timestamp:{}\t{name_field}\thashed", now.as_secs());
            let text = signer
                .sign(fs::open(&archive)?, &comment)
                .map_err(|cause| error!(Config, "cannot sign: {cause}"))?;
            self.upload_text(RemoteFile::Signature(&upload), &text)?;
        }
        self.upload(RemoteFile::Archive(&upload), &archive)?;
        if let Ok(Some(copy)) = self.download(RemoteFile::Archive(&upload))
            && hash::of_file(&copy)? != archive_hash
        {
            bail!(
                Fetch,
                "it took {}, and then answered with something else; check that it stores what is \
                 sent with PUT",
                upload.archive_name()
            );
        }

        self.describe(&upload)?;
        for bits in id.pointers() {
            let pointer = RemoteFile::Pointer(entry.id.key(), &bits);
            self.upload_text(pointer, &format!("{id}\n"))?;
        }
        Ok(upload)
    }

    fn describe(&self, upload: &Upload) -> Result<()> {
        let mut description = Fields::default();
        description.add("seconds", upload.seconds);
        description.add("read set", &upload.read_set);
        let file = RemoteFile::Description(upload.entry.key(), upload.id);
        self.upload_text(file, &description.to_string())
    }

    /// Has readers pass over the `earlier` uploads in favour of `own`. One that another key has
    /// signed stays, since that key's users could not take ours.
    fn retire(&self, earlier: &[Upload], own: &Upload, signer: Option<&dyn Signer>) -> Result<()> {
        let key = own.entry.key();
        if let Some(error) = self.index_failure() {
            return Err(error
                .clone()
                .context("the build was added, but cannot replace others: "));
        }
        if self.text(RemoteFile::Description(key, own.id))?.is_none() {
            bail!(
                Fetch,
                "the build was added, but to replace others takes credentials that can read"
            );
        }
        let keys = PublicKeys(Vec::from_iter(signer.map(Signer::public_key)));
        for other in earlier {
            if other.id != own.id
                && (self.text(RemoteFile::Signature(other))?.is_none()
                    || matches!(self.offer(other, Some(&keys))?, Offer::Archive { .. }))
            {
                let text = format!("replaced by: {}\n", own.id);
                self.upload_text(RemoteFile::Description(key, other.id), &text)?;
            }
        }
        // Another machine may be retiring ours right now. If each ends by describing its own, the
        // last one's stays.
        self.describe(own)
    }

    /// Makes the entry's archive. That has the same bytes on every machine that has built the same
    /// files, so the remote holds it once however often it is pushed.
    fn pack(&self, entry: &EntryDir) -> Result<PathBuf> {
        let manifest = self.new_scratch_path();
        fs::write(
            &manifest,
            entry.manifest()?.without_measurements().to_string(),
        )?;
        let path = self.new_scratch_path();
        let file = File::create(&path).at("create", &path)?;
        let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
        archive.follow_symlinks(false);
        archive.mode(tar::HeaderMode::Deterministic);
        tree::walk(&entry.path, Scope::All, &mut |file, name, _| {
            let is_manifest = name == Path::new(entry::MANIFEST);
            let file = if is_manifest { &manifest } else { file };
            if name != Path::new(entry::LOG) {
                archive.append_path_with_name(file, name).at("pack", file)?;
            }
            Ok(())
        })?;
        let encoder = archive.into_inner().at("write", &path)?;
        encoder.finish().at("write", &path)?;
        Ok(path)
    }

    fn upload_text(&self, to: RemoteFile<'_>, text: &str) -> Result<()> {
        let file = self.new_scratch_path();
        fs::write(&file, text)?;
        self.upload(to, &file)
    }

    fn upload(&self, to: RemoteFile<'_>, file: &Path) -> Result<()> {
        let mut retries = self.fetcher.limits.retries;
        loop {
            let remote = self.remote.clone();
            let fetcher = self.fetcher.clone();
            let name = to.name();
            let from = file.to_owned();
            let transfer = Box::new(move || put(&remote, &name, &from, &fetcher));
            match self.upload_deadline().run(file, transfer) {
                Err(failure) if failure.kind == FailureKind::Transient && retries > 0 => {
                    retries -= 1;
                    std::thread::sleep(failure.retry_after.max(PAUSE));
                }
                outcome => return outcome.map_err(as_error),
            }
        }
    }

    /// An upload may take any time, as long as it keeps up the least rate.
    fn upload_deadline(&self) -> Deadline {
        Deadline {
            timeout: self.fetcher.limits.silence,
            most_for_bytes: Duration::MAX,
        }
    }
}

/// Replaces the remote's file `name` with `file`, whole or not at all.
fn put(remote: &Remote, name: &str, file: &Path, fetcher: &Fetcher) -> Result<(), Failure> {
    let RemoteKind::Directory(dir) = &remote.kind else {
        let client = server::client(remote, fetcher)?;
        return client.put(&server::url(remote, Method::Put, name)?, &fs::open(file)?);
    };
    let place = dir.join(name);
    let scratch = Scratch::among_users_files(dir)?;
    let new = scratch.path().join("upload");
    let mut copy = File::create(&new).at("create", &new)?;
    io::copy(&mut fs::open(file)?, &mut copy).at("write", &place)?;
    // A network file system may report a full disk only when asked to finish.
    copy.sync_all().at("write", &place)?;
    // The file is closed before it gets its name.
    drop(copy);
    Ok(fs::rename(&new, &place)?)
}
