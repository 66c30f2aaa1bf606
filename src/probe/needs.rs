//! Checks that the machine has what a build needs.

use super::lookup::{compiler_include_dirs, dir_holding};
use crate::error::{Error, ErrorKind, Result};
use crate::host::command::Command;
use crate::host::packages::{Package, install_command};
use crate::host::program::which_among;
use crate::host::{directives, fs};
use crate::installed::defined_value;
use crate::platform::Platform;
use crate::recipe::{Need, Requirement};
use crate::text::indent_rest;
use crate::version;
use std::path::PathBuf;

/// A need that is not met.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Missing {
    pub(crate) problem: String,
    pub(crate) package: Option<Package>,
    kind: ErrorKind,
}

impl Need {
    /// Whether the need is met.
    pub fn is_met(&self) -> Result<bool> {
        Ok(missing(self)?.is_none())
    }

    /// Fails with the reason and the install command, unless the need is met.
    pub fn check(&self) -> Result<()> {
        check_all(std::slice::from_ref(self))
    }

    /// Whether the need is met. If not, warns that the build goes without `option`, and why.
    pub fn met_or_warn(&self, option: &str) -> Result<bool> {
        let missing = missing(self)?;
        if let Some(missing) = &missing {
            directives::warn(format!("building without {option}: {}", missing.problem));
        }
        Ok(missing.is_none())
    }
}

/// What is wrong, if `need` is not met.
pub(crate) fn missing(need: &Need) -> Result<Option<Missing>> {
    let problem = match &need.requirement {
        Requirement::Tool(program) => tool_problem(need, program)?,
        Requirement::Header(header) => header_problem(need, header)?,
        Requirement::Target(patterns) => target_problem(patterns)?,
        Requirement::Unmet(problem) => Some(problem.clone()),
    };
    let Some(mut problem) = problem else {
        return Ok(None);
    };
    if let Some(reason) = &need.reason {
        problem += &format!(" ({reason})");
    }
    let kind = match need.requirement {
        Requirement::Target(_) => ErrorKind::Unsupported,
        _ => ErrorKind::MissingTool,
    };
    Ok(Some(Missing {
        problem,
        package: need.package.clone(),
        kind,
    }))
}

fn header_problem(need: &Need, header: &str) -> Result<Option<String>> {
    let mut dirs = need.dirs.clone();
    match Platform::current().and_then(compiler_include_dirs) {
        Ok(mut defaults) => dirs.append(&mut defaults),
        // A missing compiler is reported by itself. The usual directory is then the best guess.
        Err(_) => dirs.push(PathBuf::from("/usr/include")),
    }
    let Some(dir) = dir_holding(&dirs, header) else {
        return Ok(Some(format!("the header {header} is missing")));
    };
    let Some(wanted) = &need.version_macro else {
        return Ok(None);
    };
    let (path, name, range) = (dir.join(header), &wanted.name, &wanted.range);
    let text = fs::read_text(&path)?;
    let found = text.lines().find_map(|line| defined_value(line, name));
    let path = path.display();
    Ok(match found.and_then(version::find) {
        Some(found) if version::satisfies(found, range)? => None,
        Some(found) => Some(format!("{name} is {found} in {path}, and must be {range}")),
        None => Some(format!("{path} does not define {name}")),
    })
}

fn target_problem(patterns: &[String]) -> Result<Option<String>> {
    let target = &Platform::current()?.target;
    if patterns.iter().any(|pattern| target.matches(pattern)) {
        return Ok(None);
    }
    Ok(Some(format!(
        "the target {} is not supported, only {}",
        target.triple(),
        patterns.join(", ")
    )))
}

fn tool_problem(need: &Need, program: &str) -> Result<Option<String>> {
    let Some(path) = which_among(program, &need.dirs) else {
        return Ok(Some(format!("`{program}` is not installed")));
    };
    let Some(minimum) = &need.minimum else {
        return Ok(None);
    };
    let output = Command::tool(path)?.arg("--version").output()?;
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(match version::find(&report) {
        Some(found) if version::compare(found, minimum).is_ge() => None,
        found => Some(format!(
            "`{program}` is version {}, and {minimum} or later is needed",
            found.unwrap_or("unknown")
        )),
    })
}

/// Each problem among `needs`, once.
pub(crate) fn all_missing(needs: &[Need]) -> Result<Vec<Missing>> {
    let mut all = Vec::new();
    for (index, need) in needs.iter().enumerate() {
        // Checking a need may run a program, so a repeated one is not checked again.
        if !needs[..index].contains(need)
            && let Some(missing) = missing(need)?
            && !all.contains(&missing)
        {
            all.push(missing);
        }
    }
    Ok(all)
}

/// One error for everything that is missing.
pub(crate) fn check_all(needs: &[Need]) -> Result<()> {
    let missing = all_missing(needs)?;
    let Some(first) = missing.first() else {
        return Ok(());
    };
    let mut lines = Vec::new();
    let mut packages = Vec::new();
    for missing in &missing {
        lines.push(indent_rest(&missing.problem));
        if let Some(package) = &missing.package {
            packages.push(package.clone());
        }
    }
    if !packages.is_empty() {
        lines.push(format!("Install with: {}", install_command(&packages)));
    }
    Err(Error::new(first.kind, lines.join("\n")))
}
