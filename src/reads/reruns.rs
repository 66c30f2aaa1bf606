//! Having the build script run again when a read set may have stopped matching.
//!
//! Cargo's `rerun-if-changed` can watch only what exists, and Cargo reads all of a directory that
//! it watches. So Cargo gets the files that the build has read, and the quiet directories in which
//! it missed something. The rest goes to the journal, which `cargo sysforge build` checks.
//!
//! Package managers install files with old times. So Cargo also watches the system's package
//! database, conda's history, and an installation's directories and links if they hold at most
//! 5,000 entries.

use super::Surroundings;
use super::answers::{Answers, fixed_part};
use super::fact::{ABSENT, DIRECTORY, Fact};
use crate::fields::Fields;
use crate::host::{fs, paths, watches};
use crate::text::percent_decode;
use crate::watch::{NAMES_MARK, Question};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What is below these directories changes all the time, so it is not watched.
const VOLATILE_DIRS: &[&str] = &["/proc/", "/sys/", "/dev/", "/run/"];

pub(super) fn watch(here: &Surroundings, read: &Fields) {
    let mut reruns = Reruns::default();
    for fact in Fact::all_in(read) {
        let subject = &here.places.without_symbol(fact.subject);
        if !VOLATILE_DIRS.iter().any(|dir| subject.starts_with(dir)) {
            reruns.add(Fact { subject, ..fact }, &here.answers);
        }
    }
    for path in &reruns.journal_entries {
        watches::note_entry(Path::new(path));
    }
    let program_dirs = paths::existing_in("PATH");
    for dir in &reruns.searched_dirs {
        if !is_general_purpose(Path::new(dir), &program_dirs) {
            watches::watch_if_quiet(Path::new(dir));
        }
    }
}

/// The paths that Cargo cannot simply be told to watch.
#[derive(Default)]
struct Reruns {
    /// The paths whose state the journal is to record.
    journal_entries: Vec<String>,
    /// The directories in which a new entry could change an answer.
    searched_dirs: BTreeSet<String>,
}

impl Reruns {
    /// Watches the subject of `fact`, which has this machine's paths, or keeps it for later.
    fn add(&mut self, fact: Fact<'_>, answers: &Answers) {
        let subject = fact.subject;
        match fact.question {
            Question::Content | Question::Kind | Question::Link | Question::Tree => {
                self.add_path(fact);
            }
            Question::Listing | Question::Glob => {
                let dir = listed_dir(subject);
                self.searched_dirs.insert(dir.clone());
                self.journal_entries.push(dir);
            }
            Question::Libraries | Question::Packages | Question::Providers => {
                self.journal_entries.push(listed_dir(subject));
            }
            Question::Program | Question::Tool => {
                if fact.answer != ABSENT {
                    watches::note_program(subject, Path::new(&percent_decode(fact.answer)));
                }
            }
            Question::Compiler => {
                if let Some(file) = answers.compiler(subject) {
                    watches::watch_program(&file);
                }
            }
            Question::Variable => watches::watch_variable(subject),
            Question::PackageOnPath | Question::SharedLibrary => {}
        }
    }

    fn add_path(&mut self, fact: Fact<'_>) {
        let path = fact.subject;
        if fact.answer == ABSENT {
            if let Some((dir, _)) = path.rsplit_once('/') {
                self.searched_dirs.insert(dir.to_owned());
            }
            self.journal_entries.push(path.to_owned());
        } else if fact.question == Question::Tree {
            watches::watch_tree(Path::new(path));
        } else if fact.question == Question::Content && !fact.answer.starts_with(DIRECTORY) {
            watches::watch_installed(Path::new(path));
        } else if fact.answer != DIRECTORY {
            self.journal_entries.push(path.to_owned());
        }
    }
}

/// The directory at the start of a subject that may go on with a pattern or with sought names.
fn listed_dir(subject: &str) -> String {
    let pattern = subject.split(NAMES_MARK).next().unwrap_or(subject);
    paths::text(fixed_part(Path::new(pattern)))
}

/// Whether `dir` is a top-level directory, or one for programs or settings. Programs are installed
/// and settings are saved all the time, and seldom for this build.
fn is_general_purpose(dir: &Path, program_dirs: &[PathBuf]) -> bool {
    dir.components().count() <= 2
        || dir.starts_with("/etc")
        || dir.starts_with("/var/run")
        || fs::file_name(dir).starts_with('.')
        || program_dirs.iter().any(|listed| listed.starts_with(dir))
}
