//! The variables through which other programs find a project's libraries.

use crate::project::{self, Project};
use crate::{files, output};
use anyhow::{Context, Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};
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
struct InstallDirs(BTreeMap<&'static str, Vec<PathBuf>>);

/// Each variable's whole new value. What is not built yet is built first.
pub fn of(project: &Project) -> Result<BTreeMap<&'static str, OsString>> {
    let recipes = built(project)?;
    let mut directories = InstallDirs::default();
    for prefix in lay_out(project, &recipes)? {
        directories.add_prefix(&prefix);
        directories.add("CPATH", prefix.join("include"));
        for lib in ["lib", "lib64"] {
            directories.add_lib_dir(&prefix.join(lib));
        }
    }
    for recipe in recipes
        .iter()
        .filter(|recipe| matches!(recipe.provenance, Provenance::Prefix | Provenance::System))
    {
        recipe
            .found_root
            .iter()
            .for_each(|root| directories.add_prefix(root));
        recipe
            .found_include_dirs
            .iter()
            .for_each(|dir| directories.add("CPATH", dir.clone()));
        recipe
            .found_lib_dirs
            .iter()
            .for_each(|dir| directories.add_lib_dir(dir));
    }
    let (mut variables, mut exported) = (BTreeMap::new(), BTreeSet::new());
    for (name, mut dirs) in directories.0 {
        exported.extend(dirs.iter().cloned());
        let earlier = env::var_os(name)
            .map(internal::without_exported)
            .filter(|value| !value.is_empty());
        dirs.extend(earlier.iter().flat_map(env::split_paths));
        variables.insert(
            name,
            env::join_paths(dirs)
                .with_context(|| format!("{name} cannot hold the target directory's path"))?,
        );
    }
    if !exported.is_empty() {
        variables.insert(EXPORTED_VARIABLE, env::join_paths(exported)?);
    }
    Ok(variables)
}

/// The libraries for the chosen target, all at hand.
fn built(project: &Project) -> Result<Vec<Record>> {
    let survey = || -> Result<Vec<Record>> {
        let mut recipes = project.recipes()?;
        recipes.retain(|recipe| {
            !recipe.is_step
                && (project.target.is_empty() || project.target.contains(&recipe.target))
        });
        project::check_found(&recipes).map(|()| recipes)
    };
    let is_unbuilt = |recipe: &Record| recipe.provenance == Provenance::Build;
    let recipes = survey()?;
    if !recipes.iter().any(is_unbuilt) {
        return Ok(recipes);
    }
    output::status("Building", "the native libraries");
    // A mistake in the project's Rust code is no reason to stop.
    let checked = project.check()?.output().context("cannot run cargo")?;
    let recipes = survey()?;
    if let Some(recipe) = recipes.iter().find(|recipe| is_unbuilt(recipe)) {
        let report = String::from_utf8_lossy(&checked.stderr);
        let shown: Vec<&str> = report
            .lines()
            .filter(|line| !line.trim_start().starts_with("cargo:"))
            .collect();
        bail!("{} was not built:\n{}", recipe.name, shown.join("\n"));
    }
    Ok(recipes)
}

/// Copies the stored builds into the project's target directory, where eviction cannot take them from a running program.
fn lay_out(project: &Project, recipes: &[Record]) -> Result<Vec<PathBuf>> {
    project::check_one_of_each(recipes)?;
    let store = Store::open()?;
    let (mut builds, mut manifests) = (Vec::new(), String::new());
    for recipe in recipes
        .iter()
        .filter(|recipe| recipe.provenance == Provenance::Store)
    {
        let (id, dir) = project::stored(recipe, &store).with_context(|| {
            format!(
                "{} is not in the store at {}",
                recipe.name,
                store.root().display()
            )
        })?;
        manifests += &internal::manifest(&dir)?.to_string();
        builds.push((recipe.name.as_str(), id, dir));
    }
    if builds.is_empty() {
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
    let digest = internal::sha256_of_text(&format!("{manifests}{}", target_dir.display()));
    let parent = target_dir.join("sysforge").join(&digest[..16]);
    internal::lay_out_together(&builds, &parent)?;
    Ok(builds.iter().map(|(name, ..)| parent.join(name)).collect())
}

impl InstallDirs {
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
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with("python") {
                self.add("PYTHONPATH", entry.path().join("site-packages"));
                self.add("PYTHONPATH", entry.path().join("dist-packages"));
            }
        }
    }
}
