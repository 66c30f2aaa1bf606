//! Looks for the files of libraries, and for headers, in lists of directories.

use crate::error::Result;
use crate::host::{binary, fs};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, Target};
use crate::recipe::{Lib, Library};
use std::path::{Path, PathBuf};

/// Where the target's linker looks without being told.
pub(super) fn default_lib_dirs(platform: &Platform) -> Result<Vec<PathBuf>> {
    let compiler = platform.compiler(Language::C)?;
    compiler.library_dirs(&platform.target)
}

/// The directories under `root` that may hold the target's libraries.
pub(crate) fn lib_dirs_below(target: &Target, root: &Path) -> Vec<PathBuf> {
    let mut dirs = fs::glob(root, &Path::new("lib").join(target.multiarch_pattern()));
    push_existing(&mut dirs, root.join("lib64"));
    push_existing(&mut dirs, root.join("lib"));
    dirs
}

/// Where the target's compiler looks for headers without being told.
pub(super) fn compiler_include_dirs(platform: &Platform) -> Result<Vec<PathBuf>> {
    Ok(platform.compiler(Language::C)?.identity()?.include_dirs)
}

/// The compiler's own directories that hold any of the recipe's headers.
pub(super) fn default_include_dirs(platform: &Platform, recipe: &Library) -> Result<Vec<PathBuf>> {
    let mut headers = recipe.headers.clone();
    if let Some((header, _)) = &recipe.version_macros {
        headers.push(header.clone());
    }
    let mut holding = Vec::new();
    if headers.is_empty() {
        return Ok(holding);
    }
    let dirs = compiler_include_dirs(platform)?;
    for header in &headers {
        if let Some(dir) = dir_holding(&dirs, header)
            && !holding.contains(dir)
        {
            holding.push(dir.clone());
        }
    }
    Ok(holding)
}

/// The first of `dirs` that has `file`.
pub(super) fn dir_holding<'a>(dirs: &'a [PathBuf], file: &str) -> Option<&'a PathBuf> {
    dirs.iter().find(|dir| dir.join(file).is_file())
}

/// Whether each of `files` is in one of `dirs`.
pub(super) fn hold_all(dirs: &[PathBuf], files: &[String]) -> bool {
    for file in files {
        if dir_holding(dirs, file).is_none() {
            return false;
        }
    }
    true
}

/// Appends `dir` to `dirs` if it exists.
pub(super) fn push_existing(dirs: &mut Vec<PathBuf>, dir: PathBuf) {
    if dir.is_dir() {
        dirs.push(dir);
    }
}

/// The directories of both lists in order, without repeats.
pub(super) fn merged(first: &[PathBuf], second: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs = first.to_vec();
    dirs.extend_from_slice(second);
    crate::text::unique(dirs)
}

/// Whether the installation is the result of the recipe's own build.
pub(super) fn is_compiled(recipe: &Library, installed: &Installed) -> bool {
    installed.obtained.is_from_source() && recipe.build.is_some()
}

/// The file names that `lib` may have, the usual one first.
pub(super) fn file_patterns(target: &Target, lib: &Lib, is_static: bool) -> Vec<String> {
    let mut patterns = Vec::new();
    for name in lib.names() {
        if lib.verbatim {
            patterns.push(name.clone());
        } else {
            patterns.append(&mut target.library_files(name, is_static));
        }
    }
    patterns
}

/// The files of `lib`, from the first directory that has any of this kind.
pub(super) fn search(
    target: &Target,
    dirs: &[PathBuf],
    lib: &Lib,
    is_static: bool,
) -> Vec<LibFile> {
    let patterns = file_patterns(target, lib, is_static);
    let mut files = Vec::new();
    for dir in dirs {
        for pattern in &patterns {
            for path in fs::glob(dir, Path::new(pattern)) {
                let mut file = LibFile::new(path, target);
                file.whole_archive = lib.whole_archive;
                // On Windows the two kinds share names, so a name that fits is not enough.
                if lib.verbatim || file.is_static == is_static {
                    files.push(file);
                }
            }
            if !files.is_empty() {
                return files;
            }
        }
    }
    files
}

/// One file of `lib`. It is of the other kind only if there is none of the named kind.
pub(super) fn search_either(
    target: &Target,
    dirs: &[PathBuf],
    lib: &Lib,
    is_static: bool,
) -> Option<LibFile> {
    match search(target, dirs, lib, is_static).pop() {
        Some(file) => Some(file),
        None => search(target, dirs, lib, !is_static).pop(),
    }
}

/// Appends `file` to `files` unless its path is there already. Returns whether it was new.
pub(super) fn push_new(files: &mut Vec<LibFile>, file: LibFile) -> bool {
    for known in files.iter() {
        if known.path == file.path {
            return false;
        }
    }
    files.push(file);
    true
}

/// Whether any of `files` holds these bytes anywhere.
pub(super) fn any_holds(files: &[LibFile], marker: &[u8]) -> Result<bool> {
    for file in files {
        if binary::holds(&file.path, marker)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The first few of `paths`, for a message.
pub(super) fn shown(paths: &[PathBuf]) -> String {
    const MOST: usize = 4;
    if paths.is_empty() {
        return "any directory".to_owned();
    }
    let mut names = Vec::new();
    for path in &paths[..paths.len().min(MOST)] {
        names.push(path.display().to_string());
    }
    if paths.len() > MOST {
        names.push("...".to_owned());
    }
    names.join(", ")
}
