//! Writing a -sys crate: looking at a source, building it, and looking at what that installs.

pub mod api;
pub mod draft;
pub mod edit;
pub mod files;
pub mod identity;
pub mod libraries;
pub mod licence;
mod options;
pub mod search;
pub mod shim;
pub mod source;
mod switches;
mod systems;
pub mod tools;
pub mod tree;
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
