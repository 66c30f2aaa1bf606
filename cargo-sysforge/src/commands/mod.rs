//! Each subcommand has a file here. The doc comments on its arguments are its `--help` text.

pub mod build;
pub mod clean;
mod cpack;
pub mod doctor;
pub mod env;
pub mod exec;
pub mod explain;
pub mod gc;
pub mod key;
pub mod list;
pub mod new;
pub mod package;
pub mod pin;
pub mod pull;
pub mod push;
pub mod sbom;
pub mod update;
pub mod vendor;
pub mod verify;
