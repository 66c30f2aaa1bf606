//! The build systems. Each file has one's description, which is data like the rest of a recipe, and
//! in its module `plan` the steps that the description stands for.

mod autotools;
mod cc;
mod cmake;
mod make;
#[cfg(feature = "source")]
mod makefile;
mod meson;
#[cfg(all(test, feature = "source"))]
mod plan_tests;
mod script;
#[cfg(feature = "source")]
pub(crate) mod switches;

pub use autotools::Autotools;
pub use cc::Cc;
pub use cmake::CMake;
pub use make::Make;
pub use meson::Meson;
pub use script::Script;

#[cfg(feature = "bundled")]
use crate::build::{Placeholder, Procedure, Request};
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

/// Any build. [`CMake`], [`Autotools`], [`Make`], [`Meson`], [`Cc`] and [`Script`] convert into one.
///
/// # Placeholders
///
/// These are replaced in the arguments, values and paths of a build. Write `{{source}}` for the
/// text `{source}`; other braces, and `${prefix}`, stay as they are.
///
/// | Placeholder | Stands for |
/// |---|---|
/// | `{source}` | the private, patched copy of the source |
/// | `{build}` | the folder in which the build runs |
/// | `{prefix}` | the folder to install into |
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
/// A setter whose name ends in `_path` takes a file or folder of this machine. A relative one starts
/// at the crate's folder, and braces in it are never taken for a placeholder.
///
/// # Confinement
///
/// On Linux, a build can write only in its own directories and to temporary files of its own, and cannot use the network.
/// `allow_write` and `allow_network` lift that.
#[derive(Clone, Debug)]
pub struct Build {
    pub(crate) common: Common,
    pub(crate) system: Arc<dyn System>,
}

impl PartialEq for Build {
    fn eq(&self, other: &Self) -> bool {
        // A description is plain data, which its debug form shows whole.
        self.common == other.common && format!("{:?}", self.system) == format!("{:?}", other.system)
    }
}

impl Eq for Build {}

pub(crate) trait System: Debug + Send + Sync + RefUnwindSafe {
    /// What to do. The steps' text goes into the key.
    #[cfg(feature = "bundled")]
    fn plan(&self, _request: &Request<'_>) -> crate::Result<Procedure> {
        Err(crate::error::feature_off(
            "a build system other than `Cc`",
            "source",
        ))
    }

    /// What its steps use besides the placeholders that every build has.
    #[cfg(feature = "bundled")]
    fn placeholders(&self) -> &'static [Placeholder] {
        &[]
    }

    /// What the recipe could say to keep an install in the prefix, where it has tried to write to `outside`.
    #[cfg(feature = "bundled")]
    fn install_advice(
        &self,
        _project: &std::path::Path,
        _outside: &std::path::Path,
    ) -> Option<String> {
        None
    }

    /// The files of which one must be in the project's folder.
    #[cfg(feature = "bundled")]
    fn project_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// What the recipe could say to get an archive, where the build has made only a shared library.
    #[cfg(feature = "bundled")]
    fn static_advice(&self, _project: &std::path::Path) -> Option<String> {
        None
    }
}

#[cfg(not(feature = "bundled"))]
impl<T: Debug + Send + Sync + RefUnwindSafe> System for T {}

#[cfg(all(feature = "bundled", not(feature = "source")))]
mod without_plans {
    impl super::System for super::Autotools {}
    impl super::System for super::CMake {}
    impl super::System for super::Make {}
    impl super::System for super::Meson {}
    impl super::System for super::Script {}
}

/// What every description has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Common {
    pub(crate) subdir: Option<String>,
    pub(crate) subdir_is_optional: bool,
    /// Whether the description itself shows that C++ is compiled.
    pub(crate) has_cxx: bool,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) after: Vec<Vec<String>>,
    pub(crate) collect: Vec<(String, String)>,
    pub(crate) allows_network: bool,
    /// Path placeholders.
    pub(crate) writable: Vec<String>,
}

/// Gives a description with a field `common` the setters that all have, and makes it a [`Build`].
macro_rules! build_system {
    ($name:ident) => {
        $crate::conditional::conditional_setters!($name);

        impl $name {
            /// A build with the defaults.
            pub fn new() -> Self {
                Self::default()
            }

            /// The folder of the source tree in which the project lives.
            pub fn subdir(mut self, dir: impl Into<String>) -> Self {
                self.common.subdir = Some(dir.into());
                self
            }

            /// Like [`subdir`](Self::subdir), but the top of the tree where there is no such folder.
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
                self.env(name, $crate::recipe::path_placeholder(path.as_ref()))
            }

            /// Lets the build [use the network](crate::Build#confinement), unless the user is offline. What it gets there
            /// cannot be checked later, so such a build serves only the target directory that made it.
            pub fn allow_network(mut self) -> Self {
                self.common.allows_network = true;
                self
            }

            /// Lets the build [write](crate::Build#confinement) to this file or below this directory. That is not
            /// repeated when a stored build is used.
            pub fn allow_write(mut self, path: impl AsRef<std::path::Path>) -> Self {
                self.common
                    .writable
                    .push($crate::recipe::path_placeholder(path.as_ref()));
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

            /// After the build, copies the files or folders that fit `pattern` into the prefix's
            /// folder `into`, with links resolved. `pattern` starts at `{build}` unless it starts
            /// with a [placeholder](crate::Build#placeholders), and may hold `*`. No match is an error.
            pub fn collect(mut self, pattern: impl Into<String>, into: impl Into<String>) -> Self {
                self.common.collect.push((pattern.into(), into.into()));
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

        impl From<$name> for $crate::Build {
            fn from(mut build: $name) -> Self {
                Self {
                    common: std::mem::take(&mut build.common),
                    system: std::sync::Arc::new(build),
                }
            }
        }
    };
}

use build_system;
