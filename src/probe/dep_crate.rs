//! Reads the library that another -sys crate provides from its `DEP_<LINKS>_*` variables.
//!
//! Crates name their keys and lay out their directories in many ways. Most publish nothing when
//! the library is in the compiler's default directories.

use super::lookup::{self, push_existing};
use super::{prefix, requirements};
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
    installed.root = dirs(links, &["ROOT", "PREFIX", "OUT_DIR"]).first().cloned();
    installed.include_dirs = dirs(links, &["INCLUDE", "INCLUDE_DIR", "INCLUDE_PATH"]);
    let mut lib_dirs = dirs(links, &["LIB", "LIB_DIR", "LIBDIR", "LIB_PATH"]);
    if let Some(root) = &installed.root {
        if installed.include_dirs.is_empty() {
            push_existing(&mut installed.include_dirs, root.join("include"));
        }
        if lib_dirs.is_empty() {
            lib_dirs = prefix::lib_dirs(target, root);
            push_existing(&mut lib_dirs, root.join("build"));
            push_existing(&mut lib_dirs, root.clone());
        }
    }
    let mut files = Vec::new();
    for dir in lib_dirs {
        // Every library in a directory is taken for the crate's, which the system's would not be.
        if paths::is_default_lib_dir(&dir) {
            continue;
        }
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
    installed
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
