//! `cargo sysforge sbom` describes a project's native libraries in CycloneDX's format.

use crate::author::pattern;
use crate::project::{self, Project};
use crate::{digest, output};
use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use sysforge::internal::{Cpe, PinRecord, Provenance, Record, SourceRecord, Store};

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
        let mut components = Vec::new();
        let mut dependencies = Vec::new();
        for recipe in &recipes {
            let reference = reference(recipe, &recipes);
            components.push(component(recipe, &reference)?);
            let below = dependency_references(recipe, &recipes);
            dependencies.push(json!({ "ref": reference, "dependsOn": below }));
            if let Some(dir) = &self.licenses
                && !recipe.provenance.is_installed()
            {
                save_licences(recipe, &dir.join(licence_dir_name(recipe, &recipes)))?;
            }
        }
        let tool = json!({
            "type": "application",
            "name": "cargo-sysforge",
            "version": env!("CARGO_PKG_VERSION"),
        });
        let mut bom = json!({
            "bomFormat": "CycloneDX",
            "specVersion": "1.5",
            "version": 1,
            "metadata": { "tools": { "components": [tool] } },
            "components": components,
            "dependencies": dependencies,
        });
        bom["serialNumber"] = serial_number(&bom).into();
        output::json(&bom);
        Ok(())
    }
}

/// A UUID that follows from the document, so that the same build is always described alike.
fn serial_number(bom: &Value) -> String {
    let hash = digest::of_text(&bom.to_string());
    // The fixed digits say that it is a UUID from a hash.
    format!(
        "urn:uuid:{}-{}-5{}-8{}-{}",
        &hash[..8],
        &hash[8..12],
        &hash[12..15],
        &hash[15..18],
        &hash[18..30]
    )
}

/// The `bom-ref` that tells `recipe` from the rest of `all`. It may end in a number, because one
/// crate can build a library twice: for a build script, and for the program.
fn reference(recipe: &Record, all: &[Record]) -> String {
    let plain = plain_reference(recipe, all);
    let mut number = 1;
    for earlier in all.iter().take_while(|other| *other != recipe) {
        if plain_reference(earlier, all) == plain {
            number += 1;
        }
    }
    if number == 1 {
        plain
    } else {
        format!("{plain}/{number}")
    }
}

fn plain_reference(recipe: &Record, all: &[Record]) -> String {
    let crate_label = project::crate_label(recipe, all);
    format!("{}/{crate_label}/{}", recipe.target, recipe.name)
}

fn dependency_references(recipe: &Record, all: &[Record]) -> Vec<String> {
    let mut references = Vec::new();
    for other in all {
        if recipe.dependencies.contains(&other.name)
            && project::crate_of(other) == project::crate_of(recipe)
            && other.target == recipe.target
        {
            references.push(reference(other, all));
        }
    }
    references
}

/// The address of a source, unless that is a path on this machine.
fn public_url(source: &SourceRecord) -> Option<&str> {
    source.url().filter(|url| url.contains("://"))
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
    let mut qualifiers = Vec::new();
    if let Some(source) = source {
        if let Some(hash) = source.sha256() {
            qualifiers.push(format!("checksum=sha256:{hash}"));
        }
        if let Some(url) = public_url(source) {
            qualifiers.push(match source.commit() {
                Some(commit) => format!("vcs_url={}", encoded(&format!("git+{url}@{commit}"))),
                None => format!("download_url={}", encoded(url)),
            });
        }
    }
    if qualifiers.is_empty() {
        purl
    } else {
        format!("{purl}?{}", qualifiers.join("&"))
    }
}

/// The library's name in CPE 2.3's formatted form. An unknown version is written as any version.
fn cpe(name: &Cpe, version: Option<&str>) -> String {
    let vendor = cpe_part(&name.vendor);
    let product = cpe_part(&name.product);
    let version = version.map_or("*".to_owned(), cpe_part);
    format!("cpe:2.3:a:{vendor}:{product}:{version}:*:*:*:*:*:*:*")
}

fn cpe_part(text: &str) -> String {
    let plain = text.trim().to_lowercase().replace(' ', "_");
    pattern!(r"[^\w.-]")
        .replace_all(&plain, r"\$0")
        .into_owned()
}

fn component(recipe: &Record, reference: &str) -> Result<Value> {
    let mut component = json!({ "type": "library", "bom-ref": reference, "name": recipe.name });
    if let Some(version) = recipe.version() {
        component["version"] = version.into();
    }
    if let Some(expression) = &recipe.license {
        component["licenses"] = json!([{ "expression": expression }]);
    }
    if let Some(name) = &recipe.cpe {
        component["cpe"] = cpe(name, recipe.version()).into();
    }
    let mut properties = vec![property("crate", &recipe.crate_name)];
    // The recipe's source and patches say nothing about an installed library.
    if recipe.provenance.is_installed() {
        properties.push(property("from", recipe.provenance.name()));
        component["purl"] = purl(recipe, None).into();
    } else {
        properties.push(property("from", "source"));
        let source = recipe.pin.source.as_ref();
        component["purl"] = purl(recipe, source).into();
        if let Some(commit) = source.and_then(SourceRecord::commit) {
            properties.push(property("commit", commit));
        }
        add_pin(&mut component, &recipe.pin)?;
    }
    component["properties"] = properties.into();
    Ok(component)
}

fn property(name: &str, value: &str) -> Value {
    json!({ "name": format!("sysforge:{name}"), "value": value })
}

/// Adds the hash and address of the source, and the patches.
fn add_pin(component: &mut Value, pin: &PinRecord) -> Result<()> {
    if let Some(source) = &pin.source {
        if let Some(hash) = source.sha256() {
            component["hashes"] = json!([{ "alg": "SHA-256", "content": hash }]);
        }
        if let Some(url) = public_url(source) {
            let kind = match source {
                SourceRecord::Git(_) => "vcs",
                _ => "distribution",
            };
            let url = url.replace(' ', "%20");
            component["externalReferences"] = json!([{ "type": kind, "url": url }]);
        }
    }
    let mut patches = Vec::new();
    for recorded in &pin.patches {
        patches.push(json!({ "type": "unofficial", "diff": diff(recorded)? }));
    }
    if !patches.is_empty() {
        component["pedigree"] = json!({ "patches": patches });
    }
    Ok(())
}

/// Describes a local patch by its text, and a downloaded patch by its address and hash.
fn diff(patch: &SourceRecord) -> Result<Value> {
    if let SourceRecord::File(file) = patch {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        return Ok(json!({ "text": { "contentType": "text/x-diff", "content": text } }));
    }
    let url = patch.url().unwrap_or("").replace(' ', "%20");
    let scheme = if url.starts_with('/') { "file://" } else { "" };
    let hash = patch.sha256().unwrap_or("");
    Ok(json!({ "url": format!("{scheme}{url}#sha256={hash}") }))
}

/// The library's name, with its version if `all` has another version of that library.
fn licence_dir_name(recipe: &Record, all: &[Record]) -> String {
    let has_twin = all
        .iter()
        .any(|other| other.name == recipe.name && other.version() != recipe.version());
    match recipe.version() {
        Some(version) if has_twin => format!("{}-{}", recipe.name, version.replace('/', "-")),
        _ => recipe.name.clone(),
    }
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
