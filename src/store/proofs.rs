//! The store remembers which trial links and checks of bindings have passed, so that a warm build
//! need not repeat them.

use super::{PROOFS_DIR, Store, format_dir, publish, touch};
use crate::host::{fs, hash};
use crate::key::EntryFormat;
use std::path::PathBuf;

/// The place of an empty file in the store, which exists once a certain proof has passed.
pub(crate) struct StoredProof(PathBuf);

impl StoredProof {
    /// `inputs` must hold everything that decides the proof's outcome.
    pub(crate) fn on(inputs: &[String]) -> Self {
        let name = hash::of_bytes(inputs.join("\0"));
        Self(format_dir(EntryFormat::Current, PROOFS_DIR).join(name))
    }

    pub(crate) fn has_passed(&self) -> bool {
        let Ok(store) = Store::for_script() else {
            return false;
        };
        let files = store.existing(&self.0);
        for file in &files {
            touch(file);
        }
        !files.is_empty()
    }

    /// If the store cannot be written, the next build just repeats the proof.
    pub(crate) fn record_pass(&self) {
        if let Ok(store) = Store::for_script() {
            let _ = publish(store.root(), &self.0, &|to| fs::write(to, ""));
        }
    }
}
