//! Finds the system's installation, through pkg-config or in the compiler's own directories.

use super::flags::{PcFlags, Wanted};
use super::locate::{Linkage, locate};
use super::lookup::{default_include_dirs, default_lib_dirs, hold_all};
use super::pc::{self, PcFile};
use super::pkg_config::add_module;
use crate::error::Result;
use crate::host::{paths, watches};
use crate::installed::{Installed, Obtained};
use crate::platform::{Platform, Target};
use crate::recipe::Library;
use crate::text::put_first;
use std::path::{Path, PathBuf};

/// What pkg-config says about all of a recipe's modules.
#[derive(Default)]
struct ModuleFacts {
    flags: PcFlags,
    /// The first module's version.
    version: Option<String>,
}

fn ask_pkg_config(recipe: &Library, is_static: bool) -> Result<ModuleFacts> {
    let mut facts = ModuleFacts::default();
    for module in &recipe.modules {
        let version = add_module(module, Wanted::for_link(is_static), &mut facts.flags)?;
        if facts.version.is_none() {
            facts.version = Some(version);
        }
    }
    Ok(facts)
}

/// The installation that pkg-config names for the recipe's modules.
pub(crate) fn through_pkg_config(
    platform: &Platform,
    recipe: &Library,
    linkage: Linkage,
) -> Result<Installed> {
    let ModuleFacts { flags, version } = ask_pkg_config(recipe, linkage.tries_static_first())?;
    let mut installed = Installed::new(&recipe.name, &recipe.version, Obtained::System);
    installed.version = version;
    installed.lib_dirs = lib_dirs(platform, recipe, &flags)?;
    installed.include_dirs = flags.include_dirs.clone();
    if !hold_all(&installed.include_dirs, &recipe.headers) {
        let mut defaults = default_include_dirs(platform, recipe)?;
        installed.include_dirs.append(&mut defaults);
    }
    let found = locate(platform, recipe, installed, linkage, &|is_static| {
        if is_static == linkage.tries_static_first() {
            Ok(flags.clone())
        } else {
            Ok(ask_pkg_config(recipe, is_static)?.flags)
        }
    })?;
    Ok(with_root(found))
}

/// The directories to search for the libraries of modules with these `flags`.
fn lib_dirs(platform: &Platform, recipe: &Library, flags: &PcFlags) -> Result<Vec<PathBuf>> {
    let mut dirs = flags.all_lib_dirs();
    // One module's default directory may hold an older copy of another module's library.
    put_first(&mut dirs, &|dir| !paths::is_default_lib_dir(dir));
    // Some `.pc` files leave out the directories that the compiler searches anyway. A file that
    // does name its directory is believed, or its headers could be paired with another
    // installation's library.
    if dirs.is_empty() && !(recipe.libs.is_empty() && flags.libs.is_empty()) {
        dirs = default_lib_dirs(platform)?;
    }
    // macOS keeps its own libraries in a cache, and what is linked is in the SDK.
    if platform.target.is_apple() && dirs.contains(&PathBuf::from("/usr/lib")) {
        dirs.append(&mut default_lib_dirs(platform)?);
    }
    Ok(dirs)
}

/// The installation that the compiler finds without any flags.
pub(crate) fn in_default_dirs(
    platform: &Platform,
    recipe: &Library,
    linkage: Linkage,
) -> Result<Installed> {
    let mut installed = Installed::new(&recipe.name, &recipe.version, Obtained::System);
    installed.include_dirs = default_include_dirs(platform, recipe)?;
    if !recipe.libs.is_empty() {
        installed.lib_dirs = default_lib_dirs(platform)?;
    }
    // A library that pkg-config has called too old must not come back as one of unknown version.
    if recipe.version_macros.is_none()
        && let Some(module) = recipe.modules.first()
    {
        let pc_dirs = pc::dirs_below(&installed.lib_dirs);
        if let Some(file) = PcFile::find(&pc_dirs, pc::split_module(module).0, None) {
            installed.version = file.version();
        }
    }
    note_sought_files(&platform.target, recipe, &installed);
    let no_flags = |_| Ok(PcFlags::default());
    let found = locate(platform, recipe, installed, linkage, &no_flags)?;
    Ok(with_root(found))
}

/// Lets `cargo sysforge build` notice when the library is installed later.
fn note_sought_files(target: &Target, recipe: &Library, installed: &Installed) {
    for lib in &recipe.libs {
        for name in &target.library_files_of_both_kinds(&lib.name) {
            note_in_each(&installed.lib_dirs, name);
        }
    }
    for header in &recipe.headers {
        note_in_each(&installed.include_dirs, header);
    }
}

fn note_in_each(dirs: &[PathBuf], name: &str) {
    for dir in dirs {
        watches::note_entry(Path::new(&paths::text(&dir.join(name))));
    }
}

/// The prefix is the directory above `lib`, or else above `include`.
pub(crate) fn with_root(mut installed: Installed) -> Installed {
    installed.root = dir_above(&installed.lib_dirs, &["lib", "lib64"]);
    if installed.root.is_none() {
        installed.root = dir_above(&installed.include_dirs, &["include"]);
    }
    installed
}

/// The first of `dirs`, cut off before its last part that has one of these `names`.
fn dir_above(dirs: &[PathBuf], names: &[&str]) -> Option<PathBuf> {
    for dir in dirs.first()?.ancestors() {
        for name in names {
            if dir.ends_with(name) {
                return Some(dir.parent()?.to_owned());
            }
        }
    }
    None
}
