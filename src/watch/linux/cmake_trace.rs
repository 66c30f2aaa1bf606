//! Learning what CMake is looking for when it lists a directory.
//!
//! `find_library` and `find_package` list directories such as `/usr/lib`, which are alike on no two machines. Only the
//! names that they seek count. CMake's trace has those: its last line is the command that is running.

use crate::text::json_string;
use crate::watch::Question;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The words that may follow a list of names in a `find_*` command, besides those that start with `NO_`.
const KEYWORDS: &str = "NAMES NAMES_PER_DIR CONFIGS HINTS PATHS PATH_SUFFIXES DOC REQUIRED OPTIONAL QUIET EXACT GLOBAL \
                        CONFIG MODULE COMPONENTS OPTIONAL_COMPONENTS VALIDATOR REGISTRY_VIEW CMAKE_FIND_ROOT_PATH_BOTH \
                        ONLY_CMAKE_FIND_ROOT_PATH";

/// A running `find_library` or `find_package`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct CMakeSearch {
    /// [`Question::Libraries`] or [`Question::Packages`].
    pub(super) question: Question,
    /// In lower case.
    pub(super) names: Vec<String>,
}

pub(super) struct CMakeTrace {
    file: Option<File>,
    search: Option<CMakeSearch>,
    /// Whether the project has said that a library's file may be called other than `libNAME.*` or `NAME.*`.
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

    /// The search that CMake, which is stopped, is in the middle of.
    pub(super) fn current_search(&mut self) -> Option<&CMakeSearch> {
        let mut news = Vec::new();
        if self.file.as_mut()?.read_to_end(&mut news).is_err() {
            self.search = None;
        } else if !news.is_empty() {
            self.read(&String::from_utf8_lossy(&news));
        }
        self.search.as_ref()
    }

    fn read(&mut self, lines: &str) {
        let mut rest = lines;
        while let Some(at) = position_of("[\"CMAKE_FIND_LIBRARY_", rest) {
            rest = &rest[at + 1..];
            self.has_own_library_names |=
                arguments(rest).is_some_and(|(words, _)| sets_own_library_names(&words));
        }
        let last = lines
            .strip_suffix('\n')
            .and_then(|lines| lines.rsplit('\n').next());
        self.search = last.and_then(search_in);
        if self.has_own_library_names {
            self.search
                .take_if(|search| search.question == Question::Libraries);
        }
    }
}

/// A trace has megabytes, and `str::find` is not optimised in a build script.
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
    (!found.is_null()).then(|| found.addr() - text.as_ptr().addr())
}

fn sets_own_library_names(words: &[String]) -> bool {
    let is_usual = |value: &String| value.starts_with('.') || value == "lib";
    match words.split_first() {
        Some((variable, values)) => variable.ends_with("FIXES") && !values.iter().all(is_usual),
        None => false,
    }
}

/// A line is `{"args":["LIB","z"],"cmd":"find_library",...}`.
fn search_in(line: &str) -> Option<CMakeSearch> {
    let (words, rest) = arguments(line.strip_prefix("{\"args\":[")?)?;
    let (question, words) = match json_string(rest.strip_prefix(",\"cmd\":")?)?
        .to_lowercase()
        .as_str()
    {
        "find_library" => (Question::Libraries, words.get(1..)?),
        "find_package" => (Question::Packages, &words[..]),
        _ => return None,
    };
    let (mut names, mut is_in_list) = (Vec::new(), false);
    for (at, word) in words.iter().enumerate() {
        if word.starts_with("NO_") || KEYWORDS.split_whitespace().any(|keyword| keyword == word) {
            is_in_list = word.starts_with("NAMES") || word == "CONFIGS";
        } else if at == 0 || is_in_list {
            names.push(word.to_lowercase());
        }
    }
    // A name with a directory in it is sought somewhere else than in the directories that are listed.
    let are_plain = !names.is_empty() && !names.iter().any(|name| name.contains('/'));
    are_plain.then_some(CMakeSearch { question, names })
}

/// The items of CMake's lists in the JSON strings up to `]`, and what follows that.
fn arguments(mut text: &str) -> Option<(Vec<String>, &str)> {
    let mut words = Vec::new();
    loop {
        if let Some(rest) = text.strip_prefix(']') {
            return Some((words, rest));
        }
        let list = json_string(text)?;
        words.extend(
            list.split(';')
                .filter(|word| !word.is_empty())
                .map(str::to_owned),
        );
        let mut is_escaped = true;
        let end = text.find(|character| {
            let is_end = character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            is_end
        })?;
        text = text[end + 1..].trim_start_matches(',');
    }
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
            assert_eq!(arguments(&whole["{\"args\":[".len()..]).unwrap().0, words);
            search_in(
                &whole
                    .chars()
                    .take(random.below(whole.len()))
                    .collect::<String>(),
            );
        }
    }
}
