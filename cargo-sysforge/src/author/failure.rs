//! What is known about an attempt that failed.

use super::{pattern, tree};
use anyhow::Result;
use std::fmt;
use std::path::{Path, PathBuf};
use sysforge::internal::Event;

/// How many characters of a failure fit in a line of progress.
const GIST_LENGTH: usize = 200;

/// What an attempt gave, or why it failed. The outer error is one that no other recipe would avoid.
pub type Attempt<T> = Result<Result<T, FailedAttempt>>;

/// A failure that another recipe might avoid.
#[derive(Clone, Debug)]
pub struct FailedAttempt {
    message: String,
    /// The log, if it was the library's own build that failed.
    log: Option<PathBuf>,
    /// The last step that the build script reported.
    step: Option<String>,
    /// What the program whose failure this is has printed around its first error.
    excerpt: Vec<String>,
    /// The items on which bindgen and the C compiler disagree, if that is the failure.
    pub disputed: Vec<DisputedItem>,
    /// Whether it is the build script of another crate that has failed, which no recipe can mend.
    pub is_of_dependency: bool,
}

#[derive(Clone, Debug)]
pub struct DisputedItem {
    pub name: String,
    pub is_needed: bool,
}

impl FailedAttempt {
    pub fn new(message: &str) -> Self {
        Self::with_events(message, Vec::new())
    }

    /// The failure of a run of Cargo, in which build scripts have reported `events`.
    pub fn with_events(message: &str, events: Vec<Event>) -> Self {
        let mut failure = Self {
            message: message.to_owned(),
            log: None,
            step: None,
            excerpt: Vec::new(),
            disputed: Vec::new(),
            is_of_dependency: false,
        };
        for event in events {
            match event {
                Event::BuildFailed { log, .. } => failure.log = Some(log),
                Event::Step { text, .. } => failure.step = Some(text),
                // The script may have gone on after an earlier program failed.
                Event::ProgramFailed { excerpt }
                    if excerpt.iter().all(|line| message.contains(line.trim())) =>
                {
                    failure.excerpt = excerpt
                }
                Event::BindingsDisputed { item, is_needed }
                    if pattern!(r"^\w+$").is_match(&item) =>
                {
                    failure.disputed.push(DisputedItem {
                        name: item,
                        is_needed,
                    })
                }
                _ => {}
            }
        }
        failure
    }

    /// Whether the library's own build failed, as opposed to something before or after it.
    pub fn is_in_build(&self) -> bool {
        self.log.is_some()
    }

    pub fn is_at_same_step(&self, other: &Self) -> bool {
        self.step == other.step
    }

    /// All that the library's build has printed.
    pub fn whole_log(&self) -> String {
        self.log.as_deref().map(tree::text).unwrap_or_default()
    }

    pub fn excerpt(&self) -> Vec<&str> {
        let lines = self.excerpt.iter().map(|line| line.trim());
        lines.filter(|line| !line.is_empty()).collect()
    }

    /// The message without the line that leads to the log, for a log that is about to be removed.
    pub fn without_log_path(&self) -> String {
        let mut lines = Vec::from_iter(self.message.lines());
        if let Some(log) = &self.log {
            lines.retain(|line| !line.contains(&*log.to_string_lossy()));
        }
        lines.join("\n")
    }

    /// The most telling part of the failure, in one short line.
    pub fn gist(&self) -> String {
        let excerpt = self.excerpt();
        let has_error = pattern!(r"error|Error|ERROR|: \*\*\* (No rule|\[)");
        let start = excerpt.iter().position(|line| has_error.is_match(line));
        let mut gist = match excerpt[start.unwrap_or(0)..] {
            // CMake gives the cause in the next line.
            [line, cause, ..] if line.ends_with(':') => format!("{line} {cause}"),
            [line, ..] => line.to_owned(),
            [] => Vec::from_iter(self.without_log_path().split_whitespace()).join(" "),
        };
        // The path of the build's directory would fill the line.
        if let Some(dir) = self.log.as_deref().and_then(Path::parent) {
            for start in [dir.join("source/"), dir.join("")] {
                gist = gist.replace(&*start.to_string_lossy(), "");
            }
        }
        gist.chars().take(GIST_LENGTH).collect()
    }
}

impl fmt::Display for FailedAttempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for FailedAttempt {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_is_the_one_that_the_event_names() {
        let dir = tempfile::tempdir().unwrap();
        let log = dir.path().join("build.log");
        std::fs::write(&log, "all of it").unwrap();
        let quote = format!(
            "  | cc a.c\n  | {}/source/a.c:1: error: no",
            dir.path().display()
        );
        let message = format!("{quote}\nAny words: {}", log.display());
        let library = "a".to_owned();
        let excerpt = quote.lines().map(|line| line[4..].to_owned()).collect();
        let events = vec![
            Event::ProgramFailed { excerpt },
            Event::BuildFailed { library, log },
        ];
        let failure = FailedAttempt::with_events(&message, events);
        assert_eq!(failure.whole_log(), "all of it");
        assert_eq!(failure.without_log_path(), quote);
        assert_eq!(failure.gist(), "a.c:1: error: no");
    }
}
