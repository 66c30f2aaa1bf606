//! `cargo sysforge doctor` reports where each library would come from, and what stands in the way.

use crate::journal::{Journal, ScriptRun};
use crate::output::{self, line};
use crate::project::{self, Project, SurveyResult};
use crate::remotes;
use anyhow::{Result, ensure};
use console::style;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use sysforge::internal::{Package, Provenance, Record, Remote, RemoteUse, install_command};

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
        // The journals are read first, because the survey may run in the same target directory.
        let last_build = self.project.last_build();
        let SurveyResult {
            recipes,
            scripts,
            gap,
        } = self.project.survey(RemoteUse::Look)?;
        if recipes.is_empty()
            && let Some(gap) = gap
        {
            return Err(gap);
        }
        for typed in Remote::listed()? {
            if let Err(error) = remotes::parse(&typed) {
                output::warn(format!("{error:#}"));
            }
        }
        let warnings = warnings(&scripts, last_build);
        if self.json {
            print_json(&recipes, &warnings);
        } else {
            print_text(&recipes, &warnings);
        }
        let mut blocked = Vec::new();
        for recipe in &recipes {
            if !problems(recipe).is_empty() {
                blocked.push(recipe.name.as_str());
            }
        }
        ensure!(
            blocked.is_empty(),
            "the project cannot be built here, because of {}",
            blocked.join(", ")
        );
        match gap {
            Some(gap) => Err(gap),
            None => Ok(()),
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Warning {
    crate_name: String,
    text: String,
}

/// What the scripts warn of in the survey, what they warned of in the project's last build, and
/// what has changed since that build.
fn warnings(scripts: &[ScriptRun], mut last_build: Vec<Journal>) -> BTreeSet<Warning> {
    // The target directory may also hold the runs of crates that this survey does not cover.
    last_build.retain(|old| scripts.iter().any(|new| new.journal.is_of_same_crate(old)));
    let mut labelled = Vec::new();
    for script in scripts {
        labelled.push(("", &script.journal));
    }
    for journal in &last_build {
        labelled.push(("in its last build: ", journal));
    }

    let mut warnings = BTreeSet::new();
    let mut seen = BTreeSet::new();
    for (label, journal) in labelled {
        for text in [journal.warnings(), journal.remarks()].concat() {
            // The details of one problem may differ between runs, so only first lines are compared.
            if seen.insert((&journal.crate_name, text.lines().next())) {
                warnings.insert(Warning {
                    crate_name: journal.crate_name.clone(),
                    text: format!("{label}{text}"),
                });
            }
        }
    }
    for journal in &last_build {
        if let Some(change) = journal.first_change() {
            let advice = "Cargo may not notice, and `cargo sysforge build` does";
            warnings.insert(Warning {
                crate_name: journal.crate_name.clone(),
                text: format!("its last build is out of date, as {change}; {advice}"),
            });
        }
    }
    warnings
}

/// The command that installs the distribution's packages for all that is missing, if anything is.
fn remedy(recipes: &[Record]) -> Option<String> {
    let mut packages: Vec<Package> = Vec::new();
    for recipe in recipes {
        packages.extend_from_slice(&recipe.missing_packages);
        if recipe.provenance == Provenance::Nowhere {
            packages.extend(recipe.package.clone());
        }
    }
    if packages.is_empty() {
        return None;
    }
    Some(install_command(&packages))
}

/// What keeps the library from being found or built.
fn problems(recipe: &Record) -> Vec<String> {
    let mut problems = recipe.missing.clone();
    problems.extend(recipe.lack_of_source.clone());
    problems.extend(recipe.error.clone());
    problems
}

/// The places and builds that do not provide the library, each with the reason.
fn passed_over(recipe: &Record) -> Vec<String> {
    let mut all = recipe.attempts.clone();
    for miss in &recipe.misses {
        let text = format!("a stored build: {}", miss.reason);
        if !all.contains(&text) {
            all.push(text);
        }
    }
    all.extend_from_slice(&recipe.remotes.misses);
    all.extend_from_slice(&recipe.remotes.failures);
    all
}

fn print_json(recipes: &[Record], warnings: &BTreeSet<Warning>) {
    let libraries: Vec<Value> = recipes.iter().map(as_json).collect();
    let warnings: Vec<Value> = warnings
        .iter()
        .map(|warning| json!({ "crate": warning.crate_name, "text": warning.text }))
        .collect();
    let install = remedy(recipes);
    output::json(&json!({ "libraries": libraries, "install": install, "warnings": warnings }));
}

fn as_json(recipe: &Record) -> Value {
    json!({
        "name": recipe.name,
        "version": recipe.version(),
        "crate": recipe.crate_name,
        "crate_version": recipe.crate_version,
        "target": recipe.target,
        "from": recipe.provenance.name(),
        "remote": recipe.remotes.provider,
        "unshared_because": recipe.unshared.as_ref().map(|unshared| &unshared.reason),
        "absent_because": recipe.absence,
        "because": recipe.reason,
        "version_because": recipe.version_reason,
        "passed_over": passed_over(recipe),
        "without": recipe.left_out,
        "files": recipe.found_files,
        "problems": problems(recipe),
    })
}

fn print_text(recipes: &[Record], warnings: &BTreeSet<Warning>) {
    if recipes.is_empty() {
        line("No crate in this project uses sysforge.");
        return;
    }
    for recipe in recipes {
        show(recipe, &project::crate_label(recipe, recipes));
    }
    for Warning { crate_name, text } in warnings {
        let label = style("warning:").yellow().bold();
        let text = text.replace('\n', "\n  ");
        line(format!("{label} {crate_name}: {text}"));
    }
    if let Some(command) = remedy(recipes) {
        line(format!("\nInstall what is missing with:\n  {command}"));
    }
}

/// Where the library would come from, in words.
fn provenance_text(recipe: &Record) -> &'static str {
    match recipe.provenance {
        Provenance::Prefix => "the installation that a variable names",
        Provenance::System => "the system",
        Provenance::Crate => "another crate",
        Provenance::Store if recipe.unshared.is_some() => {
            "an earlier build in the target directory"
        }
        Provenance::Store => "an earlier build in the store",
        Provenance::Build if recipe.remotes.provider.is_some() => "a build in a remote cache",
        Provenance::Build => "a build from source, unless a remote cache has it",
        Provenance::None => "not linked: declarations only",
        Provenance::Unused if recipe.absence.is_some() => "absent, and the crate builds without it",
        Provenance::Unused => "not needed: what depends on it is installed, or goes without",
        Provenance::Nowhere => "nowhere",
    }
}

fn show(recipe: &Record, crate_label: &str) {
    let name = style(&recipe.name).bold();
    let version = recipe.version().unwrap_or("");
    let from = provenance_text(recipe);
    line(format!("{name} {version} (for {crate_label}): {from}"));
    let unshared = recipe
        .unshared
        .as_ref()
        .map(|unshared| unshared.reason.clone());
    let details = [
        ("decided by", recipe.reason.as_slice()),
        ("passed over", &passed_over(recipe)),
        ("found in", recipe.remotes.provider.as_slice()),
        (
            "serves only its own target directory, as",
            unshared.as_slice(),
        ),
        ("absent:", recipe.absence.as_slice()),
        ("without", &recipe.left_out),
        ("this version, as", recipe.version_reason.as_slice()),
        ("links", &recipe.found_files),
    ];
    for (label, values) in details {
        for value in values {
            line(format!("  {label} {}", value.replace('\n', "\n    ")));
        }
    }
    for problem in problems(recipe) {
        line(format!(
            "  {} {}",
            style("problem:").red().bold(),
            problem.replace('\n', "\n  ")
        ));
    }
}
