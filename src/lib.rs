//! Find a native library, or fetch, patch and build it once per machine, from `build.rs`.
//!
//! # A recipe
//!
//! Say that a crate wraps utf8proc. Its build script describes the library, and links it:
//!
//! ```no_run
//! use sysforge::{Archive, Bindings, CMake, Library};
//!
//! const URL: &str = "https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.8.0.tar.gz";
//! const SHA256: &str = "a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc";
//!
//! fn main() -> sysforge::Result<()> {
//!     let lib = Library::new("utf8proc", "2.8.0")
//!         .license("MIT")
//!         .pkg_config("libutf8proc >= 2.6")
//!         .source(Archive::new(URL, SHA256).debian("utf8proc", "bookworm"))
//!         .build_with(CMake::new())
//!         .libs(["utf8proc"])
//!         .prefer_source(cfg!(feature = "vendored"))
//!         .link()?;
//!     Bindings::new(&lib)
//!         .header("utf8proc.h")
//!         .allow("utf8proc_.*|UTF8PROC_.*")
//!         .generate(cfg!(feature = "bindgen"))
//!         .write("bindings.rs")
//! }
//! ```
//!
//! # What happens
//!
//! [`Library::link`] takes an installed copy if one will do. Otherwise it fetches the archive,
//! checks its hash, and has CMake build it with the target's compiler. That build is kept outside
//! the target directory, so `cargo clean`, `--release`, clippy and other projects reuse it. If
//! nothing works, the error lists each attempt and its fix.
//!
//! [`Bindings`] then copies the Rust declarations that the crate ships, after having the C compiler
//! prove them against the header in use, so users need no libclang.
//!
//! The crate's users can choose with variables such as `UTF8PROC_DIR`, for which the recipe needs
//! no line. The manual in the repository's `docs` directory describes those, starting with
//! `users.md`.
//!
//! # Going further
//!
//! - Sources are an [`Archive`], a [`Git`] commit or a [`Directory`], with any [`Patch`]es. A
//!   [`Pin`] keeps an earlier version for machines that have only that.
//! - Builds are [`CMake`], [`Autotools`], [`Make`], [`Meson`], [`Cc`] or a [`Script`].
//! - [`Library::depends_on`] and [`link_all`] build a graph of libraries side by side.
//! - A [`Need`] names a tool, header or target; a [`Toolchain`] sets sanitizers, LTO and the like.
//! - [`Installed`] says where everything is, reads its constants, and compiles a C shim against it.
//! - [`target`], [`feature`] and [`var`] say what is being built, and for what.
//!
//! # Features
//!
//! Features only add capability. Every recipe compiles under all of them, and a step whose
//! feature is off fails with that feature's name.
//!
//! | Feature | Adds |
//! |---|---|
//! | none | installed libraries and shipped bindings |
//! | `bundled` | [`Cc`] builds of a [`Directory`], and the store |
//! | `source` | `bundled`, and every build system, patches and git |
//! | `archive` | `source`, and tar and gzip from directories and apt |
//! | `curl` | `archive`, and HTTP and HTTPS through the system's curl |
//! | `download` (default) | `archive`, and HTTP and HTTPS with no other program |
//! | `xz`, `bzip2`, `zstd`, `zip` | that archive format |
//! | `bindgen` | generating bindings |
//! | `hip` | finding ROCm, and linking GPU code |
//! | `vcpkg` (default) | vcpkg's libraries in a cross build for MSVC; a Windows host always has them |
//!
//! Linux, Windows, macOS and others are targets and hosts. `docs/platforms.md` says how far each
//! was tested.

#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

// The modules are layers: each uses only those before it. `tests/it/layers.rs` checks that.
// `docs/architecture.md` gives each layer's job, and explains the words that they share.
//
// The lower layers offer what any feature needs, so with fewer features some of it goes unused.
// That is allowed for each such module as a whole, in place of a `cfg` on each of its items.

#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod text;

#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod error;

mod digest;
#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod fields;
mod version;

#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod host;
#[allow(missing_docs)] // It is public only through `internal`.
#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod key;

#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod recipe;

#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod platform;
#[allow(missing_docs)] // It is public only through `internal`.
mod record;

mod installed;
#[cfg(feature = "bundled")]
#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod store;
#[cfg(feature = "bundled")]
mod watch;

#[cfg(feature = "bundled")]
#[cfg_attr(not(feature = "internal"), allow(dead_code, unused_imports))]
mod fetch;
mod probe;
mod shipped;

mod link;
#[cfg(feature = "bundled")]
mod plan;
#[cfg(feature = "hip")]
mod rocm;

#[cfg(feature = "bundled")]
mod build;

#[cfg(feature = "bundled")]
mod reads;

mod resolve;

mod script;

mod bindings;
#[cfg(feature = "hip")]
pub mod hip;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod internal;

pub use bindings::{Bindings, EnumStyle, LoadFailure};
pub use error::{Error, ErrorKind, Result};
pub use host::cargo::feature;
pub use host::directives::{metadata, rustc_env, warn};
pub use host::settings::{first_var, var};
pub use host::variable::Variable;
pub use installed::{Installed, Obtained};
pub use link::rpath;
pub use platform::target::{Target, target};
pub use recipe::{
    Archive, Directory, Git, Lib, Library, Need, Patch, Pin, Setting, Source, Toolchain,
};
pub use recipe::{Autotools, Build, CMake, Cc, Make, Meson, Script};
pub use script::{link_all, resolve_all};
