//! This file runs Cargo on a crate, and keeps a new crate in a temporary directory until it works.

use super::draft::Draft;
use super::failure::{Attempt, FailedAttempt};
use super::tools::{succeeds, tool};
use super::tree;
use crate::project::{cargo, target_dir};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;
use sysforge::internal::{EVENTS_VARIABLE, Event};
use tempfile::{NamedTempFile, TempDir};

/// How much is kept of what a failed compiler or test has printed.
const MOST_LINES: usize = 40;
const MOST_COLUMNS: usize = 300;

/// A temporary directory with the unpacked source and the crate that is being written.
pub struct Workbench {
    dir: TempDir,
}

impl Workbench {
    pub fn new() -> Result<Self> {
        let dir = TempDir::with_prefix("sysforge-new");
        Ok(Self {
            dir: dir.context("cannot make a temporary directory")?,
        })
    }

    /// The unpacked source, which tools may write to.
    pub fn source(&self) -> PathBuf {
        self.scratch().join("source")
    }

    /// A directory for any other temporary files.
    pub fn scratch(&self) -> &Path {
        self.dir.path()
    }

    pub fn crate_dir(&self) -> PathBuf {
        self.scratch().join("crate")
    }

    /// Writes a file of the crate.
    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        tree::write(&self.crate_dir().join(file), text)
    }

    /// Writes a Rust file in rustfmt's default style, and says whether rustfmt could be run.
    pub fn write_rust(&self, file: &str, text: &str) -> Result<bool> {
        self.write(file, text)?;
        // Without a configuration, rustfmt would look for one in the user's home directory.
        let defaults = self.scratch().join("defaults.toml");
        tree::write(&defaults, "")?;
        let mut rustfmt = tool("RUSTFMT", "rustfmt");
        rustfmt.args(["--edition", "2024", "--config-path"]);
        rustfmt.arg(defaults).arg(self.crate_dir().join(file));
        Ok(succeeds(&mut rustfmt))
    }

    /// Builds the draft's source, and returns the prefix in which it is installed.
    pub fn build(&self, draft: &Draft) -> Attempt<PathBuf> {
        let report = self.scratch().join("prefix.txt");
        self.write("build.rs", &draft.trial_script(&report.to_string_lossy()))?;
        self.write("src/lib.rs", "")?;
        let mut check = self.cargo(&["check", "--features=bindgen,vendored"])?;
        if let Err(failure) = run(&mut check, "building")? {
            return Ok(Err(failure));
        }
        Ok(Ok(tree::text(&report).into()))
    }

    /// Runs the crate's test with these Cargo features.
    pub fn test(&self, features: &str) -> Attempt<()> {
        let mut test = self.cargo(&["test", "--test=link", "--features", features])?;
        run(&mut test, "testing")
    }

    fn cargo(&self, arguments: &[&str]) -> Result<Command> {
        cargo_on(&self.crate_dir(), arguments)
    }

    fn package_name(&self) -> Option<String> {
        let text = tree::text(&self.crate_dir().join("Cargo.toml"));
        let manifest: toml::Table = text.parse().ok()?;
        Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
    }
}

impl Drop for Workbench {
    /// Removes the crate's files from the shared target directory. Each workbench has a new path,
    /// so Cargo would never use them again.
    fn drop(&mut self) {
        if let Some(name) = self.package_name()
            && let Ok(mut clean) = self.cargo(&["clean", "--package", &name])
        {
            let _ = clean.output();
        }
    }
}

/// Cargo on the crate in `dir`, in the command's own target directory.
pub fn cargo_on(dir: &Path, arguments: &[&str]) -> Result<Command> {
    let target = target_dir()?;
    let mut command = cargo();
    command
        .args(arguments)
        .args(["--quiet", "--color=never", "--manifest-path"])
        .arg(dir.join("Cargo.toml"))
        .env("CARGO_TARGET_DIR", &target)
        .env("CARGO_BUILD_BUILD_DIR", &target);
    // The recipe itself says where the library comes from.
    command.env_remove("SYSFORGE_USE").env_remove("DOCS_RS");
    Ok(command)
}

/// Writes the bindings that the crate in `dir` ships.
pub fn ship_bindings(dir: &Path, features: &str) -> Attempt<()> {
    let mut check = cargo_on(dir, &["check", "--features", features])?;
    check
        .env("SYSFORGE_SHIP_BINDINGS", dir.join("bindings"))
        .env("SYSFORGE_USE", "source");
    run(&mut check, "generating bindings")
}

/// Runs Cargo behind a spinner that names the `activity`.
pub fn run(cargo: &mut Command, activity: &str) -> Attempt<()> {
    let events = NamedTempFile::new().context("cannot make a temporary file")?;
    cargo.env(EVENTS_VARIABLE, events.path());
    let spinner = indicatif::ProgressBar::new_spinner().with_message(activity.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(120));
    let output = cargo.output().context("cannot run cargo")?;
    spinner.finish_and_clear();
    if output.status.success() {
        return Ok(Ok(()));
    }
    let message = complaint(&output)?;
    let events = Event::parse_all(&tree::text(events.path()));
    Ok(Err(FailedAttempt::with_events(&message, events)))
}

/// What the build script, the compiler or the test said in a failed run of Cargo. A failure of
/// Cargo itself is an error.
fn complaint(output: &Output) -> Result<String> {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let mut message = String::new();
    if let Some((_, from_script)) = stderr.split_once("--- stderr\n") {
        // Cargo has indented the script's output, and Rust has put a word before `main`'s error.
        for line in from_script.lines() {
            message += line.strip_prefix("  ").unwrap_or(line);
            message.push('\n');
        }
        return Ok(message.trim_start_matches("Error: ").trim_end().to_owned());
    }
    if !stderr.contains("could not compile") && !stderr.contains("test failed") {
        bail!("Cargo failed:\n{}", stderr.trim_end());
    }
    let stdout = String::from_utf8_lossy(&output.stdout);
    for line in stdout.lines().chain(stderr.lines()).take(MOST_LINES) {
        message.extend(line.chars().take(MOST_COLUMNS));
        message.push('\n');
    }
    Ok(message.trim_end().to_owned())
}
