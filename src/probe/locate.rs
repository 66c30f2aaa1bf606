//! From folders to exact files, with every check that the recipe asks for.

use super::pc::{self, Flags};
use crate::error::{Error, Result, bail};
use crate::host::distribution::install_command;
use crate::host::target::target;
use crate::host::toolchain::{Compiler, IN_STATIC_RUNTIME, Language};
use crate::host::{binary, cargo, fs};
use crate::installed::{Installed, LibFile};
use crate::recipe::{Lib, Library};
use crate::text::unique;
use crate::version;
use std::path::{Path, PathBuf};

/// Parts of the C library and the compiler's runtime, which are linked as the runtime itself is.
const RUNTIME_LIBS: &[&str] = &["c", "m", "dl", "rt", "pthread", "util", "resolv", "gcc", "gcc_s", "atomic", "gomp"];

const SYSTEM_HEADERS: &str = "/usr/include";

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

/// Completes `installed`, which holds the folders to search, or says why it is not usable.
/// `flags` gives what the `.pc` files say about a static or a dynamic link.
pub(super) fn locate(
    recipe: &Library,
    mut installed: Installed,
    linkage: Linkage,
    flags: &dyn Fn(bool) -> Result<Flags>,
) -> Result<Installed> {
    // A recipe that names no libraries, and builds none, takes its module's word for them.
    let mut recipe = recipe.clone();
    if let (Some(module), true) = (recipe.modules.first(), recipe.libs.is_empty() && recipe.sources.is_empty()) {
        if installed.version.is_none() {
            bail!(NotFound, "it has no {}.pc to say which libraries to link", pc::split_module(module).0);
        }
        recipe.libs.extend(flags(linkage.tries_static_first())?.libs.first().map(Lib::new));
    }
    let recipe = &recipe;
    let attempt = |is_static: bool| {
        let flags = flags(is_static)?;
        // Another folder that a .pc file names may hold another installation of the same library.
        let inside =
            flags.lib_dirs.iter().filter(|dir| installed.root.as_ref().is_some_and(|root| dir.starts_with(root)));
        let dirs = unique(installed.lib_dirs.iter().chain(inside).cloned());
        Ok((own_files(recipe, &dirs, &flags, is_static)?, flags, is_static))
    };
    let (files, flags, is_static) = attempt(linkage.tries_static_first()).or_else(|error: Error| match linkage {
        Linkage::Static | Linkage::Dynamic => Err(error),
        _ => attempt(!linkage.tries_static_first()).map_err(|_| error),
    })?;

    installed.files = files;
    installed.include_dirs = unique(installed.include_dirs.iter().chain(&flags.include_dirs).cloned());
    installed.defines.clone_from(&flags.defines);
    installed.linker_flags.clone_from(&flags.linker_flags);
    if !recipe.libs.is_empty() {
        add_further_libs(recipe, &mut installed, &flags, is_static);
    }
    if is_static || recipe.libs.is_empty() {
        installed.system_libs.extend(recipe.system_libs.iter().cloned());
        installed.runtime.cxx |= recipe.cxx;
    }
    if !installed.files.is_empty() {
        installed.lib_dirs = unique(installed.files.iter().filter_map(|file| file.path.parent()).map(Path::to_owned));
    }
    let target = target()?;
    if target.is_fully_static() {
        check_all_static(&installed)?;
    }
    for file in &installed.files {
        binary::check_architecture(&file.path, &target)?;
        cargo::watch_path(&file.path);
    }
    checked(recipe, installed)
}

/// A shared library in a program without a loader links well, and crashes before `main`.
fn check_all_static(installed: &Installed) -> Result<()> {
    const WHY: &str = "a program with a static C runtime needs";
    if let Some(shared) = installed.files.iter().find(|file| !file.is_static()) {
        bail!(NotFound, "{WHY} an archive in place of {}", shared.path.display());
    }
    for name in installed.system_libs.iter().filter(|name| !IN_STATIC_RUNTIME.contains(&name.as_str())) {
        if Compiler::find(Language::C)?.own_file(&format!("lib{name}.a"))?.is_none() {
            bail!(NotFound, "{WHY} lib{name}.a, which the linker does not find; install its package");
        }
    }
    Ok(())
}

/// Applies the recipe's requirements.
pub(super) fn checked(recipe: &Library, mut installed: Installed) -> Result<Installed> {
    check_contents(recipe, &installed)?;
    if installed.version.is_none() {
        installed.version = version_from_macros(recipe, &installed);
    }
    check_version(recipe, &installed)?;
    Ok(installed)
}

fn file_pattern(lib: &Lib, is_static: bool) -> String {
    if lib.verbatim { lib.name.clone() } else { format!("lib{}.{}", lib.name, if is_static { "a" } else { "so" }) }
}

