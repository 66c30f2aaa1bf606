//! One name must mean one recipe, since only one library of that name can be linked.

use crate::error::{Error, Result, error};
use crate::recipe::Library;
use crate::text::redact;
use std::sync::Arc;

/// How many lines of each recipe an error shows.
const MOST_LINES: usize = 8;

/// Fails if two different recipes among `recipes` and their dependencies have the same name.
pub(super) fn check(recipes: Vec<&Library>) -> Result<()> {
    let mut visited: Vec<&Library> = Vec::new();
    let mut first_of_each_name: Vec<Library> = Vec::new();
    let mut stack = recipes;
    stack.reverse();
    while let Some(recipe) = stack.pop() {
        // Many paths may lead to one shared recipe, which is looked at only once.
        if visited.iter().any(|seen| std::ptr::eq(*seen, recipe)) {
            continue;
        }
        visited.push(recipe);
        let own = with_bare_dependencies(recipe);
        match first_of_each_name
            .iter()
            .find(|first| first.name == own.name)
        {
            Some(first) if *first != own => return Err(conflict(first, &own)),
            Some(_) => {}
            None => first_of_each_name.push(own),
        }
        for dependency in recipe.named_dependencies().into_iter().rev() {
            stack.push(dependency);
        }
    }
    Ok(())
}

/// The recipe with only the names of its dependencies, so that comparing it does not walk the
/// graph.
fn with_bare_dependencies(recipe: &Library) -> Library {
    let mut own = recipe.clone();
    for dependency in &mut own.dependencies {
        *dependency = Arc::new(Library::new(&dependency.name, ""));
    }
    for optional in &mut own.optional_dependencies {
        optional.library = Arc::new(Library::new(&optional.library.name, ""));
    }
    own
}

/// The error shows the lines in which the recipes' debug forms differ.
fn conflict(earlier: &Library, later: &Library) -> Error {
    let earlier_text = redact(&format!("{earlier:#?}"));
    let later_text = redact(&format!("{later:#?}"));
    let first: Vec<&str> = earlier_text.lines().collect();
    let second: Vec<&str> = later_text.lines().collect();
    let mut common = 0;
    while common < first.len() && first.get(common) == second.get(common) {
        common += 1;
    }
    let mut differences = lines_only_in(&first[common..], &second[common..], '-');
    differences += &lines_only_in(&second[common..], &first[common..], '+');
    if differences.is_empty() {
        differences += "  the same settings, in another order\n";
    }
    error!(
        Config,
        "two different recipes are named {}:\n{differences}\
         Use one recipe, cloned, or rename the other.",
        later.name
    )
}

fn lines_only_in(lines: &[&str], other: &[&str], sign: char) -> String {
    let mut text = String::new();
    for line in lines {
        if !other.contains(line) && text.lines().count() < MOST_LINES {
            text += &format!("  {sign} {}\n", line.trim().trim_end_matches(','));
        }
    }
    text
}
