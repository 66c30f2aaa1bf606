//! Watching a build through the kernel: what its processes look up, and what they may not do.
//!
//! A seccomp filter stops each process at the system calls that take a path or an address. The result is a list of
//! [`Question`]s that the build has put to this machine. `crate::reads` stores them with their answers.

// Most hosts have no watcher, and use only a part of these types.
#![cfg_attr(
    not(all(
        target_os = "linux",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    allow(dead_code)
)]

#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[path = "linux/mod.rs"]
mod this_host;
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
#[path = "unsupported.rs"]
mod this_host;

mod observed;
pub(crate) mod tools;

pub(crate) use observed::{
    Accident, Blindness, NAMES_MARK, Observed, ProcessorUse, Question, Refusal,
};
pub(crate) use this_host::{Watcher, obstacle};

use std::path::PathBuf;

/// What a watcher must know about one build.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    /// The build's own directory, without links in its path.
    pub(crate) workspace: PathBuf,
    /// The files and directories outside it that the build may write.
    pub(crate) writable: Vec<PathBuf>,
    /// The directories that are no scratch space, even if they lie in the temporary directory.
    pub(crate) protected: Vec<PathBuf>,
    pub(crate) may_use_network: bool,
    /// The compilers that the user chose. A vendor's may need its licence server, and a cache in the home directory.
    pub(crate) compilers: Vec<PathBuf>,
    /// Whether a variable names a licence server, which then explains a compiler's connections.
    pub(crate) has_licence_server: bool,
    /// The caches that variables name for those compilers.
    pub(crate) compiler_caches: Vec<PathBuf>,
    /// The directories of the build's `PATH`.
    pub(crate) program_dirs: Vec<PathBuf>,
    /// Those of the `LD_LIBRARY_PATH` that it inherits.
    pub(crate) library_dirs: Vec<PathBuf>,
}
