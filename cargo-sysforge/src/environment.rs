//! This module works out the variables through which other programs find a project's libraries.

use crate::project::{self, Project};
use crate::{digest, files, output};
use anyhow::{Context, Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use sysforge::internal::{self, EXPORTED_VARIABLE, Provenance, Record, Store};

const LOADER_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// The directories to put in front of each search path.
#[derive(Default)]
struct SearchPathAdditions(BTreeMap<&'static str, Vec<PathBuf>>);

/// The whole new value of each variable. Libraries that are not built yet are built first.
pub fn of(project: &Project) -> Result<BTreeMap<&'static str, OsString>> {
    let recipes = built(project)?;
    let mut paths = SearchPathAdditions::default();
    for prefix in lay_out(project, &recipes)? {
        paths.add_prefix(&prefix);
        paths.add("CPATH", prefix.join("include"));
        paths.add_lib_dir(&prefix.join("lib"));
        paths.add_lib_dir(&prefix.join("lib64"));
    }
    for recipe in &recipes {
        if matches!(recipe.provenance, Provenance::Prefix | Provenance::System) {
            paths.add_installation(recipe);
        }
    }
    paths.into_variables()
}

/// The records of the libraries for the chosen target. It is an error if one cannot be had.
fn libraries(project: &Project) -> Result<Vec<Record>> {
    let mut recipes = project.recipes()?;
    recipes.retain(|recipe| {
        !recipe.is_step && (project.target.is_empty() || project.target.contains(&recipe.target))
    });
    project::check_found(&recipes)?;
    Ok(recipes)
}

fn first_unbuilt(recipes: &[Record]) -> Option<&Record> {
    recipes
        .iter()
        .find(|recipe| recipe.provenance == Provenance::Build)
}

/// Like [`libraries`], but first builds those that are not at hand.
fn built(project: &Project) -> Result<Vec<Record>> {
    let recipes = libraries(project)?;
    if first_unbuilt(&recipes).is_none() {
        return Ok(recipes);
    }
    output::status("Building", "the native libraries");
    // Cargo's status is ignored, since a mistake in the project's Rust code is no reason to stop.
    let checked = project.check()?.output().context("cannot run cargo")?;
    let recipes = libraries(project)?;
    if let Some(recipe) = first_unbuilt(&recipes) {
        let report = project::without_directives(&String::from_utf8_lossy(&checked.stderr));
        bail!("{} was not built:\n{report}", recipe.name);
    }
    Ok(recipes)
}

/// Copies the stored builds into the project's target directory, where eviction cannot take them
/// from a running program. Returns the prefixes of the copies.
fn lay_out(project: &Project, recipes: &[Record]) -> Result<Vec<PathBuf>> {
    project::check_one_of_each(recipes)?;
    let store = Store::open()?;
    let mut entries = Vec::new();
    let mut manifests = String::new();
    for recipe in recipes {
        if recipe.provenance == Provenance::Store {
            let entry = project::require_stored(recipe, &store)?;
            manifests += &entry.manifest()?.to_string();
            entries.push(entry);
        }
    }
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let target_dir = project
        .build_dir()
        .context("Cargo does not say where the target directory is")?;
    if !target_dir.exists() {
        // Cargo tags only a directory that it creates itself.
        files::replace(
            &target_dir.join("CACHEDIR.TAG"),
            &b"Signature: 8a477f597d28d172789f06886806bc55\n"[..],
        )?;
    }
    // The copies name their own place, so a project that has moved needs new ones.
    let digest = digest::of_text(&format!("{manifests}{}", target_dir.display()));
    let parent = target_dir.join("sysforge").join(&digest[..16]);
    internal::lay_out_together(&entries, &parent)?;
    Ok(entries
        .iter()
        .map(|entry| parent.join(entry.id.key().library()))
        .collect())
}

impl SearchPathAdditions {
    /// Adds `dir` to a variable, if the directory exists and is not listed yet.
    fn add(&mut self, variable: &'static str, dir: PathBuf) {
        if dir.is_dir() && !self.0.get(variable).is_some_and(|dirs| dirs.contains(&dir)) {
            self.0.entry(variable).or_default().push(dir);
        }
    }

    fn add_prefix(&mut self, prefix: &Path) {
        self.add("PATH", prefix.join("bin"));
        self.add("PATH", prefix.join("sbin"));
        self.add("PKG_CONFIG_PATH", prefix.join("share/pkgconfig"));
        self.add("CMAKE_PREFIX_PATH", prefix.to_owned());
    }

    fn add_lib_dir(&mut self, dir: &Path) {
        self.add("LIBRARY_PATH", dir.to_owned());
        self.add(LOADER_PATH, dir.to_owned());
        self.add("PKG_CONFIG_PATH", dir.join("pkgconfig"));
        for child in files::children(dir) {
            let name = child.file_name().unwrap_or_default();
            if name.to_string_lossy().starts_with("python") {
                self.add("PYTHONPATH", child.join("site-packages"));
                self.add("PYTHONPATH", child.join("dist-packages"));
            }
        }
    }

    fn add_installation(&mut self, recipe: &Record) {
        if let Some(root) = &recipe.found_root {
            self.add_prefix(root);
        }
        for dir in &recipe.found_include_dirs {
            self.add("CPATH", dir.clone());
        }
        for dir in &recipe.found_lib_dirs {
            self.add_lib_dir(dir);
        }
    }

    /// Puts the directories in front of the user's own. They are also listed in
    /// [`EXPORTED_VARIABLE`], so that build scripts and later runs can tell the two apart.
    fn into_variables(self) -> Result<BTreeMap<&'static str, OsString>> {
        let mut variables = BTreeMap::new();
        let mut exported = BTreeSet::new();
        for (name, mut dirs) in self.0 {
            exported.extend(dirs.iter().cloned());
            let users_own = env::var_os(name)
                .map(internal::without_exported)
                .unwrap_or_default();
            if !users_own.is_empty() {
                dirs.extend(env::split_paths(&users_own));
            }
            let value = env::join_paths(dirs)
                .with_context(|| format!("{name} cannot hold the target directory's path"))?;
            variables.insert(name, value);
        }
        if !exported.is_empty() {
            variables.insert(EXPORTED_VARIABLE, env::join_paths(exported)?);
        }
        Ok(variables)
    }
}
