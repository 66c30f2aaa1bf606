//! This module removes what the store has gathered besides builds and downloads: temporary files,
//! locks, notes of vouchers, remembered hashes and proofs.

use super::{HASHES_DIR, LOCKS_DIR, PROOFS_DIR, TEMPORARY_DIR, TRUST_DIR};
use super::{Store, common_dir, format_dir, idle_time};
use crate::host::fs;
use crate::key::{EntryFormat, EntryId, KeyId};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long a file stays although it seems abandoned. An earlier release may be using a temporary
/// directory without holding it, and apt's index is reused for this long.
const GRACE: Duration = Duration::from_secs(60 * 60);

/// How long an idle hash or proof is remembered. Nothing shows when its files are gone.
const MEMORY: Duration = Duration::from_secs(30 * 24 * 60 * 60);

impl Store {
    /// Removes what killed processes and removed builds have left, and what has long been idle.
    pub fn sweep(&self) {
        self.sweep_older(GRACE, MEMORY);
    }

    /// Sweeps with other limits than [`GRACE`] and [`MEMORY`].
    pub(crate) fn sweep_older(&self, grace: Duration, memory: Duration) {
        for dir in self.idle_in(&common_dir(TEMPORARY_DIR), grace) {
            if fs::is_abandoned(&dir) {
                let _ = fs::remove(&dir);
            }
        }
        let keys = self.stored_keys();
        for lock in self.idle_in(&common_dir(LOCKS_DIR), grace) {
            if !keys.contains(&KeyId::parse(&fs::file_name(&lock))) && fs::is_abandoned(&lock) {
                let _ = fs::remove(&lock);
            }
        }
        for format in EntryFormat::ALL {
            for note in self.idle_in(&format_dir(format, TRUST_DIR), grace) {
                let id = EntryId::parse(&fs::file_name(&note));
                if self.builds(&id).is_empty() {
                    let _ = fs::remove(&note);
                }
            }
            for dir in [HASHES_DIR, PROOFS_DIR] {
                for file in self.idle_in(&format_dir(format, dir), memory) {
                    let _ = fs::remove(&file);
                }
            }
        }
    }

    /// What has been idle for at least `age` in one of the store's directories.
    fn idle_in(&self, relative: &Path, age: Duration) -> Vec<PathBuf> {
        let mut paths = fs::children(&self.root().join(relative));
        paths.retain(|path| idle_time(path) >= age);
        paths
    }
}
