//! This file guesses from its name what one of a project's own options is about.

use crate::author::pattern;

#[rustfmt::skip]
const TESTS: &[&str] = &[
    "test", "tests", "testing", "unittest", "unittests", "testsuite", "regress",
];
#[rustfmt::skip]
const EXTRAS: &[&str] = &[
    "example", "examples", "sample", "samples", "demo", "demos",
    "benchmark", "benchmarks", "bench", "fuzzers", "fuzz",
    "tool", "tools", "program", "programs", "app", "apps", "cli",
    "executable", "executables", "binaries", "utilities",
    "doc", "docs", "documentation", "docbook", "doxygen", "man", "manpage", "manpages",
    "introspection", "vapi", "python", "python3", "java", "perl", "ruby", "tcl", "nls", "werror",
];
/// Last words that say nothing about an option's subject, as in `FOO_STATIC_LIB`.
const FILLERS: &[&str] = &["lib", "libs", "library", "libraries", "build"];
const NEGATIONS: &[&str] = &["without", "disable", "no", "skip"];
/// With one of these words, `STATIC` and `SHARED` are about what the project links, and not about
/// what it makes.
const ABOUT_OTHERS: &[&str] = &[
    "use", "link", "prefer", "msvc", "and", "only", "force", "against",
];

/// What an option adds to a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The project's tests.
    Tests,
    /// Examples, programs, documents and the like, which no user of the library needs.
    Extras,
    /// The static library.
    Static,
    /// The shared library.
    Shared,
}

/// The meaning of an option's name.
#[derive(Clone, Copy)]
pub struct Switch {
    pub subject: Subject,
    is_negated: bool,
}

impl Switch {
    /// Reads a name such as `FOO_BUILD_TESTS` or `gtk-doc`. Its last word decides.
    pub fn named(name: &str) -> Option<Self> {
        let mut words = words(name);
        if words.len() > 1 && FILLERS.contains(&words.last()?.as_str()) {
            words.pop();
        }
        let subject = match words.last()?.as_str() {
            "static" if !has_word(name, ABOUT_OTHERS) => Subject::Static,
            "shared" | "dynamic" if !has_word(name, ABOUT_OTHERS) => Subject::Shared,
            word if TESTS.contains(&word) => Subject::Tests,
            word if EXTRAS.contains(&word) => Subject::Extras,
            _ => return None,
        };
        Some(Self {
            subject,
            is_negated: is_negated(name),
        })
    }

    /// Whether the option is on in a build of nothing but the static library.
    pub fn lean_value(self) -> bool {
        let is_wanted = self.subject == Subject::Static;
        is_wanted != self.is_negated
    }
}

/// The words of an option's name, in lower case.
pub fn words(name: &str) -> Vec<String> {
    name.split(['_', '-']).map(str::to_lowercase).collect()
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&&**word))
}

/// Whether turning the option on leaves its subject out, as with `FOO_WITHOUT_TESTS`.
pub fn is_negated(name: &str) -> bool {
    has_word(name, NEGATIONS)
}

/// Whether the option asks for code that may run only on this machine's processor.
pub fn is_about_this_processor(name: &str) -> bool {
    pattern!(r"(?i)(^|[_-])native([_-](m?arch|cpu|opt[a-z]*|instructions))?$").is_match(name)
}

#[cfg(test)]
mod tests {
    use super::{Subject::*, *};

    #[test]
    fn the_last_word_decides() {
        for (name, expected) in [
            ("FOO_BUILD_TESTS", Some((Tests, false))),
            ("FOO_WITHOUT_TESTS", Some((Tests, true))),
            ("gtk-doc", Some((Extras, false))),
            ("FOO_BUILD_STATIC_LIB", Some((Static, false))),
            ("FOO_DISABLE_SHARED", Some((Shared, true))),
            ("FOO_USE_STATIC_LIBS", None),
            ("FOO_STATIC_CRT", None),
            ("INSTALL_GTEST", None),
            ("FOO_TEST_TIMEOUT", None),
        ] {
            assert_eq!(
                Switch::named(name).map(|found| (found.subject, found.is_negated)),
                expected,
                "{name}"
            );
        }
    }
}
