//! Deciding whether a stored build's read set matches this machine.
//!
//! The dependencies, the processor, the facts and the places are compared in that order, and the
//! first difference is reported. Throughout, `then` is what the read set says, and `now` is what
//! this machine says. The parent module explains the terms.

use super::answers::Answers;
use super::difference::{Difference, Sought};
use super::fact::{ABSENT, Fact};
use super::places::{FIXED, Places};
use super::{BuiltAgainst, Surroundings, processor};
use crate::fields::Fields;
use crate::text::percent_decode;
use crate::watch::{NAMES_MARK, Question};

/// The result of comparing a read set with this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Matches,
    /// Everything matches so far, but a dependency has yet to be built before it can be compared.
    Undecided,
    Differs(Difference),
}

pub(super) fn verdict(here: &Surroundings, read: &Fields, libraries: &BuiltAgainst) -> Verdict {
    let mut verdict = Verdict::Matches;
    for line in read.all("library") {
        // The line is `HASH NAME`. A malformed one names no dependency, and so differs.
        let (then, name) = line.split_once(' ').unwrap_or_default();
        match libraries.get(name) {
            // This dependency has yet to be built.
            Some(None) => verdict = Verdict::Undecided,
            Some(Some(now)) if now == then => {}
            _ => {
                let name = name.to_owned();
                return Verdict::Differs(Difference::OtherDependency { name });
            }
        }
    }
    if let Some(difference) = processor::difference(read) {
        return Verdict::Differs(difference);
    }
    if let Some(difference) = first_other_answer(here, read) {
        return Verdict::Differs(difference);
    }
    if let Some(difference) = first_moved_place(&here.places, read) {
        return Verdict::Differs(difference);
    }
    verdict
}

fn first_other_answer(here: &Surroundings, read: &Fields) -> Option<Difference> {
    for fact in Fact::all_in(read) {
        let subject = &here.places.without_symbol(fact.subject);
        let now = here.answers.get(fact.question, subject);
        // A machine without the build tool or the compiler may take the stored build. That is what
        // lets a machine with no CMake use a remote cache.
        let is_excused =
            now == ABSENT && matches!(fact.question, Question::Tool | Question::Compiler);
        if now != fact.answer && !is_excused {
            return Some(classify(&here.answers, Fact { subject, ..fact }, &now));
        }
    }
    None
}

/// Works out how the answer `now` differs from the one in `fact`, whose subject is a local path.
fn classify(answers: &Answers, fact: Fact<'_>, now: &str) -> Difference {
    let then = fact.answer;
    let subject = fact.subject.to_owned();
    match fact.question {
        Question::Libraries | Question::Packages | Question::Providers => {
            other_entry(&subject, now, then)
        }
        Question::Program | Question::Tool => other_result(Sought::Program(subject), now, then),
        Question::PackageOnPath => other_result(Sought::CMakePackage(subject), now, then),
        Question::SharedLibrary => other_result(Sought::SharedLibrary(subject), now, then),
        Question::Compiler => {
            let file = answers.compiler(&subject).unwrap_or_default();
            let path = file.display().to_string();
            Difference::Changed { path }
        }
        // The only variables that are asked about are search paths such as PYTHONPATH.
        Question::Variable => Difference::OtherModuleDirs { variable: subject },
        // The remaining questions are about one path.
        _ if now == ABSENT => Difference::Missing { path: subject },
        _ if then == ABSENT => Difference::New { path: subject },
        Question::Listing | Question::Glob => Difference::OtherEntries { path: subject },
        _ => Difference::Changed { path: subject },
    }
}

fn other_result(sought: Sought, now: &str, then: &str) -> Difference {
    let found = |answer: &str| (answer != ABSENT).then(|| percent_decode(answer));
    Difference::OtherSearchResult {
        sought,
        now: found(now),
        then: found(then),
    }
}

/// Names an entry in which two answers differ, each of which lists some entries of a directory.
fn other_entry(subject: &str, now: &str, then: &str) -> Difference {
    let dir = match subject.rsplit_once(NAMES_MARK) {
        Some((dir, _)) => dir,
        None => subject,
    };
    let removed = first_entry_not_in(then, now);
    let Some(added) = first_entry_not_in(now, then) else {
        let path = format!("{dir}/{}", removed.unwrap_or_default());
        return Difference::Missing { path };
    };
    let path = format!("{dir}/{added}");
    if removed == Some(added) {
        Difference::Changed { path }
    } else {
        Difference::New { path }
    }
}

/// The name of the first entry of `answer` that `other` lacks. An entry is `NAME` or `NAME:HASH`.
fn first_entry_not_in(answer: &str, other: &str) -> Option<String> {
    for entry in answer.split(',') {
        if entry != ABSENT && !other.split(',').any(|known| known == entry) {
            return Some(percent_decode(entry.split(':').next().unwrap_or(entry)));
        }
    }
    None
}

/// Finds a place whose path is compiled into the build, and that has another path here.
fn first_moved_place(places: &Places, read: &Fields) -> Option<Difference> {
    for line in read.all("place") {
        // The line is `STATE SYMBOL=DIRECTORY`.
        let (state, assignment) = line.split_once(' ').unwrap_or_default();
        let (symbol, then) = assignment.split_once('=').unwrap_or_default();
        for place in places.all() {
            if state == FIXED && place.symbol == symbol && place.dir != then {
                return Some(Difference::MovedPlace {
                    now: place.dir.clone(),
                    then: then.to_owned(),
                });
            }
        }
    }
    None
}
