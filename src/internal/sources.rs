//! This module fetches a library's sources for the command, to vendor, hash or look into them.

use super::{Agent, DebianSource};
use crate::error::{At, Result};
use crate::fetch::SourceTree;
use crate::fetch::compression::Packing;
use crate::fetch::fallback;
use crate::host::fs::{self, Scratch};
use crate::host::hash;
use crate::recipe::{Archive, Directory, Location, Source};
use crate::record::{PinRecord, Record, SourceRecord};
use std::fs::File;
use std::path::{Path, PathBuf};

/// What [`Agent::vendor`] did.
pub struct Vendored {
    /// The files that were saved.
    pub paths: Vec<PathBuf>,
    /// If an earlier pin was saved, this says which, and why the newer pins were not.
    pub fallback: Option<String>,
}

impl Agent {
    /// Saves the source and patches of the newest pin that can be had, laid out so that `dir` can
    /// serve as an origin.
    pub fn vendor(&self, record: &Record, dir: &Path) -> Result<Vendored> {
        let pins = &record.usable_pins;
        if pins.is_empty() {
            return Ok(Vendored {
                paths: self.vendor_pin(&record.pin, dir)?,
                fallback: None,
            });
        }
        let outcome = fallback::newest_to_be_had(pins, |pin| self.vendor_pin(pin, dir))?;
        let passed_over = &outcome.passed_over;
        let mut versions = Vec::new();
        for pin in pins {
            versions.push(pin.version.as_deref().unwrap_or(""));
        }
        let Some(paths) = outcome.found else {
            return Err(fallback::none_to_be_had(&versions, passed_over));
        };
        let mut fallback = None;
        if !passed_over.is_empty() {
            let saved = versions[passed_over.len()];
            let reasons = fallback::reasons(&versions, passed_over);
            fallback = Some(format!(
                "saved the earlier {} {saved}, as {reasons}",
                self.name
            ));
        }
        Ok(Vendored { paths, fallback })
    }

    fn vendor_pin(&self, pin: &PinRecord, dir: &Path) -> Result<Vec<PathBuf>> {
        let fetcher = &self.fetcher;
        let mut paths = Vec::new();
        for source in pin.source.iter().chain(&pin.patches) {
            match source {
                SourceRecord::Archive(archive) => {
                    let file = fetcher.archive(archive)?;
                    paths.push(self.save(file, dir, &archive.file_name(), &archive.sha256)?);
                }
                SourceRecord::Git(git) => fetcher.git(git, None, &mut |name, pack| {
                    paths.push(self.save(pack, dir, name, name)?);
                    Ok(())
                })?,
                SourceRecord::Directory(_) | SourceRecord::File(_) => {}
            }
        }
        Ok(paths)
    }

    /// Saves a download in the vendor directory `dir`, and returns its path. `id` is the download's
    /// name in the store, which is used if another file already has `name`.
    fn save(&self, mut file: File, dir: &Path, name: &str, id: &str) -> Result<PathBuf> {
        let scratch = Scratch::among_users_files(dir)?;
        let new = scratch.path().join("new");
        let mut copy = File::create(&new).at("write", &new)?;
        let hash = hash::copy(&mut file, &mut copy).at("write", &new)?;
        // The file is closed before it gets its name.
        drop(copy);
        let mut path = dir.join(&self.name).join(name);
        // Another version under the same name may be in use by another project.
        if name != id && hash::of_file(&path).is_ok_and(|existing| existing != hash) {
            path.set_file_name(id);
        }
        fs::rename(&new, &path)?;
        Ok(path)
    }

    /// The name and content of each licence text in a source.
    pub fn licences(&self, source: &SourceRecord) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let location = match source.clone() {
            SourceRecord::Archive(archive) => Location::Archive(archive),
            SourceRecord::Git(git) => Location::Git(git),
            SourceRecord::Directory(dir) => Location::Directory(Directory::new(dir)),
            SourceRecord::File(_) => return Ok(Vec::new()),
        };
        let scratch = Scratch::new(&self.scratch)?;
        let root = scratch.path().join("source");
        self.unpack(&Source(location), &root)?;
        let mut texts = Vec::new();
        for file in crate::build::licence_files(&root) {
            let name = file.strip_prefix(&root).unwrap_or(&file);
            texts.push((name.to_owned(), fs::read(&file)?));
        }
        Ok(texts)
    }

    /// Makes a copy of a source in the new directory `root`. The user has named the source, so it
    /// is fetched whatever the origins are.
    pub fn unpack_named(&self, source: &Source, root: &Path) -> Result<()> {
        let mut source = source.clone();
        if let Location::Git(git) = &mut source.0 {
            git.from_user = true;
        }
        self.unpack(&source, root)
    }

    fn unpack(&self, source: &Source, root: &Path) -> Result<()> {
        SourceTree::read(&source.0, &[], &self.fetcher)?.copy_to(root, &self.fetcher)
    }

    /// Puts the file at a URL or path in the store, and returns its SHA-256.
    pub fn hash(&self, url: &str) -> Result<String> {
        self.fetcher
            .only_upstream()
            .hash_of_unpinned(&Archive::new(url, ""))
    }

    /// Puts a Debian source package's archive in the store.
    pub fn debian_source(&self, package: &str, suite: &str) -> Result<DebianSource> {
        self.fetcher.debian_source(package, suite)
    }

    /// What Debian's index says about the source package that makes the binary `package`.
    pub fn debian_records(&self, package: &str, suite: &str) -> Result<String> {
        self.fetcher.debian_records(package, suite)
    }

    /// The feature of sysforge that this archive's format needs, if `archive` is not enough.
    pub fn format_feature(&self, archive: &Archive) -> Result<Option<&'static str>> {
        Ok(Packing::of(&self.fetcher.archive(archive)?)?.feature())
    }
}
