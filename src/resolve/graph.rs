//! From recipes to a list of libraries, each either at hand or to be built.

use super::choice::{Mode, Purpose};
use super::node::{Node, State};
use super::search::{Search, declarations_only};
use super::source;
use crate::error::Result;
use crate::host::locked;
use crate::installed::{Installed, Obtained};
use crate::key::Key;
use crate::platform::Platform;
use crate::recipe::Library;
use std::sync::{Arc, Mutex};

/// What an earlier call in this script resolved.
#[derive(Clone)]
struct Resolved {
    recipe: Library,
    installed: Arc<Installed>,
    key: Option<Key>,
    #[cfg_attr(not(feature = "hip"), allow(dead_code))]
    mode: Mode,
}

static RESOLVED: Mutex<Vec<Resolved>> = Mutex::new(Vec::new());

/// Whether the user forbade building the library `name`, which has been resolved.
#[cfg(feature = "hip")]
pub(super) fn had_to_be_the_systems(name: &str) -> bool {
    locked(&RESOLVED)
        .iter()
        .any(|resolved| resolved.recipe.name == name && resolved.mode == Mode::System)
}

pub(super) struct Graph<'a> {
    pub(super) platform: &'a Platform,
    pub(super) purpose: Purpose,
    /// Providers before their users.
    pub(super) nodes: Vec<Node<'a>>,
    /// The recipes that the script has asked for.
    roots: &'a [Library],
    earlier: Vec<Resolved>,
}

impl<'a> Graph<'a> {
    /// An empty graph, for `libraries` to be added to.
    pub(super) fn new(
        platform: &'a Platform,
        purpose: Purpose,
        libraries: &'a [Library],
    ) -> Result<Self> {
        let earlier = locked(&RESOLVED).clone();
        super::names::check(
            earlier
                .iter()
                .map(|resolved| &resolved.recipe)
                .chain(libraries)
                .collect(),
        )?;
        Ok(Self {
            platform,
            purpose,
            nodes: Vec::new(),
            roots: libraries,
            earlier,
        })
    }

    pub(super) fn place_of(&self, recipe: &Library) -> Option<usize> {
        self.nodes
            .iter()
            .position(|node| node.search.recipe.name == recipe.name)
    }

    /// Adds a library after its dependencies, and returns its place.
    pub(super) fn add(&mut self, recipe: &'a Library) -> Result<usize> {
        if let Some(at) = self.place_of(recipe) {
            return Ok(at);
        }
        let mut search = Search::new(self.platform, recipe, self.purpose, self.roots)?;
        let (installed, key) = match self
            .earlier
            .iter()
            .find(|resolved| resolved.recipe.name == recipe.name)
        {
            Some(resolved) => (
                Some(Installed::clone(&resolved.installed)),
                resolved.key.clone(),
            ),
            None => (search.existing()?, None),
        };
        // An installed shared library brings its own dependencies.
        let needs_dependencies = installed.as_ref().is_none_or(|found| {
            found.obtained.is_from_source()
                || found.is_static()
                || (found.files.is_empty() && found.obtained != Obtained::None)
        });
        // An earlier call has settled the optional ones.
        let was_taken = |name: &str| {
            installed
                .as_ref()
                .is_some_and(|found| found.dependency(name).is_some())
        };
        let optional = recipe
            .optional_dependencies
            .iter()
            .map(|optional| &optional.library);
        let named = recipe
            .dependencies
            .iter()
            .chain(optional.filter(|library| was_taken(&library.name)));
        let mut dependencies = Vec::new();
        for dependency in named.filter(|_| needs_dependencies) {
            dependencies.push(self.add(dependency)?);
        }
        let state = match installed {
            Some(installed) => State::Ready {
                installed: Box::new(installed),
                key,
            },
            None => self.settle_source(&mut search, &mut dependencies)?,
        };
        self.nodes.push(Node {
            search,
            dependencies,
            state,
        });
        Ok(self.nodes.len() - 1)
    }

