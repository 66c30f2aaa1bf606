//! A record is what a build script tells `cargo sysforge` about one library. Scripts only write
//! records, and only the command reads them.

#[cfg(any(test, feature = "internal"))]
mod queries;
#[cfg(any(test, feature = "internal"))]
mod read;
mod write;

use crate::host::packages::Package;
use crate::key::{EntryId, Key};
use crate::recipe::{Archive, Cpe, Git};
use std::path::PathBuf;

/// One library of one crate: what its recipe says, and where a build would get it from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub name: String,
    /// The library's name at origins. Two recipes that build the same source share it.
    pub origin_name: String,
    pub crate_name: String,
    pub crate_version: String,
    pub target: String,
    /// Whether the record is about a step, such as a device link, and not about a library.
    pub is_step: bool,
    pub license: Option<String>,
    pub cpe: Option<Cpe>,
    pub dependencies: Vec<String>,
    /// The distribution's package of the library.
    pub package: Option<Package>,

    pub provenance: Provenance,
    /// What decided where the library is looked for.
    pub reason: Option<String>,
    /// Why each earlier place did not provide the library.
    pub attempts: Vec<String>,
    /// What the build lacks for want of an optional dependency, and why.
    pub left_out: Vec<String>,
    /// Why the library cannot be had, where the crate needs it.
    pub error: Option<String>,
    /// Why the library cannot be had, where the crate can do without it.
    pub absence: Option<String>,
    pub found_version: Option<String>,
    pub found_files: Vec<String>,
    /// This and the next two fields leave out the directories that tools search by themselves.
    pub found_root: Option<PathBuf>,
    pub found_include_dirs: Vec<PathBuf>,
    pub found_lib_dirs: Vec<PathBuf>,

    /// Set if the library is from source, unless its compiler or a dependency is missing.
    pub key: Option<Key>,
    /// The stored build of that key which would be used.
    pub entry: Option<StoredEntry>,
    /// Set if the library's build serves, or would serve, only one target directory.
    pub unshared: Option<Unshared>,
    /// The hash of the key's inputs without the project's other libraries. Unlike the key, it is
    /// known before those libraries are built.
    pub own_key: Option<String>,
    /// Why each stored build of the key is not used.
    pub misses: Vec<Miss>,
    pub remotes: RemoteReport,
    /// Whether the build has just come into the store from a remote cache.
    pub is_pulled: bool,
    /// The tools and headers that a build lacks.
    pub missing: Vec<String>,
    /// The packages that have those tools and headers.
    pub missing_packages: Vec<Package>,
    /// Why a build could not get its source, if that is known without the network.
    pub lack_of_source: Option<String>,
    /// Whether a variable that chooses the source is invalid.
    pub are_sources_unknown: bool,
    /// The pin that a build uses, or else the newest.
    pub pin: PinRecord,
    /// The pins that a build could use, newest first. It is empty if there is no choice.
    pub usable_pins: Vec<PinRecord>,
    /// Why that pin is used and no other.
    pub version_reason: Option<String>,
}

impl Record {
    /// Marks the library as unused, because it or the library that depends on it is optional and
    /// cannot be had.
    pub(crate) fn go_without(&mut self, absence: Option<String>) {
        self.provenance = Provenance::Unused;
        self.absence = absence;
        self.key = None;
        self.entry = None;
        self.own_key = None;
        // `cargo sysforge vendor` must still be able to say why it cannot save the sources.
        if !self.are_sources_unknown {
            self.error = None;
        }
        self.attempts.clear();
        self.missing.clear();
        self.missing_packages.clear();
        self.lack_of_source = None;
    }
}

/// The build in the store that a library is a copy of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredEntry {
    pub id: EntryId,
    /// The hash of the entry's files.
    pub content: String,
    /// The entry's directory, if that is in a private store.
    pub private_dir: Option<PathBuf>,
}

/// Why a build serves only the target directory that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unshared {
    pub reason: String,
    /// Whether the cause is a machine that cannot watch builds, as opposed to the recipe.
    pub is_unwatched: bool,
}

/// A stored build that has the right key, and is not used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    pub id: EntryId,
    pub reason: String,
}

/// What came of asking the remote caches, for a library that is not in the store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RemoteReport {
    /// The remote cache that has a build which would be taken.
    pub provider: Option<String>,
    /// The builds that were passed over, and why.
    pub misses: Vec<String>,
    /// The remote caches that gave no answer, and why.
    pub failures: Vec<String>,
}

/// Where a library would come from. [`Obtained`](crate::Obtained) describes a library that is at
/// hand, whereas this also covers one that is yet to be built, is unused, or cannot be had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provenance {
    /// An installation that a variable names.
    Prefix,
    System,
    /// Another -sys crate.
    Crate,
    /// An earlier build, which may just have been pulled from a remote cache.
    Store,
    /// A build that has yet to be made.
    Build,
    /// There are only declarations.
    None,
    /// What depends on the library is installed, or is built without it.
    Unused,
    /// The library is needed, and cannot be had.
    #[default]
    Nowhere,
}

impl Provenance {
    /// The spelling in a record, and in the command's JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prefix => "prefix",
            Self::System => "system",
            Self::Crate => "crate",
            Self::Store => "store",
            Self::Build => "build",
            Self::None => "none",
            Self::Unused => "unused",
            Self::Nowhere => "nowhere",
        }
    }

    /// Whether the library is already on the machine, and not from the recipe's source.
    pub fn is_installed(self) -> bool {
        matches!(self, Self::Prefix | Self::System | Self::Crate)
    }
}

/// One version's source and patches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PinRecord {
    /// `None` for a source of the user's own.
    pub version: Option<String>,
    pub source: Option<SourceRecord>,
    pub patches: Vec<SourceRecord>,
}

/// A source or a patch. Its paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceRecord {
    Archive(Archive),
    Git(Git),
    Directory(PathBuf),
    File(PathBuf),
}
