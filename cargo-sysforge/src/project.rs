//! Learning a project's recipes, by running its build scripts in the mode that only records them.

use crate::output;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use sysforge::internal::{Agent, Fields, RECORD_VARIABLE, Store};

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

/// What one build script recorded about one library.
pub struct Recipe(pub Fields);

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The command's own target folder, which all projects share.
fn target_dir() -> Result<PathBuf> {
    if let Some(dir) = env::var_os("SYSFORGE_TARGET_DIR").filter(|dir| !dir.is_empty()) {
        return Ok(dir.into());
    }
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(cache.context("set SYSFORGE_TARGET_DIR to a folder for temporary builds")?.join("cargo-sysforge"))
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
    pub fn recipes(&self) -> Result<Vec<Recipe>> {
        output::status("Reading", "the recipes in the build scripts");
        let dir = tempfile::tempdir().context("cannot make a temporary folder")?;
        let checked = self.check()?.env(RECORD_VARIABLE, dir.path()).output().context("cannot run cargo")?;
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
        files.iter().map(|file| Ok(Recipe(Fields::parse(&fs::read_to_string(file)?)))).collect()
    }
}

impl Recipe {
    /// A value that every record has, or else nothing.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).unwrap_or("")
    }

    pub fn name(&self) -> &str {
        self.text("name")
    }

    /// The version that would be linked.
    pub fn version(&self) -> Option<&str> {
        if self.is_installed() {
            self.0.get("found version")
        } else {
            self.0.get("version").filter(|version| !version.is_empty())
        }
    }

    /// Whether it is already on the machine, and not from the recipe's source.
    pub fn is_installed(&self) -> bool {
        matches!(self.text("from"), "prefix" | "system" | "crate")
    }

    /// Whether it is a library, and not a step such as a device link.
    pub fn is_library(&self) -> bool {
        self.0.get("own step").is_none()
    }

    pub fn source(&self) -> Option<Fields> {
        self.0.get("source").map(Fields::parse)
    }

    pub fn patches(&self) -> Vec<Fields> {
        self.0.all("patch").map(Fields::parse).collect()
    }

    /// Its entry's name and folder, if it is in the store.
    pub fn stored(&self, store: &Store) -> Option<(&str, PathBuf)> {
        let id = self.0.get("id")?;
        Some((id, store.builds(id).into_iter().next()?))
    }

    pub fn agent(&self, store: &Store, scratch: &Path) -> Result<Agent> {
        Ok(Agent::new(store, self.text("origin name"), scratch)?)
    }
}
