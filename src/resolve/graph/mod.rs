//! The libraries of one call and their dependencies, each either at hand or still to be built.

mod account;
#[cfg(feature = "bundled")]
mod from_source;
#[cfg(feature = "bundled")]
mod schedule;

use super::call::PublicCall;
use super::choice::Mode;
use super::names;
use super::purpose::Purpose;
use super::search::{Search, declarations_only};
use crate::error::Result;
use crate::host::cargo;
use crate::host::events::{self, Event};
use crate::installed::{Installed, Obtained};
use crate::key::Key;
use crate::probe::dep_crate;
use crate::recipe::Library;
use std::sync::Arc;

/// A library that an earlier call in this script has resolved.
pub(super) struct Resolved {
    pub(super) recipe: Library,
    installed: Arc<Installed>,
    key: Option<Key>,
    #[cfg_attr(not(feature = "hip"), expect(dead_code))]
    pub(super) mode: Mode,
}

/// One library in the graph.
pub(super) struct Node<'a> {
    pub(super) search: Search<'a>,
    /// The indices of its direct dependencies, which are earlier nodes.
    dependencies: Vec<usize>,
    /// `None` while the library has yet to be built. Its `dependencies` are not filled in, since
    /// they may have yet to be built themselves.
    pub(super) installed: Option<Installed>,
    /// Set if the library comes from source.
    pub(super) key: Option<Key>,
    /// Set if it comes from source in this call, by a new build or by an earlier one.
    #[cfg(feature = "bundled")]
    pub(super) source: Option<Arc<super::source::FromSource<'a>>>,
}

pub(super) struct Graph<'a> {
    pub(super) call: &'a PublicCall<'a>,
    /// Providers come before their users.
    pub(super) nodes: Vec<Node<'a>>,
    earlier: &'a [Resolved],
}

impl<'a> Graph<'a> {
    /// An empty graph for the call's recipes.
    pub(super) fn new(call: &'a PublicCall<'a>, earlier: &'a [Resolved]) -> Result<Self> {
        let mut recipes = Vec::new();
        for resolved in earlier {
            recipes.push(&resolved.recipe);
        }
        recipes.extend(call.recipes);
        names::check(recipes)?;
        Ok(Self {
            call,
            nodes: Vec::new(),
            earlier,
        })
    }

    /// Adds the call's recipes, and builds what is missing.
    pub(super) fn complete(&mut self) -> Result<()> {
        for recipe in self.call.recipes {
            self.add(recipe)?;
        }
        // `cargo build -vv` shows this at once, so the user need not wait for a build to see why.
        if cargo::is_build_script() {
            for account in self.accounts() {
                println!("sysforge: {account}");
            }
        }
        #[cfg(feature = "bundled")]
        schedule::build_pending(self)?;
        for account in self.accounts() {
            events::emit(&Event::Account(account));
        }
        Ok(())
    }

    /// A line for each library that no earlier call has told about.
    fn accounts(&self) -> Vec<String> {
        let mut accounts = Vec::new();
        if let Purpose::Step { .. } = self.call.purpose {
            return accounts;
        }
        for node in &self.nodes {
            let name = &node.search.recipe.name;
            if self.earlier.iter().all(|other| other.recipe.name != *name) {
                accounts.push(node.account());
            }
        }
        accounts
    }

    pub(super) fn index_of(&self, recipe: &Library) -> Option<usize> {
        self.nodes
            .iter()
            .position(|node| node.search.recipe.name == recipe.name)
    }

