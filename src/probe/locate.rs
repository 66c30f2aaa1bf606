//! Chooses the exact files to link from an installation's directories.

use super::flags::PcFlags;
use super::lookup::{self, file_patterns, is_compiled, merged, search, search_either, shown};
use super::{fit, listed, pc, requirements};
use crate::error::{Error, Result, bail, error};
use crate::host::packages::install_command;
use crate::host::{binary, watches};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, Target, symbols};
use crate::recipe::{Lib, Library};
use crate::text::unique;
use std::path::{Path, PathBuf};

/// The kinds of library that a link may use.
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

/// Gives what the `.pc` files say about a static link (for `true`) or a dynamic one. It is a
/// function because the answer may cost runs of pkg-config, and one kind is usually enough.
type ReadFlags<'a> = &'a dyn Fn(bool) -> Result<PcFlags>;

/// The libraries that the recipe names, in one kind of link.
struct OwnLibs {
    files: Vec<LibFile>,
    /// What the `.pc` files say about that kind of link.
    flags: PcFlags,
    is_static: bool,
}

/// Completes `installed`, which holds the directories to search, or says why it is not usable.
pub(super) fn locate(
    platform: &Platform,
    recipe: &Library,
    mut installed: Installed,
    linkage: Linkage,
    read_flags: ReadFlags<'_>,
) -> Result<Installed> {
    let recipe = &with_libs_to_find(recipe, &installed, linkage, read_flags)?;
    let is_static = linkage.tries_static_first();
    let own = match own_libs(platform, recipe, &installed, read_flags, is_static) {
        Ok(own) => own,
        Err(error) if matches!(linkage, Linkage::Static | Linkage::Dynamic) => return Err(error),
        // If the other kind fails too, the user is told about the preferred one.
        Err(error) => {
            own_libs(platform, recipe, &installed, read_flags, !is_static).map_err(|_| error)?
        }
    };
    describe_link(platform, recipe, &mut installed, own)?;

    if platform.target.is_fully_static() {
        check_all_static(platform, &installed)?;
    }
    let is_compiled = is_compiled(recipe, &installed);
    for file in &installed.files {
        fit::check(platform, file, installed.obtained, is_compiled)?;
        watches::watch_installed(&file.path);
    }
    if platform.target.is_windows() {
        installed.dlls = dlls(&installed)?;
    }
    requirements::checked(platform, recipe, installed)
}

/// A copy of `recipe` whose `libs` have every name to look for in this installation.
fn with_libs_to_find(
    recipe: &Library,
    installed: &Installed,
    linkage: Linkage,
    read_flags: ReadFlags<'_>,
) -> Result<Library> {
    let mut recipe = recipe.clone();
    // A recipe that names no libraries, and builds none, takes its module's word for them.
    if recipe.libs.is_empty()
        && recipe.sources.is_empty()
        && let Some(module) = recipe.modules.first()
    {
        // At this point, only a `.pc` file can have given the installation a version.
        if installed.version.is_none() {
            let name = pc::split_module(module).0;
            bail!(
                NotFound,
                "it has no {name}.pc to say which libraries to link"
            );
        }
        if let Some(lib) = listed::first_lib(&read_flags(linkage.tries_static_first())?) {
            recipe.libs.push(lib);
        }
    }
    // Some projects give their archive a name of its own, such as `libfoo_static.a`.
    if linkage == Linkage::Static || is_compiled(&recipe, installed) {
        for lib in &mut recipe.libs {
            *lib = lib.clone().with_static_names();
        }
    }
    Ok(recipe)
}

/// Finds a file of the named kind for each of the recipe's libraries.
fn own_libs(
    platform: &Platform,
    recipe: &Library,
    installed: &Installed,
    read_flags: ReadFlags<'_>,
    is_static: bool,
) -> Result<OwnLibs> {
    let flags = read_flags(is_static)?;
    // A directory outside the prefix may hold another installation of the same library.
    let mut inside = Vec::new();
    if let Some(root) = &installed.root {
        for dir in flags.all_lib_dirs() {
            if dir.starts_with(root) {
                inside.push(dir);
            }
        }
    }
    let dirs = merged(&installed.lib_dirs, &inside);

    let mut files = Vec::new();
    for lib in &recipe.libs {
        if lib.if_static && !is_static {
            continue;
        }
        if let Some(pattern) = &lib.provides {
            let dirs = merged(&dirs, &flags.lib_dirs);
            if let Some(file) = provider(platform, lib, pattern, &files, &dirs)? {
                files.push(file);
            }
            continue;
        }
        let found = search(&platform.target, &dirs, lib, is_static);
        if found.is_empty() && !lib.optional {
            return Err(not_found(&platform.target, &dirs, lib, is_static));
        }
        for file in found {
            lookup::push_new(&mut files, file);
        }
    }
    Ok(OwnLibs {
        files,
        flags,
        is_static,
    })
}

