//! This module reads the entries of a tar stream.

use super::destination::{Destination, FileHeader};
use crate::error::Result;
use crate::fetch::compression::damaged;
use crate::host::fs;
use std::cell::Cell;
use std::io::{self, Read};

/// The most bytes that may precede an entry's content. The tar crate reads long names and pax
/// records into memory whole, so without a bound a small archive could exhaust it.
const LARGEST_HEADERS: u64 = 4 << 20;

pub(super) fn read(input: &mut dyn Read, destination: &mut Destination) -> Result<()> {
    let allowance = Cell::new(LARGEST_HEADERS);
    let mut bounded = BoundedReader {
        input,
        allowance: &allowance,
    };
    let mut archive = tar::Archive::new(&mut bounded as &mut dyn Read);
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        allowance.set(entry.size().saturating_add(LARGEST_HEADERS));
        add_entry(&mut entry, destination)?;
        allowance.set(LARGEST_HEADERS);
    }
    Ok(())
}

fn add_entry(
    entry: &mut tar::Entry<'_, &mut dyn Read>,
    destination: &mut Destination,
) -> Result<()> {
    let name = fs::path_from_bytes(&entry.path_bytes());
    let target = fs::path_from_bytes(&entry.link_name_bytes().unwrap_or_default());
    let kind = entry.header().entry_type();
    // The oldest tar format marks a directory only by a slash at the end of its name.
    if kind.is_dir() || (kind.is_file() && entry.path_bytes().ends_with(b"/")) {
        destination.add_dir(&name)
    } else if kind.is_symlink() {
        destination.add_symlink(&name, &target)
    } else if kind.is_hard_link() {
        destination.add_hard_link(&name, &target)
    } else if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() {
        let header = FileHeader {
            size: entry.size(),
            mode: entry.header().mode().unwrap_or(0),
            modified: Some(entry.header().mtime().unwrap_or(0)),
        };
        destination.add_file(&name, &header, entry)
    } else {
        // Global headers, devices and pipes add nothing to a source tree.
        destination.count_entry(entry.size())?;
        io::copy(entry as &mut dyn Read, &mut io::sink()).map_err(damaged)?;
        Ok(())
    }
}

/// A reader that fails once it has used up its allowance of bytes.
struct BoundedReader<'a> {
    input: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for BoundedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let Some(left) = self.allowance.get().checked_sub(count as u64) else {
            return Err(io::Error::other("an entry's header is implausibly large"));
        };
        self.allowance.set(left);
        Ok(count)
    }
}
