//! A CMake project.

use super::Common;
use crate::recipe::path_placeholder;
use std::path::Path;

/// A CMake project, built with Ninja where it is installed and with make otherwise.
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
        for target in targets {
            self = self.build_target(target);
        }
        self
    }
}