/// The files that fit, from the first folder that has any.
fn search(dirs: &[PathBuf], pattern: &str) -> Vec<PathBuf> {
    dirs.iter().map(|dir| fs::glob(dir, Path::new(pattern))).find(|found| !found.is_empty()).unwrap_or_default()
}

fn own_files(recipe: &Library, dirs: &[PathBuf], flags: &Flags, is_static: bool) -> Result<Vec<LibFile>> {
    let mut files = Vec::new();
    for lib in recipe.libs.iter().filter(|lib| is_static || !lib.if_static) {
        if let Some(symbols) = &lib.provides {
            files.extend(provider(lib, symbols, &files, &[dirs, &flags.lib_dirs].concat())?);
            continue;
        }
        let pattern = file_pattern(lib, is_static);
        let found = search(dirs, &pattern);
        if found.is_empty() && !lib.optional {
            let other = search(dirs, &file_pattern(lib, !is_static));
            let hint = other.first().map_or(String::new(), |path| {
                let wanted = if is_static { "static" } else { "dynamic" };
                format!("; only {} exists, and a {wanted} link was asked for", path.display())
            });
            bail!(NotFound, "no {pattern} in {}{hint}{}", shown(dirs), install_hint(lib));
        }
        for path in found {
            if files.iter().all(|file: &LibFile| file.path != path) {
                files.push(LibFile { path, whole_archive: lib.whole_archive });
            }
        }
    }
    Ok(files)
}

/// The file of `lib`, if the archives among `users` need its `symbols`.
fn provider(lib: &Lib, symbols: &str, users: &[LibFile], dirs: &[PathBuf]) -> Result<Option<LibFile>> {
    let archives: Vec<PathBuf> = users.iter().filter(|file| file.is_static()).map(|file| file.path.clone()).collect();
    let Some(symbol) = binary::left_undefined(&archives, symbols)? else { return Ok(None) };
    let dirs = unique(dirs.iter().cloned().chain(Compiler::find(Language::C)?.library_dirs()?));
    match [true, false].into_iter().find_map(|is_static| search(&dirs, &file_pattern(lib, is_static)).pop()) {
        Some(path) => Ok(Some(LibFile { path, whole_archive: lib.whole_archive })),
        None if lib.optional => Ok(None),
        None => bail!(
            NotFound,
            "{} uses `{symbol}`, and there is no {} to provide it{}",
            shown(&archives),
            file_pattern(lib, true),
            install_hint(lib)
        ),
    }
}

fn install_hint(lib: &Lib) -> String {
    let command = lib.package.as_ref().map(|package| install_command(std::slice::from_ref(package)));
    command.map_or(String::new(), |command| format!("; run `{command}`"))
}

fn shown(dirs: &[PathBuf]) -> String {
    let mut names: Vec<String> = dirs.iter().take(4).map(|dir| dir.display().to_string()).collect();
    names.extend((dirs.len() > 4).then(|| "...".to_owned()));
    if names.is_empty() { "any folder".to_owned() } else { names.join(", ") }
}

/// Adds what the `.pc` files list beyond the recipe's own libraries, such as `Libs.private`.
fn add_further_libs(recipe: &Library, installed: &mut Installed, flags: &Flags, is_static: bool) {
    let dirs = unique(installed.lib_dirs.iter().chain(&flags.lib_dirs).cloned());
    for name in &flags.libs {
        if let Some(file) = name.strip_prefix(':') {
            let found =
                search(&dirs, file).pop().filter(|path| installed.files.iter().all(|known| known.path != *path));
            installed.files.extend(found.map(|path| LibFile { path, whole_archive: false }));
            continue;
        }
        let named = |extension: &str| format!("lib{name}.{extension}");
        let has = |file: &LibFile| [named("a"), named("so")].contains(&fs::file_name(&file.path));
        // Whether a provider is needed has been seen from the symbols.
        let is_settled = recipe.libs.iter().any(|lib| lib.name == *name && lib.provides.is_some()) && is_static;
        if is_settled || installed.files.iter().any(has) || (is_static && provided_by_dependency(recipe, name)) {
            continue;
        }
        if name == "stdc++" || name == "c++" {
            installed.runtime.cxx = true;
            continue;
        }
        let extensions = if is_static { ["a", "so"] } else { ["so", "a"] };
        let found = extensions.iter().find_map(|extension| search(&dirs, &named(extension)).pop());
        match found.filter(|_| !RUNTIME_LIBS.contains(&name.as_str())) {
            Some(path) => installed.files.push(LibFile { path, whole_archive: false }),
            None => installed.system_libs.push(name.clone()),
        }
    }
    installed.files.extend(flags.files.iter().map(|path| LibFile { path: path.clone(), whole_archive: false }));
}

