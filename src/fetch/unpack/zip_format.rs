//! This module reads the entries of a zip file.

use super::destination::{Destination, FileHeader};
use crate::error::Result;
use crate::fetch::compression::damaged;
use crate::host::fs;
use std::fs::File;
use std::io::{BufReader, Read};

const LONGEST_LINK_TARGET: u64 = 4096;

pub(super) fn read(file: File, destination: &mut Destination) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(damaged)?;
        let name = fs::path_from_bytes(entry.name_raw());
        if entry.is_dir() {
            destination.add_dir(&name)?;
        } else if entry.is_symlink() {
            let mut target = Vec::new();
            let mut content = (&mut entry as &mut dyn Read).take(LONGEST_LINK_TARGET);
            content.read_to_end(&mut target).map_err(damaged)?;
            destination.add_symlink(&name, &fs::path_from_bytes(&target))?;
        } else {
            let header = FileHeader {
                size: entry.size(),
                mode: entry.unix_mode().unwrap_or(0),
                // Zip times have no zone and count in steps of two seconds, so they mislead make.
                modified: None,
            };
            destination.add_file(&name, &header, &mut entry)?;
        }
    }
    Ok(())
}
