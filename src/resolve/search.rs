//! Looking for a library that needs no build, and saying why none was found.

use super::call::PublicCall;
use super::choice::{Choice, Mode, Reason, Variables, variable_name};
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::host::packages::install_command;
use crate::host::{cargo, directives, env};
use crate::installed::{Installed, Obtained};
use crate::platform::Platform;
use crate::probe::prefix::InstallDirs;
use crate::probe::{self, Linkage};
use crate::recipe::{Library, Requirement};
use crate::text::indent_rest;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// Where the system may have a library.
#[derive(Debug, PartialEq)]
enum SystemPlace<'a> {
    Prefix(PathBuf),
    Vcpkg { port: &'a str },
    PkgConfig,
    CompilerDirs,
}

impl fmt::Display for SystemPlace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prefix(dir) => write!(f, "{}", dir.display()),
            Self::Vcpkg { .. } => f.write_str("vcpkg"),
            Self::PkgConfig => f.write_str("pkg-config"),
            Self::CompilerDirs => f.write_str("the compiler's directories"),
        }
    }
}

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
            choice: Choice::read(&call.platform.target, recipe, call.purpose)?,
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
            let mut installed = probe::dep_crate::probe(self.call.platform, recipe, links)?;
            if installed.obtained != Obtained::None {
                self.accept(&mut installed)?;
            }
            return Ok(Some(installed));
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
        match self.named_installation(linkage) {
            Ok(None) => {}
            // A cluster's module sets NAME_DIR, and must not stop a build that needs more than it
            // has.
            Err(error) if self.choice.mode == Mode::Auto && !recipe.options.is_empty() => {
                self.pass_over_named_installation(&error);
                return Ok(None);
            }
            outcome => return outcome,
        }
        let found = self.on_system(linkage)?;
        if found.is_none() && self.choice.mode == Mode::System {
            let cause = error!(NotFound, "not tried, because of {}", self.choice.reason);
            return Err(self.failed(cause));
        }
        Ok(found)
    }

    /// The installation that a dynamic link would take, also where the mode rules out a search.
    pub(super) fn any_shared_installation(&mut self) -> Option<Installed> {
        match self.named_installation(Linkage::Dynamic) {
            Ok(Some(named)) => Some(named),
            _ => self.on_system(Linkage::Dynamic).ok()?,
        }
    }

    /// The result where nothing is to be linked.
    fn without_library(&self) -> Result<Installed> {
        let mut installed = declarations_only(self.recipe);
        match &self.choice.reason {
            Reason::Dlopen => {
                self.check_target()?;
                installed.loaded = Some(Arc::new(self.recipe.clone()));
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

    fn check_target(&self) -> Result<()> {
        let mut targets = self.recipe.needs.clone();
        targets.retain(|need| matches!(need.requirement, Requirement::Target(_)));
        probe::needs::check_all(&targets)
            .map_err(|error| error.context(format!("{}: ", self.recipe.name)))
    }

    /// `None` if the user has named no installation. One that is named and unusable is an error.
    fn named_installation(&self, linkage: Linkage) -> Result<Option<Installed>> {
        let Some(named) = Variables::of(self.recipe).named_installation()? else {
            return Ok(None);
        };
        match self.in_prefix(&named.dirs, Obtained::Prefix, linkage) {
            Ok(installed) => Ok(Some(installed)),
            Err(error) => Err(named.variable.invalid(&format!(
                "{error}\nPoint it at an installation of {}, or unset it.",
                self.recipe.name
            ))),
        }
    }

    fn pass_over_named_installation(&mut self, error: &Error) {
        let setting = &self.recipe.options[0].setting;
        let problem = error.to_string().lines().next().unwrap_or("").to_owned();
        directives::warn(format!(
            "building {} from source for {setting}, and not using {problem}",
            self.recipe.name
        ));
        self.attempts.push(problem);
        self.choice.reason = Reason::NeedsSource(setting.clone());
    }

    fn on_system(&mut self, linkage: Linkage) -> Result<Option<Installed>> {
        for place in system_places(self.call.platform, self.recipe) {
            match self.in_place(&place, linkage) {
                Ok(installed) => return Ok(Some(installed)),
                Err(error) if error.kind() == ErrorKind::Config => return Err(error),
                Err(error) => self.attempts.push(format!("{place}: {error}")),
            }
        }
        Ok(None)
    }

    fn in_place(&self, place: &SystemPlace<'_>, linkage: Linkage) -> Result<Installed> {
        let platform = self.call.platform;
        let recipe = self.recipe;
        let mut installed = match place {
            SystemPlace::Prefix(dir) => {
                return self.in_prefix(&InstallDirs::at(dir), Obtained::System, linkage);
            }
            SystemPlace::Vcpkg { port } => probe::vcpkg::probe(platform, recipe, port, linkage)?,
            SystemPlace::PkgConfig => probe::system::through_pkg_config(platform, recipe, linkage)?,
            SystemPlace::CompilerDirs => probe::system::in_default_dirs(platform, recipe, linkage)?,
        };
        self.accept(&mut installed)?;
        Ok(installed)
    }

    fn in_prefix(
        &self,
        dirs: &InstallDirs,
        obtained: Obtained,
        linkage: Linkage,
    ) -> Result<Installed> {
        let platform = self.call.platform;
        let mut installed =
            probe::prefix::probe(platform, self.recipe, dirs, obtained, linkage, None)?;
        self.accept(&mut installed)?;
        Ok(installed)
    }

    /// The last checks of an installation. They are stricter where the source could take its place.
    fn accept(&self, installed: &mut Installed) -> Result<()> {
        let recipe = self.recipe;
        let target = &self.call.platform.target;
        let is_replaceable = cfg!(feature = "bundled")
            && installed.obtained == Obtained::System
            && self.choice.mode == Mode::Auto
            && recipe
                .sources
                .iter()
                .any(|(targets, _)| target.matches(targets));
        let unchecked_range = probe::unchecked_range(recipe, installed);
        if is_replaceable && let Some(range) = &unchecked_range {
            bail!(NotFound, "its version is unknown, and {range} is needed");
        }
        if installed.obtained != Obtained::Crate {
            self.call.prove_link(recipe, installed)?;
        }
        // Bindings that do not fit are an error later. Here, the source can still be tried.
        #[cfg(feature = "bundled")]
        if is_replaceable {
            crate::shipped::check_required(self.call.platform, recipe, installed)?;
        }
        if let Some(range) = unchecked_range {
            directives::warn(format!(
                "cannot tell the version of {}; assuming that it is {range}",
                recipe.name
            ));
        }
        Ok(())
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

        let may_depend_on_pin = matches!(
            cause.kind(),
            ErrorKind::Patch | ErrorKind::Build | ErrorKind::Unsupported
        );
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
        if let Some(capability) = self.capability {
            let variable = variable_name(&recipe.name, "USE");
            text += &format!("\nTo go without {capability}, set {variable}=none.");
        }
        Error::new(cause.kind(), text)
    }
}

/// Where the system's library may be, in the order in which the places are tried.
fn system_places<'a>(platform: &Platform, recipe: &'a Library) -> Vec<SystemPlace<'a>> {
    let target = &platform.target;
    let mut places = Vec::new();
    for dir in &recipe.search_prefixes {
        places.push(SystemPlace::Prefix(cargo::in_crate(dir)));
    }
    let accepts_system_library = recipe.search_system || !recipe.modules.is_empty();
    // A pkg-config on Windows mostly answers for MinGW, so vcpkg comes first.
    if target.is_msvc() && (accepts_system_library || recipe.vcpkg_port.is_some()) {
        let port = recipe.vcpkg_port.as_deref().unwrap_or(&recipe.name);
        places.push(SystemPlace::Vcpkg { port });
    }
    if !recipe.modules.is_empty() {
        places.push(SystemPlace::PkgConfig);
    }
    // With no file to look for, any directory would pass for an installation.
    if accepts_system_library && !(recipe.libs.is_empty() && recipe.headers.is_empty()) {
        for dir in platform.host.package_prefixes(target, &recipe.name) {
            if dir.is_dir() {
                places.push(SystemPlace::Prefix(dir));
            }
        }
    }
    if recipe.search_system {
        places.push(SystemPlace::CompilerDirs);
    }
    places
}

/// A library that has no files, so that a crate gets only its declarations.
pub(super) fn declarations_only(recipe: &Library) -> Installed {
    Installed::new(&recipe.name, &recipe.version, Obtained::None)
}

#[cfg(test)]
mod tests {
    use super::SystemPlace::*;
    use super::*;

    #[test]
    fn the_system_is_searched_only_where_the_recipe_says() {
        const LINUX: &str = "x86_64-unknown-linux-gnu";
        let linux = Platform::example(LINUX, LINUX);
        let msvc = Platform::example(LINUX, "x86_64-pc-windows-msvc");
        let plain = Library::new("z", "1");
        assert_eq!(system_places(&linux, &plain), []);
        assert_eq!(system_places(&msvc, &plain), []);

        let everywhere = plain
            .search_system()
            .pkg_config("zlib")
            .search_prefix("/opt/z");
        let own = || Prefix("/opt/z".into());
        assert_eq!(
            system_places(&linux, &everywhere),
            [own(), PkgConfig, CompilerDirs]
        );
        assert_eq!(
            system_places(&msvc, &everywhere.vcpkg("zlib")),
            [own(), Vcpkg { port: "zlib" }, PkgConfig, CompilerDirs]
        );
    }
}
