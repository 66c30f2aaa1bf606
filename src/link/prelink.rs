//! Joining a library's whole archives into one object, which stays whole inside a Rust `staticlib`.

use crate::error::Result;
use crate::host::binary::Format;
use crate::host::{cargo, directives, fs};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, compile};
use std::path::PathBuf;

/// The result of joining one library's archives. It is kept because a shim links its library again.
pub(super) struct Joined {
    library: String,
    /// `None` if they could not be joined.
    archive: Option<PathBuf>,
}

/// The files to link for `library`. The joined archive stands where the first whole one did.
pub(super) fn files_of(
    platform: &Platform,
    done: &mut Vec<Joined>,
    library: &Installed,
) -> Vec<LibFile> {
    let mut files = library.files.clone();
    let is_whole = |file: &LibFile| file.is_static && file.whole_archive;
    if library.link.is_prelinked
        && platform.target.object_format() == Format::Elf
        && let Some(first) = files.iter().position(is_whole)
        && let Some(path) = joined_archive(platform, done, library)
    {
        files.retain(|file| !is_whole(file));
        files.insert(
            first,
            LibFile {
                path,
                is_static: true,
                whole_archive: true,
            },
        );
    }
    files
}

fn joined_archive(
    platform: &Platform,
    done: &mut Vec<Joined>,
    library: &Installed,
) -> Option<PathBuf> {
    let name = &library.name;
    if let Some(earlier) = done.iter().find(|joined| joined.library == *name) {
        return earlier.archive.clone();
    }
    let mut archives = Vec::new();
    for file in &library.files {
        if file.is_static && file.whole_archive {
            archives.push(file.path.clone());
        }
    }
    let archive = join(platform, name, &archives);
    if let Err(cause) = &archive {
        directives::warn(format!(
            "a `staticlib` will lack parts of {name}, whose archives cannot be joined: {cause}"
        ));
    }
    done.push(Joined {
        library: name.clone(),
        archive: archive.clone().ok(),
    });
    archive.ok()
}

fn join(platform: &Platform, name: &str, archives: &[PathBuf]) -> Result<PathBuf> {
    let dir = cargo::own_dir("prelinked")?.join(name);
    fs::empty_dir(&dir)?;
    let (object, archive) = (
        dir.join(format!("{name}.o")),
        dir.join(format!("lib{name}-prelinked.a")),
    );
    let mut compiler = platform.compiler(Language::C)?;
    // These would have the compiler add its runtime, which the program gets too.
    compiler.flags.retain(|flag| {
        !["-fsanitize", "-fprofile", "--coverage"]
            .iter()
            .any(|start| flag.starts_with(start))
    });
    let command = compiler
        .command()?
        .args(["-r", "-nostdlib", "-Wl,--whole-archive"])
        .args(archives);
    command
        .args(["-Wl,--no-whole-archive", "-o"])
        .arg(&object)
        .read()?;
    compile::archive(platform, &[object], &archive, None)?;
    Ok(archive)
}
