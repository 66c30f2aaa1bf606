use crate::author::pattern;
use crate::output;
use crate::project::{self, Project};
use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{Cpe, Provenance, Record, SourceRecord, Store};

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
            !recipe.is_step
                && !matches!(
                    recipe.provenance,
                    Provenance::None | Provenance::Unused | Provenance::Crate
                )
        });
        project::check_found(&recipes)?;
        let (mut components, mut dependencies) = (Vec::new(), Vec::new());
        for recipe in &recipes {
            components.push(component(recipe, &reference(recipe, &recipes))?);
            let is_dependency = |other: &&Record| {
                recipe.dependencies.contains(&other.name)
                    && (project::crate_of(other), &other.target)
                        == (project::crate_of(recipe), &recipe.target)
            };
            let references: Vec<String> = recipes
                .iter()
                .filter(is_dependency)
                .map(|other| reference(other, &recipes))
                .collect();
            dependencies
                .push(json!({ "ref": reference(recipe, &recipes), "dependsOn": references }));
            if let Some(dir) = self
                .licenses
                .as_ref()
                .filter(|_| !recipe.provenance.is_installed())
            {
                let has_twin = recipes
                    .iter()
                    .any(|other| other.name == recipe.name && other.version() != recipe.version());
                let version = recipe
                    .version()
                    .filter(|_| has_twin)
                    .map(|version| format!("-{}", version.replace('/', "-")));
                save_licences(
                    recipe,
                    &dir.join(recipe.name.clone() + &version.unwrap_or_default()),
                )?;
            }
        }
        let tool = json!({ "type": "application", "name": "cargo-sysforge", "version": env!("CARGO_PKG_VERSION") });
        output::json(&json!({
            "bomFormat": "CycloneDX",
            "specVersion": "1.5",
            "version": 1,
            "metadata": { "tools": { "components": [tool] } },
            "components": components,
            "dependencies": dependencies,
        }));
        Ok(())
    }
}

/// What tells `recipe` from the rest of `all`. One crate may build a library twice, for a build script and for the program.
fn reference(recipe: &Record, all: &[Record]) -> String {
    let plain = |recipe: &Record| {
        format!(
            "{}/{}/{}",
            recipe.target,
            project::crate_label(recipe, all),
            recipe.name
        )
    };
    match all
        .iter()
        .take_while(|other| *other != recipe)
        .filter(|other| plain(other) == plain(recipe))
        .count()
    {
        0 => plain(recipe),
        earlier => format!("{}/{}", plain(recipe), earlier + 1),
    }
}

/// The package URL. A library from its makers belongs to no registry, so its type is `generic`.
fn purl(recipe: &Record, source: Option<&SourceRecord>) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b':');
    let encoded = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
    let mut purl = format!("pkg:generic/{}", encoded(&recipe.name));
    if let Some(version) = recipe.version() {
        purl += &format!("@{}", encoded(version));
    }
    let mut qualifiers = Vec::from_iter(
        source
            .and_then(SourceRecord::sha256)
            .map(|hash| format!("checksum=sha256:{hash}")),
    );
    if let Some(url) = source
        .and_then(SourceRecord::url)
        .filter(|url| url.contains("://"))
    {
        qualifiers.push(match source.and_then(SourceRecord::commit) {
            Some(commit) => format!("vcs_url={}", encoded(&format!("git+{url}@{commit}"))),
            None => format!("download_url={}", encoded(url)),
        });
    }
    if qualifiers.is_empty() {
        purl
    } else {
        format!("{purl}?{}", qualifiers.join("&"))
    }
}

/// In CPE 2.3's formatted form. An unknown version stands for any.
fn cpe(name: &Cpe, version: Option<&str>) -> String {
    let part = |text: &str| {
        pattern!(r"[^\w.-]")
            .replace_all(&text.trim().to_lowercase().replace(' ', "_"), r"\$0")
            .into_owned()
    };
    format!(
        "cpe:2.3:a:{}:{}:{}:*:*:*:*:*:*:*",
        part(&name.vendor),
        part(&name.product),
        version.map_or("*".to_owned(), part)
    )
}

fn component(recipe: &Record, reference: &str) -> Result<Value> {
    let mut component = json!({ "type": "library", "bom-ref": reference, "name": recipe.name });
    let from = if recipe.provenance.is_installed() {
        recipe.provenance.name()
    } else {
        "source".to_owned()
    };
    let mut properties = vec![("crate", recipe.crate_name.as_str()), ("from", &from)];
    if let Some(version) = recipe.version() {
        component["version"] = version.into();
    }
    if let Some(expression) = &recipe.license {
        component["licenses"] = json!([{ "expression": expression }]);
    }
    let source = recipe
        .pin
        .source
        .as_ref()
        .filter(|_| !recipe.provenance.is_installed());
    component["purl"] = purl(recipe, source).into();
    if let Some(name) = &recipe.cpe {
        component["cpe"] = cpe(name, recipe.version()).into();
    }
    if let Some(hash) = source.and_then(SourceRecord::sha256) {
        component["hashes"] = json!([{ "alg": "SHA-256", "content": hash }]);
    }
    if let Some(url) = source
        .and_then(SourceRecord::url)
        .filter(|url| url.contains("://"))
    {
        let kind = if source.and_then(SourceRecord::commit).is_some() {
            "vcs"
        } else {
            "distribution"
        };
        component["externalReferences"] = json!([{ "type": kind, "url": url.replace(' ', "%20") }]);
    }
    properties.extend(
        source
            .and_then(SourceRecord::commit)
            .map(|commit| ("commit", commit)),
    );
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
    component["properties"] = properties
        .iter()
        .map(|(name, value)| json!({ "name": format!("sysforge:{name}"), "value": value }))
        .collect();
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
    let Some(source) = &recipe.pin.source else {
        return Ok(());
    };
    let scratch = tempfile::tempdir()?;
    let texts = project::agent(recipe, &Store::open()?, scratch.path())?.licences(source)?;
    if texts.is_empty() {
        output::warn(format!(
            "the source of {} has no LICENSE or COPYING file; look for its terms by hand",
            recipe.name
        ));
    }
    for (name, text) in texts {
        crate::files::replace(&dir.join(name), text.as_slice())?;
    }
    Ok(())
}
