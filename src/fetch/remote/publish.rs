//! This module puts a stored build in a remote cache. Only `cargo sysforge push` does that.

use super::bucket::Method;
use super::deadline::Deadline;
use super::location::{Remote, RemoteKind};
use super::{MOST_VARIANTS, Offer, RemoteFile, RemoteSession};
use super::{as_error, read_sets_in, server, signature};
use crate::error::{At, Result, bail, error};
use crate::fetch::{Failure, Fetcher};
use crate::fields::Fields;
use crate::host::fs::{self, Scratch};
use crate::key::{EntryId, KeyId};
use crate::store::entry::{self, EntryDir};
use crate::store::trust::PublicKeys;
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// How often an entry or an index is written, if another machine's push keeps overwriting it.
const MOST_WRITES: usize = 4;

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
    /// The remote had a signed build with the same files, which stays.
    Kept,
    /// The remote had a signed build with the same id and other files, which stays.
    KeptAnother,
}

impl RemoteSession<'_> {
    /// Uploads a stored entry. Unless `replaces` is set, a signed build that the remote has stays.
    pub(crate) fn push(
        &self,
        entry: &EntryDir,
        signer: Option<&dyn Signer>,
        replaces: bool,
    ) -> Result<Pushed> {
        let id = &entry.id;
        let content = entry
            .verify()
            .map_err(|error| error.context("the stored build is damaged: "))?;
        if let RemoteKind::Directory(dir) = self.remote.kind.clone() {
            let create = Box::new(move || Ok(fs::create_dir(&dir)?));
            self.upload_deadline()
                .run(Path::new(""), create)
                .map_err(as_error)?;
        }
        let earlier_signature = self.download(RemoteFile::Signature(id))?;
        let mut kept = None;
        if !replaces && earlier_signature.is_some() {
            kept = self.sound_content(id, signer)?;
        }
        if kept.is_none() {
            let archive = self.pack(entry)?;
            match signer {
                Some(signer) => {
                    self.upload_signed(id, &archive, signer, earlier_signature.as_deref())?;
                }
                None => self.upload(RemoteFile::Archive(id), &archive)?,
            }
        }
        self.add_to_index(id.key(), &entry.read_set()?)?;
        Ok(match kept {
            None => Pushed::Uploaded,
            Some(theirs) if theirs == content => Pushed::Kept,
            Some(_) => Pushed::KeptAnother,
        })
    }

    /// The hash of the files in the remote's entry `id`. It is `None` if that entry is absent or
    /// damaged, or if there is a `signer` whose signature it lacks.
    pub(crate) fn sound_content(
        &self,
        id: &EntryId,
        signer: Option<&dyn Signer>,
    ) -> Result<Option<String>> {
        let keys = signer.map(only_key_of);
        if let Offer::Archive { file, .. } = self.offer(id, keys.as_ref())?
            && let Ok(entry) = self.unpack(id, &file)
        {
            return Ok(entry.verify().ok());
        }
        Ok(None)
    }

    /// Makes the entry's archive, which leaves out the build's log.
    fn pack(&self, entry: &EntryDir) -> Result<PathBuf> {
        let archive = self.scratch.path().join("archive");
        let mut parts = fs::list(&entry.path)?;
        parts.retain(|part| !part.ends_with(entry::LOG));
        write_archive(&archive, &parts).at("write", &archive)?;
        Ok(archive)
    }

    /// The signature is uploaded first. If the archive then fails, the `earlier` signature is put
    /// back, so that the archive which the remote still has stays usable.
    fn upload_signed(
        &self,
        id: &EntryId,
        archive: &Path,
        signer: &dyn Signer,
        earlier: Option<&Path>,
    ) -> Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let name_field = signature::name_field(id);
        let comment = format!("timestamp:{}\t{name_field}\thashed", now.as_secs());
        let text = signer
            .sign(fs::open(archive)?, &comment)
            .map_err(|cause| error!(Config, "cannot sign: {cause}"))?;
        for _ in 0..MOST_WRITES {
            self.upload_text(RemoteFile::Signature(id), &text)?;
            if let Err(error) = self.upload(RemoteFile::Archive(id), archive) {
                if let Some(earlier) = earlier {
                    let _ = self.upload(RemoteFile::Signature(id), earlier);
                }
                return Err(error);
            }
            // Another machine's push may have replaced one of the two files.
            let offer = self.offer(id, Some(&only_key_of(signer)))?;
            if !matches!(offer, Offer::Refused(_)) {
                return Ok(());
            }
        }
        bail!(
            Fetch,
            "the archive and the signature that it answers with do not match; push again once no \
             other machine does"
        )
    }

    /// Puts the read set `own` first in the key's index. Remotes have no locks, so the index is
    /// read back to see whether another machine's push has overwritten it.
    fn add_to_index(&self, key: &KeyId, own: &Fields) -> Result<()> {
        let file = RemoteFile::Index(key);
        let mut others = Vec::new();
        if let Some(text) = self.text(file)? {
            // A damaged index is replaced.
            others = read_sets_in(&text, key).unwrap_or_default();
        }
        for _ in 0..MOST_WRITES {
            others.retain(|other| other != own);
            others.truncate(MOST_VARIANTS - 1);
            let mut index = Fields::default();
            index.add("key", key);
            index.add("read set", own);
            index.add_all("read set", &others);
            self.upload_text(file, &index.to_string())?;
            // Credentials that may write need not be allowed to read.
            let Some(text) = self.text(file)? else {
                return Ok(());
            };
            match read_sets_in(&text, key) {
                Some(listed) if listed.contains(own) => return Ok(()),
                Some(listed) => others = listed,
                None => break,
            }
        }
        bail!(
            Fetch,
            "it took {}, and then answered with something else; check that it stores what is sent \
             with PUT",
            file.name()
        )
    }

    fn upload_text(&self, to: RemoteFile<'_>, text: &str) -> Result<()> {
        let file = self.new_scratch_path();
        fs::write(&file, text)?;
        self.upload(to, &file)
    }

    fn upload(&self, to: RemoteFile<'_>, file: &Path) -> Result<()> {
        let remote = self.remote.clone();
        let fetcher = self.fetcher.clone();
        let name = to.name();
        let from = file.to_owned();
        let transfer = Box::new(move || put(&remote, &name, &from, &fetcher));
        self.upload_deadline().run(file, transfer).map_err(as_error)
    }

    /// An upload may take any time, as long as it keeps up the least rate.
    fn upload_deadline(&self) -> Deadline {
        Deadline {
            timeout: self.fetcher.limits.silence,
            most_for_bytes: Duration::MAX,
        }
    }
}

fn only_key_of(signer: &dyn Signer) -> PublicKeys {
    PublicKeys(vec![signer.public_key()])
}

/// Writes a tar.gz file that has `parts` at its top.
fn write_archive(path: &Path, parts: &[PathBuf]) -> io::Result<()> {
    let encoder = GzEncoder::new(File::create(path)?, Compression::default());
    let mut archive = tar::Builder::new(encoder);
    archive.follow_symlinks(false);
    archive.mode(tar::HeaderMode::Deterministic);
    for part in parts {
        let name = fs::file_name(part);
        if part.is_dir() {
            archive.append_dir_all(name, part)?;
        } else {
            archive.append_path_with_name(part, name)?;
        }
    }
    archive.into_inner()?.finish()?;
    Ok(())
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
