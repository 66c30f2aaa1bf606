use crate::output::{self, line};
use crate::project::Project;
use anyhow::{Result, ensure};
use console::style;
use serde_json::{Value, json};
use sysforge::internal::{Package, Provenance, Record, install_command};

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
        let mut packages: Vec<Package> = Vec::new();
        for recipe in &recipes {
            packages.extend_from_slice(&recipe.missing_packages);
            packages.extend(recipe.package.clone().filter(|_| recipe.provenance == Provenance::Nowhere));
        }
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
        let blocked = recipes
            .iter()
            .filter(|recipe| problems(recipe).next().is_some())
            .map(|recipe| recipe.name.as_str())
            .collect::<Vec<&str>>();
        ensure!(blocked.is_empty(), "the project cannot be built here, because of {}", blocked.join(", "));
        Ok(())
    }
}

fn problems(recipe: &Record) -> impl Iterator<Item = &String> {
    recipe.missing.iter().chain(&recipe.error)
}

fn as_json(recipe: &Record) -> Value {
    json!({
        "name": recipe.name,
        "version": recipe.version(),
        "crate": recipe.crate_name,
        "target": recipe.target,
        "from": recipe.provenance.name(),
        "because": recipe.reason,
        "version_because": recipe.version_reason,
        "passed_over": recipe.attempts,
        "files": recipe.found_files,
        "problems": problems(recipe).collect::<Vec<&String>>(),
    })
}

fn show(recipe: &Record) {
    let from = match recipe.provenance {
        Provenance::Prefix => "the installation that a variable names",
        Provenance::System => "the system",
        Provenance::Crate => "another crate",
        Provenance::Store => "an earlier build in the store",
        Provenance::Build => "a build from source, unless a remote cache has it",
        Provenance::None => "not linked: declarations only",
        Provenance::Unused => "not needed: what depends on it is installed",
        Provenance::Nowhere => "nowhere",
    };
    line(format!(
        "{} {} (for {}): {from}",
        style(&recipe.name).bold(),
        recipe.version().unwrap_or(""),
        recipe.crate_name
    ));
    let details = [
        ("decided by", recipe.reason.as_slice()),
        ("passed over", &recipe.attempts),
        ("this version, as", recipe.version_reason.as_slice()),
        ("links", &recipe.found_files),
    ];
    for (label, values) in details {
        values.iter().for_each(|value| line(format!("  {label} {}", value.replace('\n', "\n    "))));
    }
    for problem in problems(recipe) {
        line(format!("  {} {}", style("problem:").red().bold(), problem.replace('\n', "\n  ")));
    }
}
