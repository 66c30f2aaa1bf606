//! Compiler and linker flags for one library.

use super::{Library, path_placeholder};
use crate::text::strings;
use std::path::Path;

/// Flags for this library's build, which mean the same in every build system. Each item is one
/// argument, and may hold [placeholders](crate::Build#placeholders). They come after the user's
/// `CFLAGS` and its like, and before `SYSFORGE_NAME_CFLAGS` and its like.
///
/// ```
/// let recipe = sysforge::Library::new("foo", "1.0")
///     .cflags(["-std=gnu11", "-I{source}/compat"])
///     .ldflags(["-pthread"]);
/// ```
impl Library {
    /// Flags for the C compiler.
    pub fn cflags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.c.extend(strings(flags));
        self
    }

    /// Flags for the C++ compiler.
    pub fn cxxflags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.cxx.extend(strings(flags));
        self
    }

    /// Flags for the programs and shared libraries that the build links. They do not reach rustc.
    pub fn ldflags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.link.extend(strings(flags));
        self
    }

    /// Directories that both compilers search for headers, by their [paths](crate::Build#paths).
    pub fn include_paths(mut self, dirs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        for dir in dirs {
            let flag = format!("-I{}", path_placeholder(dir.as_ref()));
            self.flags.c.push(flag.clone());
            self.flags.cxx.push(flag);
        }
        self
    }
}
