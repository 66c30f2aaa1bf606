use crate::output;
use crate::project::{self, Project};
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{Provenance, Record, SourceRecord, Store};

/// Print a CycloneDX 1.5 bill of materials for the native code
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge sbom --licenses licenses >native.cdx.json")]
pub struct Sbom {
    /// Also write the licence texts of what is built from source to DIR/NAME
    #[arg(long, value_name = "DIR", alias = "licences")]
    licenses: Option<PathBuf>,
    #[command(flatten)]
    project: Project,
}

impl Sbom {
    pub fn run(self) -> Result<()> {
        let mut recipes = self.project.recipes()?;
        recipes.retain(|recipe| {
            !recipe.is_step && !matches!(recipe.provenance, Provenance::None | Provenance::Unused | Provenance::Crate)
        });
        if let Some(error) = recipes.iter().find_map(|recipe| recipe.error.as_ref()) {
            bail!("{error}");
        }
        let components = recipes.iter().map(component).collect::<Result<Vec<Value>>>()?;
        let dependencies = recipes.iter().map(|recipe| {
            let is_dependency = |other: &&Record| {
                recipe.dependencies.iter().any(|name| reference(recipe, name) == reference(other, &other.name))
            };
            let references: Vec<String> =
                recipes.iter().filter(is_dependency).map(|other| reference(other, &other.name)).collect();
            json!({ "ref": reference(recipe, &recipe.name), "dependsOn": references })
        });
        if let Some(dir) = &self.licenses {
            recipes
                .iter()
                .filter(|recipe| !recipe.provenance.is_installed())
                .try_for_each(|recipe| save_licences(recipe, dir))?;
        }
        let tool = json!({ "type": "application", "name": "cargo-sysforge", "version": env!("CARGO_PKG_VERSION") });
        output::json(&json!({
            "bomFormat": "CycloneDX",
            "specVersion": "1.5",
            "version": 1,
            "metadata": { "tools": { "components": [tool] } },
            "components": components,
            "dependencies": dependencies.collect::<Vec<Value>>(),
        }));
        Ok(())
    }
}

/// The library `name` as the crate of `recipe` has it.
fn reference(recipe: &Record, name: &str) -> String {
    format!("{}/{}/{name}", recipe.target, recipe.crate_name)
}

fn component(recipe: &Record) -> Result<Value> {
    let mut component = json!({ "type": "library", "bom-ref": reference(recipe, &recipe.name), "name": recipe.name });
    let from = if recipe.provenance.is_installed() { recipe.provenance.name() } else { "source".to_owned() };
    let mut properties = vec![("crate", recipe.crate_name.as_str()), ("from", &from)];
    if let Some(version) = recipe.version() {
        component["version"] = version.into();
    }
    if let Some(expression) = &recipe.license {
        component["licenses"] = json!([{ "expression": expression }]);
    }
    let source = recipe.pin.source.as_ref().filter(|_| !recipe.provenance.is_installed());
    if let Some(hash) = source.and_then(SourceRecord::sha256) {
        component["hashes"] = json!([{ "alg": "SHA-256", "content": hash }]);
    }
    if let Some(url) = source.and_then(SourceRecord::url).filter(|url| url.contains("://")) {
        let kind = if source.and_then(SourceRecord::commit).is_some() { "vcs" } else { "distribution" };
        component["externalReferences"] = json!([{ "type": kind, "url": url.replace(' ', "%20") }]);
    }
    properties.extend(source.and_then(SourceRecord::commit).map(|commit| ("commit", commit)));
    let patches = recipe
        .pin
        .patches
        .iter()
        .filter(|_| !recipe.provenance.is_installed())
        .map(patch)
        .collect::<Result<Vec<Value>>>()?;
    if !patches.is_empty() {
        component["pedigree"] = json!({ "patches": patches });
    }
    component["properties"] =
        properties.iter().map(|(name, value)| json!({ "name": format!("sysforge:{name}"), "value": value })).collect();
    Ok(component)
}

/// A local patch by its text, and a downloaded one by its address and hash.
fn patch(recorded: &SourceRecord) -> Result<Value> {
    let diff = match recorded {
        SourceRecord::File(file) => {
            let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            json!({ "text": { "contentType": "text/x-diff", "content": String::from_utf8_lossy(&text) } })
        }
        _ => {
            let url = recorded.url().unwrap_or("").replace(' ', "%20");
            json!({ "url": format!("{}{url}#sha256={}", if url.starts_with('/') { "file://" } else { "" }, recorded.sha256().unwrap_or("")) })
        }
    };
    Ok(json!({ "type": "unofficial", "diff": diff }))
}

fn save_licences(recipe: &Record, dir: &Path) -> Result<()> {
    let Some(source) = &recipe.pin.source else { return Ok(()) };
    let scratch = tempfile::tempdir()?;
    let texts = project::agent(recipe, &Store::open()?, scratch.path())?.licences(source)?;
    if texts.is_empty() {
        output::warn(format!(
            "the source of {} has no LICENSE or COPYING file; look for its terms by hand",
            recipe.name
        ));
    }
    for (name, text) in texts {
        let path = dir.join(&recipe.name).join(name);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