    /// The nodes at `places`, then the dependencies of each one that `is_open`, and so on. Each comes once.
    #[cfg(feature = "bundled")]
    pub(super) fn below(&self, places: &[usize], is_open: fn(&Node<'a>) -> bool) -> Vec<&Node<'a>> {
        let (mut queue, mut next) = (places.to_vec(), 0);
        while let Some(node) = queue.get(next).map(|&at| &self.nodes[at]) {
            for at in &node.dependencies {
                if is_open(node) && !queue.contains(at) {
                    queue.push(*at);
                }
            }
            next += 1;
        }
        queue.into_iter().map(|at| &self.nodes[at]).collect()
    }

    /// Settles on a pin, and takes an earlier build of it if there is one.
    #[cfg(feature = "bundled")]
    pub(super) fn state_from_source(
        &self,
        search: &mut Search<'a>,
        places: &[usize],
    ) -> Result<State<'a>> {
        let mut dependencies = Vec::new();
        // A build's key stands for all below it, and an installation's files do not.
        for node in self.below(places, |node| node.key().is_none()) {
            dependencies.push(source::Dependency::new(
                node.search.recipe,
                node.installed(),
                node.key(),
            )?);
        }
        let mut libraries = crate::reads::BuiltAgainst::new();
        for node in self
            .below(places, |_| true)
            .into_iter()
            .filter(|node| node.key().is_some())
        {
            let entry = node.installed().and_then(|found| found.entry.as_ref());
            libraries.insert(
                node.search.recipe.name.clone(),
                entry.map(|entry| entry.content.clone()),
            );
        }
        let settled = self.settled_pin(search.recipe.source_name());
        let selection = source::select(search, &dependencies, &libraries, settled)?;
        search.pin = Some(selection.build.pin().to_owned());
        search.version_reason = selection.reason;
        search.own_key.clone_from(&selection.build.own_key);
        search.remotes = selection.build.remotes();
        Ok(match selection.installed {
            Some(installed) => State::Ready {
                installed: Box::new(installed),
                key: selection.build.key,
            },
            None => State::Pending(Arc::new(selection.build)),
        })
    }

    #[cfg(not(feature = "bundled"))]
    fn settle_source(&self, search: &mut Search<'a>, _places: &mut [usize]) -> Result<State<'a>> {
        Err(search.failed(source::refusal(search)))
    }

    /// The version that another recipe over the same source has taken.
    #[cfg(feature = "bundled")]
    fn settled_pin(&self, source_name: &str) -> Option<&str> {
        let mut searches = self.nodes.iter().rev().map(|node| &node.search);
        if let Some(search) = searches
            .find(|search| search.recipe.source_name() == source_name && search.pin.is_some())
        {
            return search.pin.as_deref();
        }
        let is_same = |other: &&Resolved| {
            other.recipe.source_name() == source_name && other.installed.obtained.is_from_source()
        };
        self.earlier
            .iter()
            .rfind(is_same)
            .map(|other| other.installed.pin.as_str())
    }

    /// Whether a library is the system's, although it could be built.
    pub(super) fn has_replaceable_system_library(&self) -> bool {
        let is_systems = |node: &Node<'_>| {
            node.installed()
                .is_some_and(|found| found.obtained == Obtained::System)
        };
        self.nodes
            .iter()
            .any(|node| is_systems(node) && node.search.may_build())
    }

    /// Every node's library with its dependencies, which all their users share.
    pub(super) fn assemble(&self) -> Vec<Arc<Installed>> {
        let mut all: Vec<Arc<Installed>> = Vec::new();
        for node in &self.nodes {
            let mut installed = node
                .installed()
                .cloned()
                .unwrap_or_else(|| declarations_only(node.search.recipe));
            installed.version_reason = node
                .search
                .version_reason
                .clone()
                .or(installed.version_reason);
            installed.dependencies = node
                .dependencies
                .iter()
                .map(|&at| Arc::clone(&all[at]))
                .collect();
            all.push(Arc::new(installed));
        }
        all
    }

    /// The library, or only its declarations if it is not ready.
    pub(super) fn result(&self, recipe: &Library) -> Installed {
        match self
            .place_of(recipe)
            .filter(|&at| self.nodes[at].installed().is_some())
        {
            Some(at) => Installed::clone(&self.assemble()[at]),
            None => declarations_only(recipe),
        }
    }

    /// Keeps the results for later calls in this script.
    pub(super) fn remember(&self) {
        for (node, installed) in self.nodes.iter().zip(self.assemble()) {
            let (recipe, mode) = (node.search.recipe.clone(), node.search.choice.mode);
            locked(&RESOLVED).push(Resolved {
                recipe,
                installed,
                key: node.key().cloned(),
                mode,
            });
        }
    }
}
