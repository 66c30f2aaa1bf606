//! This module reads Cargo's `http.proxy` and `http.cainfo`. Whoever needs them for crates needs
//! them for sources too.

use crate::host::cargo_config;
use crate::host::command::Command;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The answer is kept, since it takes a run of git, and one build may make dozens of requests.
pub(super) fn proxy() -> Option<String> {
    static PROXY: OnceLock<Option<String>> = OnceLock::new();
    PROXY.get_or_init(find_proxy).clone()
}

fn find_proxy() -> Option<String> {
    let proxy = match cargo_config::get("http.proxy") {
        Some(setting) => setting.value,
        // Cargo falls back on this too.
        None => {
            let git = Command::fetcher("git").args(["config", "--get", "http.proxy"]);
            // Cargo looks at no repository's own configuration.
            git.dir(Path::new("/")).read().ok()?.trim().to_owned()
        }
    };
    // An empty value turns off the proxy that a file further up has set.
    if proxy.is_empty() { None } else { Some(proxy) }
}

/// The file of additional CA certificates.
pub(super) fn certificates() -> Option<PathBuf> {
    let setting = cargo_config::get("http.cainfo")?;
    Some(setting.base_dir.join(setting.value))
}
