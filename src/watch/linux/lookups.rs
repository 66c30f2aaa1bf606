//! Turning what processes look up outside the workspace into the questions that count.

use super::cmake_trace::CMakeTrace;
use super::kernel::Thread;
use super::program::Program;
use crate::host::{fs, paths};
use crate::watch::tools::{self, Class, Known};
use crate::watch::{Accident, Blindness, NAMES_MARK, Observed, ProcessorUse, Question, Rules};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The devices that every machine has.
const USUAL_DEVICES: &[&str] = &[
    "null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "fd", "shm",
];

/// One lookup of a path outside the workspace.
pub(super) struct Lookup<'a> {
    pub(super) path: String,
    pub(super) question: Question,
    pub(super) thread: Thread,
    pub(super) program: &'a Program,
    /// Whether the dynamic loader makes it, and not the program's own code.
    pub(super) is_by_loader: bool,
}

pub(super) struct Lookups {
    rules: Rules,
    /// Each question about a path, with the state of the path when it was first asked.
    asked: BTreeMap<(Question, String), Option<u64>>,
    /// The lookups that have been dealt with. Most are made again by every compiler.
    handled: BTreeSet<String>,
    /// The names that CMake has sought in each directory.
    searches: BTreeMap<(Question, String), BTreeSet<String>>,
    cmake_trace: Option<CMakeTrace>,
    /// The directory that each pkg-config has last listed, with the name of its descriptor.
    scans: BTreeMap<Thread, (String, String)>,
    /// The system's directories that each make lists only to seek rules there.
    rule_dirs: BTreeSet<(Thread, PathBuf)>,
    pub(super) observed: Observed,
}

impl Lookups {
    pub(super) fn new(rules: &Rules) -> Self {
        let (asked, handled, searches, scans, rule_dirs, observed) = Default::default();
        Self {
            rules: rules.clone(),
            asked,
            handled,
            searches,
            cmake_trace: None,
            scans,
            rule_dirs,
            observed,
        }
    }

    pub(super) fn follow_cmake_trace(&mut self, trace: &Path) {
        self.cmake_trace = Some(CMakeTrace::new(trace));
    }

    /// `is_own` says whether a path leads to something that the build has made.
    pub(super) fn add(&mut self, lookup: &Lookup<'_>, is_own: &dyn Fn(&str) -> bool) {
        let Lookup {
            path,
            question,
            program,
            is_by_loader,
            ..
        } = lookup;
        let is_taken = match program.name() {
            _ if *is_by_loader && program.known.is_some() => !program.mentions(path),
            _ if program.class() == Some(Class::Launcher) => !program.mentions(path),
            "cmake" => self.add_to_cmake_search(lookup),
            "make" | "gmake" => self.is_search_for_rules(lookup),
            // A listing is kept for the imports to come.
            "python" if program.is_starting() => {
                *question != Question::Listing || is_in_python_library(path)
            }
            "pkg-config" | "pkgconf" => self.is_part_of_scan(lookup),
            _ => false,
        };
        if is_taken {
            return;
        }
        let mut occasion = String::with_capacity(path.len() + 16);
        occasion.push_str(path);
        occasion.push(char::from(*question as u8));
        occasion.push_str(if *is_by_loader {
            "loader"
        } else {
            program.name()
        });
        if self.handled.insert(occasion) && !is_own(path) {
            self.add_new(lookup);
        }
    }

