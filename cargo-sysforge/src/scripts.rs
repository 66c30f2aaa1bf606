//! What the build scripts of a project have recorded about their last runs.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{JOURNAL, Journal};

/// A build script that uses sysforge, and that a run of Cargo has run or found up to date.
pub struct Script {
    pub package_id: String,
    pub journal: Journal,
}

impl Script {
    /// Reads one of Cargo's JSON messages.
    pub fn in_message(line: &str) -> Option<Self> {
        let message: Value = serde_json::from_str(line).ok()?;
        let journal = Journal::read(Path::new(message["out_dir"].as_str()?))?;
        Some(Self {
            package_id: message["package_id"].as_str()?.to_owned(),
            journal,
        })
    }

    /// Whether Cargo shows its warnings, as it does only for a path dependency.
    pub fn is_local(&self) -> bool {
        self.package_id.starts_with("path+")
    }
}

/// The journal of each crate's latest run in a target folder.
pub fn latest_journals(target_dir: &Path) -> Vec<Journal> {
    let children = |dir: &Path| -> Vec<PathBuf> {
        fs::read_dir(dir)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect()
    };
    // A profile's folder is at the top, or in a target's.
    let top = children(target_dir);
    let profiles = top.iter().flat_map(|dir| children(dir)).chain(top.clone());
    let mut out_dirs: Vec<PathBuf> = profiles
        .flat_map(|dir| children(&dir.join("build")))
        .map(|dir| dir.join("out"))
        .collect();
    out_dirs.sort_by_cached_key(|dir| {
        dir.join(JOURNAL)
            .metadata()
            .and_then(|found| found.modified())
            .ok()
    });
    let journals = out_dirs.iter().filter_map(|dir| Journal::read(dir));
    let by_crate: BTreeMap<String, Journal> = journals
        .map(|journal| {
            (
                format!("{} {}", journal.crate_name(), journal.crate_version()),
                journal,
            )
        })
        .collect();
    by_crate.into_values().collect()
}
