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
//! that differ between machines (*places*) and for the compilers (*roles*).
//!
//! The places are the crate's directory, `OUT_DIR`, the home directory, an installed dependency's,
//! and those in `CPATH`, `C_INCLUDE_PATH`, `CPLUS_INCLUDE_PATH` and `LIBRARY_PATH`. If the
//! installed files mention such a path, or the build left the directory through `..` or a link, the
//! place is `fixed` and not `movable`, and the build is reused only with that very path.
//!
//! # The lines of `read.txt`
//!
//! Most are `QUESTION: ANSWER SUBJECT`. The answer is `absent` where there is nothing.
//!
//! | Question | Subject | Answer |
//! |---|---|---|
//! | `file` | a path that was opened or run | its hash, or `directory` with its real path if that differs |
//! | `path` | a path that was only examined | `directory`, `executable`, `special`, or a file's size |
//! | `link` | the same, without following a link | the link's target, or as for `path` |
//! | `listing`, `pattern` | a directory, or a pattern of the recipe's | a hash of the names |
//! | `tree` | a path that the recipe names, where nothing can watch | a hash of all that is there |
//! | `libraries`, `packages` | `DIRECTORY//NAME/NAME`, as CMake 3.17 or later searched it | the entries that could be meant |
//! | `providers` | a directory whose `.pc` files pkgconf has all read | those with a `Provides` line |
//! | `program`, `tool` | a name | where `PATH` leads. A `tool` that this machine lacks is not compared |
//! | `package on path` | a CMake package | the installations on `PATH` that may have it |
//! | `shared library` | a file's name | where the loader finds it outside the system's directories |
//! | `compiler` | `<cc>` or `<c++>` | the hash of the target's compiler, wherever it is installed |
//! | `variable` | `PYTHONPATH`, `PYTHONHOME` or `PERL5LIB` | a hash of its directories |
//!
//! | Other line | Records |
//! |---|---|
//! | `library: HASH NAME` | the files of a dependency that was built from source |
//! | `instructions: NAME…`, `processor: HASH` | what a processor must be able to do, and which kind it must be |
//! | `place: STATE SYMBOL=PATH` | the path that a symbol stood for |
//! | `unwatched: REASON`, `private: REASON` | why the build is kept in `OUT_DIR/sysforge/store`. `SYSFORGE_TRUST_KEY` lifts the first |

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
