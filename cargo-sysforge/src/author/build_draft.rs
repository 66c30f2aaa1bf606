//! This file describes one way to build a source, and writes it as the argument of `build_with`.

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

/// A build system with its settings. It displays as a Rust expression.
#[derive(Clone)]
pub struct BuildDraft {
    pub system: BuildSystem,
    /// The project's directory, which is empty at the top of the source.
    pub subdir: String,
    pub setters: Vec<Setter>,
}

/// One call of a setter in the recipe.
#[derive(Clone, Debug, PartialEq)]
pub enum Setter {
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

    /// Turns on an option of a CMake project.
    pub fn turn_on(option: &str) -> Self {
        Self::Other(format!(".switch({option:?}, true)"))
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
                Setter::Autoreconf => f.write_str(".autoreconf()")?,
                Setter::InSource => f.write_str(".in_source()")?,
                Setter::ArchivesOnly => f.write_str(".archives_only()")?,
                Setter::WithoutLinkageArgs => {
                    f.write_str(r#".without_args(["--enable-static", "--disable-shared"])"#)?;
                }
                Setter::CompilerFlag(_) => {}
                Setter::Other(code) => f.write_str(code)?,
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
