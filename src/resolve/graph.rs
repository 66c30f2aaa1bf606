//! From recipes to a list of libraries, each either at hand or to be built.

use super::choice::{Mode, Purpose};
use super::node::{Node, State};
use super::search::{Search, declarations_only};
use super::source;
use crate::error::{Result, bail};
use crate::host::locked;
use crate::installed::{Installed, Obtained};
use crate::key::Key;
use crate::platform::Platform;
use crate::recipe::Library;
use crate::text::redact;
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
    locked(&RESOLVED).iter().any(|resolved| resolved.recipe.name == name && resolved.mode == Mode::System)
}

pub(super) struct Graph<'a> {
    pub(super) platform: &'a Platform,
    pub(super) purpose: Purpose,
    /// Providers before their users.
    pub(super) nodes: Vec<Node<'a>>,
    earlier: Vec<Resolved>,
}

impl<'a> Graph<'a> {
    /// An empty graph, for `libraries` to be added to.
    pub(super) fn new(platform: &'a Platform, purpose: Purpose, libraries: &[Library]) -> Result<Self> {
        let earlier = locked(&RESOLVED).clone();
        let mut seen: Vec<&Library> = earlier.iter().map(|resolved| &resolved.recipe).collect();
        libraries.iter().try_for_each(|library| check_names(library, &mut seen))?;
        Ok(Self { platform, purpose, nodes: Vec::new(), earlier })
    }

    pub(super) fn place_of(&self, recipe: &Library) -> Option<usize> {
        self.nodes.iter().position(|node| node.search.recipe.name == recipe.name)
    }

    /// Adds a library after its dependencies, and returns its place.
    pub(super) fn add(&mut self, recipe: &'a Library) -> Result<usize> {
        if let Some(at) = self.place_of(recipe) {
            return Ok(at);
        }
        let mut search = Search::new(self.platform, recipe, self.purpose)?;
        let (installed, key) = match self.earlier.iter().find(|resolved| resolved.recipe.name == recipe.name) {
            Some(resolved) => (Some(Installed::clone(&resolved.installed)), resolved.key.clone()),
            None => (search.existing()?, None),
        };
        // An installed shared library brings its own dependencies.
        let needs_dependencies = installed.as_ref().is_none_or(|found| {
            found.obtained.is_from_source()
                || found.is_static()
                || (found.files.is_empty() && found.obtained != Obtained::None)
        });
        let mut dependencies = Vec::new();
        for dependency in recipe.dependencies.iter().filter(|_| needs_dependencies) {
            dependencies.push(self.add(dependency)?);
        }
        let state = match installed {
            Some(installed) => State::Ready { installed: Box::new(installed), key },
            None => self.state_from_source(&mut search, &dependencies).map_err(|error| search.failed(error))?,
        };
        self.nodes.push(Node { search, dependencies, state });
        Ok(self.nodes.len() - 1)
    }

    /// Settles on a pin, and takes an earlier build of it if there is one.
    #[cfg(feature = "source")]
    fn state_from_source(&self, search: &mut Search<'a>, places: &[usize]) -> Result<State<'a>> {
        let mut dependencies = Vec::new();
        for node in places.iter().map(|&at| &self.nodes[at]) {
            dependencies.push(source::Dependency::new(node.search.recipe, node.installed(), node.key())?);
        }
        let selection = source::select(search, &dependencies, self.settled_pin(search.recipe.source_name()))?;
        search.pin = Some(selection.build.pin().to_owned());
        search.version_reason = selection.reason;
        Ok(match selection.installed {
            Some(installed) => State::Ready { installed: Box::new(installed), key: selection.build.key },
            None => State::Pending(Arc::new(selection.build)),
        })
    }

    #[cfg(not(feature = "source"))]
    fn state_from_source(&self, search: &mut Search<'a>, _places: &[usize]) -> Result<State<'a>> {
        Err(source::refusal(search))
    }

    /// The version that another recipe over the same source has taken.
    #[cfg(feature = "source")]
    fn settled_pin(&self, source_name: &str) -> Option<&str> {
        let mut searches = self.nodes.iter().rev().map(|node| &node.search);
        if let Some(search) = searches.find(|search| search.recipe.source_name() == source_name && search.pin.is_some())
        {
            return search.pin.as_deref();
        }
        let is_same =
            |other: &&Resolved| other.recipe.source_name() == source_name && other.installed.obtained.is_from_source();
        self.earlier.iter().rfind(is_same).map(|other| other.installed.pin.as_str())
    }

    /// Every node's library with its dependencies, which all their users share.
    pub(super) fn assemble(&self) -> Vec<Arc<Installed>> {
        let mut all: Vec<Arc<Installed>> = Vec::new();
        for node in &self.nodes {
            let mut installed = node.installed().cloned().unwrap_or_else(|| declarations_only(node.search.recipe));
            installed.version_reason = node.search.version_reason.clone().or(installed.version_reason);
            installed.dependencies = node.dependencies.iter().map(|&at| Arc::clone(&all[at])).collect();
            all.push(Arc::new(installed));
        }
        all
    }

    /// The library, or only its declarations if it is not ready.
    pub(super) fn result(&self, recipe: &Library) -> Installed {
        match self.place_of(recipe).filter(|&at| self.nodes[at].installed().is_some()) {
            Some(at) => Installed::clone(&self.assemble()[at]),
            None => declarations_only(recipe),
        }
    }

    /// Keeps the results for later calls in this script.
    pub(super) fn remember(&self) {
        for (node, installed) in self.nodes.iter().zip(self.assemble()) {
            let (recipe, mode) = (node.search.recipe.clone(), node.search.choice.mode);
            locked(&RESOLVED).push(Resolved { recipe, installed, key: node.key().cloned(), mode });
        }
    }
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
            if lines.is_empty() {
                lines.push("  the same settings, in another order".to_owned());
            }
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
