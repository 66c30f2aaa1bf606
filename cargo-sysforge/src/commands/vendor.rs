//! `cargo sysforge vendor` saves a project's sources for a machine without internet.

use crate::files;
use crate::output::{self, line};
use crate::project::{self, Project};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{env, fs};
use sysforge::internal::{Provenance, Store};

/// The file that says in which format a vendor directory is laid out.
const MARKER: &str = "sysforge-vendor.txt";
const FORMAT: &str = "format: 1\n";

/// Save every archive, patch and git commit in a directory that serves as an origin
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cargo sysforge vendor third-party --all-features >>.cargo/config.toml"
)]
pub struct Vendor {
    /// The directory. What it already holds is kept
    dir: PathBuf,
    #[command(flatten)]
    project: Project,
}

impl Vendor {
    pub fn run(self) -> Result<()> {
        let recipes = self.project.recipes()?;
        let store = Store::open()?;
        let scratch = tempfile::tempdir()?;
        write_marker(&self.dir)?;
        // A library that is installed here is saved too, since the other machine may lack it.
        for recipe in &recipes {
            if recipe.provenance == Provenance::None {
                continue;
            }
            ensure!(
                !recipe.are_sources_unknown,
                "{}",
                recipe.error.as_deref().unwrap_or("")
            );
            let saved = project::agent(recipe, &store, scratch.path())?
                .vendor(recipe, &self.dir)
                .with_context(|| format!("cannot vendor {}", recipe.name))?;
            for path in &saved.paths {
                output::status("Vendored", path.display());
            }
            if let Some(fallback) = &saved.fallback {
                output::warn(fallback);
            }
        }
        print_configuration(&self.dir)
    }
}

/// Marks `dir` as a vendor directory, unless it has a format that this release does not know.
fn write_marker(dir: &Path) -> Result<()> {
    let marker = dir.join(MARKER);
    let bytes = fs::read(&marker).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let format = text.trim_start_matches('\u{feff}').trim();
    // The first release leaves an empty marker if the disk is full.
    ensure!(
        format.is_empty() || format == FORMAT.trim(),
        "{} was written by a later release; update cargo-sysforge, or use another directory",
        dir.display()
    );
    files::replace(&marker, FORMAT.as_bytes())
}

/// Prints the lines of Cargo's configuration that make `dir` the only origin.
fn print_configuration(dir: &Path) -> Result<()> {
    let dir = dunce::canonicalize(dir)?;
    let here = dunce::canonicalize(env::current_dir()?)?;
    let is_relative = dir.starts_with(&here);
    let path = if dir == here {
        Path::new(".")
    } else {
        dir.strip_prefix(&here).unwrap_or(&dir)
    };
    // A string in JSON is also one in TOML.
    let value = serde_json::Value::from(path.to_string_lossy());
    output::remark(
        "\nTo build from it, add this to .cargo/config.toml in the current directory:\n",
    );
    line(format!(
        "[env]\nSYSFORGE_ORIGINS = {{ value = {value}, relative = {is_relative} }}"
    ));
    if env::var_os("SYSFORGE_ORIGINS").is_some() {
        output::note(
            "SYSFORGE_ORIGINS is set here, and a value in the environment comes before that file's",
        );
    }
    Ok(())
}
