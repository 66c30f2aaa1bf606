//! Noticing that a disk was full during a build.
//!
//! The watcher does not see `write`, so it does not see a write fail. But a compiler that runs out
//! of room removes its half-written file or exits with an error. The watcher sees both, and at that
//! moment the disk is still full.

use crate::host::fs;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::path::Path;

/// A disk with fewer free bytes counts as full, since a file system may refuse a write before its
/// very last block is taken.
const LEAST_ROOM: u64 = 64 << 10;

/// Whether the file system of `dir` has next to no blocks or no inodes left.
pub(super) fn is_full(dir: &Path) -> bool {
    let Ok(dir) = std::fs::File::open(dir) else {
        return false;
    };
    // SAFETY: the structure holds only numbers.
    let mut disk: libc::statvfs = unsafe { std::mem::zeroed() };
    // SAFETY: the descriptor is open, and the pointer leads to a `statvfs`.
    if unsafe { libc::fstatvfs(dir.as_raw_fd(), &raw mut disk) } != 0 {
        return false;
    }
    // SAFETY: `geteuid` has no arguments, and cannot fail.
    let is_root = unsafe { libc::geteuid() } == 0;
    // A file system keeps some blocks in reserve for root.
    let free_blocks = if is_root { disk.f_bfree } else { disk.f_bavail };
    // Some file systems do not count their blocks or their inodes, and report a total of 0.
    let lacks_blocks = disk.f_blocks > 0 && free_blocks.saturating_mul(disk.f_frsize) < LEAST_ROOM;
    let lacks_inodes = disk.f_files > 0 && disk.f_ffree == 0;
    lacks_blocks || lacks_inodes
}

/// Whether there is no room for a small file in `dir`. Unlike [`is_full`], this notices that the
/// user's quota is used up.
pub(super) fn refuses_a_file(dir: &Path) -> bool {
    let file = dir.join(format!(".room-{}", fs::random_name()));
    let written = std::fs::write(&file, [0; 4096]);
    let _ = std::fs::remove_file(&file);
    match written {
        Ok(()) => false,
        Err(error) => matches!(
            error.kind(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded
        ),
    }
}
