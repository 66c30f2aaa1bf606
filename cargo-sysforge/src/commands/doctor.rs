use crate::output::{self, line};
use crate::project::{Project, Recipe};
use anyhow::{Result, ensure};
use console::style;
use serde_json::{Value, json};
use sysforge::internal::{Package, install_command};

/// Show where each native library would come from, and what is missing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge doctor --features vendored")]
pub struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: Project,
}

impl Doctor {
    pub fn run(self) -> Result<()> {
        let recipes = self.project.recipes()?;
        let wanted = recipes.iter().flat_map(|recipe| {
            recipe.0.all("missing package").chain(recipe.0.all("package").filter(|_| recipe.text("from") == "nowhere"))
        });
        let packages: Vec<Package> = wanted
            .filter_map(|names| names.split_once('\t'))
            .map(|(deb, rpm)| Package { deb: deb.into(), rpm: rpm.into() })
            .collect();
        let install = (!packages.is_empty()).then(|| install_command(&packages));
        if self.json {
            output::json(
                &json!({ "libraries": recipes.iter().map(as_json).collect::<Vec<Value>>(), "install": install }),
            );
        } else if recipes.is_empty() {
            line("No crate in this project uses sysforge.");
        } else {
            recipes.iter().for_each(show);
            install.iter().for_each(|command| line(format!("\nInstall what is missing with:\n  {command}")));
        }
        let blocked =
            recipes.iter().filter(|recipe| problems(recipe).next().is_some()).map(Recipe::name).collect::<Vec<&str>>();
        ensure!(blocked.is_empty(), "the project cannot be built here, because of {}", blocked.join(", "));
        Ok(())
    }
}

fn problems(recipe: &Recipe) -> impl Iterator<Item = &str> {
    recipe.0.all("missing").chain(recipe.0.all("error"))
}

fn as_json(recipe: &Recipe) -> Value {
    json!({
        "name": recipe.name(),
        "version": recipe.version(),
        "crate": recipe.text("crate"),
        "target": recipe.text("target"),
        "from": recipe.text("from"),
        "because": recipe.0.get("because"),
        "version_because": recipe.0.get("version because"),
        "passed_over": recipe.0.all("attempt").collect::<Vec<&str>>(),
        "files": recipe.0.all("found file").collect::<Vec<&str>>(),
        "problems": problems(recipe).collect::<Vec<&str>>(),
    })
}

fn show(recipe: &Recipe) {
    let from = match recipe.text("from") {
        "prefix" => "the installation that a variable names",
        "system" => "the system",
        "crate" => "another crate",
        "store" => "an earlier build in the store",
        "build" => "a build from source, unless a remote cache has it",
        "none" => "not linked: declarations only",
        "unused" => "not needed: what depends on it is installed",
        _ => "nowhere",
    };
    line(format!(
        "{} {} (for {}): {from}",
        style(recipe.name()).bold(),
        recipe.version().unwrap_or(""),
        recipe.text("crate")
    ));
    let details = [
        ("decided by", "because"),
        ("passed over", "attempt"),
        ("this version, as", "version because"),
        ("links", "found file"),
    ];
    for (label, name) in details {
        recipe.0.all(name).for_each(|value| line(format!("  {label} {}", value.replace('\n', "\n    "))));
    }
    problems(recipe)
        .for_each(|problem| line(format!("  {} {}", style("problem:").red().bold(), problem.replace('\n', "\n  "))));
}
