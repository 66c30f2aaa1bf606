//! An entry is the directory of one finished build. It holds the installed files, and the text
//! files that describe them and let them be checked.

use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::tree::{self, Scope};
use crate::host::{fs, hash};
use crate::key::{EntryFormat, EntryId, Key, KeyId};
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

/// The first of a key's inputs. Keys are made alike in all formats of an entry.
pub(crate) const KEY_FORMAT: &str = "1";

/// The directory of the installed files.
pub(crate) const PREFIX: &str = "prefix";

/// What the build printed. It may hold secrets, so it never leaves this machine.
pub(crate) const LOG: &str = "build.log";

/// What the recipe could say to get a static library. It is kept because the source, in which it
/// was found, is gone when a stored build is used.
pub(crate) const ADVICE: &str = "advice.txt";

const INPUTS: &str = "inputs.txt";
const READ_SET: &str = "read.txt";
const FILES: &str = "files.txt";
pub(crate) const MANIFEST: &str = "manifest.txt";

/// The id of the key that has these inputs.
pub(crate) fn key_id(inputs: &Fields) -> KeyId {
    let library = inputs.get("name").unwrap_or("");
    KeyId::new(library, &hash::of_bytes(inputs.to_string()))
}

/// The id of the key's entry whose build has this read set.
pub(crate) fn id(key: &KeyId, read: &Fields) -> EntryId {
    let read_set_hash = hash::of_bytes(read.to_string());
    EntryId::new(EntryFormat::Current, key.clone(), &read_set_hash)
}

/// A directory that is supposed to hold a certain entry. `verify` tells if it does.
#[derive(Clone, Debug)]
pub struct EntryDir {
    /// The entry that it should hold.
    pub id: EntryId,
    /// The directory.
    pub path: PathBuf,
}

impl EntryDir {
    /// A directory in the store, which is named after its entry.
    pub(super) fn at(path: PathBuf) -> Self {
        let id = EntryId::parse(&fs::file_name(&path));
        Self { id, path }
    }

    /// Makes an entry of `dir`, which holds a finished [`PREFIX`], by writing what describes it.
    pub(crate) fn seal(dir: PathBuf, key: &Key, read: &Fields, seconds: f64) -> Result<Self> {
        let id = id(&key.id, read);
        let files = tree::listing(&dir.join(PREFIX), Scope::All)?;
        fs::write(&dir.join(INPUTS), key.inputs.to_string())?;
        fs::write(&dir.join(READ_SET), read.to_string())?;
        fs::write(&dir.join(FILES), &files)?;
        let mut manifest = Fields::default();
        manifest.add("format", id.format().number());
        manifest.add("id", &id);
        manifest.add("files", hash::of_bytes(&files));
        fs::write(&dir.join(MANIFEST), manifest.to_string())?;
        let entry = Self { id, path: dir };
        entry.add_measurements(seconds)?;
        Ok(entry)
    }

    /// Writes the entry's size into its manifest, and how long its build took.
    pub(crate) fn add_measurements(&self, seconds: f64) -> Result<()> {
        let mut manifest = self.manifest()?.without_measurements();
        manifest.add("bytes", tree::size(&self.path));
        manifest.add("seconds", format!("{seconds:.1}"));
        fs::write(&self.path.join(MANIFEST), manifest.to_string())
    }

    /// What the entry says about itself.
    pub fn manifest(&self) -> Result<EntryManifest> {
        Ok(EntryManifest(self.fields(MANIFEST)?))
    }

    /// The inputs of the entry's key.
    pub fn inputs(&self) -> Result<Fields> {
        self.fields(INPUTS)
    }

    /// What the entry's build has read outside its workspace.
    pub(crate) fn read_set(&self) -> Result<Fields> {
        self.fields(READ_SET)
    }

    fn fields(&self, name: &str) -> Result<Fields> {
        Ok(Fields::parse(&fs::read_text(&self.path.join(name))?))
    }

    /// Checks the entry where it is, and returns the hash of its files.
    pub(crate) fn verify(&self) -> Result<String> {
        self.check(&self.path.join(PREFIX))
    }

    /// Copies the installed files to `to`, and returns their hash. It is the copy that is checked,
    /// because nobody else can change or evict that.
    pub(crate) fn copy_prefix(&self, to: &Path) -> Result<String> {
        tree::copy(&self.path.join(PREFIX), to, Scope::All)?;
        self.check(to)
    }

    /// Replaces `to` with a checked copy of the installed files that works in that place, and
    /// returns the hash of the stored files.
    pub(crate) fn lay_out(&self, to: &Path) -> Result<String> {
        fs::remove(to)?;
        let content = self.copy_prefix(to)?;
        super::relocate::from_neutral(to)?;
        Ok(content)
    }

    /// Checks that the directory describes the build that its id names, and that `prefix` holds
    /// exactly that build's files. Returns their hash.
    fn check(&self, prefix: &Path) -> Result<String> {
        let manifest = self.manifest()?;
        self.check_identity(&manifest)?;
        let actual = tree::listing(prefix, Scope::All)?;
        let content = hash::of_bytes(&actual);
        if manifest.content() != Some(&content) {
            let listed = fs::read_text(&self.path.join(FILES)).unwrap_or_default();
            let culprit = first_file_only_in(&listed, &actual)
                .or(first_file_only_in(&actual, &listed))
                .unwrap_or("its manifest");
            bail!(Io, "{culprit} was changed, added or removed");
        }
        Ok(content)
    }

    fn check_identity(&self, manifest: &EntryManifest) -> Result<()> {
        let format = self.id.format();
        let stated = manifest.0.get("format").unwrap_or("missing");
        if stated != format.number() {
            bail!(Io, "its format is {stated}, and not {}", format.number());
        }
        let key = key_id(&self.inputs()?);
        let read = match format {
            EntryFormat::First => Fields::default(),
            EntryFormat::Second | EntryFormat::Current => self.read_set()?,
        };
        let actual = EntryId::new(format, key, &hash::of_bytes(read.to_string()));
        if manifest.0.get("id") != Some(self.id.as_str()) || actual != self.id {
            bail!(Io, "it was built from other inputs than its name says");
        }
        Ok(())
    }
}

/// The file in the first line of `listing` that `other` lacks.
fn first_file_only_in<'a>(listing: &'a str, other: &str) -> Option<&'a str> {
    let mut other_lines = BTreeSet::new();
    other_lines.extend(other.lines());
    let line = listing.lines().find(|line| !other_lines.contains(line))?;
    line.rsplit(' ').next()
}

/// An entry's `manifest.txt`. Any value may be missing, as the entry may be damaged.
#[derive(Debug, Default)]
pub struct EntryManifest(Fields);

impl EntryManifest {
    /// The hash that the installed files should have.
    pub fn content(&self) -> Option<&str> {
        self.0.get("files")
    }

    /// The fields that are the same wherever the same files were built.
    pub(crate) fn without_measurements(&self) -> Fields {
        let mut fields = Fields::default();
        for (name, value) in self.0.iter() {
            if name != "bytes" && name != "seconds" {
                fields.add(name, value);
            }
        }
        fields
    }

    /// The size of the whole entry.
    pub(crate) fn bytes(&self) -> Option<u64> {
        self.0.get("bytes")?.parse().ok()
    }

    /// How long the build took.
    pub(crate) fn seconds(&self) -> Option<f64> {
        self.0.get("seconds")?.parse().ok()
    }
}

impl fmt::Display for EntryManifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
