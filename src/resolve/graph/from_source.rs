//! Settling how a library comes from source: which of its optional dependencies it is built
//! against, and what stands for its dependencies in its key.

use super::{Graph, Node};
use crate::error::{Error, ErrorKind, Result};
use crate::host::directives;
use crate::probe::needs;
use crate::recipe::{Need, OptionalDependency};
use crate::resolve::call::means_absent;
use crate::resolve::choice::{Choice, Mode, Variables, variable_name};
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

/// An optional dependency that has turned out not to be available.
struct Unavailable {
    /// Its index among those that were tried.
    index: usize,
    cause: Error,
}

/// Completes `node`, whose required dependencies are in the graph. It gets every optional
/// dependency that can be had: each attempt drops the first one that cannot, and starts again.
pub(super) fn settle<'a>(graph: &mut Graph<'a>, node: &mut Node<'a>) -> Result<()> {
    let recipe = node.search.recipe;
    let mut wanted = Vec::new();
    for optional in &recipe.optional_dependencies {
        let call = graph.call;
        let choice = Choice::read(&call.platform.target, &optional.library, call.purpose)?;
        if choice.mode == Mode::None {
            let reason = format!("{}, because of {}", optional.capability, choice.reason);
            node.search.left_out.push(reason);
        } else {
            wanted.push(optional);
        }
    }

    let required_count = node.dependencies.len();
    let node_count = graph.nodes.len();
    let mut warnings = Vec::new();
    let mut failed_download = None;
    while let Some(Unavailable { index, cause }) = attempt(graph, node, &wanted)? {
        node.dependencies.truncate(required_count);
        graph.nodes.truncate(node_count);
        let optional = wanted.remove(index);
        let name = &optional.library.name;
        let variable = variable_name(name, "USE");
        let reason = format!("{}, as {name} cannot be had", optional.capability);
        warnings.push(format!(
            "building {} without {reason}: {cause}\nSet {variable}=none to ask for that outright, \
             or {variable}=source to make it an error.",
            recipe.name
        ));
        node.search.left_out.push(reason);
        if cause.kind() == ErrorKind::Fetch && !cause.is_lacking() {
            let advice = format!(
                "To go without {}, set {variable}=none.",
                optional.capability
            );
            let cause = cause.context(format!("its dependency {name}: "));
            failed_download = Some(cause.followed_by(advice));
        }
    }
    // A machine that has to download the library itself is online, so the failure was an accident.
    // A bad connection should not leave it with a lesser library than its neighbour has.
    if let Some(error) = failed_download
        && node
            .pending()
            .is_some_and(|source| !source.is_on_this_machine())
    {
        return Err(node.search.failed(error));
    }
    for warning in warnings {
        directives::warn(warning);
    }
    Ok(())
}

/// Tries to complete `node` with all the `wanted` dependencies.
fn attempt<'a>(
    graph: &mut Graph<'a>,
    node: &mut Node<'a>,
    wanted: &[&'a OptionalDependency],
) -> Result<Option<Unavailable>> {
    // For each dependency that the library could do without: its index in `wanted` and in the
    // graph.
    let mut dispensable = Vec::new();
    for (index, optional) in wanted.iter().enumerate() {
        let is_needed = graph.index_of(&optional.library).is_some()
            || Variables::of(&optional.library).ask_for_it()?;
        let added = match graph.add(&optional.library) {
            Ok(added) => added,
            Err(cause) if !is_needed && is_about_availability(&cause) => {
                return Ok(Some(Unavailable { index, cause }));
            }
            Err(cause) => return Err(cause),
        };
        node.dependencies.push(added);
        if !is_needed {
            graph.nodes[added].search.capability = Some(&optional.capability);
            dispensable.push((index, added));
        }
    }
    if let Err(error) = choose_pin(graph, node, wanted) {
        return Err(node.search.failed(error));
    }
    // Missing tools are reported later, all together, and nothing should be fetched before that.
    if dispensable.is_empty() || needs::check_all(node.needs()).is_err() {
        return Ok(None);
    }
    for (index, added) in dispensable {
        let Some(dependency) = graph.nodes[added].pending() else {
            continue;
        };
        match dependency.prepare() {
            Err(cause) if is_about_availability(&cause) => {
                return Ok(Some(Unavailable { index, cause }));
            }
            outcome => outcome?,
        }
    }
    Ok(None)
}

fn is_about_availability(error: &Error) -> bool {
    means_absent(error) || error.kind() == ErrorKind::Fetch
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
