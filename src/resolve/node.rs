//! One library in the graph.

use super::search::Search;
use crate::installed::Installed;
use crate::key::Key;
use crate::recipe::Need;

pub(super) struct Node<'a> {
    pub(super) search: Search<'a>,
    /// The places of earlier nodes.
    pub(super) dependencies: Vec<usize>,
    pub(super) state: State<'a>,
}

pub(super) enum State<'a> {
    /// `installed` is without its dependencies, which may still be pending. `key` is set if it is from source.
    Ready {
        installed: Box<Installed>,
        key: Option<Key>,
    },
    #[cfg(feature = "bundled")]
    Pending(std::sync::Arc<super::source::SourceBuild<'a>>),
    #[cfg(not(feature = "bundled"))]
    Pending(std::convert::Infallible, std::marker::PhantomData<&'a ()>),
}

impl Node<'_> {
    pub(super) fn installed(&self) -> Option<&Installed> {
        match &self.state {
            State::Ready { installed, .. } => Some(installed),
            State::Pending(..) => None,
        }
    }

    pub(super) fn key(&self) -> Option<&Key> {
        match &self.state {
            State::Ready { key, .. } => key.as_ref(),
            #[cfg(feature = "bundled")]
            State::Pending(build) => build.key.as_ref(),
            #[cfg(not(feature = "bundled"))]
            State::Pending(never, _) => match *never {},
        }
    }

    /// What its build needs, if it has yet to be built.
    pub(super) fn needs(&self) -> &[Need] {
        match &self.state {
            #[cfg(feature = "bundled")]
            State::Pending(build) => build.needs(),
            _ => &[],
        }
    }
}
