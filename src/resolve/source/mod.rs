//! Steps 3 and 4 for one library: an earlier build, or a new one.

mod dependency;
mod lookup;
mod prepare;
mod produce;
#[cfg_attr(not(feature = "archive"), path = "no_remotes.rs")]
mod remotes;
mod secrets;
mod select;
mod sharing;

pub(super) use dependency::Dependency;
pub(super) use prepare::SourceBuild;
pub(super) use select::select;
