//! What `cargo sysforge` needs. This is no part of the API: it may change in any release, and the
//! command depends on one exact version.

mod builds;
mod sources;

pub use crate::fetch::apt::DebianSource;
pub use crate::fetch::remote::{
    Bucket, HELPER_LOCATION_VARIABLE, HELPER_VARIABLE, Method, Pushed, Remote, Signer,
};
pub use crate::fields::Fields;
pub use crate::host::env::{EXPORTED_VARIABLE, without_exported};
pub use crate::host::events::{EVENTS_VARIABLE, Event, JOURNAL, Maker};
pub use crate::host::fs::{entry_stamp, tree_stamp};
pub use crate::host::hash::of_file as sha256_of_file;
pub use crate::host::packages::{Package, install_command};
pub use crate::host::paths::{cache_dir, resolved};
pub use crate::host::program::which;
pub use crate::host::survey::{RemoteUse, SURVEY_VARIABLE, Survey};
pub use crate::host::typed::typed_path;
pub use crate::key::Key;
pub use crate::recipe::{Cpe, without_static_suffix};
pub use crate::record::{Miss, PinRecord, Provenance, Record, SourceRecord, Unshared};
pub use crate::store::entry::{inputs, key_of, manifest};
pub use crate::store::{Item, ItemKind, Store};
pub use crate::text::{redact, split_words};
pub use builds::{lay_out_together, objection_to_signing};
pub use sources::Vendored;

use crate::error::Result;
use crate::fetch::Fetcher;
use crate::host::variable::Variable;
use crate::host::{fs, settings, tree};
use std::path::{Path, PathBuf};

/// Fetches and shares on behalf of one recorded library.
pub struct Agent {
    fetcher: Fetcher,
    name: String,
    scratch: PathBuf,
}

impl Agent {
    /// `name` is the library's name at origins. Temporary files go in `scratch`.
    pub fn new(store: &Store, name: &str, scratch: &Path) -> Result<Self> {
        Ok(Self {
            fetcher: Fetcher::new(store, name, scratch)?,
            name: name.to_owned(),
            scratch: scratch.to_owned(),
        })
    }
}

/// One error for all of `needs` that are not met.
pub fn check_needs(needs: &[crate::recipe::Need]) -> Result<()> {
    crate::probe::needs::check_all(needs)
}

/// Copies a file or a whole directory, with its links and permissions.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        tree::copy(from, to, tree::Scope::All)
    } else {
        fs::copy(from, to)
    }
}

/// A size as people type it, given under `name`.
pub fn parse_size(name: &str, text: &str) -> Result<u64> {
    Variable::new(name, text).to_size()
}

/// The SHA-256 of a text, in lower-case hex.
pub fn sha256_of_text(text: &str) -> String {
    crate::host::hash::of_bytes(text)
}

/// A variable of the user's, read as a build script reads it.
pub fn setting(name: &str) -> Result<Option<String>> {
    Ok(settings::setting(name)?.map(|value| value.as_str().to_owned()))
}
