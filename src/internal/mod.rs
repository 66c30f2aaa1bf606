//! This module is what `cargo sysforge` uses of the library. It is no part of the API: it may
//! change in any release, and the command depends on one exact version.
//!
//! Something belongs here only if the command must do it exactly as build scripts do.

mod builds;
mod sources;
mod upkeep;

pub use crate::fetch::apt::DebianSource;
pub use crate::fetch::remote::Remote;
pub use crate::fetch::remote::bucket::{AwsAccess, AwsFile, Bucket, Method};
pub use crate::fetch::remote::helper::{HELPER_LOCATION_VARIABLE, HELPER_VARIABLE};
pub use crate::fetch::remote::helper_service::HelperAnswer;
pub use crate::fetch::remote::publish::{Pushed, Signer};
pub use crate::fields::Fields;
pub use crate::host::env::{EXPORTED_VARIABLE, without_exported};
pub use crate::host::events::{EVENTS_VARIABLE, Event, JOURNAL, Maker};
pub use crate::host::fs::{entry_stamp, tree_stamp};
pub use crate::host::packages::{Package, install_command};
pub use crate::host::paths::{cache_dir, resolved};
pub use crate::host::program::which;
pub use crate::host::survey::{RemoteUse, SURVEY_VARIABLE, Survey};
pub use crate::host::typed::typed_path;
pub use crate::key::{EntryId, Key, KeyId};
pub use crate::platform::c_library::is_c_library_header;
pub use crate::recipe::{Cpe, without_static_suffix};
pub use crate::record::{Miss, PinRecord, Provenance, Record, SourceRecord, StoredEntry, Unshared};
pub use crate::store::Store;
pub use crate::store::entry::{EntryDir, EntryManifest};
pub use crate::store::inventory::{Item, ItemId};
pub use crate::text::{redact, split_words};
pub use builds::{lay_out_together, objection_to_signing};
pub use sources::Vendored;

use crate::error::Result;
use crate::fetch::Fetcher;
use crate::host::variable::Variable;
use crate::host::{fs, settings, tree};
use crate::probe::needs;
use crate::recipe::Need;
use std::path::{Path, PathBuf};

/// Fetches, checks and shares files on behalf of one library, with the user's settings.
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

/// Fails with one error for all of `needs` that are not met.
pub fn check_needs(needs: &[Need]) -> Result<()> {
    needs::check_all(needs)
}

/// Copies a file or a whole directory, with its links and permissions.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        tree::copy(from, to, tree::Scope::All)
    } else {
        fs::copy(from, to)
    }
}

/// Reads a size in the syntax of `SYSFORGE_CACHE_SIZE`. An error calls the value `name`.
pub fn parse_size(name: &str, text: &str) -> Result<u64> {
    Variable::new(name, text).to_size()
}

/// Reads one of the user's variables as a build script does, without quotes and white space.
pub fn setting(name: &str) -> Result<Option<String>> {
    Ok(settings::setting(name)?.map(|value| value.as_str().to_owned()))
}
