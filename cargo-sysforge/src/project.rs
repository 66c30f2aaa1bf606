//! Learning a project's recipes, by running its build scripts in the mode that only records them.

use crate::journal::{self, Journal, ScriptRun};
use crate::{host_crates, output, signing};
use anyhow::{Context, Result, anyhow, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use sysforge::internal::{
    self, Agent, EVENTS_VARIABLE, Event, HELPER_VARIABLE, Provenance, Record, RemoteUse,
    SURVEY_VARIABLE, Store, Survey,
};

/// Cargo's usual flags for choosing what to build.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Choosing the project")]
pub struct Project {
    /// Package to look at
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// All packages in the workspace
    #[arg(long)]
    workspace: bool,
    /// Package to leave out of the workspace
    #[arg(long, value_name = "SPEC")]
    exclude: Vec<String>,
    /// Features to activate, separated by commas or spaces
    #[arg(short = 'F', long)]
    pub features: Vec<String>,
    /// Activate all features
    #[arg(long)]
    all_features: bool,
    /// Do not activate the `default` feature
    #[arg(long)]
    pub no_default_features: bool,
    /// Include tests, examples and benchmarks, and so the dev-dependencies
    #[arg(long)]
    all_targets: bool,
    /// Target to build for
    #[arg(long, value_name = "TRIPLE")]
    pub target: Vec<String>,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Require Cargo.lock to stay as it is
    #[arg(long)]
    locked: bool,
    /// Use no network, in Cargo or in sysforge
    #[arg(long)]
    offline: bool,
    /// Variables for the build scripts.
    #[arg(skip)]
    pub variables: Vec<(String, String)>,
}

/// What the build scripts would do.
pub struct Findings {
    pub recipes: Vec<Record>,
    pub scripts: Vec<ScriptRun>,
    /// Why some scripts did not run to their end, so that libraries may be missing.
    pub gap: Option<anyhow::Error>,
}

impl Findings {
    pub fn whole(self) -> Result<Vec<Record>> {
        self.gap.map_or(Ok(self.recipes), Err)
    }
}

/// Has Cargo name each script's directory on standard output, and print errors as usual.
pub const JSON_MESSAGES: &str = "--message-format=json-render-diagnostics";

pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // Any dependency's build script could read these.
    cargo
        .env_remove(signing::KEY_VARIABLE)
        .env_remove(signing::PASSWORD_VARIABLE);
    cargo.envs(env::current_exe().map(|program| (HELPER_VARIABLE, program)));
    cargo
}

/// The command's own target directory, which all projects share.
pub fn target_dir() -> Result<PathBuf> {
    if let Some(dir) = env::var_os("SYSFORGE_TARGET_DIR").filter(|dir| !dir.is_empty()) {
        return Ok(dir.into());
    }
    Ok(internal::cache_dir()
        .context("set SYSFORGE_TARGET_DIR to a directory for temporary builds")?
        .join("cargo-sysforge"))
}

impl Project {
    /// `cargo check` in the command's own target directory.
    pub fn check(&self) -> Result<Command> {
        let mut check = cargo();
        let dir = target_dir()?;
        check
            .args(["check", "--quiet", "--keep-going", "--target-dir"])
            .arg(&dir)
            .env("CARGO_BUILD_BUILD_DIR", dir);
        check.args(self.all_targets.then_some("--all-targets"));
        self.choose(&mut check);
        check
            .envs(self.offline.then_some(("SYSFORGE_OFFLINE", "1")))
            .envs(self.variables.iter().cloned());
        Ok(check)
    }

    /// Adds the flags that choose packages and features.
    fn choose(&self, cargo: &mut Command) {
        let lists = [
            ("--package", &self.package),
            ("--exclude", &self.exclude),
            ("--features", &self.features),
            ("--target", &self.target),
        ];
        cargo.args(
            lists.iter().flat_map(|(flag, values)| {
                values.iter().map(move |value| format!("{flag}={value}"))
            }),
        );
        let switches = [
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--locked", self.locked),
            ("--offline", self.offline),
        ];
        cargo.args(switches.iter().filter(|(_, on)| *on).map(|(flag, _)| flag));
        cargo.args(
            self.manifest_path
                .iter()
                .flat_map(|path| [Path::new("--manifest-path"), path]),
        );
    }

