//! `cargo sysforge verify` checks the content of each of the store's items.

use crate::output::{self, line};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use sysforge::internal::{Agent, Store};

/// Check every build and download in the store
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge verify --remove")]
pub struct Verify {
    /// Remove what is damaged. A build would replace it anyway
    #[arg(long)]
    remove: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// An item that has failed its check.
struct Damage {
    id: String,
    problem: String,
    is_removed: bool,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let store = Store::open()?;
        let scratch = tempfile::tempdir()?;
        let agent = Agent::new(&store, "store", scratch.path())?;
        let items = store.items()?;
        let mut damaged = Vec::new();
        for item in &items {
            // What another process has just evicted is not damaged.
            if let Err(problem) = agent.verify(item)
                && item.path.exists()
            {
                damaged.push(Damage {
                    id: item.id.to_string(),
                    problem: problem.to_string(),
                    is_removed: self.remove && store.remove(item)?,
                });
            }
        }
        if self.json {
            let damaged: Vec<Value> = damaged.iter().map(Damage::as_json).collect();
            output::json(&json!({ "checked": items.len(), "damaged": damaged }));
        } else {
            for damage in &damaged {
                let outcome = if damage.is_removed { " (removed)" } else { "" };
                line(format!("{}: {}{outcome}", damage.id, damage.problem));
            }
            line(format!(
                "{} checked, {} damaged",
                items.len(),
                damaged.len()
            ));
        }
        ensure!(
            damaged.iter().all(|damage| damage.is_removed),
            "the store holds damaged items; --remove removes them"
        );
        Ok(())
    }
}

impl Damage {
    fn as_json(&self) -> Value {
        json!({ "id": self.id, "problem": self.problem, "removed": self.is_removed })
    }
}
