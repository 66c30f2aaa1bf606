//! Directories that are elsewhere on another machine. Keys and read sets have a symbol in place of each.

use crate::fields::Fields;
use crate::host::{cargo, env, paths};
use crate::recipe::expand_paths;
use std::path::Path;

pub(super) const HOME: &str = "<home>";

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) symbol: String,
    pub(super) dir: String,
}

/// Longer directories come first, as one may lie in another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places(pub(super) Vec<Place>);

impl Places {
    /// The crate's directory, `OUT_DIR`, the home directory and those on the compiler's search paths.
    pub(crate) fn of_this_machine() -> Self {
        let mut places = Self::default();
        let own = [
            ("<crate>", Some(cargo::in_crate(Path::new("")))),
            ("<out>", cargo::out_dir().ok()),
        ];
        for (symbol, dir) in own.into_iter().chain([(HOME, paths::home_dir())]) {
            places.insert(symbol.to_owned(), &dir.unwrap_or_default());
        }
        for variable in [
            "CPATH",
            "C_INCLUDE_PATH",
            "CPLUS_INCLUDE_PATH",
            "LIBRARY_PATH",
        ] {
            for (at, dir) in
                std::env::split_paths(&env::unwatched(variable).unwrap_or_default()).enumerate()
            {
                places.add(&format!("{variable} {at}"), &dir);
            }
        }
        places
    }

    /// Adds a directory in which the build searches.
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
            // Longer directories come first, since one place may lie inside another.
            let index = self
                .0
                .partition_point(|place| place.dir.len() >= text.len());
            self.0.insert(index, Place { symbol, dir: text });
        }
    }

    /// A key's inputs with symbols. The places that they do not mention are dropped, as the build
    /// was not told about those.
    pub(crate) fn apply_to(&mut self, inputs: &Fields) -> Fields {
        let mut portable = Fields::default();
        for (name, value) in inputs.iter() {
            portable.add(
                name,
                self.with_symbols(&expand_paths(value).unwrap_or(value.to_owned())),
            );
        }
        let text = portable.to_string();
        self.0.retain(|place| text.contains(&place.symbol));
        portable
    }

    fn with_symbols(&self, text: &str) -> String {
        let is_in_name = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
        let mut text = text.to_owned();
        for place in &self.0 {
            let (mut done, mut rest) = (String::new(), text.as_str());
            while let Some((before, after)) = rest.split_once(&place.dir) {
                done += before;
                // `-I/a` starts at `/a`, and `/b/a` does not.
                let word = done
                    .rsplit(|c: char| " =,:;@\"'".contains(c))
                    .next()
                    .unwrap_or("");
                let is_whole = !word.contains(['/', '>']) && !after.starts_with(is_in_name);
                done += if is_whole { &place.symbol } else { &place.dir };
                rest = after;
            }
            text = done + rest;
        }
        text
    }

    /// The names under which a read set asks about `subject`.
    ///
    /// A build reads `HOME` unseen. So a path in the home directory that the key does not lead to counts both as it is
    /// and in the home of whoever takes the build.
    pub(super) fn names_of(&self, subject: &str) -> Vec<String> {
        let below = |dir: &str| {
            subject
                .strip_prefix(dir)
                .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        for place in &self.0 {
            if let Some(rest) = below(&place.dir) {
                return vec![format!("{}{rest}", place.symbol)];
            }
        }
        let mut names = vec![subject.to_owned()];
        names.extend(
            home()
                .and_then(|home| below(&home))
                .map(|rest| format!("{HOME}{rest}")),
        );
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
        match (subject.strip_prefix(HOME), home()) {
            (Some(rest), Some(home)) => home + rest,
            _ => subject.to_owned(),
        }
    }
}

/// `None` where it is unset or `/`, as in some containers.
fn home() -> Option<String> {
    Some(
        paths::text(&paths::home_dir()?)
            .trim_end_matches('/')
            .to_owned(),
    )
    .filter(|home| !home.is_empty())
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
