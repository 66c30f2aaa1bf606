//! Looking for a library that needs no build, and saying why none was found.

use super::call::PublicCall;
use super::choice::{Choice, Mode, Reason, Variables, variable_name};
use super::places::{self, Place};
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::host::packages::install_command;
use crate::host::{directives, env};
use crate::installed::{Installed, Loaded, Obtained};
use crate::platform::Target;
use crate::probe::prefix::InstallDirs;
use crate::probe::{self, Linkage};
use crate::recipe::{Library, Requirement};
use crate::text::indent_rest;
use std::sync::Arc;

/// The search for one library. It keeps what has been tried, for an error or for `cargo sysforge`.
/// The fields from `pin` on are filled in later, by the graph, if the library comes from source.
pub(super) struct Search<'a> {
    pub(super) call: &'a PublicCall<'a>,
    pub(super) recipe: &'a Library,
    pub(super) choice: Choice,
    /// Why each place that was tried did not provide the library.
    pub(super) attempts: Vec<String>,
    /// The version of the pin that a build from source has settled on.
    pub(super) pin: Option<String>,
    /// Why that pin, where the recipe has several.
    pub(super) version_reason: Option<String>,
    /// What its build lacks for want of an optional dependency, and why.
    pub(super) left_out: Vec<String>,
    /// What another library would lack without this one, if this one is its optional dependency.
    pub(super) capability: Option<&'a str>,
}

impl<'a> Search<'a> {
    pub(super) fn new(call: &'a PublicCall<'a>, recipe: &'a Library) -> Result<Self> {
        Ok(Self {
            call,
            recipe,
            choice: call.choice(recipe)?,
            attempts: Vec::new(),
            pin: None,
            version_reason: None,
            left_out: Vec::new(),
            capability: None,
        })
    }

    /// Finds a library that needs no build: one that another crate links, the installation that the
    /// user has named, or the system's. `None` means that the source is next.
    pub(super) fn existing(&mut self) -> Result<Option<Installed>> {
        let recipe = self.recipe;
        if self.choice.mode == Mode::None {
            return self.without_library().map(Some);
        }
        // With `from_crate`, the crate with that `links` key has made every choice already.
        if let Some(links) = &recipe.links {
            let installed = probe::dep_crate::probe(self.call.platform, recipe, links)?;
            if installed.obtained == Obtained::None {
                return Ok(Some(installed));
            }
            self.check_demand(&installed)?;
            return self.accept(installed).map(Some);
        }
        check_target(recipe)?;
        if self.choice.mode == Mode::Source {
            return Ok(None);
        }

        let linkage = self.choice.linkage(if recipe.static_first {
            Linkage::StaticFirst
        } else {
            Linkage::DynamicFirst
        });
        if let Some(named) = self.named_installation(linkage)? {
            return Ok(Some(named));
        }
        let found = self.on_system(linkage)?;
        if found.is_none() && self.choice.mode == Mode::System {
            let cause = error!(NotFound, "not tried, because of {}", self.choice.reason);
            return Err(self.failed(cause));
        }
        Ok(found)
    }

    /// Fails if a library that another crate or an earlier call has settled is not what its user
    /// demands.
    pub(super) fn check_demand(&self, installed: &Installed) -> Result<()> {
        let name = &self.recipe.name;
        let demand = &self.choice.demand;
        let is_static = match &self.recipe.links {
            Some(links) => probe::dep_crate::needs_no_shared_library(links, installed),
            None => installed.is_static() || installed.files.is_empty(),
        };
        let (wish, user, feature, exception) = match (&demand.static_for, &demand.source_for) {
            _ if installed.obtained == Obtained::None => return Ok(()),
            (Some(user), _) if !is_static => {
                let exception = format!("{}_STATIC=0", env::upper_name(name));
                ("static", user, "static", exception)
            }
            (_, Some(user)) if !installed.is_built() => {
                let exception = format!("{}=system", variable_name(name, "USE"));
                ("built from source", user, "vendored", exception)
            }
            _ => return Ok(()),
        };
        let cause = if self.recipe.links.is_some() {
            format!(
                "the crate that links `{name}` has taken the system's.\nHave this crate's \
                 `{feature}` feature turn on the feature with which that crate builds its own"
            )
        } else {
            "an earlier call has taken the system's.\nResolve both in one call".to_owned()
        };
        bail!(
            Config,
            "{user} is to be {wish}, and so is its dependency {name}, but {cause}, or set \
             {exception} to make an exception."
        )
    }

