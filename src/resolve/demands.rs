//! What `vendored` and `static` on one library ask of the libraries below it.

use super::choice::{Choice, Mode};
use super::purpose::{Demand, Purpose};
use crate::platform::Target;
use crate::recipe::Library;

/// The demand on each library of a call. It is worked out before any library is looked for, since a
/// library may be reached first by way of a user that demands nothing.
#[derive(Default)]
pub(super) struct Demands {
    on_libraries: Vec<(String, Demand)>,
}

impl Demands {
    pub(super) fn of(target: &Target, recipes: &[Library], purpose: Purpose) -> Self {
        let mut demands = Self::default();
        let mut unread = Vec::from_iter(recipes);
        while let Some(recipe) = unread.pop() {
            let passed_on = passed_on(target, recipe, purpose, demands.on(recipe));
            for dependency in recipe.named_dependencies() {
                if demands.add(dependency, &passed_on) {
                    unread.push(dependency);
                }
            }
        }
        demands
    }

    pub(super) fn on(&self, recipe: &Library) -> Demand {
        for (name, demand) in &self.on_libraries {
            if *name == recipe.name {
                return demand.clone();
            }
        }
        Demand::default()
    }

    /// Says whether this is news, so that the library's own dependencies have to be looked at.
    fn add(&mut self, recipe: &Library, more: &Demand) -> bool {
        for (name, known) in &mut self.on_libraries {
            if *name == recipe.name {
                let before = known.clone();
                known.source_for = before.source_for.clone().or(more.source_for.clone());
                known.static_for = before.static_for.clone().or(more.static_for.clone());
                return *known != before;
            }
        }
        self.on_libraries.push((recipe.name.clone(), more.clone()));
        true
    }
}

/// What a library asks of its dependencies. A wish that the user has overridden for the library is
/// not passed on.
fn passed_on(target: &Target, recipe: &Library, purpose: Purpose, own: Demand) -> Demand {
    let mut demand = Demand::default();
    if !recipe.prefer_source && !recipe.requires_static && own == demand {
        return demand;
    }
    // A mistake in the library's variables is reported when the library is looked for.
    let Ok(choice) = Choice::read(target, recipe, purpose, own) else {
        return demand;
    };
    if choice.mode == Mode::Source && (recipe.prefer_source || choice.demand.source_for.is_some()) {
        demand.source_for = Some(recipe.name.clone());
    }
    if choice.is_static_throughout {
        demand.static_for = Some(recipe.name.clone());
    }
    demand
}
