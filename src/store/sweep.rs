//! Removing what is in the store besides builds and downloads.

use super::entry::EntryFormat;
use super::inventory::idle_time;
use super::{COMMON_DIR, Store, hashes, proofs, trust};
use crate::host::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// An earlier release may be using a temporary directory without holding it, and apt's index serves this long.
const GRACE: Duration = Duration::from_secs(60 * 60);

/// The files that a hash or a proof is about may be long gone by then.
const MEMORY: Duration = Duration::from_secs(30 * 24 * 60 * 60);

impl Store {
    /// Removes what killed processes and removed builds have left, and what has not been of use for long.
    pub fn sweep(&self) {
        self.sweep_older(GRACE, MEMORY);
    }

    /// Removes all that no process is using.
    pub fn sweep_all(&self) {
        self.sweep_older(Duration::ZERO, Duration::ZERO);
    }

    fn sweep_older(&self, grace: Duration, memory: Duration) {
        let sweep = |dir: &Path, age: Duration, is_spare: &dyn Fn(&Path) -> bool| {
            for path in fs::children(&self.root().join(dir)) {
                if idle_time(&path) >= age && is_spare(&path) {
                    let _ = fs::remove(&path);
                }
            }
        };
        let common = Path::new(COMMON_DIR);
        sweep(&common.join("tmp"), grace, &fs::is_abandoned);
        sweep(&common.join("locks"), grace, &|lock| {
            self.variants(&fs::file_name(lock)).is_empty() && fs::is_abandoned(lock)
        });
        for dir in EntryFormat::ALL.map(|format| PathBuf::from(format.dir())) {
            sweep(&dir.join(trust::DIR), grace, &|note| {
                self.builds(&fs::file_name(note)).is_empty()
            });
            sweep(&dir.join(hashes::DIR), memory, &|_| true);
            sweep(&dir.join(proofs::DIR), memory, &|_| true);
        }
    }
}