    /// Whether the system's library gives way to a build, as `dependency` is a build of this
    /// project's, whose headers it was not compiled against.
    pub(super) fn gives_way_for(&mut self, dependency: &str) -> bool {
        if self.could_build_instead() {
            self.attempts.push(format!(
                "the system's: it was not compiled against the {dependency} that this program gets"
            ));
        }
        self.could_build_instead()
    }

    /// The installation that a dynamic link would take, also where the mode rules out a search.
    pub(super) fn any_shared_installation(&mut self) -> Option<Installed> {
        self.on_system(Linkage::Dynamic).ok()?
    }

    /// The result where nothing is to be linked.
    fn without_library(&self) -> Result<Installed> {
        let mut installed = declarations_only(self.recipe);
        match &self.choice.reason {
            Reason::Dlopen => {
                check_target(self.recipe)?;
                installed.loaded = Some(Arc::new(Loaded {
                    recipe: self.recipe.clone(),
                    named: self.named_installation(Linkage::Dynamic)?,
                }));
            }
            Reason::DocsRs => {}
            // The crate that provides the library has warned already.
            _ if self.recipe.links.is_some() => {}
            reason => directives::warn(format!(
                "{} is not linked, because of {reason}: there are only declarations",
                self.recipe.name
            )),
        }
        Ok(installed)
    }

    /// `None` if the user has named no installation. One that is named and unusable is an error.
    fn named_installation(&self, linkage: Linkage) -> Result<Option<Installed>> {
        let recipe = self.recipe;
        let Some(named) = Variables::of(recipe).named_installation()? else {
            return Ok(None);
        };
        let found = self.in_prefix(&named.dirs, Obtained::Prefix, linkage);
        let error = match found.and_then(|installed| self.accept(installed)) {
            Ok(installed) => return Ok(Some(installed)),
            Err(error) => error,
        };
        let name = &recipe.name;
        let mut text = format!("{error}\nPoint it at an installation of {name}, or unset it.");
        if self.could_build_instead() {
            let variable = variable_name(name, "USE");
            text += &format!(" {variable}=source builds {name} in its place.");
        }
        Err(named.variable.invalid(&text))
    }

    fn on_system(&mut self, linkage: Linkage) -> Result<Option<Installed>> {
        let platform = self.call.platform;
        let mut places = places::in_search_paths(platform, self.recipe)?;
        let in_search_paths = places.len();
        // The system's library may have an option by chance, and lack those that the recipe's build
        // has by default. So a user who names options gets that build, unless it is ruled out.
        if self.recipe.options.is_empty() || !self.could_build_instead() {
            for place in places::on_system(platform, self.recipe) {
                if !places.contains(&place) {
                    places.push(place);
                }
            }
        }
        for (index, place) in places.iter().enumerate() {
            match self.in_place(place, linkage, index < in_search_paths) {
                Ok(installed) => return Ok(Some(installed)),
                Err(error) if error.kind() == ErrorKind::Config => return Err(error),
                Err(error) => self.attempts.push(format!("{place}: {error}")),
            }
        }
        Ok(None)
    }

    /// `is_users` says that the user's search paths point to the place.
    fn in_place(&self, place: &Place<'_>, linkage: Linkage, is_users: bool) -> Result<Installed> {
        let platform = self.call.platform;
        let recipe = self.recipe;
        let installed = match place {
            Place::Module(dirs) if dirs.root.is_none() => {
                probe::system::with_root(self.in_prefix(dirs, Obtained::System, linkage)?)
            }
            Place::Module(dirs) => self.in_prefix(dirs, Obtained::System, linkage)?,
            Place::Prefix(dir) => {
                self.in_prefix(&InstallDirs::at(dir), Obtained::System, linkage)?
            }
            Place::Vcpkg { port } => probe::vcpkg::probe(platform, recipe, port, linkage)?,
            Place::PkgConfig => probe::system::through_pkg_config(platform, recipe, linkage)?,
            Place::CompilerDirs => probe::system::in_default_dirs(platform, recipe, linkage)?,
        };
        // A module often has no `.pc` file to tell its version, and the user has chosen it anyway.
        if !is_users
            && self.could_build_instead()
            && let Some(range) = probe::unchecked_range(recipe, &installed)
        {
            bail!(NotFound, "its version is unknown, and {range} is needed");
        }
        self.accept(installed)
    }

    fn in_prefix(
        &self,
        dirs: &InstallDirs,
        obtained: Obtained,
        linkage: Linkage,
    ) -> Result<Installed> {
        let platform = self.call.platform;
        probe::prefix::probe(platform, self.recipe, dirs, obtained, linkage, None)
    }

