//! What `.pc` files and linker scripts list beyond a recipe's own libraries.

use super::flags::{ListedLib, PcFlags};
use super::locate::{file_patterns, is_compiled, search, search_either};
use super::{pc, system};
use crate::error::{Result, bail};
use crate::host::binary::{self, Elf, Format, ScriptInput};
use crate::host::{fs, paths, watches};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, Target};
use crate::recipe::{Lib, Library};
use crate::text::{unique, wildcard};
use std::path::{Path, PathBuf};

/// Parts of the C library and the compiler's runtime, which are linked as the runtime itself is.
const RUNTIME_LIBS: &[&str] = &[
    "c", "m", "dl", "rt", "pthread", "util", "resolv", "gcc", "gcc_s", "atomic", "gomp", "gcov",
];

const SANITIZERS: &[&str] = &["address", "undefined", "thread", "leak"];

fn as_lib(listed: &ListedLib) -> Lib {
    if listed.is_verbatim {
        Lib::verbatim(&listed.name)
    } else {
        Lib::new(&listed.name)
    }
}

/// The module's own library, which need not come before `-pthread`.
pub(super) fn first_lib(flags: &PcFlags) -> Option<Lib> {
    let own_dirs: Vec<&PathBuf> = flags
        .lib_dirs
        .iter()
        .filter(|dir| !paths::is_default_lib_dir(dir))
        .collect();
    let is_own = |name: &str| {
        own_dirs
            .iter()
            .any(|dir| !fs::glob(dir, Path::new(&format!("lib{name}.*"))).is_empty())
    };
    flags
        .libs
        .iter()
        .find(|lib| !RUNTIME_LIBS.contains(&lib.name.as_str()) || is_own(&lib.name))
        .map(as_lib)
}

/// Adds all that `flags` say about the link to an installation that has its own files.
pub(super) fn add(
    platform: &Platform,
    recipe: &Library,
    installed: &mut Installed,
    flags: &PcFlags,
    is_static: bool,
) -> Result<()> {
    let link = &mut installed.link;
    link.flags.clone_from(&flags.linker_flags);
    link.optional_flags
        .clone_from(&recipe.optional_linker_flags);
    link.rpath_dirs.clone_from(&flags.rpath_dirs);
    link.forced_symbols.clone_from(&flags.forced_symbols);
    link.is_group = flags.has_group;
    link.is_prelinked = recipe.prelink;
    link.missing_modules.clone_from(&flags.missing_modules);
    if recipe.libs.is_empty() && !recipe.sources.is_empty() {
        return Ok(());
    }
    for listed in &flags.libs {
        add_lib(platform, recipe, installed, flags, listed, is_static)?;
    }
    if platform.target.is_windows() {
        for name in &flags.windows_libs {
            let listed = ListedLib {
                name: name.clone(),
                is_verbatim: false,
                modes: Default::default(),
            };
            add_lib(platform, recipe, installed, flags, &listed, is_static)?;
        }
    }
    if flags.uses_openmp {
        add_openmp(platform, installed)?;
    }
    installed.runtime.sanitizers.extend(
        flags
            .sanitizers
            .iter()
            .filter(|name| SANITIZERS.contains(&name.as_str()))
            .cloned(),
    );
    replace_scripts(&platform.target, installed);
    Ok(())
}

fn add_lib(
    platform: &Platform,
    recipe: &Library,
    installed: &mut Installed,
    flags: &PcFlags,
    listed: &ListedLib,
    is_static: bool,
) -> Result<()> {
    let (
        target,
        ListedLib {
            name,
            is_verbatim,
            modes,
        },
    ) = (&platform.target, listed);
    let file_names = if *is_verbatim {
        // A path in the file names one kind of the library, and the installation may have the other.
        let file_name = fs::file_name(Path::new(name));
        let plain = target.link_name(&file_name, file_name.ends_with(".a")).name;
        let other_kinds = [true, false]
            .map(|is_static| target.library_files(&plain, is_static))
            .concat();
        [file_name]
            .into_iter()
            .chain(
                other_kinds
                    .into_iter()
                    .filter(|_| Path::new(name).is_absolute() && !Path::new(name).exists()),
            )
            .collect()
    } else {
        // The recipe's library may have been found under another of its names.
        let own = recipe
            .libs
            .iter()
            .find(|lib| !lib.name.contains('*') && lib.names().any(|other| other == name));
        let lib = own.cloned().unwrap_or_else(|| Lib::new(name));
        [
            file_patterns(target, &lib, true),
            file_patterns(target, &lib, false),
        ]
        .concat()
    };
    let is_named = |file: &LibFile| file_names.contains(&fs::file_name(&file.path));
    // A static link of DPDK names each library twice, as `-l:libNAME.a` and as `-lNAME`.
    let mut at = installed.files.iter().position(is_named);
    if at.is_none() {
        // Whether a provider is needed has been seen from the symbols.
        let is_settled = recipe
            .libs
            .iter()
            .any(|lib| lib.name == *name && lib.provides.is_some());
        if is_static && (is_settled || provided_by_dependency(recipe, name)) {
            return Ok(());
        }
        if name == "stdc++" || name == "c++" {
            installed.runtime.cxx = true;
            return Ok(());
        }
        let mut dirs = unique(installed.lib_dirs.iter().chain(&flags.lib_dirs).cloned());
        if *is_verbatim || *modes != Default::default() {
            dirs.extend(system::default_lib_dirs(platform).unwrap_or_default());
        }
        let mut own_archive = None;
        if is_static && is_compiled(recipe, installed) {
            own_archive = search(
                target,
                &installed.lib_dirs,
                &as_lib(listed).with_static_names(),
                true,
            )
            .pop();
        }
        let found = match Path::new(name) {
            path if path.is_absolute() => path
                .is_file()
                .then(|| LibFile::new(path.to_owned(), target)),
            _ => own_archive.or_else(|| {
                search_either(target, &dirs, &as_lib(listed), is_static || modes.is_static)
            }),
        };
        match found.filter(|_| !RUNTIME_LIBS.contains(&name.as_str())) {
            Some(file) if installed.files.iter().any(|known| known.path == file.path) => {
                return Ok(());
            }
            Some(file) => installed.files.push(file),
            None if *is_verbatim => {
                bail!(NotFound, "its .pc file names {name}, which does not exist")
            }
            None => {
                installed.system_libs.push(name.clone());
                return Ok(());
            }
        }
        at = Some(installed.files.len() - 1);
    }
    let Some(file) = at.map(|at| &mut installed.files[at]) else {
        return Ok(());
    };
    if modes.is_whole && file.is_static && !file.whole_archive {
        file.whole_archive = true;
        // rustc moves a whole archive behind the others, which it may need.
        installed.link.is_group = true;
    }
    if modes.is_always_needed && !file.is_static && target.object_format() == Format::Elf {
        // rustc drops a shared library from which nothing is used.
        let bytes = fs::read(&binary::behind_script(&file.path))?;
        match Elf::new(&bytes).and_then(|elf| elf.exported_name()) {
            Some(symbol) => installed.link.forced_symbols.push(symbol),
            None => installed
                .link
                .flags
                .push(format!("-Wl,--no-as-needed,{}", paths::text(&file.path))),
        }
    }
    Ok(())
}

