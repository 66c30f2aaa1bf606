//! Adds what `.pc` files and linker scripts list beyond a recipe's own libraries.

use super::flags::{ListedLib, Modes, PcFlags};
use super::lookup::{self, file_patterns, merged, search, search_either};
use super::{dep_crate, pc};
use crate::error::{Result, bail};
use crate::host::binary::{self, Elf, Format, ScriptInput};
use crate::host::{fs, paths, watches};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, Target};
use crate::recipe::{Lib, Library};
use crate::text::wildcard;
use std::path::{Path, PathBuf};

/// Parts of the C library and the compiler's runtime, which are linked as the runtime itself is.
pub(super) const RUNTIME_LIBS: &[&str] = &[
    "c", "m", "dl", "rt", "pthread", "util", "resolv", "gcc", "gcc_s", "atomic", "gomp", "gcov",
];

/// The sanitizers whose runtime can be linked.
const SANITIZERS: &[&str] = &["address", "undefined", "thread", "leak"];

fn as_lib(listed: &ListedLib) -> Lib {
    if listed.is_verbatim {
        Lib::verbatim(&listed.name)
    } else {
        Lib::new(&listed.name)
    }
}

/// The module's own library. That is the first one listed, apart from the likes of `-pthread`.
pub(super) fn first_lib(flags: &PcFlags) -> Option<Lib> {
    for lib in &flags.libs {
        if !RUNTIME_LIBS.contains(&lib.name.as_str()) {
            return Some(as_lib(lib));
        }
        // A module may have a library of its own that is called `util`, for example.
        let pattern = format!("lib{}.*", lib.name);
        for dir in &flags.lib_dirs {
            if !paths::is_default_lib_dir(dir) && !fs::glob(dir, Path::new(&pattern)).is_empty() {
                return Some(as_lib(lib));
            }
        }
    }
    None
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
    link.flags = flags.linker_flags.clone();
    link.optional_flags = recipe.optional_linker_flags.clone();
    link.rpath_dirs = flags.rpath_dirs.clone();
    link.forced_symbols = flags.forced_symbols.clone();
    link.is_group = flags.has_group;
    link.is_prelinked = recipe.prelink;
    link.missing_modules = flags.missing_modules.clone();
    // A recipe with a source and no libraries wants only the headers.
    if recipe.libs.is_empty() && !recipe.sources.is_empty() {
        return Ok(());
    }
    let listing = Listing {
        platform,
        recipe,
        lib_dirs: &flags.lib_dirs,
        is_static,
    };
    for listed in &flags.libs {
        listing.add_lib(installed, listed)?;
    }
    if platform.target.is_windows() {
        for name in &flags.windows_libs {
            let listed = ListedLib {
                name: name.clone(),
                is_verbatim: false,
                modes: Modes::default(),
            };
            listing.add_lib(installed, &listed)?;
        }
    }
    if flags.uses_openmp {
        add_openmp(platform, installed)?;
    }
    for name in &flags.sanitizers {
        if SANITIZERS.contains(&name.as_str()) {
            installed.runtime.sanitizers.push(name.clone());
        }
    }
    replace_scripts(&platform.target, installed);
    Ok(())
}

/// What is needed to turn the libraries that `.pc` files list into files.
struct Listing<'a> {
    platform: &'a Platform,
    recipe: &'a Library,
    /// The directories that the `.pc` files name with `-L`.
    lib_dirs: &'a [PathBuf],
    is_static: bool,
}

