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

impl Verify {
    pub fn run(self) -> Result<()> {
        let (store, scratch) = (Store::open()?, tempfile::tempdir()?);
        let (agent, items) = (Agent::new(&store, "store", scratch.path())?, store.items()?);
        let mut damaged = Vec::new();
        for item in &items {
            // What another process has just evicted is not damaged.
            if let Some(problem) = agent.verify(item).err().filter(|_| item.path.exists()) {
                damaged.push((
                    item,
                    problem.to_string(),
                    self.remove && store.remove(item)?,
                ));
            }
        }
        if self.json {
            let damaged: Vec<Value> = damaged
                .iter()
                .map(|(item, problem, removed)| json!({ "id": item.id, "problem": problem, "removed": removed }))
                .collect();
            output::json(&json!({ "checked": items.len(), "damaged": damaged }));
        } else {
            damaged.iter().for_each(|(item, problem, removed)| {
                line(format!(
                    "{}: {problem}{}",
                    item.id,
                    if *removed { " (removed)" } else { "" }
                ))
            });
            line(format!(
                "{} checked, {} damaged",
                items.len(),
                damaged.len()
            ));
        }
        ensure!(
            damaged.iter().all(|(.., removed)| *removed),
            "the store holds damaged items; --remove removes them"
        );
        Ok(())
    }
}