    /// Every library in the project's graph, by crate and name.
    pub fn recipes(&self) -> Result<Vec<Record>> {
        self.survey(RemoteUse::Leave)?.whole()
    }

    pub fn survey(&self, remotes: RemoteUse) -> Result<Findings> {
        output::status("Reading", "the recipes in the build scripts");
        let first = self.record(remotes, &[])?;
        let needed = if first.gap.is_some() {
            self.unbuilt_on_host(&first.recipes)
        } else {
            Vec::new()
        };
        if needed.is_empty() {
            return Ok(first);
        }
        output::status(
            "Building",
            format!(
                "the libraries of {}, which a build script or macro links",
                needed.join(", ")
            ),
        );
        let mut second = self.record(remotes, &needed)?;
        for recipe in &mut second.recipes {
            recipe.is_pulled |= first
                .recipes
                .iter()
                .any(|earlier| earlier.is_pulled && earlier.key == recipe.key);
        }
        Ok(second)
    }

    /// Runs the scripts, of which only those of the crates `to_build` build anything.
    fn record(&self, remotes: RemoteUse, to_build: &[String]) -> Result<Findings> {
        let events = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        let survey = Survey {
            remotes,
            crates_to_build: to_build.to_vec(),
            private_stores: self
                .last_build()
                .iter()
                .filter_map(Journal::private_store)
                .collect(),
        };
        let mut check = self.check()?;
        check
            .arg(JSON_MESSAGES)
            .env(SURVEY_VARIABLE, survey.to_text())
            .env(EVENTS_VARIABLE, events.path());
        // Only a report tells what the next build would do. The other commands want what the last one has stored.
        if !matches!(remotes, RemoteUse::Look) {
            check.env_remove("SYSFORGE_REBUILD");
        }
        let checked = check.output().context("cannot run cargo")?;
        // A script reports a library once for each call that resolves it, and the last report counts.
        let mut latest = BTreeMap::new();
        for event in Event::parse_all(&fs::read_to_string(events.path())?) {
            if let Event::Surveyed { script, record } = event {
                let recipe = Record::from_fields(&record)?;
                latest.insert((script, recipe.name.clone()), recipe);
            }
        }
        let mut recipes = Vec::new();
        for recipe in latest.into_values() {
            if !recipes.contains(&recipe) {
                recipes.push(recipe);
            }
        }
        recipes.sort_by_cached_key(|recipe| {
            [
                &recipe.crate_name,
                &recipe.target,
                &recipe.name,
                &recipe.crate_version,
            ]
            .map(|part| format!("{part}."))
            .concat()
                + recipe.own_key.as_deref().unwrap_or("")
        });
        // Crates may well fail to compile without their libraries, but no script may have stopped short.
        let report = String::from_utf8_lossy(&checked.stderr);
        let mut gap = None;
        if !checked.status.success()
            && (recipes.is_empty() || self.has_kept_scripts_from_running(&report))
        {
            let shown: Vec<&str> = report
                .lines()
                .filter(|line| !line.trim_start().starts_with("cargo:"))
                .collect();
            gap = Some(anyhow!(
                "cannot learn the project's recipes, as Cargo failed:\n{}",
                shown.join("\n")
            ));
        }
        let mut scripts = Vec::new();
        for line in String::from_utf8_lossy(&checked.stdout).lines() {
            scripts.extend(ScriptRun::in_message(line));
            if let Some(package) = journal::package_with_other_release(line) {
                gap = Some(anyhow!(
                    "{package} uses another release of sysforge than this command; run \
                     `cargo update sysforge`, and install cargo-sysforge again"
                ));
            }
        }
        Ok(Findings {
            recipes,
            scripts,
            gap,
        })
    }

    /// Whether a failure is a script's, or that of a crate which a script needs.
    fn has_kept_scripts_from_running(&self, report: &str) -> bool {
        let has_failed = |named: &String| {
            report.contains(&format!(
                "could not compile `{}`",
                named.split('@').next().unwrap_or("")
            ))
        };
        report.contains("custom build command")
            || report.contains("(build script)")
            || self.host_crates().iter().any(has_failed)
    }

