//! Learning from CMake's trace what CMake is looking for.
//!
//! A system call shows that CMake lists a directory, but not why. So CMake is run with a trace, to
//! which it appends each command as a line of JSON before it runs the command. While CMake is
//! stopped in a system call, the last line is therefore the command that makes the call.

use crate::text::json_string;
use crate::watch::Question;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The keywords of the `find_*` commands that can end a list of names, besides the `NO_*` options.
const KEYWORDS: &str = "NAMES NAMES_PER_DIR CONFIGS HINTS PATHS PATH_SUFFIXES DOC REQUIRED \
    OPTIONAL QUIET EXACT GLOBAL CONFIG MODULE COMPONENTS OPTIONAL_COMPONENTS VALIDATOR \
    REGISTRY_VIEW CMAKE_FIND_ROOT_PATH_BOTH ONLY_CMAKE_FIND_ROOT_PATH";

/// A running `find_library` or `find_package`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct CMakeSearch {
    /// [`Question::Libraries`] or [`Question::Packages`].
    pub(super) question: Question,
    /// The names that are sought, in lower case.
    pub(super) names: Vec<String>,
}

/// A trace file, which is read as it grows.
pub(super) struct CMakeTrace {
    /// This is `None` if the file could not be opened. No search is recognised then.
    file: Option<File>,
    /// The search on the last line that was read, if that line is one.
    search: Option<CMakeSearch>,
    /// Whether the project has said that a library's file may be called other than `libNAME.*` or
    /// `NAME.*`. The names then do not show which files `find_library` could take.
    has_own_library_names: bool,
}

impl CMakeTrace {
    pub(super) fn new(path: &Path) -> Self {
        Self {
            file: File::open(path).ok(),
            search: None,
            has_own_library_names: false,
        }
    }

    /// The search that CMake is in the middle of. CMake must be stopped.
    pub(super) fn current_search(&mut self) -> Option<&CMakeSearch> {
        let mut appended = Vec::new();
        if self.file.as_mut()?.read_to_end(&mut appended).is_err() {
            self.search = None;
        } else if !appended.is_empty() {
            self.read(&String::from_utf8_lossy(&appended));
        }
        self.search.as_ref()
    }

    /// Takes in the lines that CMake has appended since the last call.
    fn read(&mut self, lines: &str) {
        let mut rest = lines;
        while let Some(start) = position_of("[\"CMAKE_FIND_LIBRARY_", rest) {
            rest = &rest[start + 1..];
            if let Some(arguments) = TracedArguments::parse(rest)
                && sets_own_library_names(&arguments.words)
            {
                self.has_own_library_names = true;
            }
        }
        self.search = last_whole_line(lines).and_then(search_in);
        if self.has_own_library_names
            && let Some(search) = &self.search
            && search.question == Question::Libraries
        {
            self.search = None;
        }
    }
}

/// Returns `None` if the last line is unfinished.
fn last_whole_line(lines: &str) -> Option<&str> {
    lines.strip_suffix('\n')?.rsplit('\n').next()
}

/// The same as `text.find(part)`, which without optimisation is too slow for megabytes of trace.
fn position_of(part: &str, text: &str) -> Option<usize> {
    // SAFETY: both pointers come with their lengths.
    let found = unsafe {
        libc::memmem(
            text.as_ptr().cast(),
            text.len(),
            part.as_ptr().cast(),
            part.len(),
        )
    };
    if found.is_null() {
        return None;
    }
    Some(found.addr() - text.as_ptr().addr())
}

/// Whether a command's `words`, which start with a `CMAKE_FIND_LIBRARY_*` variable, give libraries
/// an unusual prefix or suffix.
fn sets_own_library_names(words: &[String]) -> bool {
    let Some((variable, values)) = words.split_first() else {
        return false;
    };
    let is_usual = |value: &String| value.starts_with('.') || value == "lib";
    // The two variables end in `PREFIXES` and `SUFFIXES`.
    variable.ends_with("FIXES") && !values.iter().all(is_usual)
}

/// Reads a line such as `{"args":["LIB","z"],"cmd":"find_library",...}`. Returns `None` for any
/// other command, and for a search that cannot be narrowed to its names.
fn search_in(line: &str) -> Option<CMakeSearch> {
    let arguments = TracedArguments::parse(line.strip_prefix("{\"args\":[")?)?;
    let command = json_string(arguments.rest.strip_prefix(",\"cmd\":")?)?;
    let search = match command.to_lowercase().as_str() {
        // The first argument is the variable for the result.
        "find_library" => CMakeSearch {
            question: Question::Libraries,
            names: sought_names(arguments.words.get(1..)?),
        },
        "find_package" => CMakeSearch {
            question: Question::Packages,
            names: sought_names(&arguments.words),
        },
        _ => return None,
    };
    // A name with a directory in it is sought somewhere else than in the listed directories.
    if search.names.is_empty() || search.names.iter().any(|name| name.contains('/')) {
        return None;
    }
    Some(search)
}

