//! Read sets: what a build has looked up on this machine, which its key cannot know beforehand.
//!
//! While a build runs, `crate::watch` collects its *questions*, such as "what does
//! `/usr/include/zlib.h` hold?" or "where does `PATH` lead for `protoc`?". Afterwards, each
//! question gets an *answer*, such as the file's hash or `absent`. A question with its answer is a
//! *fact*, and the facts make up most of the *read set* that is stored with the build.
//!
//! A key may have several stored builds. To choose one, the questions of each are answered again,
//! which needs no watcher. A build is reused only if all the answers are the same.
//!
//! A read set should also match on a teammate's machine. So it has symbols for the directories
//! that differ between machines (*places*) and for the compilers (*roles*). `docs/store.md`
//! describes its lines.

mod answers;
mod compare;
mod difference;
mod fact;
mod places;
mod processor;
mod reach;
mod record;
mod reruns;
mod searches;

pub(crate) use compare::Verdict;
pub(crate) use difference::Difference;
pub(crate) use places::Places;
pub(crate) use reach::Reach;

use crate::build::Workspace;
use crate::error::Result;
use crate::fields::Fields;
use crate::plan::Tools;
use crate::store::Store;
use crate::watch::Observed;
use answers::Answers;
use std::collections::BTreeMap;

/// The dependencies of a build that are themselves built from source. Each name leads to the hash
/// of that library's installed files, or to `None` until the library has been built.
pub(crate) type BuiltAgainst = BTreeMap<String, Option<String>>;

/// This machine as the build of one library would find it.
pub(crate) struct Surroundings {
    places: Places,
    answers: Answers,
}

impl Surroundings {
    pub(crate) fn new(places: Places, tools: Option<&Tools>, store: &Store) -> Self {
        Self {
            places,
            answers: Answers::new(tools, store),
        }
    }

    /// Forgets the cached answers. Call this after a wait in which the machine may have changed.
    pub(crate) fn refresh(&self) {
        self.answers.forget();
    }

    /// Makes the read set of a build that has just ended. `key_inputs` have symbols for the places.
    pub(crate) fn record(
        &self,
        key_inputs: &Fields,
        observed: &Observed,
        libraries: &BuiltAgainst,
        workspace: &Workspace,
    ) -> Result<Fields> {
        self.refresh();
        record::read_set(self, key_inputs, observed, libraries, workspace)
    }

    /// Judges whether the stored build that has the read set `read` is right for this machine.
    pub(crate) fn compare(&self, read: &Fields, libraries: &BuiltAgainst) -> Verdict {
        compare::verdict(self, read, libraries)
    }

    /// Has the build script run again when one of the answers in `read` may have changed.
    pub(crate) fn watch(&self, read: &Fields) {
        reruns::watch(self, read);
    }
}