    /// Adds a library after its dependencies, and returns its index. Nothing is built yet.
    pub(super) fn add(&mut self, recipe: &'a Library) -> Result<usize> {
        if let Some(index) = self.index_of(recipe) {
            return Ok(index);
        }
        let mut node = Node {
            search: Search::new(self.call, recipe)?,
            dependencies: Vec::new(),
            installed: None,
            key: None,
            #[cfg(feature = "bundled")]
            source: None,
        };
        if let Some(earlier) = self
            .earlier
            .iter()
            .find(|other| other.recipe.name == recipe.name)
        {
            node.search.check_demand(&earlier.installed)?;
            node.installed = Some(Installed::clone(&earlier.installed));
            node.key = earlier.key.clone();
        } else {
            node.installed = node.search.existing()?;
            if let Some(name) = self.built_below_the_systems(&node)?
                && node.search.gives_way_for(name)
            {
                node.installed = None;
            }
        }

        if node.installed.as_ref().is_none_or(needs_its_dependencies) {
            for dependency in &recipe.dependencies {
                node.dependencies.push(self.add(dependency)?);
            }
        }
        if let Some(installed) = &node.installed {
            // An earlier call may have built it with some of its optional dependencies.
            for optional in &recipe.optional_dependencies {
                if installed.dependency(&optional.library.name).is_some() {
                    node.dependencies.push(self.add(&optional.library)?);
                }
            }
        } else {
            #[cfg(feature = "bundled")]
            from_source::settle(self, &mut node)?;
            #[cfg(not(feature = "bundled"))]
            return Err(node.search.failed(lack_of_builds(&node.search)));
        }
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    /// If `node` is the system's library, a dependency that the program gets from a build.
    fn built_below_the_systems(&mut self, node: &Node<'a>) -> Result<Option<&'a str>> {
        let Some(installed) = &node.installed else {
            return Ok(None);
        };
        if installed.obtained != Obtained::System || installed.files.is_empty() {
            return Ok(None);
        }
        for dependency in &node.search.recipe.dependencies {
            // Another crate's library is in the program whether or not this one is static.
            let is_built = if let Some(links) = &dependency.links {
                dep_crate::is_built(&self.call.platform.target, links)
            } else if installed.is_static() {
                let index = self.add(dependency)?;
                self.nodes[index]
                    .installed
                    .as_ref()
                    .is_none_or(Installed::is_built)
            } else {
                false
            };
            if is_built {
                return Ok(Some(&dependency.name));
            }
        }
        Ok(None)
    }

    /// Every node's library with its dependencies filled in, which all their users share. One that
    /// has yet to be built has only declarations.
    fn assemble(&self) -> Vec<Arc<Installed>> {
        let mut all: Vec<Arc<Installed>> = Vec::new();
        for node in &self.nodes {
            let mut installed = match &node.installed {
                Some(installed) => installed.clone(),
                None => declarations_only(node.search.recipe),
            };
            if node.search.version_reason.is_some() {
                installed.version_reason = node.search.version_reason.clone();
            }
            installed.dependencies.clear();
            for &index in &node.dependencies {
                installed.dependencies.push(Arc::clone(&all[index]));
            }
            all.push(Arc::new(installed));
        }
        all
    }

    /// The library for each of the call's recipes. In a survey, some may have only declarations.
    pub(super) fn results(&self) -> Vec<Installed> {
        let all = self.assemble();
        let mut results = Vec::new();
        for recipe in self.call.recipes {
            results.push(match self.index_of(recipe) {
                Some(index) if self.nodes[index].installed.is_some() => {
                    Installed::clone(&all[index])
                }
                _ => declarations_only(recipe),
            });
        }
        results
    }

    /// What later calls in this script need to know.
    pub(super) fn into_resolved(self) -> Vec<Resolved> {
        let all = self.assemble();
        let mut resolved = Vec::new();
        for (index, node) in self.nodes.into_iter().enumerate() {
            resolved.push(Resolved {
                recipe: node.search.recipe.clone(),
                installed: Arc::clone(&all[index]),
                key: node.key,
                mode: node.search.choice.mode,
            });
        }
        resolved
    }
}

/// An installed shared library loads its dependencies by itself, and mere declarations have none.
fn needs_its_dependencies(library: &Installed) -> bool {
    let is_header_only = library.files.is_empty() && library.obtained != Obtained::None;
    library.obtained.is_from_source() || library.is_static() || is_header_only
}

/// Why a library cannot come from source, in a sysforge that was compiled without builds.
#[cfg(not(feature = "bundled"))]
fn lack_of_builds(search: &Search<'_>) -> crate::error::Error {
    use crate::error::error;
    let target = &search.call.platform.target;
    match super::candidate::candidates(target, search.recipe, &search.choice) {
        Err(error) => error,
        Ok(all)
            if all
                .iter()
                .any(|candidate| candidate.location(target).is_ok()) =>
        {
            error!(
                Unsupported,
                "building needs the `source` or `download` feature of sysforge, or of the -sys \
                 crate that uses it"
            )
        }
        Ok(_) => error!(NotFound, "the recipe has none for this target"),
    }
}
