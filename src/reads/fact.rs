//! The lines of a read set.

use crate::fields::Fields;
use crate::watch::{Blindness, Question};

/// The answer where there is nothing.
pub(super) const ABSENT: &str = "absent";

/// What a question is called in a read set.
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

/// One line, `QUESTION: ANSWER SUBJECT`. An answer has no space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fact<'a> {
    pub(super) question: Question,
    pub(super) answer: &'a str,
    pub(super) subject: &'a str,
}

impl<'a> Fact<'a> {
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
        let name = NAMES
            .iter()
            .find(|(question, _)| *question == self.question)
            .map(|(_, name)| name);
        if let Some(name) = name {
            read.add(name, format!("{} {}", self.answer, self.subject));
        }
    }
}

/// Whom a build may serve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Every machine on which its read set matches.
    Everyone,
    /// Nothing could watch it, for this reason. It serves its own `OUT_DIR`, and those who trust the key alone.
    Unwatched(String),
    /// It serves only its own `OUT_DIR`, for this reason.
    Private(String),
}

impl Reach {
    pub(crate) fn of(read: &Fields) -> Self {
        if let Some(reason) = read.get("private") {
            return Self::Private(reason.to_owned());
        }
        read.get("unwatched")
            .map_or(Self::Everyone, |reason| Self::Unwatched(reason.to_owned()))
    }

    pub(crate) fn with(blindness: Option<&Blindness>) -> Self {
        match blindness {
            None => Self::Everyone,
            Some(blindness @ Blindness::Unwatched(_)) => Self::Unwatched(blindness.to_string()),
            Some(blindness) => Self::Private(blindness.to_string()),
        }
    }

    pub(super) fn add_to(&self, read: &mut Fields) {
        match self {
            Self::Everyone => {}
            Self::Unwatched(reason) => read.add("unwatched", reason),
            Self::Private(reason) => read.add("private", reason),
        }
    }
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
