//! A Meson project.

use super::Common;
use crate::recipe::path::path_placeholder;
use crate::text::strings;
use std::path::Path;

/// A Meson project. Wraps are never downloaded: use [`depends_on`](crate::Library::depends_on).
///
/// ```
/// let build = sysforge::Meson::new().define("tests", "false");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Meson {
    pub(crate) common: Common,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) targets: Vec<String>,
}

super::build_system!(Meson);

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
