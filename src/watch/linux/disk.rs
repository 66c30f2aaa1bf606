//! Noticing a full disk.
//!
//! The watcher does not see `write`. But a compiler that runs out of room removes its half-written file or fails, and at
//! that moment the disk is still full.

use crate::host::fs;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::path::Path;

/// A file system may refuse a write before its very last block is taken.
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
    // SAFETY: it has no arguments, and cannot fail.
    let free_blocks = if unsafe { libc::geteuid() } == 0 {
        disk.f_bfree
    } else {
        disk.f_bavail
    };
    // Some file systems count neither.
    (disk.f_blocks > 0 && free_blocks.saturating_mul(disk.f_frsize) < LEAST_ROOM)
        || (disk.f_files > 0 && disk.f_ffree == 0)
}

/// Whether a small file cannot be written in `dir`. Only that shows a quota.
pub(super) fn refuses_a_file(dir: &Path) -> bool {
    let file = dir.join(format!(".room-{}", fs::random_name()));
    let written = std::fs::write(&file, [0; 4096]);
    let _ = std::fs::remove_file(&file);
    written.is_err_and(|error| {
        matches!(
            error.kind(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded
        )
    })
}
