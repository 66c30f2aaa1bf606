//! What the store holds, and eviction.

use super::entry::{self, EntryFormat};
use super::{COMMON_DIR, Store, trust};
use crate::error::{At, Result, bail};
use crate::host::{fs, hash, settings, tree};
use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const DEFAULT_SIZE: u64 = 10 << 30;

/// What an [`Item`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    /// A built library.
    Build,
    /// An archive, a patch or a git commit.
    Download,
}

/// One build or download.
#[derive(Clone, Debug)]
pub struct Item {
    /// What it is.
    pub kind: ItemKind,
    /// Its name in the store.
    pub id: String,
    /// Its file or directory.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// How long ago it was last used.
    pub idle: Duration,
}

pub(super) fn idle_time(path: &Path) -> Duration {
    let modified = path
        .symlink_metadata()
        .and_then(|metadata| metadata.modified());
    modified
        .ok()
        .and_then(|time| SystemTime::now().duration_since(time).ok())
        .unwrap_or_default()
}

impl Item {
    /// Checks a build against its manifest, or a file against its hash. A git commit is checked
    /// by the code that fetches it.
    pub fn verify(&self) -> Result<()> {
        match self.kind {
            ItemKind::Build => {
                entry::check(&self.path, &self.id, &self.path.join("prefix")).map(drop)
            }
            ItemKind::Download
                if self.id.ends_with(".pack") || hash::of_file(&self.path)? == self.id =>
            {
                Ok(())
            }
            ItemKind::Download => bail!(Io, "its content no longer has that hash"),
        }
    }
}

impl Store {
    /// Everything in the store, most recently used first.
    pub fn items(&self) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        let mut buckets = vec![(ItemKind::Download, Path::new(COMMON_DIR).join("downloads"))];
        buckets.extend(
            EntryFormat::ALL
                .map(|format| (ItemKind::Build, Path::new(&format.dir()).join("builds"))),
        );
        for (kind, bucket) in buckets {
            let dir = self.root().join(bucket);
            if !dir.try_exists().at("read", &dir)? {
                continue;
            }
            for path in fs::list(&dir)? {
                let recorded = entry::manifest(&path)
                    .ok()
                    .and_then(|manifest| manifest.get("bytes")?.parse().ok());
                let bytes = recorded.unwrap_or_else(|| tree::size(&path));
                items.push(Item {
                    kind,
                    id: fs::file_name(&path),
                    bytes,
                    idle: idle_time(&path),
                    path,
                });
            }
        }
        items.sort_by_key(|item| item.idle);
        Ok(items)
    }

    /// Removes an item, unless it is being built. It vanishes at once, and a reader that was
    /// copying it sees a miss.
    pub fn remove(&self, item: &Item) -> Result<bool> {
        let lock = (item.kind == ItemKind::Build)
            .then(|| self.lock_file(&item.id).ok())
            .flatten();
        if lock
            .as_ref()
            .is_some_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
        {
            return Ok(false);
        }
        self.discard(&item.path)?;
        if lock.is_some() && self.variants(entry::key_of(&item.id)).is_empty() {
            let _ = fs::remove(&self.lock_path(&item.id));
        }
        Ok(true)
    }

    pub(crate) fn discard(&self, path: &Path) -> Result<()> {
        let root = self
            .roots
            .iter()
            .rfind(|root| path.starts_with(root))
            .unwrap_or(&self.roots[0]);
        let trash = root.join(COMMON_DIR).join("tmp").join(fs::random_name());
        // A full disk may have no room even for another name.
        let doomed = if fs::rename(path, &trash).is_ok() {
            &trash
        } else {
            path
        };
        let removed = fs::remove(doomed);
        if doomed.try_exists().at("remove", doomed)? {
            removed?;
        }
        for format in EntryFormat::ALL {
            let _ = fs::remove(
                &root
                    .join(format.dir())
                    .join(trust::DIR)
                    .join(fs::file_name(path)),
            );
        }
        Ok(())
    }

    /// The items that are idle for longer than `max_idle`, or that do not fit in `max_bytes`.
    pub fn surplus(&self, max_bytes: u64, max_idle: Option<Duration>) -> Result<Vec<Item>> {
        let mut total = 0;
        let mut items = self.items()?;
        items.retain(|item| {
            // What goes takes no room, so one oversized item does not take all the older ones along.
            let goes =
                total + item.bytes > max_bytes || max_idle.is_some_and(|limit| item.idle > limit);
            total += if goes { 0 } else { item.bytes };
            goes
        });
        Ok(items)
    }

    /// `SYSFORGE_CACHE_SIZE`, or its default.
    pub fn size_limit() -> Result<u64> {
        settings::setting("SYSFORGE_CACHE_SIZE")?.map_or(Ok(DEFAULT_SIZE), |value| value.to_size())
    }

    /// Keeps the store within its size.
    pub(crate) fn trim(&self) -> Result<()> {
        self.sweep();
        for item in self.surplus(Self::size_limit()?, None).unwrap_or_default() {
            let _ = self.remove(&item);
        }
        Ok(())
    }
}
