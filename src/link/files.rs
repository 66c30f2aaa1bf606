//! Gives rustc exactly the files that were chosen.
//!
//! A library's real directory may hold other libraries, which would shadow other crates', so rustc
//! gets a directory of links. Cargo also puts that directory on the loader's path.

use crate::error::Result;
use crate::host::binary::{self, Elf, Format};
use crate::host::directives::directive;
use crate::host::{cargo, fs, paths};
use crate::installed::LibFile;
use crate::platform::Target;
use std::path::{Path, PathBuf};

/// The files and directories that rustc has been given so far.
pub(super) struct LinkedFiles {
    target: &'static Target,
    dirs: Vec<PathBuf>,
    /// rustc moves a repeated library to the end, but rejects a repeat that has modifiers.
    with_modifiers: Vec<String>,
}

impl LinkedFiles {
    pub(super) fn new(target: &'static Target) -> Self {
        Self {
            target,
            dirs: Vec::new(),
            with_modifiers: Vec::new(),
        }
    }

    pub(super) fn dirs(&self) -> &[PathBuf] {
        &self.dirs
    }

    /// Links a file of the library `owner`.
    pub(super) fn link_file(&mut self, owner: &str, file: &LibFile) -> Result<()> {
        let link = self
            .target
            .link_name(&fs::file_name(&file.path), file.is_static);
        add_link(&file.path, &self.dir_of(owner)?.join(&link.file_name))?;
        if !file.is_static {
            self.expose(owner, &loaded_from_beside(self.target, &file.path)?)?;
        }
        let mut modifiers = Vec::new();
        if file.whole_archive && file.is_static {
            modifiers.push("+whole-archive");
        }
        if link.is_verbatim {
            modifiers.push("+verbatim");
        }
        let kind = if file.is_static { "static" } else { "dylib" };
        if modifiers.is_empty() {
            return directive("rustc-link-lib", &format!("{kind}={}", link.name));
        }
        let value = format!("{kind}:{}={}", modifiers.join(","), link.name);
        self.link_with_modifiers(&link.file_name, &value)
    }

    /// Links a library from the linker's own directories. `:NAME` is a whole file name.
    pub(super) fn link_found_by_linker(&mut self, name: &str) -> Result<()> {
        if self.target.c_library_includes(name) {
            Ok(())
        } else if let Some(file_name) = name.strip_prefix(':') {
            self.link_with_modifiers(name, &format!("dylib:+verbatim={file_name}"))
        } else if self.target.is_fully_static() {
            self.link_archive_found_by_linker(name)
        } else {
            directive("rustc-link-lib", &format!("dylib={name}"))
        }
    }

    pub(super) fn link_archive_found_by_linker(&mut self, name: &str) -> Result<()> {
        self.link_with_modifiers(&format!("lib{name}.a"), &format!("static:-bundle={name}"))
    }

    fn link_with_modifiers(&mut self, file_name: &str, value: &str) -> Result<()> {
        if self.with_modifiers.iter().any(|known| known == file_name) {
            return Ok(());
        }
        self.with_modifiers.push(file_name.to_owned());
        directive("rustc-link-lib", value)
    }

    /// Puts `files` where the loader finds them while Cargo runs a program.
    pub(super) fn expose(&mut self, owner: &str, files: &[PathBuf]) -> Result<()> {
        for file in files {
            let link = self.dir_of(owner)?.join(fs::file_name(file));
            if !link.exists() {
                add_link(file, &link)?;
            }
        }
        Ok(())
    }

    /// The directory of links for the library `owner`. The first call empties it and tells rustc.
    pub(super) fn dir_of(&mut self, owner: &str) -> Result<PathBuf> {
        let dir = cargo::own_dir("link")?.join(owner);
        if !self.dirs.contains(&dir) {
            fs::empty_dir(&dir)?;
            directive("rustc-link-search", &format!("native={}", dir.display()))?;
            self.dirs.push(dir.clone());
        }
        Ok(dir)
    }
}

/// A link within `OUT_DIR` is relative, because Cargo does not run the script again when a project
/// is moved.
fn add_link(file: &Path, link: &Path) -> Result<()> {
    let out_dir = cargo::out_dir()?;
    let (Ok(inside), Ok(own)) = (file.strip_prefix(&out_dir), link.strip_prefix(&out_dir)) else {
        return fs::symlink(file, link);
    };
    let mut climb = PathBuf::new();
    for _ in 1..own.iter().count() {
        climb.push("..");
    }
    fs::symlink(&climb.join(inside), link)
}

/// The files beside a shared library that the loader will ask for, under the names that it uses.
fn loaded_from_beside(target: &Target, library: &Path) -> Result<Vec<PathBuf>> {
    let dir = library.parent().unwrap_or(Path::new("/"));
    match target.object_format() {
        _ if paths::is_default_lib_dir(dir) => Ok(Vec::new()),
        Format::Elf => elf_files_beside(library, dir),
        Format::MachO => binary::named_files(&[library.to_owned()], "dylib", &[dir.to_owned()]),
        // DLLs are elsewhere, and were found with their import libraries.
        Format::Coff => Ok(Vec::new()),
    }
}

/// The files in `dir` that an ELF library names for the loader, and the files that those name.
fn elf_files_beside(library: &Path, dir: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut unread = vec![library.to_owned()];
    while let Some(file) = unread.pop() {
        let bytes = fs::read(&file)?;
        let Some(elf) = Elf::new(&bytes) else {
            continue;
        };
        for name in &elf.loader_names() {
            let beside = dir.join(name);
            // The loader does not search for a name with a slash.
            if !name.contains('/') && beside.exists() && !found.contains(&beside) {
                found.push(beside.clone());
                unread.push(beside);
            }
        }
    }
    Ok(found)
}
