//! This file describes one way to build a source, and writes it as the argument of `build_with`.

use super::options::part_about;
use super::sought::Sought;
use std::fmt;

/// A build system. Each variant has the name of sysforge's type for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildSystem {
    CMake,
    Autotools,
    Meson,
    Make,
    Cc,
}

/// A build system with its settings. It displays as the Rust expression for the default features.
#[derive(Clone)]
pub struct BuildDraft {
    pub system: BuildSystem,
    /// The project's directory, which is empty at the top of the source.
    pub subdir: String,
    pub setters: Vec<Setter>,
    /// The options that become Cargo features. `setters` says which of them are on by default.
    pub parts: Vec<Part>,
    /// The setters that are only for one target, each with its triple.
    pub for_targets: Vec<(String, Setter)>,
}

/// An optional part of the library.
#[derive(Clone)]
pub struct Part {
    pub feature: String,
    /// The project's name for its option, and what it says about that.
    pub option: String,
    pub description: String,
    /// Whether the project has the part unless it is told otherwise, if that is known.
    pub by_default: Option<bool>,
    /// Whether the project says outright that the part is on.
    pub is_stated: bool,
    pub include: Setter,
    pub exclude: Setter,
    pub needs: Option<Sought>,
}

/// One call of a setter in the recipe.
#[derive(Clone, Debug, PartialEq)]
pub enum Setter {
    /// An option of a CMake project.
    TurnOn(String),
    /// An option of a CMake project. All of these are written as one call.
    TurnOff(String),
    /// An argument for `configure`. All of these are written as one call.
    Arg(String),
    Autoreconf,
    InSource,
    ArchivesOnly,
    /// Keeps `--enable-static` and `--disable-shared` from a `configure` that does not know them.
    WithoutLinkageArgs,
    /// A flag for the compiler. Its setter belongs to `Library`, and not to the build system.
    CompilerFlag(&'static str),
    /// Any other call, as Rust code that starts with the dot.
    Other(String),
}

impl Setter {
    /// A call whose arguments are all strings.
    pub fn call(name: &str, arguments: &[&str]) -> Self {
        let literals: Vec<String> = arguments.iter().map(|text| format!("{text:?}")).collect();
        Self::Other(format!(".{name}({})", literals.join(", ")))
    }

    /// The setter as a call of its own.
    fn code(&self) -> String {
        match self {
            Self::TurnOn(name) => format!(".switch({name:?}, true)"),
            Self::TurnOff(name) => format!(".switch({name:?}, false)"),
            Self::Arg(argument) => format!(".arg({argument:?})"),
            Self::Autoreconf => ".autoreconf()".to_owned(),
            Self::InSource => ".in_source()".to_owned(),
            Self::ArchivesOnly => ".archives_only()".to_owned(),
            Self::WithoutLinkageArgs => {
                r#".without_args(["--enable-static", "--disable-shared"])"#.to_owned()
            }
            Self::CompilerFlag(_) => String::new(),
            Self::Other(code) => code.clone(),
        }
    }

    /// The calls that make `target`, and take `archive` from where the build leaves it.
    pub fn collect_archive(target: &str, archive: &str) -> [Self; 2] {
        [
            Self::call("build_target", &[target]),
            Self::call("collect", &[archive, "lib"]),
        ]
    }
}

impl BuildDraft {
    pub fn new(system: BuildSystem, subdir: &str) -> Self {
        Self {
            system,
            subdir: subdir.to_owned(),
            setters: Vec::new(),
            parts: Vec::new(),
            for_targets: Vec::new(),
        }
    }

    pub fn has(&self, setter: &Setter) -> bool {
        self.setters.contains(setter)
    }

    /// A copy that also has `setters`.
    pub fn with(&self, setters: &[Setter]) -> Self {
        let mut copy = self.clone();
        copy.setters.extend_from_slice(setters);
        copy
    }

