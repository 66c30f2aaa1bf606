//! A CMake project.

use super::Common;
use crate::recipe::path_placeholder;
use crate::text::strings;
use std::path::Path;

/// A CMake project, built with Ninja where it is installed and with make otherwise. The arguments
/// that name the platform come from the `cmake` crate.
///
/// ```
/// let build = sysforge::CMake::new().define("FOO_BACKEND", "epoll").switch("BUILD_TESTING", false);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CMake {
    pub(super) common: Common,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) targets: Vec<String>,
    pub(crate) args: Vec<String>,
    pub(crate) generator: Option<String>,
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

    /// Calls [`define`](Self::define) for each of `defines`.
    pub fn defines(mut self, defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        for (name, value) in defines {
            self = self.define(name, value);
        }
        self
    }

    /// Calls [`switch`](Self::switch) for each of `switches`.
    pub fn switches(mut self, switches: impl IntoIterator<Item = (impl Into<String>, bool)>) -> Self {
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
