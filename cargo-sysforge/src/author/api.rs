//! This file chooses the headers that a library's users include.

use super::archives::{self, StaticLib};
use super::identity::essence;
use super::tools::{ProbeCompiler, includes, pc_dirs, pkg_config};
use super::{pattern, tree};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Older headers leave it to their users to include these first.
const PRELUDE: [&str; 3] = ["stddef.h", "stdint.h", "stdio.h"];

/// An installed header.
pub struct Header {
    /// The name as it is written in `#include <...>`.
    pub name: String,
    pub path: PathBuf,
    /// Whether the header is named like the library.
    pub is_main: bool,
}

/// A preprocessor macro with its value.
#[derive(Clone)]
pub struct Define {
    pub name: String,
    pub value: String,
}

impl Define {
    /// The compiler's flag that defines the macro.
    pub fn flag(&self) -> String {
        format!("-D{}={}", self.name, self.value)
    }
}

/// The headers in a prefix, and a compiler that finds them.
pub struct Headers {
    /// The main headers come first.
    pub all: Vec<Header>,
    pub compiler: ProbeCompiler,
    /// What a main header asks its users to define.
    pub define: Option<Define>,
    prefix: PathBuf,
}

/// The headers from which bindings can be made.
#[derive(Default)]
pub struct CApi {
    /// What to include, in order.
    pub includes: Vec<String>,
    /// The files of the library's own headers among `includes`.
    pub files: Vec<PathBuf>,
    /// The archives' symbols that the headers declare.
    pub symbols: BTreeSet<String>,
    /// Headers that were left out because they do not compile as C, alone or with the others.
    pub failing: Vec<String>,
}

impl Headers {
    /// Finds the headers of a library that goes by one of `names`. The flags of its pkg-config
    /// `modules` say which directories the headers' names start from.
    pub fn installed(prefix: &Path, names: &[&str], modules: &[String], scratch: &Path) -> Self {
        let mut top = prefix.join("include");
        if !top.is_dir() {
            top = prefix.to_owned();
        }
        let mut flags = vec![format!("-I{}", top.display())];
        for module in modules {
            flags.extend(pkg_config(&pc_dirs(prefix), &["--cflags", module]));
        }

        let mut all: Vec<Header> = Vec::new();
        for dir in include_dirs(&flags, prefix) {
            for name in tree::library_files(&dir) {
                let path = dir.join(&name).canonicalize().unwrap_or_default();
                if tree::is_header(&name) && all.iter().all(|known| known.path != path) {
                    all.push(Header {
                        is_main: names.iter().any(|library| is_named_like(&name, library)),
                        name,
                        path,
                    });
                }
            }
        }
        all.sort_by_key(|header| (!header.is_main, tree::depth(&header.name)));

        let mut compiler = ProbeCompiler {
            flags,
            scratch: scratch.to_owned(),
        };
        let mut main_headers = all.iter().filter(|header| header.is_main);
        let define = main_headers.find_map(|main| demanded_define(&compiler, &main.name));
        if let Some(define) = &define {
            compiler.flags.push(define.flag());
        }
        Self {
            all,
            compiler,
            define,
            prefix: prefix.to_owned(),
        }
    }

    /// The library's main header, unless that is `header` itself. A part of a library's API often
    /// needs the main header first.
    pub fn main_before(&self, header: &Header) -> Option<&Header> {
        let first = self.all.first()?;
        if first.is_main && first.path != header.path {
            Some(first)
        } else {
            None
        }
    }

