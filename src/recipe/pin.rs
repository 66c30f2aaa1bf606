//! One version of a library's source.

use super::Build;
use super::{Library, Need, Patch, Source};

/// An earlier version that a recipe can still build, for [`Library::earlier`].
///
/// It has its own source and patches, and shares the rest of the recipe.
///
/// ```
/// use sysforge::{Archive, Library, Pin};
///
/// # let (new, old) = ("", "");
/// let recipe = Library::new("foo", "2.0")
///     .source(Archive::new("https://example.org/foo-2.0.tar.gz", new))
///     .earlier(Pin::new("1.4").source(Archive::new("https://example.org/foo-1.4.tar.gz", old)).patch("c23.patch"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Pin {
    pub(crate) version: String,
    /// Each source with the targets that it is for.
    pub(crate) sources: Vec<(String, Source)>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) build: Option<Build>,
    pub(crate) needs: Vec<Need>,
    pub(crate) refusals: Vec<String>,
}

impl Pin {
    /// Starts the pin of `version`.
    pub fn new(version: impl Into<String>) -> Self {
        Self {
            version: version.into(),
            ..Self::default()
        }
    }

    /// As [`Library::source`].
    pub fn source(self, source: impl Into<Source>) -> Self {
        self.source_for("*", source)
    }

    /// As [`Library::source_for`].
    pub fn source_for(mut self, targets: impl Into<String>, source: impl Into<Source>) -> Self {
        self.sources.push((targets.into(), source.into()));
        self
    }

    /// A patch for this version. It gets none of the newest version's.
    pub fn patch(self, patch: impl Into<Patch>) -> Self {
        self.patches([patch])
    }

    /// Calls [`patch`](Self::patch) for each of `patches`.
    pub fn patches(mut self, patches: impl IntoIterator<Item = impl Into<Patch>>) -> Self {
        self.patches.extend(patches.into_iter().map(Into::into));
        self
    }

    /// Builds this version in another way than the recipe says.
    pub fn build_with(mut self, build: impl Into<Build>) -> Self {
        self.build = Some(build.into());
        self
    }

    /// Something that this version needs besides what the recipe does.
    pub fn needs(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    /// Rules this version out, because it cannot do what was asked for. It is then neither fetched
    /// nor built, and an error gives `reason`, such as "it has no topdown component".
    pub fn refuse(mut self, reason: impl Into<String>) -> Self {
        self.refusals.push(reason.into());
        self
    }
}

impl Library {
    /// Adds a version to fall back on, so that moving a recipe to a new version breaks no offline
    /// build. Call it for the newer versions first.
    ///
    /// When the newer ones cannot be had, this one is used if its source or its build is already in
    /// the store or in a local directory. It is downloaded only if every allowed origin says that it
    /// lacks the newer ones, and never because of a timeout or a server's error.
    /// `SYSFORGE_NAME_VERSION` fixes the choice, and [`Installed::version_reason`](crate::Installed::version_reason)
    /// explains it.
    pub fn earlier(mut self, pin: Pin) -> Self {
        self.earlier.push(pin);
        self
    }

    /// Every pin, newest first.
    pub(crate) fn pins(&self) -> Vec<Pin> {
        let newest = Pin {
            sources: self.sources.clone(),
            patches: self.patches.clone(),
            ..Pin::new(&self.version)
        };
        [vec![newest], self.earlier.clone()].concat()
    }

    /// The recipe as it would be if `pin` were its only one.
    pub(crate) fn at(&self, pin: &Pin) -> Self {
        Self {
            version: pin.version.clone(),
            sources: pin.sources.clone(),
            patches: pin.patches.clone(),
            build: pin.build.clone().or(self.build.clone()),
            needs: [self.needs.clone(), pin.needs.clone()].concat(),
            earlier: Vec::new(),
            ..self.clone()
        }
    }
}