/// `-fopenmp` means the runtime of the compiler that built the library, which its calls show.
fn add_openmp(platform: &Platform, installed: &mut Installed) -> Result<()> {
    let mut is_llvms = platform.target.is_apple();
    for file in &installed.files {
        is_llvms = is_llvms || binary::holds(&file.path, b"__kmpc_")?;
    }
    if !is_llvms {
        installed.system_libs.push("gomp".to_owned());
        return Ok(());
    }
    let file_name = platform.target.library_files("omp", false).remove(0);
    let own = platform
        .compiler(Language::C)
        .and_then(|compiler| compiler.own_file(&file_name))
        .unwrap_or(None);
    // Debian keeps it out of other compilers' sight.
    let debians = || {
        fs::glob(
            Path::new("/usr/lib"),
            &Path::new("llvm-*/lib").join(&file_name),
        )
        .pop()
    };
    match own.or_else(|| debians().filter(|_| !platform.target.is_cross())) {
        Some(file) => installed.files.push(LibFile::new(file, &platform.target)),
        None => installed.system_libs.push("omp".to_owned()),
    }
    Ok(())
}

/// Puts what each linker script names in its place. The linker would look for those files beside
/// the link that rustc is given, and finds them by itself only in its default directories.
fn replace_scripts(target: &Target, installed: &mut Installed) {
    let (mut unread, mut scripts): (Vec<LibFile>, Vec<PathBuf>) =
        (std::mem::take(&mut installed.files), Vec::new());
    unread.reverse();
    while let Some(file) = unread.pop() {
        let dir = file.path.parent().unwrap_or(Path::new("")).to_owned();
        let inputs = binary::script_inputs(&file.path);
        if inputs.is_empty() || (!file.is_static && paths::is_default_lib_dir(&dir)) {
            installed.files.extend(
                installed
                    .files
                    .iter()
                    .all(|known| known.path != file.path)
                    .then_some(file),
            );
            continue;
        }
        if scripts.contains(&file.path) {
            continue;
        }
        watches::watch_installed(&file.path);
        let dirs = unique([dir].into_iter().chain(installed.lib_dirs.clone()));
        let mut named = Vec::new();
        for input in inputs {
            let found = match &input {
                ScriptInput::File(name) => {
                    search(target, &dirs, &Lib::verbatim(name), file.is_static).pop()
                }
                ScriptInput::Library(name) => {
                    search_either(target, &dirs, &Lib::new(name), file.is_static)
                }
            };
            match (found, input) {
                (Some(found), _) => named.push(LibFile {
                    whole_archive: file.whole_archive,
                    ..found
                }),
                (None, ScriptInput::Library(name)) => installed.system_libs.push(name),
                (None, ScriptInput::File(name)) => installed.system_libs.push(format!(":{name}")),
            }
        }
        installed.link.is_group |= named.iter().filter(|file| file.is_static).count() > 1;
        unread.extend(named.into_iter().rev());
        scripts.push(file.path);
    }
}

/// Whether one of the recipe's dependencies is the library or the module `name`.
pub(crate) fn provided_by_dependency(recipe: &Library, name: &str) -> bool {
    recipe.all_dependencies().iter().any(|dependency| {
        dependency.links.as_deref() == Some(name)
            || dependency.name == name
            || dependency
                .modules
                .iter()
                .any(|module| pc::split_module(module).0 == name)
            || dependency
                .libs
                .iter()
                .flat_map(Lib::names)
                .any(|own| wildcard(own, name))
    })
}
