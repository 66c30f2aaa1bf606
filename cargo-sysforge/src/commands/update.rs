use crate::author::edit::Recipe;
use crate::author::identity::Identity;
use crate::author::source::{FORMS, Source};
use crate::author::workbench::{self, Workbench};
use crate::author::{pattern, tree};
use crate::files::{replace, take_back};
use crate::output::{note, status};
use anyhow::{Context, Result, anyhow};
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{copy_tree, redact};

/// Move a -sys crate to another version of its library, with its hash and bindings
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo sysforge update https://example.org/foo-1.1.tar.gz\n  cargo sysforge update debian:jansson/trixie --path crates/jansson-sys"
)]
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
        let (dir, bench) = (std::path::absolute(&self.path)?, Workbench::new()?);
        let read = |file: &str| {
            fs::read_to_string(dir.join(file)).with_context(|| {
                format!(
                    "cannot read {}; name the crate's directory with `--path`",
                    dir.join(file).display()
                )
            })
        };
        let (script, manifest) = (read("build.rs")?, read("Cargo.toml")?);
        status("Fetching", redact(self.source.trim()));
        let mut source = Source::pin(&self.source)?;
        source.unpack(&bench.source())?;
        let identity = Identity::of(&source, &bench.source());
        let version = self
            .to
            .or(identity.version)
            .context("nothing says which version this is; give `--to VERSION`")?;
        let by_hand = format!(
            "build.rs is left for you to edit, with `.source({})`",
            source.expression()
        );
        let text = script.clone();
        let recipe =
            Recipe::find(&text, self.name.or(identity.name).as_deref()).context(by_hand.clone())?;
        recipe.moved_to(&version, &source).context(by_hand)?;
        let new_manifest = with_features(&manifest, &source.features()?);

        let backup = bench.scratch().join("bindings");
        if dir.join("bindings").is_dir() {
            copy_tree(&dir.join("bindings"), &backup)?;
        }
        let is_copied = source.local_path().is_some();
        source.copy_into_crate(&dir, &format!("{}-{version}", recipe.name))?;
        let change = || {
            tree::write(&dir.join("build.rs"), &recipe.moved_to(&version, &source)?)?;
            tree::write(&dir.join("Cargo.toml"), &new_manifest)?;
            build_and_test(&dir, &manifest, &script)
        };
        if let Err(error) = change() {
            // What is new goes first, which makes room on a full disk.
            source
                .arguments()
                .iter()
                .take(usize::from(is_copied))
                .for_each(|(_, place)| take_back(&dir.join(place)));
            for file in tree::files(&dir.join("bindings"))
                .iter()
                .filter(|file| !backup.join(file).exists())
            {
                let file = dir.join("bindings").join(file);
                take_back(&file);
                let _ = file.ancestors().skip(1).try_for_each(fs::remove_dir);
            }
            let mut originals = vec![
                (dir.join("build.rs"), script.into_bytes()),
                (dir.join("Cargo.toml"), manifest.into_bytes()),
            ];
            for file in tree::files(&backup) {
                originals.push((
                    dir.join("bindings").join(&file),
                    fs::read(backup.join(&file))?,
                ));
            }
            for (file, bytes) in originals
                .iter()
                .filter(|(file, bytes)| fs::read(file).ok().as_ref() != Some(bytes))
            {
                replace(file, bytes.as_slice())
                    .with_context(|| format!("{error:#}\n\nThe crate is partly changed"))?;
            }
            return Err(anyhow!(
                "{error:#}\n\nThe crate is as it was. The new source needs another recipe, or other patches."
            ));
        }
        source.caveat().iter().for_each(note);
        if recipe.version() != version {
            note(format!(
                "the old bindings stay, for systems that have that version. For users who have vendored its source, add\n  \
                 .earlier(Pin::new({:?}).source({}))",
                recipe.version(),
                recipe.source()
            ));
        }
        status(
            "Updated",
            format!(
                "{} from {} to {version}, and the crate's tests have passed",
                recipe.name,
                recipe.version()
            ),
        );
        Ok(())
    }
}

/// The manifest, whose `source` feature also has the archive's format.
fn with_features(manifest: &str, features: &[&str]) -> String {
    let missing = features
        .iter()
        .skip(1)
        .filter(|feature| !manifest.contains(&format!("{feature}\"")));
    let added: String = missing
        .map(|feature| format!("\"sysforge/{feature}\", "))
        .collect();
    pattern!(r"(?m)^source\s*=\s*\[")
        .replace(manifest, format!("${{0}}{added}"))
        .into_owned()
}

fn build_and_test(dir: &Path, manifest: &str, script: &str) -> Result<()> {
    let manifest: toml::Table = manifest.parse().context("cannot read Cargo.toml")?;
    let has = |feature: &&str| {
        manifest
            .get("features")
            .is_some_and(|features| features.get(feature).is_some())
    };
    let features = |wanted: &[&str]| {
        wanted
            .iter()
            .copied()
            .filter(has)
            .collect::<Vec<&str>>()
            .join(",")
    };
    if script.contains("Bindings::") {
        status("Generating", "the bindings to ship");
        workbench::ship_bindings(dir, &features(&["bindgen", "vendored"]))?
            .map_err(anyhow::Error::msg)?;
    }
    status("Testing", "the crate");
    let mut test = workbench::cargo_on(dir, &["test", "--features", &features(&["vendored"])])?;
    workbench::run(test.env("SYSFORGE_USE", "source"), "testing")?.map_err(anyhow::Error::msg)
}
