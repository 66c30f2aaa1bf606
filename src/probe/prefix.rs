//! Checks an installation whose directories are known: the user's, or a build of sysforge's.

use super::flags::{PcFlags, Wanted};
use super::listed::provided_by_dependency;
use super::locate::{Linkage, locate};
use super::lookup;
use super::pc::{self, PcFile};
use super::pc_graph;
use super::pkg_config::add_module;
use crate::error::Result;
#[cfg(feature = "bundled")]
use crate::host::fs;
use crate::installed::{Installed, Obtained};
use crate::platform::Platform;
#[cfg(feature = "bundled")]
use crate::platform::Target;
use crate::recipe::Library;
use std::path::{Path, PathBuf};

/// A prefix, or its parts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InstallDirs {
    pub(crate) root: Option<PathBuf>,
    pub(crate) lib: Option<PathBuf>,
    pub(crate) include: Option<PathBuf>,
}

impl InstallDirs {
    pub(crate) fn at(root: &Path) -> Self {
        Self {
            root: Some(root.to_owned()),
            ..Self::default()
        }
    }
}

/// Checks the installation in `directories`. `version` is given when the source says what it is.
pub(crate) fn probe(
    platform: &Platform,
    recipe: &Library,
    directories: &InstallDirs,
    obtained: Obtained,
    linkage: Linkage,
    version: Option<&str>,
) -> Result<Installed> {
    let mut installed = Installed::new(&recipe.name, &recipe.version, obtained);
    installed.root = directories.root.clone();
    installed.lib_dirs = match (&directories.lib, &directories.root) {
        (Some(dir), _) => vec![dir.clone()],
        (None, Some(root)) => {
            let mut dirs = lookup::lib_dirs_below(&platform.target, root);
            // A build directory, unlike a prefix, may have its libraries at the top.
            if dirs.is_empty() && !recipe.libs.is_empty() {
                dirs.push(root.clone());
            }
            dirs
        }
        (None, None) => lookup::default_lib_dirs(platform)?,
    };
    installed.include_dirs = match (&directories.include, &directories.root) {
        (Some(dir), _) => vec![dir.clone()],
        (None, Some(root)) if root.join("include").is_dir() => vec![root.join("include")],
        (None, Some(root)) => vec![root.clone()],
        (None, None) => beside_or_default(platform, recipe, &installed.lib_dirs)?,
    };

    let root = directories.root.as_deref();
    let mut pc_dirs = pc::dirs_below(&installed.lib_dirs);
    if let Some(root) = root {
        pc_dirs.push(root.join("share").join("pkgconfig"));
    }
    if let Some(version) = version {
        installed.version = Some(version.to_owned());
    } else if let Some(module) = recipe.modules.first()
        && let Some(file) = PcFile::find(&pc_dirs, pc::split_module(module).0, root)
    {
        installed.version = file.version();
    }
    locate(platform, recipe, installed, linkage, &|is_static| {
        Ok(read_modules(recipe, &pc_dirs, root, is_static))
    })
}

/// The flags of the recipe's modules, and of all the modules that those require.
fn read_modules(
    recipe: &Library,
    pc_dirs: &[PathBuf],
    root: Option<&Path>,
    is_static: bool,
) -> PcFlags {
    let mut flags = PcFlags::default();
    let wanted = Wanted::for_link(is_static);
    for module in pc_graph::in_link_order(&recipe.modules, pc_dirs, root, wanted) {
        let name = &module.name;
        if let Some(file) = &module.file {
            flags.add(file.flags(module.wanted));
        } else if module.is_required && !provided_by_dependency(recipe, name) {
            // The library was built against a module that the prefix lacks, so the system's.
            if let Err(error) = add_module(name, module.wanted, &mut flags)
                && module.wanted != Wanted::Headers
            {
                flags.missing_modules.push(format!("{name} ({error})"));
            }
        }
    }
    flags
}

/// With only a library directory given, the headers beside it are a better guess than the system's.
fn beside_or_default(
    platform: &Platform,
    recipe: &Library,
    lib_dirs: &[PathBuf],
) -> Result<Vec<PathBuf>> {
    // The prefix is one level above `lib`, and two above `lib/x86_64-linux-gnu`.
    if let Some(lib_dir) = lib_dirs.first() {
        for prefix in lib_dir.ancestors().skip(1).take(2) {
            let dirs = vec![prefix.join("include")];
            if dirs[0].is_dir() && lookup::hold_all(&dirs, &recipe.headers) {
                return Ok(dirs);
            }
        }
    }
    lookup::default_include_dirs(platform, recipe)
}

/// The names that `Library::libs` can take for what is installed in `prefix`.
#[cfg(feature = "bundled")]
pub(crate) fn installed_libs(target: &Target, prefix: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for dir in &lookup::lib_dirs_below(target, prefix) {
        for file in fs::children(dir) {
            let file_name = fs::file_name(&file);
            let link = target.link_name(&file_name, true);
            if target.is_library_file(&file_name) && !link.is_verbatim {
                names.push(crate::recipe::without_static_suffix(&link.name).to_owned());
            }
        }
    }
    crate::text::unique(names)
}
