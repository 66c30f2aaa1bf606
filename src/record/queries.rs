//! What the command asks of a record, beyond its fields.

use super::{Record, SourceRecord};
use crate::recipe::{Archive, Git};

impl Record {
    /// The version that would be linked.
    pub fn version(&self) -> Option<&str> {
        let version = if self.provenance.is_installed() {
            &self.found_version
        } else {
            &self.pin.version
        };
        version.as_deref().filter(|version| !version.is_empty())
    }

    /// The most exact name of the library's build: the stored entry's id, or else the key's.
    pub fn build_name(&self) -> Option<&str> {
        match &self.entry {
            Some(entry) => Some(entry.id.as_str()),
            None => Some(self.key.as_ref()?.id.as_str()),
        }
    }
}

impl SourceRecord {
    pub fn url(&self) -> Option<&str> {
        match self {
            Self::Archive(Archive { url, .. }) | Self::Git(Git { url, .. }) => Some(url),
            Self::Directory(_) | Self::File(_) => None,
        }
    }

    pub fn sha256(&self) -> Option<&str> {
        match self {
            Self::Archive(archive) => Some(&archive.sha256),
            _ => None,
        }
    }

    pub fn commit(&self) -> Option<&str> {
        match self {
            Self::Git(git) => Some(&git.commit),
            _ => None,
        }
    }
}
