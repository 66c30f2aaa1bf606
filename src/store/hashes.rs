//! Remembering the hashes of large files, such as a compiler, so that each use need not read them.

use super::{Store, entry::EntryFormat, publish};
use crate::error::{At, Result};
use crate::host::{fs, hash};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Below this size, reading a file is as quick as looking it up.
const SMALLEST: u64 = 128 << 10;

/// File systems count time in steps, and a second change within one would not show.
const SETTLED: Duration = Duration::from_secs(2);

pub(super) const DIR: &str = "hashes";

fn dir() -> PathBuf {
    Path::new(&EntryFormat::Current.dir()).join(DIR)
}

impl Store {
    /// The SHA-256 of a file anywhere on this machine.
    pub(crate) fn hash_of(&self, file: &Path) -> Result<String> {
        let metadata = file.metadata().at("read", file)?;
        if metadata.len() < SMALLEST
            || !fs::changed_at(&metadata)
                .elapsed()
                .is_ok_and(|age| age > SETTLED)
        {
            return hash::of_file(file);
        }
        let version = fs::version(&metadata);
        let name = dir().join(&hash::of_bytes(format!("{version} {}", file.display()))[..32]);
        let known = self
            .existing(&name)
            .first()
            .and_then(|path| fs::read_text(path).ok());
        if let Some(known) = known.filter(|text| text.len() == 64) {
            return Ok(known);
        }
        let found = hash::of_file(file)?;
        if file
            .metadata()
            .is_ok_and(|now| fs::version(&now) == version)
        {
            let _ = self
                .roots
                .iter()
                .find(|root| publish(root, &name, &|to| fs::write(to, &found)).is_ok());
        }
        Ok(found)
    }
}
