//! Tells Cargo and rustc what to link, once a trial link has shown that it will work.

mod carry;
mod empty_program;
mod files;
mod flags;
mod include_dir;
mod loader;
mod loader_path;
mod metadata;
#[cfg(feature = "bundled")]
mod only_copy;
mod prelink;
mod proof;
mod report;
mod runtime;
mod sanitizers;
mod shim;
#[cfg(feature = "bundled")]
mod stored;
mod trial;
mod uses;

pub use loader::rpath;
#[cfg(feature = "hip")]
pub(crate) use metadata::publish_paths;

use crate::error::Result;
use crate::host::directives;
use crate::installed::{Installed, Obtained, link_order};
use crate::platform::Platform;
use crate::recipe::{Cc, Library};
use crate::text::unique;
use files::LinkedFiles;
use std::path::PathBuf;
use std::sync::Mutex;
use trial::Trials;

/// What one build script has linked so far. A later link builds on that: rustc refuses some
/// directives a second time, and one list of directories serves the whole crate.
pub(crate) struct Linker {
    platform: &'static Platform,
    files: LinkedFiles,
    /// The symbols that an anchor object already keeps in the program.
    anchored: Vec<String>,
    joined: Vec<prelink::Joined>,
    /// The directories of the shared libraries that the loader does not find by itself.
    rpath_dirs: Vec<PathBuf>,
    /// Builds that run side by side each try their own link, so this has a lock.
    past_trials: Mutex<Vec<trial::PastTrial>>,
}

impl Linker {
    pub(crate) fn new(platform: &'static Platform) -> Self {
        Self {
            platform,
            files: LinkedFiles::new(platform),
            anchored: Vec::new(),
            joined: Vec::new(),
            rpath_dirs: Vec::new(),
            past_trials: Mutex::default(),
        }
    }

    /// Proves the link of `libraries` and their dependencies, and emits its directives.
    pub(crate) fn link(&mut self, libraries: &[&Installed]) -> Result<()> {
        let order = self.proven(libraries)?;
        self.emit(&order)
    }

    /// Compiles the crate's own files against `library`, and links them as `name`.
    pub(crate) fn link_shim(&mut self, library: &Installed, name: &str, files: &Cc) -> Result<()> {
        let mut order = vec![shim::compile(self.platform, library, name, files)?];
        // GNU ld needs the library again after its user, although it may have been linked before.
        order.append(&mut self.proven(&[library])?);
        self.emit(&order)
    }

    /// Proves the link of one library where it is found, while another installation or a new build
    /// could still take its place. `together` are the recipes that will be linked with it.
    pub(crate) fn prove_alone(
        &self,
        recipe: &Library,
        together: &[Library],
        installed: &mut Installed,
    ) -> Result<()> {
        proof::prove_alone(&self.trials(), recipe, together, installed)
    }

    /// Publishes a library's `DEP_<LINKS>_*` keys, with `prefix` before each.
    pub(crate) fn publish(&mut self, library: &Installed, prefix: &str) -> Result<()> {
        metadata::publish(self.platform, library, prefix)?;
        self.publish_rpath(library)
    }

    /// Publishes `DEP_<LINKS>_RPATH`, which is one list for the whole crate.
    pub(crate) fn publish_rpath(&mut self, library: &Installed) -> Result<()> {
        for dir in loader::shared_dirs(self.platform, &link_order([library]))? {
            if !self.rpath_dirs.contains(&dir) {
                self.rpath_dirs.push(dir);
            }
        }
        metadata::publish_paths("rpath", &self.rpath_dirs)
    }

    fn trials(&self) -> Trials<'_> {
        Trials {
            platform: self.platform,
            linked_dirs: self.files.dirs(),
            past: &self.past_trials,
        }
    }

    /// What has to be linked for `libraries`, in order, with any runtime that their symbols need.
    fn proven(&self, libraries: &[&Installed]) -> Result<Vec<Installed>> {
        let mut order = Vec::new();
        for library in link_order(libraries.iter().copied()) {
            if !matches!(library.obtained, Obtained::None | Obtained::Crate) {
                order.push(library.clone());
            }
        }
        let mut wanted = Vec::new();
        for library in libraries {
            wanted.push(library.name());
        }
        match proof::prove(&self.trials(), &mut order, &wanted, &[]) {
            Ok(()) => Ok(order),
            Err(error) => Err(error.context(format!("cannot link {}: ", wanted.join(", ")))),
        }
    }

    fn emit(&mut self, order: &[Installed]) -> Result<()> {
        let order = &references(order);
        let platform = self.platform;
        let target = &platform.target;
        let files = &mut self.files;
        let sanitizers = sanitizers::to_link(platform, order)?;
        let kept = sanitizers::keeping_symbols(&sanitizers);
        carry::link_anchor(platform, files, &mut self.anchored, order, &kept)?;
        // A sanitizer's runtime must be loaded before any other shared library, and GNU ld needs it
        // after the archives that call it.
        let mut has_sanitizers = false;
        for library in order {
            for file in &prelink::files_of(platform, &mut self.joined, library) {
                if !file.is_static && !has_sanitizers {
                    sanitizers::link_all(platform, files, &sanitizers)?;
                    has_sanitizers = true;
                }
                files.link_file(&library.name, file)?;
            }
            flags::pass_on(library)?;
        }
        #[cfg(feature = "bundled")]
        for library in order {
            only_copy::link_marker(files, library)?;
        }
        carry::link_group(target, files, order)?;
        if !has_sanitizers {
            sanitizers::link_all(platform, files, &sanitizers)?;
        }
        link_by_name(platform, files, order)?;
        if let Some(library) = runtime::cxx_library(platform, order)? {
            runtime::link_cxx(platform, files, &library)?;
        }
        files.expose("dlls", &loader::dlls(platform, order)?)?;
        loader::set_rpath(target, &loader::shared_dirs(platform, order)?)
    }
}

/// Links what the libraries need from the system: those that are left to the linker, and Apple's
/// frameworks.
fn link_by_name(platform: &Platform, files: &mut LinkedFiles, order: &[&Installed]) -> Result<()> {
    let mut system_libs = Vec::new();
    let mut framework_dirs = Vec::new();
    let mut frameworks = Vec::new();
    for library in order {
        system_libs.extend_from_slice(&library.system_libs);
        framework_dirs.extend_from_slice(&library.framework_dirs);
        frameworks.extend_from_slice(&library.frameworks);
    }
    for name in &unique(system_libs) {
        files.link_found_by_linker(name)?;
    }
    if platform.target.is_apple() {
        for dir in &unique(framework_dirs) {
            directives::directive("rustc-link-search", &format!("framework={}", dir.display()))?;
        }
        for name in &unique(frameworks) {
            directives::directive("rustc-link-lib", &format!("framework={name}"))?;
        }
    }
    Ok(())
}

/// The libraries in the form that [`link_order`] gives, which most functions here take.
fn references(libraries: &[Installed]) -> Vec<&Installed> {
    let mut references = Vec::new();
    for library in libraries {
        references.push(library);
    }
    references
}