/// The error for a library that `dirs` lack. It mentions a file of the other kind if there is one.
fn not_found(target: &Target, dirs: &[PathBuf], lib: &Lib, is_static: bool) -> Error {
    let mut hint = String::new();
    if let Some(other) = search(target, dirs, lib, !is_static).first() {
        let wanted = if is_static { "static" } else { "dynamic" };
        // On Windows, a file's name does not tell its kind.
        let kind = match (target.is_windows(), other.is_static) {
            (false, _) => "",
            (true, true) => "the static library ",
            (true, false) => "the import library ",
        };
        let path = other.path.display();
        hint = format!("; only {kind}{path} exists, and a {wanted} link was asked for");
    }
    let name = file_patterns(target, lib, is_static).remove(0);
    let dirs = shown(dirs);
    error!(NotFound, "no {name} in {dirs}{hint}{}", install_hint(lib))
}

/// The file of `lib`, if the archives among `users` leave a symbol undefined that fits `pattern`.
fn provider(
    platform: &Platform,
    lib: &Lib,
    pattern: &str,
    users: &[LibFile],
    dirs: &[PathBuf],
) -> Result<Option<LibFile>> {
    let target = &platform.target;
    let mut archives = Vec::new();
    for file in users {
        if file.is_static {
            archives.push(file.path.clone());
        }
    }
    let Some(symbol) = symbols::left_undefined(platform, &archives, pattern)? else {
        return Ok(None);
    };
    let dirs = merged(dirs, &lookup::default_lib_dirs(platform)?);
    let found = search_either(target, &dirs, lib, true);
    if found.is_none() && !lib.optional {
        bail!(
            NotFound,
            "{} uses `{symbol}`, and there is no {} to provide it{}",
            shown(&archives),
            file_patterns(target, lib, true)[0],
            install_hint(lib)
        );
    }
    Ok(found)
}

fn install_hint(lib: &Lib) -> String {
    match &lib.package {
        Some(package) => format!("; run `{}`", install_command(std::slice::from_ref(package))),
        None => String::new(),
    }
}

/// Fills `installed` with its own files, and with all else that the `.pc` files and the recipe say
/// about compiling and linking.
fn describe_link(
    platform: &Platform,
    recipe: &Library,
    installed: &mut Installed,
    own: OwnLibs,
) -> Result<()> {
    let flags = &own.flags;
    installed.files = own.files;
    installed.include_dirs = merged(&installed.include_dirs, &flags.include_dirs);
    installed.frameworks = flags.frameworks.clone();
    installed.framework_dirs = flags.framework_dirs.clone();
    installed.defines = flags.defines.clone();
    for name in &recipe.symbols {
        let symbol = platform.target.symbol(name);
        installed.link.required_symbols.push(symbol);
    }
    listed::add(platform, recipe, installed, flags, own.is_static)?;
    // A shared library names what it needs by itself. An archive or a header cannot.
    if own.is_static || recipe.libs.is_empty() {
        installed.system_libs.extend_from_slice(&recipe.system_libs);
        installed.frameworks.extend_from_slice(&recipe.frameworks);
        installed.runtime.cxx |= recipe.cxx;
    }
    // Of the directories that were searched, only those with a chosen file are published.
    if !installed.files.is_empty() {
        let mut dirs = Vec::new();
        for file in &installed.files {
            if let Some(dir) = file.path.parent() {
                dirs.push(dir.to_owned());
            }
        }
        installed.lib_dirs = unique(dirs);
    }
    Ok(())
}

/// A shared library in a program without a loader links well, and crashes before `main`.
fn check_all_static(platform: &Platform, installed: &Installed) -> Result<()> {
    const WHY: &str = "a program with a static C runtime needs";
    for file in &installed.files {
        if !file.is_static {
            let shared = file.path.display();
            bail!(NotFound, "{WHY} an archive in place of {shared}");
        }
    }
    for name in &installed.system_libs {
        if platform.target.c_library_includes(name) {
            continue;
        }
        let compiler = platform.compiler(Language::C)?;
        if compiler.own_file(&format!("lib{name}.a"))?.is_none() {
            bail!(
                NotFound,
                "{WHY} lib{name}.a, which the linker does not find; install its package"
            );
        }
    }
    Ok(())
}

/// The DLLs behind the installation's import libraries, and the DLLs of the same installation that
/// those load.
fn dlls(installed: &Installed) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for file in &installed.files {
        if file.is_static {
            continue;
        }
        let lib_dir = file.path.parent().unwrap_or(Path::new(""));
        let mut dirs = vec![lib_dir.with_file_name("bin"), lib_dir.to_owned()];
        if let Some(root) = &installed.root {
            dirs.push(root.join("bin"));
        }
        let import = std::slice::from_ref(&file.path);
        found.append(&mut binary::named_files(import, "dll", &unique(dirs))?);
    }
    for dll in &found {
        watches::watch_installed(dll);
    }
    Ok(unique(found))
}
