//! What a library's variables and its recipe's preferences add up to.

use crate::error::{Result, bail};
use crate::host::cargo;
use crate::host::env::{self, Variable};
use crate::probe::{Linkage, prefix::Folders};
use crate::recipe::{Archive, Directory, Git, Library, Location, Patch, PatchFile, Setting};
use crate::text::{is_name, split_words, wildcard};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Auto,
    System,
    Source,
    None,
}

#[derive(Debug)]
pub(super) struct Choice {
    pub(super) mode: Mode,
    /// What decided the mode.
    pub(super) reason: String,
    /// `None` leaves it to where the library comes from.
    pub(super) is_static: Option<bool>,
    pub(super) configure_args: Vec<String>,
    replacement: Option<Location>,
    patches: Vec<Patch>,
}

fn ours(name: &str, suffix: &str) -> Result<Option<Variable>> {
    env::var(&format!("SYSFORGE_{}_{suffix}", env::shout(name)))
}

fn theirs(recipe: &Library, setting: Setting, suffix: &str) -> Result<Option<Variable>> {
    let aliases = recipe.aliases.iter().filter(|(aliased, _)| *aliased == setting).map(|(_, name)| name.clone());
    env::first(&[format!("{}_{suffix}", env::shout(&recipe.name))].into_iter().chain(aliases).collect::<Vec<String>>())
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
    pub(super) fn read(recipe: &Library) -> Result<Self> {
        if let Some(name) = [&recipe.name, recipe.source_name()].into_iter().find(|name| !is_name(name)) {
            bail!(
                Config,
                "{name:?} cannot name a library; use letters, digits, `-`, `_`, `.` and `+`, starting with a letter or digit"
            );
        }
        let mut choice = Self {
            mode: Mode::None,
            reason: "DOCS_RS".into(),
            is_static: None,
            configure_args: Vec::new(),
            replacement: None,
            patches: Vec::new(),
        };
        cargo::watch_variable("DOCS_RS");
        if env::unwatched("DOCS_RS").is_some() {
            return Ok(choice);
        }
        let (patches, arguments) = (ours(recipe.source_name(), "PATCHES")?, ours(&recipe.name, "CONFIGURE_ARGS")?);
        let source_only = [ours(recipe.source_name(), "SOURCE")?, patches.clone(), arguments.clone()];
        let source_only = source_only
            .iter()
            .flatten()
            .map(Variable::name)
            .chain(recipe.source_reasons.iter().map(String::as_str))
            .next();
        (choice.mode, choice.reason) = decide(recipe, source_only)?;
        if choice.mode == Mode::None {
            if recipe.links.is_none() {
                cargo::warn(format!(
                    "{} is not linked, because of {}: there are only declarations",
                    recipe.name, choice.reason
                ));
            }
            return Ok(choice);
        }
        let asked = theirs(recipe, Setting::Static, "STATIC")?.map(|value| value.to_bool()).transpose()?;
        choice.is_static = asked.or(recipe.prefer_static.then_some(true));
        choice.replacement = replacement(recipe)?;
        if let Some(value) = patches {
            choice.patches =
                value.to_locations(&[]).iter().map(|item| user_patch(&value, item)).collect::<Result<Vec<Patch>>>()?;
        }
        if let Some(value) = arguments {
            choice.configure_args = split_words(value.as_str()).ok_or_else(|| value.invalid("a quote is left open"))?;
        }
        Ok(choice)
    }

    pub(super) fn linkage(&self, default: Linkage) -> Linkage {
        self.is_static.map_or(default, |is_static| if is_static { Linkage::Static } else { Linkage::Dynamic })
    }

    pub(super) fn is_replaced(&self) -> bool {
        self.replacement.is_some()
    }

    /// The source to build and its patches. The recipe's patches are for the pin alone.
    pub(super) fn source(&self, recipe: &Library) -> Result<Option<(Location, Vec<Patch>)>> {
        let own = if self.is_replaced() { &[][..] } else { &recipe.patches };
        let location = self.replacement.clone().or(pin(recipe)?.cloned());
        let from_user = ours(recipe.source_name(), "SOURCE")?.map(|value| user_source(&value)).transpose()?;
        let location = match (location, from_user) {
            // The pin from another place: that place comes first, and the origins still serve.
            (Some(Location::Archive(pin)), Some(Location::Archive(user))) if !self.is_replaced() => {
                Some(Location::Archive(Archive { url: user.url, mirrors: Vec::new(), from_user: true, ..pin }))
            }
            (Some(Location::Git(pin)), Some(Location::Git(user))) if !self.is_replaced() => {
                Some(Location::Git(Git { url: user.url, tag: None, from_user: true, ..pin }))
            }
            (location, _) => location,
        };
        Ok(location.map(|location| (location, [own, &self.patches].concat())))
    }
}

