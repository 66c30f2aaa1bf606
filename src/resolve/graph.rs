//! From recipes to a list of libraries, each either at hand or to be obtained from source.

use super::source::SourceBuild;
use super::{Search, record};
use crate::error::{Result, bail};
use crate::host::locked;
use crate::installed::{Installed, Obtained};
use crate::recipe::Library;
use crate::text::redact;
use std::sync::Mutex;

/// What earlier calls in this script resolved.
static RESOLVED: Mutex<Vec<(Library, Installed, Option<String>)>> = Mutex::new(Vec::new());

pub(super) struct Node<'a> {
    pub(super) search: Search<'a>,
    /// Earlier nodes.
    pub(super) dependencies: Vec<usize>,
    /// Without its dependencies, which are attached when all are done.
    pub(super) installed: Option<Installed>,
    pub(super) build: Option<SourceBuild>,
    /// Its name in the store.
    pub(super) id: Option<String>,
}

pub(super) fn resolve(libraries: &[Library]) -> Result<Vec<Installed>> {
    let earlier = locked(&RESOLVED).clone();
    let mut seen: Vec<&Library> = earlier.iter().map(|(recipe, ..)| recipe).collect();
    libraries.iter().try_for_each(|library| check_names(library, &mut seen))?;
    if crate::host::progress::record_dir().is_some() {
        return record::record(libraries);
    }
    let mut nodes = Vec::new();
    let roots = libraries.iter().map(|library| add(library, &mut nodes, &earlier)).collect::<Result<Vec<usize>>>()?;
    #[cfg(feature = "source")]
    super::schedule::complete(&mut nodes)?;
    let resolved =
        (0..nodes.len()).map(|at| (nodes[at].search.recipe.clone(), assemble(&nodes, at), nodes[at].id.clone()));
    locked(&RESOLVED).extend(resolved);
    Ok(roots.into_iter().map(|root| assemble(&nodes, root)).collect())
}

/// A library with all that it depends on.
pub(super) fn assemble(nodes: &[Node<'_>], at: usize) -> Installed {
    let node = &nodes[at];
    let mut installed = node.installed.clone().unwrap_or_else(|| super::declarations_only(node.search.recipe));
    installed.is_system_only = node.search.choice.mode == super::Mode::System;
    installed.version_reason = node.search.version_reason.clone().or(installed.version_reason);
    installed.dependencies = node.dependencies.iter().map(|&dependency| assemble(nodes, dependency)).collect();
    installed
}

/// Adds a library after its dependencies, and returns its place.
pub(super) fn add<'a>(
    recipe: &'a Library,
    nodes: &mut Vec<Node<'a>>,
    earlier: &[(Library, Installed, Option<String>)],
) -> Result<usize> {
    if let Some(at) = nodes.iter().position(|node| node.search.recipe.name == recipe.name) {
        return Ok(at);
    }
    let mut search = Search::new(recipe)?;
    let (installed, id) = match earlier.iter().find(|(resolved, ..)| resolved.name == recipe.name) {
        Some((_, installed, id)) => (Some(installed.clone()), id.clone()),
        None => (search.existing()?, None),
    };
    // An installed shared library brings its own dependencies.
    let needs_dependencies = installed.as_ref().is_none_or(|found| {
        found.obtained.is_from_source()
            || found.is_static()
            || (found.files.is_empty() && found.obtained != Obtained::None)
    });
    let wanted = recipe.dependencies.iter().filter(|_| needs_dependencies);
    let dependencies = wanted.map(|dependency| add(dependency, nodes, earlier)).collect::<Result<Vec<usize>>>()?;
    let mut node = Node { search, dependencies, installed, build: None, id };
    if node.installed.is_none() {
        from_source(&mut node, nodes, earlier).map_err(|error| node.search.failed(error))?;
    }
    nodes.push(node);
    Ok(nodes.len() - 1)
}

/// Gives the node its build, and the result if an earlier build has it.
#[cfg(feature = "source")]
fn from_source(
    node: &mut Node<'_>,
    nodes: &[Node<'_>],
    earlier: &[(Library, Installed, Option<String>)],
) -> Result<()> {
    let recipe = node.search.recipe;
    let mut dependencies = Vec::new();
    for dependency in node.dependencies.iter().map(|&at| &nodes[at]) {
        dependencies.push(super::source::Dependency {
            name: dependency.search.recipe.name.clone(),
            identity: super::dependency::identity(dependency)?,
            is_resolved: dependency.installed.is_some(),
        });
    }
    let mut settled = None;
    for (other, installed, _) in earlier {
        if other.source_name() == recipe.source_name() && installed.obtained.is_from_source() {
            settled = Some(installed.pin.as_str());
        }
    }
    for other in nodes.iter().filter(|other| other.search.recipe.source_name() == recipe.source_name()) {
        settled = other.build.as_ref().map(SourceBuild::pin).or(settled);
    }
    let selection = super::select::select(recipe, &node.search.choice, &dependencies, settled)?;
    node.search.pin = Some(selection.build.pin().to_owned());
    node.search.version_reason = selection.reason;
    (node.id, node.installed, node.build) = (selection.build.id(), selection.installed, Some(selection.build));
    Ok(())
}

#[cfg(not(feature = "source"))]
fn from_source(node: &mut Node<'_>, _: &[Node<'_>], _: &[(Library, Installed, Option<String>)]) -> Result<()> {
    super::source::refuse(node.search.recipe, &node.search.choice)
}

/// One name must mean one recipe, since only one library of that name can be linked.
fn check_names<'a>(recipe: &'a Library, seen: &mut Vec<&'a Library>) -> Result<()> {
    match seen.iter().find(|other| other.name == recipe.name) {
        Some(other) if *other == recipe => Ok(()),
        Some(other) => {
            let (first, second) = (redact(&format!("{other:#?}")), redact(&format!("{recipe:#?}")));
            let common = first.lines().zip(second.lines()).take_while(|(a, b)| a == b).count();
            let only = |text: &str, other: &str, sign: char| -> Vec<String> {
                let differing =
                    text.lines().skip(common).filter(|line| !other.lines().skip(common).any(|other| other == *line));
                differing.take(8).map(|line| format!("  {sign} {}", line.trim().trim_end_matches(','))).collect()
            };
            let mut lines = [only(&first, &second, '-'), only(&second, &first, '+')].concat();
            lines.extend(lines.is_empty().then(|| "  the same settings, in another order".to_owned()));
            bail!(
                Config,
                "two different recipes are named {}:\n{}\nUse one recipe, cloned, or rename the other.",
                recipe.name,
                lines.join("\n")
            )
        }
        None => {
            seen.push(recipe);
            recipe.dependencies.iter().try_for_each(|dependency| check_names(dependency, seen))
        }
    }
}
