//! Settling on one of a library's pins, and taking an earlier build of it if there is one.

use super::dependency::Dependency;
use super::lookup::Lookup;
use super::prepare::SourceBuild;
use crate::error::{ErrorKind, Result};
use crate::fetch::fallback::{self, Reach};
use crate::host::{cargo, env, progress};
use crate::installed::Installed;
use crate::probe::needs;
use crate::reads::BuiltAgainst;
use crate::resolve::candidate::{Candidate, candidates};
use crate::resolve::choice::version_variable;
use crate::resolve::search::Search;

pub(in crate::resolve) struct Selection<'a> {
    pub(in crate::resolve) build: SourceBuild<'a>,
    /// An earlier build, from the store or the remote cache.
    pub(in crate::resolve) installed: Option<Installed>,
    /// Why this pin, where the recipe has several.
    pub(in crate::resolve) reason: Option<String>,
}

impl<'a> Selection<'a> {
    fn new(mut build: SourceBuild<'a>, lookup: Lookup, reason: Option<String>) -> Self {
        build.is_undecided = matches!(lookup, Lookup::Undecided);
        let installed = if let Lookup::Found(installed) = lookup {
            Some(*installed)
        } else {
            None
        };
        Self {
            build,
            installed,
            reason,
        }
    }
}

/// `settled` is the version that another recipe over the same source has taken.
pub(in crate::resolve) fn select<'a>(
    search: &Search<'a>,
    dependencies: &[Dependency],
    libraries: &BuiltAgainst,
    settled: Option<&str>,
) -> Result<Selection<'a>> {
    let Search {
        platform,
        recipe,
        choice,
        ..
    } = search;
    let candidates = candidates(&platform.target, recipe, choice)?;
    let prepare = |candidate: &Candidate, reach: Reach| {
        SourceBuild::new(search, candidate, dependencies, reach)
    };
    let settle_on = |candidate: &Candidate, reason: Option<String>| {
        let build = prepare(candidate, Reach::Origins)?;
        // Unless it is told to, `cargo sysforge` asks the network only where the answer decides the version.
        let remotes = env::unwatched(progress::REMOTES_VARIABLE);
        let takes_remote = progress::record_dir().is_none()
            || progress::must_build()
            || remotes.as_deref() == Some("pull");
        let lookup = if takes_remote {
            build.reused(libraries)
        } else {
            build.stored(libraries)
        }?;
        if progress::is_looking() && !takes_remote && !matches!(lookup, Lookup::Found(_)) {
            build.look_at_remotes(libraries)?;
        }
        Ok(Selection::new(build, lookup, reason))
    };
    if let [only] = &candidates[..] {
        let variable = choice.source.as_ref().or(choice.version.as_ref());
        let variable = variable.filter(|_| !recipe.earlier.is_empty() && !only.is_replaced);
        return settle_on(
            only,
            variable.map(|variable| format!("{} asks for it", variable.name())),
        );
    }
    if let Some(same) = candidates
        .iter()
        .find(|candidate| Some(candidate.pin.version.as_str()) == settled)
    {
        return settle_on(
            same,
            Some("another recipe over the same source uses it".to_owned()),
        );
    }

    let outcome = fallback::newest_to_be_had(&candidates, |candidate, reach| {
        obtain(prepare(candidate, reach)?, libraries)
    })?;
    let versions: Vec<&str> = candidates
        .iter()
        .map(|candidate| candidate.pin.version.as_str())
        .collect();
    let variable = version_variable(recipe);
    let Some(mut selection) = outcome.found else {
        if outcome.passed_over[0].kind() == ErrorKind::MissingTool {
            // What it lacks is reported later, together with what other libraries lack.
            return Ok(Selection::new(
                prepare(&candidates[0], Reach::Origins)?,
                Lookup::Missing,
                None,
            ));
        }
        return Err(fallback::none_to_be_had(
            &versions,
            &outcome.passed_over,
            &variable,
        ));
    };
    if outcome.passed_over.is_empty() {
        selection.reason = Some("it is the newest pin".to_owned());
        return Ok(selection);
    }
    let reason = fallback::reasons(&versions, &outcome.passed_over);
    let version = versions[outcome.passed_over.len()];
    cargo::warn(format!(
        "using {} {version}, as {reason}\nSet {variable}={version} to ask for it outright.",
        recipe.name
    ));
    selection.build.fetcher.watch_folders();
    selection.reason = Some(reason);
    Ok(selection)
}

/// Finds an earlier build, or else makes sure that a new one can start.
fn obtain<'a>(build: SourceBuild<'a>, libraries: &BuiltAgainst) -> Result<Selection<'a>> {
    let mut lookup = build.reused(libraries)?;
    if let Lookup::Missing = lookup {
        needs::check_all(build.needs())?;
        lookup = build.fetch(libraries)?;
    }
    Ok(Selection::new(build, lookup, None))
}
