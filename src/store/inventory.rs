//! This module lists the builds and downloads in the store, and evicts them.

use super::entry::EntryDir;
use super::{BUILDS_DIR, DOWNLOADS_DIR, TEMPORARY_DIR, TRUST_DIR};
use super::{Store, common_dir, format_dir, idle_time};
use crate::error::{At, Result};
use crate::host::{fs, settings, tree};
use crate::key::{EntryFormat, EntryId};
use std::fmt;
use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_SIZE: u64 = 10 << 30;

/// What an [`Item`] is. It prints as the item's name in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ItemId {
    /// A built library.
    Build(EntryId),
    /// A downloaded archive or patch, by its SHA-256.
    File(String),
    /// The objects of a git commit, by the commit's hash.
    GitPack(String),
}

impl ItemId {
    fn of_download(name: String) -> Self {
        if let Some(rest) = name.strip_prefix("git-")
            && let Some(commit) = rest.strip_suffix(".pack")
        {
            return Self::GitPack(commit.to_owned());
        }
        Self::File(name)
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Build(id) => id.fmt(f),
            Self::File(sha256) => f.write_str(sha256),
            Self::GitPack(commit) => write!(f, "git-{commit}.pack"),
        }
    }
}

/// One build or download.
#[derive(Clone, Debug)]
pub struct Item {
    /// What it is.
    pub id: ItemId,
    /// Its file or directory.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// How long ago it was last used.
    pub idle: Duration,
}

impl Item {
    /// The item is measured unless its size is known.
    fn new(id: ItemId, path: PathBuf, known_bytes: Option<u64>) -> Self {
        Self {
            id,
            bytes: known_bytes.unwrap_or_else(|| tree::size(&path)),
            idle: idle_time(&path),
            path,
        }
    }
}

impl Store {
    /// Everything in the store, most recently used first.
    pub fn items(&self) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for path in self.list(&common_dir(DOWNLOADS_DIR))? {
            let id = ItemId::of_download(fs::file_name(&path));
            items.push(Item::new(id, path, None));
        }
        for format in EntryFormat::ALL {
            for path in self.list(&format_dir(format, BUILDS_DIR))? {
                let entry = EntryDir::at(path);
                let bytes = entry.manifest().unwrap_or_default().bytes();
                items.push(Item::new(ItemId::Build(entry.id), entry.path, bytes));
            }
        }
        items.sort_by_key(|item| item.idle);
        Ok(items)
    }

    /// What one of the store's directories holds. It may be missing, but not unreadable.
    fn list(&self, relative: &Path) -> Result<Vec<PathBuf>> {
        let dir = self.root().join(relative);
        if dir.try_exists().at("read", &dir)? {
            fs::list(&dir)
        } else {
            Ok(Vec::new())
        }
    }

    /// Removes an item unless its key is being built, and returns whether it has done so. The item
    /// vanishes at once, and a process that was copying it sees a miss.
    pub fn remove(&self, item: &Item) -> Result<bool> {
        if let ItemId::Build(id) = &item.id
            && let Ok(lock) = self.lock_file(id.key().as_str())
        {
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                return Ok(false);
            }
            self.discard(&item.path)?;
            if !self.stored_keys().contains(id.key()) {
                let _ = fs::remove(&self.lock_path(id.key().as_str()));
            }
        } else {
            self.discard(&item.path)?;
        }
        Ok(true)
    }

    /// Removes the item at `path` and any note of its voucher, without regard to locks.
    pub(crate) fn discard(&self, path: &Path) -> Result<()> {
        let root = self.roots.iter().rfind(|root| path.starts_with(root));
        let root = root.unwrap_or(&self.roots[0]);
        let trash = root.join(common_dir(TEMPORARY_DIR)).join(fs::random_name());
        // The rename makes the item vanish as a whole, but a full disk may have no room for it.
        let doomed = match fs::rename(path, &trash) {
            Ok(()) => &trash,
            Err(_) => path,
        };
        let removed = fs::remove(doomed);
        // A failure does not matter if another process has removed the rest.
        if doomed.try_exists().at("remove", doomed)? {
            removed?;
        }
        for format in EntryFormat::ALL {
            let notes = root.join(format_dir(format, TRUST_DIR));
            let _ = fs::remove(&notes.join(fs::file_name(path)));
        }
        Ok(())
    }

    /// The items that are idle for longer than `max_idle`, or that do not fit in `max_bytes`.
    pub fn surplus(&self, max_bytes: u64, max_idle: Option<Duration>) -> Result<Vec<Item>> {
        let mut kept_bytes = 0;
        let mut surplus = Vec::new();
        for item in self.items()? {
            // Only what stays is counted, so one oversized item does not evict all older ones.
            if kept_bytes + item.bytes > max_bytes || item.idle > max_idle.unwrap_or(Duration::MAX)
            {
                surplus.push(item);
            } else {
                kept_bytes += item.bytes;
            }
        }
        Ok(surplus)
    }

    /// `SYSFORGE_CACHE_SIZE`, or its default.
    pub fn size_limit() -> Result<u64> {
        match settings::setting("SYSFORGE_CACHE_SIZE")? {
            Some(value) => value.to_size(),
            None => Ok(DEFAULT_SIZE),
        }
    }

    /// Keeps the store within its size. Only an invalid limit is an error.
    pub(crate) fn trim(&self) -> Result<()> {
        self.sweep();
        for item in self.surplus(Self::size_limit()?, None).unwrap_or_default() {
            let _ = self.remove(&item);
        }
        Ok(())
    }
}
