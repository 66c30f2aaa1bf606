//! This file learns a project's options from the output of `configure --help`.

use super::switches::Switch;
use super::{ConfigureScript, ProjectOption, ProjectOptions, leave_out};
use crate::author::build_draft::{BuildDraft, Setter};
use crate::author::tools::{program, succeeds, tool};
use crate::author::{pattern, systems};
use std::path::Path;

pub fn ask(project: &Path, build: &BuildDraft) -> Option<ProjectOptions> {
    let configure = prepare_script(project, build);
    let help = help_text(project)?;
    let mut all: Vec<ProjectOption> = Vec::new();
    for entry in pattern!(r"\n\s+--").split(&help).skip(1) {
        if let Some(option) = option_in(entry)
            && all.iter().all(|known| known.turn_off != option.turn_off)
        {
            all.push(option);
        }
    }
    let mut lean = leave_out(&all, ProjectOption::is_unwanted);
    if pattern!(r"[\s\[]--static[\s\]]").is_match(&help) {
        lean.push(Setter::Arg("--static".to_owned()));
    }
    Some(ProjectOptions {
        all,
        lean,
        configure,
        help,
        ..ProjectOptions::default()
    })
}

/// Generates the script if `build` would. This is `None` if that fails.
fn prepare_script(project: &Path, build: &BuildDraft) -> Option<ConfigureScript> {
    if build.has(&Setter::Autoreconf) {
        let mut autoreconf = tool("AUTORECONF", "autoreconf");
        autoreconf
            .args(["--force", "--install"])
            .current_dir(project);
        if !succeeds(&mut autoreconf) {
            return None;
        }
    }
    if systems::has_autoconf_script(project) {
        Some(ConfigureScript::Autoconf)
    } else {
        Some(ConfigureScript::HandWritten)
    }
}

fn help_text(project: &Path) -> Option<String> {
    let mut direct = program(project.join("configure"));
    // Some scripts lack the permission to run.
    let mut through_shell = program("sh");
    through_shell.arg("configure");
    for command in [&mut direct, &mut through_shell] {
        // Some scripts exit with a failure after their help, so the status does not count.
        if let Ok(output) = command.arg("--help").current_dir(project).output() {
            let both = [output.stdout, output.stderr].concat();
            return Some(String::from_utf8_lossy(&both).into_owned());
        }
    }
    None
}

/// The option that one entry of the help describes. The entry starts after its two dashes.
fn option_in(entry: &str) -> Option<ProjectOption> {
    let form = pattern!(r"^(enable|disable|with|without)-([a-z0-9][\w-]*)(=\S)?");
    let found = form.captures(entry)?;
    let verb = &found[1];
    let name = &found[2];
    let needs_value = found.get(3).is_some() && !pattern!(r"auto|^\S*(yes|no)\b").is_match(entry);
    // sysforge itself chooses the kind of library.
    if matches!(name, "static" | "shared") || needs_value {
        return None;
    }
    let stated = stated_default(entry);
    let is_on = match (verb, stated) {
        ("disable" | "without", _) => Some(true),
        (_, Some(is_on)) => is_on,
        // Where the help names no default, tests and extras are usually off. Anything else may be
        // a dependency that is used if it is found.
        _ => Switch::named(name).map(|_| false),
    };
    let [on, off] = match verb {
        "enable" | "disable" => ["enable", "disable"],
        _ => ["with", "without"],
    };
    Some(ProjectOption {
        name: name.to_owned(),
        description: entry.to_owned(),
        is_on,
        is_certain: stated.is_some() && matches!(verb, "enable" | "with"),
        is_advanced: false,
        turn_on: Setter::Arg(format!("--{on}-{name}")),
        turn_off: Setter::Arg(format!("--{off}-{name}")),
    })
}

/// The default that an entry names, which is `Some(None)` if that is to look for something.
fn stated_default(entry: &str) -> Option<Option<bool>> {
    let default = pattern!(
        r"(?i)default\W{0,4}(?:is\W+)?(?:(yes|enabled?|on)|(no|disabled?|off)|auto|check|test)\b|(disabled|off)\s+by\s+default"
    );
    let found = default.captures(entry)?;
    let is_named = found.iter().skip(1).any(|word| word.is_some());
    Some(is_named.then_some(found.get(1).is_some()))
}