    fn add_new(&mut self, lookup: &Lookup<'_>) {
        let path = tidy(&lookup.path);
        if path == "/proc/cpuinfo" && lookup.question == Question::Content {
            self.observed.processor = ProcessorUse::Described;
        }
        if path == "/proc/cpuinfo" || self.is_of_no_account(&path, lookup.program) {
            return;
        }
        if path.contains(char::REPLACEMENT_CHARACTER) {
            self.observed
                .blindness
                .get_or_insert(Blindness::NotUtf8 { path });
            return;
        }
        // The linker seeks the libraries of libraries where the loader would.
        let name = fs::file_name(Path::new(&path));
        if lookup.is_by_loader
            || (lookup.program.class() == Some(Class::Compiler) && name.contains(".so."))
        {
            if name.contains(".so") {
                self.observed
                    .questions
                    .insert((Question::SharedLibrary, name));
            }
            // That question covers LD_LIBRARY_PATH, to which Cargo adds directories of this project.
            let is_listed = self
                .rules
                .library_dirs
                .iter()
                .any(|dir| Path::new(&path).starts_with(dir));
            if Path::new(&path).is_dir() || (is_listed && !Path::new(&path).exists()) {
                return;
            }
        }
        let state = state_of(lookup.question, &path);
        self.asked.entry((lookup.question, path)).or_insert(state);
    }

    fn is_of_no_account(&self, path: &str, program: &Program) -> bool {
        if let Some(device) = path.strip_prefix("/dev/") {
            return USUAL_DEVICES.contains(&device)
                || device.starts_with("pts/")
                || device.starts_with("std");
        }
        let is_about_a_process = path.strip_prefix("/proc/").is_some_and(|rest| {
            rest.starts_with(|first: char| first.is_ascii_digit())
                || rest.starts_with("self")
                || rest.starts_with("thread-self")
        });
        is_about_a_process
            || tools::is_every_programs_file(path)
            || program.known.is_some_and(|known| known.owns(path))
            || self
                .rules
                .compiler_caches
                .iter()
                .any(|dir| Path::new(path).starts_with(dir))
            || self.is_build_tool(Path::new(path))
    }

    /// Whether a build tool or a launcher is there, or is sought there.
    fn is_build_tool(&self, path: &Path) -> bool {
        let Some(known) = Known::named(&fs::file_name(path)) else {
            return false;
        };
        let Some(dir) = path.parent() else {
            return false;
        };
        let dir_name = fs::file_name(dir);
        let is_for_programs = ["bin", "sbin", "libexec", "shims", "git-core"]
            .contains(&dir_name.as_str())
            || self.rules.program_dirs.iter().any(|listed| listed == dir)
            || dir.iter().any(|part| part == "gcc" || part == "gcc-cross");
        is_for_programs && (known.class() != Class::Compiler || tools::is_launcher(path))
    }

    /// Notes the directory if the lookup is part of a `find_library` or `find_package`, and returns whether it is.
    fn add_to_cmake_search(&mut self, lookup: &Lookup<'_>) -> bool {
        let Some(trace) = &mut self.cmake_trace else {
            return false;
        };
        if !lookup.program.mentions("--trace-format=json-v1") {
            return false;
        }
        let Some(search) = trace.current_search() else {
            return false;
        };
        let path = tidy(&lookup.path);
        let name = fs::file_name(Path::new(&path)).to_lowercase();
        // A package that has a `Find` module is not searched for.
        if search.question == Question::Packages && !name.ends_with(".cmake") {
            self.observed.questions.extend(
                search
                    .names
                    .iter()
                    .map(|name| (Question::PackageOnPath, name.clone())),
            );
        }
        let is_plain_question = match Path::new(&path).metadata() {
            Ok(metadata) => !metadata.is_dir(),
            // Where `lib64` is missing, CMake does not try what could be below it.
            Err(_) => name.ends_with(".cmake") || name.ends_with(".cps") || name == "lib64",
        };
        // What is below a package's own directory is not where the other machine's packages are.
        let is_packages_own = search.question == Question::Packages
            && path
                .to_lowercase()
                .split('/')
                .any(|part| search.names.iter().any(|name| part.starts_with(name)));
        if is_plain_question || is_packages_own || tools::is_every_programs_file(&path) {
            return false;
        }
        self.searches
            .entry((search.question, path))
            .or_default()
            .extend(search.names.iter().cloned());
        true
    }

