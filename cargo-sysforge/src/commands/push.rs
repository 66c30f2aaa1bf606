use crate::project::{self, Project};
use crate::signing::{KEY_VARIABLE, SigningKey};
use crate::{output, remotes};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use sysforge::internal::{self, Agent, Provenance, Pushed, Record, Remote, Signer, Store};

/// Upload this project's builds to each remote cache in SYSFORGE_REMOTE_CACHE
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  export SYSFORGE_REMOTE_CACHE=s3://team/native\n  cargo build && cargo sysforge push --sign team.key"
)]
pub struct Push {
    /// Sign with this secret key of minisign's [default: the key in SYSFORGE_SIGNING_KEY, if that is set]
    #[arg(long, value_name = "KEYFILE", num_args = 0..=1)]
    sign: Option<Option<PathBuf>>,
    /// Upload only to this directory or URL
    #[arg(long, value_name = "REMOTE")]
    to: Vec<String>,
    /// Replace a signed build that the remote has
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    project: Project,
}

impl Push {
    pub fn run(self) -> Result<()> {
        let remotes = remotes::named(&self.to)?;
        let key = SigningKey::chosen(self.sign.as_ref().and_then(Option::as_deref))?;
        ensure!(
            key.is_some() || self.sign.is_none(),
            "give `--sign` a key's file, or set {KEY_VARIABLE}"
        );
        let (recipes, store, scratch) = (
            self.project.recipes()?,
            Store::open()?,
            tempfile::tempdir()?,
        );
        let agent = Agent::new(&store, "push", scratch.path())?;
        let (mut builds, mut unbuilt, mut unwatched) = (BTreeMap::new(), Vec::new(), Vec::new());
        for recipe in &recipes {
            if let Some(unshared) = &recipe.unshared {
                let message = format!("{} is not pushed, as {}", recipe.name, unshared.reason);
                if unshared.is_unwatched {
                    unwatched.push(message)
                } else {
                    output::warn(message)
                }
                continue;
            }
            match project::stored(recipe, &store)
                .filter(|_| !recipe.is_step || recipe.private_dir.is_none())
            {
                Some((id, dir)) => {
                    if let Some(key) = &key {
                        check_may_sign(&agent, &store, &remotes, id, &dir, key)
                            .with_context(|| format!("will not sign {}", recipe.name))?;
                    }
                    builds.insert(id, dir);
                }
                None if is_wanting(recipe) => unbuilt.push(recipe.name.as_str()),
                None => {}
            }
        }

        let mut failed = Vec::new();
        for remote in &remotes {
            for (id, dir) in &builds {
                match agent.push(
                    remote,
                    id,
                    dir,
                    key.as_ref().map(|key| key as &dyn Signer),
                    self.force,
                ) {
                    Ok(Pushed::Uploaded) => {
                        output::status("Pushed", format!("{id} to {}", remote.label()))
                    }
                    Ok(Pushed::Kept) => {
                        output::status("Kept", format!("the signed {id} in {}", remote.label()))
                    }
                    Ok(Pushed::KeptAnother) => output::warn(format!(
                        "{} keeps its signed {id}, whose files are not this machine's, so what was built on it here \
                         may serve nobody else; `--force` replaces it",
                        remote.label()
                    )),
                    Err(error) => {
                        output::error(&error.into());
                        failed.push(remote.label());
                        break;
                    }
                }
            }
        }
        ensure!(
            failed.is_empty(),
            "not every build has reached {}",
            failed.join(", ")
        );
        ensure!(unwatched.is_empty(), "{}", unwatched.join("\n"));
        ensure!(
            unbuilt.is_empty(),
            "not built yet: {}; run `cargo build` with the same features and variables first",
            unbuilt.join(", ")
        );
        if key.is_none() && internal::setting("SYSFORGE_REMOTE_CACHE_KEYS")?.is_some() {
            output::warn(
                "builds that require SYSFORGE_REMOTE_CACHE_KEYS pass over what was pushed; use `--sign`",
            );
        }
        output::status(
            "Finished",
            format!("pushing {}", output::count(builds.len(), "build")),
        );
        Ok(())
    }
}

/// A build from elsewhere is signed only if it was checked on arrival, or if `key` has signed those very files before.
fn check_may_sign(
    agent: &Agent,
    store: &Store,
    remotes: &[Remote],
    id: &str,
    dir: &Path,
    key: &SigningKey,
) -> Result<()> {
    let Some(objection) = internal::objection_to_signing(store, id, dir, key)? else {
        return Ok(());
    };
    for remote in remotes {
        if agent.has_signed(remote, id, dir, key)? {
            return Ok(());
        }
    }
    bail!(
        "{objection}. Set SYSFORGE_REMOTE_CACHE_KEYS or SYSFORGE_REBUILD=all, and run `cargo build` again"
    )
}

/// Whether a library that is not in the store should be. A step that is private to its target directory never is.
pub fn is_wanting(recipe: &Record) -> bool {
    matches!(recipe.provenance, Provenance::Build | Provenance::Nowhere)
        || (recipe.provenance == Provenance::Store && !recipe.is_step)
}
