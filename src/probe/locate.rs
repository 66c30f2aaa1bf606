//! From directories to exact files.

use super::flags::PcFlags;
use super::requirements::{checked, shown};
use super::{fit, listed, pc};
use crate::error::{Error, Result, bail};
use crate::host::packages::install_command;
use crate::host::{binary, fs, watches};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, Target, symbols};
use crate::recipe::{Lib, Library};
use crate::text::unique;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Static,
    Dynamic,
    /// Either will do, and the named kind comes first.
    StaticFirst,
    DynamicFirst,
}

impl Linkage {
    pub(crate) fn tries_static_first(self) -> bool {
        matches!(self, Self::Static | Self::StaticFirst)
    }
}

/// Completes `installed`, which holds the directories to search, or says why it is not usable.
/// `flags` gives what the `.pc` files say about a static or a dynamic link.
pub(super) fn locate(
    platform: &Platform,
    recipe: &Library,
    mut installed: Installed,
    linkage: Linkage,
    flags: &dyn Fn(bool) -> Result<PcFlags>,
) -> Result<Installed> {
    // A recipe that names no libraries, and builds none, takes its module's word for them.
    let mut recipe = recipe.clone();
    if let (Some(module), true) = (
        recipe.modules.first(),
        recipe.libs.is_empty() && recipe.sources.is_empty(),
    ) {
        if installed.version.is_none() {
            bail!(
                NotFound,
                "it has no {}.pc to say which libraries to link",
                pc::split_module(module).0
            );
        }
        recipe
            .libs
            .extend(listed::first_lib(&flags(linkage.tries_static_first())?));
    }
    if linkage == Linkage::Static || is_compiled(&recipe, &installed) {
        recipe.libs = recipe
            .libs
            .into_iter()
            .map(Lib::with_static_names)
            .collect();
    }
    let recipe = &recipe;
    let attempt = |is_static: bool| {
        let flags = flags(is_static)?;
        // Another directory that a .pc file names may hold another installation of the same library.
        let mut inside = flags.all_lib_dirs();
        inside.retain(|dir| {
            installed
                .root
                .as_ref()
                .is_some_and(|root| dir.starts_with(root))
        });
        let dirs = unique(installed.lib_dirs.iter().chain(&inside).cloned());
        Ok((
            own_files(platform, recipe, &dirs, &flags, is_static)?,
            flags,
            is_static,
        ))
    };
    let (files, flags, is_static) =
        attempt(linkage.tries_static_first()).or_else(|error: Error| match linkage {
            Linkage::Static | Linkage::Dynamic => Err(error),
            _ => attempt(!linkage.tries_static_first()).map_err(|_| error),
        })?;

    installed.files = files;
    installed.include_dirs = unique(
        installed
            .include_dirs
            .iter()
            .chain(&flags.include_dirs)
            .cloned(),
    );
    installed.frameworks.clone_from(&flags.frameworks);
    installed.framework_dirs.clone_from(&flags.framework_dirs);
    installed.defines.clone_from(&flags.defines);
    installed.link.required_symbols = recipe
        .symbols
        .iter()
        .map(|name| platform.target.symbol(name))
        .collect();
    listed::add(platform, recipe, &mut installed, &flags, is_static)?;
    if is_static || recipe.libs.is_empty() {
        installed
            .system_libs
            .extend(recipe.system_libs.iter().cloned());
        installed
            .frameworks
            .extend(recipe.frameworks.iter().cloned());
        installed.runtime.cxx |= recipe.cxx;
    }
    if !installed.files.is_empty() {
        installed.lib_dirs = unique(
            installed
                .files
                .iter()
                .filter_map(|file| file.path.parent())
                .map(Path::to_owned),
        );
    }
    if platform.target.is_fully_static() {
        check_all_static(platform, &installed)?;
    }
    for file in &installed.files {
        fit::check(
            platform,
            file,
            installed.obtained,
            is_compiled(recipe, &installed),
        )?;
        watches::watch_installed(&file.path);
    }
    if platform.target.is_windows() {
        installed.dlls = dlls(&installed)?;
    }
    checked(platform, recipe, installed)
}

/// Whether the installation is the result of the recipe's own build.
pub(super) fn is_compiled(recipe: &Library, installed: &Installed) -> bool {
    installed.obtained.is_from_source() && recipe.build.is_some()
}

/// The DLLs behind its import libraries, and those that they load from the same installation.
fn dlls(installed: &Installed) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for import in installed.files.iter().filter(|file| !file.is_static) {
        let lib_dir = import.path.parent().unwrap_or(Path::new(""));
        let mut dirs = vec![lib_dir.with_file_name("bin"), lib_dir.to_owned()];
        dirs.extend(installed.root.as_ref().map(|root| root.join("bin")));
        found.extend(binary::named_files(
            std::slice::from_ref(&import.path),
            "dll",
            &unique(dirs),
        )?);
    }
    found.iter().for_each(|dll| watches::watch_installed(dll));
    Ok(unique(found))
}