    /// make lists the directory of each header in a dependency file, to see whether a rule could make that header anew.
    /// None could in the system's directories, where the build cannot write.
    fn is_search_for_rules(&mut self, lookup: &Lookup<'_>) -> bool {
        let path = Path::new(&lookup.path);
        if lookup.question == Question::Listing {
            return self.rule_dirs.contains(&(lookup.thread, path.to_owned()));
        }
        if lookup.question == Question::Kind
            && paths::is_packaged(path)
            && self.has_read(&lookup.path)
        {
            self.rule_dirs.extend(
                path.parent()
                    .map(|dir| (lookup.thread, paths::resolved(dir))),
            );
        }
        false
    }

    /// When a module has no `.pc` file, pkgconf reads all the others, as one of them may provide it.
    fn is_part_of_scan(&mut self, lookup: &Lookup<'_>) -> bool {
        let Lookup {
            path,
            thread,
            program,
            ..
        } = lookup;
        if program.mentions("--list-") {
            return false;
        }
        if Path::new(path).is_dir() {
            let descriptors = (3..64).map(|number| format!("fd/{number}"));
            if lookup.question == Question::Listing
                && let Some(descriptor) = descriptors
                    .into_iter()
                    .find(|name| thread.path_of(name).as_ref() == Some(path))
            {
                self.scans.insert(*thread, (path.clone(), descriptor));
            }
        } else if path.ends_with(".pc") {
            let Some((dir, descriptor)) = self.scans.get(thread) else {
                return false;
            };
            let is_still_listing = thread.path_of(descriptor).as_ref() == Some(dir);
            return is_still_listing
                && Path::new(path)
                    .parent()
                    .is_some_and(|parent| paths::resolved(parent) == Path::new(dir));
        } else if Path::new(path).exists() {
            return false;
        }
        // Whether such a directory exists depends on unrelated packages.
        if !path.ends_with(".personality") {
            self.observed
                .questions
                .insert((Question::Providers, tidy(path)));
        }
        true
    }

    /// Drops the questions about what the build has made itself, and checks that nothing else has changed meanwhile.
    pub(super) fn finish(&mut self, is_own: &dyn Fn(&str) -> bool) -> Observed {
        let mut observed = std::mem::take(&mut self.observed);
        for ((question, path), first_state) in std::mem::take(&mut self.asked) {
            if is_own(&path) {
                continue;
            }
            if state_of(question, &path) != first_state {
                observed
                    .accident
                    .get_or_insert(Accident::Changed { path: path.clone() });
            }
            observed.questions.insert((question, path));
        }
        for ((question, dir), names) in std::mem::take(&mut self.searches) {
            let names: Vec<String> = names.into_iter().collect();
            observed
                .questions
                .insert((question, format!("{dir}{NAMES_MARK}{}", names.join("/"))));
        }
        observed
    }

    /// Whether the content of a file at `path` has been read.
    pub(super) fn has_read(&self, path: &str) -> bool {
        matches!(
            self.asked.get(&(Question::Content, tidy(path))),
            Some(Some(_))
        ) && Path::new(path).is_file()
    }
}

fn is_in_python_library(path: &str) -> bool {
    path.contains("/lib/python") || path.contains("/lib64/python")
}

/// The path without `.`, doubled slashes and a last slash. What `..` means depends on links, so it stays.
pub(super) fn tidy(path: &str) -> String {
    paths::text(&Path::new(path).components().collect::<PathBuf>())
}

/// A number that differs once the answer to `question` may. `None` if there is nothing at `path`.
fn state_of(question: Question, path: &str) -> Option<u64> {
    let metadata: Metadata = if question == Question::Link {
        Path::new(path).symlink_metadata()
    } else {
        Path::new(path).metadata()
    }
    .ok()?;
    if path.starts_with("/proc/") || path.starts_with("/sys/") || path.starts_with("/dev/") {
        // The kernel makes these up, with their times, whenever they are asked for.
        return Some(0);
    }
    Some(if metadata.is_dir() && question != Question::Listing {
        metadata.ino()
    } else {
        fs::version(&metadata)
    })
}
