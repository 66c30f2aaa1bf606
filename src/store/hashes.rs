//! The store remembers the hashes of large files, such as a compiler, so that a warm build need not
//! read them.

use super::{HASHES_DIR, Store, format_dir};
use crate::error::{At, Result};
use crate::host::{fs, hash};
use crate::key::EntryFormat;
use std::path::Path;
use std::time::Duration;

/// Below this size, reading a file is as quick as looking up its hash.
const SMALLEST: u64 = 128 << 10;

/// The hash of a file that has changed more recently is not remembered. File systems count time in
/// steps, so a second change within the same step would not show in the file's times.
const SETTLED: Duration = Duration::from_secs(2);

impl Store {
    /// The SHA-256 of a file anywhere on this machine.
    pub(crate) fn hash_of(&self, file: &Path) -> Result<String> {
        let metadata = file.metadata().at("read", file)?;
        let age = fs::changed_at(&metadata).elapsed().unwrap_or_default();
        if metadata.len() < SMALLEST || age <= SETTLED {
            return hash::of_file(file);
        }
        let version = fs::version(&metadata);
        let name = hash::of_bytes(format!("{version} {}", file.display()));
        let note = format_dir(EntryFormat::Current, HASHES_DIR).join(&name[..32]);
        if let Some(path) = self.existing(&note).first()
            && let Ok(known) = fs::read_text(path)
            && known.len() == 64
        {
            return Ok(known);
        }
        let found = hash::of_file(file)?;
        // The file may have changed while it was read.
        if let Ok(afterwards) = file.metadata()
            && fs::version(&afterwards) == version
        {
            self.publish_anywhere(&note, &|to| fs::write(to, &found));
        }
        Ok(found)
    }
}
