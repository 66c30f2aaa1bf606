//! Settling how a library comes from source: which of its optional dependencies it is built
//! against, and what stands for its dependencies in its key.

use super::{Graph, Node};
use crate::error::Result;
use crate::host::directives;
use crate::recipe::{Library, Need, OptionalDependency};
use crate::resolve::choice::{Mode, Variables, variable_name};
use crate::resolve::search::{Search, check_target, has_source};
use crate::resolve::source::{self, Dependencies, FromSource};
use std::sync::Arc;

impl<'a> Node<'a> {
    /// The build that this library is still waiting for.
    pub(in crate::resolve) fn pending(&self) -> Option<&Arc<FromSource<'a>>> {
        match self.installed {
            Some(_) => None,
            None => self.source.as_ref(),
        }
    }

    /// What must be on the machine before anything is built.
    pub(in crate::resolve) fn needs(&self) -> &[Need] {
        match self.pending() {
            Some(source) => source.needs(),
            None => &[],
        }
    }
}

/// Completes `node`, whose required dependencies are in the graph.
pub(super) fn settle<'a>(graph: &mut Graph<'a>, node: &mut Node<'a>) -> Result<()> {
    let mut taken = Vec::new();
    for optional in &node.search.recipe.optional_dependencies {
        if let Some(index) = add_optional(graph, node, optional)? {
            node.dependencies.push(index);
            taken.push(optional);
        }
    }
    choose_pin(graph, node, &taken).map_err(|error| node.search.failed(error))
}

/// Adds an optional dependency of `node` to the graph, and returns its index. `None` means that it
/// is left out: the user has said so, or it is not installed and could never be built.
fn add_optional<'a>(
    graph: &mut Graph<'a>,
    node: &mut Node<'a>,
    optional: &'a OptionalDependency,
) -> Result<Option<usize>> {
    let (library, capability) = (&*optional.library, &optional.capability);
    let choice = graph.call.choice(library)?;
    if choice.mode == Mode::None {
        let reason = format!("{capability}, because of {}", choice.reason);
        node.search.left_out.push(reason);
        return Ok(None);
    }
    if graph.index_of(library).is_some() || Variables::of(library).ask_for_it()? {
        return graph.add(library).map(Some);
    }

    let node_count = graph.nodes.len();
    let variable = variable_name(&library.name, "USE");
    match graph.add(library) {
        Ok(index) => {
            graph.nodes[index].search.capability = Some(capability);
            Ok(Some(index))
        }
        Err(cause) if cause.means_absent() && !could_be_had(graph, library)? => {
            graph.nodes.truncate(node_count);
            let reason = format!("{capability}, as {} cannot be had", library.name);
            directives::warn(format!(
                "building {} without {reason}: {cause}\nSet {variable}=none to ask for that \
                 outright, or {variable}=system to make it an error.",
                node.search.recipe.name
            ));
            node.search.left_out.push(reason);
            Ok(None)
        }
        Err(cause) => {
            Err(cause.followed_by(format!("To go without {capability}, set {variable}=none.")))
        }
    }
}

/// Whether the library has a source, or is installed and only not as the archive that is demanded.
fn could_be_had<'a>(graph: &Graph<'a>, library: &'a Library) -> Result<bool> {
    if check_target(library).is_err() {
        return Ok(false);
    }
    let mut search = Search::new(graph.call, library)?;
    Ok(has_source(&graph.call.platform.target, library)
        || search.choice.demand.static_for.is_some() && search.any_shared_installation().is_some())
}

/// Settles on a pin for `node`, and takes an earlier build of it if there is one.
fn choose_pin<'a>(
    graph: &Graph<'a>,
    node: &mut Node<'a>,
    taken: &[&OptionalDependency],
) -> Result<()> {
    let mut dependencies = Dependencies::default();
    for optional in taken {
        dependencies.optional.push(Arc::clone(&optional.library));
    }
    // A dependency from source is represented by its key, which already covers its own
    // dependencies. An installed one has no key, so what lies below it must be listed too.
    for below in reachable(graph, &node.dependencies, |below| below.key.is_none()) {
        dependencies.add_to_key(
            below.search.recipe,
            below.installed.as_ref(),
            below.key.as_ref(),
        )?;
    }
    for below in reachable(graph, &node.dependencies, |_| true) {
        if below.key.is_some() {
            dependencies.add_built(&below.search.recipe.name, below.installed.as_ref());
        }
    }
    let settled = settled_pin(graph, node.search.recipe.source_name());
    let selection = source::select(&node.search, &dependencies, settled)?;
    node.search.pin = Some(selection.source.pin().to_owned());
    node.search.version_reason = selection.reason;
    node.key = selection.source.key().cloned();
    node.installed = selection.installed;
    node.source = Some(Arc::new(selection.source));
    Ok(())
}

/// The nodes at `starts` and those below them, each once. The walk goes on below a node only if
/// `descends` says so.
fn reachable<'g, 'a>(
    graph: &'g Graph<'a>,
    starts: &[usize],
    descends: fn(&Node<'a>) -> bool,
) -> Vec<&'g Node<'a>> {
    let mut queue = starts.to_vec();
    let mut found = Vec::new();
    while let Some(&index) = queue.get(found.len()) {
        let node = &graph.nodes[index];
        for below in &node.dependencies {
            if descends(node) && !queue.contains(below) {
                queue.push(*below);
            }
        }
        found.push(node);
    }
    found
}

/// The version that another recipe over the same source has taken, in this call or an earlier one.
fn settled_pin<'g>(graph: &'g Graph<'_>, source_name: &str) -> Option<&'g str> {
    for node in graph.nodes.iter().rev() {
        if node.search.recipe.source_name() == source_name && node.search.pin.is_some() {
            return node.search.pin.as_deref();
        }
    }
    for other in graph.earlier.iter().rev() {
        if other.recipe.source_name() == source_name && other.installed.obtained.is_from_source() {
            return Some(&other.installed.pin);
        }
    }
    None
}
