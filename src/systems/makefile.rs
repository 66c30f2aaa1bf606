//! What a hand-written Makefile does with our variables.

use crate::build::Run;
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

/// The assignments in the project's Makefiles and their usual companions, those nearest to its top first.
fn assignments(project: &Path) -> Vec<Assignment> {
    let mut found = Vec::new();
    for dir in ["", "*/", "*/*/"] {
        let patterns = NAMES
            .iter()
            .chain(&["*.mk", "Makefile.inc"])
            .map(|name| format!("{dir}{name}"));
        for file in patterns.flat_map(|pattern| fs::glob(project, Path::new(&pattern))) {
            for line in fs::read_text(&file).unwrap_or_default().lines() {
                let Some((name, value)) = line.split('#').next().unwrap_or("").split_once('=')
                else {
                    continue;
                };
                let name = name
                    .trim_start_matches("export ")
                    .trim_end_matches([':', '?'])
                    .trim();
                found.push(Assignment {
                    name: name.to_owned(),
                    value: value.trim().to_owned(),
                });
            }
        }
    }
    found
}

/// Where the Makefile's own `AR` holds the operation, as in `ar rcu`, ours gets it too.
#[allow(clippy::ptr_arg)] // Other steps add words.
pub(super) fn keep_ar_operation(run: &Run<'_>, command: &mut Vec<String>) -> Result<()> {
    let ours = run.expand("AR={ar}")?;
    let Some(word) = command.iter_mut().find(|word| **word == ours) else {
        return Ok(());
    };
    let own = assignments(&run.project)
        .into_iter()
        .find(|assignment| assignment.name == "AR");
    let is_operation =
        |word: &&str| word.contains(['r', 'q']) && word.chars().all(|c| "-rqcusvDUT".contains(c));
    for operation in own
        .iter()
        .flat_map(|own| own.value.split_whitespace().skip(1))
        .filter(is_operation)
    {
        *word += &format!(" {operation}");
    }
    Ok(())
}

/// Names the Makefile's variable that leads to `outside`, where an install has tried to write.
pub(super) fn install_advice(project: &Path, outside: &Path) -> Option<String> {
    let mut holders = assignments(project);
    holders.retain(|Assignment { value, .. }| {
        // An install starts by making the first directory that is missing.
        value.starts_with('/')
            && value.len() > 1
            && (outside.starts_with(value) || Path::new(value).starts_with(outside))
    });
    Some(match holders.iter().min_by_key(|holder| holder.value.len()) {
        Some(Assignment { name, value }) => {
            format!("The Makefile's `{name}` is {value}: add `.var({name:?}, \"{{prefix}}\")` to the recipe.")
        }
        None => {
            "If that is an install, give the Makefile's variable for the directory with `.var(NAME, \"{prefix}\")`, or \
                 name a `build_target` and `collect` the files."
                .to_owned()
        }
    })
}

/// Where a failed install's `output` shows that it ignores `DESTDIR`, adds the variables that lead it there.
pub(super) fn stage_otherwise(run: &Run<'_>, output: &str, command: &mut Vec<String>) {
    let (destdir, prefix) = (
        paths::text(&run.workspace.destdir()),
        paths::text(&run.workspace.prefix()),
    );
    let is_unstaged =
        |line: &str| line.contains(NEUTRAL) && !line.contains(&destdir) && line.contains("cannot ");
    if !output.lines().any(is_unstaged) {
        return;
    }
    let makefiles = [run.build_dir(), run.project.clone()]
        .map(|dir| fs::read_text(&dir.join("Makefile")).unwrap_or_default());
    let words = match staging_variable(&makefiles.concat()) {
        Some(name) => vec![format!("{name}={destdir}")],
        None => vec![format!("prefix={prefix}"), format!("exec_prefix={prefix}")],
    };
    if !command.contains(&words[0]) {
        command.extend(words);
    }
}

/// The name in `$(NAME)$(libdir)`.
fn staging_variable(makefile: &str) -> Option<String> {
    let text = makefile.replace('{', "(").replace('}', ")");
    let (before, _) = text.split_once(")$(libdir)")?;
    before
        .rsplit_once("$(")
        .map(|(_, name)| name.to_owned())
        .filter(|name| is_name(name) && name != "DESTDIR")
}
