//! This file writes a new crate's `Cargo.toml`.

use super::dependency::Dependency;
use super::draft::Draft;
use super::files::HelperLocation;
use super::tree;
use std::path::Path;
use toml_edit::{Array, Key, Value};

/// What the manifest needs beyond the draft.
pub struct CrateManifest {
    pub helper: HelperLocation,
    /// The features of sysforge that the source needs.
    pub features: Vec<&'static str>,
}

impl CrateManifest {
    /// `path_to` spells the directory of a crate that lies beside this one.
    pub fn text(
        &self,
        draft: &Draft,
        path_to: impl Fn(&Path) -> String,
        is_own_workspace: bool,
    ) -> String {
        let Draft { name, links, .. } = draft;
        let licence = match (&draft.licence, draft.licence_files.first()) {
            (Some(licence), _) => format!("license = {}\n", Value::from(licence)),
            (None, Some(file)) => format!("license-file = {}\n", Value::from(file)),
            (None, None) => String::new(),
        };
        let features = self.features(draft);
        let mut dependencies = String::new();
        if draft.uses_libc {
            dependencies += "libc = { version = \"0.2\", default-features = false }\n";
        }
        for dependency in &draft.dependencies {
            if let Some(package) = dependency.package() {
                let mut entry = dependency.manifest_entry(&path_to);
                if !draft.features_needing(dependency).is_empty() {
                    entry.insert("optional", true.into());
                }
                dependencies += &format!("{package} = {entry}\n");
            }
        }
        if !dependencies.is_empty() {
            dependencies = format!("[dependencies]\n{dependencies}\n");
        }
        let helper = self.helper.dependency();
        let workspace = if is_own_workspace {
            "\n[workspace]\n"
        } else {
            ""
        };
        format!(
            r#"[package]
name = "{name}-sys"
version = "0.1.0"
edition = "2024"
description = "Bindings to {name}, from the system or built from source"
{licence}categories = ["external-ffi-bindings"]
links = "{links}"

[features]
{features}
{dependencies}[build-dependencies]
sysforge = {helper}
{workspace}"#
        )
    }

    fn features(&self, draft: &Draft) -> String {
        let line = |name: &str, own: &[&str], more: Vec<String>| {
            let mut items = Array::from_iter(own.iter().copied());
            items.extend(more);
            format!("{} = {items}\n", Key::new(name))
        };
        let forwarded = |feature| {
            let mut items = Vec::new();
            for dependency in &draft.dependencies {
                if let (Some(package), Some(theirs)) =
                    (dependency.package(), dependency.forwarded(feature))
                {
                    let if_used = if draft.features_needing(dependency).is_empty() {
                        ""
                    } else {
                        "?"
                    };
                    items.push(format!("{package}{if_used}/{theirs}"));
                }
            }
            items
        };
        let mut source =
            Vec::from_iter(self.features.iter().map(|name| format!("sysforge/{name}")));
        source.append(&mut forwarded("source"));
        let mut text = line("default", &["curl"], draft.default_parts());
        text += &line("curl", &["source", "sysforge/curl"], Vec::new());
        text += &line("download", &["source", "sysforge/download"], Vec::new());
        text += &line("source", &[], source);
        text += &line("vendored", &["source"], forwarded("vendored"));
        text += &line("static", &[], forwarded("static"));
        text += &line("bindgen", &["sysforge/bindgen"], Vec::new());
        if !draft.parts().is_empty() {
            text += "# The library's optional parts.\n";
        }
        for part in draft.parts() {
            let package = draft.dependency_of(part).and_then(Dependency::package);
            text += &line(
                &part.feature,
                &[],
                Vec::from_iter(package.map(|name| format!("dep:{name}"))),
            );
        }
        text
    }
}

/// Whether a crate in `dir` would lie in a workspace that does not list it, which Cargo refuses.
pub fn would_be_unlisted(dir: &Path) -> bool {
    for root in dir.ancestors().skip(1) {
        let manifest = tree::text(&root.join("Cargo.toml")).parse::<toml::Table>();
        let Some(workspace) = manifest
            .ok()
            .and_then(|mut manifest| manifest.remove("workspace"))
        else {
            continue;
        };
        let relative = dir.strip_prefix(root).unwrap_or(dir);
        let names = |key: &str| {
            let entries = workspace.get(key).and_then(toml::Value::as_array);
            let mut patterns = entries
                .into_iter()
                .flatten()
                .filter_map(toml::Value::as_str);
            patterns.any(|typed| {
                let typed = typed.trim_start_matches("./").trim_end_matches('/');
                key == "exclude" && relative.starts_with(typed)
                    || glob::Pattern::new(typed).is_ok_and(|pattern| pattern.matches_path(relative))
            })
        };
        if !names("exclude") {
            return !names("members");
        }
    }
    false
}
