//! Holding a stored build's read set against this machine.

use super::record::{FIXED, UNSETTLED};
use super::{BuiltAgainst, Surroundings};
use crate::fields::Fields;
use crate::host::cargo;
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Matches,
    /// All matches but a library that has yet to be built.
    Undecided,
    /// What is different here.
    Differs(String),
}

/// The hash and the name in each line of one kind.
fn lines<'a>(read: &'a Fields, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    read.all(kind).filter_map(|line| line.split_once(' '))
}

impl Surroundings {
    pub(crate) fn compare(&self, read: &Fields, libraries: &BuiltAgainst) -> Verdict {
        let mut verdict = Verdict::Matches;
        for (then, name) in lines(read, "library") {
            match libraries.get(name) {
                Some(None) => verdict = Verdict::Undecided,
                Some(Some(now)) if now == then => {}
                _ => return Verdict::Differs(format!("it was built against another build of {name}")),
            }
        }
        if let Some((_, flag)) = lines(read, "processor").find(|(then, flag)| *then != self.processor(flag)) {
            return Verdict::Differs(format!("its build used {flag} on another kind of processor"));
        }
        let difference = self.changed_file(read).or_else(|| self.new_header(read)).or_else(|| self.moved_place(read));
        difference.map_or(verdict, Verdict::Differs)
    }

    /// The programs and files of a read set on this machine, each with the hash that it had.
    fn paths<'a>(&self, read: &'a Fields) -> Vec<(&'a str, PathBuf)> {
        // A compiler that is not here would give no other result.
        let programs = lines(read, "program").filter_map(|(then, name)| Some((then, self.program(name)?)));
        programs.chain(lines(read, "file").map(|(then, name)| (then, self.places.path_of(name)))).collect()
    }

    fn include_dirs(&self, read: &Fields) -> BTreeSet<PathBuf> {
        read.all("include dir").map(|name| self.places.path_of(name)).collect()
    }

    fn changed_file(&self, read: &Fields) -> Option<String> {
        self.paths(read).into_iter().find_map(|(then, path)| match self.content(&path) {
            Some(now) if now == then => None,
            Some(_) if then == UNSETTLED => Some(format!("{} changed while it was being built", path.display())),
            Some(_) => Some(format!("{} has changed", path.display())),
            None => Some(format!("{} is missing", path.display())),
        })
    }

    fn new_header(&self, read: &Fields) -> Option<String> {
        let files = lines(read, "file").map(|(_, name)| self.places.path_of(name)).collect();
        let known: BTreeSet<PathBuf> = read.all("namesake").map(|name| self.places.path_of(name)).collect();
        let new = namesakes(&files, &self.include_dirs(read)).into_iter().find(|file| !known.contains(file))?;
        Some(format!("{} is new, and may hide a header that was read", new.display()))
    }

    fn moved_place(&self, read: &Fields) -> Option<String> {
        for (outline, line) in lines(read, "place") {
            let (symbol, then) = line.split_once('=')?;
            let Some(now) = self.places.0.iter().find(|place| place.symbol == symbol && place.dir != then) else {
                continue;
            };
            if outline == FIXED {
                return Some(format!("it depends on the path {then}, which is {} here", now.dir));
            }
            if outline != now.outline() {
                return Some(format!("{} holds other files than {then} did", now.dir));
            }
        }
        None
    }

    /// Has Cargo run the script again when any of it changes.
    pub(crate) fn watch(&self, read: &Fields) {
        for program in lines(read, "program").filter_map(|(_, name)| self.program(name)) {
            cargo::watch_program(&program);
        }
        for (_, name) in lines(read, "file") {
            cargo::watch_installed(&self.places.path_of(name));
        }
        self.include_dirs(read).iter().for_each(|dir| cargo::watch_if_quiet(dir));
    }
}

/// The files that an `#include` for one of `files` could find in another of the folders.
pub(super) fn namesakes(files: &BTreeSet<PathBuf>, include_dirs: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    // Paths are slow to compare in a build script, which is not optimised, and text is not.
    let dirs: Vec<String> = include_dirs.iter().map(|dir| crate::host::paths::text(&dir.join(""))).collect();
    let files: BTreeSet<String> = files.iter().map(|file| crate::host::paths::text(file)).collect();
    let mut found = BTreeSet::new();
    for file in &files {
        for name in dirs.iter().filter_map(|dir| file.strip_prefix(dir)) {
            let others = dirs.iter().map(|dir| format!("{dir}{name}")).filter(|other| !files.contains(other));
            found.extend(others.map(PathBuf::from).filter(|other| other.is_file()));
        }
    }
    found
}
