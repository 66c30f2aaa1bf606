//! The public calls that resolve and link, and what they remember during one run of a build script.
//!
//! The lower layers keep no such memory, and are handed it by this one. It is one value behind one
//! lock, so calls from several threads take turns, and each sees what the earlier ones have done.

use crate::error::Result;
use crate::host::{cargo, directives, env, fs, locked};
use crate::installed::{Installed, Obtained};
use crate::link::Linker;
use crate::platform::Platform;
use crate::recipe::{Cc, Library};
use crate::resolve::{self, Purpose, Resolver};
use std::sync::{Mutex, MutexGuard, OnceLock};

/// What this run of the build script has resolved and linked so far.
pub(crate) struct BuildScript {
    pub(crate) resolver: Resolver,
    pub(crate) linker: Linker,
}

impl BuildScript {
    /// Waits for this thread's turn.
    pub(crate) fn get() -> Result<MutexGuard<'static, Self>> {
        static SCRIPT: OnceLock<Mutex<BuildScript>> = OnceLock::new();
        let platform = Platform::current()?;
        Ok(locked(
            SCRIPT.get_or_init(|| Mutex::new(Self::new(platform))),
        ))
    }

    fn new(platform: &'static Platform) -> Self {
        // Any download in progress that is there now belongs to a run that was killed.
        if let Ok(dir) = cargo::own_dir(resolve::FETCH_DIR) {
            let _ = fs::remove(&dir);
        }
        Self {
            resolver: Resolver::new(platform),
            linker: Linker::new(platform),
        }
    }

    pub(crate) fn resolve(
        &mut self,
        recipes: &[Library],
        purpose: Purpose,
    ) -> Result<Vec<Installed>> {
        // The linker is for trial links, which show whether an installation is usable.
        self.resolver.resolve(&self.linker, recipes, purpose)
    }

    fn resolve_and_link(&mut self, recipe: &Library, purpose: Purpose) -> Result<Installed> {
        let installed = self
            .resolve(std::slice::from_ref(recipe), purpose)?
            .remove(0);
        self.link(&installed)?;
        Ok(installed)
    }

    fn link(&mut self, library: &Installed) -> Result<()> {
        self.linker.link(&[library])?;
        let key_prefix = "";
        self.linker.publish(library, key_prefix)
    }

    fn link_all(&mut self, recipes: &[Library]) -> Result<Vec<Installed>> {
        let all = self.resolve(recipes, Purpose::Link)?;
        self.linker.link(&all.iter().collect::<Vec<&Installed>>())?;
        for library in &all {
            // The name is spelled as in variables, with `_` for punctuation.
            let key_prefix = format!("{}_", env::upper_name(&library.name).to_lowercase());
            self.linker.publish(library, &key_prefix)?;
        }
        Ok(all)
    }
}

impl Library {
    /// Finds or builds the library, without linking it.
    pub fn resolve(&self) -> Result<Installed> {
        let recipes = std::slice::from_ref(self);
        Ok(BuildScript::get()?
            .resolve(recipes, Purpose::Resolve)?
            .remove(0))
    }

    /// Finds or builds the library, links it, and publishes its metadata, as [`Installed::link`]
    /// lists.
    ///
    /// Calls from several threads take turns. To build libraries side by side, use [`link_all`].
    ///
    /// # The trial link
    ///
    /// Before Cargo is told, the target's linker links an empty program against every member of the
    /// library's archives, with the `RUSTFLAGS` that the real program will get. Nothing is run. If
    /// that fails, the next way to get the library is tried, unless the user has named this one.
    /// After [`resolve`](Self::resolve) the choice is settled, so [`Installed::link`] can only
    /// fail.
    ///
    /// | The linker finds | Result |
    /// |---|---|
    /// | a named library that is absent | refused, with the package that probably has it |
    /// | a duplicate symbol, or an object without `-fPIC` | refused. It is a warning if one of up to eight entry points links without it |
    /// | undefined symbols that [`Lib::provides`](crate::Lib::provides) assigns to a library | refused, with that library's name |
    /// | undefined symbols of a C++ library | that library is linked |
    /// | other undefined symbols | accepted, as an archive may call back into Rust |
    /// | that it fails for another reason | accepted unproven, which `cargo sysforge build` reports |
    ///
    /// The linker searches its own directories, `LIBRARY_PATH`, the `-L` directories in
    /// `RUSTFLAGS`, `OUT_DIR`, and those in other crates' `DEP_*` variables. It does not know a
    /// directory that the script prints by itself, so name such a library with [`libs`](Self::libs)
    /// and not with [`system_libs`](Self::system_libs). Of archives above 64 MiB in all, only a
    /// part is tried. Libraries of separate calls are not tried together. A trial that has passed
    /// with nothing but stored archives and the C library is not repeated.
    pub fn link(&self) -> Result<Installed> {
        BuildScript::get()?.resolve_and_link(self, Purpose::Link)
    }

