//! The places in which an installation is looked for when the user has named none, and their order.

use crate::error::Result;
use crate::host::cargo;
use crate::platform::Platform;
use crate::probe::modules;
use crate::probe::prefix::InstallDirs;
use crate::recipe::Library;
use std::fmt;
use std::path::PathBuf;

#[derive(Debug, PartialEq)]
pub(super) enum Place<'a> {
    /// An installation that the user's search paths point to.
    Module(InstallDirs),
    Prefix(PathBuf),
    Vcpkg {
        port: &'a str,
    },
    PkgConfig,
    CompilerDirs,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(dirs) => {
                let dir = dirs.root.clone().or(dirs.lib.clone()).unwrap_or_default();
                write!(f, "{}", dir.display())
            }
            Self::Prefix(dir) => write!(f, "{}", dir.display()),
            Self::Vcpkg { .. } => f.write_str("vcpkg"),
            Self::PkgConfig => f.write_str("pkg-config"),
            Self::CompilerDirs => f.write_str("the compiler's directories"),
        }
    }
}

fn accepts_system_library(recipe: &Library) -> bool {
    recipe.search_system || !recipe.modules.is_empty()
}

/// The places that the user's search paths point to. They come before the system's.
pub(super) fn in_search_paths<'a>(
    platform: &Platform,
    recipe: &'a Library,
) -> Result<Vec<Place<'a>>> {
    let mut places = Vec::new();
    if !accepts_system_library(recipe) && recipe.search_prefixes.is_empty() {
        return Ok(places);
    }
    if modules::is_in_pkg_config_path(recipe)? {
        places.push(Place::PkgConfig);
    }
    for dirs in modules::installations(&platform.target, recipe)? {
        places.push(Place::Module(dirs));
    }
    Ok(places)
}

/// Where the system's library may be, in the order in which the places are tried.
pub(super) fn on_system<'a>(platform: &Platform, recipe: &'a Library) -> Vec<Place<'a>> {
    let target = &platform.target;
    let mut places = Vec::new();
    for dir in &recipe.search_prefixes {
        places.push(Place::Prefix(cargo::in_crate(dir)));
    }
    // A pkg-config on Windows mostly answers for MinGW, so vcpkg comes first.
    if target.is_msvc() && (accepts_system_library(recipe) || recipe.vcpkg_port.is_some()) {
        let port = recipe.vcpkg_port.as_deref().unwrap_or(&recipe.name);
        places.push(Place::Vcpkg { port });
    }
    if !recipe.modules.is_empty() {
        places.push(Place::PkgConfig);
    }
    // With no file to look for, any directory would pass for an installation.
    if accepts_system_library(recipe) && !(recipe.libs.is_empty() && recipe.headers.is_empty()) {
        for dir in platform.host.package_prefixes(target, &recipe.name) {
            if dir.is_dir() {
                places.push(Place::Prefix(dir));
            }
        }
    }
    if recipe.search_system {
        places.push(Place::CompilerDirs);
    }
    places
}

#[cfg(test)]
mod tests {
    use super::Place::*;
    use super::*;

    #[test]
    fn the_system_is_searched_only_where_the_recipe_says() {
        const LINUX: &str = "x86_64-unknown-linux-gnu";
        let linux = Platform::example(LINUX, LINUX);
        let msvc = Platform::example(LINUX, "x86_64-pc-windows-msvc");
        let plain = Library::new("z", "1");
        assert_eq!(on_system(&linux, &plain), []);
        assert_eq!(on_system(&msvc, &plain), []);

        let everywhere = plain
            .search_system()
            .pkg_config("zlib")
            .search_prefix("/opt/z");
        let own = || Prefix("/opt/z".into());
        assert_eq!(
            on_system(&linux, &everywhere),
            [own(), PkgConfig, CompilerDirs]
        );
        assert_eq!(
            on_system(&msvc, &everywhere.vcpkg("zlib")),
            [own(), Vcpkg { port: "zlib" }, PkgConfig, CompilerDirs]
        );
    }
}
