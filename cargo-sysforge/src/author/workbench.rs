//! The crate while it is being written, in a directory of its own, where Cargo builds each draft.

use super::draft::Draft;
use super::tools::{read, tool};
use super::{files, tree};
use crate::project::{cargo, target_dir};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// What an attempt gave, or the build's error. An outer error is one that no other recipe would avoid.
pub type Attempt<T> = Result<Result<T, String>>;

pub struct Workbench {
    dir: tempfile::TempDir,
}

impl Workbench {
    pub fn new() -> Result<Self> {
        Ok(Self {
            dir: tempfile::Builder::new()
                .prefix("sysforge-new")
                .tempdir()
                .context("cannot make a temporary directory")?,
        })
    }

    /// The unpacked source, which tools may write to.
    pub fn source(&self) -> PathBuf {
        self.dir.path().join("source")
    }

    pub fn scratch(&self) -> &Path {
        self.dir.path()
    }

    pub fn crate_dir(&self) -> PathBuf {
        self.dir.path().join("crate")
    }

    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        tree::write(&self.crate_dir().join(file), text)
    }

    /// Writes a Rust file as rustfmt lays it out, and says whether that program is installed.
    pub fn write_rust(&self, file: &str, text: &str) -> Result<bool> {
        self.write(file, text)?;
        self.write("rustfmt.toml", files::RUSTFMT)?;
        Ok(read(
            tool("RUSTFMT", "rustfmt")
                .args(["--edition", "2024"])
                .arg(self.crate_dir().join(file)),
        )
        .is_some())
    }

    /// Builds the draft's source, and returns the prefix.
    pub fn build(&self, draft: &Draft) -> Attempt<PathBuf> {
        let report = self.scratch().join("prefix.txt");
        self.write("build.rs", &draft.trial_script(&report.to_string_lossy()))?;
        self.write("src/lib.rs", "")?;
        let outcome = run(
            &mut self.cargo(&["check", "--features=bindgen,vendored"])?,
            "building",
        )?;
        Ok(outcome.map(|()| tree::text(&report).into()))
    }

    pub fn cargo(&self, arguments: &[&str]) -> Result<Command> {
        cargo_on(&self.crate_dir(), arguments)
    }
}

impl Drop for Workbench {
    /// Its path is new each time, so nothing would ever reuse what it leaves in the shared target directory.
    fn drop(&mut self) {
        let manifest = tree::text(&self.crate_dir().join("Cargo.toml"))
            .parse::<toml::Table>()
            .unwrap_or_default();
        let name = manifest
            .get("package")
            .and_then(|package| package.get("name")?.as_str());
        if let Some(Ok(mut clean)) = name.map(|name| self.cargo(&["clean", "--package", name])) {
            read(&mut clean);
        }
    }
}

/// Cargo on the crate in `dir`, in the command's own target directory.
pub fn cargo_on(dir: &Path, arguments: &[&str]) -> Result<Command> {
    let (mut command, target) = (cargo(), target_dir()?);
    command
        .args(arguments)
        .args(["--quiet", "--color=never", "--manifest-path"])
        .arg(dir.join("Cargo.toml"));
    command
        .env("CARGO_TARGET_DIR", &target)
        .env("CARGO_BUILD_BUILD_DIR", target);
    // The recipe itself says where the library comes from.
    command.env_remove("SYSFORGE_USE").env_remove("DOCS_RS");
    Ok(command)
}

/// Writes the bindings that the crate in `dir` ships.
pub fn ship_bindings(dir: &Path, features: &str) -> Attempt<()> {
    let mut check = cargo_on(dir, &["check", "--features", features])?;
    run(
        check
            .env("SYSFORGE_SHIP_BINDINGS", dir.join("bindings"))
            .env("SYSFORGE_USE", "source"),
        "generating bindings",
    )
}

/// Runs Cargo behind a spinner. Of a failure, only what the build script or the compiler said is kept.
pub fn run(cargo: &mut Command, activity: &str) -> Attempt<()> {
    let spinner = indicatif::ProgressBar::new_spinner().with_message(activity.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(120));
    let output = cargo.output().context("cannot run cargo")?;
    spinner.finish_and_clear();
    if output.status.success() {
        return Ok(Ok(()));
    }
    let report = String::from_utf8_lossy(&output.stderr);
    if let Some((_, said)) = report.split_once("--- stderr\n") {
        let lines: Vec<&str> = said
            .lines()
            .map(|line| line.strip_prefix("  ").unwrap_or(line))
            .collect();
        return Ok(Err(lines
            .join("\n")
            .trim_start_matches("Error: ")
            .trim_end()
            .to_owned()));
    }
    if !report.contains("could not compile") && !report.contains("test failed") {
        bail!("Cargo failed:\n{}", report.trim_end());
    }
    let all = format!("{}{report}", String::from_utf8_lossy(&output.stdout));
    Ok(Err(all
        .lines()
        .take(40)
        .map(|line| line.chars().take(300).collect())
        .collect::<Vec<String>>()
        .join("\n")))
}
