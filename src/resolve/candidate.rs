//! The sources that a build may use: the recipe's pins, as the user's variables narrow and change them.

use super::choice::{self, Choice};
use super::user_source::user_source;
use crate::error::{Result, error};
use crate::host::variable::Variable;
use crate::host::{cargo, paths};
use crate::platform::Target;
use crate::recipe::{Archive, Git, Library, Location, Patch, Pin};
use crate::text::{parse_commit, parse_sha256};
use crate::version;

pub(super) struct Candidate {
    pub(super) pin: Pin,
    /// `None` if the pin has no source for this target.
    location: Option<Location>,
    /// The pin's patches, then the user's.
    pub(super) patches: Vec<Patch>,
    /// Whether the location is a source of the user's own, whose version is unknown.
    pub(super) is_replaced: bool,
}

impl Candidate {
    /// Its source, or why it cannot serve.
    pub(super) fn location(&self, target: &Target) -> Result<&Location> {
        let targets: Vec<&str> = self
            .pin
            .sources
            .iter()
            .map(|(targets, _)| targets.as_str())
            .collect();
        let refusal = match &self.location {
            _ if !self.pin.refusals.is_empty() => {
                error!(
                    Unsupported,
                    "{} will not do: {}",
                    self.pin.version,
                    self.pin.refusals.join("; ")
                )
            }
            Some(location) => return Ok(location),
            None if targets.is_empty() => error!(NotFound, "the recipe has none"),
            None => {
                error!(
                    Unsupported,
                    "the recipe has none for {}, only for {}",
                    target.triple(),
                    targets.join(", ")
                )
            }
        };
        Err(refusal.lacking(true))
    }
}

/// The candidates, newest first. There is at least one.
pub(super) fn candidates(
    target: &Target,
    recipe: &Library,
    choice: &Choice,
) -> Result<Vec<Candidate>> {
    let mut pins = recipe.pins();
    let named = choice
        .version
        .as_ref()
        .map(|value| named_pin(&pins, value))
        .transpose()?;
    let Some(variable) = &choice.source else {
        if let Some(at) = named {
            pins = vec![pins.swap_remove(at)];
        }
        return Ok(pins
            .into_iter()
            .map(|pin| candidate(for_target(target, &pin).cloned(), pin, choice))
            .collect());
    };
    let source = user_source(variable)?;
    let Some(at) = equal_pin(target, &pins, &source) else {
        // The pin's patches are for its own source alone, unless they say otherwise.
        let pin = pins.swap_remove(named.unwrap_or(0));
        let portable = pin.patches.iter().filter(|patch| patch.is_for_any_source);
        let portable: Vec<Patch> = portable
            .map(|patch| Patch {
                may_not_fit: true,
                ..patch.clone()
            })
            .collect();
        let patches = with_user_patches(&with_user_patches(&[], &choice.patches), &portable);
        return Ok(vec![Candidate {
            pin,
            location: Some(source),
            patches,
            is_replaced: true,
        }]);
    };
    let pin = pins.swap_remove(at);
    if let Some(version) = choice.version.as_ref().filter(|_| named != Some(at)) {
        return Err(version.invalid(&format!(
            "{} names the source of {}; drop one of them",
            variable.name(),
            pin.version
        )));
    }
    // The pin from another place: that place comes first, and the origins still serve.
    let location = match (for_target(target, &pin).cloned(), source) {
        (Some(Location::Archive(own)), Location::Archive(user)) => {
            Some(Location::Archive(Archive {
                url: user.url,
                mirrors: Vec::new(),
                from_user: true,
                ..own
            }))
        }
        (Some(Location::Git(own)), Location::Git(user)) => Some(Location::Git(Git {
            url: user.url,
            tag: None,
            from_user: true,
            ..own
        })),
        (own, _) => own,
    };
    Ok(vec![candidate(location, pin, choice)])
}

/// Whether `SYSFORGE_NAME_SOURCE` names a source that is none of the pins.
pub(super) fn is_replaced(target: &Target, recipe: &Library) -> Result<bool> {
    let Some(variable) = choice::source_variable(recipe)? else {
        return Ok(false);
    };
    Ok(equal_pin(target, &recipe.pins(), &user_source(&variable)?).is_none())
}

fn candidate(location: Option<Location>, pin: Pin, choice: &Choice) -> Candidate {
    Candidate {
        patches: with_user_patches(&pin.patches, &choice.patches),
        pin,
        location,
        is_replaced: false,
    }
}

/// `own`, followed by those of the user's patches that are not there yet.
#[cfg(feature = "source")]
fn with_user_patches(own: &[Patch], from_user: &[Patch]) -> Vec<Patch> {
    use crate::fetch::fingerprints;
    let mut patches = own.to_vec();
    let mut known: Vec<_> = own
        .iter()
        .filter(|_| !from_user.is_empty())
        .flat_map(fingerprints)
        .collect();
    for patch in from_user {
        let prints = fingerprints(patch);
        if !known.iter().any(|print| prints.contains(print)) {
            patches.push(patch.clone());
            known.extend(prints);
        }
    }
    patches
}

#[cfg(not(feature = "source"))]
fn with_user_patches(own: &[Patch], from_user: &[Patch]) -> Vec<Patch> {
    [own, from_user].concat()
}

fn for_target<'a>(target: &Target, pin: &'a Pin) -> Option<&'a Location> {
    pin.sources
        .iter()
        .rev()
        .find(|(targets, _)| target.matches(targets))
        .map(|(_, source)| &source.0)
}

/// The place of the pin that `value` names by its version, or by a series that only it is in.
fn named_pin(pins: &[Pin], value: &Variable) -> Result<usize> {
    let typed = value.as_str().trim_start_matches(['=', ' ', 'v', 'V']);
    if let Some(at) = pins
        .iter()
        .position(|pin| pin.version == value.as_str() || pin.version == typed)
    {
        return Ok(at);
    }
    let is_number = version::find(typed) == Some(typed);
    let fitting: Vec<usize> = (0..pins.len())
        .filter(|&at| is_number && version::in_series(&pins[at].version, typed))
        .collect();
    let known = pins
        .iter()
        .map(|pin| pin.version.as_str())
        .collect::<Vec<&str>>()
        .join(", ");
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

/// The place of the pin whose source has the same content as `source`.
fn equal_pin(target: &Target, pins: &[Pin], source: &Location) -> Option<usize> {
    for (at, pin) in pins.iter().enumerate() {
        let is_equal = match (for_target(target, pin), source) {
            (Some(Location::Archive(own)), Location::Archive(user)) => {
                parse_sha256(&own.sha256).is_ok_and(|hash| hash == user.sha256)
            }
            (Some(Location::Git(own)), Location::Git(user)) => {
                parse_commit(&own.commit).is_ok_and(|commit| commit == user.commit)
            }
            (Some(Location::Directory(own)), Location::Directory(user)) => {
                paths::real(&cargo::in_crate(&own.path)).ok() == paths::real(&user.path).ok()
            }
            _ => false,
        };
        if is_equal {
            return Some(at);
        }
    }
    None
}
