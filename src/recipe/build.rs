//! Descriptions of builds.

use crate::text::strings;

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
/// | `{cc}`, `{cxx}`, `{ar}` | the target's tools |
/// | `{cflags}`, `{cxxflags}`, `{ldflags}` | their flags |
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub(crate) common: Common,
    pub(crate) system: System,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum System {
    CMake(CMake),
    Autotools(Autotools),
    Make(Make),
    Meson(Meson),
    Cc(Cc),
    Script(Script),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Common {
    pub(crate) subdir: Option<String>,
    pub(crate) subdir_is_optional: bool,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) after: Vec<Vec<String>>,
    pub(crate) collect: Vec<(String, String)>,
}

macro_rules! build_system {
    ($($name:ident),*) => {$(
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

            /// A command to run in `{build}` after the build, without a shell.
            pub fn then_run(mut self, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.common.after.push(strings(command));
                self
            }

            /// After the build, copies the files or folders that fit `pattern` into the prefix's
            /// folder `into`, with links resolved. `pattern` starts at `{build}` unless it starts
            /// with a [placeholder](Build#placeholders), and may hold `*`. No match is an error.
            pub fn collect(mut self, pattern: impl Into<String>, into: impl Into<String>) -> Self {
                self.common.collect.push((pattern.into(), into.into()));
                self
            }
        }

        impl From<$name> for Build {
            fn from(mut build: $name) -> Self {
                Self { common: std::mem::take(&mut build.common), system: System::$name(build) }
            }
        }
    )*};
}

build_system!(CMake, Autotools, Make, Meson, Cc, Script);

/// A CMake project, built with Ninja where it is installed and with make otherwise.
///
/// ```
/// let build = sysforge::CMake::new().define("FOO_BACKEND", "epoll").switch("BUILD_TESTING", false);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CMake {
    common: Common,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) targets: Vec<String>,
}

impl CMake {
    /// Passes `-DNAME=VALUE`, in place of any value that sysforge would give.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Defines `name` as `ON` or `OFF`.
    pub fn switch(self, name: impl Into<String>, on: bool) -> Self {
        self.define(name, if on { "ON" } else { "OFF" })
    }

    /// Builds only the named targets, and installs only if one is `install`.
    pub fn build_target(mut self, target: impl Into<String>) -> Self {
        self.targets.push(target.into());
        self
    }
}

/// A `configure` script followed by make.
///
/// ```
/// let build = sysforge::Autotools::new().autoreconf().arg("--disable-docs");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Autotools {
    common: Common,
    pub(crate) args: Vec<String>,
    pub(crate) in_source: bool,
    pub(crate) autoreconf: bool,
    pub(crate) make: Make,
}

impl Autotools {
    /// An argument for `configure`.
    pub fn arg(self, argument: impl Into<String>) -> Self {
        self.args([argument])
    }

    /// Several arguments for `configure`.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(strings(arguments));
        self
    }

    /// Configures in the source folder, for projects that cannot build elsewhere.
    pub fn in_source(mut self) -> Self {
        self.in_source = true;
        self
    }

    /// Generates `configure` first.
    pub fn autoreconf(mut self) -> Self {
        self.autoreconf = true;
        self
    }

    /// As [`Make::var`].
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.make = self.make.var(name, value);
        self
    }

    /// As [`Make::build_target`].
    pub fn build_target(self, target: impl Into<String>) -> Self {
        self.build_target_in(".", target)
    }

    /// As [`Make::build_target_in`].
    pub fn build_target_in(mut self, dir: impl Into<String>, target: impl Into<String>) -> Self {
        self.make = self.make.build_target_in(dir, target);
        self
    }
}

/// A plain Makefile, run in the source folder.
///
/// make gets `CC`, `CXX`, `AR`, `RANLIB`, `PREFIX` and `prefix` as arguments, and `CFLAGS`,
/// `CXXFLAGS` and `LDFLAGS` in its environment. `CC` and `CXX` include the flags, since many
/// Makefiles overwrite `CFLAGS`.
///
/// ```
/// let build = sysforge::Make::new().build_target("libfoo.a").collect("libfoo.a", "lib").collect("*.h", "include");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Make {
    common: Common,
    pub(crate) vars: Vec<(String, String)>,
    /// Folders and targets.
    pub(crate) targets: Vec<(String, String)>,
}

impl Make {
    /// Passes `NAME=VALUE` to make, which expands any `$` in it.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.push((name.into(), value.into()));
        self
    }

    /// Makes only the named targets, one after another, in place of the default and `install`.
    pub fn build_target(self, target: impl Into<String>) -> Self {
        self.build_target_in(".", target)
    }

    /// Like [`build_target`](Self::build_target), with `make -C dir`.
    pub fn build_target_in(mut self, dir: impl Into<String>, target: impl Into<String>) -> Self {
        self.targets.push((dir.into(), target.into()));
        self
    }
}

/// A Meson project. Wraps are never downloaded: use [`depends_on`](crate::Library::depends_on).
///
/// ```
/// let build = sysforge::Meson::new().define("tests", "false");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Meson {
    common: Common,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) targets: Vec<String>,
}

impl Meson {
    /// Passes `-Dname=value`, in place of any value that sysforge would give.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Builds only the named Ninja targets, and installs only if one is `install`.
    pub fn build_target(mut self, target: impl Into<String>) -> Self {
        self.targets.push(target.into());
        self
    }
}

/// A list of C, C++ or assembly files, compiled into the recipe's first library.
///
/// Paths start at the source folder, or at the crate's for [`Installed::link_shim`](crate::Installed::link_shim).
///
/// ```
/// let build = sysforge::Cc::new().files(["src/*.c"]).define("NO_STDIO", "1").collect("src/foo.h", "include");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Cc {
    pub(crate) common: Common,
    pub(crate) files: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) optional_flags: Vec<String>,
}

impl Cc {
    /// Source files, which may hold `*`. The extension chooses the compiler.
    pub fn files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files.extend(strings(patterns));
        self
    }

    /// A folder to search for headers.
    pub fn include(self, dir: impl Into<String>) -> Self {
        self.flag(format!("-I{}", dir.into()))
    }

    /// A macro.
    pub fn define(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.flag(format!("-D{}={}", name.into(), value.into()))
    }

    /// A flag that is left out where the target's C compiler does not know it.
    pub fn flag_if_supported(mut self, flag: impl Into<String>) -> Self {
        self.optional_flags.push(flag.into());
        self
    }

    /// Any other compiler flag.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }
}

/// Commands of the recipe's own, run in the source folder without a shell.
///
/// They find the toolchain in `CC`, `CFLAGS` and so on, and install into `{prefix}`. A command
/// named `make` shares Cargo's jobs. With no command, a script only collects files.
///
/// ```
/// let build = sysforge::Script::new()
///     .run(["./configure", "--static", "--prefix={prefix}"])
///     .run(["make", "install"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Script {
    common: Common,
    /// Folders and command lines.
    pub(crate) commands: Vec<(String, Vec<String>)>,
}

impl Script {
    /// A program and its arguments.
    pub fn run(self, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.run_in(".", command)
    }

    /// Like [`run`](Self::run), in another folder, such as `{build}`.
    pub fn run_in(mut self, dir: impl Into<String>, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.commands.push((dir.into(), strings(command)));
        self
    }
}
