//! One name must mean one recipe, since only one library of that name can be linked.

use crate::error::{Error, Result, error};
use crate::recipe::Library;
use crate::text::redact;
use std::sync::Arc;

pub(super) fn check(mut unread: Vec<&Library>) -> Result<()> {
    let (mut visited, mut firsts): (Vec<&Library>, Vec<Library>) = (Vec::new(), Vec::new());
    unread.reverse();
    while let Some(recipe) = unread.pop() {
        // Many paths lead to one shared recipe, and it is looked at once.
        if visited.iter().any(|seen| std::ptr::eq(*seen, recipe)) {
            continue;
        }
        visited.push(recipe);
        let own = without_what_is_below(recipe);
        match firsts.iter().find(|first| first.name == own.name) {
            Some(first) if *first != own => return Err(conflict(first, &own)),
            Some(_) => {}
            None => firsts.push(own),
        }
        unread.extend(recipe.named_dependencies().rev());
    }
    Ok(())
}

/// The recipe, with only the names of its dependencies.
fn without_what_is_below(recipe: &Library) -> Library {
    let mut own = recipe.clone();
    let optional = own
        .optional_dependencies
        .iter_mut()
        .map(|optional| &mut optional.library);
    for dependency in own.dependencies.iter_mut().chain(optional) {
        *dependency = Arc::new(Library::new(&dependency.name, ""));
    }
    own
}

fn conflict(earlier: &Library, later: &Library) -> Error {
    let (first, second) = (
        redact(&format!("{earlier:#?}")),
        redact(&format!("{later:#?}")),
    );
    let common = first
        .lines()
        .zip(second.lines())
        .take_while(|(a, b)| a == b)
        .count();
    let only = |text: &str, other: &str, sign: char| -> Vec<String> {
        let differing = text
            .lines()
            .skip(common)
            .filter(|line| !other.lines().skip(common).any(|other| other == *line));
        differing
            .take(8)
            .map(|line| format!("  {sign} {}", line.trim().trim_end_matches(',')))
            .collect()
    };
    let mut lines = [only(&first, &second, '-'), only(&second, &first, '+')].concat();
    if lines.is_empty() {
        lines.push("  the same settings, in another order".to_owned());
    }
    let (name, differences) = (&later.name, lines.join("\n"));
    error!(
        Config,
        "two different recipes are named {name}:\n{differences}\nUse one recipe, cloned, or rename the other."
    )
}
