//! Putting a stored build in a remote cache.

use super::deadline::Deadline;
use super::location::RemoteKind;
use super::{
    MOST_VARIANTS, Offer, RemoteSession, archive_name, as_error, index_name, read_sets_in,
    signature, signature_name,
};
use crate::error::{At, Result, bail, error};
use crate::fields::Fields;
use crate::host::fs;
use crate::store::entry;
use crate::store::trust::PublicKeys;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// How often an entry or an index is written, where another machine's push overwrites it each time.
const MOST_WRITES: usize = 4;

/// A secret key.
pub trait Signer {
    /// Its public half, as minisign prints it.
    fn public_key(&self) -> String;

    /// The text of a `.minisig` file.
    fn sign(&self, archive: File, trusted_comment: &str) -> Result<String, String>;
}

/// What a push has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pushed {
    /// The remote has the build now.
    Uploaded,
    /// The remote had a signed one, which stays.
    Kept,
    /// The same, but its files are not those of the build that was offered.
    KeptAnother,
}

impl RemoteSession<'_> {
    /// Uploads the stored entry at `dir`. A signed one that is there stays, unless `replaces`.
    pub(crate) fn push(
        &self,
        id: &str,
        dir: &Path,
        signer: Option<&dyn Signer>,
        replaces: bool,
    ) -> Result<Pushed> {
        let content = entry::check(dir, id, &dir.join("prefix"))
            .map_err(|error| error.context("the stored build is damaged: "))?;
        if let RemoteKind::Directory(directory) = self.remote.place.clone() {
            let create = Box::new(move || Ok(fs::create_dir(&directory)?));
            self.upload_deadline()
                .run(Path::new(""), create)
                .map_err(as_error)?;
        }
        let earlier = self.download(&signature_name(id), super::LARGEST_TEXT)?;
        let kept = if replaces || earlier.is_none() {
            None
        } else {
            self.sound_content(id, signer)?
        };
        if kept.is_none() {
            let archive = self.pack(dir)?;
            match signer {
                Some(signer) => self.upload_signed(id, &archive, signer, earlier.as_deref())?,
                None => self.upload(&archive_name(id), &archive)?,
            }
        }
        self.add_to_index(entry::key_of(id), &entry::read_set(dir)?)?;
        Ok(match kept {
            None => Pushed::Uploaded,
            Some(theirs) if theirs == content => Pushed::Kept,
            Some(_) => Pushed::KeptAnother,
        })
    }

    /// The hash of the files in the remote's entry, if that is whole and has the signature of any `signer`.
    pub(crate) fn sound_content(
        &self,
        id: &str,
        signer: Option<&dyn Signer>,
    ) -> Result<Option<String>> {
        let keys = signer.map(|signer| PublicKeys::of(signer.public_key()));
        let Offer::Archive { file, .. } = self.offer(id, keys.as_ref())? else {
            return Ok(None);
        };
        Ok(self
            .unpack(&file)
            .and_then(|dir| entry::check(&dir, id, &dir.join("prefix")))
            .ok())
    }

    fn pack(&self, dir: &Path) -> Result<PathBuf> {
        let path = self.scratch.path().join("archive");
        let mut parts = fs::list(dir)?;
        parts.retain(|part| !part.ends_with(entry::LOG));
        let write = |file: File| {
            let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
                file,
                flate2::Compression::default(),
            ));
            archive.follow_symlinks(false);
            archive.mode(tar::HeaderMode::Deterministic);
            for part in &parts {
                let name = fs::file_name(part);
                if part.is_dir() {
                    archive.append_dir_all(name, part)
                } else {
                    archive.append_path_with_name(part, name)
                }?;
            }
            archive.into_inner()?.finish()
        };
        File::create(&path).and_then(write).at("write", &path)?;
        Ok(path)
    }

    /// The signature goes first, as the `earlier` one is small enough to be put back if the archive then fails.
    fn upload_signed(
        &self,
        id: &str,
        archive: &Path,
        signer: &dyn Signer,
        earlier: Option<&Path>,
    ) -> Result<()> {
        let now = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs();
        let comment = format!("timestamp:{now}\t{}\thashed", signature::name_field(id));
        let text = signer
            .sign(fs::open(archive)?, &comment)
            .map_err(|cause| error!(Config, "cannot sign: {cause}"))?;
        for _ in 0..MOST_WRITES {
            self.upload_text(&signature_name(id), &text)?;
            let outcome = self.upload(&archive_name(id), archive);
            if let (Err(_), Some(earlier)) = (&outcome, earlier) {
                let _ = self.upload(&signature_name(id), earlier);
            }
            outcome?;
            // Another machine's push may have replaced one of the two files.
            if !matches!(
                self.offer(id, Some(&PublicKeys::of(signer.public_key())))?,
                Offer::Refused(_)
            ) {
                return Ok(());
            }
        }
        bail!(
            Fetch,
            "the archive and the signature that it answers with do not match; push again once no other machine does"
        )
    }

    fn add_to_index(&self, key_id: &str, own: &Fields) -> Result<()> {
        let name = index_name(key_id);
        // A damaged one is replaced.
        let mut others = self
            .text(&name)?
            .and_then(|text| read_sets_in(&text, key_id))
            .unwrap_or_default();
        for _ in 0..MOST_WRITES {
            others.retain(|other| other != own);
            let mut index = Fields::default();
            index.add("key", key_id);
            index.add_all(
                "read set",
                [own].into_iter().chain(&others).take(MOST_VARIANTS),
            );
            self.upload_text(&name, &index.to_string())?;
            // Credentials that may write need not be allowed to read.
            let Some(text) = self.text(&name)? else {
                return Ok(());
            };
            match read_sets_in(&text, key_id) {
                Some(listed) if listed.contains(own) => return Ok(()),
                Some(listed) => others = listed,
                None => break,
            }
        }
        bail!(
            Fetch,
            "it took {name}, and then answered with something else; check that it stores what is sent with PUT"
        )
    }

    fn upload_text(&self, name: &str, text: &str) -> Result<()> {
        let file = self.scratch.path().join(fs::random_name());
        fs::write(&file, text).and_then(|()| self.upload(name, &file))
    }

    fn upload(&self, name: &str, file: &Path) -> Result<()> {
        let (remote, fetcher, name, from) = (
            self.remote.clone(),
            self.fetcher.clone(),
            name.to_owned(),
            file.to_owned(),
        );
        let transfer = Box::new(move || remote.upload(&name, &from, &fetcher));
        self.upload_deadline().run(file, transfer).map_err(as_error)
    }

    /// An upload may take any time, as long as it keeps up the least rate.
    fn upload_deadline(&self) -> Deadline {
        Deadline {
            timeout: self.fetcher.limits.silence,
            most_for_bytes: std::time::Duration::MAX,
        }
    }
}
