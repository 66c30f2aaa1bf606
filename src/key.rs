//! The names of builds. A key covers what is known before a build starts. Each finished build of a
//! key is an entry, whose id adds the hash of what that build has read.

use crate::fields::Fields;
use std::fmt;

/// Everything that is known to affect a build before it starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The name that is made from the inputs.
    pub id: KeyId,
    /// The contents of an entry's `inputs.txt`.
    pub inputs: Fields,
}

/// The name of a key: `LIBRARY-HASH`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyId(String);

impl KeyId {
    /// `inputs_hash` is the SHA-256 of the key's inputs, in hex.
    pub(crate) fn new(library: &str, inputs_hash: &str) -> Self {
        Self(format!("{library}-{}", &inputs_hash[..32]))
    }

    /// Reads what `Display` wrote.
    pub(crate) fn parse(name: &str) -> Self {
        Self(name.to_owned())
    }

    /// The name of the library that the key is for.
    pub fn library(&self) -> &str {
        match self.0.rsplit_once('-') {
            Some((library, _)) => library,
            None => &self.0,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The name of one build, in the store and in remote caches: `KEY.VARIANT`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId {
    name: String,
    key: KeyId,
    format: EntryFormat,
}

impl EntryId {
    /// `read_set_hash` is the SHA-256 of the build's read set, in hex. The first format ignores it.
    pub(crate) fn new(format: EntryFormat, key: KeyId, read_set_hash: &str) -> Self {
        let name = match format.variant_digits() {
            0 => key.to_string(),
            digits => format!("{key}.{}", &read_set_hash[..digits]),
        };
        Self { name, key, format }
    }

    /// Reads the name of an entry's directory. Any name is accepted, so that a stray directory in
    /// the store can still be listed, reported as damaged and evicted.
    pub(crate) fn parse(name: &str) -> Self {
        let (key, variant) = match name.rsplit_once('.') {
            // A dot in the library's name is followed by the `-` before the key's hash.
            Some((key, variant)) if !variant.contains('-') => (key, variant),
            _ => (name, ""),
        };
        let format = EntryFormat::ALL
            .into_iter()
            .find(|format| format.variant_digits() == variant.len());
        Self {
            name: name.to_owned(),
            key: KeyId::parse(key),
            format: format.unwrap_or(EntryFormat::Current),
        }
    }

    /// The key that the entry is a build of.
    pub fn key(&self) -> &KeyId {
        &self.key
    }

    pub(crate) fn format(&self) -> EntryFormat {
        self.format
    }

    pub fn as_str(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The layout of an entry. Only builds of the current format are reused. The others are still
/// listed, verified and evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EntryFormat {
    /// An entry has no `read.txt`, and its id is its key's.
    First = 1,
    /// An entry's `read.txt` has only what compilers have read.
    Second = 2,
    Current = 3,
}

impl EntryFormat {
    pub(crate) const ALL: [Self; 3] = [Self::Current, Self::Second, Self::First];

    /// How many digits of the read set's hash an id has.
    fn variant_digits(self) -> usize {
        match self {
            Self::First => 0,
            Self::Second => 16,
            Self::Current => 32,
        }
    }

    /// The format as a manifest states it.
    pub(crate) fn number(self) -> String {
        (self as u8).to_string()
    }

    /// The name of the format's directory, in the store and in a remote cache.
    pub(crate) fn dir(self) -> String {
        format!("v{}", self.number())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_of_every_format_is_read_back_from_its_name() {
        let hash = "0123456789abcdef".repeat(4);
        for library in ["z", "rdma-core", "gtk-3.0"] {
            for format in EntryFormat::ALL {
                let id = EntryId::new(format, KeyId::new(library, &hash), &hash);
                assert_eq!(EntryId::parse(id.as_str()), id);
                assert_eq!(id.key().library(), library);
            }
        }
    }

    #[test]
    fn a_stray_name_is_kept_as_it_is() {
        for name in ["", "notes", "z-1.", ".DS_Store", "é.é"] {
            assert_eq!(EntryId::parse(name).to_string(), name);
        }
    }
}
