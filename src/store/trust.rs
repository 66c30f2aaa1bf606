//! Who answers for a stored build, for users who accept only signed ones from elsewhere.
//!
//! That is kept beside the entry and not in it, where a remote could write what it liked.

use super::{Store, entry, publish};
use crate::error::Result;
use crate::fields::Fields;
use crate::host::{fs, settings, typed};
use std::path::{Path, PathBuf};

/// In place of a key, for a build that never came from a remote.
pub(crate) const BUILT_HERE: &str = "a local build";

/// minisign's public keys, each as its one line of base64.
pub(crate) struct PublicKeys(Vec<String>);

impl PublicKeys {
    #[cfg(feature = "internal")]
    pub(crate) fn of(key: String) -> Self {
        Self(vec![key])
    }

    /// `SYSFORGE_REMOTE_CACHE_KEYS`. Cargo watches it, so that a copy of an unsigned build does not stay in use.
    pub(crate) fn from_variable() -> Result<Option<Self>> {
        const ADVICE: &str = "list minisign's public keys, which start with RW, or the absolute paths of their files";
        let Some(value) = settings::var("SYSFORGE_REMOTE_CACHE_KEYS")? else {
            return Ok(None);
        };
        if value.as_str().contains("secret key")
            || value.as_str().split_whitespace().any(is_secret_key)
        {
            return Err(crate::error::error!(
                Config,
                "{} holds a secret key; {ADVICE}",
                value.name()
            ));
        }
        let mut keys = Vec::new();
        for item in value.as_str().split([',', ';', '\n']).map(str::trim) {
            let file = typed::typed_path(item);
            // A relative one would be each crate's own.
            let is_file = typed::relative_hint(item).is_empty() && file.is_file();
            if is_file {
                crate::host::watches::watch_path(&file);
            }
            let text = if is_file {
                fs::read_text(&file)?
            } else {
                item.to_owned()
            };
            if !add_keys(&text, &mut keys) {
                return Err(value.invalid(&format!("`{item}` is no public key; {ADVICE}")));
            }
        }
        if keys.is_empty() {
            Err(value.invalid(ADVICE))
        } else {
            Ok(Some(Self(keys)))
        }
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, String> {
        self.0.iter()
    }

    /// The listed keys, and `key`.
    #[cfg(feature = "internal")]
    pub(crate) fn listed_and(key: String) -> Result<Self> {
        let mut keys = Self::from_variable()?.map_or(Vec::new(), |listed| listed.0);
        keys.push(key);
        Ok(Self(keys))
    }

    /// Why a stored build with this voucher is not used.
    pub(crate) fn objection_to(&self, voucher: Option<&str>) -> Option<&'static str> {
        match voucher {
            Some(voucher) if voucher == BUILT_HERE || self.iter().any(|key| key == voucher) => None,
            Some(_) => Some("it is signed by a key that is not in SYSFORGE_REMOTE_CACHE_KEYS"),
            None => Some(UNVERIFIED),
        }
    }
}

/// What is wrong with a stored build that has no voucher.
const UNVERIFIED: &str = "it came unverified from a remote cache, or from an earlier release that did not say where from";

fn is_secret_key(word: &str) -> bool {
    word.starts_with("RW") && word.len() > 200 && !word.contains([',', ';'])
}

/// Adds the keys in `text`, which may be a key's file, also with its lines joined. It is false if there is anything else.
fn add_keys(text: &str, keys: &mut Vec<String>) -> bool {
    for line in text.lines().map(str::trim) {
        let is_comment = line.starts_with("untrusted comment:") || line.starts_with('#');
        for word in line
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'']))
        {
            let is_base64 = word
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b == b'+' || b == b'/');
            if is_base64 && word.starts_with("RW") && word.len() == 56 && !line.starts_with('#') {
                keys.push(word.to_owned());
            } else if !is_comment {
                return false;
            }
        }
    }
    true
}

pub(super) const DIR: &str = "trust";

fn dir() -> PathBuf {
    Path::new(&entry::EntryFormat::Current.dir()).join(DIR)
}

/// Says that `voucher` answers for the entry `id`, for as long as it has the files that it has in `sealed`.
pub(super) fn vouch(root: &Path, id: &str, sealed: &Path, voucher: &str) -> Result<()> {
    let mut note = Fields::default();
    note.add_all("files", entry::manifest(sealed)?.get("files"));
    note.add("voucher", voucher);
    publish(root, &dir().join(id), &|to| fs::write(to, note.to_string()))
}

impl Store {
    /// The key that has signed the entry `id` with the files whose hash is `content`, or [`BUILT_HERE`].
    pub(crate) fn voucher(&self, id: &str, content: &str) -> Option<String> {
        for file in self.existing(&dir().join(id)) {
            let note = Fields::parse(&fs::read_text(&file).unwrap_or_default());
            if note.get("files") == Some(content) {
                return note.get("voucher").map(str::to_owned);
            }
        }
        None
    }
}
