//! Remembering the proofs that have passed, so that a warm build need not repeat them.

use super::{Store, entry::EntryFormat, publish, touch};
use crate::host::{fs, hash};
use std::path::{Path, PathBuf};

pub(super) const DIR: &str = "proofs";

fn dir() -> PathBuf {
    Path::new(&EntryFormat::Current.dir()).join(DIR)
}

/// A proof, named by the hash of all that decides its outcome.
pub(crate) struct StoredProof(PathBuf);

impl StoredProof {
    pub(crate) fn on(inputs: &[String]) -> Self {
        Self(dir().join(hash::of_bytes(inputs.join("\0"))))
    }

    pub(crate) fn has_passed(&self) -> bool {
        let found = Store::open()
            .map(|store| store.existing(&self.0))
            .unwrap_or_default();
        found.iter().for_each(|file| touch(file));
        !found.is_empty()
    }

    /// A store that cannot be written goes without.
    pub(crate) fn record_pass(&self) {
        if let Ok(store) = Store::open() {
            let _ = publish(store.root(), &self.0, &|to| fs::write(to, ""));
        }
    }
}
