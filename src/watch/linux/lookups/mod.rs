//! Turning what a build looks up outside its workspace into the questions of its read set.
//!
//! Most lookups simply become a question about their path. There are three exceptions:
//!
//! - What the build has made itself is no input, and is left out.
//! - Build tools, their own files and what every program reads do not count. [`tools`] lists them.
//! - Some tools read far more than their result depends on, such as all the names in `/usr/lib`.
//!   Their lookups are left out or replaced by narrower questions, here and in [`cmake`] and
//!   [`pkgconf`]. Otherwise installing any package would cause a rebuild.

mod cmake;
mod cmake_trace;
mod pkgconf;

use super::boundary::tidy;
use super::confinement::Confinement;
use super::kernel::Thread;
use super::program::Program;
use crate::host::{fs, paths};
use crate::watch::tools::{self, Class, Known};
use crate::watch::{Accident, Blindness, Observed, ProcessorUse, Question, Rules};
use cmake::CMakeSearches;
use pkgconf::PkgconfScans;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The devices that every machine has.
const USUAL_DEVICES: &[&str] = &[
    "null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "fd", "shm",
];

/// The names of directories that hold programs, whether or not they are on `PATH`.
const PROGRAM_DIR_NAMES: &[&str] = &["bin", "sbin", "libexec", "shims", "git-core"];

/// One lookup of a path outside the workspace.
pub(super) struct Lookup<'a> {
    /// The path is absolute, but may hold `.`, `..` and doubled slashes.
    pub(super) path: String,
    pub(super) question: Question,
    pub(super) thread: Thread,
    pub(super) program: &'a Program,
    /// Whether the dynamic loader makes the lookup, and not the program's own code.
    pub(super) is_by_loader: bool,
}

impl Lookup<'_> {
    /// A text that is the same for two lookups if they are judged alike. One string is quicker to
    /// compare than a tuple in unoptimised code.
    fn signature(&self) -> String {
        let mut signature = String::with_capacity(self.path.len() + 16);
        signature.push_str(&self.path);
        signature.push(char::from(self.question as u8));
        if self.is_by_loader {
            signature.push_str("loader");
        } else {
            signature.push_str(self.program.name());
        }
        signature
    }
}

/// The lookups of one build so far.
#[derive(Default)]
pub(super) struct Lookups {
    rules: Rules,
    /// Each question about a path, with the [`state_of`] the path when it was first asked.
    asked: BTreeMap<(Question, String), Option<u64>>,
    /// The signatures of the lookups that have been judged. Every compile repeats most of them.
    judged: BTreeSet<String>,
    cmake: CMakeSearches,
    pkgconf: PkgconfScans,
    /// For each running make, the system's directories that it lists only to seek rules there.
    make_rule_dirs: BTreeSet<(Thread, PathBuf)>,
    /// What is known so far. The questions in `asked` and `cmake` are added at the end.
    pub(super) observed: Observed,
}

impl Lookups {
    pub(super) fn new(rules: &Rules) -> Self {
        Self {
            rules: rules.clone(),
            ..Self::default()
        }
    }

    pub(super) fn follow_cmake_trace(&mut self, trace: &Path) {
        self.cmake.follow_trace(trace);
    }

    /// Adds the question that `lookup` stands for, if it counts.
    pub(super) fn add(&mut self, lookup: &Lookup<'_>, confinement: &Confinement) {
        if self.absorb_habit_of_tool(lookup) {
            return;
        }
        if self.judged.insert(lookup.signature()) && !confinement.is_own(&lookup.path) {
            self.add_new(lookup);
        }
    }

    /// Deals with a lookup that a known program makes out of habit, and whose exact result does not
    /// matter to the build. Returns false if `lookup` is an ordinary one.
    fn absorb_habit_of_tool(&mut self, lookup: &Lookup<'_>) -> bool {
        let program = lookup.program;
        let Some(known) = program.known else {
            return false;
        };
        // A known program's shared libraries do not count, and neither does a launcher's cache. A
        // file that the command line names does, such as a plugin or a source.
        if lookup.is_by_loader || matches!(known.class(), Class::Launcher) {
            return !program.mentions(&lookup.path);
        }
        match known.name {
            "cmake" => self.cmake.absorb(lookup, &mut self.observed),
            "make" | "gmake" => self.absorb_search_for_rules(lookup),
            "pkg-config" | "pkgconf" => self.pkgconf.absorb(lookup, &mut self.observed),
            // Python's start does not count. But Python caches the directories that it lists then,
            // and uses them for the script's imports, so a listing outside its library does count.
            "python" if program.is_starting() => {
                lookup.question != Question::Listing || is_in_python_library(&lookup.path)
            }
            _ => false,
        }
    }

    /// Returns whether `lookup` is make's listing of a directory of system headers.
    ///
    /// make examines each header in a dependency file, and then lists the header's directory to see
    /// whether a rule could make the header anew. No rule could in the system's directories, where
    /// the build cannot write.
    fn absorb_search_for_rules(&mut self, lookup: &Lookup<'_>) -> bool {
        let path = Path::new(&lookup.path);
        if lookup.question == Question::Listing {
            let listed = (lookup.thread, path.to_owned());
            return self.make_rule_dirs.contains(&listed);
        }
        if lookup.question == Question::Kind
            && paths::is_packaged(path)
            && self.has_read(&lookup.path)
            && let Some(dir) = path.parent()
        {
            self.make_rule_dirs
                .insert((lookup.thread, paths::resolved(dir)));
        }
        false
    }

