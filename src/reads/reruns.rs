//! Having the build script run again when a read set no longer matches.
//!
//! Cargo can watch only what exists, and reads all of a directory that it watches. The rest goes to the journal, which
//! `cargo sysforge build` checks.

use super::Surroundings;
use super::answers::{DIRECTORY, fixed_part};
use super::fact::{ABSENT, Fact};
use crate::fields::Fields;
use crate::host::{paths, watches};
use crate::text::percent_decode;
use crate::watch::{NAMES_MARK, Question};
use std::collections::BTreeSet;
use std::path::Path;

/// What is below these changes while the machine runs.
const RESTLESS_DIRS: &[&str] = &["/proc/", "/sys/", "/dev/", "/run/"];

impl Surroundings {
    pub(crate) fn watch(&self, read: &Fields) {
        let (mut entries, mut searched) = (Vec::new(), BTreeSet::new());
        for Fact {
            question,
            answer,
            subject,
        } in Fact::all_in(read)
        {
            let subject = self.places.without_symbol(subject);
            if RESTLESS_DIRS.iter().any(|dir| subject.starts_with(dir)) {
                continue;
            }
            match question {
                Question::Compiler => self
                    .compiler(&subject)
                    .iter()
                    .for_each(|file| watches::watch_program(file)),
                Question::Program | Question::Tool if answer != ABSENT => {
                    watches::note_program(&subject, Path::new(&percent_decode(answer)));
                }
                Question::Variable => watches::watch_variable(&subject),
                Question::Program
                | Question::Tool
                | Question::PackageOnPath
                | Question::SharedLibrary => {}
                Question::Tree if answer != ABSENT => watches::watch_tree(Path::new(&subject)),
                Question::Content | Question::Kind | Question::Link | Question::Tree
                    if answer == ABSENT =>
                {
                    searched.extend(subject.rsplit_once('/').map(|(dir, _)| dir.to_owned()));
                    entries.push(subject);
                }
                Question::Content if !answer.starts_with(DIRECTORY) => {
                    watches::watch_installed(Path::new(&subject))
                }
                Question::Content | Question::Kind | Question::Link if answer == DIRECTORY => {}
                Question::Content | Question::Kind | Question::Link | Question::Tree => {
                    entries.push(subject)
                }
                Question::Listing
                | Question::Glob
                | Question::Libraries
                | Question::Packages
                | Question::Providers => {
                    let dir = subject.split(NAMES_MARK).next().unwrap_or(&subject);
                    let dir = paths::text(fixed_part(Path::new(dir)));
                    if matches!(question, Question::Listing | Question::Glob) {
                        searched.insert(dir.clone());
                    }
                    entries.push(dir);
                }
            }
        }
        for path in entries {
            watches::note_entry(Path::new(&path));
        }
        let program_dirs = paths::existing_in("PATH");
        for dir in searched.iter().map(Path::new) {
            // Programs are installed and settings are saved all the time, and seldom for this build.
            let is_general = dir.components().count() <= 2
                || dir.starts_with("/etc")
                || dir.starts_with("/var/run");
            let is_hidden = crate::host::fs::file_name(dir).starts_with('.');
            if !is_general
                && !is_hidden
                && !program_dirs.iter().any(|listed| listed.starts_with(dir))
            {
                watches::watch_if_quiet(dir);
            }
        }
    }
}
