//! This module reads what the build scripts of a project have recorded about their last runs.

use crate::files::children;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{self, Event, JOURNAL};

/// The events of one run of a build script.
pub struct Journal {
    pub crate_name: String,
    pub crate_version: String,
    /// The present path of the script's `OUT_DIR`, which may have moved since the run.
    out_dir: PathBuf,
    events: Vec<Event>,
}

impl Journal {
    /// `None` if the script does not use sysforge, or uses a release that writes other events.
    fn read(out_dir: &Path) -> Option<Self> {
        let events = Event::parse_all(&fs::read_to_string(out_dir.join(JOURNAL)).ok()?);
        let Some(Event::Started {
            crate_name,
            crate_version,
            ..
        }) = events.first()
        else {
            return None;
        };
        Some(Self {
            crate_name: crate_name.clone(),
            crate_version: crate_version.clone(),
            out_dir: internal::resolved(out_dir),
            events,
        })
    }

    /// The store in which the script keeps the builds that may not be shared, if it has one.
    pub fn private_store(&self) -> Option<PathBuf> {
        let dir = self.out_dir.join(JOURNAL).with_file_name("store");
        dir.is_dir().then_some(dir)
    }

    /// Whether both journals are from the same version of the same crate.
    pub fn is_of_same_crate(&self, other: &Self) -> bool {
        self.crate_name == other.crate_name && self.crate_version == other.crate_version
    }

    /// The script's warnings, without repeats.
    pub fn warnings(&self) -> Vec<&str> {
        self.texts(|event| match event {
            Event::Warning(text) => Some(text),
            _ => None,
        })
    }

    /// What the script has noted without having Cargo print a warning, without repeats.
    pub fn remarks(&self) -> Vec<&str> {
        self.texts(|event| match event {
            Event::Remark(text) => Some(text),
            _ => None,
        })
    }

    /// For each library, which version the script took, from where, and why.
    pub fn accounts(&self) -> Vec<&str> {
        self.texts(|event| match event {
            Event::Account(text) => Some(text),
            _ => None,
        })
    }

    fn texts(&self, text_of: fn(&Event) -> Option<&String>) -> Vec<&str> {
        let mut texts = Vec::new();
        for text in self.events.iter().filter_map(text_of) {
            if !texts.contains(&text.as_str()) {
                texts.push(text.as_str());
            }
        }
        texts
    }

    /// Describes the first thing that differs from what the script saw.
    pub fn first_change(&self) -> Option<String> {
        for event in &self.events {
            match event {
                Event::Started { out_dir, .. } if *out_dir != self.out_dir => {
                    return Some(format!(
                        "its directory has moved from {}",
                        out_dir.display()
                    ));
                }
                Event::FoundProgram { name, path } => {
                    if let Some(now) = internal::which(name)
                        && internal::resolved(&now) != internal::resolved(path)
                    {
                        let now = now.display();
                        let was = path.display();
                        return Some(format!("`{name}` is now {now}, and was {was}"));
                    }
                }
                _ => {}
            }
        }
        // Files come last, since one of the changes above would also explain why they differ.
        for event in &self.events {
            let changed = match event {
                Event::LookedAt { path, stamp } if internal::entry_stamp(path) != *stamp => path,
                Event::ReadTree { path, stamp } if internal::tree_stamp(path) != *stamp => path,
                _ => continue,
            };
            return Some(format!("{} has changed", changed.display()));
        }
        None
    }
}

/// A build script that uses sysforge, and that a run of Cargo has run or found up to date.
pub struct ScriptRun {
    pub package_id: String,
    pub journal: Journal,
}

impl ScriptRun {
    /// Whether the crate is a path dependency. Cargo shows the warnings of no other scripts.
    pub fn is_local(&self) -> bool {
        self.package_id.starts_with("path+")
    }
}

/// What one of Cargo's JSON messages says about a build script that uses sysforge.
pub enum ScriptMessage {
    Ran(ScriptRun),
    /// The script uses a release of sysforge whose journal this command does not understand.
    OtherRelease {
        package_id: String,
    },
}

impl ScriptMessage {
    /// The result is `None` if the message is about anything else.
    pub fn parse(line: &str) -> Option<Self> {
        let message: Value = serde_json::from_str(line).ok()?;
        let package_id = message["package_id"].as_str()?.to_owned();
        let out_dir = Path::new(message["out_dir"].as_str()?);
        match Journal::read(out_dir) {
            Some(journal) => Some(Self::Ran(ScriptRun {
                package_id,
                journal,
            })),
            None if out_dir.join(JOURNAL).exists() => Some(Self::OtherRelease { package_id }),
            None => None,
        }
    }
}

/// The journal of each crate's latest run in a target directory.
pub fn latest_journals(target_dir: &Path) -> Vec<Journal> {
    // A profile's directory is at the top, or in the directory of a target.
    let mut profiles = children(target_dir);
    for dir in children(target_dir) {
        profiles.append(&mut children(&dir));
    }
    let mut out_dirs = Vec::new();
    for profile in profiles {
        for dir in children(&profile.join("build")) {
            // Cargo has two layouts: `build/CRATE-HASH/out` and `build/CRATE/HASH/out`.
            out_dirs.push(dir.join("out"));
            out_dirs.extend(children(&dir).iter().map(|unit| unit.join("out")));
        }
    }
    out_dirs.sort_by_cached_key(|dir| dir.join(JOURNAL).metadata().ok()?.modified().ok());
    let mut by_crate = BTreeMap::new();
    for dir in out_dirs {
        if let Some(journal) = Journal::read(&dir) {
            by_crate.insert(
                (journal.crate_name.clone(), journal.crate_version.clone()),
                journal,
            );
        }
    }
    by_crate.into_values().collect()
}
