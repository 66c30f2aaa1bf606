//! One stored build: `inputs.txt`, `manifest.txt`, `files.txt`, `build.log` and `prefix/`.

use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::host::tree::{self, Scope};
use crate::host::{fs, hash};
use std::path::Path;

/// The version of the entry's layout. It is also the first of a key's inputs.
pub(crate) const FORMAT: &str = "1";

/// The name of the entry that these inputs lead to.
pub(crate) fn id(inputs: &Fields) -> String {
    format!("{}-{}", inputs.get("name").unwrap_or(""), &hash::of_bytes(inputs.to_string())[..32])
}

/// Describes the finished `prefix` in `dir`.
pub(crate) fn seal(dir: &Path, inputs: &Fields, seconds: f64) -> Result<()> {
    let files = tree::listing(&dir.join("prefix"), Scope::All)?;
    let mut manifest = Fields::default();
    manifest.add("format", FORMAT);
    manifest.add("id", id(inputs));
    manifest.add("files", hash::of_bytes(&files));
    manifest.add("bytes", tree::size(dir));
    manifest.add("seconds", format!("{seconds:.1}"));
    fs::write(&dir.join("inputs.txt"), inputs.to_string())?;
    fs::write(&dir.join("files.txt"), files)?;
    fs::write(&dir.join("manifest.txt"), manifest.to_string())
}

/// The entry's format, id, size and build time.
pub fn manifest(dir: &Path) -> Result<Fields> {
    Ok(Fields::parse(&fs::read_text(&dir.join("manifest.txt"))?))
}

/// What the entry was built from.
pub fn inputs(dir: &Path) -> Result<Fields> {
    Ok(Fields::parse(&fs::read_text(&dir.join("inputs.txt"))?))
}

/// Checks that `dir` describes the build `expected`, and that `prefix` holds exactly its files.
pub(crate) fn check(dir: &Path, expected: &str, prefix: &Path) -> Result<()> {
    let manifest = manifest(dir)?;
    if manifest.get("format") != Some(FORMAT) {
        bail!(Io, "its format is {}, and this release reads {FORMAT}", manifest.get("format").unwrap_or("missing"));
    }
    if manifest.get("id") != Some(expected) || id(&inputs(dir)?) != expected {
        bail!(Io, "it was built from other inputs than its name says");
    }
    let actual = tree::listing(prefix, Scope::All)?;
    if manifest.get("files") != Some(&hash::of_bytes(&actual)) {
        let listed = fs::read_text(&dir.join("files.txt")).unwrap_or_default();
        let only_in = |a: &str, b: &str| {
            let other: std::collections::HashSet<&str> = b.lines().collect();
            a.lines().find(|line| !other.contains(line)).and_then(|line| line.rsplit(' ').next()).map(str::to_owned)
        };
        let file = only_in(&listed, &actual).or_else(|| only_in(&actual, &listed));
        bail!(Io, "{} was changed, added or removed", file.as_deref().unwrap_or("its manifest"));
    }
    Ok(())
}

/// Copies the entry's prefix to `to`, and checks the copy, which nobody else can change or evict.
pub(crate) fn lay_out(dir: &Path, expected: &str, to: &Path) -> Result<()> {
    fs::remove(to)?;
    tree::copy(&dir.join("prefix"), to, Scope::All)?;
    check(dir, expected, to)?;
    super::relocate::from_neutral(to)
}
