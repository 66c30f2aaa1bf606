//! Finds the installations that the user's search paths point to, as an environment module on a
//! cluster sets them. Such an installation need not have a `.pc` file.

use super::lookup;
use super::lookup::lib_dirs_below;
use super::pc::{self, PcFile};
use super::prefix::InstallDirs;
use crate::error::Result;
use crate::host::{paths, settings};
use crate::platform::Target;
use crate::recipe::Library;
use std::path::{Path, PathBuf};

/// The installations that have files of the library: first the one that the compiler would take,
/// and then those under `CMAKE_PREFIX_PATH`.
pub(crate) fn installations(target: &Target, recipe: &Library) -> Result<Vec<InstallDirs>> {
    let mut found = Vec::new();
    if is_header_only(recipe) {
        found.extend(in_header_paths(target, recipe)?);
    } else {
        found.extend(in_library_path(target, recipe)?);
    }
    for root in search_path(target, "CMAKE_PREFIX_PATH")? {
        if !paths::is_default_dir(&root) && is_in_prefix(target, recipe, &root) {
            found.push(InstallDirs::at(&root));
        }
    }
    Ok(found)
}

/// Whether the user has pointed pkg-config to an installation other than the system's.
pub(crate) fn is_in_pkg_config_path(recipe: &Library) -> Result<bool> {
    let mut dirs = Vec::new();
    for name in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"] {
        if let Some(list) = settings::tool_var(name)? {
            dirs.extend(std::env::split_paths(list.as_str()));
        }
    }
    dirs.retain(|dir| !paths::is_default_dir(dir));
    Ok(has_pc_file(recipe, &dirs))
}

fn in_header_paths(target: &Target, recipe: &Library) -> Result<Option<InstallDirs>> {
    let mut header_dirs = search_path(target, "CPATH")?;
    header_dirs.append(&mut search_path(target, "C_INCLUDE_PATH")?);
    if recipe.cxx {
        header_dirs.append(&mut search_path(target, "CPLUS_INCLUDE_PATH")?);
    }
    header_dirs.retain(|dir| !paths::is_default_dir(dir));
    let Some(dir) = lookup::dir_holding(&header_dirs, &recipe.headers[0]) else {
        return Ok(None);
    };
    Ok(Some(match dir.parent() {
        Some(root) if dir.ends_with("include") => InstallDirs::at(root),
        _ => InstallDirs::at(dir),
    }))
}

/// The headers are then taken from beside the library, or else from where the compiler finds them.
fn in_library_path(target: &Target, recipe: &Library) -> Result<Option<InstallDirs>> {
    for dir in search_path(target, "LIBRARY_PATH")? {
        if has_library(target, recipe, std::slice::from_ref(&dir)) {
            // The linker stops at the first directory that has it, also if that is the system's.
            if paths::is_default_lib_dir(&dir) {
                break;
            }
            return Ok(Some(InstallDirs {
                lib: Some(dir),
                ..InstallDirs::default()
            }));
        }
    }
    Ok(None)
}

/// The directories in a variable such as `CPATH`. In a cross build, the plain name describes the
/// building machine, so only a name for the target counts.
fn search_path(target: &Target, name: &str) -> Result<Vec<PathBuf>> {
    let mut dirs = Vec::new();
    if let Some(list) = settings::tool_var(name)?
        && !(target.is_cross() && list.name() == name)
    {
        dirs.extend(std::env::split_paths(list.as_str()));
    }
    // An empty or relative item would mean the crate's own directory, which no user intends.
    dirs.retain(|dir| dir.is_absolute());
    Ok(dirs)
}

fn is_in_prefix(target: &Target, recipe: &Library, root: &Path) -> bool {
    if is_header_only(recipe) {
        return root.join("include").join(&recipe.headers[0]).is_file();
    }
    has_library(target, recipe, &lib_dirs_below(target, root))
}

fn is_header_only(recipe: &Library) -> bool {
    // Without a source, a recipe may leave it to a `.pc` file to name the libraries.
    let libs_are_in_pc_file = recipe.sources.is_empty() && !recipe.modules.is_empty();
    recipe.libs.is_empty() && !recipe.headers.is_empty() && !libs_are_in_pc_file
}

/// Whether `dirs` have any of the libraries that the recipe always links.
fn has_library(target: &Target, recipe: &Library, dirs: &[PathBuf]) -> bool {
    if recipe.libs.is_empty() {
        return has_pc_file(recipe, &pc::dirs_below(dirs));
    }
    for lib in &recipe.libs {
        let is_always_linked = !lib.optional && lib.provides.is_none();
        if is_always_linked && lookup::search_either(target, dirs, lib, false).is_some() {
            return true;
        }
    }
    false
}

fn has_pc_file(recipe: &Library, dirs: &[PathBuf]) -> bool {
    match recipe.modules.first() {
        Some(module) => PcFile::find(dirs, pc::split_module(module).0, None).is_some(),
        None => false,
    }
}
