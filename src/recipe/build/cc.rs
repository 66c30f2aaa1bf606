//! A list of source files.

use super::Common;
use crate::recipe::path_placeholder;
use crate::text::strings;
use std::path::Path;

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

    /// A flag that is left out unless the compiler of each of the files' languages knows it.
    pub fn flag_if_supported(mut self, flag: impl Into<String>) -> Self {
        self.optional_flags.push(flag.into());
        self
    }

    /// Any other compiler flag.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// One source file, by its [path](super::Build#paths).
    pub fn file_path(self, path: impl AsRef<Path>) -> Self {
        self.files([path_placeholder(path.as_ref())])
    }

    /// A folder to search for headers, by its [path](super::Build#paths).
    pub fn include_path(self, dir: impl AsRef<Path>) -> Self {
        self.include(path_placeholder(dir.as_ref()))
    }

    /// Calls [`include`](Self::include) for each of `dirs`.
    pub fn includes(mut self, dirs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for dir in dirs {
            self = self.include(dir);
        }
        self
    }

    /// Calls [`define`](Self::define) for each of `defines`.
    pub fn defines(mut self, defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        for (name, value) in defines {
            self = self.define(name, value);
        }
        self
    }

    /// Calls [`flag`](Self::flag) for each of `flags`.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for flag in flags {
            self = self.flag(flag);
        }
        self
    }
}
