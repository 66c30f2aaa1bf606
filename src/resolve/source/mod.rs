//! A library from source: an earlier build of it, or else a new one.

mod build;
mod dependency;
mod key;
mod product;
#[cfg(feature = "archive")]
mod remotes;
mod reuse;
mod secrets;
mod select;
mod sharing;

pub(super) use build::FromSource;
pub(super) use dependency::Dependencies;
pub(super) use select::select;
