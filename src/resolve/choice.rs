//! What a library's variables and its recipe's preferences add up to.

use super::user_source::{user_patch, user_source};
use crate::error::{Result, bail};
use crate::host::cargo;
use crate::host::env;
use crate::host::variable::Variable;
use crate::platform::Target;
use crate::probe::{Linkage, prefix::Folders};
use crate::recipe::{Library, Patch, Setting};
use crate::text::is_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Auto,
    System,
    Source,
    None,
}

/// What a recipe stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A library. If it will be linked, one that does not link is passed over.
    Library { will_be_linked: bool },
    /// A build that is always run, or reused. If it is not shared, its result stays under `OUT_DIR`.
    #[cfg_attr(not(feature = "hip"), allow(dead_code))]
    Step { is_shared: bool },
}

#[derive(Debug)]
pub(super) struct Choice {
    pub(super) purpose: Purpose,
    pub(super) mode: Mode,
    /// What decided the mode.
    pub(super) reason: String,
    /// Whether the program loads the library when it runs. The mode is then `None`.
    pub(super) is_loaded: bool,
    /// `None` leaves it to where the library comes from.
    pub(super) is_static: Option<bool>,
    pub(super) configure_args: Vec<String>,
    /// `SYSFORGE_NAME_SOURCE`, `SYSFORGE_NAME_VERSION` and `SYSFORGE_NAME_PATCHES`.
    pub(super) source: Option<Variable>,
    pub(super) version: Option<Variable>,
    pub(super) patches: Vec<Patch>,
}

fn ours(name: &str, suffix: &str) -> Result<Option<Variable>> {
    env::var(&format!("SYSFORGE_{}_{suffix}", env::upper_name(name)))
}

pub(super) fn source_variable(recipe: &Library) -> Result<Option<Variable>> {
    ours(recipe.source_name(), "SOURCE")
}

/// The name of the variable that fixes the pin.
pub(super) fn version_variable(recipe: &Library) -> String {
    format!("SYSFORGE_{}_VERSION", env::upper_name(recipe.source_name()))
}

fn theirs(recipe: &Library, setting: Setting, suffix: &str) -> Result<Option<Variable>> {
    let aliases = recipe
        .aliases
        .iter()
        .filter(|(aliased, _)| *aliased == setting)
        .map(|(_, name)| name.clone());
    env::first(
        &[format!("{}_{suffix}", env::upper_name(&recipe.name))]
            .into_iter()
            .chain(aliases)
            .collect::<Vec<String>>(),
    )
}

fn mode(value: &Variable) -> Result<(Mode, String)> {
    let mode = match value.one_of(value.as_str(), &["auto", "system", "source", "none"])? {
        "system" => Mode::System,
        "source" => Mode::Source,
        "none" => Mode::None,
        _ => Mode::Auto,
    };
    Ok((mode, format!("{}={}", value.name(), value.as_str())))
}

impl Choice {
    pub(super) fn read(target: &Target, recipe: &Library, purpose: Purpose) -> Result<Self> {
        if let Some(name) = [&recipe.name, recipe.source_name()]
            .into_iter()
            .find(|name| !is_name(name))
        {
            bail!(
                Config,
                "{name:?} cannot name a library; use letters, digits, `-`, `_`, `.` and `+`, starting with a letter or digit"
            );
        }
        let mut choice = Self {
            purpose,
            mode: Mode::None,
            reason: "DOCS_RS".into(),
            is_loaded: false,
            is_static: None,
            configure_args: Vec::new(),
            source: None,
            version: None,
            patches: Vec::new(),
        };
        cargo::watch_variable("DOCS_RS");
        if env::unwatched("DOCS_RS").is_some() {
            return Ok(choice);
        }
        let (patches, arguments) = (
            ours(recipe.source_name(), "PATCHES")?,
            ours(&recipe.name, "CONFIGURE_ARGS")?,
        );
        (choice.source, choice.version) = (
            source_variable(recipe)?,
            env::var(&version_variable(recipe))?,
        );
        let variables = [&choice.source, &choice.version, &patches, &arguments]
            .into_iter()
            .flatten();
        // An installation that the user named may have the options, so only without one do they decide.
        let options = if recipe.options.is_empty() || is_named(recipe)? {
            &[][..]
        } else {
            &recipe.options
        };
        let source_only = variables
            .map(Variable::name)
            .chain(recipe.source_reasons.iter().map(String::as_str))
            .chain(options.iter().map(|option| option.setting.as_str()))
            .next();
        (choice.mode, choice.reason) = match purpose {
            Purpose::Library { .. } => decide(recipe, source_only)?,
            Purpose::Step { .. } => (Mode::Source, "its being a step of the build".to_owned()),
        };
        if choice.mode == Mode::None {
            return Ok(choice);
        }
        choice.is_static = is_static(target, recipe)?;
        let must_be_linked = choice.mode == Mode::Source
            || choice.is_static == Some(true)
            || !recipe.options.is_empty();
        if recipe.prefer_dlopen && !must_be_linked {
            (choice.mode, choice.is_loaded) = (Mode::None, true);
            choice.reason = "its being loaded when the program runs".to_owned();
            return Ok(choice);
        }
        choice.source.as_ref().map(user_source).transpose()?;
        if let Some(value) = patches {
            choice.patches = value
                .to_locations(&[])
                .iter()
                .map(|item| user_patch(&value, item))
                .collect::<Result<Vec<Patch>>>()?;
        }
        if let Some(value) = arguments {
            choice.configure_args = value.to_words()?;
        }
        Ok(choice)
    }

