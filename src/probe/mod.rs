//! Finding an installation, and checking that it is usable.

pub(crate) mod dep_crate;
mod locate;
pub(crate) mod needs;
mod pc;
pub(crate) mod prefix;
pub(crate) mod system;

pub(crate) use locate::Linkage;
