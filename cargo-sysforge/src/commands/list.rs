use crate::output::{self, line};
use anyhow::Result;
use serde_json::{Value, json};
use sysforge::internal::{self, Item, ItemKind, Store};

/// List what the store holds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge list --json")]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn as_json(item: &Item) -> Value {
    let inputs = internal::inputs(&item.path).unwrap_or_default();
    json!({
        "id": item.id,
        "kind": if item.kind == ItemKind::Build { "build" } else { "download" },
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
            let inputs = internal::inputs(&item.path).unwrap_or_default();
            let about = inputs
                .get("version")
                .zip(inputs.get("target"))
                .map_or("download".to_owned(), |(version, target)| {
                    format!("{version} for {target}")
                });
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
