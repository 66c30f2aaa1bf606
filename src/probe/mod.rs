//! Finding an installation, and checking that it is usable.

pub(crate) mod dep_crate;
mod fit;
mod flags;
mod listed;
mod locate;
pub(crate) mod needs;
pub(crate) mod pc;
pub(crate) mod prefix;
mod requirements;
pub(crate) mod system;
pub(crate) mod vcpkg;

pub(crate) use listed::provided_by_dependency;
pub(crate) use locate::Linkage;
pub(crate) use requirements::unchecked_range;
