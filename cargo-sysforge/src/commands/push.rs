//! `cargo sysforge push` uploads a project's stored builds to the remote caches.

use crate::project::{self, Project};
use crate::signing::{KEY_VARIABLE, SigningKey};
use crate::{output, remotes};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;
use sysforge::internal::{self, Agent, EntryDir, EntryId, Pushed, Record, Remote, Signer, Store};

const EXAMPLE: &str = "\
Example:
  export SYSFORGE_REMOTE_CACHE=s3://team/native
  cargo build && cargo sysforge push --sign team.key";

/// Upload this project's builds to each remote cache in SYSFORGE_REMOTE_CACHE
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Push {
    /// Sign with this secret key of minisign's [default: the key in SYSFORGE_SIGNING_KEY, if that
    /// is set]
    #[arg(long, value_name = "KEYFILE", num_args = 0..=1)]
    sign: Option<Option<PathBuf>>,
    /// Upload only to this directory or URL
    #[arg(long, value_name = "REMOTE")]
    to: Vec<String>,
    /// Replace a build that the remote has
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    project: Project,
}

/// A project's libraries, sorted by whether they can be pushed.
#[derive(Default)]
struct Shipment<'a> {
    entries: BTreeMap<EntryId, EntryDir>,
    /// The names of the libraries that are not in the store.
    unbuilt: Vec<&'a str>,
    /// A message for each build that cannot be shared because this machine could not watch it.
    unwatched: Vec<String>,
}

/// What all uploads of one run have in common.
struct Uploader {
    store: Store,
    agent: Agent,
    remotes: Vec<Remote>,
    key: Option<SigningKey>,
    replaces: bool,
}

impl Push {
    pub fn run(self) -> Result<()> {
        let remotes = remotes::named(&self.to)?;
        let key = SigningKey::chosen(self.sign.as_ref().and_then(Option::as_deref))?;
        ensure!(
            key.is_some() || self.sign.is_none(),
            "give `--sign` a key's file, or set {KEY_VARIABLE}"
        );
        let recipes = self.project.recipes()?;
        let store = Store::open()?;
        let scratch = tempfile::tempdir()?;
        let uploader = Uploader {
            agent: Agent::new(&store, "push", scratch.path())?,
            store,
            remotes,
            key,
            replaces: self.force,
        };
        let Shipment {
            entries,
            unbuilt,
            unwatched,
        } = uploader.select(&recipes)?;

        let mut failed = Vec::new();
        for remote in &uploader.remotes {
            for entry in entries.values() {
                if let Err(error) = uploader.upload(remote, entry) {
                    output::error(&error);
                    failed.push(remote.label());
                    break;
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
        if uploader.key.is_none() && internal::setting("SYSFORGE_REMOTE_CACHE_KEYS")?.is_some() {
            output::warn(
                "builds that require SYSFORGE_REMOTE_CACHE_KEYS pass over what was pushed; use \
                 `--sign`",
            );
        }
        let count = output::count(entries.len(), "build");
        output::status("Finished", format!("pushing {count}"));
        Ok(())
    }
}

impl Uploader {
    /// Finds the entries to upload. It fails if one of them must not be signed.
    fn select<'a>(&self, recipes: &'a [Record]) -> Result<Shipment<'a>> {
        let mut shipment = Shipment::default();
        for recipe in recipes {
            if let Some(unshared) = &recipe.unshared {
                let message = format!("{} is not pushed, as {}", recipe.name, unshared.reason);
                if unshared.is_unwatched {
                    shipment.unwatched.push(message);
                } else {
                    output::warn(message);
                }
            } else if !is_private_step(recipe)
                && let Some(entry) = project::stored(recipe, &self.store)
            {
                self.check_may_sign(&entry)
                    .with_context(|| format!("will not sign {}", recipe.name))?;
                shipment.entries.insert(entry.id.clone(), entry);
            } else if project::should_be_stored(recipe) {
                shipment.unbuilt.push(&recipe.name);
            }
        }
        Ok(shipment)
    }

    /// A build from another machine is signed only if its signature was checked on arrival, or if
    /// the key has signed those very files before.
    fn check_may_sign(&self, entry: &EntryDir) -> Result<()> {
        let Some(key) = &self.key else {
            return Ok(());
        };
        let Some(objection) = internal::objection_to_signing(&self.store, entry, key)? else {
            return Ok(());
        };
        for remote in &self.remotes {
            if self.agent.has_signed(remote, entry, key)? {
                return Ok(());
            }
        }
        bail!(
            "{objection}. Set SYSFORGE_REMOTE_CACHE_KEYS or SYSFORGE_REBUILD=all, and run \
             `cargo build` again"
        )
    }

    fn upload(&self, remote: &Remote, entry: &EntryDir) -> Result<()> {
        let signer = self.key.as_ref().map(|key| key as &dyn Signer);
        let id = &entry.id;
        let label = remote.label();
        match self.agent.push(remote, entry, signer, self.replaces)? {
            Pushed::Uploaded => output::status("Pushed", format!("{id} to {label}")),
            Pushed::Kept => output::status("Kept", format!("{id} in {label}")),
            Pushed::KeptAnother => output::warn(format!(
                "{label} keeps its {id}, whose files are not this machine's, so what was \
                 built on it here may serve nobody else; `--force` replaces it"
            )),
        }
        Ok(())
    }
}

/// Whether the record is about a step that is kept only in its own target directory.
fn is_private_step(recipe: &Record) -> bool {
    match &recipe.entry {
        Some(entry) => recipe.is_step && entry.private_dir.is_some(),
        None => false,
    }
}
