//! `cargo sysforge pull` brings a project's builds from the remote caches into the store.

use crate::project::{self, Project};
use crate::{output, remotes};
use anyhow::{Result, ensure};
use sysforge::internal::{Provenance, RemoteUse, Store};

/// Fill the store from SYSFORGE_REMOTE_CACHE, private buckets too
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge pull --allow-missing && cargo build")]
pub struct Pull {
    /// Succeed although no remote has a library. It is still an error if one of them failed
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    project: Project,
}

impl Pull {
    pub fn run(self) -> Result<()> {
        // A missing or invalid location is an error here, whereas a build script would only warn.
        remotes::named(&[])?;
        let recipes = self.project.survey(RemoteUse::Pull)?.whole()?;
        let store = Store::open()?;
        project::check_found(&recipes)?;
        let mut pulled = 0;
        let mut missing = Vec::new();
        let mut has_failed = false;
        for recipe in &recipes {
            for text in recipe.remotes.misses.iter().chain(&recipe.remotes.failures) {
                output::warn(format!("for {}, passing over {text}", recipe.name));
            }
            match project::stored(recipe, &store) {
                Some(entry) if recipe.is_pulled => {
                    output::status("Pulled", entry.id);
                    pulled += 1;
                }
                Some(entry) => output::status("Fresh", entry.id),
                None if project::should_be_stored(recipe) => {
                    ensure!(
                        recipe.provenance != Provenance::Store,
                        "{} did not stay in {}; check that it can be written, and \
                         SYSFORGE_CACHE_SIZE",
                        recipe.name,
                        store.root().display()
                    );
                    has_failed |= !recipe.remotes.failures.is_empty();
                    missing.push(recipe.name.as_str());
                }
                None => {}
            }
        }
        let missing = missing.join(", ");
        ensure!(
            !has_failed,
            "cannot pull {missing}, as a remote cache failed"
        );
        ensure!(
            missing.is_empty() || self.allow_missing,
            "no remote cache has a build of {missing} for this machine; `cargo build` makes one, \
             and `--allow-missing` accepts that"
        );
        if !missing.is_empty() {
            output::status("Missing", missing);
        }
        output::status(
            "Finished",
            format!("pulling {}", output::count(pulled, "build")),
        );
        Ok(())
    }
}
