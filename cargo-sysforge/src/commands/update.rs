//! `cargo sysforge update` moves a crate to another version of its library, or leaves it as it was.

use crate::author::edit::EditableRecipe;
use crate::author::identity::NameAndVersion;
use crate::author::source::{FORMS, PinnedSource};
use crate::author::tree;
use crate::author::workbench::{self, Workbench};
use crate::files::{replace, take_back};
use crate::output::{note, status};
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::redact;
use toml_edit::{Array, DocumentMut};

const EXAMPLES: &str = "\
Examples:
  cargo sysforge update https://example.org/foo-1.1.tar.gz
  cargo sysforge update debian:jansson/trixie --path crates/jansson-sys";

/// Move a -sys crate to another version of its library, with its hash and bindings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Update {
    #[arg(help = FORMS)]
    source: String,
    /// Directory of the crate
    #[arg(long, value_name = "DIR", default_value = ".")]
    path: PathBuf,
    /// Library to move, where build.rs has several
    #[arg(long)]
    name: Option<String>,
    /// The new version, where the source does not say
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
}

impl Update {
    pub fn run(self) -> Result<()> {
        let dir = std::path::absolute(&self.path)?;
        let script = read_crate_file(&dir.join("build.rs"))?;
        let manifest = read_crate_file(&dir.join("Cargo.toml"))?;

        status("Fetching", redact(self.source.trim()));
        let mut source = PinnedSource::pin(&self.source)?;
        let bench = Workbench::new()?;
        source.unpack(&bench.source())?;
        let stated = NameAndVersion::of(&source, &bench.source());
        let Some(version) = self.to.or(stated.version) else {
            bail!("nothing says which version this is; give `--to VERSION`");
        };

        let by_hand = format!(
            "build.rs is left for you to edit, with `.source({})`",
            source.expression()
        );
        let name = self.name.or(stated.name);
        let recipe = EditableRecipe::find(&script, name.as_deref()).context(by_hand.clone())?;
        // This is only a trial. The final text may name a copy that does not exist yet.
        recipe.moved_to(&version, &source).context(by_hand)?;
        let new_manifest = match source.format_feature()? {
            Some(feature) => with_helper_feature(&manifest, feature)?,
            None => manifest,
        };

        let backup = CrateBackup::of(&dir)?;
        let copy = source.copy_into_crate(&dir, &format!("{}-{version}", recipe.name))?;
        let new_script = recipe.moved_to(&version, &source)?;
        if let Err(error) = write_and_test(&dir, &new_script, &new_manifest) {
            if let Some(copy) = copy {
                take_back(&copy);
            }
            backup
                .restore()
                .with_context(|| format!("{error:#}\n\nThe crate is partly changed"))?;
            bail!(
                "{error:#}\n\nThe crate is as it was. The new source needs another recipe, or \
                 other patches."
            );
        }
        if let Some(caveat) = source.caveat() {
            note(caveat);
        }
        report(&recipe, &version);
        Ok(())
    }
}

fn read_crate_file(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| {
        let file = file.display();
        format!("cannot read {file}; name the crate's directory with `--path`")
    })
}

fn report(old: &EditableRecipe<'_>, version: &str) {
    let old_version = old.version();
    if old_version != version {
        note(format!(
            "the old bindings stay, for systems that have that version. For users who have \
             vendored its source, add\n  .earlier(Pin::new({old_version:?}).source({}))",
            old.source()
        ));
    }
    let change = format!("{} from {old_version} to {version}", old.name);
    status(
        "Updated",
        format!("{change}, and the crate's tests have passed"),
    );
}

/// The manifest, with sysforge's `feature` added to the crate's `source` feature if it is missing.
fn with_helper_feature(manifest: &str, feature: &str) -> Result<String> {
    let mut document: DocumentMut = manifest.parse().context("cannot read Cargo.toml")?;
    let forwarded = format!("sysforge/{feature}");
    let always_on = array_at(&document, &["build-dependencies", "sysforge", "features"]);
    if always_on.is_some_and(|features| has_string(features, feature)) {
        return Ok(manifest.to_owned());
    }
    let mut features = match array_at(&document, &["features", "source"]) {
        Some(features) if !has_string(features, &forwarded) => features.clone(),
        _ => return Ok(manifest.to_owned()),
    };
    features.push(forwarded);
    document["features"]["source"] = toml_edit::value(features);
    // toml_edit ends its lines with a line feed alone.
    if manifest.contains("\r\n") {
        return Ok(document
            .to_string()
            .replace("\r\n", "\n")
            .replace('\n', "\r\n"));
    }
    Ok(document.to_string())
}

fn array_at<'a>(document: &'a DocumentMut, keys: &[&str]) -> Option<&'a Array> {
    let mut item = document.as_item();
    for key in keys {
        item = item.get(key)?;
    }
    item.as_array()
}

fn has_string(array: &Array, wanted: &str) -> bool {
    array.iter().any(|value| value.as_str() == Some(wanted))
}

/// Puts the new texts into the crate in `dir`, ships its bindings, and runs its tests.
fn write_and_test(dir: &Path, script: &str, manifest: &str) -> Result<()> {
    tree::write(&dir.join("build.rs"), script)?;
    tree::write(&dir.join("Cargo.toml"), manifest)?;
    workbench::ship_and_test(dir)
}

/// The contents of the files that an update may change.
struct CrateBackup {
    bindings_dir: PathBuf,
    contents: BTreeMap<PathBuf, Vec<u8>>,
}

impl CrateBackup {
    fn of(dir: &Path) -> Result<Self> {
        let bindings_dir = dir.join("bindings");
        let mut files = vec![dir.join("build.rs"), dir.join("Cargo.toml")];
        for file in tree::files(&bindings_dir) {
            files.push(bindings_dir.join(file));
        }
        let mut contents = BTreeMap::new();
        for file in files {
            let bytes =
                fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            contents.insert(file, bytes);
        }
        Ok(Self {
            bindings_dir,
            contents,
        })
    }

    fn restore(&self) -> Result<()> {
        // The new files are removed first, which makes room on a full disk.
        for file in tree::files(&self.bindings_dir) {
            let file = self.bindings_dir.join(file);
            if !self.contents.contains_key(&file) {
                remove_with_empty_parents(&file);
            }
        }
        for (file, bytes) in &self.contents {
            if fs::read(file).ok().as_ref() != Some(bytes) {
                replace(file, bytes.as_slice())?;
            }
        }
        Ok(())
    }
}

fn remove_with_empty_parents(file: &Path) {
    take_back(file);
    for dir in file.ancestors().skip(1) {
        if fs::remove_dir(dir).is_err() {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::with_helper_feature;

    #[test]
    fn a_format_is_added_once_and_the_rest_of_the_manifest_stays() {
        let old = "# Ours.\n[features]\nsource = ['sysforge/archive'] # Why.\nstatic=[]\n";
        let new = old.replace("']", "', \"sysforge/xz\"]");
        assert_eq!(with_helper_feature(old, "xz").unwrap(), new);
        assert_eq!(with_helper_feature(&new, "xz").unwrap(), new);
        assert_eq!(
            with_helper_feature(&old.replace('\n', "\r\n"), "xz").unwrap(),
            new.replace('\n', "\r\n")
        );
        let always_on = format!("{old}[build-dependencies]\nsysforge.features = ['xz']\n");
        for unchanged in [&always_on, "[package]\n"] {
            assert_eq!(with_helper_feature(unchanged, "xz").unwrap(), unchanged);
        }
    }
}
