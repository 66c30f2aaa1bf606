//! A list of source files.

use super::Common;
use crate::recipe::path::path_placeholder;
use crate::text::{is_cxx_source, strings};
use std::path::Path;

/// A list of C, C++ or assembly files, compiled into the recipe's first library.
///
/// Paths start at the source directory, or at the crate's for
/// [`Installed::link_shim`](crate::Installed::link_shim).
///
/// ```
/// let build = sysforge::Cc::new()
///     .files(["src/*.c"])
///     .define("NO_STDIO", "1")
///     .collect("src/foo.h", "include");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Cc {
    pub(crate) common: Common,
    pub(crate) files: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) optional_flags: Vec<String>,
    pub(crate) excluded: Vec<String>,
    pub(crate) file_flags: Vec<FileFlags>,
    pub(crate) pc_module: Option<String>,
}

/// What [`Cc::flags_for`] was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileFlags {
    pub(crate) pattern: String,
    pub(crate) flags: Vec<String>,
}

super::build_system!(Cc);

impl Cc {
    /// Source files. `*` stands for any text in a name, and `**` for any number of directories.
    /// The extension chooses the compiler, and C++ files make the library
    /// [C++](crate::Library::cxx).
    pub fn files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files.extend(strings(patterns));
        self.common.has_cxx = self.files.iter().any(|file| is_cxx_source(Path::new(file)));
        self
    }

    /// Leaves out the files that fit `patterns`, and all in the directories that do.
    pub fn exclude(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.excluded.extend(strings(patterns));
        self
    }

    /// Flags for the files that fit `pattern` alone, such as `-mavx2`. They come after the others.
    pub fn flags_for(
        mut self,
        pattern: impl Into<String>,
        flags: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.file_flags.push(FileFlags {
            pattern: pattern.into(),
            flags: strings(flags),
        });
        self
    }

    /// Installs `MODULE.pc`, through which the builds of other libraries find this one.
    pub fn write_pc(mut self, module: impl Into<String>) -> Self {
        self.pc_module = Some(module.into());
        self
    }

    /// A directory to search for headers.
    pub fn include(self, dir: impl Into<String>) -> Self {
        self.flag(format!("-I{}", dir.into()))
    }

    /// A macro.
    pub fn define(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.flag(format!("-D{}={}", name.into(), value.into()))
    }

    /// A macro without a value, as `-DNAME` gives.
    pub fn defined(self, name: impl Into<String>) -> Self {
        self.flag(format!("-D{}", name.into()))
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

    /// A directory to search for headers, by its [path](super::Build#paths).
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
    pub fn defines(
        mut self,
        defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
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
