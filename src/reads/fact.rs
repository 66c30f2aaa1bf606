//! The *facts* of a read set, and how they are written.
//!
//! A fact is one [`Question`] that a build has asked, with its subject and the answer that the
//! builder's machine gave. `file: absent /usr/include/zstd.h` says that the build tried to open
//! that header, and that it was not there.

use crate::fields::Fields;
use crate::host::paths;
use crate::watch::Question;
use std::path::PathBuf;

/// The answer if the subject does not exist, or the search for it finds nothing.
pub(super) const ABSENT: &str = "absent";

/// The answer for a directory. If it was opened through a link, `:` and its real path follow.
pub(super) const DIRECTORY: &str = "directory";

/// What each question is called in a read set.
const NAMES: &[(Question, &str)] = &[
    (Question::Content, "file"),
    (Question::Kind, "path"),
    (Question::Link, "link"),
    (Question::Listing, "listing"),
    (Question::Tree, "tree"),
    (Question::Glob, "pattern"),
    (Question::Libraries, "libraries"),
    (Question::Packages, "packages"),
    (Question::Providers, "providers"),
    (Question::Program, "program"),
    (Question::Tool, "tool"),
    (Question::PackageOnPath, "package on path"),
    (Question::SharedLibrary, "shared library"),
    (Question::Compiler, "compiler"),
    (Question::Variable, "variable"),
];

/// One line of a read set, `QUESTION: ANSWER SUBJECT`. Only the subject may hold a space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fact<'a> {
    pub(super) question: Question,
    pub(super) answer: &'a str,
    pub(super) subject: &'a str,
}

impl<'a> Fact<'a> {
    /// The facts of a read set, without its other lines.
    pub(super) fn all_in(read: &'a Fields) -> Vec<Self> {
        let mut facts = Vec::new();
        for (name, line) in read.iter() {
            let Some((question, _)) = NAMES.iter().find(|(_, known)| *known == name) else {
                continue;
            };
            if let Some((answer, subject)) = line.split_once(' ') {
                facts.push(Self {
                    question: *question,
                    answer,
                    subject,
                });
            }
        }
        facts
    }

    pub(super) fn add_to(self, read: &mut Fields) {
        for &(question, name) in NAMES {
            if question == self.question {
                read.add(name, format!("{} {}", self.answer, self.subject));
                return;
            }
        }
    }
}

/// Writes paths as an answer. They are escaped and not hashed, so that a message can name them.
pub(super) fn one_word(found: &[PathBuf]) -> String {
    let mut texts = Vec::new();
    for path in found {
        texts.push(paths::text(path));
    }
    texts.join(",").replace('%', "%25").replace(' ', "%20")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_fact_survives_a_round_trip() {
        let mut random = testkit::Rng(23);
        for _ in 0..500 {
            let subject: String = (0..random.below(8))
                .map(|_| random.pick(&["/", " ", "\n", "\\", ": ", "é"]))
                .collect();
            let fact = Fact {
                question: random.pick(NAMES).0,
                answer: ABSENT,
                subject: &subject,
            };
            let mut read = Fields::default();
            fact.add_to(&mut read);
            assert_eq!(Fact::all_in(&Fields::parse(&read.to_string())), [fact]);
        }
    }
}
