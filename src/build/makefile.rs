//! What a hand-written Makefile does with sysforge's variables.

use super::run::Run;
use crate::error::Result;
use crate::host::{fs, paths};
use crate::platform::NEUTRAL;
use crate::text::is_name;
use std::path::Path;

pub(super) const NAMES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

/// A line `NAME = VALUE`, with any of make's operators that replace a value.
struct Assignment {
    name: String,
    value: String,
}

/// The assignments in the project's Makefiles and their usual companions, the topmost files first.
fn assignments(project: &Path) -> Vec<Assignment> {
    let mut found = Vec::new();
    for dir in ["", "*/", "*/*/"] {
        for name in [NAMES, &["*.mk", "Makefile.inc"]].concat() {
            for file in fs::glob(project, Path::new(&format!("{dir}{name}"))) {
                for line in fs::read_text(&file).unwrap_or_default().lines() {
                    found.extend(assignment(line));
                }
            }
        }
    }
    found
}

fn assignment(line: &str) -> Option<Assignment> {
    let code = line.split('#').next()?;
    let (name, value) = code.trim_start_matches("export ").split_once('=')?;
    Some(Assignment {
        name: name.trim_end_matches([':', '?']).trim().to_owned(),
        value: value.trim().to_owned(),
    })
}

/// The words for make's `AR`. Where the Makefile's own value holds the operation, as in `ar rcu`,
/// its rules do not repeat that, so the target's archiver gets it too.
pub(super) fn archiver(run: &Run<'_>) -> Result<Vec<String>> {
    let mut words = run.tools()?.ar.clone();
    let assignments = assignments(&run.project);
    if let Some(own) = assignments.iter().find(|found| found.name == "AR") {
        for word in own.value.split_whitespace().skip(1) {
            if word.contains(['r', 'q']) && word.chars().all(|c| "-rqcusvDUT".contains(c)) {
                words.push(word.to_owned());
            }
        }
    }
    Ok(words)
}

/// Names the Makefile's variable that leads to `outside`, where an install has tried to write.
pub(super) fn install_advice(project: &Path, outside: &Path) -> String {
    let mut best: Option<Assignment> = None;
    for found in assignments(project) {
        let dir = Path::new(&found.value);
        // An install starts by making the first directory that is missing, which may be above
        // `dir`.
        let leads_there = found.value.starts_with('/')
            && found.value.len() > 1
            && (outside.starts_with(dir) || dir.starts_with(outside));
        // The shortest value is the prefix, from which the others follow.
        let is_shorter = best
            .as_ref()
            .is_none_or(|best| found.value.len() < best.value.len());
        if leads_there && is_shorter {
            best = Some(found);
        }
    }
    match best {
        Some(Assignment { name, value }) => format!(
            "The Makefile's `{name}` is {value}: add `.var({name:?}, \"{{prefix}}\")` to the \
             recipe."
        ),
        None => "If that is an install, give the Makefile's variable for the directory with \
                 `.var(NAME, \"{prefix}\")`, or name a `build_target` and `collect` the files."
            .to_owned(),
    }
}

/// The variables that lead an install into the staging directory, if its `output` shows that it has
/// ignored `DESTDIR` and tried to write to the neutral prefix itself.
pub(super) fn staging_variables(run: &Run<'_>, output: &str) -> Vec<String> {
    let destdir = paths::text(&run.workspace.destdir());
    let is_unstaged =
        |line: &str| line.contains(NEUTRAL) && !line.contains(&destdir) && line.contains("cannot ");
    if !output.lines().any(is_unstaged) {
        return Vec::new();
    }
    let mut makefiles = String::new();
    for dir in [&run.build_dir(), &run.project] {
        makefiles += &fs::read_text(&dir.join("Makefile")).unwrap_or_default();
    }
    if let Some(name) = own_destdir(&makefiles) {
        return vec![format!("{name}={destdir}")];
    }
    let prefix = paths::text(&run.workspace.prefix());
    vec![format!("prefix={prefix}"), format!("exec_prefix={prefix}")]
}

/// The Makefile's own name for `DESTDIR`, which is the name in `$(NAME)$(libdir)`.
fn own_destdir(makefile: &str) -> Option<String> {
    let text = makefile.replace('{', "(").replace('}', ")");
    let (before, _) = text.split_once(")$(libdir)")?;
    let (_, name) = before.rsplit_once("$(")?;
    if !is_name(name) || name == "DESTDIR" {
        return None;
    }
    Some(name.to_owned())
}