/// The first of these decides: the library's own `USE` or `NO_VENDOR`, a setting that only a source
/// build can honour, `SYSFORGE_USE`, and `prefer_source`.
fn decide(recipe: &Library, source_only: Option<&str>) -> Result<(Mode, String)> {
    if recipe.own_step_is_shared.is_some() {
        return Ok((Mode::Source, "its being a device link".to_owned()));
    }
    let no_vendor = theirs(recipe, Setting::NoVendor, "NO_VENDOR")?;
    let no_vendor = no_vendor.or(env::var(&format!("{}_NO_VENDOR", env::shout(recipe.source_name())))?);
    let general = env::var("SYSFORGE_USE")?.as_ref().map(mode).transpose()?;
    let shared = ours(recipe.source_name(), "USE")?
        .as_ref()
        .map(mode)
        .transpose()?
        .filter(|(mode, _)| matches!(mode, Mode::None | Mode::System));
    let own = match (ours(&recipe.name, "USE")?, no_vendor) {
        (Some(value), _) => Some(mode(&value)?),
        (None, Some(value)) if value.to_bool()? => Some((Mode::System, format!("{}={}", value.name(), value.as_str()))),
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
        (None, None) if recipe.prefer_source => (Mode::Source, "the recipe's preference for source".to_owned()),
        (None, None) => (Mode::Auto, "the default order".to_owned()),
    })
}

/// The installation that the user named, with the variable to blame if it is unusable.
pub(super) fn folders(recipe: &Library) -> Result<Option<(Variable, Folders)>> {
    let root = theirs(recipe, Setting::Dir, "DIR")?;
    let lib = theirs(recipe, Setting::LibDir, "LIB_DIR")?;
    let include = theirs(recipe, Setting::IncludeDir, "INCLUDE_DIR")?;
    let dir = |value: &Option<Variable>| value.as_ref().map(Variable::to_dir).transpose();
    let mut folders = Folders { root: dir(&root)?, lib: dir(&lib)?, include: dir(&include)? };
    // For CMake users, NAME_DIR is PREFIX/lib/cmake/NAME.
    if let Some(cmake) = folders.root.as_ref().and_then(|root| root.parent()).filter(|parent| parent.ends_with("cmake"))
    {
        let lib = cmake.ancestors().find(|dir| ["lib", "lib64", "share"].iter().any(|name| dir.ends_with(name)));
        folders.root = lib.and_then(|lib| lib.parent()).map(ToOwned::to_owned).or(folders.root);
    }
    Ok(lib.or(root).or(include).map(|variable| (variable, folders)))
}

fn pin(recipe: &Library) -> Result<Option<&Location>> {
    let target = cargo::target()?;
    Ok(recipe.sources.iter().rev().find(|(targets, _)| wildcard(targets, &target)).map(|(_, source)| &source.0))
}

/// The user's own source, unless it is the pin itself.
pub(super) fn replacement(recipe: &Library) -> Result<Option<Location>> {
    let Some(value) = ours(recipe.source_name(), "SOURCE")? else { return Ok(None) };
    let source = user_source(&value)?;
    let same = |a: &str, b: &str| a.trim().to_lowercase().trim_start_matches("sha256:") == b;
    let is_pin = match (pin(recipe)?, &source) {
        (Some(Location::Archive(pin)), Location::Archive(user)) => same(&pin.sha256, &user.sha256),
        (Some(Location::Git(pin)), Location::Git(user)) => same(&pin.commit, &user.commit),
        (Some(Location::Directory(pin)), Location::Directory(user)) => {
            cargo::in_crate(&pin.path).canonicalize().ok() == user.path.canonicalize().ok()
        }
        _ => false,
    };
    Ok((!is_pin).then_some(source))
}

fn user_source(value: &Variable) -> Result<Location> {
    const FORMS: &str = "use a folder, PATH-OR-URL#sha256=HEX, or git+URL#COMMIT";
    let text = value.as_str();
    if let Some(rest) = text.strip_prefix("git+") {
        let (url, commit) = rest.rsplit_once('#').ok_or_else(|| value.invalid(FORMS))?;
        let commit = crate::text::parse_commit(commit).map_err(|error| value.invalid(&error.to_string()))?;
        return Ok(Location::Git(Git { from_user: true, ..Git::new(url, commit) }));
    }
    if let Some(archive) = hashed(value, text)? {
        return Ok(Location::Archive(archive));
    }
    if is_url(text) || env::typed_path(text).is_file() {
        return Err(value.invalid(&format!("an archive needs its hash, which `sha256sum` prints; {FORMS}")));
    }
    Ok(Location::Directory(Directory::new(value.to_dir()?)))
}

fn user_patch(value: &Variable, item: &str) -> Result<Patch> {
    match hashed(value, item)? {
        Some(archive) => Ok(Patch { file: PatchFile::Download(archive), strip: 1 }),
        None if is_url(item) => Err(value.invalid("a patch from a URL needs its hash: URL#sha256=HEX")),
        None => Ok(Patch::new(value.existing(item)?)),
    }
}

fn is_url(text: &str) -> bool {
    text.contains("://") && !text.starts_with("file://")
}

/// Reads `PATH-OR-URL#sha256=HEX`.
fn hashed(value: &Variable, item: &str) -> Result<Option<Archive>> {
    let Some((location, fragment)) = item.rsplit_once('#').filter(|_| !env::typed_path(item).exists()) else {
        return Ok(None);
    };
    let sha256 = crate::text::parse_sha256(fragment).map_err(|error| value.invalid(&error.to_string()))?;
    let location = if is_url(location) { location.to_owned() } else { value.existing(location)?.display().to_string() };
    Ok(Some(Archive { from_user: true, ..Archive::new(location, sha256) }))
}