/// The first word unless it is a keyword, and the words of the `NAMES` and `CONFIGS` lists.
fn sought_names(words: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    let mut is_in_list = false;
    for (index, word) in words.iter().enumerate() {
        if word.starts_with("NO_") || KEYWORDS.split_whitespace().any(|keyword| keyword == word) {
            is_in_list = word.starts_with("NAMES") || word == "CONFIGS";
        } else if index == 0 || is_in_list {
            names.push(word.to_lowercase());
        }
    }
    names
}

/// The arguments of one command in the trace.
struct TracedArguments<'a> {
    /// The arguments, with each of CMake's `;` lists split into its items.
    words: Vec<String>,
    /// The text after the array of arguments.
    rest: &'a str,
}

impl<'a> TracedArguments<'a> {
    /// Reads a JSON array of strings. `text` starts after the opening bracket.
    fn parse(mut text: &'a str) -> Option<Self> {
        let mut words = Vec::new();
        loop {
            if let Some(rest) = text.strip_prefix(']') {
                return Some(Self { words, rest });
            }
            for word in json_string(text)?.split(';') {
                if !word.is_empty() {
                    words.push(word.to_owned());
                }
            }
            text = after_json_string(text)?.trim_start_matches(',');
        }
    }
}

/// What follows the JSON string with which `text` starts.
fn after_json_string(text: &str) -> Option<&str> {
    // The opening quote is skipped as if it were escaped.
    let mut is_escaped = true;
    for (index, character) in text.char_indices() {
        if character == '"' && !is_escaped {
            return Some(&text[index + 1..]);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(command: &str, arguments: &[&str]) -> String {
        let quoted: Vec<String> = arguments.iter().map(|word| format!("{word:?}")).collect();
        format!(
            "{{\"args\":[{}],\"cmd\":\"{command}\",\"file\":\"/a\",\"line\":1}}\n",
            quoted.join(",")
        )
    }

    fn names(command: &str, arguments: &[&str]) -> Option<String> {
        search_in(&line(command, arguments)).map(|search| search.names.join(" "))
    }

    #[test]
    fn the_names_of_a_search_are_read() {
        assert_eq!(
            names("find_library", &["LIB", "z", "/opt/lib"]).unwrap(),
            "z"
        );
        assert_eq!(
            names(
                "FIND_LIBRARY",
                &["LIB", "NAMES", "GL;z", "NAMES_PER_DIR", "HINTS", "x"]
            )
            .unwrap(),
            "gl z"
        );
        assert_eq!(
            names(
                "find_package",
                &["Sdk", "1.2", "COMPONENTS", "c", "NAMES", "Kit"]
            )
            .unwrap(),
            "sdk kit"
        );
        assert_eq!(names("find_library", &["LIB", "sub/z"]), None);
        assert_eq!(names("file", &["GLOB", "ALL", "/opt/*"]), None);
    }

    #[test]
    fn a_projects_own_suffixes_end_the_narrowing() {
        let mut trace = CMakeTrace::new("unused".as_ref());
        let find = line("find_library", &["LIB", "z"]);
        trace.read(&(line("set", &["CMAKE_FIND_LIBRARY_SUFFIXES", ".so;.a"]) + &find));
        assert!(trace.search.is_some());
        trace.read(&(line("set", &["CMAKE_FIND_LIBRARY_SUFFIXES", "_static.a"]) + &find));
        assert!(trace.search.is_none());
    }

    #[test]
    fn any_arguments_are_read_back_and_no_damage_panics() {
        let mut random = testkit::Rng(23);
        for _ in 0..2000 {
            let mut word = || {
                (0..=random.below(6))
                    .map(|_| random.pick(&["\"", "\\", "]", ",", "é", "b"]))
                    .collect()
            };
            let words: Vec<String> = vec![word(), word(), word()];
            let whole = line("set", &words.iter().map(String::as_str).collect::<Vec<_>>());
            let arguments = TracedArguments::parse(&whole["{\"args\":[".len()..]);
            assert_eq!(arguments.unwrap().words, words);
            search_in(
                &whole
                    .chars()
                    .take(random.below(whole.len()))
                    .collect::<String>(),
            );
        }
    }
}
