//! Checking what a build needs from the machine.

use crate::error::{Error, ErrorKind, Result};
use crate::host::command::Command;
use crate::host::directives;
use crate::host::packages::{Package, install_command};
use crate::host::program::which_among;
use crate::platform::{Language, Platform};
use crate::recipe::{Need, Requirement};
use crate::text::{indent_rest, unique};
use crate::version;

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
        missing(self).map(|missing| missing.is_none())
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

pub(crate) fn missing(need: &Need) -> Result<Option<Missing>> {
    let problem = match &need.requirement {
        Requirement::Tool(program) => tool_problem(need, program)?,
        Requirement::Header(header) => {
            // Without a compiler, which is reported by itself, the usual directory is the best guess.
            let identity =
                Platform::current().and_then(|platform| platform.compiler(Language::C)?.identity());
            let defaults = identity.map_or(vec!["/usr/include".into()], |identity| {
                identity.include_dirs
            });
            let found = need
                .dirs
                .iter()
                .chain(&defaults)
                .any(|dir| dir.join(header).is_file());
            (!found).then(|| format!("the header {header} is missing"))
        }
        Requirement::Target(patterns) => {
            let target = &Platform::current()?.target;
            let fits = patterns.iter().any(|pattern| target.matches(pattern));
            (!fits).then(|| {
                format!(
                    "the target {} is not supported, only {}",
                    target.triple(),
                    patterns.join(", ")
                )
            })
        }
        Requirement::Unmet(problem) => Some(problem.clone()),
    };
    let is_target = matches!(need.requirement, Requirement::Target(_));
    Ok(problem.map(|problem| Missing {
        problem: need
            .reason
            .as_ref()
            .map_or(problem.clone(), |reason| format!("{problem} ({reason})")),
        package: need.package.clone(),
        kind: if is_target {
            ErrorKind::Unsupported
        } else {
            ErrorKind::MissingTool
        },
    }))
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

pub(crate) fn all_missing(needs: &[Need]) -> Result<Vec<Missing>> {
    let mut all = Vec::new();
    for need in unique(needs) {
        all.extend(missing(need)?);
    }
    Ok(unique(all))
}

/// One error for everything that is missing.
pub(crate) fn check_all(needs: &[Need]) -> Result<()> {
    let missing = all_missing(needs)?;
    let Some(first) = missing.first() else {
        return Ok(());
    };
    let mut lines: Vec<String> = missing
        .iter()
        .map(|missing| indent_rest(&missing.problem))
        .collect();
    let packages: Vec<Package> = missing
        .iter()
        .filter_map(|missing| missing.package.clone())
        .collect();
    if !packages.is_empty() {
        lines.push(format!("Install with: {}", install_command(&packages)));
    }
    Err(Error::new(first.kind, lines.join("\n")))
}
