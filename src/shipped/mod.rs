//! The sets of bindings that a crate ships, and the proof that one of them fits a library's
//! headers.
//!
//! A set is `SERIES/STEM.rs`, `STEM.checks.c` and `STEM.inline.c`. A set for one target is in
//! `SERIES/TARGET`. The first lines of the checks say what the set was made from, so it can be
//! proven while a library is probed, before the script has described its bindings.

pub(crate) mod declarations;
pub(crate) mod label;
mod literals;
pub(crate) mod prove;
#[cfg(feature = "bundled")]
mod required;
mod set;
mod versions;

#[cfg(feature = "bundled")]
pub(crate) use required::check_required;
#[cfg(feature = "bindgen")]
pub(crate) use set::PARTS;
pub(crate) use set::{Fit, Set, Shelf};
