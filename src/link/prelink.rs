//! Joins a library's whole archives into one object, which stays whole inside a Rust `staticlib`.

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
    if library.link.is_prelinked
        && platform.target.object_format() == Format::Elf
        && let Some(first) = library.files.iter().position(is_whole)
        && let Some(path) = joined_archive(platform, done, library)
    {
        let mut files = library.files[..first].to_vec();
        files.push(LibFile {
            path,
            is_static: true,
            whole_archive: true,
        });
        for file in &library.files[first..] {
            if !is_whole(file) {
                files.push(file.clone());
            }
        }
        return files;
    }
    library.files.clone()
}

fn is_whole(file: &LibFile) -> bool {
    file.is_static && file.whole_archive
}

/// Joins the library's whole archives, unless that was tried before. A failure is only a warning.
fn joined_archive(
    platform: &Platform,
    done: &mut Vec<Joined>,
    library: &Installed,
) -> Option<PathBuf> {
    let name = &library.name;
    for earlier in done.iter() {
        if earlier.library == *name {
            return earlier.archive.clone();
        }
    }
    let mut archives = Vec::new();
    for file in &library.files {
        if is_whole(file) {
            archives.push(file.path.clone());
        }
    }
    let archive = match join(platform, name, &archives) {
        Ok(archive) => Some(archive),
        Err(cause) => {
            directives::warn(format!(
                "a `staticlib` will lack parts of {name}, whose archives cannot be joined: {cause}"
            ));
            None
        }
    };
    done.push(Joined {
        library: name.clone(),
        archive: archive.clone(),
    });
    archive
}

/// Makes an archive whose only member is a relocatable link of all the members of `archives`.
fn join(platform: &Platform, name: &str, archives: &[PathBuf]) -> Result<PathBuf> {
    let dir = cargo::own_dir("prelinked")?.join(name);
    fs::empty_dir(&dir)?;
    let object = dir.join(format!("{name}.o"));
    let archive = dir.join(format!("lib{name}-prelinked.a"));
    let mut compiler = platform.compiler(Language::C)?;
    for flag in std::mem::take(&mut compiler.flags) {
        // With these flags the compiler would add its runtime, which the program gets too.
        let adds_runtime = flag.starts_with("-fsanitize")
            || flag.starts_with("-fprofile")
            || flag.starts_with("--coverage");
        if !adds_runtime {
            compiler.flags.push(flag);
        }
    }
    compiler
        .command()?
        .args(["-r", "-nostdlib", "-Wl,--whole-archive"])
        .args(archives)
        .args(["-Wl,--no-whole-archive", "-o"])
        .arg(&object)
        .read()?;
    compile::archive(platform, &[object], &archive, None)?;
    Ok(archive)
}
