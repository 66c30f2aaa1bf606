use crate::journal::{Journal, ScriptRun};
use crate::output::{self, line};
use crate::project::{self, Findings, Project};
use anyhow::{Result, ensure};
use console::style;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use sysforge::internal::RemoteUse;
use sysforge::internal::{Package, Provenance, Record, Remote, install_command};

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
        // First, as the survey may run in the same target directory.
        let last_build = self.project.last_build();
        let Findings {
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
            crate::remotes::parse(&typed)
                .err()
                .iter()
                .for_each(|error| output::warn(format!("{error:#}")));
        }
        let warnings = Self::warnings(&scripts, last_build);
        let mut packages: Vec<Package> = Vec::new();
        for recipe in &recipes {
            packages.extend_from_slice(&recipe.missing_packages);
            packages.extend(
                recipe
                    .package
                    .clone()
                    .filter(|_| recipe.provenance == Provenance::Nowhere),
            );
        }
        let install = (!packages.is_empty()).then(|| install_command(&packages));
        if self.json {
            let libraries: Vec<Value> = recipes.iter().map(as_json).collect();
            let warnings: Vec<Value> = warnings
                .iter()
                .map(|warning| json!({ "crate": warning.crate_name, "text": warning.text }))
                .collect();
            output::json(
                &json!({ "libraries": libraries, "install": install, "warnings": warnings }),
            );
        } else if recipes.is_empty() {
            line("No crate in this project uses sysforge.");
        } else {
            recipes
                .iter()
                .for_each(|recipe| show(recipe, &project::crate_label(recipe, &recipes)));
            for Warning { crate_name, text } in &warnings {
                line(format!(
                    "{} {crate_name}: {}",
                    style("warning:").yellow().bold(),
                    text.replace('\n', "\n  ")
                ));
            }
            install
                .iter()
                .for_each(|command| line(format!("\nInstall what is missing with:\n  {command}")));
        }
        let blocked = recipes
            .iter()
            .filter(|recipe| problems(recipe).next().is_some())
            .map(|recipe| recipe.name.as_str())
            .collect::<Vec<&str>>();
        ensure!(
            blocked.is_empty(),
            "the project cannot be built here, because of {}",
            blocked.join(", ")
        );
        gap.map_or(Ok(()), Err)
    }

    /// What the scripts warn of now, what they did in the project's last build, and what has changed since that.
    fn warnings(scripts: &[ScriptRun], mut last_build: Vec<Journal>) -> BTreeSet<Warning> {
        let is_same = |a: &Journal, b: &Journal| {
            a.crate_name == b.crate_name && a.crate_version == b.crate_version
        };
        last_build.retain(|journal| {
            scripts
                .iter()
                .any(|script| is_same(&script.journal, journal))
        });
        let warning = |journal: &Journal, text: &str| Warning {
            crate_name: journal.crate_name.clone(),
            text: text.into(),
        };
        let mut all = BTreeSet::new();
        // The details of one problem may differ between runs, so its first line stands for it.
        let mut seen = BTreeSet::new();
        let now = scripts.iter().map(|script| (&script.journal, ""));
        for (journal, when) in now.chain(
            last_build
                .iter()
                .map(|journal| (journal, "in its last build: ")),
        ) {
            for text in [journal.warnings(), journal.remarks()].concat() {
                if seen.insert(format!(
                    "{} {}",
                    journal.crate_name,
                    text.lines().next().unwrap_or("")
                )) {
                    all.insert(warning(journal, &format!("{when}{text}")));
                }
            }
        }
        for journal in &last_build {
            if let Some(change) = journal.first_change() {
                let advice = "Cargo may not notice, and `cargo sysforge build` does";
                all.insert(warning(
                    journal,
                    &format!("its last build is out of date, as {change}; {advice}"),
                ));
            }
        }
        all
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Warning {
    crate_name: String,
    text: String,
}

fn problems(recipe: &Record) -> impl Iterator<Item = &String> {
    recipe
        .missing
        .iter()
        .chain(&recipe.lack_of_source)
        .chain(&recipe.error)
}

fn passed_over(recipe: &Record) -> Vec<String> {
    let mut all = recipe.attempts.clone();
    for miss in &recipe.misses {
        let text = format!("a stored build: {}", miss.reason);
        if !all.contains(&text) {
            all.push(text);
        }
    }
    [
        all,
        recipe.remotes.misses.clone(),
        recipe.remotes.failures.clone(),
    ]
    .concat()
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
        "problems": problems(recipe).collect::<Vec<&String>>(),
    })
}

fn show(recipe: &Record, crate_label: &str) {
    let from = match recipe.provenance {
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
    };
    line(format!(
        "{} {} (for {}): {from}",
        style(&recipe.name).bold(),
        recipe.version().unwrap_or(""),
        crate_label
    ));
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
        values
            .iter()
            .for_each(|value| line(format!("  {label} {}", value.replace('\n', "\n    "))));
    }
    for problem in problems(recipe) {
        line(format!(
            "  {} {}",
            style("problem:").red().bold(),
            problem.replace('\n', "\n  ")
        ));
    }
}
