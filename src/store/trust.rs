//! The store notes who answers for each build, for users who accept only signed builds from other
//! machines.
//!
//! The note is kept beside the entry and not in it, since a remote cache can put anything in an
//! entry.

use super::entry::EntryDir;
use super::{Store, TRUST_DIR, format_dir, publish};
use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::{fs, settings, typed, watches};
use crate::key::EntryId;
use std::path::{Path, PathBuf};

/// How a note spells [`Voucher::BuiltHere`].
const BUILT_HERE: &str = "a local build";

const KEYS_ADVICE: &str =
    "list minisign's public keys, which start with RW, or the absolute paths of their files";

/// Who answers for the files of a stored build.
pub(crate) enum Voucher {
    /// The build was made on this machine.
    BuiltHere,
    /// The build came from a remote cache, with a signature that this public key has verified.
    SignedBy(String),
}

/// minisign's public keys, each as its one line of base64.
#[derive(Default)]
pub(crate) struct PublicKeys(pub(crate) Vec<String>);

impl PublicKeys {
    /// Reads `SYSFORGE_REMOTE_CACHE_KEYS`. Cargo watches the variable, so that a copy of an
    /// unsigned build does not stay in use once it is set.
    pub(crate) fn from_variable() -> Result<Option<Self>> {
        let Some(value) = settings::var("SYSFORGE_REMOTE_CACHE_KEYS")? else {
            return Ok(None);
        };
        let text = value.as_str();
        // This comes first because the other errors would print the value.
        if text.contains("secret key") || text.split_whitespace().any(is_secret_key) {
            bail!(Config, "{} holds a secret key; {KEYS_ADVICE}", value.name());
        }
        let mut keys = Self::default();
        for item in text.split([',', ';', '\n']) {
            let item = item.trim();
            if !keys.add_from(&file_text_or_itself(item)?) {
                return Err(value.invalid(&format!("`{item}` is no public key; {KEYS_ADVICE}")));
            }
        }
        if keys.0.is_empty() {
            return Err(value.invalid(KEYS_ADVICE));
        }
        Ok(Some(keys))
    }

    /// Adds the keys in `text`, which may be the content of a key's file, even with its lines
    /// joined. Returns false if the text holds anything but keys and comments.
    fn add_from(&mut self, text: &str) -> bool {
        for line in text.lines() {
            let line = line.trim();
            if line.starts_with('#') {
                continue;
            }
            for word in line.split_whitespace() {
                let word = word.trim_matches(['"', '\'']);
                if is_public_key(word) {
                    self.0.push(word.to_owned());
                } else if !line.starts_with("untrusted comment:") {
                    return false;
                }
            }
        }
        true
    }

    /// Why a user who has these keys does not accept a stored build with this voucher.
    pub(crate) fn objection_to(&self, voucher: Option<Voucher>) -> Option<&'static str> {
        match voucher {
            Some(Voucher::BuiltHere) => None,
            Some(Voucher::SignedBy(key)) if self.0.contains(&key) => None,
            Some(Voucher::SignedBy(_)) => {
                Some("it is signed by a key that is not in SYSFORGE_REMOTE_CACHE_KEYS")
            }
            None => Some(
                "it came unverified from a remote cache, or from an earlier release that did not \
                 say where from",
            ),
        }
    }
}

/// The text of the file that `item` names, or else `item` itself.
fn file_text_or_itself(item: &str) -> Result<String> {
    let file = typed::typed_path(item);
    // A relative path does not count, since it would name another file for each crate.
    if typed::relative_hint(item).is_empty() && file.is_file() {
        watches::watch_path(&file);
        fs::read_text(&file)
    } else {
        Ok(item.to_owned())
    }
}

fn is_public_key(word: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
    word.starts_with("RW") && word.len() == 56 && word.bytes().all(is_base64)
}

fn is_secret_key(word: &str) -> bool {
    word.starts_with("RW") && word.len() > 200 && !word.contains([',', ';'])
}

fn note_path(id: &EntryId) -> PathBuf {
    format_dir(id.format(), TRUST_DIR).join(id.as_str())
}

/// Notes that `voucher` answers for the entry. The note holds only for the entry's present files.
pub(super) fn vouch(root: &Path, entry: &EntryDir, voucher: &Voucher) -> Result<()> {
    let mut note = Fields::default();
    note.add_all("files", entry.manifest()?.content());
    let spelling = match voucher {
        Voucher::BuiltHere => BUILT_HERE,
        Voucher::SignedBy(key) => key,
    };
    note.add("voucher", spelling);
    publish(root, &note_path(&entry.id), &|to| {
        fs::write(to, note.to_string())
    })
}

impl Store {
    /// Who answers for the entry `id`, when its files have the hash `content`.
    pub(crate) fn voucher(&self, id: &EntryId, content: &str) -> Option<Voucher> {
        for file in self.existing(&note_path(id)) {
            let note = Fields::parse(&fs::read_text(&file).unwrap_or_default());
            if note.get("files") == Some(content) {
                return Some(match note.get("voucher")? {
                    BUILT_HERE => Voucher::BuiltHere,
                    key => Voucher::SignedBy(key.to_owned()),
                });
            }
        }
        None
    }
}
