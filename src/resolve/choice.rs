//! What a library's variables and its recipe's preferences add up to. Nothing is searched for here.

use super::purpose::{Demand, Purpose};
use super::user_source::{user_patch, user_source};
use crate::error::{Result, bail};
use crate::host::variable::Variable;
use crate::host::{cargo, env, settings, watches};
use crate::platform::Target;
use crate::probe::Linkage;
use crate::probe::prefix::InstallDirs;
use crate::recipe::{Library, Patch, Setting};
use crate::text::is_name;
use std::fmt;
use std::path::{Path, PathBuf};

/// Where a library may come from. These are the values of `SYSFORGE_USE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// An installation if there is one, and otherwise the source.
    Auto,
    System,
    Source,
    /// Nowhere: there are only declarations.
    None,
}

/// What has decided a library's [`Mode`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    DocsRs,
    Variable {
        name: String,
        value: String,
    },
    /// Something that only a build from source can honour, by the name that the user knows.
    NeedsSource(String),
    /// The recipe is no library, but a step such as the HIP device link. See [`Purpose::Step`].
    Step,
    Dlopen,
    HasNoSource,
    PrefersSource,
    /// The same, where the crate's `vendored` feature is on.
    Vendored,
    /// The library of this name uses it, and prefers its source.
    UserPrefersSource(String),
    Default,
}

impl fmt::Display for Reason {
    /// The words fit after "because of".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DocsRs => f.write_str("DOCS_RS"),
            Self::Variable { name, value } => write!(f, "{name}={value}"),
            Self::NeedsSource(setting) => f.write_str(setting),
            Self::Step => f.write_str("its being a step of the build"),
            Self::Dlopen => f.write_str("its being loaded when the program runs"),
            Self::HasNoSource => f.write_str("its having no source"),
            Self::PrefersSource => f.write_str("the recipe's preference for source"),
            Self::Vendored => f.write_str("the `vendored` feature"),
            Self::UserPrefersSource(user) => write!(f, "the preference for source of {user}"),
            Self::Default => f.write_str("the default order"),
        }
    }
}

#[derive(Debug)]
pub(super) struct Choice {
    pub(super) mode: Mode,
    pub(super) reason: Reason,
    /// `None` leaves it to where the library comes from.
    pub(super) is_static: Option<bool>,
    /// Whether all that it uses has to be static too.
    pub(super) is_static_throughout: bool,
    /// What its users ask of it, without what the user's variables have overridden.
    pub(super) demand: Demand,
    /// Whether the source has been asked for as such, and so the version that the crate is made
    /// for. An earlier pin is then used only if it is named.
    pub(super) takes_only_newest_pin: bool,
    pub(super) configure_args: Vec<String>,
    /// `SYSFORGE_NAME_SOURCE`.
    pub(super) source: Option<Variable>,
    /// `SYSFORGE_NAME_VERSION`.
    pub(super) version: Option<Variable>,
    /// The patches in `SYSFORGE_NAME_PATCHES`.
    pub(super) patches: Vec<Patch>,
}

impl Choice {
    fn new(mode: Mode, reason: Reason) -> Self {
        Self {
            mode,
            reason,
            is_static: None,
            is_static_throughout: false,
            demand: Demand::default(),
            takes_only_newest_pin: false,
            configure_args: Vec::new(),
            source: None,
            version: None,
            patches: Vec::new(),
        }
    }

    /// The choice that this process's variables make.
    pub(super) fn read(
        target: &Target,
        recipe: &Library,
        purpose: Purpose,
        demand: Demand,
    ) -> Result<Self> {
        for name in [&recipe.name, recipe.source_name()] {
            if !is_name(name) {
                bail!(
                    Config,
                    "{name:?} cannot name a library; use letters, digits, `-`, `_`, `.` and `+`, \
                     starting with a letter or digit"
                );
            }
        }
        watches::watch_variable("DOCS_RS");
        if env::unwatched("DOCS_RS").is_some() {
            return Ok(Self::new(Mode::None, Reason::DocsRs));
        }
        Variables::of(recipe).choose(target, purpose, demand)
    }

    /// How to link, where `default` applies if nobody has said.
    pub(super) fn linkage(&self, default: Linkage) -> Linkage {
        match self.is_static {
            Some(true) => Linkage::Static,
            Some(false) => Linkage::Dynamic,
            None => default,
        }
    }
}

/// The installation that the user has named.
pub(super) struct NamedInstallation {
    /// The variable to blame if the installation is unusable.
    pub(super) variable: Variable,
    pub(super) dirs: InstallDirs,
}

