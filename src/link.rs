//! What Cargo and rustc are told.

use crate::error::{Result, bail, error};
use crate::host::binary::Elf;
use crate::host::compile::{self, Compilation};
use crate::host::target::target;
use crate::host::toolchain::{self, Compiler, IN_STATIC_RUNTIME, Language};
use crate::host::{cargo, env, fs, locked};
use crate::installed::{Installed, LibFile, Obtained, link_order};
use crate::recipe::{Cc, expand_paths};
use crate::text::unique;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

impl Installed {
    /// Links the library and its dependencies, and publishes `DEP_<LINKS>_ROOT`, `INCLUDE`, `LIB`,
    /// `VERSION`, `VERSION_REASON`, `STATIC` and `OBTAINED`. [`Library::link`](crate::Library::link)
    /// does this too.
    pub fn link(&self) -> Result<()> {
        link(&[self]).and_then(|()| publish(self, ""))
    }

    /// Compiles C or C++ files of the crate's own against the library, and links them as `name`.
    /// It does nothing where there are only declarations.
    pub fn link_shim(&self, name: &str, shim: Cc) -> Result<()> {
        if self.obtained == Obtained::None {
            return Ok(());
        }
        if !crate::text::is_name(name) {
            bail!(Config, "{name:?} cannot name a shim; use letters, digits, `_` and `-`");
        }
        let base = cargo::in_crate(Path::new(shim.common.subdir.as_deref().unwrap_or("")));
        let with_paths =
            |texts: &[String]| texts.iter().map(|text| expand_paths(text)).collect::<Result<Vec<String>>>();
        let sources = compile::expand(&base, &with_paths(&shim.files)?)?;
        let dir = cargo::own_dir("shims")?.join(name);
        fs::empty_dir(&dir)?;
        let mut flags = self.compile_flags();
        flags.extend(with_paths(&shim.flags)?);
        flags.extend(compile::supported(&shim.optional_flags, &with_paths(&shim.files)?)?);
        flags.push("-MMD".to_owned());
        let compiler = |language: Language| {
            let mut compiler = Compiler::find(language)?;
            compiler.flags.insert(0, "-O2".to_owned());
            Ok(compiler)
        };
        let cxx = sources.iter().any(|source| Language::of(source) == Language::Cxx);
        let mut env = Vec::new();
        for (name, value) in &shim.common.env {
            env.push((name.clone(), expand_paths(value)?));
        }
        let objects = Compilation { sources, compiler: &compiler, flags, dir: &base, env, object_dir: &dir, jobs: 1 }
            .run()
            .map_err(|error| error.context(format!("cannot compile the shim `{name}`: ")))?;
        for object in &objects {
            let inputs = compile::read_depfile(&fs::read_text(&object.with_extension("d")).unwrap_or_default());
            inputs.iter().for_each(|input| cargo::watch_path(&base.join(input)));
        }
        let path = dir.join(format!("lib{name}.a"));
        compile::archive(&objects, &path)?;
        // Linking the shim as a user of the library repeats the library after it, as GNU ld needs.
        let mut user = Self::new(&format!("shim-{name}"), "", Obtained::Built);
        user.files.push(LibFile { path, whole_archive: false });
        user.runtime.cxx = cxx;
        user.dependencies.push(self.clone());
        link(&[&user])
    }
}

/// Emits the directives for `libraries` and their dependencies.
pub(crate) fn link(libraries: &[&Installed]) -> Result<()> {
    let mut order = link_order(libraries.iter().copied());
    order.retain(|library| !matches!(library.obtained, Obtained::None | Obtained::Crate));
    for library in &order {
        for file in &library.files {
            link_file(&library.name, file)?;
        }
        library.linker_flags.iter().try_for_each(|flag| pass_linker_flag(&library.name, flag))?;
    }
    let sanitizers = unique(order.iter().flat_map(|library| &library.runtime.sanitizers));
    let is_fully_static = target()?.is_fully_static();
    for sanitizer in sanitizers {
        if is_fully_static {
            bail!(Unsupported, "the {sanitizer} sanitizer needs a shared C runtime; drop it, or `+crt-static`");
        }
        link_sanitizer(sanitizer)?;
    }
    for name in unique(order.iter().flat_map(|library| &library.system_libs)) {
        if !is_fully_static {
            cargo::directive("rustc-link-lib", &format!("dylib={name}"))?;
        } else if !IN_STATIC_RUNTIME.contains(&name.as_str()) {
            link_found_by_linker(name)?;
        }
    }
    if order.iter().any(|library| library.runtime.cxx) {
        link_cxx_runtime(is_fully_static || order.iter().any(|library| library.runtime.static_cxx))?;
    }
    set_rpath(&shared_dirs(&order))
}

