//! The result of resolving a recipe.

mod constant;

use crate::error::{Result, error};
use crate::host::{binary, fs, paths, watches};
use crate::platform::{Platform, Target, symbols};
use crate::recipe::Library;
use crate::record::{StoredEntry, Unshared};
use crate::text::{put_first, unique};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A library that is ready to compile against and link.
///
/// ```no_run
/// let zlib = sysforge::Library::new("zlib", "1.3.1").pkg_config("zlib").libs(["z"]).link()?;
/// let mut build = cc::Build::new();
/// build.includes(zlib.include_dirs());
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Installed {
    pub(crate) name: String,
    /// The version in the recipe.
    pub(crate) pin: String,
    pub(crate) version: Option<String>,
    pub(crate) version_reason: Option<String>,
    pub(crate) obtained: Obtained,
    /// Set if it was built from source.
    pub(crate) entry: Option<StoredEntry>,
    /// Set if that entry serves only this target directory.
    pub(crate) unshared: Option<Unshared>,
    pub(crate) root: Option<PathBuf>,
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) lib_dirs: Vec<PathBuf>,
    /// `-D` flags that users of the headers need.
    pub(crate) defines: Vec<String>,
    pub(crate) files: Vec<LibFile>,
    /// The names under which other libraries' `.pc` files ask for it: in `Requires`, and after `-l`.
    pub(crate) modules: Vec<String>,
    pub(crate) lib_names: Vec<String>,
    /// Whether it is another crate's, and that crate has built it.
    pub(crate) is_built_by_crate: bool,
    /// The libraries that are left to the linker to find.
    pub(crate) system_libs: Vec<String>,
    pub(crate) frameworks: Vec<String>,
    pub(crate) framework_dirs: Vec<PathBuf>,
    /// On Windows, the DLLs that its import libraries stand for.
    pub(crate) dlls: Vec<PathBuf>,
    pub(crate) link: LinkOptions,
    pub(crate) runtime: Runtime,
    pub(crate) dependencies: Vec<Arc<Installed>>,
    /// Set if the program loads the library at run time.
    pub(crate) loaded: Option<Arc<Loaded>>,
    /// The shipped bindings that were proven on its headers while it was probed.
    pub(crate) proven_sets: Vec<ProvenSet>,
}

/// What is known of a library that the program loads at run time.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub(crate) recipe: Library,
    /// The installation that the user has named, where the program looks first.
    pub(crate) named: Option<Installed>,
}

/// A set of shipped bindings that fits a library's headers.
#[derive(Clone, Debug)]
pub(crate) struct ProvenSet {
    /// The path of its files, without their endings.
    pub(crate) file: PathBuf,
    /// The headers and flags of the proof, which holds only for those.
    pub(crate) compiled_with: String,
    /// The macros in which the set differs, and that only tell the library's version.
    pub(crate) version_macros: Vec<String>,
}

impl ProvenSet {
    /// Whether both are about the same set and the same headers.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.file == other.file && self.compiled_with == other.compiled_with
    }
}

/// One file to link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LibFile {
    pub(crate) path: PathBuf,
    /// Whether its code goes into the program. That of an import library does not.
    pub(crate) is_static: bool,
    pub(crate) whole_archive: bool,
}

/// What a link needs besides the files, mostly from `.pc` files.
#[derive(Clone, Debug, Default)]
pub(crate) struct LinkOptions {
    /// Flags that only the package's own programs can be given.
    pub(crate) flags: Vec<String>,
    /// Patterns of the flags that the recipe can do without.
    pub(crate) optional_flags: Vec<String>,
    pub(crate) rpath_dirs: Vec<PathBuf>,
    /// Symbols to link although nothing uses them.
    pub(crate) forced_symbols: Vec<String>,
    /// Symbols that the recipe requires, and so that a program uses.
    pub(crate) required_symbols: Vec<String>,
    /// Whether its archives use each other in a circle, as `--start-group` says.
    pub(crate) is_group: bool,
    /// Whether its whole archives become one object.
    pub(crate) is_prelinked: bool,
    /// The pkg-config modules that it requires and that were not found, each with the reason.
    pub(crate) missing_modules: Vec<String>,
}

