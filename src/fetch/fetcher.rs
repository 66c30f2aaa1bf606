//! A [`Fetcher`] holds the user's settings for fetching: which origins may be asked, and within
//! which limits.

use super::is_http;
use super::limits::Limits;
use crate::error::Result;
use crate::host::{settings, typed, watches};
use crate::store::Store;
use std::path::{Path, PathBuf};

/// One item of `SYSFORGE_ORIGINS`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    Directory {
        path: PathBuf,
        /// What to add to the message that the directory is missing, if its path was relative.
        hint: &'static str,
    },
    /// A server that is laid out like a directory, by its base URL.
    Server(String),
    Apt,
    /// The addresses in the recipe.
    Upstream,
}

impl Origin {
    fn parse(item: &str) -> Self {
        match item.to_ascii_lowercase().as_str() {
            "apt" => Self::Apt,
            "upstream" => Self::Upstream,
            _ if is_http(item) => Self::Server(item.trim_end_matches('/').to_owned()),
            _ => Self::Directory {
                path: typed::typed_path(item),
                hint: typed::relative_hint(item),
            },
        }
    }

    /// The origins in the order in which they are asked.
    fn listed() -> Result<Vec<Self>> {
        let Some(variable) = settings::setting("SYSFORGE_ORIGINS")? else {
            return Ok(vec![Self::Upstream, Self::Apt]);
        };
        let mut origins = Vec::new();
        for item in variable.to_locations(&["apt", "upstream"]) {
            origins.push(Self::parse(&item));
        }
        Ok(origins)
    }
}

/// Fetches for one library.
#[derive(Clone)]
pub(crate) struct Fetcher {
    pub(super) store: Store,
    pub(super) library: String,
    /// Where temporary files go.
    pub(super) state_dir: PathBuf,
    pub(super) origins: Vec<Origin>,
    pub(super) limits: Limits,
}

impl Fetcher {
    pub(crate) fn new(store: &Store, library: &str, state_dir: &Path) -> Result<Self> {
        Ok(Self {
            store: store.clone(),
            library: library.to_owned(),
            state_dir: state_dir.to_owned(),
            origins: Origin::listed()?,
            limits: Limits::read()?,
        })
    }

    /// A fetcher that ignores offline mode, for a command whose whole purpose is to reach a server.
    pub(crate) fn online(&self) -> Self {
        let mut fetcher = self.clone();
        fetcher.limits.offline = false;
        fetcher
    }

    /// A fetcher that ignores `SYSFORGE_ORIGINS`, for an address that the user has just typed.
    pub(crate) fn only_upstream(&self) -> Self {
        let mut fetcher = self.clone();
        fetcher.origins = vec![Origin::Upstream];
        fetcher
    }

    /// Has Cargo run the script again when `cargo sysforge vendor` adds files of this library to a
    /// directory among the origins.
    pub(crate) fn watch_dirs(&self) {
        for origin in &self.origins {
            if let Origin::Directory { path, .. } = origin {
                watches::watch_path(&path.join(&self.library));
                // The library may have no directory yet, and this file is written each time.
                watches::watch_path(&path.join("sysforge-vendor.txt"));
            }
        }
    }

    /// Whether it is certain that fetching will not use the network.
    pub(crate) fn stays_on_this_machine(&self) -> bool {
        let is_directory = |origin: &Origin| matches!(origin, Origin::Directory { .. });
        !cfg!(feature = "source") || self.limits.offline || self.origins.iter().all(is_directory)
    }

    /// Whether the addresses in a recipe may be contacted.
    pub(super) fn may_reach_upstream(&self) -> bool {
        !self.limits.offline && self.origins.contains(&Origin::Upstream)
    }
}
