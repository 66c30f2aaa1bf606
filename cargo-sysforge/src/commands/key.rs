use crate::output::line;
use crate::project::{self, Project};
use anyhow::{Result, bail};
use std::collections::BTreeSet;
use sysforge::internal::{Provenance, sha256_of_text};

/// Print one digest of the project's native builds, to name a CI cache of the store
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo \"key=$(cargo sysforge key)\" >>\"$GITHUB_OUTPUT\"")]
pub struct Key {
    #[command(flatten)]
    project: Project,
}

impl Key {
    pub fn run(self) -> Result<()> {
        let recipes = self.project.recipes()?;
        project::check_found(&recipes)?;
        let mut parts = BTreeSet::new();
        for recipe in recipes
            .iter()
            .filter(|recipe| matches!(recipe.provenance, Provenance::Store | Provenance::Build))
        {
            match recipe
                .own_key
                .as_ref()
                .or(recipe.key.as_ref().map(|key| &key.id))
            {
                // A step, such as a device link, is recorded only once its libraries are built.
                _ if recipe.is_step => {}
                Some(key) => {
                    parts.insert(format!("{key} {}\n", recipe.dependencies.join(" ")));
                }
                None => bail!(
                    "{} has no key, as its compiler is missing; `cargo sysforge doctor` says what to install",
                    recipe.name
                ),
            }
        }
        line(sha256_of_text(&String::from_iter(parts)));
        Ok(())
    }
}