/// One library's variables.
pub(super) struct Variables<'a> {
    recipe: &'a Library,
    /// Reads a variable by its name. Tests give their own.
    read: &'a dyn Fn(&str) -> Result<Option<Variable>>,
}

impl<'a> Variables<'a> {
    pub(super) fn of(recipe: &'a Library) -> Self {
        Self {
            recipe,
            read: &settings::var,
        }
    }

    /// The library's own variable with this ending, such as `SYSFORGE_PAPI_USE` for `USE`.
    fn own(&self, suffix: &str) -> Result<Option<Variable>> {
        (self.read)(&variable_name(&self.recipe.name, suffix))
    }

    /// The same for a variable about the source. Recipes that share one source, as with
    /// [`Library::shares_source_with`], share these variables too.
    fn of_source(&self, suffix: &str) -> Result<Option<Variable>> {
        (self.read)(&variable_name(self.recipe.source_name(), suffix))
    }

    /// A variable that -sys crates commonly have, such as `NAME_DIR`, or the recipe's alias for it.
    fn conventional(&self, setting: Setting) -> Result<Option<Variable>> {
        let suffix = match setting {
            Setting::Dir => "DIR",
            Setting::LibDir => "LIB_DIR",
            Setting::IncludeDir => "INCLUDE_DIR",
            Setting::Static => "STATIC",
            Setting::NoVendor => "NO_VENDOR",
        };
        let mut found = (self.read)(&format!("{}_{suffix}", env::upper_name(&self.recipe.name)))?;
        // Every alias is read, even after a find, so that Cargo watches it.
        for (aliased, name) in &self.recipe.aliases {
            if *aliased == setting {
                found = found.or((self.read)(name)?);
            }
        }
        Ok(found)
    }

    /// `SYSFORGE_NAME_SOURCE`.
    pub(super) fn source(&self) -> Result<Option<Variable>> {
        self.of_source("SOURCE")
    }

    fn choose(&self, target: &Target, purpose: Purpose, demand: Demand) -> Result<Choice> {
        let recipe = self.recipe;
        let demand = self.standing(target, demand)?;
        let source = self.source()?;
        let version = self.of_source("VERSION")?;
        let patches = self.of_source("PATCHES")?;
        let arguments = self.own("CONFIGURE_ARGS")?;
        let mut choice = if let Purpose::Step { .. } = purpose {
            Choice::new(Mode::Source, Reason::Step)
        } else {
            self.decide([&source, &version, &patches, &arguments], &demand)?
        };
        choice.demand = demand;
        choice.source = source;
        choice.version = version;
        if choice.mode == Mode::None {
            return Ok(choice);
        }

        let is_to_be_static = recipe.requires_static || choice.demand.static_for.is_some();
        choice.is_static = self.is_static(target, is_to_be_static)?;
        choice.is_static_throughout = is_to_be_static && choice.is_static == Some(true);
        if !choice.is_static_throughout {
            choice.demand.static_for = None;
        }
        // To name a kind of link is to ask for a link.
        let must_be_linked =
            choice.mode == Mode::Source || choice.is_static.is_some() || !recipe.options.is_empty();
        if recipe.prefer_dlopen && !must_be_linked {
            choice.mode = Mode::None;
            choice.reason = Reason::Dlopen;
            return Ok(choice);
        }
        // A mistake in the source is reported now, as a mistake in that variable.
        if let Some(value) = &choice.source {
            user_source(value)?;
        }
        if let Some(value) = patches {
            for item in value.to_locations(&[]) {
                choice.patches.push(user_patch(&value, &item)?);
            }
        }
        if let Some(value) = arguments {
            choice.configure_args = value.to_words()?;
        }
        Ok(choice)
    }

    /// The part of `demand` that stands. What the user says about this library comes first.
    fn standing(&self, target: &Target, mut demand: Demand) -> Result<Demand> {
        let recipe = self.recipe;
        if demand.source_for.is_some() {
            let general = asked_for((self.read)("SYSFORGE_USE")?)?;
            // A library that has no source, such as a driver, can only be the system's.
            if recipe.sources.is_empty() && recipe.links.is_none()
                || general.is_some_and(|general| general.mode != Mode::Source)
                || self.own_mode()?.is_some()
                || self.named_installation()?.is_some()
            {
                demand.source_for = None;
            }
        }
        // Another crate reads the variable itself, and a static C runtime leaves it no choice.
        let is_settled = recipe.links.is_some()
            && (target.is_fully_static() || self.conventional(Setting::Static)?.is_some());
        if is_settled || recipe.may_be_shared {
            demand.static_for = None;
        }
        Ok(demand)
    }

