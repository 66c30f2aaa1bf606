//! The order in which a library is looked for, and the public calls that start it.

mod candidate;
mod choice;
mod graph;
mod names;
mod node;
#[cfg(feature = "bundled")]
mod optional;
mod recording;
pub(crate) mod retry;
#[cfg(feature = "bundled")]
mod schedule;
mod search;
#[cfg_attr(not(feature = "bundled"), path = "no_source.rs")]
mod source;
mod user_source;

pub(crate) use search::installed_version;

use crate::error::{Error, ErrorKind, Result};
use crate::host::{cargo, env, progress};
use crate::installed::Installed;
use crate::link;
use crate::platform::Platform;
use crate::recipe::Library;
use choice::Purpose;
use graph::Graph;

impl Library {
    /// Finds or builds the library, without linking it.
    pub fn resolve(&self) -> Result<Installed> {
        Ok(resolve_all([self.clone()])?.remove(0))
    }

    /// Finds or builds the library, links it, and publishes its metadata, as [`Installed::link`] lists.
    pub fn link(&self) -> Result<Installed> {
        self.link_as(Demand::Required)
    }

    fn link_as(&self, demand: Demand) -> Result<Installed> {
        let purpose = Purpose::Library {
            will_be_linked: true,
        };
        let installed = resolve_for(purpose, std::slice::from_ref(self), demand)?.remove(0);
        installed.link()?;
        Ok(installed)
    }

    /// Like [`link`](Self::link), but warns and returns `None` where the library is not found, is
    /// unsupported or lacks a tool. A failed download or build is still an error.
    pub fn link_optional(&self) -> Result<Option<Installed>> {
        match self.link_as(Demand::Optional) {
            Err(error) if means_absent(&error) => {
                cargo::warn(format!("building without {}: {error}", self.name));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Whether the user has named a source in `SYSFORGE_NAME_SOURCE` that is none of the pins.
    pub fn source_is_replaced(&self) -> Result<bool> {
        candidate::is_replaced(&Platform::current()?.target, self)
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
    let libraries: Vec<Library> = libraries.into_iter().collect();
    resolve_for(
        Purpose::Library {
            will_be_linked: false,
        },
        &libraries,
        Demand::Required,
    )
}

/// Like [`resolve_all`], and links them all, users before providers. Each library's metadata has
/// its name in front: `DEP_<LINKS>_<NAME>_INCLUDE`.
///
/// ```no_run
/// # use sysforge::Library;
/// # let (glog, leveldb) = (Library::new("a", "1"), Library::new("b", "1"));
/// sysforge::link_all([glog, leveldb])?;
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn link_all(libraries: impl IntoIterator<Item = Library>) -> Result<Vec<Installed>> {
    let libraries: Vec<Library> = libraries.into_iter().collect();
    let all = resolve_for(
        Purpose::Library {
            will_be_linked: true,
        },
        &libraries,
        Demand::Required,
    )?;
    let platform = Platform::current()?;
    link::link(platform, &all.iter().collect::<Vec<&Installed>>())?;
    for library in &all {
        link::publish(
            platform,
            library,
            &format!("{}_", env::upper_name(&library.name).to_lowercase()),
        )?;
    }
    Ok(all)
}

/// Runs a build that is no library, such as a device link, or takes its result from the store. It is
/// never looked for on the system. `inputs` are the libraries that it is made from.
#[cfg(feature = "hip")]
pub(crate) fn run_step(step: Library, inputs: &[Installed]) -> Result<Installed> {
    // Who asks for the system's libraries, as packagers do, wants nothing written outside OUT_DIR.
    let is_packaging = env::var("SYSFORGE_USE")?
        .is_some_and(|value| value.as_str().eq_ignore_ascii_case("system"));
    let is_shared = !is_packaging
        && !inputs
            .iter()
            .any(|input| graph::had_to_be_the_systems(&input.name));
    Ok(resolve_for(Purpose::Step { is_shared }, &[step], Demand::Required)?.remove(0))
}

/// Whether the script can do without a library.
#[derive(Clone, Copy, PartialEq)]
enum Demand {
    Required,
    Optional,
}

fn means_absent(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::Unsupported | ErrorKind::MissingTool
    )
}

fn resolve_for(purpose: Purpose, libraries: &[Library], demand: Demand) -> Result<Vec<Installed>> {
    if progress::record_dir().is_some() {
        let mut graph = Graph::new(Platform::current()?, purpose, libraries)?;
        let found = recording::record(&mut graph, libraries, demand)?;
        if !progress::must_build() {
            return retry::hand_over(graph.has_replaceable_system_library()).map(|()| found);
        }
    }
    let mut graph = Graph::new(Platform::current()?, purpose, libraries)?;
    for library in libraries {
        graph.add(library)?;
    }
    retry::hand_over(graph.has_replaceable_system_library())?;
    #[cfg(feature = "bundled")]
    schedule::complete(&mut graph)?;
    graph.remember();
    Ok(libraries
        .iter()
        .map(|library| graph.result(library))
        .collect())
}