    /// Like [`link`](Self::link), but warns and returns `None` where the library is not found, is
    /// unsupported or lacks a tool. A failed download or build is still an error.
    pub fn link_optional(&self) -> Result<Option<Installed>> {
        match BuildScript::get()?.resolve_and_link(self, Purpose::LinkIfPresent) {
            Ok(installed) => Ok(Some(installed)),
            Err(error) if error.means_absent() => {
                directives::warn(format!("building without {}: {error}", self.name));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Whether the user has named a source in `SYSFORGE_NAME_SOURCE` that is none of the pins.
    pub fn source_is_replaced(&self) -> Result<bool> {
        resolve::is_replaced(&Platform::current()?.target, self)
    }
}

impl Installed {
    /// Links the library and its dependencies, as [`Library::link`] does too. The build scripts of
    /// dependent crates then get these variables, each with `DEP_<LINKS>_` in front.
    ///
    /// | Variable | Value |
    /// |---|---|
    /// | `INCLUDE` | one directory, for one `-I`, with the library's headers and those of its dependencies |
    /// | `ALL_INCLUDE`, `LIB` | the real directories, separated as in `PATH`. The compiler's own include directories are left out, unless there is no other |
    /// | `PROVIDES` | the pkg-config modules and libraries that the crate links, separated by spaces |
    /// | `ROOT`, `VERSION` | where known |
    /// | `VERSION_REASON` | why that version was built, where the recipe has earlier pins |
    /// | `STATIC` | `1` or `0` |
    /// | `OBTAINED` | `prefix`, `system`, `store`, `remote-cache`, `built` or `none` |
    /// | `DLOPEN` | `1` if it is loaded at run time. `OBTAINED` is then `none` |
    /// | `DLLS` | for Windows, the DLLs that a program needs beside it, if any |
    /// | `RPATH` | what [`rpath`](crate::rpath) reads |
    pub fn link(&self) -> Result<()> {
        BuildScript::get()?.link(self)
    }

    /// Compiles C or C++ files of the crate's own against the library, and links them as `name`.
    /// It does nothing where the library is not linked, as on docs.rs.
    pub fn link_shim(&self, name: &str, shim: Cc) -> Result<()> {
        if self.obtained == Obtained::None {
            return Ok(());
        }
        BuildScript::get()?.linker.link_shim(self, name, &shim)
    }
}

/// Resolves several libraries together: a shared dependency is built once, and independent ones
/// are built side by side. The results are in the order of the recipes.
///
/// ```no_run
/// # use sysforge::Library;
/// # let (headers, data) = (Library::new("a", "1"), Library::new("b", "1"));
/// let found = sysforge::resolve_all([headers, data])?;
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn resolve_all(libraries: impl IntoIterator<Item = Library>) -> Result<Vec<Installed>> {
    // The iterator is the caller's code, which may call sysforge too, so it runs before the lock.
    let recipes: Vec<Library> = libraries.into_iter().collect();
    BuildScript::get()?.resolve(&recipes, Purpose::Resolve)
}

/// Like [`resolve_all`], and links them all, each before its dependencies. Each library's metadata
/// has its name in front: `DEP_<LINKS>_<NAME>_INCLUDE`.
///
/// ```no_run
/// # use sysforge::Library;
/// # let (glog, leveldb) = (Library::new("a", "1"), Library::new("b", "1"));
/// sysforge::link_all([glog, leveldb])?;
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn link_all(libraries: impl IntoIterator<Item = Library>) -> Result<Vec<Installed>> {
    let recipes: Vec<Library> = libraries.into_iter().collect();
    BuildScript::get()?.link_all(&recipes)
}

/// The version of the installation that a dynamic link would take, for a library that is loaded at
/// run time instead.
pub(crate) fn installed_version(recipe: &Library) -> Option<String> {
    let script = BuildScript::get().ok()?;
    script.resolver.installed_version(&script.linker, recipe)
}
