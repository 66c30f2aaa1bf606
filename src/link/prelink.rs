//! Joining a library's whole archives into one object, which stays whole inside a Rust `staticlib`.

use crate::error::Result;
use crate::host::binary::Format;
use crate::host::{cargo, fs, locked};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, compile};
use std::path::PathBuf;
use std::sync::Mutex;

/// The files to link for `library`. The joined archive stands where the first whole one did.
pub(super) fn files_of(platform: &Platform, library: &Installed) -> Vec<LibFile> {
    // A shim links its library once more.
    static JOINED: Mutex<Vec<(String, Option<PathBuf>)>> = Mutex::new(Vec::new());
    let is_whole = |file: &LibFile| file.is_static && file.whole_archive;
    let mut files = library.files.clone();
    let is_wanted = library.link.is_prelinked && platform.target.object_format() == Format::Elf;
    let Some(first) = files.iter().position(is_whole).filter(|_| is_wanted) else {
        return files;
    };
    let try_joining = || {
        let archives: Vec<PathBuf> = files
            .iter()
            .filter(|file| is_whole(file))
            .map(|file| file.path.clone())
            .collect();
        let problem = format!(
            "a `staticlib` will lack parts of {}, whose archives cannot be joined",
            library.name
        );
        join(platform, &library.name, &archives)
            .inspect_err(|cause| cargo::warn(format!("{problem}: {cause}")))
            .ok()
    };
    let mut joined = locked(&JOINED);
    let at = joined
        .iter()
        .position(|(name, _)| *name == library.name)
        .unwrap_or(joined.len());
    if at == joined.len() {
        joined.push((library.name.clone(), try_joining()));
    }
    if let Some(path) = joined[at].1.clone() {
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
