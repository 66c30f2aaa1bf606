//! One stored build: `inputs.txt`, `read.txt`, `manifest.txt`, `files.txt` and `prefix/`, and perhaps `build.log` and `advice.txt`.

use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::tree::{self, Scope};
use crate::host::{fs, hash};
use std::path::Path;

/// The first of a key's inputs. Keys are made alike in all formats of an entry.
pub(crate) const KEY_FORMAT: &str = "1";

/// What the build printed. It may hold anything, so it stays on this machine.
pub(crate) const LOG: &str = "build.log";

/// What the recipe could say to get a static library. The source is gone when a stored build is used.
pub(crate) const ADVICE: &str = "advice.txt";

/// An entry's layout, by its number. Only builds of the current format serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryFormat {
    /// It has no `read.txt`, and its id is the key's.
    First = 1,
    /// Its `read.txt` has only what compilers have read.
    Second = 2,
    Current = 3,
}

impl EntryFormat {
    pub(crate) const ALL: [Self; 3] = [Self::Current, Self::Second, Self::First];

    pub(crate) fn of(id: &str) -> Self {
        let digits = (id.len() - key_of(id).len()).saturating_sub(1);
        Self::ALL
            .into_iter()
            .find(|format| format.digits() == digits)
            .unwrap_or(Self::Current)
    }

    /// How much of its read set's hash an id has.
    fn digits(self) -> usize {
        match self {
            Self::First => 0,
            Self::Second => 16,
            Self::Current => 32,
        }
    }

    fn number(self) -> String {
        (self as u8).to_string()
    }

    /// Its directory, in the store and in a remote cache.
    pub(crate) fn dir(self) -> String {
        format!("v{}", self.number())
    }
}

/// The id of the key that has these inputs.
pub(crate) fn key_id(inputs: &Fields) -> String {
    format!(
        "{}-{}",
        inputs.get("name").unwrap_or(""),
        &hash::of_bytes(inputs.to_string())[..32]
    )
}

/// The id of the key's entry whose build has read this.
pub(crate) fn id(key_id: &str, read: &Fields) -> String {
    id_in(EntryFormat::Current, key_id, read)
}

fn id_in(format: EntryFormat, key_id: &str, read: &Fields) -> String {
    format!(
        "{key_id}.{}",
        &hash::of_bytes(read.to_string())[..format.digits()]
    )
}

/// The id of an entry's key.
pub fn key_of(id: &str) -> &str {
    // A library's name may hold a dot too, but the key's hash follows that.
    id.rsplit_once('.')
        .filter(|(_, variant)| !variant.contains('-'))
        .map_or(id, |(key_id, _)| key_id)
}

/// Describes the finished `prefix` in `dir`, and returns the entry's id.
pub(crate) fn seal(dir: &Path, inputs: &Fields, read: &Fields, seconds: f64) -> Result<String> {
    let (id, files) = (
        id(&key_id(inputs), read),
        tree::listing(&dir.join("prefix"), Scope::All)?,
    );
    fs::write(&dir.join("inputs.txt"), inputs.to_string())?;
    fs::write(&dir.join("read.txt"), read.to_string())?;
    fs::write(&dir.join("files.txt"), &files)?;
    let mut manifest = Fields::default();
    manifest.add("format", EntryFormat::Current.number());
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
    let (manifest, format) = (manifest(dir)?, EntryFormat::of(expected));
    if manifest.get("format") != Some(&format.number()) {
        bail!(
            Io,
            "its format is {}, and not {}",
            manifest.get("format").unwrap_or("missing"),
            format.number()
        );
    }
    let key_id = key_id(&inputs(dir)?);
    let actual_id = if format == EntryFormat::First {
        key_id
    } else {
        id_in(format, &key_id, &read_set(dir)?)
    };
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
            a.lines()
                .find(|line| !other.contains(line))
                .and_then(|line| line.rsplit(' ').next())
                .map(str::to_owned)
        };
        let file = only_in(&listed, &actual).or_else(|| only_in(&actual, &listed));
        bail!(
            Io,
            "{} was changed, added or removed",
            file.as_deref().unwrap_or("its manifest")
        );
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