    /// Decides the mode. `for_builds` are the variables that only a build from source can honour.
    fn decide(&self, for_builds: [&Option<Variable>; 4], demand: &Demand) -> Result<Choice> {
        let own = self.own_mode()?;
        let is_ruled_out = own.as_ref().is_some_and(|own| own.mode == Mode::None);
        let mut choice = self.preferred(own, demand)?;
        choice.takes_only_newest_pin = choice.mode == Mode::Source;

        let variable = for_builds.into_iter().flatten().next();
        let setting = match (variable, self.recipe.source_reasons.first()) {
            _ if is_ruled_out => return Ok(choice),
            (Some(variable), _) => variable.name(),
            (None, Some(setting)) => setting,
            (None, None) => return Ok(choice),
        };
        let name = &self.recipe.name;
        if choice.mode == Mode::System {
            bail!(
                Config,
                "{setting} needs {name} to be built from source, which {} forbids; \
                 drop one of them",
                choice.reason
            );
        }
        // Any crate in the graph can turn on a feature, and the user may not know of it.
        if choice.mode == Mode::Auto
            && variable.is_none()
            && let Some(named) = self.named_installation()?
        {
            return Err(named.variable.invalid(&format!(
                "{setting} needs {name} to be built from source\nUnset this, or set {}=source.",
                variable_name(name, "USE")
            )));
        }
        choice.mode = Mode::Source;
        choice.reason = Reason::NeedsSource(setting.to_owned());
        Ok(choice)
    }

    /// The library's `own` mode comes before `SYSFORGE_USE`, and both before the recipe's
    /// preference.
    fn preferred(&self, own: Option<Choice>, demand: &Demand) -> Result<Choice> {
        let general = asked_for((self.read)("SYSFORGE_USE")?)?;
        Ok(match (own, general) {
            (Some(own), _) => own,
            // To build everything from source cannot mean a library that has none, such as a
            // driver.
            (None, Some(all)) if all.mode == Mode::Source && self.recipe.sources.is_empty() => {
                Choice::new(Mode::Auto, Reason::HasNoSource)
            }
            (None, Some(all)) => all,
            (None, None) if self.recipe.prefer_source && cargo::feature("vendored") => {
                Choice::new(Mode::Source, Reason::Vendored)
            }
            (None, None) if self.recipe.prefer_source => {
                Choice::new(Mode::Source, Reason::PrefersSource)
            }
            (None, None) => match &demand.source_for {
                Some(user) => Choice::new(Mode::Source, Reason::UserPrefersSource(user.clone())),
                None => Choice::new(Mode::Auto, Reason::Default),
            },
        })
    }

    /// What the variables for this library alone ask for.
    fn own_mode(&self) -> Result<Option<Choice>> {
        let source_name = env::upper_name(self.recipe.source_name());
        let no_vendor = self.conventional(Setting::NoVendor)?;
        let no_vendor = no_vendor.or((self.read)(&format!("{source_name}_NO_VENDOR"))?);
        let for_source = asked_for(self.of_source("USE")?)?;
        if let Some(own) = asked_for(self.own("USE")?)? {
            return Ok(Some(own));
        }
        if let Some(value) = no_vendor
            && value.to_bool()?
        {
            return Ok(Some(Choice::new(Mode::System, because_of(&value))));
        }
        // A user who rules out building one library means its source, and so every recipe that
        // shares it. A user who asks for that build does not thereby ask for the others.
        Ok(for_source.filter(|asked| matches!(asked.mode, Mode::None | Mode::System)))
    }

    /// What the target, the user or the recipe says about linking, in that order.
    fn is_static(&self, target: &Target, is_to_be_static: bool) -> Result<Option<bool>> {
        match self.conventional(Setting::Static)? {
            Some(value) if target.is_fully_static() && !value.to_bool()? => Err(value.invalid(
                "a program with a static C runtime cannot load a shared library; \
                 unset this, or build with `-C target-feature=-crt-static`",
            )),
            Some(value) => Ok(Some(value.to_bool()?)),
            None if target.is_fully_static() || is_to_be_static => Ok(Some(true)),
            None => Ok(None),
        }
    }

    /// Whether the library's own variables ask for it, so that it is no longer optional.
    #[cfg(feature = "bundled")]
    pub(super) fn ask_for_it(&self) -> Result<bool> {
        let mode = asked_for(self.own("USE")?)?.map(|asked| asked.mode);
        Ok(matches!(mode, Some(Mode::Source | Mode::System)) || self.source()?.is_some())
    }

