//! The sources that a build may use: the recipe's pins, as the user's variables narrow and change
//! them.

use super::choice::{Choice, Variables};
use super::user_source::user_source;
use crate::digest::{parse_commit, parse_sha256};
use crate::error::{Result, error};
use crate::host::variable::Variable;
use crate::host::{cargo, paths};
use crate::platform::Target;
use crate::recipe::{Library, Location, Patch, Pin};
use crate::version;

pub(super) struct Candidate {
    pub(super) pin: Pin,
    /// `None` if the pin has no source for this target.
    location: Option<Location>,
    /// All the patches to apply, in order.
    pub(super) patches: Vec<Patch>,
    /// Whether the location is a source of the user's own, whose version is unknown.
    pub(super) is_replaced: bool,
}

impl Candidate {
    fn of_pin(target: &Target, pin: Pin, choice: &Choice) -> Self {
        let mut patches = pin.patches.clone();
        add_patches(&mut patches, &choice.patches);
        Self {
            location: source_for(target, &pin).cloned(),
            pin,
            patches,
            is_replaced: false,
        }
    }

    /// The user's own `source`, built as the recipe builds `pin`.
    fn of_users_source(source: Location, pin: Pin, choice: &Choice) -> Self {
        let mut patches = Vec::new();
        add_patches(&mut patches, &choice.patches);
        // The pin's patches are for its own source alone, unless they say otherwise.
        let mut portable = pin.patches.clone();
        portable.retain(|patch| patch.is_for_any_source);
        for patch in &mut portable {
            patch.may_not_fit = true;
        }
        add_patches(&mut patches, &portable);
        Self {
            pin,
            location: Some(source),
            patches,
            is_replaced: true,
        }
    }

    /// The candidate's source, or why it cannot be used.
    pub(super) fn location(&self, target: &Target) -> Result<&Location> {
        let pin = &self.pin;
        let refusal = if !pin.refusals.is_empty() {
            let reasons = pin.refusals.join("; ");
            error!(Unsupported, "{} will not do: {reasons}", pin.version)
        } else if let Some(location) = &self.location {
            return Ok(location);
        } else if pin.sources.is_empty() {
            error!(NotFound, "the recipe has none")
        } else {
            let mut patterns = Vec::new();
            for (targets, _) in &pin.sources {
                patterns.push(targets.as_str());
            }
            error!(
                Unsupported,
                "the recipe has none for {}, only for {}",
                target.triple(),
                patterns.join(", ")
            )
        };
        Err(refusal)
    }
}

/// The candidates, newest first. There is at least one.
pub(super) fn candidates(
    target: &Target,
    recipe: &Library,
    choice: &Choice,
) -> Result<Vec<Candidate>> {
    let mut pins = recipe.pins();
    let mut named = None;
    if let Some(value) = &choice.version {
        named = Some(named_pin(&pins, value)?);
    }
    let Some(variable) = &choice.source else {
        let mut all = Vec::new();
        for (index, pin) in pins.into_iter().enumerate() {
            if named.is_none() || named == Some(index) {
                all.push(Candidate::of_pin(target, pin, choice));
            }
        }
        if choice.takes_only_newest_pin {
            let is_usable = |candidate: &Candidate| candidate.location(target).is_ok();
            let newest = all.iter().position(is_usable).unwrap_or(0);
            return Ok(vec![all.swap_remove(newest)]);
        }
        return Ok(all);
    };

    let source = user_source(variable)?;
    let Some(index) = equal_pin(target, &pins, &source) else {
        let pin = pins.swap_remove(named.unwrap_or(0));
        return Ok(vec![Candidate::of_users_source(source, pin, choice)]);
    };
    let mut candidate = Candidate::of_pin(target, pins.swap_remove(index), choice);
    if let Some(version) = &choice.version
        && named != Some(index)
    {
        return Err(version.invalid(&format!(
            "{} names the source of {}; drop one of them",
            variable.name(),
            candidate.pin.version
        )));
    }
    // The user has named another place for a pinned source. That place is tried first, and the
    // usual origins after it.
    match (&mut candidate.location, source) {
        (Some(Location::Archive(own)), Location::Archive(users)) => {
            own.url = users.url;
            own.mirrors.clear();
            own.from_user = true;
        }
        (Some(Location::Git(own)), Location::Git(users)) => {
            own.url = users.url;
            own.tag = None;
            own.from_user = true;
        }
        _ => {}
    }
    Ok(vec![candidate])
}

