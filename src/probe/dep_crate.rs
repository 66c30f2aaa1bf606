//! Reads the library that another -sys crate provides from its `DEP_<LINKS>_*` variables.
//!
//! Crates name their keys and lay out their directories in many ways. Most publish nothing when
//! the library is in the compiler's default directories.

use super::lookup::{self, push_existing};
use super::requirements;
use crate::error::Result;
use crate::host::{env, fs, paths};
use crate::installed::{Installed, LibFile, Obtained};
use crate::platform::{Platform, Target};
use crate::recipe::Library;
use crate::text::unique;
use std::path::{Path, PathBuf};

/// Checks the library of the crate with this `links` name against the recipe.
pub(crate) fn probe(platform: &Platform, recipe: &Library, links: &str) -> Result<Installed> {
    let mut installed = published(&platform.target, &recipe.name, links);
    if installed.obtained == Obtained::None {
        return Ok(installed);
    }
    if installed.include_dirs.is_empty() {
        installed.include_dirs = lookup::default_include_dirs(platform, recipe)?;
    }
    // The crate's dependents are told all that it provides, and not only what the recipe names.
    for name in value(links, "PROVIDES")
        .unwrap_or_default()
        .split_whitespace()
    {
        installed.lib_names.push(name.to_owned());
    }
    let mut recipe = recipe.clone();
    // Without files, the library is in a default directory, and the linker is left to check it.
    if installed.files.is_empty() {
        recipe.symbols.clear();
    }
    requirements::checked(platform, &recipe, installed).map_err(|error| {
        error.context(format!(
            "the library of the crate that links `{links}` will not do: "
        ))
    })
}

/// What the crate has published, completed from the usual layout of a prefix.
fn published(target: &Target, name: &str, links: &str) -> Installed {
    let obtained = match value(links, "OBTAINED").as_deref() {
        Some("none") => Obtained::None,
        _ => Obtained::Crate,
    };
    let mut installed = Installed::new(name, "", obtained);
    installed.version = value(links, "VERSION");
    installed.root = root(links);
    installed.include_dirs = dirs(links, &["ALL_INCLUDE"]);
    if installed.include_dirs.is_empty() {
        installed.include_dirs = dirs(links, &["INCLUDE", "INCLUDE_DIR", "INCLUDE_PATH"]);
    }
    if installed.include_dirs.is_empty()
        && let Some(root) = &installed.root
    {
        push_existing(&mut installed.include_dirs, root.join("include"));
    }
    let mut files = Vec::new();
    for dir in lib_dirs(target, links) {
        for path in fs::children(&dir) {
            if target.is_library_file(&fs::file_name(&path)) && path.is_file() {
                files.push(path);
            }
        }
        installed.lib_dirs.push(dir);
    }
    for path in unique(files) {
        installed.files.push(LibFile::new(path, target));
    }
    installed.is_built_by_crate = match value(links, "OBTAINED").as_deref() {
        Some(obtained) => matches!(obtained, "built" | "store" | "remote-cache"),
        // Other crates name a directory with an archive only if they have built it.
        None => installed.files.iter().any(|file| file.is_static),
    };
    installed
}

/// Whether the crate has built its library.
pub(crate) fn is_built(target: &Target, links: &str) -> bool {
    published(target, links, links).is_built_by_crate
}

/// Whether the crate links its library statically, or has only headers.
pub(crate) fn needs_no_shared_library(links: &str, installed: &Installed) -> bool {
    match value(links, "STATIC") {
        Some(is_static) => is_static == "1" || installed.files.is_empty() && installed.is_built(),
        None => installed.is_built(),
    }
}

/// Whether the crate links the library or the pkg-config module `name`.
pub(super) fn provides(links: &str, name: &str) -> bool {
    if let Some(names) = value(links, "PROVIDES") {
        return names.split(' ').any(|provided| provided == name);
    }
    let Ok(platform) = Platform::current() else {
        return false;
    };
    let mut files = platform.target.library_files_of_both_kinds(name);
    files.push(format!("pkgconfig/{name}.pc"));
    let dirs = lib_dirs(&platform.target, links);
    files
        .iter()
        .any(|file| lookup::dir_holding(&dirs, file).is_some())
}

fn root(links: &str) -> Option<PathBuf> {
    dirs(links, &["ROOT", "PREFIX", "OUT_DIR"]).first().cloned()
}

fn lib_dirs(target: &Target, links: &str) -> Vec<PathBuf> {
    let mut found = dirs(links, &["LIB", "LIB_DIR", "LIBDIR", "LIB_PATH"]);
    if found.is_empty()
        && let Some(root) = root(links)
    {
        found = lookup::lib_dirs_below(target, &root);
        push_existing(&mut found, root.join("build"));
        push_existing(&mut found, root);
    }
    // Every library in a directory is taken for the crate's, which the system's would not be.
    found.retain(|dir| !paths::is_default_lib_dir(dir));
    found
}

fn value(links: &str, key: &str) -> Option<String> {
    env::unwatched(&env::dep_name(links, key))
}

/// The existing directories that any of the `keys` name.
fn dirs(links: &str, keys: &[&str]) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for key in keys {
        let Some(list) = value(links, key) else {
            continue;
        };
        // A directory may have a separator in its name.
        if Path::new(&list).is_dir() {
            dirs.push(PathBuf::from(list));
            continue;
        }
        for part in list.split([',', ';']) {
            for dir in std::env::split_paths(part) {
                push_existing(&mut dirs, dir);
            }
        }
    }
    dirs
}
