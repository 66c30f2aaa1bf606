use crate::output;
use crate::project::{self, Project};
use anyhow::{Result, ensure};
use sysforge::internal::{Provenance, Store};

/// Upload this project's builds to SYSFORGE_REMOTE_CACHE
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  export SYSFORGE_REMOTE_CACHE=https://cache.example/native\n  cargo build && cargo sysforge push"
)]
pub struct Push {
    #[command(flatten)]
    project: Project,
}

impl Push {
    pub fn run(self) -> Result<()> {
        ensure!(
            std::env::var_os("SYSFORGE_REMOTE_CACHE").is_some_and(|value| !value.is_empty()),
            "set SYSFORGE_REMOTE_CACHE to a folder or URL"
        );
        let (recipes, store, scratch) = (self.project.recipes()?, Store::open()?, tempfile::tempdir()?);
        let (mut pushed, mut unbuilt) = (Vec::new(), Vec::new());
        for recipe in &recipes {
            match project::stored(recipe, &store) {
                Some((id, _)) if pushed.contains(&id) => {}
                Some((id, dir)) => {
                    project::agent(recipe, &store, scratch.path())?.push(id, &dir)?;
                    output::status("Pushed", id);
                    pushed.push(id);
                }
                None if matches!(recipe.provenance, Provenance::Build | Provenance::Nowhere) => {
                    unbuilt.push(recipe.name.as_str())
                }
                None => {}
            }
        }
        ensure!(
            unbuilt.is_empty(),
            "not built yet: {}; run `cargo build` with the same features and variables first",
            unbuilt.join(", ")
        );
        output::status("Finished", format!("pushing {}", output::count(pushed.len(), "build")));
        Ok(())
    }
}