/// Whether `SYSFORGE_NAME_SOURCE` names a source that is none of the pins.
pub(crate) fn is_replaced(target: &Target, recipe: &Library) -> Result<bool> {
    let Some(variable) = Variables::of(recipe).source()? else {
        return Ok(false);
    };
    Ok(equal_pin(target, &recipe.pins(), &user_source(&variable)?).is_none())
}

/// Appends those of `more` that make a change which `patches` do not make already.
fn add_patches(patches: &mut Vec<Patch>, more: &[Patch]) {
    for patch in more {
        // Without this feature, no patch can be read or applied.
        #[cfg(feature = "source")]
        {
            use crate::fetch::fingerprints;
            let own = fingerprints(patch);
            let is_same =
                |known: &Patch| fingerprints(known).iter().any(|print| own.contains(print));
            if patches.iter().any(is_same) {
                continue;
            }
        }
        patches.push(patch.clone());
    }
}

fn source_for<'a>(target: &Target, pin: &'a Pin) -> Option<&'a Location> {
    let (_, source) = pin
        .sources
        .iter()
        .rfind(|(targets, _)| target.matches(targets))?;
    Some(&source.0)
}

/// The index of the pin that `value` names by its version, or by a series that no other pin is in.
fn named_pin(pins: &[Pin], value: &Variable) -> Result<usize> {
    let typed = value.as_str().trim_start_matches(['=', ' ', 'v', 'V']);
    let is_number = version::find(typed) == Some(typed);
    let mut versions = Vec::new();
    let mut fitting = Vec::new();
    for (index, pin) in pins.iter().enumerate() {
        if pin.version == value.as_str() || pin.version == typed {
            return Ok(index);
        }
        if is_number && version::in_series(&pin.version, typed) {
            fitting.push(index);
        }
        versions.push(pin.version.as_str());
    }
    let known = versions.join(", ");
    match fitting[..] {
        [only] => Ok(only),
        [] => {
            let source = value.name().replace("_VERSION", "_SOURCE");
            Err(value.invalid(&format!(
                "the recipe pins only {known}; name one of those, or another source in {source}"
            )))
        }
        _ => Err(value.invalid(&format!("that fits several pins; name one of {known}"))),
    }
}

/// The index of the pin whose source has the same content as `source`.
fn equal_pin(target: &Target, pins: &[Pin], source: &Location) -> Option<usize> {
    pins.iter()
        .position(|pin| match (source_for(target, pin), source) {
            (Some(Location::Archive(own)), Location::Archive(users)) => {
                parse_sha256(&own.sha256).is_ok_and(|hash| hash == users.sha256)
            }
            (Some(Location::Git(own)), Location::Git(users)) => {
                parse_commit(&own.commit).is_ok_and(|commit| commit == users.commit)
            }
            (Some(Location::Directory(own)), Location::Directory(users)) => {
                paths::real(&cargo::in_crate(&own.path)).ok() == paths::real(&users.path).ok()
            }
            _ => false,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pin_is_named_by_its_version_or_by_a_series_of_its_own() {
        let pins = ["7.2.0", "7.1.1", "7.1.0", "6.0"].map(Pin::new);
        let named = |typed| named_pin(&pins, &Variable::new("SYSFORGE_FOO_VERSION", typed));
        for (typed, index) in [("7.1.0", 2), ("v7.2", 0), ("= 7.1.1", 1), ("6", 3)] {
            assert_eq!(named(typed).unwrap(), index, "{typed}");
        }
        let problem = |typed| named(typed).unwrap_err().to_string();
        assert!(problem("7").contains("fits several pins"));
        assert!(problem("8").contains("another source in SYSFORGE_FOO_SOURCE"));
    }
}
