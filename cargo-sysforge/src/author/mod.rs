//! This module writes a -sys crate. It looks at a source, builds it, and looks at what that
//! installs.
//!
//! The helper does only what a recipe says. All guessing happens here, and each guess is written
//! into the recipe, where its author can see and change it.

pub mod api;
pub mod archives;
mod build_draft;
mod dependency;
pub mod draft;
pub mod edit;
pub mod failure;
pub mod files;
pub mod handover;
pub mod identity;
pub mod installation;
pub mod licence;
pub mod maker;
mod manifest;
mod needs;
mod options;
mod readme;
pub mod request;
pub mod search;
pub mod shim;
mod sought;
pub mod source;
pub mod supply;
mod symbols;
mod systems;
mod target_search;
pub mod targets;
pub mod tools;
pub mod tree;
pub mod variants;
pub mod workbench;

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($pattern).expect("the pattern is a constant")
        });
        &*COMPILED
    }};
}

pub(crate) use pattern;
