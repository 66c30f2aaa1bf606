use crate::output::{self, line};
use crate::project::{self, Project};
use anyhow::{Result, bail};
use console::style;
use serde_json::{Value, json};
use std::path::PathBuf;
use sysforge::internal::RemoteUse;
use sysforge::internal::{self, Fields, Item, ItemKind, Key, Provenance, Record, Store};

/// Show what a library's key is made of, and why no stored build serves
#[derive(clap::Args)]
#[command(after_help = "Example:\n  CFLAGS=-O3 cargo sysforge explain papi")]
pub struct Explain {
    /// The library, as `doctor` names it
    name: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: Project,
}

/// The lines that `a` has more often than `b`.
fn only_in(a: &Fields, b: &Fields) -> Vec<String> {
    let mut others: Vec<(&str, &str)> = b.iter().collect();
    let mut is_unmatched = |pair: &(&str, &str)| {
        others
            .iter()
            .position(|other| other == pair)
            .map(|at| others.remove(at))
            .is_none()
    };
    a.iter()
        .filter(|pair| is_unmatched(pair))
        .map(|(name, value)| format!("{}: {value}", name.trim()))
        .collect()
}

/// A build from a remote cache has none.
fn log_of(item: &Item) -> Option<PathBuf> {
    Some(item.path.join("build.log")).filter(|log| log.exists())
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let (recipes, store) = (
            self.project.survey(RemoteUse::Look)?.whole()?,
            Store::open()?,
        );
        let fold = |name: &str| name.to_lowercase().replace('_', "-");
        let named: Vec<&Record> = recipes
            .iter()
            .filter(|recipe| fold(&recipe.name) == fold(&self.name))
            .collect();
        let Some(first) = named.first() else {
            let names: Vec<&str> = recipes.iter().map(|recipe| recipe.name.as_str()).collect();
            bail!(
                "the project has no library `{}`; it has: {}",
                self.name,
                names.join(", ")
            );
        };
        let mut explanations = Vec::new();
        for recipe in &named {
            if let Some(key) = &recipe.key {
                explanations.push(Explanation {
                    recipe,
                    key,
                    nearest: Nearest::to(key, &store)?,
                });
            }
        }
        let Some((main, others)) = explanations.split_first() else {
            bail!(
                "{} has no key, since it would come from `{}`; `cargo sysforge doctor` says why",
                first.name,
                first.provenance.name()
            );
        };
        if self.json {
            let mut json = main.as_json();
            json["others"] = others.iter().map(Explanation::as_json).collect();
            output::json(&json);
            return Ok(());
        }
        for explanation in &explanations {
            if !others.is_empty() {
                line(style(format!("For {}:", project::crate_of(explanation.recipe))).bold());
            }
            explanation.show();
        }
        Ok(())
    }
}

/// The stored build whose inputs differ least from a key's.
struct Nearest {
    item: Item,
    only_there: Vec<String>,
    only_here: Vec<String>,
}

impl Nearest {
    fn to(key: &Key, store: &Store) -> Result<Option<Self>> {
        let mut all = Vec::new();
        for item in store
            .items()?
            .into_iter()
            .filter(|item| item.kind == ItemKind::Build)
        {
            let stored = internal::inputs(&item.path).unwrap_or_default();
            if stored.get("name") == key.inputs.get("name") {
                all.push(Self {
                    item,
                    only_there: only_in(&stored, &key.inputs),
                    only_here: only_in(&key.inputs, &stored),
                });
            }
        }
        Ok(all.into_iter().min_by_key(|near| {
            (
                near.item.id != key.id,
                near.only_there.len() + near.only_here.len(),
            )
        }))
    }
}

struct Explanation<'a> {
    recipe: &'a Record,
    key: &'a Key,
    nearest: Option<Nearest>,
}

impl Explanation<'_> {
    fn is_stored(&self) -> bool {
        self.recipe.provenance == Provenance::Store
    }

    fn passed_over_elsewhere(&self) -> Vec<String> {
        [
            &self.recipe.remotes.misses[..],
            &self.recipe.remotes.failures,
        ]
        .concat()
    }

    fn as_json(&self) -> Value {
        let nearest = self.nearest.as_ref().map(|Nearest { item, only_there, only_here }| {
            json!({ "id": item.id, "log": log_of(item), "only_there": only_there, "only_here": only_here })
        });
        let misses = self
            .recipe
            .misses
            .iter()
            .map(|miss| json!({ "id": miss.id, "reason": miss.reason }));
        json!({
            "id": self.key.id,
            "crate": project::crate_of(self.recipe),
            "stored": self.is_stored(),
            "inputs": self.key.inputs.iter().collect::<Vec<(&str, &str)>>(),
            "nearest": nearest,
            "misses": misses.collect::<Vec<Value>>(),
            "remote": self.recipe.remotes.provider,
            "remote_misses": self.passed_over_elsewhere(),
        })
    }

    fn show(&self) {
        let Key { id, inputs } = self.key;
        line(format!(
            "{inputs}\n{} is {}in the store.",
            style(id).bold(),
            if self.is_stored() { "" } else { "not " }
        ));
        if let Some(unshared) = &self.recipe.unshared {
            line(format!(
                "A build here serves only its own target directory, as {}.",
                unshared.reason
            ));
        }
        for miss in &self.recipe.misses {
            line(format!(
                "{} has this key, but {}.",
                miss.id,
                style(&miss.reason).red()
            ));
        }
        for miss in self.passed_over_elsewhere() {
            line(format!("A build passes over {}.", style(miss).red()));
        }
        if let Some(remote) = &self.recipe.remotes.provider {
            line(format!("{remote} has a build of it that serves here."));
        }
        let Some(Nearest {
            item,
            only_there,
            only_here,
        }) = &self.nearest
        else {
            return;
        };
        if internal::key_of(&item.id) != internal::key_of(id) {
            line(format!(
                "The nearest build is {}, last used {}:",
                item.id,
                output::ago(item.idle)
            ));
            only_there
                .iter()
                .for_each(|input| line(style(format!("  - {input}")).red()));
            only_here
                .iter()
                .for_each(|input| line(style(format!("  + {input}")).green()));
            if only_there.is_empty() && only_here.is_empty() {
                line("  the same inputs, in another order");
            }
        }
        if let Some(log) = log_of(item) {
            line(format!("Its log: {}", log.display()));
        }
    }
}
