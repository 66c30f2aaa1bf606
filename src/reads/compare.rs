//! Holding a stored build's read set against this machine.

use super::fact::{ABSENT, Fact};
use super::record::FIXED;
use super::{BuiltAgainst, Surroundings, processor};
use crate::fields::Fields;
use crate::text::percent_decode;
use crate::watch::{NAMES_MARK, Question};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Matches,
    /// All matches but a library that has yet to be built.
    Undecided,
    /// What is different here.
    Differs(Difference),
}

pub(crate) type Difference = String;

impl Surroundings {
    pub(crate) fn compare(&self, read: &Fields, libraries: &BuiltAgainst) -> Verdict {
        let mut verdict = Verdict::Matches;
        for (then, name) in read.all("library").filter_map(|line| line.split_once(' ')) {
            match libraries.get(name) {
                Some(None) => verdict = Verdict::Undecided,
                Some(Some(now)) if now == then => {}
                _ => {
                    return Verdict::Differs(format!(
                        "it was built against another build of {name}"
                    ));
                }
            }
        }
        let difference = processor::difference(read)
            .or_else(|| self.other_answer(read))
            .or_else(|| self.moved_place(read));
        difference.map_or(verdict, Verdict::Differs)
    }

    fn other_answer(&self, read: &Fields) -> Option<String> {
        for fact in Fact::all_in(read) {
            let subject = self.places.without_symbol(fact.subject);
            let now = self.answer(fact.question, &subject);
            // A machine without the tool could give no other result.
            let is_spared =
                now == ABSENT && matches!(fact.question, Question::Tool | Question::Compiler);
            if now != fact.answer && !is_spared {
                return Some(self.describe(
                    Fact {
                        subject: &subject,
                        ..fact
                    },
                    &now,
                ));
            }
        }
        None
    }

    /// Says how the answer `now` differs from the one in `fact`.
    fn describe(&self, fact: Fact<'_>, now: &str) -> String {
        let Fact {
            question,
            answer: then,
            subject,
        } = fact;
        let readable = |answer: &str| {
            if answer == ABSENT {
                "nothing".to_owned()
            } else {
                percent_decode(answer)
            }
        };
        let found = |sought: String| {
            format!(
                "the search for {sought} finds {}, and found {}",
                readable(now),
                readable(then)
            )
        };
        let dir = subject
            .rsplit_once(NAMES_MARK)
            .map_or(subject, |(dir, _)| dir);
        match question {
            Question::Libraries | Question::Packages | Question::Providers => {
                let only_in = |a: &str, b: &str| {
                    let name = a
                        .split(',')
                        .find(|name| *name != ABSENT && b.split(',').all(|other| other != *name))?;
                    Some(percent_decode(name.split(':').next().unwrap_or(name)))
                };
                match (only_in(now, then), only_in(then, now)) {
                    (Some(new), Some(old)) if new == old => format!("{dir}/{new} has changed"),
                    (Some(new), _) => format!("{dir}/{new} is new"),
                    (None, old) => format!("{dir}/{} is missing", old.unwrap_or_default()),
                }
            }
            Question::Program | Question::Tool => found(format!("{subject} on PATH")),
            Question::PackageOnPath => found(format!("the package {subject} along PATH")),
            Question::SharedLibrary => found(format!("{subject} outside the system's directories")),
            Question::Compiler => format!(
                "{} has changed",
                self.compiler(subject).unwrap_or_default().display()
            ),
            Question::Variable => format!("{subject} lists other directories"),
            _ if now == ABSENT => format!("{subject} is missing"),
            _ if then == ABSENT => format!("{subject} is new"),
            Question::Listing | Question::Glob => format!("{subject} has other entries"),
            _ => format!("{subject} has changed"),
        }
    }

    fn moved_place(&self, read: &Fields) -> Option<String> {
        for (outline, line) in read.all("place").filter_map(|line| line.split_once(' ')) {
            let (symbol, then) = line.split_once('=')?;
            let Some(now) = self
                .places
                .0
                .iter()
                .find(|place| place.symbol == symbol && place.dir != then)
            else {
                continue;
            };
            if outline == FIXED {
                return Some(format!(
                    "it depends on the path {then}, which is {} here",
                    now.dir
                ));
            }
        }
        None
    }
}