/// Links an archive from the linker's own folders.
fn link_found_by_linker(name: &str) -> Result<()> {
    if is_first_with_modifiers(&format!("lib{name}.a")) {
        cargo::directive("rustc-link-lib", &format!("static:-bundle={name}"))?;
    }
    Ok(())
}

/// rustc moves a repeated library to the end, but rejects a repeat that has modifiers.
fn is_first_with_modifiers(file_name: &str) -> bool {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    locked(&SEEN).insert(file_name.to_owned())
}

/// Exposes exactly this file. A library's real folder may hold other libraries, which would shadow
/// other crates', so rustc gets a folder of links. Cargo also puts that folder on the loader's path.
fn link_file(owner: &str, file: &LibFile) -> Result<()> {
    let file_name = fs::file_name(&file.path);
    let real_dir = file.path.parent().unwrap_or(Path::new("/"));
    let dir = link_dir(owner)?;
    fs::symlink(&file.path, &dir.join(&file_name))?;
    if !file.is_static() && !toolchain::is_default_lib_dir(real_dir) {
        expose_to_loader(&file.path, real_dir, &dir)?;
    }
    let stem = file_name.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".a").or(rest.strip_suffix(".so")));
    let modifiers = [(file.whole_archive && file.is_static(), "+whole-archive"), (stem.is_none(), "+verbatim")];
    let modifiers: Vec<&str> = modifiers.iter().filter(|(on, _)| *on).map(|(_, modifier)| *modifier).collect();
    let mut kind = if file.is_static() { "static" } else { "dylib" }.to_owned();
    if !modifiers.is_empty() {
        if !is_first_with_modifiers(&file_name) {
            return Ok(());
        }
        kind = format!("{kind}:{}", modifiers.join(","));
    }
    cargo::directive("rustc-link-lib", &format!("{kind}={}", stem.unwrap_or(&file_name)))
}

/// The library's folder of links, emptied and announced on first use.
fn link_dir(owner: &str) -> Result<PathBuf> {
    static PREPARED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let dir = cargo::own_dir("link")?.join(owner);
    let mut prepared = locked(&PREPARED);
    if !prepared.contains(&dir) {
        fs::empty_dir(&dir)?;
        cargo::directive("rustc-link-search", &format!("native={}", dir.display()))?;
        prepared.push(dir.clone());
    }
    Ok(dir)
}

/// Links the names that the loader will ask for, where they lie beside the library.
fn expose_to_loader(library: &Path, real_dir: &Path, dir: &Path) -> Result<()> {
    let bytes = fs::read(library)?;
    for name in Elf::new(&bytes).map(|elf| elf.loader_names()).unwrap_or_default() {
        let (real, link) = (real_dir.join(&name), dir.join(&name));
        if !name.contains('/') && real.exists() && !link.exists() {
            fs::symlink(&real, &link)?;
            expose_to_loader(&real, real_dir, dir)?;
        }
    }
    Ok(())
}

/// Flags from a `.pc` file. Cargo has no way to hand them to crates further down.
fn pass_linker_flag(library: &str, flag: &str) -> Result<()> {
    if !flag.starts_with("-Wl,-rpath") && !["-Wl,--as-needed", "-Wl,--enable-new-dtags"].contains(&flag) {
        cargo::warn(format!(
            "{library} asks for the linker flag {flag}, which reaches only this package's own programs"
        ));
    }
    cargo::directive("rustc-link-arg", flag)
}

/// A file of the compiler's own.
fn compiler_file(language: Language, name: &str) -> Result<Option<LibFile>> {
    Ok(Compiler::find(language)?.own_file(name)?.map(|path| LibFile { path, whole_archive: false }))
}

fn link_cxx_runtime(statically: bool) -> Result<()> {
    let libcxx = Compiler::find(Language::Cxx)?.flags.iter().any(|flag| flag == "-stdlib=libc++");
    let chosen = env::var("CXXSTDLIB")?;
    let name = chosen.as_ref().map_or(if libcxx { "c++" } else { "stdc++" }, |value| value.as_str());
    if !statically {
        return cargo::directive("rustc-link-lib", &format!("dylib={name}"));
    }
    let file = compiler_file(Language::Cxx, &format!("lib{name}.a"))?;
    let missing =
        || error!(MissingTool, "a static C++ runtime needs lib{name}.a; install it (libstdc++-static on Fedora)");
    link_file("cxx-runtime", &file.ok_or_else(missing)?)
}