    /// Whether the source is next, if no installation will do.
    fn could_build_instead(&self) -> bool {
        cfg!(feature = "bundled")
            && self.choice.mode == Mode::Auto
            && has_source(&self.call.platform.target, self.recipe)
    }

    /// The last checks of an installation.
    fn accept(&self, mut installed: Installed) -> Result<Installed> {
        let recipe = self.recipe;
        let is_loaded = self.choice.reason == Reason::Dlopen;
        if self.choice.is_static_throughout && installed.obtained != Obtained::Crate {
            probe::all_static::take_archives(self.call.platform, recipe, &mut installed)?;
        }
        if installed.obtained != Obtained::Crate && !is_loaded {
            self.call.prove_link(recipe, &mut installed)?;
        }
        // Bindings that do not fit are an error later. Here, the source can still be tried.
        #[cfg(feature = "bundled")]
        if installed.obtained == Obtained::System && self.could_build_instead() {
            crate::shipped::check_required(self.call.platform, recipe, &mut installed)?;
        }
        if let Some(range) = probe::unchecked_range(recipe, &installed) {
            directives::warn(format!(
                "cannot tell the version of {}; assuming that it is {range}",
                recipe.name
            ));
        }
        Ok(installed)
    }

    /// The error for a library that no place has provided. `cause` is why the source did not.
    pub(super) fn failed(&self, cause: Error) -> Error {
        let recipe = self.recipe;
        let version = match (&self.choice.source, &self.pin) {
            // The user's own source may be any version.
            (Some(variable), _) => format!("from {}", variable.name()),
            (None, Some(pin)) => pin.clone(),
            (None, None) => recipe.version.clone(),
        };
        let mut text = format!("cannot find or build {} {version}", recipe.name);
        for attempt in &self.attempts {
            text += &format!("\n  - {}", indent_rest(attempt));
        }
        text += &format!("\n  - source: {}", indent_rest(&cause.to_string()));

        let may_depend_on_pin = match cause.kind() {
            ErrorKind::Patch | ErrorKind::Build | ErrorKind::Unsupported => true,
            // Otherwise, the earlier pins have been tried.
            ErrorKind::Fetch | ErrorKind::MissingTool => self.choice.takes_only_newest_pin,
            _ => false,
        };
        if cfg!(feature = "bundled") && may_depend_on_pin && !recipe.earlier.is_empty() {
            let variable = variable_name(recipe.source_name(), "VERSION");
            text += &format!("\n{variable} chooses among the pins: {}", recipe.version);
            for pin in &recipe.earlier {
                text += &format!(", {}", pin.version);
            }
            text.push('.');
        }
        if self.choice.mode != Mode::Source {
            text += "\nTo use an installed copy, ";
            if let Some(package) = &recipe.package {
                text += &format!(
                    "run `{}`, or ",
                    install_command(std::slice::from_ref(package))
                );
            }
            text += &format!("set {}_DIR to its prefix.", env::upper_name(&recipe.name));
        }
        if let Some(user) = &self.choice.demand.static_for {
            text += &format!(
                "\nIt has to be static, as {user} is. {}_STATIC=0 makes an exception.",
                env::upper_name(&recipe.name)
            );
        }
        if let Reason::UserPrefersSource(user) = &self.choice.reason {
            let variable = variable_name(&recipe.name, "USE");
            text += &format!(
                "\nIt is built from source, as {user} is. {variable}=system makes an exception."
            );
        }
        if let Some(capability) = self.capability {
            let variable = variable_name(&recipe.name, "USE");
            text += &format!("\nTo go without {capability}, set {variable}=none.");
        }
        Error::new(cause.kind(), text)
    }
}

/// Whether the recipe's newest pin has a source for the target.
pub(super) fn has_source(target: &Target, recipe: &Library) -> bool {
    let mut sources = recipe.sources.iter();
    sources.any(|(targets, _)| target.matches(targets))
}

/// Fails if the recipe rules out the target, wherever the library would come from.
pub(super) fn check_target(recipe: &Library) -> Result<()> {
    let mut targets = recipe.needs.clone();
    targets.retain(|need| matches!(need.requirement, Requirement::Target(_)));
    probe::needs::check_all(&targets).map_err(|error| error.context(format!("{}: ", recipe.name)))
}

/// A library that has no files, so that a crate gets only its declarations.
pub(super) fn declarations_only(recipe: &Library) -> Installed {
    Installed::new(&recipe.name, &recipe.version, Obtained::None)
}
