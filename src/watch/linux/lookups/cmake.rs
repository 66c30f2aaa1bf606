//! Narrowing CMake's searches to the names that it seeks.
//!
//! `find_library` and `find_package` list directories such as `/usr/lib`, which are alike on no two
//! machines. While one of these commands runs, a lookup of a directory becomes the question which
//! of its entries could be meant by the sought names.

use super::cmake_trace::{CMakeSearch, CMakeTrace};
use super::{Lookup, tidy};
use crate::host::fs;
use crate::watch::{NAMES_MARK, Observed, Question, tools};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The searches that CMake has made in one build.
#[derive(Default)]
pub(super) struct CMakeSearches {
    trace: Option<CMakeTrace>,
    /// For each kind of search and each directory, the names that were sought there.
    sought: BTreeMap<(Question, String), BTreeSet<String>>,
}

impl CMakeSearches {
    pub(super) fn follow_trace(&mut self, trace: &Path) {
        self.trace = Some(CMakeTrace::new(trace));
    }

    /// Notes the directory if CMake's `lookup` is part of a search. Returns false if the lookup
    /// must count as an ordinary one.
    pub(super) fn absorb(&mut self, lookup: &Lookup<'_>, observed: &mut Observed) -> bool {
        let Some(trace) = &mut self.trace else {
            return false;
        };
        // The trace says nothing about the other runs of CMake that the project starts.
        if !lookup.program.mentions("--trace-format=json-v1") {
            return false;
        }
        let Some(search) = trace.current_search() else {
            return false;
        };
        let path = tidy(&lookup.path);
        let file_name = fs::file_name(Path::new(&path)).to_lowercase();
        // `find_package` first looks for a module `FindNAME.cmake`. Only a lookup of something else
        // shows that it searches the installations, which include those on `PATH`.
        if search.question == Question::Packages && !file_name.ends_with(".cmake") {
            for name in &search.names {
                let question = (Question::PackageOnPath, name.clone());
                observed.questions.insert(question);
            }
        }
        if !is_searched_dir(&path, &file_name)
            || is_in_packages_own_dir(&path, search)
            || tools::is_every_programs_file(&path)
        {
            return false;
        }
        let sought = self.sought.entry((search.question, path)).or_default();
        for name in &search.names {
            sought.insert(name.clone());
        }
        true
    }

    /// Adds one question for each kind of search in each directory.
    pub(super) fn finish(&mut self, observed: &mut Observed) {
        for ((question, dir), names) in std::mem::take(&mut self.sought) {
            let names: Vec<String> = names.into_iter().collect();
            let subject = format!("{dir}{NAMES_MARK}{}", names.join("/"));
            observed.questions.insert((question, subject));
        }
    }
}

/// Whether `path` is a directory to search in, or would be one if it existed.
fn is_searched_dir(path: &str, file_name: &str) -> bool {
    match Path::new(path).metadata() {
        Ok(metadata) => metadata.is_dir(),
        // A missing `lib64` must stay missing, since CMake has not tried what could be below it.
        Err(_) => {
            !file_name.ends_with(".cmake") && !file_name.ends_with(".cps") && file_name != "lib64"
        }
    }
}

/// Whether `path` leads through a directory that is named after the sought package. Unrelated
/// packages put nothing there, so all of such a directory can count.
fn is_in_packages_own_dir(path: &str, search: &CMakeSearch) -> bool {
    if search.question != Question::Packages {
        return false;
    }
    for part in path.to_lowercase().split('/') {
        if search.names.iter().any(|name| part.starts_with(name)) {
            return true;
        }
    }
    false
}
