//! The mode in which `cargo sysforge` learns a project's recipes. The command runs the build
//! scripts, and each reports where its libraries would come from instead of building them.

use super::{cargo, env, watches};
use crate::fields::Fields;
use std::path::PathBuf;

/// Holds a [`Survey`], as [`Survey::to_text`] writes it.
pub const SURVEY_VARIABLE: &str = "SYSFORGE_INTERNAL_SURVEY";

/// What the command asks of the build scripts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    /// What to do with the remote caches.
    pub remotes: RemoteUse,
    /// The crates, as `NAME@VERSION`, that must build their libraries all the same, because another
    /// build script or a macro links them.
    pub crates_to_build: Vec<String>,
    /// The private stores in the project's target directory. A survey runs in another one.
    pub private_stores: Vec<PathBuf>,
}

/// What a survey does with the remote caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteUse {
    /// They are asked only where the answer decides which version is used.
    Leave,
    /// The survey reports which of their builds the next build would take.
    Look,
    /// Their builds are brought into the store.
    Pull,
}

impl Survey {
    /// The survey that this script runs for. It is `None` in an ordinary build.
    pub(crate) fn current() -> Option<Self> {
        watches::watch_variable(SURVEY_VARIABLE);
        let fields = Fields::parse(&env::unwatched(SURVEY_VARIABLE)?);
        let mut survey = Self {
            remotes: match fields.get("remotes") {
                Some("Look") => RemoteUse::Look,
                Some("Pull") => RemoteUse::Pull,
                _ => RemoteUse::Leave,
            },
            crates_to_build: Vec::new(),
            private_stores: Vec::new(),
        };
        for (name, value) in fields.iter() {
            match name {
                "build" => survey.crates_to_build.push(value.to_owned()),
                "private store" => survey.private_stores.push(value.into()),
                _ => {}
            }
        }
        Some(survey)
    }

    /// Whether this script's libraries must really be built.
    pub(crate) fn must_build(&self) -> bool {
        let own = format!("{}@{}", cargo::crate_name(), cargo::crate_version());
        self.crates_to_build.contains(&own)
    }

    /// The value for [`SURVEY_VARIABLE`]. It is new each time, so that Cargo runs every script.
    #[cfg(feature = "internal")]
    pub fn to_text(&self) -> String {
        let mut fields = Fields::default();
        fields.add("run", super::fs::random_name());
        fields.add("remotes", format!("{:?}", self.remotes));
        for name in &self.crates_to_build {
            fields.add("build", name);
        }
        for store in &self.private_stores {
            fields.add("private store", store.display());
        }
        fields.to_string()
    }
}
