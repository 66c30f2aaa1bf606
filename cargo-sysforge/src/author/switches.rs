//! Telling from its name what one of a project's own options is about.

use std::path::Path;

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

/// An option that is on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// What it is about.
    pub subject: Subject,
    /// Whether turning it on leaves the subject out, as with `FOO_WITHOUT_TESTS`.
    pub is_negated: bool,
}

const TESTS: &[&str] = &[
    "test",
    "tests",
    "testing",
    "unittest",
    "unittests",
    "testsuite",
    "regress",
];
#[rustfmt::skip]
const EXTRAS: &[&str] = &[
    "example", "examples", "sample", "samples", "demo", "demos", "benchmark", "benchmarks", "bench", "fuzzers", "fuzz",
    "tool", "tools", "program", "programs", "app", "apps", "cli", "executable", "executables", "binaries", "utilities",
    "doc", "docs", "documentation", "docbook", "doxygen", "man", "manpage", "manpages", "introspection", "vapi",
    "python", "python3", "java", "perl", "ruby", "tcl", "nls", "werror",
];
const NEGATIONS: &[&str] = &["without", "disable", "no", "skip"];
/// With one of these, `STATIC` and `SHARED` are about what the project links, and not about what it makes.
const ABOUT_OTHERS: &[&str] = &[
    "use", "link", "prefer", "msvc", "and", "only", "force", "against",
];

impl Switch {
    /// Reads a name such as `FOO_BUILD_TESTS` or `gtk-doc`. Its last word decides.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let mut words: Vec<&str> = name.split(['_', '-']).collect();
        let has_any = |wanted: &[&str]| name.split(['_', '-']).any(|word| wanted.contains(&word));
        if words.len() > 1
            && matches!(
                words.last(),
                Some(&("lib" | "libs" | "library" | "libraries" | "build"))
            )
        {
            words.pop();
        }
        let subject = match *words.last()? {
            "static" if !has_any(ABOUT_OTHERS) => Subject::Static,
            "shared" | "dynamic" if !has_any(ABOUT_OTHERS) => Subject::Shared,
            word if TESTS.contains(&word) => Subject::Tests,
            word if EXTRAS.contains(&word) => Subject::Extras,
            _ => return None,
        };
        Some(Self {
            subject,
            is_negated: has_any(NEGATIONS),
        })
    }
}

/// The options about `subject` that a CMake project declares at its top. Reading the text saves a run of CMake.
pub fn cmake_switches(project: &Path, subject: Subject) -> Vec<(String, Switch)> {
    let text = super::tree::text(&project.join("CMakeLists.txt"));
    let code: String = text
        .lines()
        .flat_map(|line| [line.split('#').next().unwrap_or(""), " "])
        .collect();
    let pieces: Vec<&str> = code.split('(').collect();
    let mut found = Vec::new();
    for call in pieces
        .windows(2)
        .filter(|call| call[0].trim_end().to_lowercase().ends_with("option"))
    {
        let name = call[1]
            .split([' ', '\t', ')'])
            .find(|word| !word.is_empty())
            .unwrap_or("");
        let is_plain = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let switch = Switch::named(name).filter(|switch| is_plain && switch.subject == subject);
        found.extend(switch.map(|switch| (name.to_owned(), switch)));
    }
    found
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
