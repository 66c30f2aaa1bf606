//! A CMake project.

use super::Common;
use crate::recipe::path::path_placeholder;
use crate::text::strings;
use std::path::Path;

/// A CMake project, built with Ninja or make, whichever can keep to Cargo's job limit. The
/// arguments that name another platform come from the `cmake` crate, as does the generator on
/// Windows without Ninja.
///
/// Ninja before 1.13, and any Ninja on macOS, cannot share Cargo's jobs while it runs. It gets
/// those that are free when it starts. If some are taken and make is installed, make is used
/// instead.
///
/// The project's own options keep their defaults. Of CMake's standard ones, `BUILD_SHARED_LIBS`
/// follows the kind of link, and `BUILD_TESTING` is off.
///
/// ```
/// let build = sysforge::CMake::new()
///     .define("FOO_BACKEND", "epoll")
///     .turn_off(["FOO_DOCS", "FOO_TOOLS"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CMake {
    pub(crate) common: Common,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) static_switches: Vec<String>,
    pub(crate) shared_switches: Vec<String>,
    pub(crate) targets: Vec<String>,
    pub(crate) archives_only: bool,
    pub(crate) args: Vec<String>,
    pub(crate) generator: Option<String>,
}

super::build_system!(CMake);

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

    /// Defines each of `names` as `OFF`.
    pub fn turn_off(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.switches(names.into_iter().map(|name| (name, false)))
    }

    /// An option that is on for a static link and off for a dynamic one, in a project that ignores
    /// `BUILD_SHARED_LIBS`.
    pub fn static_switch(mut self, name: impl Into<String>) -> Self {
        self.static_switches.push(name.into());
        self
    }

    /// An option that is on for a dynamic link and off for a static one.
    pub fn shared_switch(mut self, name: impl Into<String>) -> Self {
        self.shared_switches.push(name.into());
        self
    }

    /// Any other argument for the configure step, such as `-Wno-dev` or `-C`.
    pub fn arg(self, argument: impl Into<String>) -> Self {
        self.args([argument])
    }

    /// Several arguments for the configure step.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(strings(arguments));
        self
    }

    /// The generator, for a project that works with only one. It comes before `CMAKE_GENERATOR`.
    pub fn generator(mut self, name: impl Into<String>) -> Self {
        self.generator = Some(name.into());
        self
    }

    /// Builds only the named targets, and installs only if one is `install`.
    pub fn build_target(mut self, target: impl Into<String>) -> Self {
        self.targets.push(target.into());
        self
    }

    /// For a static link, builds only the static libraries, in a project that has no option against
    /// its shared ones or its programs.
    ///
    /// All else is installed as usual. A CMake package that the project exports may then name files
    /// that are missing.
    pub fn archives_only(mut self) -> Self {
        self.archives_only = true;
        self
    }

    /// Calls [`define`](Self::define) for each of `defines`.
    pub fn defines(
        mut self,
        defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        for (name, value) in defines {
            self = self.define(name, value);
        }
        self
    }

    /// Calls [`switch`](Self::switch) for each of `switches`.
    pub fn switches(
        mut self,
        switches: impl IntoIterator<Item = (impl Into<String>, bool)>,
    ) -> Self {
        for (name, on) in switches {
            self = self.switch(name, on);
        }
        self
    }

    /// Like [`define`](Self::define), with a [path](super::Build#paths) as the value.
    pub fn define_path(self, name: impl Into<String>, path: impl AsRef<Path>) -> Self {
        self.define(name, path_placeholder(path.as_ref()))
    }

    /// Calls [`build_target`](Self::build_target) for each of `targets`.
    pub fn build_targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.targets.extend(strings(targets));
        self
    }
}
