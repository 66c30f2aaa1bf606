//! This file finds the static libraries that a build has installed, and their link order.

use super::identity::essence;
use super::symbols::Symbols;
use super::tree;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use sysforge::internal::without_static_suffix;

/// An installed archive of object files.
#[derive(Clone)]
pub struct StaticLib {
    /// The name that `Library::libs` takes.
    pub name: String,
    pub path: PathBuf,
    pub symbols: Symbols,
}

impl StaticLib {
    pub fn defines(&self, symbol: &str) -> bool {
        self.symbols.defined.contains(symbol)
    }

    fn needs(&self, other: &Self) -> bool {
        !self.symbols.used.is_disjoint(&other.symbols.defined)
    }

    /// Whether `other` also defines over nine tenths of the symbols, as a debug build would.
    fn is_variant_of(&self, other: &Self) -> bool {
        let own = &self.symbols.defined;
        own.intersection(&other.symbols.defined).count() * 10 > own.len() * 9
    }
}

pub fn any_defines(archives: &[StaticLib], symbol: &str) -> bool {
    archives.iter().any(|archive| archive.defines(symbol))
}

/// The archives in `prefix`, starting with any that has the library's `name`. An archive is left
/// out if it is empty, holds a program, or is a variant of an earlier one.
pub fn installed(prefix: &Path, name: &str) -> Vec<StaticLib> {
    let mut all = Vec::new();
    for file in tree::files(prefix) {
        let path = prefix.join(&file);
        if is_in_lib_dir(&file)
            && tree::extension(&file) == "a"
            && let Some(lib) = tree::stem(&file).strip_prefix("lib")
            && !path.is_symlink()
        {
            all.push(StaticLib {
                name: without_static_suffix(lib).to_owned(),
                symbols: Symbols::of(&path),
                path,
            });
        }
    }
    all.sort_by_key(|archive| (essence(&archive.name) != essence(name), archive.name.len()));

    let mut kept = Vec::new();
    for archive in all {
        let is_variant = kept.iter().any(|other| archive.is_variant_of(other));
        if !archive.symbols.defined.is_empty() && !archive.defines("main") && !is_variant {
            kept.push(archive);
        }
    }
    kept
}

pub fn has_shared_library(prefix: &Path) -> bool {
    tree::files(prefix)
        .iter()
        .any(|file| is_in_lib_dir(file) && matches!(tree::extension(file), "so" | "dylib"))
}

fn is_in_lib_dir(file: &str) -> bool {
    let dir = tree::directory(file);
    let is_multiarch = tree::directory(dir) == "lib" && dir.contains("-linux-");
    matches!(dir, "lib" | "lib64") || is_multiarch
}

/// The archives that `is_wanted` picks and all that they need, with users before providers.
pub fn in_link_order(all: &[StaticLib], is_wanted: impl Fn(&StaticLib) -> bool) -> Vec<StaticLib> {
    let mut seen = BTreeSet::new();
    let mut order = Vec::new();
    for archive in all.iter().rev() {
        if is_wanted(archive) {
            add_after_providers(archive, all, &mut seen, &mut order);
        }
    }
    order.reverse();
    order
}

fn add_after_providers<'a>(
    archive: &'a StaticLib,
    all: &'a [StaticLib],
    seen: &mut BTreeSet<&'a Path>,
    order: &mut Vec<StaticLib>,
) {
    if !seen.insert(&archive.path) {
        return;
    }
    for other in all {
        if archive.needs(other) {
            add_after_providers(other, all, seen, order);
        }
    }
    order.push(archive.clone());
}
