//! Steps 3 and 4 without the `source` feature.

use super::graph::Node;
use crate::error::{Result, bail};
use crate::fields::Fields;
use crate::installed::Installed;

pub(super) enum SourceBuild {}

impl SourceBuild {
    pub(super) fn new(node: &Node<'_>, _earlier: &[Node<'_>]) -> Result<Self> {
        if node.search.choice.source(node.search.recipe)?.is_none() {
            bail!(NotFound, "the recipe has none for this target");
        }
        bail!(
            Unsupported,
            "building needs the `source` or `download` feature of sysforge, or of the -sys crate that uses it"
        )
    }

    pub(super) fn id(&self) -> Option<String> {
        match *self {}
    }

    pub(super) fn record(&self, _record: &mut Fields) -> Result<Option<Installed>> {
        match *self {}
    }
}
