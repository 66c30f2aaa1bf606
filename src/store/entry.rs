//! One stored build: `inputs.txt`, `read.txt`, `manifest.txt`, `files.txt`, `build.log` and `prefix/`.

use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::tree::{self, Scope};
use crate::host::{fs, hash};
use std::path::Path;

/// The first of a key's inputs. Keys are made alike in both formats of an entry.
pub(crate) const KEY_FORMAT: &str = "1";

/// An entry's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// It has no `read.txt`, and its id is the key's.
    Unrecorded,
    Recorded,
}

impl Format {
    pub(crate) const ALL: [Self; 2] = [Self::Recorded, Self::Unrecorded];

    pub(crate) fn of(id: &str) -> Self {
        if key_of(id) == id { Self::Unrecorded } else { Self::Recorded }
    }

    fn number(self) -> &'static str {
        if self == Self::Unrecorded { "1" } else { "2" }
    }

    /// Its folder, in the store and in a remote cache.
    pub(crate) fn dir(self) -> String {
        format!("v{}", self.number())
    }
}

/// The id of the key that has these inputs.
pub(crate) fn key_id(inputs: &Fields) -> String {
    format!("{}-{}", inputs.get("name").unwrap_or(""), &hash::of_bytes(inputs.to_string())[..32])
}

/// The id of the key's entry whose build has read this.
pub(crate) fn id(key_id: &str, read: &Fields) -> String {
    format!("{key_id}.{}", &hash::of_bytes(read.to_string())[..16])
}

/// The id of an entry's key.
pub fn key_of(id: &str) -> &str {
    // A library's name may hold a dot too, but the key's hash follows that.
    id.rsplit_once('.').filter(|(_, variant)| !variant.contains('-')).map_or(id, |(key_id, _)| key_id)
}

/// Describes the finished `prefix` in `dir`, and returns the entry's id.
pub(crate) fn seal(dir: &Path, inputs: &Fields, read: &Fields, seconds: f64) -> Result<String> {
    let (id, files) = (id(&key_id(inputs), read), tree::listing(&dir.join("prefix"), Scope::All)?);
    fs::write(&dir.join("inputs.txt"), inputs.to_string())?;
    fs::write(&dir.join("read.txt"), read.to_string())?;
    fs::write(&dir.join("files.txt"), &files)?;
    let mut manifest = Fields::default();
    manifest.add("format", Format::Recorded.number());
    manifest.add("id", &id);
    manifest.add("files", hash::of_bytes(&files));
    manifest.add("bytes", tree::size(dir));
    manifest.add("seconds", format!("{seconds:.1}"));
    fs::write(&dir.join("manifest.txt"), manifest.to_string())?;
    Ok(id)
}

/// The entry's format, id, size and build time.
pub fn manifest(dir: &Path) -> Result<Fields> {
    Ok(Fields::parse(&fs::read_text(&dir.join("manifest.txt"))?))
}

/// The inputs of the entry's key.
pub fn inputs(dir: &Path) -> Result<Fields> {
    Ok(Fields::parse(&fs::read_text(&dir.join("inputs.txt"))?))
}

/// What the entry's build has read outside its workspace.
pub(crate) fn read_set(dir: &Path) -> Result<Fields> {
    Ok(Fields::parse(&fs::read_text(&dir.join("read.txt"))?))
}

/// Checks that `dir` describes the build `expected`, and that `prefix` holds exactly its files. Returns their hash.
pub(crate) fn check(dir: &Path, expected: &str, prefix: &Path) -> Result<String> {
    let (manifest, format) = (manifest(dir)?, Format::of(expected));
    if manifest.get("format") != Some(format.number()) {
        bail!(Io, "its format is {}, and not {}", manifest.get("format").unwrap_or("missing"), format.number());
    }
    let key_id = key_id(&inputs(dir)?);
    let actual_id = if format == Format::Recorded { id(&key_id, &read_set(dir)?) } else { key_id };
    if manifest.get("id") != Some(expected) || actual_id != expected {
        bail!(Io, "it was built from other inputs than its name says");
    }
    let actual = tree::listing(prefix, Scope::All)?;
    let content = hash::of_bytes(&actual);
    if manifest.get("files") != Some(&content) {
        let listed = fs::read_text(&dir.join("files.txt")).unwrap_or_default();
        let only_in = |a: &str, b: &str| {
            let mut other = std::collections::BTreeSet::new();
            other.extend(b.lines());
            a.lines().find(|line| !other.contains(line)).and_then(|line| line.rsplit(' ').next()).map(str::to_owned)
        };
        let file = only_in(&listed, &actual).or_else(|| only_in(&actual, &listed));
        bail!(Io, "{} was changed, added or removed", file.as_deref().unwrap_or("its manifest"));
    }
    Ok(content)
}

/// Copies the entry's prefix to `to`, and checks the copy, which nobody else can change or evict.
/// Returns the hash of its files.
pub(crate) fn lay_out(dir: &Path, expected: &str, to: &Path) -> Result<String> {
    fs::remove(to)?;
    tree::copy(&dir.join("prefix"), to, Scope::All)?;
    let content = check(dir, expected, to)?;
    super::relocate::from_neutral(to).map(|()| content)
}
