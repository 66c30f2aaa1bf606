use crate::output::{self, line};
use crate::project::{self, Project};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::{env, fs};
use sysforge::internal::{Provenance, Store};

const MARKER: &str = "sysforge-vendor.txt";
const FORMAT: &str = "format: 1\n";

/// Save every archive, patch and git commit in a folder that serves as an origin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge vendor third-party --all-features >>.cargo/config.toml")]
pub struct Vendor {
    /// The folder. What it already holds is kept
    dir: PathBuf,
    #[command(flatten)]
    project: Project,
}

impl Vendor {
    pub fn run(self) -> Result<()> {
        let (recipes, store, scratch) = (self.project.recipes()?, Store::open()?, tempfile::tempdir()?);
        let marker = self.dir.join(MARKER);
        let format = fs::read_to_string(&marker).unwrap_or(FORMAT.to_owned());
        ensure!(
            format.trim() == FORMAT.trim(),
            "{} was written by a later release; update cargo-sysforge, or use another folder",
            self.dir.display()
        );
        fs::create_dir_all(&self.dir)
            .and_then(|()| fs::write(&marker, FORMAT))
            .with_context(|| format!("cannot write {}", marker.display()))?;

        // A library that this machine has installed is saved too: the other machine may not have it.
        for recipe in recipes.iter().filter(|recipe| recipe.provenance != Provenance::None) {
            ensure!(!recipe.are_sources_unknown, "{}", recipe.error.as_deref().unwrap_or(""));
            let agent = project::agent(recipe, &store, scratch.path())?;
            let saved = agent.vendor(recipe, &self.dir).with_context(|| format!("cannot vendor {}", recipe.name))?;
            saved.paths.iter().for_each(|path| output::status("Vendored", path.display()));
            saved.fallback.iter().for_each(output::warn);
        }
        let dir = dunce::canonicalize(&self.dir)?;
        let (path, relative) = dir
            .strip_prefix(dunce::canonicalize(env::current_dir()?)?)
            .map_or((dir.as_path(), false), |path| (path, true));
        let path =
            serde_json::Value::from(if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy() });
        eprintln!("\nTo build from it, add this to .cargo/config.toml in the current folder:\n");
        line(format!("[env]\nSYSFORGE_ORIGINS = {{ value = {path}, relative = {relative} }}"));
        Ok(())
    }
}
