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

/// What the installed headers show of the features.
struct Signs {
    /// The text of each installed header.
    texts: BTreeMap<String, String>,
    /// The macros whose being defined, or whose value, may follow an option.
    macros: BTreeSet<String>,
    /// The headers that the source has beside the installed ones, and those that a build file names.
    optional_headers: Vec<String>,
}

impl Signs {
    fn of(installation: &Installation, bench: &Workbench) -> Self {
        let source = bench.source();
        let source_files = tree::library_files(&source);
        let mut build_files = String::new();
        for file in &source_files {
            if matches!(
                tree::name(file),
                "CMakeLists.txt" | "meson.build" | "Makefile.am"
            ) {
                build_files += &tree::text(&source.join(file));
            }
        }
        let mut signs = Self {
            texts: texts_of(installation),
            macros: BTreeSet::new(),
            optional_headers: Vec::new(),
        };
        let mut public_dirs = BTreeSet::new();
        let mut tested = BTreeSet::new();
        let mut configured = BTreeSet::new();
        let mut defined = BTreeSet::new();
        for (name, text) in &signs.texts {
            let is_original = |file: &&String| {
                tree::name(file) == tree::name(name) && tree::text(&source.join(file)) == *text
            };
            let original = source_files.iter().find(is_original);
            public_dirs.extend(original.map(|file| tree::directory(file)));
            for line in pattern!(r"(?m)^[ \t]*#[ \t]*(?:el)?if.*").find_iter(text) {
                tested.extend(
                    pattern!(r"\w+")
                        .find_iter(line.as_str())
                        .map(|word| word.as_str()),
                );
            }
            for found in
                pattern!(r"#[ \t]*(define|undef)[ \t]+(\w+)([ \t]+\d)?").captures_iter(text)
            {
                let name = found.get(2).map_or("", |name| name.as_str());
                if original.is_some() {
                    defined.insert(name);
                } else if found.get(3).is_some() {
                    signs.macros.insert(name.to_lowercase());
                } else {
                    configured.insert(name);
                }
            }
        }
        // A macro that no header defines may come from the flags in a `.pc` file.
        for name in tested {
            if configured.contains(name) || !defined.contains(name) {
                signs.macros.insert(name.to_lowercase());
            }
        }
        for file in &source_files {
            let is_public =
                public_dirs.contains(tree::directory(file)) || file.starts_with("include/");
            if tree::extension(file) == "h" && is_public && build_files.contains(tree::name(file)) {
                signs.optional_headers.push(tree::stem(file).to_lowercase());
            }
        }
        signs
    }

    fn point_to(&self, part: &Part) -> bool {
        let mut names = vec![part.feature.trim_start_matches("with-").replace('-', "_")];
        names.extend(part.needs.as_ref().map(|needed| needed.name.to_lowercase()));
        let has_name = |text: &String| {
            let text = format!("_{}_", text.replace('-', "_"));
            names.iter().any(|name| text.contains(&format!("_{name}_")))
        };
        self.macros.iter().any(has_name) || self.optional_headers.iter().any(has_name)
    }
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
    let signs = Signs::of(installation, bench);
    let defaults = draft.default_parts();
    let mut suspects = draft.parts().to_vec();
    suspects.retain(|part| signs.point_to(part));
    for part in suspects {
        let feature = part.feature;
        let is_default = defaults.contains(&feature);
        status(
            "Building",
            format!("with `{feature}` {}", if is_default { "off" } else { "on" }),
        );
        let parts = flipped(&defaults, std::slice::from_ref(&feature));
        let other = match Installation::build(bench, draft, Some(&parts))? {
            Ok(other) => other,
            Err(failure) => {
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
        if texts_of(&other) != signs.texts || defines(&other) != defines(installation) {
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
