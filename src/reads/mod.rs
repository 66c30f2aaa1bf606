//! What a build has read outside its workspace, which its key cannot know beforehand.
//!
//! A key names a few stored builds. Each has a read set, and serves only where that still matches.
//! `docs/store.md` describes its lines.

mod compare;
mod named;
mod places;
mod record;

pub(crate) use compare::Verdict;
pub(crate) use places::Places;

use crate::build::{CPU_FLAGS, Tools};
use crate::error::Result;
use crate::host::command::which;
use crate::host::tree::{self, Scope};
use crate::host::{fs, hash, locked, paths};
use crate::platform::Compiler;
use crate::store::Store;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The hash of the files of each library from source that a build is made against. It is `None`
/// until that library has been built.
pub(crate) type BuiltAgainst = BTreeMap<String, Option<String>>;

/// This machine as one build would find it.
pub(crate) struct Surroundings {
    pub(crate) places: Places,
    /// The build's compilers by their roles, as they may have other paths on other machines.
    compilers: Vec<(&'static str, String)>,
    c_compiler: Option<Compiler>,
    store: Store,
    /// Several variants of a key mostly name the same files.
    hashes: Mutex<BTreeMap<PathBuf, Option<String>>>,
}

impl Surroundings {
    pub(crate) fn new(places: Places, tools: Option<&Tools>, store: &Store) -> Self {
        let mut compilers = Vec::new();
        if let Some(tools) = tools {
            compilers.extend([("<cc>", tools.c.program.clone()), ("<c++>", tools.cxx.program.clone())]);
        }
        let c_compiler = tools.map(|tools| tools.c.clone());
        Self { places, compilers, c_compiler, store: store.clone(), hashes: Mutex::default() }
    }

    /// The hash of a file, or of all that is in a folder. `None` if there is nothing to read.
    fn content(&self, path: &Path) -> Option<String> {
        let read = || -> Result<Option<String>> {
            if path.is_dir() {
                return Ok(Some(hash::of_bytes(tree::listing(path, Scope::Source)?)));
            }
            path.is_file().then(|| self.store.hash_of(path)).transpose()
        };
        locked(&self.hashes).entry(path.to_owned()).or_insert_with(|| read().ok().flatten()).clone()
    }

    /// The hash of the macros that the compiler defines under `flag`, which tell this processor's features.
    fn processor(&self, flag: &str) -> String {
        // A remote's index could name any flag.
        let Some(mut compiler) = self.c_compiler.clone().filter(|_| CPU_FLAGS.contains(&flag)) else {
            return "none".to_owned();
        };
        compiler.flags.push(flag.to_owned());
        compiler.identity().map_or("none".to_owned(), |identity| hash::of_bytes(identity.macros.join("\n")))
    }

    /// Forgets the hashes, after a wait in which files may have changed.
    pub(crate) fn refresh(&self) {
        locked(&self.hashes).clear();
    }

    /// The file that runs for a role or a name, behind any compiler cache that has taken that name.
    fn program(&self, name: &str) -> Option<PathBuf> {
        let role = self.compilers.iter().find(|(role, _)| *role == name);
        let found = which(role.map_or(name, |(_, program)| program))?;
        if !is_compiler_cache(&found) {
            return Some(found);
        }
        let path = crate::host::env::unwatched("PATH").unwrap_or_default();
        let mut namesakes = std::env::split_paths(&path).map(|dir| dir.join(fs::file_name(&found)));
        namesakes.find(|program| fs::is_executable(program) && !is_compiler_cache(program))
    }
}

fn is_compiler_cache(program: &Path) -> bool {
    let name = fs::file_name(&paths::resolved(program));
    ["ccache", "sccache", "distcc", "icecc", "buildcache"].contains(&name.trim_end_matches(".exe"))
}
