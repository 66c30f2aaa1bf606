//! Files on Unix.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

pub(super) use std::os::unix::fs::symlink;

pub(crate) const HAS_LINKS: bool = true;

pub(super) fn may_run(_path: &Path, metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}

pub(super) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

pub(super) fn open_for_times(path: &Path) -> io::Result<fs::File> {
    fs::File::open(path)
}

/// Sets the time to now. Only the owner may name a time, but whoever may write the file may ask for
/// the present.
#[cfg(feature = "bundled")]
pub(crate) fn touch(path: &Path) -> io::Result<()> {
    let file = fs::File::open(path)?;
    // SAFETY: the descriptor is open, and a null pointer stands for the present.
    let status =
        unsafe { libc::futimens(std::os::fd::AsRawFd::as_raw_fd(&file), std::ptr::null()) };
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Lets the group write `path`, if it may write `model`.
#[cfg(feature = "bundled")]
pub(crate) fn share_like(path: &Path, model: &Path) {
    const GROUP_WRITES: u32 = 0o020;
    if let (Ok(own), Ok(model)) = (path.metadata(), model.metadata())
        && model.mode() & !own.mode() & GROUP_WRITES != 0
    {
        let _ = set_mode(path, own.mode() | GROUP_WRITES);
    }
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// When the file last changed. Unlike its modification time, this cannot be set.
pub(crate) fn changed_at(metadata: &fs::Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH
        + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

pub(super) fn inode(metadata: &fs::Metadata) -> u64 {
    metadata.ino()
}
