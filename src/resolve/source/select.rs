//! Settling on one of a library's pins, and taking an earlier build of it if there is one.

use super::build::FromSource;
use super::dependency::Dependencies;
use super::reuse::Earlier;
use crate::error::{ErrorKind, Result};
use crate::fetch::fallback;
use crate::host::directives;
use crate::host::survey::RemoteUse;
use crate::installed::Installed;
use crate::probe::needs;
use crate::resolve::candidate::{Candidate, candidates};
use crate::resolve::choice::variable_name;
use crate::resolve::search::Search;

const NEWEST: &str = "it is the newest pin";

pub(in crate::resolve) struct Selection<'a> {
    pub(in crate::resolve) source: FromSource<'a>,
    /// An earlier build, from the store or a remote cache.
    pub(in crate::resolve) installed: Option<Installed>,
    /// Why this pin was chosen, where the recipe has several.
    pub(in crate::resolve) reason: Option<String>,
}

impl<'a> Selection<'a> {
    fn new(mut source: FromSource<'a>, earlier: Earlier) -> Self {
        let mut installed = None;
        match earlier {
            Earlier::Found(found) => installed = Some(*found),
            Earlier::Undecided => source.is_undecided = true,
            Earlier::Missing => {}
        }
        Self {
            source,
            installed,
            reason: None,
        }
    }
}

/// `settled` is the version that another recipe over the same source has taken.
pub(in crate::resolve) fn select<'a>(
    search: &Search<'a>,
    dependencies: &Dependencies,
    settled: Option<&str>,
) -> Result<Selection<'a>> {
    let choice = &search.choice;
    let candidates = candidates(&search.call.platform.target, search.recipe, choice)?;
    if let [only] = &candidates[..] {
        let mut selection = take(search, only, dependencies)?;
        if let Some(variable) = choice.source.as_ref().or(choice.version.as_ref())
            && !search.recipe.earlier.is_empty()
            && !only.is_replaced
        {
            selection.reason = Some(format!("{} asks for it", variable.name()));
        } else if !search.recipe.earlier.is_empty() && !only.is_replaced {
            selection.reason = Some(NEWEST.to_owned());
        }
        return Ok(selection);
    }
    for candidate in &candidates {
        if settled == Some(&candidate.pin.version) {
            let mut selection = take(search, candidate, dependencies)?;
            selection.reason = Some("another recipe over the same source uses it".to_owned());
            return Ok(selection);
        }
    }
    newest_to_be_had(search, &candidates, dependencies)
}

/// Takes a candidate without finding out whether its source can be had.
fn take<'a>(
    search: &Search<'a>,
    candidate: &Candidate,
    dependencies: &Dependencies,
) -> Result<Selection<'a>> {
    let source = FromSource::new(search, candidate, dependencies)?;
    let remotes = match &search.call.survey {
        Some(survey) if !survey.must_build() => survey.remotes,
        _ => RemoteUse::Pull,
    };
    let earlier = source.earlier(&dependencies.built, remotes)?;
    Ok(Selection::new(source, earlier))
}

fn newest_to_be_had<'a>(
    search: &Search<'a>,
    candidates: &[Candidate],
    dependencies: &Dependencies,
) -> Result<Selection<'a>> {
    let outcome = fallback::newest_to_be_had(candidates, |candidate| {
        // A candidate can be had if there is an earlier build of it, or if a new one can start.
        let source = FromSource::new(search, candidate, dependencies)?;
        let mut earlier = source.earlier(&dependencies.built, RemoteUse::Pull)?;
        if let Earlier::Missing = earlier {
            needs::check_all(source.needs())?;
            earlier = source.fetch(&dependencies.built)?;
        }
        Ok(Selection::new(source, earlier))
    })?;
    let mut versions = Vec::new();
    for candidate in candidates {
        versions.push(candidate.pin.version.as_str());
    }
    let variable = variable_name(search.recipe.source_name(), "VERSION");
    let passed_over = &outcome.passed_over;
    let Some(mut selection) = outcome.found else {
        // Missing tools and files are reported later, together with those of other libraries.
        let error = fallback::none_to_be_had(&versions, passed_over);
        let Ok(mut source) = FromSource::new(search, &candidates[0], dependencies) else {
            return Err(error);
        };
        if error.kind() != ErrorKind::MissingTool {
            source.failed_fetch = Some(error);
        }
        return Ok(Selection::new(source, Earlier::Missing));
    };
    if passed_over.is_empty() {
        selection.reason = Some(NEWEST.to_owned());
        return Ok(selection);
    }
    let reason = fallback::reasons(&versions, passed_over);
    let version = versions[passed_over.len()];
    directives::warn(format!(
        "using {} {version}, as {reason}\nSet {variable}={version} to ask for it outright.",
        search.recipe.name
    ));
    // The script should run again if a newer source appears in a local origin.
    selection.source.fetcher.watch_dirs();
    selection.reason = Some(reason);
    Ok(selection)
}
