//! Learning a project's recipes, by running its build scripts in the mode that only records them.

use crate::output;
use crate::scripts::Script;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use sysforge::internal::{self, Agent, Provenance, RECORD_VARIABLE, Record, Store};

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
    target: Vec<String>,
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
pub struct Survey {
    pub recipes: Vec<Record>,
    pub scripts: Vec<Script>,
}

/// Has Cargo name each script's folder on standard output, and print errors as usual.
pub const JSON_MESSAGES: &str = "--message-format=json-render-diagnostics";

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The command's own target folder, which all projects share.
pub fn target_dir() -> Result<PathBuf> {
    if let Some(dir) = env::var_os("SYSFORGE_TARGET_DIR").filter(|dir| !dir.is_empty()) {
        return Ok(dir.into());
    }
    Ok(internal::cache_dir()
        .context("set SYSFORGE_TARGET_DIR to a folder for temporary builds")?
        .join("cargo-sysforge"))
}

impl Project {
    /// `cargo check` in the command's own target folder.
    pub fn check(&self) -> Result<Command> {
        let mut check = cargo();
        let dir = target_dir()?;
        check.args(["check", "--quiet", "--keep-going", "--target-dir"]).arg(&dir).env("CARGO_BUILD_BUILD_DIR", dir);
        let lists = [
            ("--package", &self.package),
            ("--exclude", &self.exclude),
            ("--features", &self.features),
            ("--target", &self.target),
        ];
        check.args(lists.iter().flat_map(|(flag, values)| values.iter().map(move |value| format!("{flag}={value}"))));
        let switches = [
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--all-targets", self.all_targets),
            ("--locked", self.locked),
            ("--offline", self.offline),
        ];
        check.args(switches.iter().filter(|(_, on)| *on).map(|(flag, _)| flag));
        check.args(self.manifest_path.iter().flat_map(|path| [Path::new("--manifest-path"), path]));
        check.envs(self.offline.then_some(("SYSFORGE_OFFLINE", "1"))).envs(self.variables.iter().cloned());
        Ok(check)
    }

    /// Every library in the project's graph, by crate and name.
    pub fn recipes(&self) -> Result<Vec<Record>> {
        Ok(self.survey()?.recipes)
    }

    pub fn survey(&self) -> Result<Survey> {
        output::status("Reading", "the recipes in the build scripts");
        let dir = tempfile::tempdir().context("cannot make a temporary folder")?;
        let checked =
            self.check()?.arg(JSON_MESSAGES).env(RECORD_VARIABLE, dir.path()).output().context("cannot run cargo")?;
        let mut files: Vec<PathBuf> =
            fs::read_dir(dir.path())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
        files.sort();
        // Crates may well fail to compile without their libraries, but no script may have stopped short.
        let report = String::from_utf8_lossy(&checked.stderr);
        if !checked.status.success()
            && (files.is_empty() || report.contains("custom build command") || report.contains("(build script)"))
        {
            let shown: Vec<&str> = report.lines().filter(|line| !line.trim_start().starts_with("cargo:")).collect();
            bail!("cannot learn the project's recipes, as Cargo failed:\n{}", shown.join("\n"));
        }
        let recipes = files.iter().map(|file| Ok(Record::parse(&fs::read_to_string(file)?)?));
        let scripts = String::from_utf8_lossy(&checked.stdout).lines().filter_map(Script::in_message).collect();
        Ok(Survey { recipes: recipes.collect::<Result<Vec<Record>>>()?, scripts })
    }

    /// The folder in which the user's own builds of the project run.
    pub fn build_dir(&self) -> Option<PathBuf> {
        let mut metadata = cargo();
        metadata.args(["metadata", "--format-version=1", "--no-deps", "--offline"]);
        metadata.args(self.manifest_path.iter().flat_map(|path| [Path::new("--manifest-path"), path]));
        let answer: serde_json::Value = serde_json::from_slice(&metadata.output().ok()?.stdout).ok()?;
        answer["build_directory"].as_str().or(answer["target_directory"].as_str()).map(PathBuf::from)
    }
}

/// The name and folder of the library's entry, if it is in the store.
pub fn stored<'a>(recipe: &'a Record, store: &Store) -> Option<(&'a str, PathBuf)> {
    let id = &recipe.key.as_ref().filter(|_| recipe.provenance == Provenance::Store)?.id;
    Some((id, store.builds(id).into_iter().next()?))
}

pub fn agent(recipe: &Record, store: &Store, scratch: &Path) -> Result<Agent> {
    Ok(Agent::new(store, &recipe.origin_name, scratch)?)
}
