//! `cargo sysforge key` prints a digest that changes whenever the project's native builds would.

use crate::digest;
use crate::output::line;
use crate::project::{self, Project};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use sysforge::internal::Provenance;

/// Print one digest of the project's native builds, to name a CI cache of the store
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo build && key=$(cargo sysforge key --built)")]
pub struct Key {
    /// Name the builds that the store has now, so that the digest also changes when a new compiler
    /// or header has made a library be built again
    #[arg(long)]
    built: bool,
    #[command(flatten)]
    project: Project,
}

impl Key {
    pub fn run(self) -> Result<()> {
        let recipes = self.project.recipes()?;
        project::check_found(&recipes)?;
        let mut parts = BTreeSet::new();
        for recipe in &recipes {
            // A step, such as a device link, is left out. It is reported only once its libraries
            // are built, and the digest must be the same before and after.
            if recipe.is_step || !matches!(recipe.provenance, Provenance::Store | Provenance::Build)
            {
                continue;
            }
            let Some(key) = recipe.own_key.as_deref().or(recipe.build_name()) else {
                bail!(
                    "{} has no key, as its compiler is missing; `cargo sysforge doctor` says what \
                     to install",
                    recipe.name
                );
            };
            parts.insert(format!("{key} {}\n", recipe.dependencies.join(" ")));
            if self.built {
                let entry = recipe.entry.as_ref().with_context(|| {
                    format!("{} is not built yet; run `cargo build` with the same features and variables first", recipe.name)
                })?;
                parts.insert(format!("{} {}\n", entry.id, entry.content));
            }
        }
        line(digest::of_text(&String::from_iter(parts)));
        Ok(())
    }
}
