//! Looking for a library that needs no build, and saying why none was found.

use super::choice::{self, Choice, Mode, Purpose};
use super::retry;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::host::packages::install_command;
use crate::host::{cargo, env};
use crate::installed::{Installed, Obtained};
use crate::link;
use crate::platform::Platform;
use crate::probe::{self, Linkage, prefix::Folders};
use crate::recipe::{Library, Requirement};
use crate::record::RemoteReport;
use crate::text::indent_rest;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

enum Place<'a> {
    Prefix(PathBuf),
    Vcpkg(&'a str),
    PkgConfig,
    CompilerFolders,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prefix(dir) => write!(f, "{}", dir.display()),
            Self::Vcpkg(_) => f.write_str("vcpkg"),
            Self::PkgConfig => f.write_str("pkg-config"),
            Self::CompilerFolders => f.write_str("the compiler's folders"),
        }
    }
}

/// One library's way through the order.
pub(super) struct Search<'a> {
    pub(super) platform: &'a Platform,
    pub(super) recipe: &'a Library,
    pub(super) choice: Choice,
    /// The recipes of the call that links it. There are none if it is only resolved.
    pub(super) linked: &'a [Library],
    /// Why each earlier step did not provide it.
    pub(super) attempts: Vec<String>,
    /// The version of the pin that was settled on, and why, where the recipe has several.
    pub(super) pin: Option<String>,
    pub(super) version_reason: Option<String>,
    pub(super) own_key: Option<String>,
    pub(super) remotes: RemoteReport,
    /// The optional dependencies that its build is made against, and what it lacks for want of the others.
    pub(super) taken: Vec<Arc<Library>>,
    pub(super) left_out: Vec<String>,
    /// What it gives, if it is another library's optional dependency.
    pub(super) capability: Option<&'a str>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        platform: &'a Platform,
        recipe: &'a Library,
        purpose: Purpose,
        roots: &'a [Library],
    ) -> Result<Self> {
        let choice = Choice::read(&platform.target, recipe, purpose)?;
        let linked = if purpose
            == (Purpose::Library {
                will_be_linked: true,
            }) {
            roots
        } else {
            &[]
        };
        Ok(Self {
            platform,
            recipe,
            choice,
            linked,
            attempts: Vec::new(),
            pin: None,
            version_reason: None,
            own_key: None,
            remotes: RemoteReport::default(),
            taken: Vec::new(),
            left_out: Vec::new(),
            capability: None,
        })
    }

    /// Steps 1 and 2: the user's prefix, then the system. `None` leaves the store and a build.
    pub(super) fn existing(&mut self) -> Result<Option<Installed>> {
        let recipe = self.recipe;
        if self.choice.mode == Mode::None {
            if recipe.links.is_none()
                && !self.choice.is_loaded
                && env::unwatched("DOCS_RS").is_none()
            {
                let (name, reason) = (&recipe.name, &self.choice.reason);
                cargo::warn(format!(
                    "{name} is not linked, because of {reason}: there are only declarations"
                ));
            }
            let loaded = self.choice.is_loaded.then(|| Arc::new(recipe.clone()));
            if loaded.is_some() {
                self.check_target()?;
            }
            return Ok(Some(Installed {
                loaded,
                ..declarations_only(recipe)
            }));
        }
        if let Some(links) = &recipe.links {
            let installed = probe::dep_crate::probe(self.platform, recipe, links)?;
            return if installed.obtained == Obtained::None {
                Ok(installed)
            } else {
                self.accept(installed)
            }
            .map(Some);
        }
        self.check_target()?;
        if self.choice.mode == Mode::Source {
            return Ok(None);
        }
        let linkage = self.choice.linkage(if recipe.static_first {
            Linkage::StaticFirst
        } else {
            Linkage::DynamicFirst
        });
        match (self.named_installation(linkage), recipe.options.first()) {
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
            return Err(self.failed(Error::new(
                ErrorKind::NotFound,
                format!("not tried, because of {}", self.choice.reason),
            )));
        }
        Ok(found)
    }

    fn check_target(&self) -> Result<()> {
        let mut targets = self.recipe.needs.clone();
        targets.retain(|need| matches!(need.requirement, Requirement::Target(_)));
        probe::needs::check_all(&targets)
            .map_err(|error| error.context(format!("{}: ", self.recipe.name)))
    }

    fn on_system(&mut self, linkage: Linkage) -> Result<Option<Installed>> {
        let (platform, recipe) = (self.platform, self.recipe);
        if let Some(reason) = retry::misfit_of(&recipe.name).filter(|_| self.may_build()) {
            self.attempts.push(format!("the system's: {reason}"));
            return Ok(None);
        }
        for place in self.places() {
            let outcome = match &place {
                Place::Prefix(dir) => probe::prefix::probe(
                    platform,
                    recipe,
                    &Folders::at(dir),
                    Obtained::System,
                    linkage,
                    None,
                ),
                Place::Vcpkg(port) => probe::vcpkg::probe(platform, recipe, port, linkage),
                Place::PkgConfig => probe::system::through_pkg_config(platform, recipe, linkage),
                Place::CompilerFolders => probe::system::in_default_dirs(platform, recipe, linkage),
            };
            match outcome.and_then(|installed| self.accept(installed)) {
                Ok(installed) => return Ok(Some(installed)),
                Err(error) if error.kind() == ErrorKind::Config => return Err(error),
                Err(error) => self.attempts.push(format!("{place}: {error}")),
            }
        }
        Ok(None)
    }

    /// Step 1. `None` if the user named no installation.
    fn named_installation(&self, linkage: Linkage) -> Result<Option<Installed>> {
        let Some((variable, folders)) = choice::folders(self.recipe)? else {
            return Ok(None);
        };
        let found = probe::prefix::probe(
            self.platform,
            self.recipe,
            &folders,
            Obtained::Prefix,
            linkage,
            None,
        );
        found
            .and_then(|installed| self.accept(installed))
            .map(Some)
            .map_err(|error| {
                variable.invalid(&format!(
                    "{error}\nPoint it at an installation of {}, or unset it.",
                    self.recipe.name
                ))
            })
    }

    /// Whether the pinned source comes next if the system's library will not do.
    pub(super) fn may_build(&self) -> bool {
        let has_source = self
            .recipe
            .sources
            .iter()
            .any(|(targets, _)| self.platform.target.matches(targets));
        cfg!(feature = "bundled") && has_source && self.choice.mode == Mode::Auto
    }

    /// The last checks of an installation.
    fn accept(&self, mut installed: Installed) -> Result<Installed> {
        if let Some(range) = probe::unchecked_range(self.recipe, &installed) {
            if installed.obtained == Obtained::System && self.may_build() {
                bail!(NotFound, "its version is unknown, and {range} is needed");
            }
            cargo::warn(format!(
                "cannot tell the version of {}; assuming that it is {range}",
                self.recipe.name
            ));
        }
        if !self.linked.is_empty() && installed.obtained != Obtained::Crate {
            link::prove_alone(self.platform, self.recipe, self.linked, &mut installed)?;
        }
        Ok(installed)
    }

    /// Where the system's library may be, in order.
    fn places(&self) -> Vec<Place<'a>> {
        let (target, recipe) = (&self.platform.target, self.recipe);
        let mut places: Vec<Place<'_>> = recipe
            .search_prefixes
            .iter()
            .map(|dir| Place::Prefix(cargo::in_crate(dir)))
            .collect();
        let takes_the_systems = recipe.search_system || !recipe.modules.is_empty();
        // A pkg-config on Windows mostly answers for MinGW, so vcpkg comes first.
        if target.is_msvc() && (takes_the_systems || recipe.vcpkg_port.is_some()) {
            places.push(Place::Vcpkg(
                recipe.vcpkg_port.as_deref().unwrap_or(&recipe.name),
            ));
        }
        if !recipe.modules.is_empty() {
            places.push(Place::PkgConfig);
        }
        // With nothing to look for, any folder would pass for an installation.
        if takes_the_systems && !(recipe.libs.is_empty() && recipe.headers.is_empty()) {
            let prefixes = self.platform.host.package_prefixes(target, &recipe.name);
            places.extend(
                prefixes
                    .into_iter()
                    .filter(|dir| dir.is_dir())
                    .map(Place::Prefix),
            );
        }
        if recipe.search_system {
            places.push(Place::CompilerFolders);
        }
        places
    }

    /// The error for a library that no step provided. `cause` is why the source did not.
    pub(super) fn failed(&self, cause: Error) -> Error {
        let recipe = self.recipe;
        let version = match &self.choice.source {
            // The user's own source may be any version.
            Some(variable) => format!("from {}", variable.name()),
            None => self.pin.clone().unwrap_or(recipe.version.clone()),
        };
        let mut lines = vec![format!("cannot find or build {} {version}", recipe.name)];
        let attempts = self
            .attempts
            .iter()
            .cloned()
            .chain([format!("source: {cause}")]);
        lines.extend(attempts.map(|attempt| format!("  - {}", indent_rest(&attempt))));
        if cfg!(feature = "bundled")
            && !recipe.earlier.is_empty()
            && matches!(
                cause.kind(),
                ErrorKind::Patch | ErrorKind::Build | ErrorKind::Unsupported
            )
        {
            let versions: Vec<String> = recipe.pins().into_iter().map(|pin| pin.version).collect();
            lines.push(format!(
                "{} chooses among the pins: {}.",
                choice::version_variable(recipe),
                versions.join(", ")
            ));
        }
        if self.choice.mode != Mode::Source {
            let install = recipe.package.iter().map(|package| {
                format!(
                    "run `{}`, or ",
                    install_command(std::slice::from_ref(package))
                )
            });
            lines.push(format!(
                "To use an installed copy, {}set {}_DIR to its prefix.",
                install.collect::<String>(),
                env::upper_name(&recipe.name)
            ));
        }
        if let Some(capability) = self.capability {
            lines.push(format!(
                "To go without {capability}, set SYSFORGE_{}_USE=none.",
                env::upper_name(&recipe.name)
            ));
        }
        Error::new(cause.kind(), lines.join("\n"))
    }
}

/// The version of the installation that a dynamic link would take, for a library that is loaded instead.
pub(crate) fn installed_version(recipe: &Library) -> Option<String> {
    let purpose = Purpose::Library {
        will_be_linked: false,
    };
    let mut search = Search::new(Platform::current().ok()?, recipe, purpose, &[]).ok()?;
    let named = search.named_installation(Linkage::Dynamic).ok().flatten();
    named
        .or_else(|| search.on_system(Linkage::Dynamic).ok().flatten())?
        .version
}

pub(super) fn declarations_only(recipe: &Library) -> Installed {
    Installed::new(&recipe.name, &recipe.version, Obtained::None)
}
