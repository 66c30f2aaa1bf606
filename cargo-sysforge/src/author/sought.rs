//! This file guesses which other libraries a project looks for, from its build files and from the
//! log of a build that has failed.

use super::build_draft::BuildSystem;
use super::dependency::is_same_library;
use super::identity::essence;
use super::{pattern, tree};
use regex::{Match, Regex};
use std::collections::BTreeSet;
use std::path::Path;
use sysforge::internal::is_c_library_header;

/// How many lines after the first error of a log may still belong to it.
const ERROR_LINES: usize = 8;

/// How many words of an error are quoted.
const ERROR_WORDS: usize = 16;

/// What projects look for in the same way, and what is a tool or a part of the C library.
#[rustfmt::skip]
const NO_DEPENDENCIES: &[&str] = &[
    "", "atomic", "bison", "c", "cmake", "dl", "doxygen", "flex", "gcov", "gettext", "git", "gtest", "iconv",
    "intl", "m", "math", "network", "nsl", "openmp", "perl", "pkgconfig", "pthread", "pthreads", "python",
    "pythoninterp", "resolv", "rt", "socket", "stdc", "thread", "threads", "util", "valgrind", "windows", "ws",
];

/// A library that a project's build files look for.
#[derive(Clone, Debug, PartialEq)]
pub struct Sought {
    pub name: String,
    /// Whether `name` is that of a pkg-config module.
    pub is_module: bool,
}

fn is_dependency(name: &str) -> bool {
    !NO_DEPENDENCIES.contains(&essence(name).as_str())
        && !is_c_library_header(&format!("/include/{name}.h"))
}

/// The libraries that the files of `system` under `root` name.
pub fn in_build_files(root: &Path, system: BuildSystem) -> Vec<Sought> {
    in_text(&build_files(root, system), system)
}

/// The text of all the files of `system` under `root`.
pub fn build_files(root: &Path, system: BuildSystem) -> String {
    let mut text = String::new();
    for file in tree::library_files(root) {
        let (name, extension) = (tree::name(&file), tree::extension(&file));
        let belongs = match system {
            BuildSystem::CMake => name == "CMakeLists.txt" || extension == "cmake",
            BuildSystem::Meson => name == "meson.build",
            BuildSystem::Autotools => matches!(extension, "ac" | "m4") || name == "configure.in",
            BuildSystem::Make => name.to_lowercase().contains("makefile") || extension == "mk",
            BuildSystem::Cc => false,
        };
        if belongs {
            text += &tree::text(&root.join(&file));
            text.push('\n');
        }
    }
    text
}

fn in_text(text: &str, system: BuildSystem) -> Vec<Sought> {
    let [modules, others]: [&Regex; 2] = match system {
        BuildSystem::CMake => [
            pattern!(
                r#"(?im)^[^#\n]*pkg_(?:check_modules|search_module)\s*\(\s*\w+(?-i:\s+[A-Z_]+\b)*\s+"?([\w.+-]+)"#
            ),
            pattern!(
                r"(?im)^[^#\n]*find_(?:package\s*\(|library\s*\(\s*\w+\s+(?:NAMES)?)\s*([\w.+-]+)"
            ),
        ],
        BuildSystem::Meson => [
            pattern!(r"(?m)^[^#\n]*\bdependency\(\s*'([\w.+-]+)'"),
            pattern!(r"(?m)^[^#\n]*find_library\(\s*'([\w.+-]+)'"),
        ],
        BuildSystem::Autotools => [
            pattern!(r"PKG_CHECK_MODULES\(\s*\[?\w+\]?\s*,\s*\[?([\w.+-]+)"),
            pattern!(r"(?:AC_CHECK_LIB\(|AC_SEARCH_LIBS\([^,]*,)\s*\[?([\w.+-]+)"),
        ],
        BuildSystem::Make | BuildSystem::Cc => [
            pattern!(r"(?i)pkg.config\)?(?: --[\w-]+)+ ([\w.+][\w.+-]*)"),
            pattern!(r"\s-l([\w.+-]+)"),
        ],
    };
    let mut all: Vec<Sought> = Vec::new();
    for (calls, is_module) in [(modules, true), (others, false)] {
        for found in calls.captures_iter(text) {
            let (_, [name]) = found.extract();
            let name = name.to_owned();
            if is_dependency(&name) && !all.iter().any(|known| is_same_library(&known.name, &name))
            {
                all.push(Sought { name, is_module });
            }
        }
    }
    all
}