/// A shared library in a program without a loader links well, and crashes before `main`.
fn check_all_static(platform: &Platform, installed: &Installed) -> Result<()> {
    const WHY: &str = "a program with a static C runtime needs";
    if let Some(shared) = installed.files.iter().find(|file| !file.is_static) {
        bail!(
            NotFound,
            "{WHY} an archive in place of {}",
            shared.path.display()
        );
    }
    for name in installed
        .system_libs
        .iter()
        .filter(|name| !platform.target.c_library_includes(name))
    {
        if platform
            .compiler(Language::C)?
            .own_file(&format!("lib{name}.a"))?
            .is_none()
        {
            bail!(
                NotFound,
                "{WHY} lib{name}.a, which the linker does not find; install its package"
            );
        }
    }
    Ok(())
}

/// The file names to look for, the usual one first.
pub(super) fn file_patterns(target: &Target, lib: &Lib, is_static: bool) -> Vec<String> {
    if lib.verbatim {
        return lib.names().cloned().collect();
    }
    lib.names()
        .flat_map(|name| target.library_files(name, is_static))
        .collect()
}

/// The files of `lib`, from the first directory that has any of this kind.
pub(super) fn search(
    target: &Target,
    dirs: &[PathBuf],
    lib: &Lib,
    is_static: bool,
) -> Vec<LibFile> {
    for dir in dirs {
        for pattern in file_patterns(target, lib, is_static) {
            let found = fs::glob(dir, Path::new(&pattern)).into_iter();
            let found = found.map(|path| LibFile {
                whole_archive: lib.whole_archive,
                ..LibFile::new(path, target)
            });
            let files: Vec<LibFile> = found
                .filter(|file| lib.verbatim || file.is_static == is_static)
                .collect();
            if !files.is_empty() {
                return files;
            }
        }
    }
    Vec::new()
}

/// One file of `lib`, of the named kind if there is one.
pub(super) fn search_either(
    target: &Target,
    dirs: &[PathBuf],
    lib: &Lib,
    is_static: bool,
) -> Option<LibFile> {
    search(target, dirs, lib, is_static)
        .pop()
        .or_else(|| search(target, dirs, lib, !is_static).pop())
}

fn own_files(
    platform: &Platform,
    recipe: &Library,
    dirs: &[PathBuf],
    flags: &PcFlags,
    is_static: bool,
) -> Result<Vec<LibFile>> {
    let target = &platform.target;
    let mut files: Vec<LibFile> = Vec::new();
    for lib in recipe.libs.iter().filter(|lib| is_static || !lib.if_static) {
        if let Some(symbols) = &lib.provides {
            files.extend(provider(
                platform,
                lib,
                symbols,
                &files,
                &[dirs, &flags.lib_dirs].concat(),
            )?);
            continue;
        }
        let found = search(target, dirs, lib, is_static);
        if found.is_empty() && !lib.optional {
            let hint =
                search(target, dirs, lib, !is_static)
                    .first()
                    .map_or(String::new(), |other| {
                        let wanted = if is_static { "static" } else { "dynamic" };
                        let kind = match other.is_static {
                            _ if !target.is_windows() => "",
                            true => "the static library ",
                            false => "the import library ",
                        };
                        format!(
                            "; only {kind}{} exists, and a {wanted} link was asked for",
                            other.path.display()
                        )
                    });
            let name = file_patterns(target, lib, is_static).remove(0);
            bail!(
                NotFound,
                "no {name} in {}{hint}{}",
                shown(dirs),
                install_hint(lib)
            );
        }
        for file in found {
            if files.iter().all(|known| known.path != file.path) {
                files.push(file);
            }
        }
    }
    Ok(files)
}

/// The file of `lib`, if the archives among `users` need its `symbols`.
fn provider(
    platform: &Platform,
    lib: &Lib,
    symbols: &str,
    users: &[LibFile],
    dirs: &[PathBuf],
) -> Result<Option<LibFile>> {
    let target = &platform.target;
    let archives: Vec<PathBuf> = users
        .iter()
        .filter(|file| file.is_static)
        .map(|file| file.path.clone())
        .collect();
    let Some(symbol) = symbols::left_undefined(platform, &archives, symbols)? else {
        return Ok(None);
    };
    let dirs = unique(
        dirs.iter()
            .cloned()
            .chain(platform.compiler(Language::C)?.library_dirs(target)?),
    );
    match search_either(target, &dirs, lib, true) {
        None if !lib.optional => bail!(
            NotFound,
            "{} uses `{symbol}`, and there is no {} to provide it{}",
            shown(&archives),
            file_patterns(target, lib, true)[0],
            install_hint(lib)
        ),
        found => Ok(found),
    }
}

fn install_hint(lib: &Lib) -> String {
    let command = lib
        .package
        .as_ref()
        .map(|package| install_command(std::slice::from_ref(package)));
    command.map_or(String::new(), |command| format!("; run `{command}`"))
}