pub(super) fn provided_by_dependency(recipe: &Library, name: &str) -> bool {
    recipe.dependencies.iter().any(|dependency| {
        dependency.links.as_deref() == Some(name)
            || dependency.name == name
            || dependency.modules.iter().any(|module| pc::split_module(module).0 == name)
            || dependency.libs.iter().any(|lib| lib.name == name)
            || provided_by_dependency(dependency, name)
    })
}

fn check_contents(recipe: &Library, installed: &Installed) -> Result<()> {
    let defining = recipe.defines.iter().map(|(header, _)| header);
    for header in recipe.headers.iter().chain(defining) {
        let Some(dir) = installed.include_dirs.iter().find(|dir| dir.join(header).is_file()) else {
            bail!(NotFound, "no {header} in {}", shown(&installed.include_dirs));
        };
        if dir == Path::new(SYSTEM_HEADERS) {
            check_compiler_takes(recipe, header)?;
        }
        installed.find(Path::new(header));
    }
    for (header, name) in &recipe.defines {
        if installed.define(header, name)?.is_none_or(|value| value == "0") {
            bail!(NotFound, "its {header} does not define {name}, so it was built without that option");
        }
    }
    // A build from source was given the options, and searching for them would slow down every reuse.
    for option in recipe.options.iter().filter(|_| !installed.obtained.is_from_source()) {
        let mut is_there = false;
        for file in installed.lib_files() {
            is_there = is_there || binary::holds(&file, &option.marker)?;
        }
        if !is_there {
            bail!(NotFound, "it was built without {}, which {} asks for", option.name, option.setting);
        }
    }
    if !recipe.symbols.is_empty() {
        let defined = installed.symbols()?;
        if let Some(symbol) = recipe.symbols.iter().find(|symbol| !defined.contains(symbol)) {
            bail!(NotFound, "{} does not define `{symbol}`", shown(&installed.lib_files()));
        }
    }
    Ok(())
}

/// The system's headers cannot be moved forward with -I, so the compiler must find this one by itself.
fn check_compiler_takes(recipe: &Library, header: &str) -> Result<()> {
    // Without a compiler, nothing reads the header.
    let Ok(compiler) = Compiler::find(Language::C).and_then(|compiler| compiler.identity()) else { return Ok(()) };
    let real = |dir: &Path| dir.join(header).canonicalize().ok();
    match compiler.include_dirs.iter().find(|dir| dir.join(header).is_file()) {
        // A loaded module's header wins over the system's.
        Some(other) if real(other) != real(Path::new(SYSTEM_HEADERS)) => {
            bail!(
                NotFound,
                "the compiler takes {header} from {}, which belongs to another installation",
                other.display()
            )
        }
        // conda's compiler has a C library of its own. A recipe with no source has nothing better to try.
        None if !compiler.include_dirs.is_empty() && !recipe.sources.is_empty() => bail!(
            NotFound,
            "its {header} is in {SYSTEM_HEADERS}, which the compiler does not search; set CC to the system's compiler to use it"
        ),
        _ => Ok(()),
    }
}

fn version_from_macros(recipe: &Library, installed: &Installed) -> Option<String> {
    let (header, names) = recipe.version_macros.as_ref()?;
    let part = |name: &String| Some(version::find(&installed.define(header, name).ok()??)?.to_owned());
    Some(names.iter().map(part).collect::<Option<Vec<String>>>()?.join("."))
}

fn check_version(recipe: &Library, installed: &Installed) -> Result<()> {
    // A module's range is in the module's own numbering, which a pin need not follow.
    let module_range = recipe.modules.first().map(|module| pc::split_module(module).1);
    let module_range = module_range.filter(|range| !range.is_empty() && !installed.obtained.is_from_source());
    for range in recipe.version_range.as_deref().into_iter().chain(module_range) {
        match &installed.version {
            Some(found) if version::satisfies(found, range)? => {}
            Some(found) => bail!(NotFound, "it is version {found}, and {range} is needed"),
            None => cargo::warn(format!("cannot tell the version of {}; assuming that it is {range}", recipe.name)),
        }
    }
    Ok(())
}

/// The compiler's own header folders that hold any of the recipe's headers.
pub(super) fn default_include_dirs(recipe: &Library) -> Result<Vec<PathBuf>> {
    let headers: Vec<&String> =
        recipe.headers.iter().chain(recipe.version_macros.iter().map(|(header, _)| header)).collect();
    if headers.is_empty() {
        return Ok(Vec::new());
    }
    let dirs = Compiler::find(Language::C)?.identity()?.include_dirs;
    let holding = |header: &&String| dirs.iter().find(|dir| dir.join(header).is_file()).cloned();
    Ok(unique(headers.iter().filter_map(holding)))
}
