//! This module obtains files that are pinned by their SHA-256.

use super::wanted::{OriginPlace, Wanted};
use super::{ask_origins, obtain};
use crate::digest::parse_sha256;
use crate::error::{Result, bail};
use crate::fetch::Fetcher;
use crate::host::fs::Scratch;
use crate::host::typed;
use crate::recipe::Archive;
use std::fs::File;

impl Fetcher {
    /// Returns the verified file, open at its start. Cleaning the store cannot take it away.
    pub(crate) fn archive(&self, archive: &Archive) -> Result<File> {
        let expected = parse_sha256(&archive.sha256)?;
        obtain(self, &wanted(archive, &expected), &mut |_, actual| {
            if actual != expected {
                bail!(Fetch, "wrong content: its SHA-256 is {actual}");
            }
            Ok(())
        })
    }

    /// Fetches an archive that has no hash yet from the first origin that has a file of its name.
    /// Returns that file's hash, and keeps the file in the store.
    pub(crate) fn hash_of_unpinned(&self, archive: &Archive) -> Result<String> {
        let scratch = Scratch::new(&self.state_dir)?;
        let path = scratch.path().join("file");
        let mut hash = String::new();
        let mut note_hash = |_: &File, actual: &str| {
            hash = actual.to_owned();
            Ok(())
        };
        ask_origins(self, &wanted(archive, ""), &mut note_hash, &path)?;
        self.store.add_download(&hash, &path);
        Ok(hash)
    }
}

/// `sha256` is empty if it is unknown.
fn wanted(archive: &Archive, sha256: &str) -> Wanted {
    let pin = if sha256.is_empty() {
        "which has no SHA-256 yet".to_owned()
    } else {
        format!("SHA-256 {sha256}")
    };
    let mut upstream = vec![place_of(&archive.url)];
    for mirror in &archive.mirrors {
        upstream.push(place_of(mirror));
    }
    let debian = archive.debian.clone();
    Wanted {
        id: sha256.to_owned(),
        file_name: archive.file_name(),
        pin,
        upstream,
        debian: debian.map(|(package, suite)| OriginPlace::Apt { package, suite }),
        from_user: archive.from_user,
    }
}

fn place_of(url: &str) -> OriginPlace {
    if url.contains("://") && !url.starts_with("file://") {
        OriginPlace::Url(url.to_owned())
    } else {
        OriginPlace::File(typed::typed_path(url))
    }
}
