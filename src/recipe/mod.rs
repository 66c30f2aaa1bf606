//! Recipes: data only. Setters do no I/O and cannot fail.

mod conditional;
mod earlier;
mod flags;
mod lib_file;
mod library;
mod need;
mod patch;
mod path;
mod pin;
mod source;
mod systems;
mod toolchain;

pub use lib_file::Lib;
#[cfg(feature = "bundled")]
pub use lib_file::without_static_suffix;
pub use library::{Cpe, Library, Setting};
pub(crate) use library::{Flags, OptionalDependency};
pub use need::Need;
pub(crate) use need::Requirement;
pub use patch::Patch;
pub(crate) use patch::PatchFile;
pub(crate) use path::{PATH_PLACEHOLDER, decode_path, expand_paths, named_paths, path_placeholder};
pub use pin::Pin;

pub(crate) use conditional::conditional_setters;
pub(crate) use source::Location;
pub use source::{Archive, Directory, Git, Source};
pub use systems::{Autotools, Build, CMake, Cc, Make, Meson, Script};
pub(crate) use systems::{Collect, Common, MakeTarget, System};
pub use toolchain::Toolchain;

conditional_setters!(Library, Lib, Need, Toolchain, Pin, Archive, Git, Directory);