    fn host_crates(&self) -> BTreeSet<String> {
        let mut tree = cargo();
        self.choose(tree.args(host_crates::TREE_ARGUMENTS));
        host_crates::in_tree(&String::from_utf8_lossy(
            &tree.output().map(|ran| ran.stdout).unwrap_or_default(),
        ))
    }

    /// The crates that run on the host, and whose libraries can be built but have not been.
    fn unbuilt_on_host(&self, recipes: &[Record]) -> Vec<String> {
        let is_unbuilt =
            |recipe: &&Record| recipe.provenance == Provenance::Build && recipe.missing.is_empty();
        let unbuilt: BTreeSet<String> = recipes.iter().filter(is_unbuilt).map(crate_of).collect();
        if unbuilt.is_empty() {
            Vec::new()
        } else {
            self.host_crates().intersection(&unbuilt).cloned().collect()
        }
    }

    /// What each script has recorded about its latest run in the user's own builds of the project.
    pub fn last_build(&self) -> Vec<Journal> {
        self.build_dir()
            .map_or(Vec::new(), |dir| journal::latest_journals(&dir))
    }

    /// The directory in which the user's own builds of the project run.
    pub fn build_dir(&self) -> Option<PathBuf> {
        let mut metadata = cargo();
        metadata.args(["metadata", "--format-version=1", "--no-deps", "--offline"]);
        metadata.args(
            self.manifest_path
                .iter()
                .flat_map(|path| [Path::new("--manifest-path"), path]),
        );
        let answer: serde_json::Value =
            serde_json::from_slice(&metadata.output().ok()?.stdout).ok()?;
        answer["build_directory"]
            .as_str()
            .or(answer["target_directory"].as_str())
            .map(PathBuf::from)
    }
}

/// The name and directory of the library's entry, if it is in the store.
pub fn stored<'a>(recipe: &'a Record, store: &Store) -> Option<(&'a str, PathBuf)> {
    let id = &recipe
        .key
        .as_ref()
        .filter(|_| recipe.provenance == Provenance::Store)?
        .id;
    if let Some(dir) = &recipe.private_dir {
        return Some((id, dir.clone()));
    }
    // Two stores may hold different files under one id, of which the script has trusted only one.
    let is_the_scripts = |dir: &PathBuf| {
        let manifest = internal::manifest(dir).unwrap_or_default();
        recipe.content.is_none() || manifest.get("files") == recipe.content.as_deref()
    };
    Some((id, store.builds(id).into_iter().find(is_the_scripts)?))
}

pub fn agent(recipe: &Record, store: &Store, scratch: &Path) -> Result<Agent> {
    Ok(Agent::new(store, &recipe.origin_name, scratch)?)
}

/// `NAME@VERSION` of the crate whose recipe it is.
pub fn crate_of(recipe: &Record) -> String {
    format!("{}@{}", recipe.crate_name, recipe.crate_version)
}

/// That crate's name, with its version where `all` has another.
pub fn crate_label(recipe: &Record, all: &[Record]) -> String {
    let is_twin = |other: &Record| {
        other.crate_name == recipe.crate_name && other.crate_version != recipe.crate_version
    };
    if all.iter().any(is_twin) {
        crate_of(recipe)
    } else {
        recipe.crate_name.clone()
    }
}

/// Fails with the first library that comes from nowhere.
pub fn check_found(recipes: &[Record]) -> Result<()> {
    match recipes
        .iter()
        .filter(|recipe| recipe.provenance == Provenance::Nowhere)
        .find_map(|recipe| recipe.error.as_ref())
    {
        Some(error) => bail!("{error}"),
        None => Ok(()),
    }
}

/// Fails if two builds of one library would have to share a prefix.
pub fn check_one_of_each(recipes: &[Record]) -> Result<()> {
    for (at, recipe) in recipes.iter().enumerate() {
        let is_rival = |other: &&Record| {
            other.name == recipe.name && other.key.is_some() && other.key != recipe.key
        };
        if let Some(other) = recipes[..at]
            .iter()
            .find(is_rival)
            .filter(|_| recipe.key.is_some())
        {
            let (first, second) = (crate_of(other), crate_of(recipe));
            bail!(
                "the project has two builds of {}, for {first} and for {second}; choose one crate with `--package`",
                recipe.name
            );
        }
    }
    Ok(())
}