/// The libraries that a `configure` checks for, each with a name that its option may have: that of a
/// module's variable, or of a header.
pub fn by_other_names(root: &Path) -> Vec<(String, Sought)> {
    let text = build_files(root, BuildSystem::Autotools);
    let mut all = Vec::new();
    for (check, is_module) in [
        (
            pattern!(r"PKG_CHECK_MODULES\(\s*\[?(\w+)\]?\s*,\s*\[?([\w.+-]+)"),
            true,
        ),
        (pattern!(r"AC_CHECK_HEADERS?\(\[?((\w+))\.h"), false),
    ] {
        for found in check.captures_iter(&text) {
            let name = found[2].to_owned();
            if is_dependency(&name) {
                all.push((found[1].to_owned(), Sought { name, is_module }));
            }
        }
    }
    all
}

/// The names in the `#include` lines of the C and C++ files under `root`.
pub fn included_headers(root: &Path) -> BTreeSet<String> {
    let mut headers = BTreeSet::new();
    for file in tree::library_files(root) {
        if tree::is_source(&file) || tree::is_header(&file) {
            headers.extend(includes_in(&tree::text(&root.join(file))));
        }
    }
    headers
}

pub fn includes_in(code: &str) -> Vec<String> {
    let directive = pattern!(r#"(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)"#);
    let found = directive.captures_iter(code);
    found.map(|found| found[1].to_owned()).collect()
}

/// The library that a header probably belongs to: `ogg` for `ogg/ogg.h`.
pub fn library_of_header(header: &str) -> &str {
    header
        .split_once('/')
        .map_or(tree::stem(header), |(dir, _)| dir)
}

/// A library that a build has not found.
pub struct NotFound {
    pub name: String,
    /// The start of the build's error.
    pub error: String,
}

/// The library for want of which a build has failed. `known` are the names that an error in free
/// words may mean, and `own_files` are those of the source.
pub fn missing_in_log(log: &str, known: &[String], own_files: &[String]) -> Option<NotFound> {
    let start =
        pattern!(r"(?m)^.*(?:\berror:|\bERROR\b|CMake Error|cannot find -l).*$").find(log)?;
    let lines = log[start.start()..].lines().take(ERROR_LINES);
    // CMake's lines of progress may name optional packages, and it breaks its own messages.
    let error = Vec::from_iter(lines.filter(|line| !line.starts_with("-- "))).join(" ");
    let name = name_in_error(log, start, &error, known, own_files)?;
    // The rest of the lines help only where the first gives no more than the place.
    let telling = error
        .strip_prefix(start.as_str())
        .filter(|_| start.as_str().trim_end().ends_with(':'));
    let words = telling.unwrap_or(start.as_str()).split_whitespace();
    let error = Vec::from_iter(words.take(ERROR_WORDS)).join(" ");
    Some(NotFound { name, error })
}

/// `start` is the first line of the `log`'s first error, and `error` has that and the next lines.
fn name_in_error(
    log: &str,
    start: Match<'_>,
    error: &str,
    known: &[String],
    own_files: &[String],
) -> Option<String> {
    let header = pattern!(r"error: '?([\w./+-]+\.h\w*)(?:: No such file|' file not found)");
    if let Some(found) = header.captures(start.as_str()) {
        let name = tree::name(&found[1]);
        let is_own = own_files
            .iter()
            .any(|file| tree::name(file).starts_with(name));
        let library = library_of_header(&found[1]);
        let is_the_systems = is_c_library_header(&format!("/include/{}", &found[1]));
        let is_generated = name.contains("config") || name.contains("version");
        return (!is_own && !is_the_systems && !is_generated && library != "linux")
            .then(|| library.to_owned());
    }
    let statement = pattern!(
        r#"(?x) Could\ NOT\ find\ (\w+)
        | configuration\s+file\s+provided\s+by\s+"([\w.+-]+)"
        | Could\ not\ find\ (\w+?)_(?:LIB|INC)\w*\ using
        | (?:CMake\ files|correctly\ in\ the\ CMake\ files): \s+ (\w+?)_(?:LIB|INC)
        | Package\ requirements\ \( ([\w.+-]+) \s* (?:[<>=]+\s*\S+)? \)
        | (?:No\ package|Package|[Dd]ependency|library)\ ['"]([\w.+-]+)['"] ,?\ (?:not\ found|found|required)
        | packages\ were\ not\ found: \s+ -\ ([\w.+-]+)
        | cannot\ find\ -l([\w.+-]+)"#
    );
    // CMake's pkg_check_modules names the module before its error.
    let before = pattern!(r"(?:No package|Package) '([\w.+-]+)'.*found\n")
        .captures_iter(&log[..start.start()]);
    let found = match statement.captures(error) {
        None if error.contains("A required package was not found") => before.last(),
        found => found,
    };
    if let Some(found) = found {
        let (_, [name]) = found.extract();
        return is_dependency(name).then(|| name.to_owned());
    }
    if !pattern!(r"(?i)not find|n't find|unable to find|not found|missing|required|requires|need|must have|does not exist|no \w+ found").is_match(error) {
        return None;
    }
    let message = if start.as_str().trim_end().ends_with(':') {
        &error[start.len()..]
    } else {
        start.as_str()
    };
    for word in message.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)) {
        if let Some(name) = known.iter().find(|name| is_same_library(name, word)) {
            return Some(name.clone());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::Rng;

    fn any_name(rng: &mut Rng) -> String {
        format!(
            "{}{}",
            rng.pick(&["side", "Ogg", "libelf"]),
            rng.pick(&["", "x", "2"])
        )
    }

    #[test]
    fn each_build_systems_call_gives_its_library() {
        let mut rng = Rng(1);
        for _ in 0..200 {
            let name = any_name(&mut rng);
            let (system, call, is_module) = rng.pick(&[
                (BuildSystem::CMake, "FIND_PACKAGE (~@ 1.2 REQUIRED)", false),
                (BuildSystem::CMake, "find_library(A~NAMES @)", false),
                (
                    BuildSystem::CMake,
                    "pkg_check_modules(A REQUIRED~IMPORTED_TARGET @>=1)",
                    true,
                ),
                (
                    BuildSystem::Meson,
                    "a = dependency(~'@', required: false)",
                    true,
                ),
                (
                    BuildSystem::Autotools,
                    "PKG_CHECK_MODULES([A],~[@ >= 1])",
                    true,
                ),
                (BuildSystem::Autotools, "AC_SEARCH_LIBS(f,~@)", false),
                (BuildSystem::Make, "LIBS = -lm~-l@", false),
            ]);
            let call = call
                .replace('@', &name)
                .replace('~', rng.pick(&[" ", "\n\t"]));
            let text = format!("# find_package(Not)\nfind_package(Threads)\n{call}\n");
            assert_eq!(
                in_text(&text, system),
                [Sought { name, is_module }],
                "{text}"
            );
        }
    }

    #[test]
    fn the_first_error_names_what_is_missing() {
        let mut rng = Rng(1);
        for _ in 0..300 {
            let name = any_name(&mut rng);
            let (error, is_missing) = rng.pick(&[
                ("CMake Error at a.cmake:2 (message):\n  Could NOT find @ (missing: A)", true),
                ("CMake Error at x:1:\n  Could not find a package configuration file provided by\n  \"@\" with", true),
                ("--   Package '@', required by 'virtual:world', not found\nCMake Error at x:\n  A required package was not found", true),
                ("meson.build:3:0: ERROR: Dependency \"@\" not found, tried pkgconfig", true),
                ("configure: error: Package requirements (@ >= 1.2) were not met:", true),
                ("configure: error: you must have @ installed", true),
                ("FATAL ERROR: @/a.h does not exist.", true),
                ("configure: error: \n    @ is required", true),
                ("a.c:1:10: fatal error: @/a.h: No such file or directory", true),
                ("/usr/bin/ld: cannot find -l@: No such file", true),
                ("a.c:1:10: fatal error: own.h: No such file or directory", false),
                ("a.c:1: error: '@' undeclared", false),
            ]);
            let before = rng.pick(&["", "-- Could NOT find Other\n", "checking for é... no\n"]);
            let log = format!(
                "{before}{}\nmake: *** [all] Error 1\n",
                error.replace('@', &name)
            );
            let found = missing_in_log(&log, std::slice::from_ref(&name), &["src/own.h.in".into()]);
            assert_eq!(
                found.map(|found| found.name),
                is_missing.then_some(name),
                "{log}"
            );
        }
    }
}
