//! Saying in one line which version of a library is taken, from where, and why.

use super::Node;
use crate::installed::Obtained;
use crate::resolve::choice::{Mode, Reason, Variables};
use crate::text::redact;

impl Node<'_> {
    pub(super) fn account(&self) -> String {
        let search = &self.search;
        let mut text = search.recipe.name.clone();
        let version = match &self.installed {
            Some(installed) => installed.version.as_ref(),
            // The user's own source may be any version.
            None if search.choice.source.is_some() => None,
            None => search.pin.as_ref(),
        };
        if let Some(version) = version {
            text += &format!(" {version}");
        }
        text += &format!(" {}, because {}", self.place(), self.cause());
        if let Some(reason) = &search.version_reason {
            text += &format!("; this version, as {reason}");
        }
        // After a line break, a user's text could be taken for a directive.
        redact(&Vec::from_iter(text.split_whitespace()).join(" "))
    }

    fn place(&self) -> String {
        let Some(installed) = &self.installed else {
            return "is built from source".to_owned();
        };
        let mut place = match installed.obtained {
            Obtained::Prefix => "comes from an installation",
            Obtained::System => "comes from the system",
            Obtained::Crate => "comes from another crate",
            Obtained::Store => "comes from an earlier build in the store",
            Obtained::RemoteCache => "comes from a build in a remote cache",
            Obtained::Built => "was built from source",
            Obtained::None => "is not linked",
        }
        .to_owned();
        if let (Obtained::Prefix | Obtained::System, Some(root)) =
            (installed.obtained, &installed.root)
        {
            place += &format!(" at {}", root.display());
        }
        place
    }

    /// The words fit after "because".
    fn cause(&self) -> String {
        let search = &self.search;
        let obtained = self.installed.as_ref().map(|installed| installed.obtained);
        if obtained == Some(Obtained::Prefix)
            && let Ok(Some(named)) = Variables::of(search.recipe).named_installation()
        {
            return format!("{} names it", named.variable.name());
        }
        if let (Some(links), true) = (&search.recipe.links, search.choice.mode != Mode::None) {
            return format!("the crate that links `{links}` decides");
        }
        if search.choice.mode != Mode::Auto || search.choice.reason == Reason::HasNoSource {
            return format!("of {}", search.choice.reason);
        }
        if obtained == Some(Obtained::System) {
            return "an installed copy comes before a build".to_owned();
        }
        let mut faults = Vec::new();
        for attempt in &search.attempts {
            faults.extend(attempt.lines().next());
        }
        if !faults.is_empty() {
            format!("no installed copy will do ({})", faults.join("; "))
        } else if !search.recipe.options.is_empty() {
            "its options call for a build".to_owned()
        } else {
            "the recipe looks for no installed copy".to_owned()
        }
    }
}