fn link_sanitizer(sanitizer: &str) -> Result<()> {
    let short = match sanitizer {
        "address" => "asan",
        "thread" => "tsan",
        "leak" => "lsan",
        _ => "ubsan",
    };
    if !Compiler::find(Language::C)?.is_clang {
        return cargo::directive("rustc-link-lib", &format!("dylib={short}"));
    }
    let short = if short == "ubsan" { "ubsan_standalone" } else { short };
    let arch = cargo::target()?.split('-').next().unwrap_or("").to_owned();
    for name in [format!("libclang_rt.{short}.so"), format!("libclang_rt.{short}-{arch}.so")] {
        if let Some(file) = compiler_file(Language::C, &name)? {
            return link_file("sanitizer", &file);
        }
    }
    bail!(
        MissingTool,
        "clang has no shared runtime for the {sanitizer} sanitizer; install libclang-rt-dev, or use CC=gcc"
    )
}

/// The folders that the loader must be told about.
fn shared_dirs(libraries: &[&Installed]) -> Vec<PathBuf> {
    let shared = libraries.iter().flat_map(|library| &library.files).filter(|file| !file.is_static());
    let dirs = shared.filter_map(|file| file.path.parent()).filter(|dir| !toolchain::is_default_lib_dir(dir));
    unique(dirs.map(Path::to_owned))
}

fn set_rpath(dirs: &[PathBuf]) -> Result<()> {
    for dir in dirs {
        // -Wl would split the folder at its commas.
        for word in ["-Xlinker", "-rpath", "-Xlinker", &dir.to_string_lossy()] {
            cargo::directive("rustc-link-arg", word)?;
        }
    }
    if dirs.is_empty() {
        return Ok(());
    }
    // Unlike RUNPATH, RPATH also serves the libraries that those libraries need.
    cargo::directive("rustc-link-arg", "-Wl,--disable-new-dtags")
}

/// Lets this package's programs find the shared libraries of a -sys crate when they run without
/// Cargo. `links` is that crate's `links` name, and it must be a direct dependency.
///
/// Nothing happens if the libraries are static or in a default folder.
///
/// ```no_run
/// sysforge::rpath("papi")?;
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn rpath(links: &str) -> Result<()> {
    let prefix = format!("DEP_{}_", env::shout(links));
    let Some(dirs) = env::all().find(|(name, _)| *name == format!("{prefix}RPATH")) else {
        bail!(Config, "{prefix}RPATH is not set: add the crate with `links = \"{links}\"` to [dependencies]");
    };
    let dirs: Vec<PathBuf> = std::env::split_paths(&dirs.1).filter(|dir| dir.is_absolute()).collect();
    set_rpath(&dirs)
}

/// Publishes a library's metadata, with `prefix` before each key.
pub(crate) fn publish(library: &Installed, prefix: &str) -> Result<()> {
    let key = |name: &str| format!("{prefix}{name}");
    cargo::metadata(&key("obtained"), library.obtained.to_string())?;
    cargo::metadata(&key("static"), if library.is_static() { "1" } else { "0" })?;
    library.version.iter().try_for_each(|version| cargo::metadata(&key("version"), version))?;
    if let Some(reason) = &library.version_reason {
        cargo::metadata(&key("version_reason"), reason.split_whitespace().collect::<Vec<&str>>().join(" "))?;
    }
    library.root.iter().try_for_each(|root| cargo::metadata(&key("root"), root))?;
    for (name, dirs) in [("include", library.include_dirs()), ("lib", library.lib_dirs())] {
        if !dirs.is_empty() {
            publish_paths(&key(name), &dirs)?;
        }
    }
    publish_rpath(library)
}

/// One list for the whole crate, which grows with each library.
pub(crate) fn publish_rpath(library: &Installed) -> Result<()> {
    static DIRS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut dirs = locked(&DIRS);
    *dirs = unique(dirs.iter().cloned().chain(shared_dirs(&link_order([library]))));
    publish_paths("rpath", &dirs)
}

/// Publishes a list in the form of `PATH`.
pub(crate) fn publish_paths(key: &str, paths: &[PathBuf]) -> Result<()> {
    let texts: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    cargo::metadata(key, texts.join(":"))
}
