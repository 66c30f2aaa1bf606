use super::gc::Removal;
use anyhow::{Result, bail, ensure};
use sysforge::internal::{Item, Store, key_of};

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
        let is_named = |item: &Item, name: &String| {
            let library = item.id.rsplit_once('-').map(|(library, _)| library);
            [Some(item.id.as_str()), Some(key_of(&item.id)), library].contains(&Some(name))
        };
        if let Some(name) = self
            .names
            .iter()
            .find(|name| !items.iter().any(|item| is_named(item, name)))
        {
            bail!("the store has no `{name}`; `cargo sysforge list` shows what it has");
        }
        items.retain(|item| self.all || self.names.iter().any(|name| is_named(item, name)));
        let busy = self.removal.remove(
            &store,
            items,
            if self.all {
                Store::sweep_all
            } else {
                Store::sweep
            },
        )?;
        ensure!(
            busy == 0,
            "not all was removed; run this again when those builds have ended"
        );
        Ok(())
    }
}
