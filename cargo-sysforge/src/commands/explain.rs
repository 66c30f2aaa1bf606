//! `cargo sysforge explain` shows a library's key, and compares it with the stored builds.

use crate::output::{self, line};
use crate::project::{self, Project};
use anyhow::{Result, bail};
use console::style;
use serde_json::{Value, json};
use std::time::Duration;
use sysforge::internal::{EntryDir, Fields, Key, Provenance, Record, RemoteUse, Store};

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

impl Explain {
    pub fn run(self) -> Result<()> {
        let recipes = self.project.survey(RemoteUse::Look)?.whole()?;
        let store = Store::open()?;
        let fold = |name: &str| name.to_lowercase().replace('_', "-");
        let mut named: Vec<&Record> = recipes.iter().collect();
        named.retain(|recipe| fold(&recipe.name) == fold(&self.name));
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
                    nearest: Nearest::to(recipe, key, &store)?,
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
    entry: EntryDir,
    /// How long ago the build was last used.
    idle: Duration,
    /// The inputs that only the stored build has.
    only_there: Vec<String>,
    /// The inputs that only the key has.
    only_here: Vec<String>,
}

impl Nearest {
    /// Looks among the stored builds of the same library. The one that `recipe` uses comes first.
    fn to(recipe: &Record, key: &Key, store: &Store) -> Result<Option<Self>> {
        let mut candidates = Vec::new();
        for item in store.items()? {
            if let Some(entry) = item.entry()
                && let Ok(stored) = entry.inputs()
                && stored.get("name") == key.inputs.get("name")
            {
                candidates.push(Self {
                    entry,
                    idle: item.idle,
                    only_there: only_in(&stored, &key.inputs),
                    only_here: only_in(&key.inputs, &stored),
                });
            }
        }
        Ok(candidates.into_iter().min_by_key(|near| {
            let is_unused = Some(near.entry.id.as_str()) != recipe.build_name();
            (is_unused, near.only_there.len() + near.only_here.len())
        }))
    }

    fn as_json(&self) -> Value {
        json!({
            "id": self.entry.id.as_str(),
            "log": self.entry.log(),
            "only_there": self.only_there,
            "only_here": self.only_here,
        })
    }

    fn show_differences(&self) {
        let ago = output::ago(self.idle);
        line(format!(
            "The nearest build is {}, last used {ago}:",
            self.entry.id
        ));
        for input in &self.only_there {
            line(style(format!("  - {input}")).red());
        }
        for input in &self.only_here {
            line(style(format!("  + {input}")).green());
        }
        if self.only_there.is_empty() && self.only_here.is_empty() {
            line("  the same inputs, in another order");
        }
    }
}

/// The lines that `a` has more often than `b`.
fn only_in(a: &Fields, b: &Fields) -> Vec<String> {
    let mut unmatched: Vec<(&str, &str)> = b.iter().collect();
    let mut lines = Vec::new();
    for (name, value) in a.iter() {
        if let Some(at) = unmatched.iter().position(|other| *other == (name, value)) {
            unmatched.remove(at);
        } else {
            lines.push(format!("{}: {value}", name.trim()));
        }
    }
    lines
}

/// What there is to say about one crate's build of the library.
struct Explanation<'a> {
    recipe: &'a Record,
    key: &'a Key,
    nearest: Option<Nearest>,
}

impl Explanation<'_> {
    fn is_stored(&self) -> bool {
        self.recipe.provenance == Provenance::Store
    }

    /// Why the remote caches provide no build.
    fn passed_over_elsewhere(&self) -> Vec<String> {
        [
            &self.recipe.remotes.misses[..],
            &self.recipe.remotes.failures,
        ]
        .concat()
    }

    fn as_json(&self) -> Value {
        let mut misses = Vec::new();
        for miss in &self.recipe.misses {
            misses.push(json!({ "id": miss.id.as_str(), "reason": miss.reason }));
        }
        json!({
            "id": self.recipe.build_name(),
            "crate": project::crate_of(self.recipe),
            "stored": self.is_stored(),
            "inputs": self.key.inputs.iter().collect::<Vec<(&str, &str)>>(),
            "nearest": self.nearest.as_ref().map(Nearest::as_json),
            "misses": misses,
            "remote": self.recipe.remotes.provider,
            "remote_misses": self.passed_over_elsewhere(),
        })
    }

    fn show(&self) {
        let inputs = &self.key.inputs;
        let id = self.recipe.build_name().unwrap_or_default();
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
        if let Some(nearest) = &self.nearest {
            if *nearest.entry.id.key() != self.key.id {
                nearest.show_differences();
            }
            if let Some(log) = nearest.entry.log() {
                line(format!("Its log: {}", log.display()));
            }
        }
    }
}