    /// Judges a lookup that has not been seen before, of something that the build has not made.
    fn add_new(&mut self, lookup: &Lookup<'_>) {
        let path = tidy(&lookup.path);
        // This file has the current clock rates, so only some of its lines can be compared.
        if path == "/proc/cpuinfo" {
            if lookup.question == Question::Content {
                self.observed.processor = ProcessorUse::Described;
            }
            return;
        }
        if self.does_not_count(&path, lookup.program) {
            return;
        }
        if path.contains(char::REPLACEMENT_CHARACTER) {
            self.observed
                .blindness
                .get_or_insert(Blindness::NotUtf8 { path });
            return;
        }
        if self.absorb_search_for_shared_library(lookup, &path) {
            return;
        }
        let state = state_of(lookup.question, &path);
        self.asked.entry((lookup.question, path)).or_insert(state);
    }

    /// If `lookup` is part of a search for a shared library, adds a question about the library's
    /// name. Returns whether that makes a question about the tidy `path` needless.
    fn absorb_search_for_shared_library(&mut self, lookup: &Lookup<'_>, path: &str) -> bool {
        let path = Path::new(path);
        let name = fs::file_name(path);
        // A linker seeks the libraries that other libraries need where the loader would.
        let is_search = lookup.is_by_loader
            || (lookup.program.class() == Some(Class::Compiler) && name.contains(".so."));
        if !is_search {
            return false;
        }
        if name.contains(".so") {
            self.observed
                .questions
                .insert((Question::SharedLibrary, name));
        }
        // The question about the name covers the misses along `LD_LIBRARY_PATH`. Their paths would
        // tie the build to this project, since Cargo adds the project's directories to that list.
        path.is_dir() || (is_below_any(path, &self.rules.library_dirs) && !path.exists())
    }

    fn does_not_count(&self, path: &str, program: &Program) -> bool {
        if let Some(device) = path.strip_prefix("/dev/") {
            return USUAL_DEVICES.contains(&device)
                || device.starts_with("pts/")
                || device.starts_with("std");
        }
        is_about_a_process(path)
            || tools::is_every_programs_file(path)
            || program.owns(path)
            || is_below_any(Path::new(path), &self.rules.compiler_caches)
            || self.is_build_tool(Path::new(path))
    }

    /// Whether `path` is where a build tool or a launcher is installed, or is sought.
    fn is_build_tool(&self, path: &Path) -> bool {
        let Some(known) = Known::named(&fs::file_name(path)) else {
            return false;
        };
        let Some(dir) = path.parent() else {
            return false;
        };
        // Elsewhere, a file called `test` or `install` could be anything.
        let is_program_dir = PROGRAM_DIR_NAMES.contains(&fs::file_name(dir).as_str())
            || self.rules.program_dirs.iter().any(|listed| listed == dir)
            || dir.iter().any(|part| part == "gcc" || part == "gcc-cross");
        is_program_dir && (known.class() != Class::Compiler || tools::is_launcher(path))
    }

    /// Whether the build has read the content of a file at `path`.
    pub(super) fn has_read(&self, path: &str) -> bool {
        let first_state = self.asked.get(&(Question::Content, tidy(path)));
        matches!(first_state, Some(Some(_))) && Path::new(path).is_file()
    }

    /// Returns all that was observed. A path that the build has written since it looked it up is
    /// left out. Any other path that has changed meanwhile is an accident.
    pub(super) fn finish(&mut self, confinement: &Confinement) -> Observed {
        let mut observed = std::mem::take(&mut self.observed);
        for ((question, path), first_state) in std::mem::take(&mut self.asked) {
            if confinement.is_own(&path) {
                continue;
            }
            if state_of(question, &path) != first_state {
                observed
                    .accident
                    .get_or_insert(Accident::Changed { path: path.clone() });
            }
            observed.questions.insert((question, path));
        }
        self.cmake.finish(&mut observed);
        observed
    }
}

fn is_below_any(path: &Path, dirs: &[PathBuf]) -> bool {
    dirs.iter().any(|dir| path.starts_with(dir))
}

/// Whether `path` is in the directory that `/proc` has for some process.
fn is_about_a_process(path: &str) -> bool {
    let Some(rest) = path.strip_prefix("/proc/") else {
        return false;
    };
    rest.starts_with(|first: char| first.is_ascii_digit())
        || rest.starts_with("self")
        || rest.starts_with("thread-self")
}

fn is_in_python_library(path: &str) -> bool {
    path.contains("/lib/python") || path.contains("/lib64/python")
}

/// A number that changes whenever the answer to `question` may have changed, and that is much
/// cheaper than the answer. Returns `None` if there is nothing at `path`.
fn state_of(question: Question, path: &str) -> Option<u64> {
    let metadata = if question == Question::Link {
        Path::new(path).symlink_metadata().ok()?
    } else {
        Path::new(path).metadata().ok()?
    };
    if path.starts_with("/proc/") || path.starts_with("/sys/") || path.starts_with("/dev/") {
        // The kernel makes these files up, with their times, whenever they are asked for.
        Some(0)
    } else if metadata.is_dir() && question != Question::Listing {
        // A directory's times change with its entries, which matter only to a listing.
        Some(metadata.ino())
    } else {
        Some(fs::version(&metadata))
    }
}