    pub(super) fn named_installation(&self) -> Result<Option<NamedInstallation>> {
        let root = self.conventional(Setting::Dir)?;
        let lib = self.conventional(Setting::LibDir)?;
        let include = self.conventional(Setting::IncludeDir)?;
        let to_dir = |value: &Option<Variable>| value.as_ref().map(Variable::to_dir).transpose();
        let dirs = InstallDirs {
            root: to_dir(&root)?.map(|dir| prefix_of_cmake_package(&dir).unwrap_or(dir)),
            lib: to_dir(&lib)?,
            include: to_dir(&include)?,
        };
        let variable = lib.or(root).or(include);
        Ok(variable.map(|variable| NamedInstallation { variable, dirs }))
    }
}

/// The name of a library's own variable, such as `SYSFORGE_PAPI_USE` for `papi` and `USE`.
pub(super) fn variable_name(name: &str, suffix: &str) -> String {
    format!("SYSFORGE_{}_{suffix}", env::upper_name(name))
}

/// What a `USE` variable asks for, if it is set.
fn asked_for(value: Option<Variable>) -> Result<Option<Choice>> {
    let Some(value) = value else {
        return Ok(None);
    };
    let mode = match value.one_of(value.as_str(), &["auto", "system", "source", "none"])? {
        "system" => Mode::System,
        "source" => Mode::Source,
        "none" => Mode::None,
        _ => Mode::Auto,
    };
    Ok(Some(Choice::new(mode, because_of(&value))))
}

fn because_of(variable: &Variable) -> Reason {
    Reason::Variable {
        name: variable.name().to_owned(),
        value: variable.as_str().to_owned(),
    }
}

