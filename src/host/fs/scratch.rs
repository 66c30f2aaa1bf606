//! Temporary directories, and telling when one was left behind by a killed process.

use super::{children, create_dir, file_name, remove};
use crate::error::Result;
use std::fs::{File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A fresh directory that is removed when this is dropped.
pub(crate) struct Scratch {
    dir: PathBuf,
    _held: Option<File>,
}

impl Scratch {
    pub(crate) fn new(parent: &Path) -> Result<Self> {
        Self::at(parent.join(random_name()))
    }

    /// For a directory of the user's, such as a vendor directory, which nothing else sweeps. What
    /// killed processes have left there is removed first.
    pub(crate) fn among_users_files(parent: &Path) -> Result<Self> {
        const START: &str = ".sysforge-unfinished-";
        // In a shared directory, another machine's lock may not show, so recent ones are spared.
        const GRACE: Duration = Duration::from_secs(60 * 60);
        for other in children(parent) {
            if file_name(&other).starts_with(START)
                && is_older(&other, GRACE)
                && is_abandoned(&other)
            {
                let _ = remove(&other);
            }
        }
        Self::at(parent.join(format!("{START}{}", random_name())))
    }

    fn at(dir: PathBuf) -> Result<Self> {
        create_dir(&dir)?;
        Ok(Self {
            _held: hold(&dir),
            dir,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.dir
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove(&self.dir);
    }
}

/// A name that no other process, on any machine that shares the directory, will pick.
pub(crate) fn random_name() -> String {
    let number = RandomState::new().hash_one((std::process::id(), SystemTime::now()));
    format!("{:012x}", number >> 16)
}

/// Marks a directory as in use for as long as the result lives. Not every file system can do that.
pub(crate) fn hold(dir: &Path) -> Option<File> {
    let handle = File::open(dir).ok()?;
    handle.try_lock_shared().ok()?;
    Some(handle)
}

/// Whether no process holds or locks `path`. Where the file system cannot tell, a path counts as
/// abandoned after a day without a change.
pub(crate) fn is_abandoned(path: &Path) -> bool {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    match File::open(path).map(|handle| handle.try_lock()) {
        Ok(Ok(())) => true,
        Ok(Err(TryLockError::WouldBlock)) => false,
        _ => is_older(path, DAY),
    }
}

fn is_older(path: &Path, age: Duration) -> bool {
    if let Ok(metadata) = path.symlink_metadata()
        && let Ok(modified) = metadata.modified()
        && let Ok(idle) = modified.elapsed()
    {
        return idle > age;
    }
    false
}