impl Listing<'_> {
    fn add_lib(&self, installed: &mut Installed, listed: &ListedLib) -> Result<()> {
        let target = &self.platform.target;
        // The file may be there already, because the recipe names it, or because the `.pc` file
        // names it twice, as DPDK's does with `-l:libNAME.a` and `-lNAME`.
        let file_names = self.file_names(listed);
        for index in 0..installed.files.len() {
            if file_names.contains(&fs::file_name(&installed.files[index].path)) {
                return apply_modes(target, installed, index, listed.modes);
            }
        }
        let name = &listed.name;
        // A path, which CMake likes to write, stands for the library of that name.
        let plain_name = if listed.is_verbatim {
            let file_name = fs::file_name(Path::new(name));
            target.link_name(&file_name, file_name.ends_with(".a")).name
        } else {
            name.clone()
        };
        if self.is_static && self.is_linked_otherwise(&plain_name) {
            return Ok(());
        }
        if name == "stdc++" || name == "c++" {
            installed.runtime.cxx = true;
            return Ok(());
        }
        match self.find(installed, listed) {
            Some(file) if !RUNTIME_LIBS.contains(&name.as_str()) => {
                let index = installed.files.len();
                if lookup::push_new(&mut installed.files, file) {
                    apply_modes(target, installed, index, listed.modes)?;
                }
            }
            _ if listed.is_verbatim => {
                bail!(NotFound, "its .pc file names {name}, which does not exist")
            }
            _ => installed.system_libs.push(name.clone()),
        }
        Ok(())
    }

    /// The names of the files that would stand for `listed`.
    fn file_names(&self, listed: &ListedLib) -> Vec<String> {
        let target = &self.platform.target;
        if listed.is_verbatim {
            let path = Path::new(&listed.name);
            let file_name = fs::file_name(path);
            let mut names = Vec::new();
            // The path names one kind of the library, and the installation may have only the other.
            if path.is_absolute() && !path.exists() {
                let plain = target.link_name(&file_name, file_name.ends_with(".a")).name;
                names = target.library_files_of_both_kinds(&plain);
            }
            names.push(file_name);
            return names;
        }
        // The recipe's library may have been found under another of its names.
        let mut lib = &Lib::new(&listed.name);
        for own in &self.recipe.libs {
            if !own.name.contains('*')
                && (own.name == listed.name || own.other_names.contains(&listed.name))
            {
                lib = own;
                break;
            }
        }
        let mut names = file_patterns(target, lib, true);
        names.append(&mut file_patterns(target, lib, false));
        names
    }

    /// Whether the library `name` comes from a dependency, or is a [`Lib::provides`] for which the
    /// symbols have already decided.
    fn is_linked_otherwise(&self, name: &str) -> bool {
        for lib in &self.recipe.libs {
            if lib.name == name && lib.provides.is_some() {
                return true;
            }
        }
        provided_by_dependency(self.recipe, name)
    }

    fn find(&self, installed: &Installed, listed: &ListedLib) -> Option<LibFile> {
        let target = &self.platform.target;
        let mut dirs = merged(&installed.lib_dirs, self.lib_dirs);
        // A plain `-l` can be left to the linker, but these need the file itself.
        if listed.is_verbatim || listed.modes != Modes::default() {
            dirs.append(&mut lookup::default_lib_dirs(self.platform).unwrap_or_default());
        }
        let path = Path::new(&listed.name);
        if path.is_absolute() {
            if !path.is_file() {
                return None;
            }
            return Some(LibFile::new(path.to_owned(), target));
        }
        // The recipe's build may have named the archive `libNAME_static.a` or the like.
        if self.is_static && lookup::is_compiled(self.recipe, installed) {
            let lib = as_lib(listed).with_static_names();
            if let Some(archive) = search(target, &installed.lib_dirs, &lib, true).pop() {
                return Some(archive);
            }
        }
        let is_static = self.is_static || listed.modes.is_static;
        search_either(target, &dirs, &as_lib(listed), is_static)
    }
}

/// Gives the installation's file at `index` the effect of the linker's `modes`.
fn apply_modes(
    target: &Target,
    installed: &mut Installed,
    index: usize,
    modes: Modes,
) -> Result<()> {
    let file = &mut installed.files[index];
    let link = &mut installed.link;
    if modes.is_whole && file.is_static && !file.whole_archive {
        file.whole_archive = true;
        // rustc moves a whole archive behind the others, which it may need.
        link.is_group = true;
    }
    if modes.is_always_needed && !file.is_static && target.object_format() == Format::Elf {
        // rustc drops a shared library from which nothing is used, so one of its symbols is used.
        let bytes = fs::read(&binary::behind_script(&file.path))?;
        if let Some(elf) = Elf::new(&bytes)
            && let Some(symbol) = elf.exported_name()
        {
            link.forced_symbols.push(symbol);
        } else {
            let path = paths::text(&file.path);
            link.flags.push(format!("-Wl,--no-as-needed,{path}"));
        }
    }
    Ok(())
}

