//! Keeps two crates' different builds of one library out of one program.
//!
//! Cargo's `links` key does that for a crate's own library, but knows nothing of the dependencies
//! that a build script builds. A linker would take each symbol from whichever archive comes first.
//! Only the linker sees all the crates of a program, so each build brings it a marker.

use super::files::LinkedFiles;
use crate::error::Result;
use crate::host::{binary, cargo, env, fs};
use crate::installed::{Installed, LibFile};

/// Links a marker that is the same for two builds exactly if they have installed the same files.
pub(super) fn link_marker(files: &mut LinkedFiles, library: &Installed) -> Result<()> {
    let (Some(entry), Some(first)) = (&library.entry, library.files.first()) else {
        return Ok(());
    };
    let bytes = fs::read(&first.path)?;
    let objects = binary::elf_objects(&bytes);
    let Some(model) = objects.first() else {
        return Ok(());
    };
    // The linker's error shows the symbol and the two archives, so their names explain it.
    let name = env::upper_name(&library.name).to_lowercase();
    let symbol = format!("two_crates_link_different_builds_of_{name}");
    let signature = format!("sysforge.{name}.{}", entry.content);
    // rustc puts the whole archives of all crates into one directory, by their names.
    let version = library
        .pin
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let file_name = format!("lib{name}-{version}-{:.12}-only-copy.a", entry.content);
    let path = cargo::own_dir("markers")?.join(file_name);
    fs::write(&path, binary::marker_archive(model, &symbol, &signature))?;
    let file = LibFile {
        path,
        is_static: true,
        whole_archive: true,
    };
    files.link_file(&library.name, &file)
}
