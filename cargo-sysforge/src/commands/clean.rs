//! `cargo sysforge clean` removes items from the store by name.

use super::gc::Removal;
use anyhow::{Result, ensure};
use sysforge::internal::{Item, ItemId, Store};

/// Remove some libraries' builds from the store, or everything in it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cargo sysforge clean papi\n  cargo sysforge clean --all")]
pub struct Clean {
    /// Libraries, or ids as `list` prints them
    #[arg(required_unless_present = "all")]
    names: Vec<String>,
    /// Everything, downloads too
    #[arg(long, conflicts_with = "names")]
    all: bool,
    #[command(flatten)]
    removal: Removal,
}

impl Clean {
    pub fn run(self) -> Result<()> {
        let store = Store::open()?;
        let mut items = store.items()?;
        for name in &self.names {
            ensure!(
                items.iter().any(|item| is_named(item, name)),
                "the store has no `{name}`; `cargo sysforge list` shows what it has"
            );
        }
        let busy = if self.all {
            self.removal.remove(&store, items, Store::sweep_all)?
        } else {
            items.retain(|item| self.names.iter().any(|name| is_named(item, name)));
            self.removal.remove(&store, items, Store::sweep)?
        };
        ensure!(
            busy == 0,
            "not all was removed; run this again when those builds have ended"
        );
        Ok(())
    }
}

/// Whether `name` is the item's id. A build also answers to its key's id and its library's name.
fn is_named(item: &Item, name: &str) -> bool {
    match &item.id {
        ItemId::Build(id) => [id.as_str(), id.key().as_str(), id.key().library()].contains(&name),
        download => download.to_string() == name,
    }
}