/// The compiler's libraries that the code needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runtime {
    pub(crate) cxx: bool,
    /// The C++ library that its symbols call for, where they show it.
    pub(crate) cxx_library: Option<&'static str>,
    pub(crate) static_cxx: bool,
    pub(crate) sanitizers: Vec<String>,
}

/// How a library was obtained. It prints as in `DEP_<LINKS>_OBTAINED`.
///
/// ```
/// assert_eq!(sysforge::Obtained::RemoteCache.to_string(), "remote-cache");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obtained {
    /// From `NAME_DIR` or its relatives.
    Prefix,
    /// From the system.
    System,
    /// From an earlier build on this machine.
    Store,
    /// From another machine's build.
    RemoteCache,
    /// Built just now.
    Built,
    /// From another -sys crate.
    Crate,
    /// Not at all: there are only declarations, as on docs.rs, or while `cargo sysforge` asks about
    /// a library that is not built yet.
    None,
}

impl Obtained {
    /// Whether the library was built from the recipe, now or earlier.
    pub fn is_from_source(self) -> bool {
        matches!(self, Self::Store | Self::RemoteCache | Self::Built)
    }
}

impl fmt::Display for Obtained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prefix => "prefix",
            Self::System => "system",
            Self::Store => "store",
            Self::RemoteCache => "remote-cache",
            Self::Built => "built",
            Self::Crate => "crate",
            Self::None => "none",
        })
    }
}

impl LibFile {
    pub(crate) fn new(path: PathBuf, target: &Target) -> Self {
        let is_archive = path
            .extension()
            .is_some_and(|extension| extension == "a" || extension == "lib");
        let is_static = is_archive && !(target.is_windows() && binary::is_import_library(&path));
        Self {
            path,
            is_static,
            whole_archive: false,
        }
    }
}

impl Installed {
    pub(crate) fn new(name: &str, pin: &str, obtained: Obtained) -> Self {
        Self {
            name: name.to_owned(),
            pin: pin.to_owned(),
            version: None,
            version_reason: None,
            obtained,
            entry: None,
            unshared: None,
            root: None,
            include_dirs: Vec::new(),
            lib_dirs: Vec::new(),
            defines: Vec::new(),
            files: Vec::new(),
            modules: Vec::new(),
            lib_names: Vec::new(),
            is_built_by_crate: false,
            system_libs: Vec::new(),
            frameworks: Vec::new(),
            framework_dirs: Vec::new(),
            dlls: Vec::new(),
            link: LinkOptions::default(),
            runtime: Runtime::default(),
            dependencies: Vec::new(),
            loaded: None,
            proven_sets: Vec::new(),
        }
    }

    /// The name in the recipe.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version in use, where it is known.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// Why this version was built and no other, where the recipe has
    /// [earlier pins](crate::Library::earlier).
    pub fn version_reason(&self) -> Option<&str> {
        self.version_reason.as_deref()
    }

    /// How it was obtained.
    pub fn obtained(&self) -> Obtained {
        self.obtained
    }

