//! The descriptions of builds, one file for each build system. They are data, like the rest of a
//! recipe. `crate::plan` turns one into steps.

mod autotools;
mod cc;
mod cmake;
mod make;
mod meson;
mod script;

pub use autotools::Autotools;
pub use cc::Cc;
pub use cmake::CMake;
pub use make::Make;
pub(crate) use make::MakeTarget;
pub use meson::Meson;
pub use script::Script;

/// Any build. [`CMake`], [`Autotools`], [`Make`], [`Meson`], [`Cc`] and [`Script`] convert into
/// one.
///
/// # Placeholders
///
/// These are replaced in the arguments, values and paths of a build. Write `{{source}}` for the
/// text `{source}`; other braces, and `${prefix}`, stay as they are.
///
/// | Placeholder | Stands for |
/// |---|---|
/// | `{source}` | the private, patched copy of the source |
/// | `{build}` | the directory in which the build runs |
/// | `{prefix}` | the directory to install into |
/// | `{prefix:NAME}` | the prefix of the dependency `NAME` |
/// | `{has:NAME}` | `1` if the build has the [optional dependency](crate::Library::optional_dependency) `NAME`, and `0` if not |
/// | `{cc}`, `{cxx}`, `{ar}` | the target's tools |
/// | `{cflags}`, `{cxxflags}`, `{ldflags}` | their flags |
/// | `{rocm}` | with the `hip` feature, ROCm in the layout of AMD's releases, for a project's `ROCM_PATH` |
/// | `{jobs}` | how many jobs to run |
///
/// As a whole argument of a command, a tool or flags placeholder becomes separate arguments.
///
/// ```
/// use sysforge::{Autotools, Build, CMake};
///
/// let build: Build = if cfg!(feature = "cmake") {
///     CMake::new().define("ZLIB_ROOT", "{prefix:zlib}").into()
/// } else {
///     Autotools::new().arg("--with-zlib={prefix:zlib}").into()
/// };
/// ```
///
/// # Paths
///
/// A setter whose name ends in `_path` takes a file or directory of this machine. A relative one
/// starts at the crate's directory, and braces in it are never taken for a placeholder.
///
/// # Confinement
///
/// On Linux, a build can write only in its own directories and to temporary files of its own, and
/// cannot use the network. `allow_write` and `allow_network` lift that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub(crate) common: Common,
    pub(crate) system: System,
}

/// The part of a description that is particular to its build system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum System {
    Autotools(Box<Autotools>),
    Cc(Box<Cc>),
    CMake(Box<CMake>),
    Make(Box<Make>),
    Meson(Box<Meson>),
    Script(Box<Script>),
}

/// What every description has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Common {
    pub(crate) subdir: Option<String>,
    pub(crate) subdir_is_optional: bool,
    /// Whether the description itself shows that C++ is compiled.
    pub(crate) has_cxx: bool,
    pub(crate) env: Vec<(String, String)>,
    /// The commands to run after the build.
    pub(crate) after: Vec<Vec<String>>,
    pub(crate) collect: Vec<Collect>,
    pub(crate) allows_network: bool,
    /// Where the build may write besides its own directories, as path placeholders.
    pub(crate) writable: Vec<String>,
}

/// Files to copy into the prefix after the build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Collect {
    pub(crate) pattern: String,
    /// A directory of the prefix.
    pub(crate) into: String,
}

/// Gives a description with a field `common` the setters that all have, and makes it a [`Build`].
macro_rules! build_system {
    ($name:ident) => {
        $crate::recipe::conditional::conditional_setters!($name);

        impl $name {
            /// A build with the defaults.
            pub fn new() -> Self {
                Self::default()
            }

            /// The directory of the source tree in which the project lives.
            pub fn subdir(mut self, dir: impl Into<String>) -> Self {
                self.common.subdir = Some(dir.into());
                self
            }

            /// Like [`subdir`](Self::subdir), but the top of the tree where there is no such
            /// directory.
            pub fn subdir_if_present(mut self, dir: impl Into<String>) -> Self {
                self.common.subdir_is_optional = true;
                self.subdir(dir)
            }

            /// A variable for every command of the build, which inherits few of the caller's.
            pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
                self.common.env.push((name.into(), value.into()));
                self
            }

            /// Calls [`env`](Self::env) for each of `variables`.
            pub fn envs(
                mut self,
                variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
            ) -> Self {
                for (name, value) in variables {
                    self = self.env(name, value);
                }
                self
            }

            /// Like [`env`](Self::env), with a [path](crate::Build#paths) as the value.
            pub fn env_path(
                self,
                name: impl Into<String>,
                path: impl AsRef<std::path::Path>,
            ) -> Self {
                self.env(name, $crate::recipe::path::path_placeholder(path.as_ref()))
            }

            /// Lets the build [use the network](crate::Build#confinement), unless the user is
            /// offline. What it gets there cannot be checked later, so such a build serves only the
            /// target directory that made it.
            pub fn allow_network(mut self) -> Self {
                self.common.allows_network = true;
                self
            }

            /// Lets the build [write](crate::Build#confinement) to this file or below this
            /// directory. That is not repeated when a stored build is used.
            pub fn allow_write(mut self, path: impl AsRef<std::path::Path>) -> Self {
                self.common
                    .writable
                    .push($crate::recipe::path::path_placeholder(path.as_ref()));
                self
            }

            /// A command to run in `{build}` after the build, without a shell.
            pub fn then_run(
                mut self,
                command: impl IntoIterator<Item = impl Into<String>>,
            ) -> Self {
                self.common.after.push($crate::text::strings(command));
                self
            }

            /// After the build, copies the files or directories that fit `pattern` into the
            /// prefix's directory `into`, with links resolved. `pattern` starts at `{build}` unless
            /// it starts with a [placeholder](crate::Build#placeholders), and may hold `*`. No
            /// match is an error.
            pub fn collect(mut self, pattern: impl Into<String>, into: impl Into<String>) -> Self {
                self.common.collect.push(super::Collect {
                    pattern: pattern.into(),
                    into: into.into(),
                });
                self
            }

            /// Calls [`collect`](Self::collect) for each of `patterns`.
            pub fn collect_all(
                mut self,
                patterns: impl IntoIterator<Item = impl Into<String>>,
                into: impl Into<String>,
            ) -> Self {
                let into = into.into();
                for pattern in patterns {
                    self = self.collect(pattern, &into);
                }
                self
            }
        }

        impl From<$name> for super::Build {
            fn from(mut build: $name) -> Self {
                Self {
                    common: std::mem::take(&mut build.common),
                    system: super::System::$name(Box::new(build)),
                }
            }
        }
    };
}

use build_system;