    pub(super) fn linkage(&self, default: Linkage) -> Linkage {
        self.is_static.map_or(default, |is_static| {
            if is_static {
                Linkage::Static
            } else {
                Linkage::Dynamic
            }
        })
    }
}

/// What the target, the user or the recipe says about linking, in that order.
fn is_static(target: &Target, recipe: &Library) -> Result<Option<bool>> {
    let must_be = target.is_fully_static();
    let Some(value) = theirs(recipe, Setting::Static, "STATIC")? else {
        return Ok((must_be || recipe.requires_static).then_some(true));
    };
    if must_be && !value.to_bool()? {
        let advice = "a program with a static C runtime cannot load a shared library; \
                      unset this, or build with `-C target-feature=-crt-static`";
        return Err(value.invalid(advice));
    }
    value.to_bool().map(Some)
}

/// The first of these decides: the library's own `USE` or `NO_VENDOR`, a setting that only a source
/// build can honour, `SYSFORGE_USE`, and `prefer_source`.
fn decide(recipe: &Library, source_only: Option<&str>) -> Result<(Mode, String)> {
    let no_vendor = theirs(recipe, Setting::NoVendor, "NO_VENDOR")?;
    let no_vendor = no_vendor.or(env::var(&format!(
        "{}_NO_VENDOR",
        env::upper_name(recipe.source_name())
    ))?);
    let general = env::var("SYSFORGE_USE")?.as_ref().map(mode).transpose()?;
    let shared = ours(recipe.source_name(), "USE")?
        .as_ref()
        .map(mode)
        .transpose()?
        .filter(|(mode, _)| matches!(mode, Mode::None | Mode::System));
    let own = match (ours(&recipe.name, "USE")?, no_vendor) {
        (Some(value), _) => Some(mode(&value)?),
        (None, Some(value)) if value.to_bool()? => {
            Some((Mode::System, format!("{}={}", value.name(), value.as_str())))
        }
        _ => shared,
    };
    Ok(match (own.clone().or(general), source_only) {
        (Some((Mode::System, reason)), Some(setting)) => {
            bail!(
                Config,
                "{setting} needs {} to be built from source, which {reason} forbids; drop one of them",
                recipe.name
            )
        }
        (Some((Mode::None, reason)), _) if own.is_some() => (Mode::None, reason),
        (_, Some(setting)) => (Mode::Source, setting.to_owned()),
        // Building everything from source cannot mean a library that has none, such as a driver.
        (Some((Mode::Source, _)), None) if own.is_none() && recipe.sources.is_empty() => {
            (Mode::Auto, "its having no source".to_owned())
        }
        (Some(decided), None) => decided,
        (None, None) if recipe.prefer_source => (
            Mode::Source,
            "the recipe's preference for source".to_owned(),
        ),
        (None, None) => (Mode::Auto, "the default order".to_owned()),
    })
}

/// Whether the library's own variables ask for it, so that it is no longer optional.
pub(super) fn is_insisted_on(recipe: &Library) -> Result<bool> {
    let own = ours(&recipe.name, "USE")?.as_ref().map(mode).transpose()?;
    Ok(matches!(own, Some((Mode::Source | Mode::System, _))) || source_variable(recipe)?.is_some())
}

/// Whether the user has named an installation.
fn is_named(recipe: &Library) -> Result<bool> {
    Ok(theirs(recipe, Setting::Dir, "DIR")?
        .or(theirs(recipe, Setting::LibDir, "LIB_DIR")?)
        .is_some())
}

/// The installation that the user named, with the variable to blame if it is unusable.
pub(super) fn folders(recipe: &Library) -> Result<Option<(Variable, Folders)>> {
    let root = theirs(recipe, Setting::Dir, "DIR")?;
    let lib = theirs(recipe, Setting::LibDir, "LIB_DIR")?;
    let include = theirs(recipe, Setting::IncludeDir, "INCLUDE_DIR")?;
    let dir = |value: &Option<Variable>| value.as_ref().map(Variable::to_dir).transpose();
    let mut folders = Folders {
        root: dir(&root)?,
        lib: dir(&lib)?,
        include: dir(&include)?,
    };
    // For CMake users, NAME_DIR is PREFIX/lib/cmake/NAME.
    if let Some(cmake) = folders
        .root
        .as_ref()
        .and_then(|root| root.parent())
        .filter(|parent| parent.ends_with("cmake"))
    {
        let lib = cmake.ancestors().find(|dir| {
            ["lib", "lib64", "share"]
                .iter()
                .any(|name| dir.ends_with(name))
        });
        folders.root = lib
            .and_then(|lib| lib.parent())
            .map(ToOwned::to_owned)
            .or(folders.root);
    }
    Ok(lib.or(root).or(include).map(|variable| (variable, folders)))
}
