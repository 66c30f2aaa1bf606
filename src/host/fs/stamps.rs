//! Telling whether files have changed, without reading them.

use super::{children, is_not_source, system};
use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

/// A number that changes whenever the file is written, replaced or given another mode.
pub(crate) fn version(metadata: &Metadata) -> u64 {
    let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    let parts = [
        nanoseconds(system::changed_at(metadata)),
        nanoseconds(modified),
        metadata.len(),
        system::inode(metadata),
    ];
    let mut number = 0_u64;
    for part in parts {
        // Any large odd factor keeps a change in one part from undoing a change in another.
        number = number
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .wrapping_add(part);
    }
    number
}

fn nanoseconds(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH);
    since.unwrap_or_default().as_nanos() as u64
}

/// A text that differs after any change to the files at or under `path`, also to their modes or
/// their number.
pub fn tree_stamp(path: &Path) -> String {
    let mut count = 0;
    let mut sum = 0_u64;
    let mut unread = vec![path.to_owned()];
    while let Some(next) = unread.pop() {
        let Ok(metadata) = next.metadata() else {
            continue;
        };
        if !metadata.is_dir() {
            count += 1;
            sum = sum.wrapping_add(version(&metadata));
        } else if next == path || !next.is_symlink() {
            for child in children(&next) {
                if !is_not_source(&child) {
                    unread.push(child);
                }
            }
        }
    }
    format!("{count}-{sum:x}")
}

/// A text that differs once something appears at `path`, or is replaced there. For a directory, it
/// follows the list of names.
pub fn entry_stamp(path: &Path) -> String {
    match path.symlink_metadata() {
        Ok(metadata) => format!("{:x}", version(&metadata)),
        Err(_) => "absent".to_owned(),
    }
}
