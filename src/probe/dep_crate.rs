//! A library that another -sys crate provides.

use super::requirements;
use crate::error::Result;
use crate::host::{env, fs, paths};
use crate::installed::{Installed, LibFile, Obtained};
use crate::platform::Platform;
use crate::recipe::Library;
use crate::text::unique;
use std::path::PathBuf;

/// Reads `DEP_<LINKS>_*`. Crates name their keys and lay out their directories in many ways, and
/// publish nothing when the library is in the compiler's default directories.
pub(crate) fn probe(platform: &Platform, recipe: &Library, links: &str) -> Result<Installed> {
    let value = |key: &str| env::unwatched(&env::dep_name(links, key));
    let dirs = |keys: &[&str]| -> Vec<PathBuf> {
        let lists = keys.iter().filter_map(|key| value(key));
        let split = |list: String| -> Vec<PathBuf> {
            let whole = PathBuf::from(&list);
            if whole.is_dir() {
                vec![whole]
            } else {
                list.split([',', ';'])
                    .flat_map(std::env::split_paths)
                    .collect()
            }
        };
        lists.flat_map(split).filter(|dir| dir.is_dir()).collect()
    };
    let is_absent = value("OBTAINED").is_some_and(|how| how == "none");
    let mut installed = Installed::new(
        &recipe.name,
        "",
        if is_absent {
            Obtained::None
        } else {
            Obtained::Crate
        },
    );
    installed.version = value("VERSION");
    installed.root = dirs(&["ROOT", "PREFIX", "OUT_DIR"]).into_iter().next();
    installed.include_dirs = dirs(&["INCLUDE", "INCLUDE_DIR", "INCLUDE_PATH"]);
    installed.lib_dirs = dirs(&["LIB", "LIB_DIR", "LIBDIR", "LIB_PATH"]);
    if let Some(root) = &installed.root {
        if installed.include_dirs.is_empty() {
            installed
                .include_dirs
                .extend(Some(root.join("include")).filter(|dir| dir.is_dir()));
        }
        if installed.lib_dirs.is_empty() {
            installed.lib_dirs = super::prefix::lib_dirs(&platform.target, root);
            installed.lib_dirs.extend(
                [root.join("build"), root.clone()]
                    .into_iter()
                    .filter(|dir| dir.is_dir()),
            );
        }
    }
    installed
        .lib_dirs
        .retain(|dir| !paths::is_default_lib_dir(dir));
    let is_library =
        |path: &PathBuf| platform.target.is_library_file(&fs::file_name(path)) && path.is_file();
    let files = installed
        .lib_dirs
        .iter()
        .flat_map(|dir| fs::children(dir))
        .filter(is_library);
    installed.files = unique(files)
        .into_iter()
        .map(|path| LibFile::new(path, &platform.target))
        .collect();
    if is_absent {
        return Ok(installed);
    }
    if installed.include_dirs.is_empty() {
        installed.include_dirs = requirements::default_include_dirs(platform, recipe)?;
    }
    // Without files, the library is in a default directory, and the linker is left to check it.
    let symbols = if installed.files.is_empty() {
        Vec::new()
    } else {
        recipe.symbols.clone()
    };
    requirements::checked(
        platform,
        &Library {
            symbols,
            ..recipe.clone()
        },
        installed,
    )
    .map_err(|error| {
        error.context(format!(
            "the library of the crate that links `{links}` will not do: "
        ))
    })
}
