//! A *place* is a directory that has the same purpose on every machine, but not the same path.
//!
//! The crate's directory and `OUT_DIR` are places, and so is the directory of an installed
//! dependency. Keys and read sets write a symbol such as `<crate>` for each, so that machines can
//! share builds. A read set also says which path each symbol stood for, and whether the build is
//! [`FIXED`] to that path or [`MOVABLE`].

use crate::fields::Fields;
use crate::host::{cargo, env, paths};
use crate::recipe::expand_paths;
use std::path::Path;

/// The symbol of the home directory.
pub(super) const HOME: &str = "<home>";

/// The state of a place whose very path the build depends on.
pub(super) const FIXED: &str = "fixed";
/// The state of a place that may have any path, as long as the facts about its content hold.
pub(super) const MOVABLE: &str = "movable";

/// The variables that add directories to a compiler's search paths.
const SEARCH_VARIABLES: &[&str] = &[
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
];

#[derive(Clone, Debug)]
pub(super) struct Place {
    /// A name in angle brackets.
    pub(super) symbol: String,
    /// The path on this machine, without a slash at its end.
    pub(super) dir: String,
}

/// The places of one build. Longer paths come first, since one place may lie inside another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places(Vec<Place>);

impl Places {
    /// The places that any build may have: the crate's directory, `OUT_DIR`, the home directory and
    /// the directories that variables add to the compiler's search paths.
    pub(crate) fn of_this_machine() -> Self {
        let mut places = Self::default();
        places.add("crate", &cargo::in_crate(Path::new("")));
        if let Ok(dir) = cargo::out_dir() {
            places.add("out", &dir);
        }
        if let Some(dir) = paths::home_dir() {
            places.insert(HOME.to_owned(), &dir);
        }
        for variable in SEARCH_VARIABLES {
            let list = env::unwatched(variable).unwrap_or_default();
            for (index, dir) in std::env::split_paths(&list).enumerate() {
                places.add(&format!("{variable} {index}"), &dir);
            }
        }
        places
    }

    /// Makes `dir` a place with the symbol `<name>`, unless it is a place already, is missing, or
    /// belongs to the system.
    pub(crate) fn add(&mut self, name: &str, dir: &Path) {
        self.insert(format!("<{name}>"), dir);
    }

    fn insert(&mut self, symbol: String, dir: &Path) {
        let text = paths::text(dir).trim_end_matches('/').to_owned();
        let is_new = self.0.iter().all(|place| place.dir != text);
        if is_new
            && dir.is_absolute()
            && dir.is_dir()
            && !paths::is_default_dir(dir)
            && !paths::is_packaged(dir)
        {
            let index = self
                .0
                .partition_point(|place| place.dir.len() >= text.len());
            self.0.insert(index, Place { symbol, dir: text });
        }
    }

    pub(super) fn all(&self) -> &[Place] {
        &self.0
    }

    /// Returns a key's inputs with symbols for the places. The places that the inputs do not
    /// mention are dropped from `self`, since the build is not told about them.
    pub(crate) fn apply_to(&mut self, inputs: &Fields) -> Fields {
        let mut portable = Fields::default();
        for (name, value) in inputs.iter() {
            let expanded = expand_paths(value).unwrap_or(value.to_owned());
            portable.add(name, self.with_symbols(&expanded));
        }
        let text = portable.to_string();
        self.0.retain(|place| text.contains(&place.symbol));
        portable
    }

    fn with_symbols(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for place in &self.0 {
            text = place.with_symbol(&text);
        }
        text
    }

    /// The subjects under which a read set asks about `subject`, which has this machine's paths.
    ///
    /// A path in a place gets the place's symbol. Any other path in the home directory is asked
    /// about twice: as it is, and in the home of whoever takes the build. The watcher cannot see
    /// whether the build got that path from `HOME` or from somewhere else.
    pub(super) fn names_of(&self, subject: &str) -> Vec<String> {
        for place in &self.0 {
            if let Some(rest) = strip_dir(subject, &place.dir) {
                return vec![format!("{}{rest}", place.symbol)];
            }
        }
        let mut names = vec![subject.to_owned()];
        if let Some(home) = home()
            && let Some(rest) = strip_dir(subject, &home)
        {
            names.push(format!("{HOME}{rest}"));
        }
        names
    }

    /// What a subject in a read set stands for on this machine.
    pub(super) fn without_symbol(&self, subject: &str) -> String {
        if !subject.starts_with('<') {
            return subject.to_owned();
        }
        for place in &self.0 {
            if let Some(rest) = subject.strip_prefix(&place.symbol) {
                return format!("{}{rest}", place.dir);
            }
        }
        if let Some(rest) = subject.strip_prefix(HOME)
            && let Some(home) = home()
        {
            return home + rest;
        }
        subject.to_owned()
    }
}

impl Place {
    /// Puts the symbol wherever a path in `text` starts with this directory. For the directory
    /// `/a`, that is so in `-I/a/x`, and not in `/b/a`, `<out>/a` or `/ab`.
    fn with_symbol(&self, text: &str) -> String {
        let mut done = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(&self.dir) {
            done += before;
            let start_of_word = done.rsplit(separates_words).next().unwrap_or("");
            if start_of_word.contains(['/', '>']) || after.starts_with(continues_name) {
                done += &self.dir;
            } else {
                done += &self.symbol;
            }
            rest = after;
        }
        done + rest
    }
}

fn separates_words(character: char) -> bool {
    " =,:;@\"'".contains(character)
}

fn continues_name(character: char) -> bool {
    character.is_alphanumeric() || "_-.+".contains(character)
}

/// What follows `dir` in `path`, if `path` is that directory or lies below it.
fn strip_dir<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(dir)?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

/// The home directory. Returns `None` if it is unset or `/`, as in some containers.
fn home() -> Option<String> {
    let text = paths::text(&paths::home_dir()?);
    match text.trim_end_matches('/') {
        "" => None,
        home => Some(home.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_directory_becomes_its_symbol() {
        let place = |symbol: &str, dir: &str| Place {
            symbol: symbol.into(),
            dir: dir.into(),
        };
        let places = Places(vec![place("<out>", "/a/out"), place("<crate>", "/a")]);
        assert_eq!(
            places.with_symbols("-I/a/x P=/a:/a/out/a /ab /b/a /a.d"),
            "-I<crate>/x P=<crate>:<out>/a /ab /b/a /a.d"
        );
        assert_eq!(places.names_of("/a/out/../x.h"), ["<out>/../x.h"]);
        assert_eq!(places.without_symbol("<out>/../x.h"), "/a/out/../x.h");
    }
}
