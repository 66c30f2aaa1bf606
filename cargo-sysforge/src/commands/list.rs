//! `cargo sysforge list` prints the store's items.

use crate::output::{self, line};
use anyhow::Result;
use serde_json::{Value, json};
use sysforge::internal::{Fields, Item, ItemId, Store};

/// List what the store holds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge list --json")]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The inputs of a build's key. A download has none, and a damaged build may have none.
fn inputs_of(item: &Item) -> Fields {
    match item.entry() {
        Some(entry) => entry.inputs().unwrap_or_default(),
        None => Fields::default(),
    }
}

pub fn as_json(item: &Item) -> Value {
    let kind = match item.id {
        ItemId::Build(_) => "build",
        ItemId::File(_) | ItemId::GitPack(_) => "download",
    };
    let inputs = inputs_of(item);
    json!({
        "id": item.id.to_string(),
        "kind": kind,
        "name": inputs.get("name"),
        "version": inputs.get("version"),
        "target": inputs.get("target"),
        "bytes": item.bytes,
        "idle_seconds": item.idle.as_secs(),
        "path": item.path.to_string_lossy(),
    })
}

impl List {
    pub fn run(self) -> Result<()> {
        let store = Store::open()?;
        let items = store.items()?;
        if self.json {
            output::json(&items.iter().map(as_json).collect());
            return Ok(());
        }
        for item in &items {
            let inputs = inputs_of(item);
            let about = match (inputs.get("version"), inputs.get("target")) {
                (Some(version), Some(target)) => format!("{version} for {target}"),
                _ => "download".to_owned(),
            };
            line(format!(
                "{:>11}  {:<16}  {}  {about}",
                output::bytes(item.bytes),
                output::ago(item.idle),
                item.id
            ));
        }
        let total = output::bytes(items.iter().map(|item| item.bytes).sum());
        line(format!(
            "{total:>11}  in {}, of at most {}",
            store.root().display(),
            output::bytes(Store::size_limit()?)
        ));
        Ok(())
    }
}