    /// The prefix, where there is one. For a build from source it is under `OUT_DIR`.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The directories of its headers, then those of its dependencies.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        let mut libraries = link_order([self]);
        let mut dirs = libraries.remove(0).include_dirs.clone();
        built_first(&mut libraries);
        for library in libraries {
            dirs.extend_from_slice(&library.include_dirs);
        }
        unique(dirs)
    }

    /// The directories of its libraries, then those of its dependencies.
    pub fn lib_dirs(&self) -> Vec<PathBuf> {
        let mut dirs = Vec::new();
        for library in link_order([self]) {
            dirs.extend_from_slice(&library.lib_dirs);
        }
        unique(dirs)
    }

    /// The files that are linked, without those of dependencies.
    pub fn lib_files(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for file in &self.files {
            paths.push(file.path.clone());
        }
        paths
    }

    /// Whether it is linked statically.
    pub fn is_static(&self) -> bool {
        self.files.first().is_some_and(|file| file.is_static)
    }

    /// Whether the program [loads it when it runs](Library::prefer_dlopen). There are then only
    /// declarations.
    pub fn is_dlopened(&self) -> bool {
        self.loaded.is_some()
    }

    /// The direct dependency `name`, if it is built or linked with that.
    pub fn dependency(&self, name: &str) -> Option<&Self> {
        self.dependencies
            .iter()
            .find(|dependency| dependency.name == name)
            .map(Arc::as_ref)
    }

    /// The global symbols that its files define, as the linker spells them.
    pub fn symbols(&self) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for file in &self.files {
            all.extend(symbols::defined(Platform::current()?, &file.path)?);
        }
        Ok(all)
    }

    /// The text of a header or another installed file. `path` starts at an include directory or the
    /// root. It fails where there are [only declarations](Obtained::None).
    pub fn read(&self, path: impl AsRef<Path>) -> Result<String> {
        let path = path.as_ref();
        let file = self
            .find(path)
            .ok_or_else(|| error!(NotFound, "{} has no {}", self.name, path.display()))?;
        fs::read_text(&file)
    }

    /// The text after `#define name` in a configured header. The header is not preprocessed.
    /// Where there are only declarations, nothing is defined.
    pub fn define(&self, header: impl AsRef<Path>, name: &str) -> Result<Option<String>> {
        if self.obtained == Obtained::None {
            return Ok(None);
        }
        for line in self.read(header)?.lines() {
            if let Some(value) = defined_value(line, name) {
                return Ok(Some(value.to_owned()));
            }
        }
        Ok(None)
    }

    /// Whether this project has built it, here or in another crate.
    pub(crate) fn is_built(&self) -> bool {
        self.obtained.is_from_source() || self.is_built_by_crate
    }

    /// The installed file at `path`, which starts at an include directory or the root. Cargo
    /// watches it.
    pub(crate) fn find(&self, path: &Path) -> Option<PathBuf> {
        for dirs in [&self.include_dirs, self.root.as_slice()] {
            for dir in dirs {
                let file = dir.join(path);
                if file.is_file() {
                    watches::watch_installed(&file);
                    return Some(file);
                }
            }
        }
        None
    }

    /// What a compiler needs to use the headers.
    pub(crate) fn compile_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for dir in self.include_dirs() {
            // To name this one would put it ahead of the compiler's own directories.
            if dir != Path::new("/usr/include") {
                flags.push(format!("-I{}", paths::text(&dir)));
            }
        }
        for dir in &self.framework_dirs {
            flags.push(format!("-F{}", paths::text(dir)));
        }
        for library in link_order([self]) {
            flags.extend_from_slice(&library.defines);
        }
        flags
    }
}

/// The text after `#define name`, without any comment, if `line` defines that macro.
pub(crate) fn defined_value<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    let value = directive
        .strip_prefix("define")?
        .trim_start()
        .strip_prefix(name)?;
    // The line may define a longer name.
    if !value.is_empty() && !value.starts_with(char::is_whitespace) {
        return None;
    }
    Some(value.split("/*").next()?.split(" //").next()?.trim())
}

/// Puts `libraries` into the order in which to search their directories. A build's directories hold
/// nothing else, while an installation's may well hold another copy of what was built.
pub(crate) fn built_first(libraries: &mut Vec<&Installed>) {
    put_first(libraries, &|library| library.is_built());
}

/// The libraries and all that they depend on, each once, users before providers.
pub(crate) fn link_order<'a>(
    libraries: impl IntoIterator<Item = &'a Installed>,
) -> Vec<&'a Installed> {
    let mut roots = Vec::new();
    for library in libraries {
        roots.push(library);
    }
    // The list is made backwards, so that libraries which do not depend on each other keep their
    // order.
    let mut order = Vec::new();
    while let Some(library) = roots.pop() {
        add_after_its_dependencies(library, &mut order);
    }
    order.reverse();
    order
}

fn add_after_its_dependencies<'a>(library: &'a Installed, order: &mut Vec<&'a Installed>) {
    if order.iter().any(|seen| seen.name == library.name) {
        return;
    }
    for dependency in library.dependencies.iter().rev() {
        add_after_its_dependencies(dependency, order);
    }
    order.push(library);
}
