use crate::output::{self, line};
use crate::project::{self, Project};
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::PathBuf;
use sysforge::internal::{Provenance, Store};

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
        let (recipes, store, scratch) = (
            self.project.recipes()?,
            Store::open()?,
            tempfile::tempdir()?,
        );
        let marker = self.dir.join(MARKER);
        // The first release leaves an empty one on a full disk.
        let format = crate::author::tree::text(&marker);
        ensure!(
            ["", FORMAT.trim()].contains(&format.trim()),
            "{} was written by a later release; update cargo-sysforge, or use another directory",
            self.dir.display()
        );
        crate::files::replace(&marker, FORMAT.as_bytes())?;

        // A library that this machine has installed is saved too: the other machine may not have it.
        for recipe in recipes
            .iter()
            .filter(|recipe| recipe.provenance != Provenance::None)
        {
            ensure!(
                !recipe.are_sources_unknown,
                "{}",
                recipe.error.as_deref().unwrap_or("")
            );
            let agent = project::agent(recipe, &store, scratch.path())?;
            let saved = agent
                .vendor(recipe, &self.dir)
                .with_context(|| format!("cannot vendor {}", recipe.name))?;
            saved
                .paths
                .iter()
                .for_each(|path| output::status("Vendored", path.display()));
            saved.fallback.iter().for_each(output::warn);
        }
        let dir = dunce::canonicalize(&self.dir)?;
        let (path, relative) = dir
            .strip_prefix(dunce::canonicalize(env::current_dir()?)?)
            .map_or((dir.as_path(), false), |path| (path, true));
        let path = serde_json::Value::from(if path.as_os_str().is_empty() {
            ".".into()
        } else {
            path.to_string_lossy()
        });
        output::remark(
            "\nTo build from it, add this to .cargo/config.toml in the current directory:\n",
        );
        line(format!(
            "[env]\nSYSFORGE_ORIGINS = {{ value = {path}, relative = {relative} }}"
        ));
        Ok(())
    }
}
