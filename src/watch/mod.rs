//! Watching a build through the kernel: what its processes look up, and what they may not do.
//!
//! A build runs in a fresh directory of its own, the *workspace*. A [`Watcher`] stops the build's
//! processes at each system call that takes a path or an address, and does two things with it:
//!
//! - A lookup outside the workspace becomes a [`Question`], unless [`tools`] says that it does not
//!   count. `crate::reads` stores the questions with their answers, to decide later whether the
//!   build can be reused.
//! - A write outside the workspace or a connection is refused, unless the [`Rules`] allow it.
//!
//! The result is [`Observed`]. Only Linux on x86_64 and AArch64 has a watcher, and even there a
//! container or an emulator may be an [`obstacle`].
//!
//! A compiler cache's hit must have the same read set as a miss. So ccache's direct mode is turned
//! off, and each file is preprocessed once more before sccache's server gets it.

// The hosts without a watcher use only a part of these types.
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
    /// The files and directories outside the workspace that the build may write.
    pub(crate) writable: Vec<PathBuf>,
    /// The directories that the build may not write, even if they lie in the temporary directory.
    pub(crate) protected: Vec<PathBuf>,
    pub(crate) may_use_network: bool,
    /// The compilers that the user chose. A vendor's compiler may need its licence server, and a
    /// cache in the home directory.
    pub(crate) compilers: Vec<PathBuf>,
    /// Whether a variable names a licence server, which then explains a compiler's connections.
    pub(crate) has_licence_server: bool,
    /// The cache directories that variables name for those compilers. Lookups there do not count.
    pub(crate) compiler_caches: Vec<PathBuf>,
    /// The directories of the build's `PATH`.
    pub(crate) program_dirs: Vec<PathBuf>,
    /// The directories of the `LD_LIBRARY_PATH` that the build inherits.
    pub(crate) library_dirs: Vec<PathBuf>,
}
