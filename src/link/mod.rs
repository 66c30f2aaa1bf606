//! What Cargo and rustc are told.

mod files;
mod loader;
mod metadata;
mod runtime;
mod shim;

pub use loader::rpath;
pub(crate) use metadata::publish;
#[cfg(feature = "hip")]
pub(crate) use metadata::{publish_paths, publish_rpath};

use crate::error::Result;
use crate::host::cargo;
use crate::installed::{Installed, Obtained, link_order};
use crate::platform::Platform;
use crate::text::unique;

impl Installed {
    /// Links the library and its dependencies, and publishes `DEP_<LINKS>_ROOT`, `INCLUDE`, `LIB`,
    /// `VERSION`, `VERSION_REASON`, `STATIC`, `OBTAINED` and, for Windows, `DLLS`. [`Library::link`](crate::Library::link)
    /// does this too.
    pub fn link(&self) -> Result<()> {
        let platform = Platform::current()?;
        link(platform, &[self]).and_then(|()| publish(platform, self, ""))
    }
}

/// Emits the directives for `libraries` and their dependencies.
pub(crate) fn link(platform: &Platform, libraries: &[&Installed]) -> Result<()> {
    let target = &platform.target;
    let mut order = link_order(libraries.iter().copied());
    order.retain(|library| !matches!(library.obtained, Obtained::None | Obtained::Crate));
    for library in &order {
        for file in &library.files {
            files::link_file(target, &library.name, file)?;
        }
        library.linker_flags.iter().try_for_each(|flag| pass_linker_flag(&library.name, flag))?;
    }
    for sanitizer in unique(order.iter().flat_map(|library| &library.runtime.sanitizers)) {
        runtime::link_sanitizer(platform, sanitizer)?;
    }
    for name in unique(order.iter().flat_map(|library| &library.system_libs)) {
        files::link_found_by_linker(target, name)?;
    }
    if target.is_apple() {
        for dir in unique(order.iter().flat_map(|library| &library.framework_dirs)) {
            cargo::directive("rustc-link-search", &format!("framework={}", dir.display()))?;
        }
        for name in unique(order.iter().flat_map(|library| &library.frameworks)) {
            cargo::directive("rustc-link-lib", &format!("framework={name}"))?;
        }
    }
    if let Some(library) = runtime::cxx_library(platform, &order)? {
        runtime::link_cxx(platform, &library)?;
    }
    files::expose("dlls", &loader::dlls(platform, &order)?)?;
    loader::set_rpath(target, &loader::shared_dirs(target, &order)?)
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
