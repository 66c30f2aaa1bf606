//! Gives rustc exactly the files that were chosen.
//!
//! A library's real directory may hold other libraries, which would shadow other crates', so rustc
//! gets a directory of links. Cargo also puts that directory on the loader's path.

use super::loader_path;
use crate::error::Result;
use crate::host::binary::{self, Elf, Format};
use crate::host::directives::directive;
use crate::host::{cargo, fs, paths};
use crate::installed::LibFile;
use crate::platform::{Platform, Target};
use std::path::{Path, PathBuf};

/// The files and directories that rustc has been given so far.
pub(super) struct LinkedFiles {
    platform: &'static Platform,
    dirs: Vec<PathBuf>,
    /// Those of `dirs` that hold a file for the loader.
    loader_dirs: Vec<PathBuf>,
    /// rustc moves a repeated library to the end, but rejects a repeat that has modifiers.
    with_modifiers: Vec<String>,
}

impl LinkedFiles {
    pub(super) fn new(platform: &'static Platform) -> Self {
        Self {
            platform,
            dirs: Vec::new(),
            loader_dirs: Vec::new(),
            with_modifiers: Vec::new(),
        }
    }

    pub(super) fn dirs(&self) -> &[PathBuf] {
        &self.dirs
    }

    /// Links a file of the library `owner`.
    pub(super) fn link_file(&mut self, owner: &str, file: &LibFile) -> Result<()> {
        let target = &self.platform.target;
        let link = target.link_name(&fs::file_name(&file.path), file.is_static);
        add_link(&file.path, &self.dir_of(owner)?.join(&link.file_name))?;
        let mut loaded = Vec::new();
        if !file.is_static {
            loaded = loaded_with(target, &file.path)?;
            self.expose(owner, &loaded)?;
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
            directive("rustc-link-lib", &format!("{kind}={}", link.name))?;
        } else {
            let value = format!("{kind}:{}={}", modifiers.join(","), link.name);
            self.link_with_modifiers(&link.file_name, &value)?;
        }
        // GNU ld wants to read what a shared library needs, and would seek it from the link too.
        let own_file = paths::resolved(&file.path);
        for needed in &loaded {
            if paths::resolved(needed).parent() != own_file.parent() {
                let name = fs::file_name(needed);
                self.link_with_modifiers(&name, &format!("dylib:+verbatim={name}"))?;
            }
        }
        Ok(())
    }

    /// Links a library from the linker's own directories. `:NAME` is a whole file name.
    pub(super) fn link_found_by_linker(&mut self, name: &str) -> Result<()> {
        if self.platform.target.c_library_includes(name) {
            Ok(())
        } else if let Some(file_name) = name.strip_prefix(':') {
            self.link_with_modifiers(name, &format!("dylib:+verbatim={file_name}"))
        } else if self.platform.target.is_fully_static() {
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
        if files.is_empty() {
            return Ok(());
        }
        let dir = self.dir_of(owner)?;
        for file in files {
            let link = dir.join(fs::file_name(file));
            if !link.exists() {
                add_link(file, &link)?;
            }
        }
        if !self.loader_dirs.contains(&dir) {
            if let Some(name) = loader_path::through_target_dir(self.platform, &dir) {
                directive("rustc-link-search", &format!("native={}", name.display()))?;
            }
            self.loader_dirs.push(dir);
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
pub(super) fn add_link(file: &Path, link: &Path) -> Result<()> {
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

/// The files that the loader will ask for because of a shared library, under the names that it uses.
/// Those that it finds by itself, also through a link to the library, are left out.
fn loaded_with(target: &Target, library: &Path) -> Result<Vec<PathBuf>> {
    let dir = library.parent().unwrap_or(Path::new("/"));
    match target.object_format() {
        _ if paths::is_default_lib_dir(dir) => Ok(Vec::new()),
        Format::Elf => elf_files_loaded_with(library),
        Format::MachO => binary::named_files(&[library.to_owned()], "dylib", &[dir.to_owned()]),
        // DLLs are elsewhere, and were found with their import libraries.
        Format::Coff | Format::Wasm => Ok(Vec::new()),
    }
}

/// The files near an ELF library that it names for the loader, and the files that those name.
fn elf_files_loaded_with(library: &Path) -> Result<Vec<PathBuf>> {
    let mut found: Vec<PathBuf> = Vec::new();
    let mut unread = vec![library.to_owned()];
    while let Some(file) = unread.pop() {
        let bytes = fs::read(&file)?;
        let Some(elf) = Elf::new(&bytes) else {
            continue;
        };
        let dirs = dirs_near(&file, &elf);
        let mut names = elf.loader_names();
        // A library without a name of its own is loaded by the name that it was linked by.
        names.push(fs::file_name(&file));
        for name in &names {
            // The loader does not search for a name with a slash.
            if name.contains('/') || found.iter().any(|known| known.ends_with(name)) {
                continue;
            }
            if let Some(dir) = dirs.iter().find(|dir| dir.join(name).exists())
                && !paths::is_default_lib_dir(dir)
            {
                found.push(dir.join(name));
                unread.push(dir.join(name));
            }
        }
    }
    Ok(found)
}

/// The directories that `file` names from its own place with `$ORIGIN`, and that place itself. The
/// loader would start them at the directory of links.
fn dirs_near(file: &Path, elf: &Elf<'_>) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for place in [file, &paths::resolved(file)] {
        let origin = place.parent().unwrap_or(Path::new("/"));
        for entry in &elf.run_path() {
            let entry = entry.replace("${ORIGIN}", "$ORIGIN");
            if let Some(rest) = entry.strip_prefix("$ORIGIN/") {
                dirs.push(origin.join(rest.trim_start_matches('/')));
            }
        }
        dirs.push(origin.to_owned());
    }
    dirs
}
