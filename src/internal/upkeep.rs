//! This module has the ways of inspecting and clearing the store that build scripts never need.

use super::Agent;
use crate::error::{Result, bail};
use crate::fetch::git;
use crate::host::{fs, hash};
use crate::store::Store;
use crate::store::entry::{self, EntryDir};
use crate::store::inventory::{Item, ItemId};
use std::path::PathBuf;
use std::time::Duration;

impl Agent {
    /// Checks that an item of the store has the content that its name stands for.
    pub fn verify(&self, item: &Item) -> Result<()> {
        match &item.id {
            ItemId::Build(id) => {
                let entry = EntryDir {
                    id: id.clone(),
                    path: item.path.clone(),
                };
                entry.verify()?;
            }
            ItemId::File(sha256) => {
                if hash::of_file(&item.path)? != *sha256 {
                    bail!(Io, "its content no longer has that hash");
                }
            }
            ItemId::GitPack(commit) => {
                git::verify_pack(&self.scratch, &fs::open(&item.path)?, commit)?;
            }
        }
        Ok(())
    }
}

impl Item {
    /// The item as an entry, if it is a build.
    pub fn entry(&self) -> Option<EntryDir> {
        let ItemId::Build(id) = &self.id else {
            return None;
        };
        Some(EntryDir {
            id: id.clone(),
            path: self.path.clone(),
        })
    }
}

impl EntryDir {
    /// The file with what the build printed. A build from a remote cache has none.
    pub fn log(&self) -> Option<PathBuf> {
        let log = self.path.join(entry::LOG);
        if log.exists() { Some(log) } else { None }
    }
}

impl Store {
    /// Like [`sweep`](Self::sweep), but spares only what a process is using.
    pub fn sweep_all(&self) {
        self.sweep_older(Duration::ZERO, Duration::ZERO);
    }
}
