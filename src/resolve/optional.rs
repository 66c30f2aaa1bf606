//! Deciding which of its optional dependencies a build from source is made against.

use super::choice::{self, Choice, Mode};
use super::graph::Graph;
use super::node::State;
use super::search::Search;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{cargo, env};
use crate::probe::needs;
use crate::recipe::OptionalDependency;
use std::sync::Arc;

enum Attempt<'a> {
    Settled(State<'a>),
    /// One of those that were tried cannot be had.
    Lacks {
        at: usize,
        cause: Error,
    },
}

impl<'a> Graph<'a> {
    /// The state of a library that comes from source. The optional dependencies that it takes are added to `places`.
    pub(super) fn settle_source(
        &mut self,
        search: &mut Search<'a>,
        places: &mut Vec<usize>,
    ) -> Result<State<'a>> {
        let mut wanted = Vec::new();
        for optional in &search.recipe.optional_dependencies {
            let choice = Choice::read(&self.platform.target, &optional.library, self.purpose)?;
            match choice.mode {
                Mode::None => search.left_out.push(format!(
                    "{}, because of {}",
                    optional.capability, choice.reason
                )),
                _ => wanted.push(optional),
            }
        }
        let (place_count, node_count, mut passing_fault) = (places.len(), self.nodes.len(), None);
        let mut warnings = Vec::new();
        let state = loop {
            let (optional, cause) = match self.attempt(search, places, &wanted)? {
                Attempt::Settled(state) => break state,
                Attempt::Lacks { at, cause } => (wanted.remove(at), cause),
            };
            let (name, capability) = (&optional.library.name, &optional.capability);
            let switch = format!("SYSFORGE_{}_USE", env::upper_name(name));
            let reason = format!("{capability}, as {name} cannot be had");
            warnings.push(format!(
                "building {} without {reason}: {cause}\nSet {switch}=none to ask for that outright, or {switch}=source to make it an error.",
                search.recipe.name
            ));
            search.left_out.push(reason);
            if cause.kind() == ErrorKind::Fetch && !cause.is_lacking() {
                let advice = format!("To go without {capability}, set {switch}=none.");
                passing_fault = Some(
                    cause
                        .context(format!("its dependency {name}: "))
                        .followed_by(advice),
                );
            }
            places.truncate(place_count);
            self.nodes.truncate(node_count);
        };
        // A new machine with a bad connection should not end up with less than its neighbour.
        if let (Some(fault), State::Pending(build)) = (passing_fault, &state)
            && !build.is_on_this_machine()
        {
            return Err(search.failed(fault));
        }
        warnings.iter().for_each(cargo::warn);
        Ok(state)
    }

    fn attempt(
        &mut self,
        search: &mut Search<'a>,
        places: &mut Vec<usize>,
        wanted: &[&'a OptionalDependency],
    ) -> Result<Attempt<'a>> {
        let mut dispensable = Vec::new();
        for (at, optional) in wanted.iter().enumerate() {
            let is_needed = self.place_of(&optional.library).is_some()
                || choice::is_insisted_on(&optional.library)?;
            match self.add(&optional.library) {
                Ok(place) => {
                    places.push(place);
                    if !is_needed {
                        self.nodes[place].search.capability = Some(&optional.capability);
                        dispensable.push((at, place));
                    }
                }
                Err(cause) if !is_needed && is_about_availability(&cause) => {
                    return Ok(Attempt::Lacks { at, cause });
                }
                Err(cause) => return Err(cause),
            }
        }
        search.taken = wanted
            .iter()
            .map(|optional| Arc::clone(&optional.library))
            .collect();
        let state = self
            .state_from_source(search, places)
            .map_err(|error| search.failed(error))?;
        // Missing tools are reported later, all together, and before anything is fetched.
        if matches!(&state, State::Pending(build) if !dispensable.is_empty() && needs::check_all(build.needs()).is_err())
        {
            return Ok(Attempt::Settled(state));
        }
        for (at, place) in dispensable {
            let State::Pending(build) = &self.nodes[place].state else {
                continue;
            };
            match needs::check_all(build.needs()).and_then(|()| build.fetch_source()) {
                Err(cause) if is_about_availability(&cause) => {
                    return Ok(Attempt::Lacks { at, cause });
                }
                outcome => outcome?,
            }
        }
        Ok(Attempt::Settled(state))
    }
}

fn is_about_availability(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Fetch | ErrorKind::NotFound | ErrorKind::Unsupported | ErrorKind::MissingTool
    )
}
