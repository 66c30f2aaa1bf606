//! Giving rustc exactly the files that were chosen.
//!
//! A library's real folder may hold other libraries, which would shadow other crates', so rustc gets
//! a folder of links. Cargo also puts that folder on the loader's path.

use super::loader;
use crate::error::Result;
use crate::host::{cargo, fs, locked};
use crate::installed::LibFile;
use crate::platform::Target;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

static ANNOUNCED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The folders that rustc has been given so far.
pub(super) fn announced_dirs() -> Vec<PathBuf> {
    locked(&ANNOUNCED).clone()
}

pub(super) fn link_file(target: &Target, owner: &str, file: &LibFile) -> Result<()> {
    let link = target.link_name(&fs::file_name(&file.path), file.is_static);
    add_link(&file.path, &link_dir(owner)?.join(&link.file_name))?;
    if !file.is_static {
        expose(owner, &loader::loaded_from_beside(target, &file.path)?)?;
    }
    let mut modifiers = Vec::new();
    if file.whole_archive && file.is_static {
        modifiers.push("+whole-archive");
    }
    if link.is_verbatim {
        modifiers.push("+verbatim");
    }
    let mut kind = if file.is_static { "static" } else { "dylib" }.to_owned();
    if !modifiers.is_empty() {
        if !is_first_with_modifiers(&link.file_name) {
            return Ok(());
        }
        kind = format!("{kind}:{}", modifiers.join(","));
    }
    cargo::directive("rustc-link-lib", &format!("{kind}={}", link.name))
}

/// Links a library from the linker's own folders.
pub(super) fn link_found_by_linker(target: &Target, name: &str) -> Result<()> {
    match name {
        _ if target.c_library_includes(name) => Ok(()),
        _ if name.starts_with(':') && !is_first_with_modifiers(name) => Ok(()),
        _ if name.starts_with(':') => {
            cargo::directive("rustc-link-lib", &format!("dylib:+verbatim={}", &name[1..]))
        }
        _ if target.is_fully_static() => link_archive_found_by_linker(name),
        _ => cargo::directive("rustc-link-lib", &format!("dylib={name}")),
    }
}

pub(super) fn link_archive_found_by_linker(name: &str) -> Result<()> {
    if is_first_with_modifiers(&format!("lib{name}.a")) {
        cargo::directive("rustc-link-lib", &format!("static:-bundle={name}"))?;
    }
    Ok(())
}

/// Puts `files` where the loader finds them while Cargo runs a program.
pub(super) fn expose(owner: &str, files: &[PathBuf]) -> Result<()> {
    for file in files {
        let link = link_dir(owner)?.join(fs::file_name(file));
        if !link.exists() {
            add_link(file, &link)?;
        }
    }
    Ok(())
}

/// A link within `OUT_DIR` is relative, as Cargo does not run the script again when a project is moved.
fn add_link(file: &Path, link: &Path) -> Result<()> {
    let out_dir = cargo::out_dir()?;
    let (Ok(inside), Ok(own)) = (file.strip_prefix(&out_dir), link.strip_prefix(&out_dir)) else {
        return fs::symlink(file, link);
    };
    let climb: PathBuf = own.iter().skip(1).map(|_| "..").collect();
    fs::symlink(&climb.join(inside), link)
}

/// rustc moves a repeated library to the end, but rejects a repeat that has modifiers.
fn is_first_with_modifiers(file_name: &str) -> bool {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    locked(&SEEN).insert(file_name.to_owned())
}

/// The library's folder of links, emptied and announced on first use.
pub(super) fn link_dir(owner: &str) -> Result<PathBuf> {
    let dir = cargo::own_dir("link")?.join(owner);
    let mut announced = locked(&ANNOUNCED);
    if !announced.contains(&dir) {
        fs::empty_dir(&dir)?;
        cargo::directive("rustc-link-search", &format!("native={}", dir.display()))?;
        announced.push(dir.clone());
    }
    Ok(dir)
}
