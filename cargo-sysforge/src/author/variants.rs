//! This file finds the features that change a library's headers, and so need bindings of their own.
//!
//! A build for each feature would take too long. So the installed headers are searched for signs of
//! a feature, and only those that show any are built.

use super::build_draft::Part;
use super::draft::{Draft, HeaderFeature};
use super::installation::Installation;
use super::workbench::Workbench;
use super::{pattern, tree};
use crate::output::status;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// With more such features than this, not all their combinations are shipped.
const MOST_COMBINED: usize = 3;

/// How many source files may be compiled to try features, and how many are tried at most.
const MOST_FILES: usize = 100;
const MOST_TRIED: usize = 6;

/// What the installed headers and the build files show of the features.
struct Signs {
    /// The macros whose being defined, or whose value, may follow an option.
    macros: BTreeSet<String>,
    /// The conditions under which a build file names such a macro or a public header.
    conditions: BTreeSet<String>,
}

impl Signs {
    fn of(installation: &Installation, bench: &Workbench) -> Self {
        let source = bench.source();
        let source_files = tree::library_files(&source);
        let reached = installation
            .headers
            .files_reached(&installation.api.includes);
        let mut public_dirs = BTreeSet::from(["include"]);
        let mut macros = BTreeSet::new();
        let mut tested = BTreeSet::new();
        let mut fixed = BTreeSet::new();
        for header in installation
            .headers
            .all
            .iter()
            .filter(|header| reached.contains(&header.path))
        {
            let text = tree::text(&header.path);
            let is_original = |file: &&String| {
                tree::name(file) == tree::name(&header.name)
                    && tree::text(&source.join(file)) == text
            };
            let original = source_files.iter().find(is_original);
            public_dirs.extend(original.map(|file| tree::directory(file)));
            for line in pattern!(r"(?m)^[ \t]*#[ \t]*(?:el)?if.*").find_iter(&text) {
                tested.extend(words(line.as_str()).map(str::to_owned));
            }
            for found in pattern!(r"#[ \t]*define[ \t]+(\w+)([ \t]+\d)?").captures_iter(&text) {
                if original.is_some() {
                    fixed.insert(found[1].to_owned());
                } else if found.get(2).is_some() {
                    macros.insert(found[1].to_owned());
                }
            }
        }
        // What no original header defines comes from a generated one, or from a `.pc` file's flags.
        macros.extend(
            tested
                .difference(&fixed)
                .filter(|name| name.contains('_'))
                .cloned(),
        );

        let mut public = macros.clone();
        for file in &source_files {
            if tree::extension(file) == "h"
                && (public_dirs.contains(tree::directory(file)) || file.starts_with("include/"))
            {
                public.insert(tree::name(file).to_owned());
            }
        }
        let mut conditions = BTreeSet::new();
        for file in &source_files {
            if matches!(
                tree::name(file),
                "CMakeLists.txt" | "meson.build" | "Makefile.am" | "configure.ac"
            ) {
                conditions.extend(conditions_around(&tree::text(&source.join(file)), &public));
            }
        }
        Self { macros, conditions }
    }

    /// The features of those `parts` that a sign points to. Of several, it points to the one with the
    /// longest name.
    fn suspects(&self, parts: &[Part]) -> BTreeSet<String> {
        let mut suspects = BTreeSet::new();
        for sign in self.macros.iter().chain(&self.conditions) {
            let sign = format!(
                "_{}_",
                pattern!(r"[^a-z0-9]").replace_all(&sign.to_lowercase(), "_")
            );
            let name = |part: &Part| {
                format!(
                    "_{}_",
                    part.feature.trim_start_matches("with-").replace('-', "_")
                )
            };
            let named = parts.iter().filter(|part| sign.contains(&name(part)));
            suspects.extend(
                named
                    .max_by_key(|part| part.feature.len())
                    .map(|part| part.feature.clone()),
            );
        }
        suspects
    }
}

/// The names in a line of C or of a build file. A file's name is one, with its extension.
fn words(line: &str) -> impl Iterator<Item = &str> {
    pattern!(r"\w[\w-]*(\.h\b)?")
        .find_iter(line)
        .map(|word| word.as_str())
}

