//! From recipes to libraries: the order in which each is looked for, and the graph that they form.
//!
//! A library comes from the first of these that has it: the installation that the user names, one
//! in the user's search paths, the system's (all in `search`), an earlier build, or a new one (both
//! in `source`).

mod call;
mod candidate;
mod choice;
mod demands;
mod graph;
mod names;
mod places;
mod purpose;
mod search;
#[cfg(feature = "bundled")]
mod source;
mod survey;
mod user_source;

pub(crate) use call::FETCH_DIR;
pub(crate) use candidate::is_replaced;
pub(crate) use purpose::Purpose;

use crate::error::Result;
use crate::host::survey::Survey;
use crate::installed::Installed;
use crate::link::Linker;
use crate::platform::Platform;
use crate::recipe::Library;
use call::PublicCall;
use demands::Demands;
use graph::{Graph, Resolved};
use search::Search;
use std::sync::Mutex;

/// What one build script has resolved so far. A later call uses those libraries again.
pub(crate) struct Resolver {
    platform: &'static Platform,
    resolved: Vec<Resolved>,
    /// The libraries that a survey has been told about.
    reported: Vec<String>,
    stalled_remotes: Mutex<Vec<String>>,
}

impl Resolver {
    pub(crate) fn new(platform: &'static Platform) -> Self {
        Self {
            platform,
            resolved: Vec::new(),
            reported: Vec::new(),
            stalled_remotes: Mutex::default(),
        }
    }

    /// Finds or builds each of `recipes`, and returns the libraries in the same order.
    pub(crate) fn resolve(
        &mut self,
        linker: &Linker,
        recipes: &[Library],
        purpose: Purpose,
    ) -> Result<Vec<Installed>> {
        let call = PublicCall {
            platform: self.platform,
            linker,
            recipes,
            purpose,
            demands: Demands::of(&self.platform.target, recipes, purpose),
            survey: Survey::current(),
            stalled_remotes: &self.stalled_remotes,
        };
        if let Some(survey) = &call.survey {
            let mut graph = Graph::new(&call, &self.resolved)?;
            survey::report(&mut graph, &mut self.reported)?;
            if !survey.must_build() {
                return Ok(graph.results());
            }
        }
        let mut graph = Graph::new(&call, &self.resolved)?;
        graph.complete()?;
        let results = graph.results();
        let mut resolved = graph.into_resolved();
        self.resolved.append(&mut resolved);
        Ok(results)
    }

    /// The version of the installation that a dynamic link would take.
    pub(crate) fn installed_version(&self, linker: &Linker, recipe: &Library) -> Option<String> {
        let call = PublicCall {
            platform: self.platform,
            linker,
            recipes: &[],
            purpose: Purpose::Resolve,
            demands: Demands::default(),
            survey: None,
            stalled_remotes: &self.stalled_remotes,
        };
        Search::new(&call, recipe)
            .ok()?
            .any_shared_installation()?
            .version
    }

    /// Whether the user has forbidden building the library `name`, which has been resolved.
    #[cfg(feature = "hip")]
    pub(crate) fn had_to_be_the_systems(&self, name: &str) -> bool {
        let is_it =
            |other: &Resolved| other.recipe.name == name && other.mode == choice::Mode::System;
        self.resolved.iter().any(is_it)
    }
}
