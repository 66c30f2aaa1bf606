//! This module learns a project's recipes by a survey: it runs the build scripts in a mode in which
//! they only report their libraries.

use crate::journal::{self, Journal, ScriptMessage, ScriptRun};
use crate::{host_crates, output, signing};
use anyhow::{Context, Result, anyhow, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use sysforge::internal::{
    self, Agent, EVENTS_VARIABLE, EntryDir, Event, HELPER_VARIABLE, Provenance, Record, RemoteUse,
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
pub struct SurveyResult {
    pub recipes: Vec<Record>,
    pub scripts: Vec<ScriptRun>,
    /// Set if some scripts did not run to their end, so that libraries may be missing.
    pub gap: Option<anyhow::Error>,
}

impl SurveyResult {
    /// The recipes, unless some may be missing.
    pub fn whole(self) -> Result<Vec<Record>> {
        match self.gap {
            Some(gap) => Err(gap),
            None => Ok(self.recipes),
        }
    }
}

/// Has Cargo name each script's directory on standard output, and print errors as usual.
pub const JSON_MESSAGES: &str = "--message-format=json-render-diagnostics";

/// A command for Cargo, in which build scripts can have this program download for them.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // Any dependency's build script could read these.
    cargo
        .env_remove(signing::KEY_VARIABLE)
        .env_remove(signing::PASSWORD_VARIABLE);
    if let Ok(program) = env::current_exe() {
        cargo.env(HELPER_VARIABLE, program);
    }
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
        if self.all_targets {
            check.arg("--all-targets");
        }
        self.choose(&mut check);
        if self.offline {
            check.env("SYSFORGE_OFFLINE", "1");
        }
        for (name, value) in &self.variables {
            check.env(name, value);
        }
        Ok(check)
    }

    /// Adds the flags that choose packages and features.
    fn choose(&self, cargo: &mut Command) {
        for (flag, values) in [
            ("--package", &self.package),
            ("--exclude", &self.exclude),
            ("--features", &self.features),
            ("--target", &self.target),
        ] {
            for value in values {
                cargo.arg(format!("{flag}={value}"));
            }
        }
        for (flag, is_on) in [
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--locked", self.locked),
            ("--offline", self.offline),
        ] {
            if is_on {
                cargo.arg(flag);
            }
        }
        self.choose_manifest(cargo);
    }

    fn choose_manifest(&self, cargo: &mut Command) {
        if let Some(path) = &self.manifest_path {
            cargo.arg("--manifest-path").arg(path);
        }
    }

    /// Every library in the project's graph, sorted by crate and name.
    pub fn recipes(&self) -> Result<Vec<Record>> {
        self.survey(RemoteUse::Leave)?.whole()
    }

    /// Runs the build scripts. If a script cannot be compiled because it links a library that is
    /// not built yet, they are run again, and that library is built.
    pub fn survey(&self, remotes: RemoteUse) -> Result<SurveyResult> {
        output::status("Reading", "the recipes in the build scripts");
        let first = self.run_scripts(remotes, &[])?;
        if first.gap.is_none() {
            return Ok(first);
        }
        let needed = self.unbuilt_on_host(&first.recipes);
        if needed.is_empty() {
            return Ok(first);
        }
        let crates = needed.join(", ");
        output::status(
            "Building",
            format!("the libraries of {crates}, which a build script or macro links"),
        );
        let mut second = self.run_scripts(remotes, &needed)?;
        // What the first run has pulled, the second has found in the store.
        for recipe in &mut second.recipes {
            for earlier in &first.recipes {
                recipe.is_pulled |=
                    earlier.is_pulled && earlier.build_name() == recipe.build_name();
            }
        }
        Ok(second)
    }

    /// Runs the scripts once. Only those of the crates in `to_build` build anything.
    fn run_scripts(&self, remotes: RemoteUse, to_build: &[String]) -> Result<SurveyResult> {
        let events = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        let last_build = self.last_build();
        let survey = Survey {
            remotes,
            crates_to_build: to_build.to_vec(),
            private_stores: last_build
                .iter()
                .filter_map(Journal::private_store)
                .collect(),
        };
        let mut check = self.check()?;
        check
            .arg(JSON_MESSAGES)
            .env(SURVEY_VARIABLE, survey.to_text())
            .env(EVENTS_VARIABLE, events.path());
        // `doctor` and `explain` tell what the next build would do. The other subcommands want what
        // the last build has stored.
        if remotes != RemoteUse::Look {
            check.env_remove("SYSFORGE_REBUILD");
        }
        let checked = check.output().context("cannot run cargo")?;
        let mut findings = SurveyResult {
            recipes: recipes_in(&fs::read_to_string(events.path())?)?,
            scripts: Vec::new(),
            gap: None,
        };
        // Crates may well fail to compile without their libraries, but every script must have run.
        let report = String::from_utf8_lossy(&checked.stderr);
        if !checked.status.success()
            && (findings.recipes.is_empty() || self.has_kept_scripts_from_running(&report))
        {
            findings.gap = Some(anyhow!(
                "cannot learn the project's recipes, as Cargo failed:\n{}",
                without_directives(&report)
            ));
        }
        for line in String::from_utf8_lossy(&checked.stdout).lines() {
            match ScriptMessage::parse(line) {
                Some(ScriptMessage::Ran(script)) => findings.scripts.push(script),
                Some(ScriptMessage::OtherRelease { package_id }) => {
                    findings.gap = Some(anyhow!(
                        "{package_id} uses another release of sysforge than this command; run \
                         `cargo update sysforge`, and install cargo-sysforge again"
                    ));
                }
                None => {}
            }
        }
        Ok(findings)
    }

    /// Whether Cargo's `report` names a failure of a script, or of a crate that a script needs.
    fn has_kept_scripts_from_running(&self, report: &str) -> bool {
        if report.contains("custom build command") || report.contains("(build script)") {
            return true;
        }
        for name_and_version in self.host_crates() {
            let name = name_and_version.split('@').next().unwrap_or("");
            if report.contains(&format!("could not compile `{name}`")) {
                return true;
            }
        }
        false
    }

    /// The crates that are linked into build scripts and macros, as `NAME@VERSION`.
    fn host_crates(&self) -> BTreeSet<String> {
        let mut tree = cargo();
        self.choose(tree.args(host_crates::TREE_ARGUMENTS));
        match tree.output() {
            Ok(output) => host_crates::in_tree(&String::from_utf8_lossy(&output.stdout)),
            Err(_) => BTreeSet::new(),
        }
    }

    /// The crates that run on the host, and whose libraries can be built but have not been.
    fn unbuilt_on_host(&self, recipes: &[Record]) -> Vec<String> {
        let mut unbuilt = BTreeSet::new();
        for recipe in recipes {
            if recipe.provenance == Provenance::Build && recipe.missing.is_empty() {
                unbuilt.insert(crate_of(recipe));
            }
        }
        if unbuilt.is_empty() {
            return Vec::new();
        }
        self.host_crates().intersection(&unbuilt).cloned().collect()
    }

    /// What each script has recorded about its latest run in the user's own builds of the project.
    pub fn last_build(&self) -> Vec<Journal> {
        match self.build_dir() {
            Some(dir) => journal::latest_journals(&dir),
            None => Vec::new(),
        }
    }

    /// The directory in which the user's own builds of the project run.
    pub fn build_dir(&self) -> Option<PathBuf> {
        let mut metadata = cargo();
        metadata.args(["metadata", "--format-version=1", "--no-deps", "--offline"]);
        self.choose_manifest(&mut metadata);
        let answer: serde_json::Value =
            serde_json::from_slice(&metadata.output().ok()?.stdout).ok()?;
        answer["build_directory"]
            .as_str()
            .or(answer["target_directory"].as_str())
            .map(PathBuf::from)
    }
}

