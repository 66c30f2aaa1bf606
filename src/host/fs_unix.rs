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

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// When the file last changed. Unlike its modification time, this cannot be set.
pub(crate) fn changed_at(metadata: &fs::Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

pub(super) fn inode(metadata: &fs::Metadata) -> u64 {
    metadata.ino()
}
