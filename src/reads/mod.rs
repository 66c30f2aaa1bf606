//! What a build has asked of the machine outside its workspace, which its key cannot know beforehand.
//!
//! A key names a few stored builds. Each has a read set of questions and answers, and serves only where the answers are
//! the same. `docs/store.md` describes its lines.

mod answers;
mod compare;
mod fact;
mod places;
mod processor;
mod record;
mod reruns;
mod searches;

pub(crate) use compare::{Difference, Verdict};
pub(crate) use fact::Reach;
pub(crate) use places::Places;

use crate::host::locked;
use crate::plan::Tools;
use crate::store::Store;
use crate::watch::Question;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The hash of the files of each library from source that a build is made against. It is `None`
/// until that library has been built.
pub(crate) type BuiltAgainst = BTreeMap<String, Option<String>>;

/// One of the build's compilers. A read set names it by its role, as it may have another path on another machine.
struct Role {
    symbol: &'static str,
    program: String,
}

/// This machine as one build would find it.
pub(crate) struct Surroundings {
    pub(crate) places: Places,
    compilers: Vec<Role>,
    store: Store,
    /// Several builds of a key mostly ask the same.
    known_answers: Mutex<BTreeMap<(Question, String), String>>,
}

impl Surroundings {
    pub(crate) fn new(places: Places, tools: Option<&Tools>, store: &Store) -> Self {
        let mut compilers = Vec::new();
        if let Some(tools) = tools {
            compilers.push(Role {
                symbol: "<cc>",
                program: tools.c.program.clone(),
            });
            compilers.push(Role {
                symbol: "<c++>",
                program: tools.cxx.program.clone(),
            });
        }
        Self {
            places,
            compilers,
            store: store.clone(),
            known_answers: Mutex::default(),
        }
    }

    /// Forgets the answers, after a wait in which the machine may have changed.
    pub(crate) fn refresh(&self) {
        locked(&self.known_answers).clear();
    }
}
