//! What Cargo and rustc are told.

mod carry;
mod files;
mod flags;
mod loader;
mod metadata;
mod prelink;
mod proof;
mod runtime;
mod shim;
mod trial;

pub use loader::rpath;
pub(crate) use metadata::publish;
#[cfg(feature = "hip")]
pub(crate) use metadata::{publish_paths, publish_rpath};
pub(crate) use proof::prove_alone;

use crate::error::Result;
use crate::host::cargo;
use crate::installed::{Installed, Obtained, link_order};
use crate::platform::Platform;
use crate::text::unique;

impl Installed {
    /// Links the library and its dependencies, and publishes `DEP_<LINKS>_ROOT`, `INCLUDE`, `LIB`,
    /// `VERSION`, `VERSION_REASON`, `STATIC`, `OBTAINED`, `DLOPEN` and, for Windows, `DLLS`. [`Library::link`](crate::Library::link)
    /// does this too.
    pub fn link(&self) -> Result<()> {
        let platform = Platform::current()?;
        link(platform, &[self]).and_then(|()| publish(platform, self, ""))
    }
}

/// Proves the link of `libraries` and their dependencies, and emits its directives.
pub(crate) fn link(platform: &Platform, libraries: &[&Installed]) -> Result<()> {
    emit(
        platform,
        &proven(platform, libraries)?
            .iter()
            .collect::<Vec<&Installed>>(),
    )
}

/// What has to be linked for `libraries`, in order, with any runtime that their symbols call for.
fn proven(platform: &Platform, libraries: &[&Installed]) -> Result<Vec<Installed>> {
    let is_linked =
        |library: &&Installed| !matches!(library.obtained, Obtained::None | Obtained::Crate);
    let mut order: Vec<Installed> = link_order(libraries.iter().copied())
        .into_iter()
        .filter(is_linked)
        .cloned()
        .collect();
    let wanted: Vec<&str> = libraries.iter().map(|library| library.name()).collect();
    proof::prove(platform, &mut order, &wanted)
        .map_err(|error| error.context(format!("cannot link {}: ", wanted.join(", "))))?;
    Ok(order)
}

fn emit(platform: &Platform, order: &[&Installed]) -> Result<()> {
    let target = &platform.target;
    carry::link_anchor(platform, order)?;
    for library in order {
        for file in &prelink::files_of(platform, library) {
            files::link_file(target, &library.name, file)?;
        }
        flags::pass_on(library)?;
    }
    carry::link_group(target, order)?;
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
    if let Some(library) = runtime::cxx_library(platform, order)? {
        runtime::link_cxx(platform, &library)?;
    }
    files::expose("dlls", &loader::dlls(platform, order)?)?;
    loader::set_rpath(target, &loader::shared_dirs(target, order)?)
}