/// Users of CMake set `NAME_DIR` to `PREFIX/lib/cmake/NAME`. For such a directory, this is
/// `PREFIX`.
fn prefix_of_cmake_package(dir: &Path) -> Option<PathBuf> {
    let parent = dir.parent()?;
    if !parent.ends_with("cmake") {
        return None;
    }
    // Debian has one more level, as in `PREFIX/lib/x86_64-linux-gnu/cmake/NAME`.
    for above in parent.ancestors().skip(1).take(2) {
        if above.ends_with("lib") || above.ends_with("lib64") || above.ends_with("share") {
            return Some(above.parent()?.to_owned());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::Platform;
    use crate::recipe::Directory;

    const LINUX: &str = "x86_64-unknown-linux-gnu";

    fn foo() -> Library {
        Library::new("foo", "1").source(Directory::new("foo"))
    }

    /// `variables` is a list of `NAME=VALUE`.
    fn choose_for(target: &Target, recipe: &Library, variables: &str) -> Result<Choice> {
        let read = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            let found = pairs.find(|(set, _)| *set == name);
            Ok(found.map(|(name, value)| Variable::new(name, value)))
        };
        Variables {
            recipe,
            read: &read,
        }
        .choose(target, Purpose::Link, Demand::default())
    }

    #[test]
    fn the_most_specific_wish_decides_the_mode() {
        let target = Platform::example(LINUX, LINUX).target;
        let driver = Library::new("foo", "1");
        let headers = Library::new("foo-abi", "1").shares_source_with("foo");
        let with_option = foo().require_option("x", "FOO_X", "x");
        for (recipe, variables, mode, reason) in [
            (foo(), "", Mode::Auto, "the default order"),
            (
                foo().prefer_source(true),
                "",
                Mode::Source,
                "the recipe's preference for source",
            ),
            (
                foo().prefer_source(true),
                "SYSFORGE_USE=System",
                Mode::System,
                "SYSFORGE_USE=System",
            ),
            (
                foo().prefer_source(true),
                "FOO_NO_VENDOR=1",
                Mode::System,
                "FOO_NO_VENDOR=1",
            ),
            (
                foo(),
                "FOO_NO_VENDOR=0 SYSFORGE_USE=source",
                Mode::Source,
                "SYSFORGE_USE=source",
            ),
            (
                foo(),
                "SYSFORGE_USE=system SYSFORGE_FOO_USE=auto",
                Mode::Auto,
                "SYSFORGE_FOO_USE=auto",
            ),
            (
                foo(),
                "SYSFORGE_USE=none SYSFORGE_FOO_VERSION=1",
                Mode::Source,
                "SYSFORGE_FOO_VERSION",
            ),
            (
                foo(),
                "SYSFORGE_FOO_USE=none SYSFORGE_FOO_VERSION=1",
                Mode::None,
                "SYSFORGE_FOO_USE=none",
            ),
            (
                driver.clone(),
                "SYSFORGE_USE=source",
                Mode::Auto,
                "its having no source",
            ),
            (
                driver,
                "SYSFORGE_FOO_USE=source",
                Mode::Source,
                "SYSFORGE_FOO_USE=source",
            ),
            (
                headers.clone(),
                "SYSFORGE_FOO_USE=none",
                Mode::None,
                "SYSFORGE_FOO_USE=none",
            ),
            (
                headers,
                "SYSFORGE_FOO_USE=source",
                Mode::Auto,
                "the default order",
            ),
            (
                with_option.prefer_dlopen(true),
                "",
                Mode::Auto,
                "the default order",
            ),
            (
                foo().require_source("FOO_X"),
                "FOO_DIR=/opt/foo SYSFORGE_FOO_USE=source",
                Mode::Source,
                "FOO_X",
            ),
            (
                foo().prefer_dlopen(true),
                "FOO_STATIC=0",
                Mode::Auto,
                "the default order",
            ),
            (
                foo().prefer_dlopen(true),
                "",
                Mode::None,
                "its being loaded when the program runs",
            ),
            (
                foo().prefer_dlopen(true),
                "FOO_STATIC=1",
                Mode::Auto,
                "the default order",
            ),
        ] {
            let choice = choose_for(&target, &recipe, variables).unwrap();
            assert_eq!(
                (choice.mode, choice.reason.to_string()),
                (mode, reason.into()),
                "{variables}"
            );
        }
    }

    #[test]
    fn a_cmake_package_leads_to_its_prefix_and_no_other_directory_does() {
        for (dir, prefix) in [
            ("/opt/foo/lib64/cmake/Foo", Some("/opt/foo")),
            ("/usr/lib/x86_64-linux-gnu/cmake/Foo", Some("/usr")),
            ("/var/lib/jenkins/project/cmake/Foo", None),
            ("/opt/foo", None),
        ] {
            let found = prefix_of_cmake_package(Path::new(dir));
            assert_eq!(found.as_deref(), prefix.map(Path::new));
        }
    }

    #[test]
    fn wishes_that_contradict_each_other_are_both_named() {
        let target = Platform::example(LINUX, LINUX).target;
        let recipe = foo().require_source("the `x` feature");
        let error = choose_for(&target, &recipe, "SYSFORGE_USE=system").unwrap_err();
        assert_eq!(
            error.to_string(),
            "the `x` feature needs foo to be built from source, which SYSFORGE_USE=system forbids; \
             drop one of them"
        );
        let error = choose_for(&target, &recipe, "FOO_DIR=/").unwrap_err();
        let both = ["FOO_DIR", "the `x` feature", "SYSFORGE_FOO_USE=source"];
        assert!(both.iter().all(|part| error.to_string().contains(part)));
    }

    #[test]
    fn earlier_pins_are_ruled_out_where_the_source_is_asked_for_as_such() {
        let target = Platform::example(LINUX, LINUX).target;
        let needs_source = || foo().require_source("FOO_X");
        for (recipe, variables, only_newest) in [
            (foo(), "", false),
            (foo(), "SYSFORGE_USE=source", true),
            (foo().prefer_source(true), "", true),
            (foo().prefer_source(true), "SYSFORGE_FOO_USE=auto", false),
            (needs_source(), "", false),
            (needs_source().prefer_source(true), "", true),
        ] {
            let choice = choose_for(&target, &recipe, variables).unwrap();
            assert_eq!(choice.takes_only_newest_pin, only_newest, "{variables}");
        }
    }

    #[test]
    fn the_target_comes_before_the_user_and_the_user_before_the_recipe() {
        let target = Platform::example(LINUX, LINUX).target;
        let recipe = foo()
            .require_static(true)
            .alias(Setting::Static, "LIBFOO_A");
        let is_static = |variables| choose_for(&target, &recipe, variables).unwrap().is_static;
        assert_eq!(is_static(""), Some(true));
        assert_eq!(is_static("LIBFOO_A=off"), Some(false));
        assert_eq!(is_static("LIBFOO_A=off FOO_STATIC=on"), Some(true));
        assert_eq!(choose_for(&target, &foo(), "").unwrap().is_static, None);

        let target = target.with_static_runtime();
        assert_eq!(
            choose_for(&target, &foo(), "").unwrap().is_static,
            Some(true)
        );
        assert!(choose_for(&target, &foo(), "FOO_STATIC=0").is_err());
    }
}
