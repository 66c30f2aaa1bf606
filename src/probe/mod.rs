//! Finds an installation of a library, and checks that it is usable.
//!
//! `system`, `prefix` and `vcpkg` each work out the directories of one kind of installation, and
//! hand them to `locate`. That chooses the exact files, adds what `.pc` files list (`listed`), and
//! checks the result against the target (`fit`) and the recipe (`requirements`). `dep_crate` only
//! checks, because the other crate has chosen the files. `modules` finds directories for `prefix` in
//! the user's search paths.

pub(crate) mod all_static;
pub(crate) mod dep_crate;
mod fit;
mod flags;
mod listed;
mod locate;
mod lookup;
pub(crate) mod modules;
pub(crate) mod needs;
pub(crate) mod pc;
mod pc_graph;
mod pkg_config;
pub(crate) mod prefix;
mod requirements;
pub(crate) mod system;
pub(crate) mod vcpkg;

pub(crate) use listed::provided_by_dependency;
pub(crate) use locate::Linkage;
#[cfg(feature = "hip")]
pub(crate) use lookup::lib_dirs_below;
pub(crate) use requirements::unchecked_range;