/// `-fopenmp` means the runtime of the compiler that built the library, which its calls show.
fn add_openmp(platform: &Platform, installed: &mut Installed) -> Result<()> {
    let target = &platform.target;
    let needs_llvm_runtime = target.is_apple() || lookup::any_holds(&installed.files, b"__kmpc_")?;
    if !needs_llvm_runtime {
        installed.system_libs.push("gomp".to_owned());
    } else if let Some(file) = llvm_openmp(platform) {
        installed.files.push(LibFile::new(file, target));
    } else {
        installed.system_libs.push("omp".to_owned());
    }
    Ok(())
}

/// The file of LLVM's OpenMP runtime.
fn llvm_openmp(platform: &Platform) -> Option<PathBuf> {
    let file_name = platform.target.library_files("omp", false).remove(0);
    if let Ok(compiler) = platform.compiler(Language::C)
        && let Ok(Some(file)) = compiler.own_file(&file_name)
    {
        return Some(file);
    }
    if platform.target.is_cross() {
        return None;
    }
    // Debian keeps the runtime where only clang looks.
    let pattern = Path::new("llvm-*/lib").join(&file_name);
    fs::glob(Path::new("/usr/lib"), &pattern).pop()
}

/// Puts what each linker script names in its place. The linker would look for those files beside
/// the link that rustc is given, and finds them by itself only in its default directories.
fn replace_scripts(target: &Target, installed: &mut Installed) {
    // This is a stack, with the next file on top, because a script may name further scripts.
    let mut unread = std::mem::take(&mut installed.files);
    unread.reverse();
    let mut replaced = Vec::new();
    while let Some(file) = unread.pop() {
        let dir = file.path.parent().unwrap_or(Path::new(""));
        let inputs = binary::script_inputs(&file.path);
        if inputs.is_empty() || (!file.is_static && paths::is_default_lib_dir(dir)) {
            lookup::push_new(&mut installed.files, file);
        } else if !replaced.contains(&file.path) {
            watches::watch_installed(&file.path);
            let dirs = merged(&[dir.to_owned()], &installed.lib_dirs);
            let mut named = find_script_inputs(target, installed, &dirs, &file, &inputs);
            named.reverse();
            unread.append(&mut named);
            replaced.push(file.path);
        }
    }
}

/// The files in `dirs` for the `inputs` of `script`. The other inputs are left to the linker.
fn find_script_inputs(
    target: &Target,
    installed: &mut Installed,
    dirs: &[PathBuf],
    script: &LibFile,
    inputs: &[ScriptInput],
) -> Vec<LibFile> {
    let mut files = Vec::new();
    let mut archives = 0;
    for input in inputs {
        let found = match input {
            ScriptInput::File(name) => {
                search(target, dirs, &Lib::verbatim(name), script.is_static).pop()
            }
            ScriptInput::Library(name) => {
                search_either(target, dirs, &Lib::new(name), script.is_static)
            }
        };
        match (found, input) {
            (Some(mut file), _) => {
                file.whole_archive = script.whole_archive;
                archives += usize::from(file.is_static);
                files.push(file);
            }
            (None, ScriptInput::Library(name)) => installed.system_libs.push(name.clone()),
            (None, ScriptInput::File(name)) => installed.system_libs.push(format!(":{name}")),
        }
    }
    // The archives of one script may use each other in any order.
    installed.link.is_group |= archives > 1;
    files
}

/// Whether one of the recipe's dependencies is the library or the module `name`.
pub(crate) fn provided_by_dependency(recipe: &Library, name: &str) -> bool {
    for dependency in recipe.all_dependencies() {
        if dependency.name == name {
            return true;
        }
        if let Some(links) = &dependency.links
            && dep_crate::provides(links, name)
        {
            return true;
        }
        for module in &dependency.modules {
            if pc::split_module(module).0 == name {
                return true;
            }
        }
        for lib in &dependency.libs {
            for pattern in lib.names() {
                if wildcard(pattern, name) {
                    return true;
                }
            }
        }
    }
    false
}