/// The records among a survey's events, sorted and without repeats.
fn recipes_in(events: &str) -> Result<Vec<Record>> {
    // A script reports a library once for each call that resolves it, and the last report counts.
    let mut latest = BTreeMap::new();
    for event in Event::parse_all(events) {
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
    recipes.sort_by_cached_key(sort_key);
    Ok(recipes)
}

fn sort_key(recipe: &Record) -> String {
    let Record {
        crate_name,
        target,
        name,
        crate_version,
        ..
    } = recipe;
    let own_key = recipe.own_key.as_deref().unwrap_or("");
    format!("{crate_name}.{target}.{name}.{crate_version}.{own_key}")
}

/// Cargo's report of a failure, without the lines that build scripts have printed for Cargo.
pub fn without_directives(report: &str) -> String {
    let mut lines: Vec<&str> = report.lines().collect();
    lines.retain(|line| !line.trim_start().starts_with("cargo:"));
    lines.join("\n")
}

/// The library's entry, if it is in the store.
pub fn stored(recipe: &Record, store: &Store) -> Option<EntryDir> {
    if recipe.provenance != Provenance::Store {
        return None;
    }
    let entry = recipe.entry.as_ref()?;
    if let Some(dir) = &entry.private_dir {
        return Some(EntryDir {
            id: entry.id.clone(),
            path: dir.clone(),
        });
    }
    // Two stores may hold different files under one id, of which the script has trusted only one.
    let mut copies = store.builds(&entry.id).into_iter();
    copies.find(|copy| copy.manifest().unwrap_or_default().content() == Some(&entry.content))
}

/// Like [`stored`], but it is an error if the entry is not there.
pub fn require_stored(recipe: &Record, store: &Store) -> Result<EntryDir> {
    let root = store.root().display();
    stored(recipe, store).with_context(|| format!("{} is not in the store at {root}", recipe.name))
}

/// Whether a library belongs in the store, so that something is amiss if [`stored`] does not find
/// it. A step may be private to its target directory.
pub fn should_be_stored(recipe: &Record) -> bool {
    match recipe.provenance {
        Provenance::Build | Provenance::Nowhere => true,
        Provenance::Store => !recipe.is_step,
        _ => false,
    }
}

/// The agent that fetches for this library.
pub fn agent(recipe: &Record, store: &Store, scratch: &Path) -> Result<Agent> {
    Ok(Agent::new(store, &recipe.origin_name, scratch)?)
}

/// `NAME@VERSION` of the crate whose recipe it is.
pub fn crate_of(recipe: &Record) -> String {
    format!("{}@{}", recipe.crate_name, recipe.crate_version)
}

/// The name of the recipe's crate, with its version if `all` has another version of that crate.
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
    for recipe in recipes {
        if recipe.provenance == Provenance::Nowhere
            && let Some(error) = &recipe.error
        {
            bail!("{error}");
        }
    }
    Ok(())
}

/// Fails if two builds of one library would have to share a prefix.
pub fn check_one_of_each(recipes: &[Record]) -> Result<()> {
    for (at, recipe) in recipes.iter().enumerate() {
        for earlier in &recipes[..at] {
            if earlier.name == recipe.name
                && let Some(earlier_build) = earlier.build_name()
                && let Some(build) = recipe.build_name()
                && earlier_build != build
            {
                bail!(
                    "the project has two builds of {}, for {} and for {}; choose one crate with \
                     `--package`",
                    recipe.name,
                    crate_of(earlier),
                    crate_of(recipe)
                );
            }
        }
    }
    Ok(())
}
