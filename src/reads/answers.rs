//! Answering a build's questions on this machine.
//!
//! An *answer* is one word that changes whenever the build could see a change: a file's hash, a
//! link's target, the result of a search, or `absent`. The same code answers when a read set is
//! written and when it is compared, and it needs no watcher. Answers are stored, so changing the
//! text of one makes every stored build that has it miss.
//!
//! A compiler may be installed elsewhere on another machine. So a read set asks about it by its
//! *role*, which is "the C compiler" or "the C++ compiler" of the build, and not by its path.

use super::fact::{ABSENT, DIRECTORY, one_word};
use super::searches;
use crate::host::tree::{self, Scope};
use crate::host::{env, fs, hash, locked, paths};
use crate::plan::Tools;
use crate::store::Store;
use crate::watch::{Question, tools};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The subject by which a read set asks about the C compiler.
pub(super) const C_ROLE: &str = "<cc>";
/// The subject by which a read set asks about the C++ compiler.
pub(super) const CXX_ROLE: &str = "<c++>";

/// Interpreters, each with a variable that tells it where to look for modules.
pub(super) const MODULE_VARIABLES: &[(&str, &str)] = &[
    ("python", "PYTHONPATH"),
    ("python", "PYTHONHOME"),
    ("perl", "PERL5LIB"),
];

/// The answer for something that exists, and whose content cannot be read.
const UNREADABLE: &str = "unreadable";

/// This machine's answers to the questions of one library's builds.
pub(super) struct Answers {
    /// The programs that have the two roles. They are `None` if nothing is compiled.
    c_compiler: Option<String>,
    cxx_compiler: Option<String>,
    /// The store remembers the hashes of large files.
    store: Store,
    /// The answers so far. The stored builds of one key mostly ask the same questions.
    cache: Mutex<BTreeMap<(Question, String), String>>,
}

impl Answers {
    pub(super) fn new(tools: Option<&Tools>, store: &Store) -> Self {
        Self {
            c_compiler: tools.map(|tools| tools.c.program.clone()),
            cxx_compiler: tools.map(|tools| tools.cxx.program.clone()),
            store: store.clone(),
            cache: Mutex::default(),
        }
    }

    pub(super) fn forget(&self) {
        locked(&self.cache).clear();
    }

    /// Answers a question. A path in `subject` must be this machine's, without a place's symbol.
    pub(super) fn get(&self, question: Question, subject: &str) -> String {
        let asked = (question, subject.to_owned());
        if let Some(answer) = locked(&self.cache).get(&asked) {
            return answer.clone();
        }
        let answer = self
            .work_out(question, subject)
            .unwrap_or_else(|| ABSENT.to_owned());
        locked(&self.cache).insert(asked, answer.clone());
        answer
    }

    /// The file of the compiler that has `role`. If a compiler cache has taken the compiler's name
    /// on `PATH`, this is the real compiler behind the cache.
    pub(super) fn compiler(&self, role: &str) -> Option<PathBuf> {
        let program = match role {
            C_ROLE => self.c_compiler.as_ref()?,
            CXX_ROLE => self.cxx_compiler.as_ref()?,
            _ => return None,
        };
        tools::behind_launchers(program, &env::unwatched("PATH").unwrap_or_default())
    }

    /// Returns `None` if the subject does not exist, or the search for it finds nothing.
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
            Question::Tree if path.is_dir() => match tree::listing(path, Scope::Source) {
                Ok(listing) => Some(hash::of_bytes(listing)),
                Err(_) => Some(UNREADABLE.to_owned()),
            },
            Question::Tree => self.content(path),
            Question::Glob => {
                let found = fs::glob(Path::new(""), path);
                Some(hash_of_names(fixed_part(path), &found))
            }
            Question::Libraries => searches::libraries(subject),
            Question::Packages => searches::packages(subject),
            Question::Providers => searches::providers(path),
            Question::Program => Some(one_word(&[searches::program(subject)?])),
            Question::Tool => Some(one_word(&[paths::resolved(&searches::program(subject)?)])),
            Question::PackageOnPath => searches::package_on_path(subject),
            Question::SharedLibrary => searches::shared_library(subject),
            Question::Compiler => self.content(&self.compiler(subject)?),
            Question::Variable => module_dirs(subject),
        }
    }

    /// The answer for a path that was opened or run.
    fn content(&self, path: &Path) -> Option<String> {
        let metadata = path.metadata().ok()?;
        if metadata.is_file() {
            return match self.store.hash_of(path) {
                Ok(hash) => Some(hash),
                Err(_) => Some(UNREADABLE.to_owned()),
            };
        }
        // The watcher sees lookups in an opened directory under that directory's real path. They
        // say something about `path` only while its links lead to the same directory.
        match paths::real(path) {
            Ok(real) if metadata.is_dir() && real != path => {
                Some(format!("{DIRECTORY}:{}", one_word(&[real])))
            }
            _ => kind(path),
        }
    }
}

/// The answer for a path that was examined, as with `stat`, and not opened.
fn kind(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    Some(if metadata.is_dir() {
        DIRECTORY.to_owned()
    } else if !metadata.is_file() {
        "special".to_owned()
    } else if fs::is_executable(path) {
        // Any version of a program will do for a build that only looks for it. If the build also
        // runs the program, another question covers its content.
        "executable".to_owned()
    } else {
        format!("size:{}", metadata.len())
    })
}

/// A hash of the existing directories that an interpreter's `variable` lists.
fn module_dirs(variable: &str) -> Option<String> {
    // The read set may come from a remote cache, which must not make us read any other variable.
    if !MODULE_VARIABLES.iter().any(|(_, name)| *name == variable) {
        return None;
    }
    let dirs = paths::existing_in(variable);
    if dirs.is_empty() {
        return None;
    }
    Some(hash::of_bytes(paths::list(&dirs)))
}

/// The part of `pattern` before the first component that has a `*`.
pub(super) fn fixed_part(pattern: &Path) -> &Path {
    pattern
        .ancestors()
        .find(|above| !above.to_string_lossy().contains('*'))
        .unwrap_or(pattern)
}

/// Hashes the paths relative to `dir`, so that the answer stays the same if `dir` moves.
fn hash_of_names(dir: &Path, found: &[PathBuf]) -> String {
    let mut names = Vec::new();
    for path in found {
        names.push(paths::text(path.strip_prefix(dir).unwrap_or(path)));
    }
    hash::of_bytes(names.join("\0"))
}
