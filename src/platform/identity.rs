//! Reads what a compiler says about itself, and remembers the answer.

use crate::error::Result;
use crate::host::locked;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// What a compiler says about itself.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) version: String,
    /// The predefined macros and the C library's, sorted.
    pub(crate) macros: Vec<String>,
    /// The directories in which the compiler looks for `<header.h>`, in order.
    pub(crate) include_dirs: Vec<PathBuf>,
}

impl Identity {
    pub(crate) fn macro_value(&self, name: &str) -> Option<&str> {
        let start = format!("#define {name} ");
        self.macros
            .iter()
            .find_map(|line| line.strip_prefix(&start))
    }

    /// Reads the output of `-E -dM -v`, which prints the `definitions` of the macros to standard
    /// output, and a `report` to standard error.
    pub(super) fn of_gcc(definitions: &str, report: &str) -> Self {
        let mut macros = Vec::new();
        for line in definitions.lines() {
            macros.push(line.to_owned());
        }
        macros.sort_unstable();
        let version = report.lines().find(|line| line.contains(" version "));
        Self {
            version: version.unwrap_or("unknown").trim().to_owned(),
            macros,
            include_dirs: searched_dirs(report),
        }
    }

    /// Reads what `cl` made of [`MSVC_MACROS`].
    pub(super) fn of_msvc(expanded: &str, include_dirs: Vec<PathBuf>) -> Self {
        let mut macros = Vec::new();
        for line in expanded.lines() {
            if !line.trim().is_empty() {
                macros.push(line.trim().to_owned());
            }
        }
        let version = match macros.first() {
            // Only clang-cl expands the second macro.
            Some(line) => line.trim_end_matches(" __clang_version__"),
            None => "unknown",
        };
        Self {
            version: format!("MSVC {version}"),
            macros,
            include_dirs,
        }
    }
}

/// `cl` cannot list its macros, so it is given a file with the ones that tell its version, its
/// processor and its runtime.
pub(super) const MSVC_MACROS: &str = "_MSC_FULL_VER __clang_version__\n\
                                      _MSC_BUILD _M_IX86 _M_X64 _M_ARM64 _DLL _DEBUG __AVX2__\n";

/// The indented lines that follow `#include <...> search starts here:`.
fn searched_dirs(report: &str) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    let mut is_in_list = false;
    for line in report.lines() {
        if !is_in_list {
            is_in_list = line.starts_with("#include <");
        } else if line.starts_with(' ') {
            dirs.push(PathBuf::from(line.trim()));
        } else {
            break;
        }
    }
    dirs
}

/// The answers so far, which a compiler shares with its clones. A clone may have other flags, so
/// each answer is kept with the words that it is for.
#[derive(Clone, Debug, Default)]
pub(super) struct IdentityCache(Arc<Mutex<Vec<CachedIdentity>>>);

#[derive(Debug)]
struct CachedIdentity {
    words: Vec<String>,
    identity: Identity,
}

impl IdentityCache {
    /// The lock is held while `ask` runs, so that parallel builds run the compiler only once.
    pub(super) fn get_or_ask(
        &self,
        words: Vec<String>,
        ask: &dyn Fn() -> Result<Identity>,
    ) -> Result<Identity> {
        let mut known = locked(&self.0);
        for cached in known.iter() {
            if cached.words == words {
                return Ok(cached.identity.clone());
            }
        }
        let identity = ask()?;
        known.push(CachedIdentity {
            words,
            identity: identity.clone(),
        });
        Ok(identity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_list_for_angle_brackets_is_read_from_a_report() {
        let noise = ["", " /usr/lib/gcc/cc1 -E", "#include \"...\" search", "é"];
        let mut rng = testkit::Rng(5);
        for _ in 0..200 {
            let mut lines = vec!["gcc version 12.2.0 ".to_owned()];
            for _ in 0..rng.below(4) {
                lines.insert(rng.below(2), rng.pick(&noise).to_owned());
            }
            lines.push("#include <...> search starts here:".to_owned());
            let mut dirs = Vec::new();
            for _ in 0..rng.below(4) {
                let dir = rng.pick(&["/usr/include", "/a b/é", "C:/include"]);
                lines.push(format!(" {dir}"));
                dirs.push(PathBuf::from(dir));
            }
            lines.push("End of search list.".to_owned());
            lines.push(rng.pick(&noise).to_owned());
            let report = lines.join(rng.pick(&["\n", "\r\n"]));
            let identity = Identity::of_gcc("#define B\n#define A\n", &report);
            assert_eq!(identity.include_dirs, dirs, "{report}");
            assert_eq!(identity.version, "gcc version 12.2.0");
            assert_eq!(identity.macros, ["#define A", "#define B"]);
        }
    }

    #[test]
    fn clones_share_an_answer_only_for_the_same_words() {
        let version = |cache: &IdentityCache, word: &str, answer: &str| {
            let ask = || Ok(Identity::of_msvc(answer, Vec::new()));
            let identity = cache.get_or_ask(vec![word.to_owned()], &ask);
            identity.unwrap().version
        };
        let cache = IdentityCache::default();
        let clone = cache.clone();
        assert_eq!(version(&cache, "-m32", "1"), "MSVC 1");
        assert_eq!(version(&clone, "-m32", "2"), "MSVC 1");
        assert_eq!(version(&clone, "-m64", "3"), "MSVC 3");
    }
}