/// The innermost `if` around each line of a build file that has one of `names`.
fn conditions_around(text: &str, names: &BTreeSet<String>) -> Vec<String> {
    let mut open = Vec::new();
    let mut found = Vec::new();
    for line in text.lines().map(str::trim) {
        if pattern!(r"(?i)^if\b").is_match(line) {
            open.push(line);
        } else if pattern!(r"(?i)^(endif|fi)\b").is_match(line) {
            open.pop();
        } else if words(line).any(|word| names.contains(word)) {
            found.extend(open.last().map(|condition| condition.to_string()));
        }
    }
    found
}

fn texts_of(installation: &Installation) -> BTreeMap<String, String> {
    let headers = installation.headers.all.iter();
    headers
        .map(|header| (header.name.clone(), tree::text(&header.path)))
        .collect()
}

/// Builds the draft with each suspect feature the other way, and notes in it those that change what
/// is installed. `installation` is that of the default features, whose files are gone afterwards.
pub fn find(
    bench: &Workbench,
    draft: &mut Draft,
    installation: &Installation,
    notes: &mut Vec<String>,
) -> Result<()> {
    let suspects = Signs::of(installation, bench).suspects(draft.parts());
    let texts = texts_of(installation);
    let defaults = draft.default_parts();
    // Users are likelier to turn a feature on than off.
    let mut suspects = Vec::from_iter(suspects);
    suspects.sort_by_key(|feature| defaults.contains(feature));
    let mut sources = tree::library_files(&bench.source());
    sources.retain(|file| tree::is_source(file));
    let affordable = (MOST_FILES / sources.len().max(1)).clamp(1, MOST_TRIED);
    draft.untried_features = suspects.split_off(affordable.min(suspects.len()));
    for feature in suspects {
        let is_default = defaults.contains(&feature);
        status(
            "Building",
            format!("with `{feature}` {}", if is_default { "off" } else { "on" }),
        );
        let parts = flipped(&defaults, std::slice::from_ref(&feature));
        let other = match Installation::build(bench, draft, Some(&parts))? {
            Ok(other) => other,
            Err(failure) => {
                draft.untried_features.push(feature.clone());
                notes.push(format!(
                    "the feature `{feature}` may change the headers, but that could not be built here: {}",
                    failure.gist()
                ));
                continue;
            }
        };
        let (with, without) = if is_default {
            (installation, &other)
        } else {
            (&other, installation)
        };
        for archive in &with.archives {
            if without
                .archives
                .iter()
                .all(|kept| kept.name != archive.name)
            {
                draft.optional_libs.push(archive.name.clone());
                if !draft.libs.contains(&archive.name) {
                    draft.libs.insert(0, archive.name.clone());
                }
            }
        }
        let is_installed = |found: &Installation, name: &String| {
            found.headers.all.iter().any(|header| header.name == *name)
        };
        let mut headers = with.api.includes.clone();
        headers.retain(|name| is_installed(with, name) && !is_installed(without, name));
        let defines = |found: &Installation| {
            let mut flags = found.headers.compiler.flags.clone();
            flags.retain(|flag| flag.starts_with("-D"));
            flags
        };
        if texts_of(&other) != texts || defines(&other) != defines(installation) {
            draft
                .header_features
                .push(HeaderFeature { feature, headers });
        }
    }
    Ok(())
}

/// `parts`, with each of `changes` added or taken away.
fn flipped(parts: &[String], changes: &[String]) -> Vec<String> {
    let [parts, changes] = [parts, changes].map(BTreeSet::from_iter);
    let result = parts.symmetric_difference(&changes);
    result.map(|name| name.to_string()).collect()
}

/// The choices of parts for which sets are shipped, starting with `defaults`. `features` are those
/// that change the headers.
pub fn combinations(defaults: &[String], features: &[String]) -> Vec<Vec<String>> {
    let mut all = vec![defaults.to_vec()];
    for feature in features {
        let known = if features.len() <= MOST_COMBINED {
            all.len()
        } else {
            1
        };
        for index in 0..known {
            all.push(flipped(&all[index], std::slice::from_ref(feature)));
        }
    }
    all
}
