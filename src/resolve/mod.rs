//! The order in which a library is looked for, and the public calls that start it.

mod candidate;
mod choice;
#[cfg(feature = "source")]
mod dependency;
mod graph;
mod record;
#[cfg(feature = "source")]
mod schedule;
#[cfg(feature = "source")]
mod select;
#[cfg_attr(not(feature = "source"), path = "no_source.rs")]
mod source;
mod user_source;

use crate::error::{Error, ErrorKind, Result};
use crate::host::distribution::install_command;
use crate::host::{cargo, env};
use crate::installed::{Installed, Obtained};
use crate::link;
use crate::probe::{self, Linkage, prefix::Folders};
use crate::recipe::{Library, Requirement};
use crate::text::hang;
use choice::{Choice, Mode};

impl Library {
    /// Finds or builds the library, without linking it.
    pub fn resolve(&self) -> Result<Installed> {
        Ok(resolve_all([self.clone()])?.remove(0))
    }

    /// Finds or builds the library, links it, and publishes its metadata, as [`Installed::link`] lists.
    pub fn link(&self) -> Result<Installed> {
        let installed = self.resolve()?;
        installed.link()?;
        Ok(installed)
    }

    /// Like [`link`](Self::link), but warns and returns `None` where the library is not found, is
    /// unsupported or lacks a tool. A failed download or build is still an error.
    pub fn link_optional(&self) -> Result<Option<Installed>> {
        match self.link() {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported | ErrorKind::MissingTool) =>
            {
                cargo::warn(format!("building without {}: {error}", self.name));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Whether the user has named a source in `SYSFORGE_NAME_SOURCE` that is none of the pins.
    pub fn source_is_replaced(&self) -> Result<bool> {
        candidate::is_replaced(self)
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
    graph::resolve(&libraries)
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
    let all = resolve_all(libraries)?;
    let linked = link::link(&all.iter().collect::<Vec<&Installed>>());
    let publish =
        |library: &Installed| link::publish(library, &format!("{}_", env::shout(&library.name).to_lowercase()));
    linked.and_then(|()| all.iter().try_for_each(publish))?;
    Ok(all)
}

/// One library's way through the order.
struct Search<'a> {
    recipe: &'a Library,
    choice: Choice,
    /// Why each earlier step did not provide it.
    attempts: Vec<String>,
    /// The version of the pin that was settled on, and why, where the recipe has several.
    pin: Option<String>,
    version_reason: Option<String>,
}

impl<'a> Search<'a> {
    fn new(recipe: &'a Library) -> Result<Self> {
        Ok(Self { recipe, choice: Choice::read(recipe)?, attempts: Vec::new(), pin: None, version_reason: None })
    }

    /// Steps 1 and 2: the user's prefix, then the system. `None` leaves the store and a build.
    fn existing(&mut self) -> Result<Option<Installed>> {
        let recipe = self.recipe;
        if self.choice.mode == Mode::None {
            return Ok(Some(declarations_only(recipe)));
        }
        if let Some(links) = &recipe.links {
            return probe::dep_crate::probe(recipe, links).map(Some);
        }
        let targets = recipe.needs.iter().filter(|need| matches!(need.requirement, Requirement::Target(_)));
        probe::needs::check_all(targets).map_err(|error| error.context(format!("{}: ", recipe.name)))?;
        if self.choice.mode == Mode::Source {
            return Ok(None);
        }
        let linkage =
            self.choice.linkage(if recipe.static_first { Linkage::StaticFirst } else { Linkage::DynamicFirst });
        match (named_installation(recipe, linkage), recipe.options.first()) {
            (Ok(None), _) => {}
            // A loaded module sets NAME_DIR, and must not stop a build that needs more than it has.
            (Err(error), Some(option)) if self.choice.mode == Mode::Auto => {
                let problem = error.to_string().lines().next().unwrap_or("").to_owned();
                cargo::warn(format!(
                    "building {} from source for {}, and not using {problem}",
                    recipe.name, option.setting
                ));
                self.attempts.push(problem);
                self.choice.reason.clone_from(&option.setting);
                return Ok(None);
            }
            (outcome, _) => return outcome,
        }
        let found = self.on_system(linkage)?;
        if found.is_none() && self.choice.mode == Mode::System {
            return Err(
                self.failed(Error::new(ErrorKind::NotFound, format!("not tried, because of {}", self.choice.reason)))
            );
        }
        Ok(found)
    }

    fn on_system(&mut self, linkage: Linkage) -> Result<Option<Installed>> {
        type Probe<'p> = Box<dyn Fn() -> Result<Installed> + 'p>;
        let recipe = self.recipe;
        let mut probes: Vec<(String, Probe<'_>)> = Vec::new();
        for prefix in &recipe.search_prefixes {
            let folders = Folders::at(&cargo::in_crate(prefix));
            probes.push((
                prefix.display().to_string(),
                Box::new(move || probe::prefix::probe(recipe, &folders, Obtained::System, linkage, None)),
            ));
        }
        if !recipe.modules.is_empty() {
            probes.push(("pkg-config".into(), Box::new(|| probe::system::through_pkg_config(recipe, linkage))));
        }
        if recipe.search_system {
            probes
                .push(("the compiler's folders".into(), Box::new(|| probe::system::in_default_dirs(recipe, linkage))));
        }
        for (place, probe) in probes {
            match probe() {
                Ok(installed) => return Ok(Some(installed)),
                Err(error) if error.kind() == ErrorKind::Config => return Err(error),
                Err(error) => self.attempts.push(format!("{place}: {error}")),
            }
        }
        Ok(None)
    }

    /// The error for a library that no step provided. `cause` is why the source did not.
    fn failed(&self, cause: Error) -> Error {
        let recipe = self.recipe;
        let mut lines =
            vec![format!("cannot find or build {} {}", recipe.name, self.pin.as_ref().unwrap_or(&recipe.version))];
        let attempts = self.attempts.iter().cloned().chain([format!("source: {cause}")]);
        lines.extend(attempts.map(|attempt| format!("  - {}", hang(&attempt))));
        if !recipe.earlier.is_empty()
            && matches!(cause.kind(), ErrorKind::Patch | ErrorKind::Build | ErrorKind::Unsupported)
        {
            let versions: Vec<String> = recipe.pins().into_iter().map(|pin| pin.version).collect();
            lines.push(format!(
                "{} chooses among the pins: {}.",
                choice::version_variable(recipe),
                versions.join(", ")
            ));
        }
        if self.choice.mode != Mode::Source {
            let install = recipe
                .package
                .iter()
                .map(|package| format!("run `{}`, or ", install_command(std::slice::from_ref(package))));
            lines.push(format!(
                "To use an installed copy, {}set {}_DIR to its prefix.",
                install.collect::<String>(),
                env::shout(&recipe.name)
            ));
        }
        Error::new(cause.kind(), lines.join("\n"))
    }
}

/// Step 1. `None` if the user named no installation.
fn named_installation(recipe: &Library, linkage: Linkage) -> Result<Option<Installed>> {
    let Some((variable, folders)) = choice::folders(recipe)? else { return Ok(None) };
    probe::prefix::probe(recipe, &folders, Obtained::Prefix, linkage, None).map(Some).map_err(|error| {
        variable.invalid(&format!("{error}\nPoint it at an installation of {}, or unset it.", recipe.name))
    })
}

fn declarations_only(recipe: &Library) -> Installed {
    Installed::new(&recipe.name, &recipe.version, Obtained::None)
}
