//! One version of a library's source.

use super::Build;
use super::{Need, Patch, Source};

/// An earlier version that a recipe can still build, for
/// [`Library::earlier`](crate::Library::earlier).
///
/// It has its own source and patches, and shares the rest of the recipe.
///
/// ```
/// use sysforge::{Archive, Library, Pin};
///
/// # let (new, old) = ("", "");
/// let recipe = Library::new("foo", "2.0")
///     .source(Archive::new("https://example.org/foo-2.0.tar.gz", new))
///     .earlier(
///         Pin::new("1.4")
///             .source(Archive::new("https://example.org/foo-1.4.tar.gz", old))
///             .patch("c23.patch"),
///     );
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

    /// As [`Library::source`](crate::Library::source).
    pub fn source(self, source: impl Into<Source>) -> Self {
        self.source_for("*", source)
    }

    /// As [`Library::source_for`](crate::Library::source_for).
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
