//! This module unpacks an archive into a private, writable tree, and never outside it.

mod destination;
mod tar_format;
#[cfg(feature = "zip")]
mod zip_format;

use super::compression::Packing;
use super::limits::Limits;
use crate::error::{Result, bail};
use crate::host::fs;
use destination::Destination;
use std::fs::File;
use std::path::Path;

/// Unpacks `file` into the new directory `root`. The format is read from the content.
pub(super) fn unpack(file: File, root: &Path, limits: Limits) -> Result<()> {
    let mut destination = Destination::new(root, limits)?;
    match Packing::of(&file)? {
        #[cfg(feature = "zip")]
        Packing::Zip => zip_format::read(file, &mut destination)?,
        packing => tar_format::read(&mut *packing.decompress(file)?, &mut destination)?,
    }
    destination.copy_links()?;
    if fs::list(root)?.is_empty() {
        bail!(Fetch, "the archive holds no files");
    }
    Ok(())
}
