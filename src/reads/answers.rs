//! Answering a build's questions on this machine. That needs no watcher.

use super::fact::ABSENT;
use super::{Surroundings, searches};
use crate::host::tree::{self, Scope};
use crate::host::{env, fs, hash, locked, paths};
use crate::watch::{Question, tools};
use std::path::{Path, PathBuf};

/// The variables in which interpreters look for modules, with the interpreter that reads each.
pub(super) const MODULE_VARIABLES: &[(&str, &str)] = &[
    ("python", "PYTHONPATH"),
    ("python", "PYTHONHOME"),
    ("perl", "PERL5LIB"),
];

pub(super) const DIRECTORY: &str = "directory";
const UNREADABLE: &str = "unreadable";

impl Surroundings {
    /// `subject` has this machine's paths.
    pub(super) fn answer(&self, question: Question, subject: &str) -> String {
        let asked = (question, subject.to_owned());
        if let Some(answer) = locked(&self.known_answers).get(&asked) {
            return answer.clone();
        }
        let answer = self
            .work_out(question, subject)
            .unwrap_or_else(|| ABSENT.to_owned());
        locked(&self.known_answers).insert(asked, answer.clone());
        answer
    }

    /// `None` if there is nothing.
    fn work_out(&self, question: Question, subject: &str) -> Option<String> {
        let path = Path::new(subject);
        match question {
            Question::Content => self.content(path),
            Question::Kind => kind(path),
            Question::Link => match path.read_link() {
                Ok(target) => Some(format!("link:{}", one_word(&[target]))),
                Err(_) => kind(path),
            },
            Question::Listing => Some(hash_of_names(path, &fs::list(path).ok()?)),
            Question::Tree if path.is_dir() => Some(
                tree::listing(path, Scope::Source).map_or(UNREADABLE.to_owned(), hash::of_bytes),
            ),
            Question::Tree => self.content(path),
            Question::Glob => Some(hash_of_names(
                fixed_part(path),
                &fs::glob(Path::new(""), path),
            )),
            Question::Libraries => searches::libraries(subject),
            Question::Packages => searches::packages(subject),
            Question::Providers => searches::providers(path),
            Question::Program => Some(one_word(&[searches::program(subject)?])),
            Question::Tool => Some(one_word(&[paths::resolved(&searches::program(subject)?)])),
            Question::PackageOnPath => searches::package_on_path(subject),
            Question::SharedLibrary => searches::shared_library(subject),
            Question::Compiler => self.content(&self.compiler(subject)?),
            Question::Variable => {
                // A remote's index could name any variable.
                let (_, name) = MODULE_VARIABLES.iter().find(|(_, name)| *name == subject)?;
                let dirs = paths::existing_in(name);
                (!dirs.is_empty()).then(|| hash::of_bytes(paths::list(&dirs)))
            }
        }
    }

    fn content(&self, path: &Path) -> Option<String> {
        let metadata = path.metadata().ok()?;
        if metadata.is_file() {
            return Some(
                self.store
                    .hash_of(path)
                    .unwrap_or_else(|_| UNREADABLE.to_owned()),
            );
        }
        // What is then looked up in an opened directory is seen without the links that led there.
        match paths::real(path) {
            Ok(real) if metadata.is_dir() && real != path => {
                Some(format!("{DIRECTORY}:{}", one_word(&[real])))
            }
            _ => kind(path),
        }
    }

    /// The file that runs for the role `<cc>` or `<c++>`, behind any compiler cache that has taken its name.
    pub(super) fn compiler(&self, symbol: &str) -> Option<PathBuf> {
        let role = self.compilers.iter().find(|role| role.symbol == symbol)?;
        tools::behind_launchers(&role.program, &env::unwatched("PATH").unwrap_or_default())
    }
}

fn kind(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    Some(if metadata.is_dir() {
        DIRECTORY.to_owned()
    } else if !metadata.is_file() {
        "special".to_owned()
    } else if fs::is_executable(path) {
        // A program that is only sought is alike in any version. One that is run counts by its content.
        "executable".to_owned()
    } else {
        format!("size:{}", metadata.len())
    })
}

/// The directory in which a pattern starts.
pub(super) fn fixed_part(pattern: &Path) -> &Path {
    pattern
        .ancestors()
        .find(|above| !above.to_string_lossy().contains('*'))
        .unwrap_or(pattern)
}

fn hash_of_names(dir: &Path, found: &[PathBuf]) -> String {
    let names: Vec<String> = found
        .iter()
        .map(|path| paths::text(path.strip_prefix(dir).unwrap_or(path)))
        .collect();
    hash::of_bytes(names.join("\0"))
}

/// Paths as an answer, which people may have to read.
pub(super) fn one_word(paths: &[PathBuf]) -> String {
    let texts: Vec<String> = paths.iter().map(|path| paths::text(path)).collect();
    texts.join(",").replace('%', "%25").replace(' ', "%20")
}