    /// A copy that lacks `setter`.
    pub fn without(&self, setter: &Setter) -> Self {
        let mut copy = self.clone();
        copy.setters.retain(|other| other != setter);
        copy
    }

    /// Those of `setters` that this build does not have yet.
    pub fn lacking(&self, mut setters: Vec<Setter>) -> Vec<Setter> {
        setters.retain(|setter| !self.has(setter));
        setters
    }

    /// Whether `part` is on by default. `None` leaves that to the project.
    pub fn state_of(&self, part: &Part) -> Option<bool> {
        if self.has(&part.exclude) {
            Some(false)
        } else if self.has(&part.include) {
            Some(true)
        } else {
            part.by_default
        }
    }

    /// Whether the part that needs the library `name` is off by default.
    pub fn goes_without(&self, name: &str) -> bool {
        part_about(&self.parts, name)
            .is_some_and(|index| self.state_of(&self.parts[index]) == Some(false))
    }

    /// Makes a part be on or off by default.
    pub fn turn(&mut self, part: &Part, is_on: bool) {
        self.setters
            .retain(|setter| *setter != part.include && *setter != part.exclude);
        if part.by_default != Some(is_on) {
            let setter = if is_on { &part.include } else { &part.exclude };
            self.setters.push(setter.clone());
        }
    }

    /// The argument of `build_with`, in which each part follows its feature.
    pub fn expression(&self) -> String {
        let mut fixed = self.clone();
        let mut following = String::new();
        for part in &self.parts {
            fixed = fixed.without(&part.include).without(&part.exclude);
            let is_on = format!("cfg!(feature = {:?})", part.feature);
            let state = self.state_of(part);
            match (&part.include, state) {
                (Setter::TurnOn(name), Some(_)) => {
                    following += &format!(".switch({name:?}, {is_on})")
                }
                (Setter::TurnOff(name), Some(_)) => {
                    following += &format!(".switch({name:?}, !{is_on})")
                }
                // Where the project's default is right, it is left to the project. But a user who
                // asks for a part should get an error if its library is missing.
                _ => {
                    if part.by_default != Some(true) || part.needs.is_some() && state == Some(false)
                    {
                        following += &format!(".when({is_on}, |b| b{})", part.include.code());
                    }
                    if part.by_default != Some(false) && state.is_some() {
                        following += &format!(".when(!{is_on}, |b| b{})", part.exclude.code());
                    }
                }
            }
        }
        for (triple, setter) in &self.for_targets {
            following += &format!(
                ".when(target.triple() == {triple:?}, |b| b{})",
                setter.code()
            );
        }
        format!("{fixed}{following}")
    }

    /// The call on `Library` that adds the compiler's flags. It is empty if there are none.
    pub fn flags_call(&self, is_cxx: bool) -> String {
        let mut flags = Vec::new();
        for setter in &self.setters {
            if let Setter::CompilerFlag(flag) = setter {
                flags.push(flag);
            }
        }
        if flags.is_empty() {
            return String::new();
        }
        let name = if is_cxx { "cxxflags" } else { "cflags" };
        format!(".{name}({flags:?})")
    }
}

impl fmt::Display for BuildDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}::new()", self.system)?;
        if !self.subdir.is_empty() {
            write!(f, ".subdir({:?})", self.subdir)?;
        }
        let mut turned_off = Vec::new();
        let mut arguments = Vec::new();
        for setter in &self.setters {
            match setter {
                Setter::TurnOff(name) => turned_off.push(name),
                Setter::Arg(argument) => arguments.push(argument),
                other => f.write_str(&other.code())?,
            }
        }
        if !turned_off.is_empty() {
            write!(f, ".turn_off({turned_off:?})")?;
        }
        match arguments[..] {
            [] => Ok(()),
            [argument] => write!(f, ".arg({argument:?})"),
            _ => write!(f, ".args({arguments:?})"),
        }
    }
}
