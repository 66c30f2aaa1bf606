use crate::output;
use crate::project::{Project, Recipe};
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{Fields, Store};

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
        recipes.retain(|recipe| recipe.is_library() && !matches!(recipe.text("from"), "none" | "unused" | "crate"));
        if let Some(unknown) = recipes.iter().find(|recipe| recipe.text("from") == "nowhere") {
            bail!("{}", unknown.text("error"));
        }
        let components = recipes.iter().map(component).collect::<Result<Vec<Value>>>()?;
        let dependencies = recipes.iter().map(|recipe| {
            let is_dependency = |other: &&Recipe| {
                recipe.0.all("depends on").any(|name| reference(recipe, name) == reference(other, other.name()))
            };
            let references: Vec<String> =
                recipes.iter().filter(is_dependency).map(|other| reference(other, other.name())).collect();
            json!({ "ref": reference(recipe, recipe.name()), "dependsOn": references })
        });
        if let Some(dir) = &self.licenses {
            recipes.iter().filter(|recipe| !recipe.is_installed()).try_for_each(|recipe| save_licences(recipe, dir))?;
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
fn reference(recipe: &Recipe, name: &str) -> String {
    format!("{}/{}/{name}", recipe.text("target"), recipe.text("crate"))
}

fn component(recipe: &Recipe) -> Result<Value> {
    let mut component =
        json!({ "type": "library", "bom-ref": reference(recipe, recipe.name()), "name": recipe.name() });
    let mut properties = vec![
        ("crate", recipe.text("crate")),
        ("from", if recipe.is_installed() { recipe.text("from") } else { "source" }),
    ];
    if let Some(version) = recipe.version() {
        component["version"] = version.into();
    }
    if let Some(expression) = recipe.0.get("license") {
        component["licenses"] = json!([{ "expression": expression }]);
    }
    let source = recipe.source().filter(|_| !recipe.is_installed()).unwrap_or_default();
    if let Some(hash) = source.get("sha256") {
        component["hashes"] = json!([{ "alg": "SHA-256", "content": hash }]);
    }
    if let Some(url) = source.get("url").filter(|url| url.contains("://")) {
        let kind = if source.get("commit").is_some() { "vcs" } else { "distribution" };
        component["externalReferences"] = json!([{ "type": kind, "url": url.replace(' ', "%20") }]);
    }
    properties.extend(source.get("commit").map(|commit| ("commit", commit)));
    let patches =
        recipe.patches().iter().filter(|_| !recipe.is_installed()).map(patch).collect::<Result<Vec<Value>>>()?;
    if !patches.is_empty() {
        component["pedigree"] = json!({ "patches": patches });
    }
    component["properties"] =
        properties.iter().map(|(name, value)| json!({ "name": format!("sysforge:{name}"), "value": value })).collect();
    Ok(component)
}

/// A local patch by its text, and a downloaded one by its address and hash.
fn patch(recorded: &Fields) -> Result<Value> {
    let diff = match recorded.get("file") {
        Some(file) => {
            let text = fs::read(file).with_context(|| format!("cannot read {file}"))?;
            json!({ "text": { "contentType": "text/x-diff", "content": String::from_utf8_lossy(&text) } })
        }
        None => {
            let url = recorded.get("url").unwrap_or("").replace(' ', "%20");
            json!({ "url": format!("{}{url}#sha256={}", if url.starts_with('/') { "file://" } else { "" }, recorded.get("sha256").unwrap_or("")) })
        }
    };
    Ok(json!({ "type": "unofficial", "diff": diff }))
}

fn save_licences(recipe: &Recipe, dir: &Path) -> Result<()> {
    let Some(source) = recipe.source() else { return Ok(()) };
    let scratch = tempfile::tempdir()?;
    let texts = recipe.agent(&Store::open()?, scratch.path())?.licences(&source)?;
    if texts.is_empty() {
        output::warn(format!(
            "the source of {} has no LICENSE or COPYING file; look for its terms by hand",
            recipe.name()
        ));
    }
    for (name, text) in texts {
        let path = dir.join(recipe.name()).join(name);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
