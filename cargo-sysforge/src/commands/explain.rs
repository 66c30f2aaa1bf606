use crate::output::{self, line};
use crate::project::Project;
use anyhow::{Result, bail};
use console::style;
use serde_json::{Value, json};
use sysforge::internal::{self, Fields, ItemKind, Key, Provenance, Store};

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
    let mut is_unmatched =
        |pair: &(&str, &str)| others.iter().position(|other| other == pair).map(|at| others.remove(at)).is_none();
    a.iter().filter(|pair| is_unmatched(pair)).map(|(name, value)| format!("{}: {value}", name.trim())).collect()
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let (recipes, store) = (self.project.recipes()?, Store::open()?);
        let fold = |name: &str| name.to_lowercase().replace('_', "-");
        let Some(recipe) = recipes.iter().find(|recipe| fold(&recipe.name) == fold(&self.name)) else {
            bail!(
                "the project has no library `{}`; it has: {}",
                self.name,
                recipes.iter().map(|recipe| recipe.name.as_str()).collect::<Vec<&str>>().join(", ")
            );
        };
        let Some(Key { id, inputs }) = &recipe.key else {
            bail!(
                "{} has no key, since it would come from `{}`; `cargo sysforge doctor` says why",
                recipe.name,
                recipe.provenance.name()
            );
        };
        let builds = store.items().into_iter().filter(|item| item.kind == ItemKind::Build);
        let same_name = builds.filter_map(|item| {
            Some((internal::inputs(&item.path).ok().filter(|stored| stored.get("name") == inputs.get("name"))?, item))
        });
        let compared = same_name.map(|(stored, item)| (only_in(&stored, inputs), only_in(inputs, &stored), item));
        let nearest = compared.min_by_key(|(removed, added, item)| (item.id != *id, removed.len() + added.len()));
        let is_stored = recipe.provenance == Provenance::Store;
        if self.json {
            let nearest = nearest.map(|(removed, added, item)| json!({ "id": item.id, "log": item.path.join("build.log"), "only_there": removed, "only_here": added }));
            let inputs: Vec<(&str, &str)> = inputs.iter().collect();
            let misses: Vec<Value> =
                recipe.misses.iter().map(|miss| json!({ "id": miss.id, "reason": miss.reason })).collect();
            output::json(
                &json!({ "id": id, "stored": is_stored, "inputs": inputs, "nearest": nearest, "misses": misses }),
            );
            return Ok(());
        }
        line(format!("{inputs}\n{} is {}in the store.", style(id).bold(), if is_stored { "" } else { "not " }));
        for miss in &recipe.misses {
            line(format!("{} has this key, but {}.", miss.id, style(&miss.reason).red()));
        }
        if let Some((removed, added, item)) = nearest {
            if internal::key_of(&item.id) != internal::key_of(id) {
                line(format!("The nearest build is {}, last used {}:", item.id, output::ago(item.idle)));
                removed.iter().for_each(|input| line(style(format!("  - {input}")).red()));
                added.iter().for_each(|input| line(style(format!("  + {input}")).green()));
                (removed.is_empty() && added.is_empty()).then(|| line("  the same inputs, in another order"));
            }
            line(format!("Its log: {}", item.path.join("build.log").display()));
        }
        Ok(())
    }
}
