//! Narrowing pkgconf's scan of all `.pc` files to those that matter.
//!
//! When a module has no `.pc` file, pkgconf reads all the others, since one of them may say that it
//! `Provides` the module. If those reads counted, installing any library would cause a rebuild. So
//! each scanned directory becomes one question about the files that have such a line.

use super::{Lookup, Thread, tidy};
use crate::host::paths;
use crate::watch::{Observed, Question};
use std::collections::BTreeMap;
use std::path::Path;

/// A directory that pkgconf has listed. The scan lasts for as long as the directory stays open.
struct DirScan {
    dir: String,
    /// The name of the directory's descriptor in `/proc`, such as `fd/3`.
    descriptor: String,
}

/// The latest scan of each pkgconf process.
#[derive(Default)]
pub(super) struct PkgconfScans(BTreeMap<Thread, DirScan>);

impl PkgconfScans {
    /// Deals with pkgconf's `lookup` if it is about a directory of `.pc` files, or is part of a
    /// scan. Returns false if the lookup must count as an ordinary one.
    pub(super) fn absorb(&mut self, lookup: &Lookup<'_>, observed: &mut Observed) -> bool {
        // With `--list-all` and the like, the output does depend on every file.
        if lookup.program.mentions("--list-") {
            return false;
        }
        let path = Path::new(&lookup.path);
        if path.is_dir() {
            if lookup.question == Question::Listing {
                self.start_scan(lookup.thread, &lookup.path);
            }
        } else if lookup.path.ends_with(".pc") {
            return self.is_scanning(lookup.thread, path);
        } else if path.exists() {
            return false;
        }
        // Whether a directory of `.pc` files exists depends on unrelated packages. This question
        // has the same answer for a missing directory as for one without providers.
        if !lookup.path.ends_with(".personality") {
            let question = (Question::Providers, tidy(&lookup.path));
            observed.questions.insert(question);
        }
        true
    }

    fn start_scan(&mut self, thread: Thread, dir: &str) {
        // pkgconf has few files open, so the directory's descriptor is a low one.
        for number in 3..64 {
            let descriptor = format!("fd/{number}");
            if thread.path_of(&descriptor).as_deref() == Some(dir) {
                let dir = dir.to_owned();
                self.0.insert(thread, DirScan { dir, descriptor });
                return;
            }
        }
    }

    /// Whether `thread` is in the middle of scanning the directory of `file`.
    fn is_scanning(&self, thread: Thread, file: &Path) -> bool {
        let Some(scan) = self.0.get(&thread) else {
            return false;
        };
        let is_still_open = thread.path_of(&scan.descriptor).as_ref() == Some(&scan.dir);
        is_still_open
            && file
                .parent()
                .is_some_and(|parent| paths::resolved(parent) == Path::new(&scan.dir))
    }
}