    /// A small set of headers that together declare all that any C header declares of `archives`.
    pub fn c_api(&self, archives: &[StaticLib]) -> CApi {
        let mut api = CApi::default();
        let mut candidates = Vec::new();
        for header in &self.all {
            if tree::extension(&header.name) != "h" {
                continue;
            }
            match self.declared_symbols(header, archives) {
                Some(symbols) => candidates.push((header, symbols)),
                None => api.failing.push(header.name.clone()),
            }
        }
        candidates.sort_by_key(|(header, symbols)| (!header.is_main, Reverse(symbols.len())));

        for (header, symbols) in candidates {
            // A library without archives has no symbols, and still needs one header.
            let needs_any_header = archives.is_empty() && api.includes.is_empty();
            if symbols.is_subset(&api.symbols) && !needs_any_header {
                continue;
            }
            let mut names = api.includes.clone();
            names.push(header.name.clone());
            match self.with_prelude(&names) {
                Some(names) => {
                    api.includes = names;
                    api.files.push(header.path.clone());
                    api.symbols.extend(symbols);
                }
                None => api.failing.push(header.name.clone()),
            }
        }

        // A header that the chosen ones include is not left out, although it fails by itself.
        if let Some(reached) = self.compiler.preprocess(&includes(&api.includes)) {
            api.failing
                .retain(|name| !reached.contains(&format!("/{name}\"")));
        }
        api
    }

    /// `names`, preceded by as little of the [`PRELUDE`] as lets them compile.
    fn with_prelude(&self, names: &[String]) -> Option<Vec<String>> {
        let mut missing = PRELUDE.map(String::from).to_vec();
        missing.retain(|name| !names.contains(name));
        let mut preludes: Vec<&[String]> = vec![&[]];
        preludes.extend(missing.chunks(1));
        preludes.push(&missing);
        for prelude in preludes {
            let all = [prelude, names].concat();
            if self.compiler.accepts_c(&includes(&all)) {
                return Some(all);
            }
        }
        None
    }

    /// The symbols of `archives` that `header` mentions, itself or through the library's other
    /// headers. This is `None` if the preprocessor refuses the header.
    fn declared_symbols(
        &self,
        header: &Header,
        archives: &[StaticLib],
    ) -> Option<BTreeSet<String>> {
        let preprocessed = match self.compiler.preprocess(&includes(&[&header.name])) {
            Some(text) => text,
            None => {
                let names = [&self.main_before(header)?.name, &header.name];
                self.compiler.preprocess(&includes(&names))?
            }
        };
        let prefix = self.prefix.to_string_lossy();
        let mut symbols = BTreeSet::new();
        let mut is_in_own_header = false;
        for line in preprocessed.lines() {
            // Such a line names the file from which the next lines come.
            if line.starts_with("# ") {
                is_in_own_header = line.contains(&*prefix);
            } else if is_in_own_header {
                for word in line.split(|c: char| !c.is_alphanumeric() && c != '_') {
                    if archives::any_defines(archives, word) {
                        symbols.insert(word.to_owned());
                    }
                }
            }
        }
        Some(symbols)
    }
}

/// The directories in `prefix` that `flags` name. The deepest comes first, because it gives a
/// header its shortest name.
fn include_dirs(flags: &[String], prefix: &Path) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for flag in flags {
        if let Some(dir) = flag.strip_prefix("-I")
            && Path::new(dir).starts_with(prefix)
        {
            dirs.push(PathBuf::from(dir));
        }
    }
    dirs.sort_by_key(|dir| Reverse(dir.components().count()));
    dirs
}

fn is_named_like(header: &str, library: &str) -> bool {
    let header = essence(tree::stem(header));
    let library = essence(library);
    library == header || library == format!("{header}cpp")
}

/// The macro that an `#error` in `header` names, with the first value that the header accepts. The
/// values that are tried are the numbers in the error's text, and then 1.
fn demanded_define(compiler: &ProbeCompiler, header: &str) -> Option<Define> {
    let code = includes(&[header]);
    let errors = compiler.error_directives(&code);
    let macro_name = pattern!(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b");
    let name = macro_name.find(&errors)?.as_str();
    let numbers = pattern!(r"\b\d+\b").find_iter(&errors);
    for value in numbers.map(|number| number.as_str()).chain(["1"]) {
        if compiler.accepts_c(&format!("#define {name} {value}\n{code}")) {
            return Some(Define {
                name: name.to_owned(),
                value: value.to_owned(),
            });
        }
    }
    None
}
