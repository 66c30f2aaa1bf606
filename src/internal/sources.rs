//! What the command does with a library's sources.

use super::{Agent, DebianSource};
use crate::error::{At, Result};
use crate::fetch::compression::Packing;
use crate::fetch::fallback::{self, FetchScope};
use crate::fetch::{Fetcher, SourceTree};
use crate::host::fs::{self, Scratch};
use crate::host::hash;
use crate::recipe::{Archive, Directory, Git, Location, Source};
use crate::record::{PinRecord, Record, SourceRecord};
use std::fs::File;
use std::path::{Path, PathBuf};

/// What [`Agent::vendor`] did.
pub struct Vendored {
    pub paths: Vec<PathBuf>,
    /// Where an earlier pin was saved: which, and why not the newer ones.
    pub fallback: Option<String>,
}

impl Agent {
    /// Puts the source and patches of the newest pin that can be had where an origin at `dir` has them.
    pub fn vendor(&self, record: &Record, dir: &Path) -> Result<Vendored> {
        let save = |pin: &PinRecord, reach: FetchScope| {
            let (fetcher, mut paths) = (self.fetcher.clone().within(reach), Vec::new());
            for file in pin.source.iter().chain(&pin.patches) {
                paths.extend(self.vendor_file(file, dir, &fetcher)?);
            }
            Ok(paths)
        };
        let pins = &record.usable_pins;
        if pins.is_empty() {
            return Ok(Vendored {
                paths: save(&record.pin, FetchScope::Origins)?,
                fallback: None,
            });
        }
        let outcome = fallback::newest_to_be_had(pins, save)?;
        let versions: Vec<&str> = pins
            .iter()
            .map(|pin| pin.version.as_deref().unwrap_or(""))
            .collect();
        let variable = &record.version_variable;
        let paths = outcome
            .found
            .ok_or_else(|| fallback::none_to_be_had(&versions, &outcome.passed_over, variable))?;
        let saved = versions[outcome.passed_over.len()];
        let fallback = (!outcome.passed_over.is_empty()).then(|| {
            format!(
                "saved the earlier {} {saved}, as {}",
                self.name,
                fallback::reasons(&versions, &outcome.passed_over)
            )
        });
        Ok(Vendored { paths, fallback })
    }

    fn vendor_file(
        &self,
        source: &SourceRecord,
        dir: &Path,
        fetcher: &Fetcher,
    ) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        let mut keep = |name: &str, id: &str, mut file: File| {
            let scratch = Scratch::among_users_files(dir)?;
            let new = scratch.path().join("new");
            let hash = File::create(&new)
                .and_then(|mut copy| hash::copy(&mut file, &mut copy))
                .at("write", &new)?;
            let mut path = dir.join(&self.name).join(name);
            // Another version under the same name may be in use by another project.
            if name != id && hash::of_file(&path).is_ok_and(|existing| existing != hash) {
                path.set_file_name(id);
            }
            fs::rename(&new, &path).map(|()| paths.push(path))
        };
        match source {
            SourceRecord::Archive(archive) => keep(
                &archive.file_name(),
                &archive.sha256,
                fetcher.archive(archive)?,
            )?,
            SourceRecord::Git(git) => {
                fetcher.git(git, None, &mut |name, pack| keep(name, name, pack))?
            }
            _ => {}
        }
        Ok(paths)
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
        let read = |file: &PathBuf| {
            Ok((
                file.strip_prefix(&root).unwrap_or(file).to_owned(),
                fs::read(file)?,
            ))
        };
        crate::build::licence_files(&root)
            .iter()
            .map(read)
            .collect()
    }

    /// Makes a copy of a source in the new directory `root`. The user has named it, so it is fetched whatever the origins are.
    pub fn unpack_named(&self, source: &Source, root: &Path) -> Result<()> {
        match &source.0 {
            Location::Git(git) => self.unpack(
                &Git {
                    from_user: true,
                    ..git.clone()
                }
                .into(),
                root,
            ),
            _ => self.unpack(source, root),
        }
    }

    fn unpack(&self, source: &Source, root: &Path) -> Result<()> {
        SourceTree::read(&source.0, &[], &self.fetcher)?.copy_to(root, &self.fetcher)
    }

    /// The SHA-256 of the file at a URL or path, which the store then has.
    pub fn hash(&self, url: &str) -> Result<String> {
        self.fetcher
            .only_upstream()
            .hash_of_unpinned(&Archive::new(url, ""))
    }

    /// Puts a Debian source package's archive in the store.
    pub fn debian_source(&self, package: &str, suite: &str) -> Result<DebianSource> {
        self.fetcher.debian_source(package, suite)
    }

    /// The feature of sysforge that unpacks `archive`, besides `archive`.
    pub fn format_feature(&self, archive: &Archive) -> Result<Option<&'static str>> {
        Ok(Packing::of(&self.fetcher.archive(archive)?)?.feature())
    }
}
