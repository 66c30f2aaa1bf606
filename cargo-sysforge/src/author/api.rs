//! This file chooses the headers that a library's users include.

use super::archives::{self, StaticLib};
use super::identity::essence;
use super::tools::{ProbeCompiler, includes};
use super::{pattern, sought, tree};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use sysforge::internal::is_c_library_header;

/// Older headers leave it to their users to include these first.
const PRELUDE: [&str; 3] = ["stddef.h", "stdint.h", "stdio.h"];

/// The reason for most headers that are left out.
const NO_C: &str = "they do not compile as C here, alone or with the others";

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
    /// How many of `includes` it takes to declare those. The others add inline functions, types and
    /// constants.
    pub essential: usize,
    pub left_out: Vec<LeftOutHeader>,
}

#[derive(Clone)]
pub struct LeftOutHeader {
    pub name: String,
    /// The words fit after "as".
    pub reason: &'static str,
}

impl CApi {
    fn leave_out(&mut self, header: &Header, reason: &'static str) {
        if self.left_out.iter().all(|known| known.name != header.name) {
            let name = header.name.clone();
            self.left_out.push(LeftOutHeader { name, reason });
        }
    }
}

impl Headers {
    /// Finds the headers of a library that goes by one of `names`. The `flags` of its pkg-config
    /// modules say which directories the headers' names start from.
    pub fn installed(
        prefix: &Path,
        names: &[&str],
        mut flags: Vec<String>,
        scratch: &Path,
    ) -> Self {
        let mut top = prefix.join("include");
        if !top.is_dir() {
            top = prefix.to_owned();
        }
        flags.insert(0, format!("-I{}", top.display()));

        let mut all: Vec<Header> = Vec::new();
        for dir in include_dirs(&flags, prefix) {
            for name in tree::library_files(&dir) {
                let path = dir.join(&name).canonicalize().unwrap_or_default();
                if tree::is_header(&name)
                    && all
                        .iter()
                        .all(|known| known.path != path && known.name != name)
                {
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
                None => api.leave_out(header, NO_C),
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
                None => api.leave_out(header, NO_C),
            }
        }
        api.essential = api.includes.len();
        api
    }

    /// Adds the headers that declare no symbol of their own, and lists those that cannot be added.
    /// A header that another includes is left to that one, since it may be for another platform.
    pub fn add_the_rest(&self, api: &mut CApi) {
        let texts = Vec::from_iter(self.all.iter().map(|header| tree::text(&header.path)));
        let included = BTreeSet::from_iter(texts.iter().flat_map(|text| sought::includes_in(text)));
        let is_included = |header: &Header| {
            included
                .iter()
                .any(|name| header.path.ends_with(name.trim_start_matches(['.', '/'])))
        };
        let mut reached = self.files_reached(&api.includes);
        for (header, text) in self.all.iter().zip(&texts) {
            if reached.contains(&header.path) || is_included(header) {
                continue;
            }
            // A C++ library may well have a header with nothing but macros.
            let has_code =
                pattern!(r"(?m)^\s*static\s+\w*inline|^\s*\w*inline\w*\s+static").is_match(text);
            if tree::extension(&header.name) != "h" || api.includes.is_empty() && !has_code {
                api.leave_out(header, NO_C);
                continue;
            }
            let mut names = api.includes.clone();
            names.push(header.name.clone());
            let Some(names) = self.with_prelude(&names) else {
                api.leave_out(header, NO_C);
                continue;
            };
            let now_reached = self.files_reached(&names);
            if now_reached
                .difference(&reached)
                .any(|file| self.is_of_another_library(file))
            {
                api.leave_out(
                    header,
                    "they need the headers of a library that this one does not use",
                );
            } else {
                api.includes = names;
                api.files.push(header.path.clone());
                reached = now_reached;
            }
        }
        for header in &self.all {
            if reached.contains(&header.path) || is_included(header) {
                api.left_out.retain(|known| known.name != header.name);
            }
        }
        if api.essential == 0 {
            api.essential = api.includes.len();
        }
    }

    /// The files that the preprocessor reads for these headers.
    pub fn files_reached(&self, names: &[String]) -> BTreeSet<PathBuf> {
        let preprocessed = self
            .compiler
            .preprocess(&includes(names))
            .unwrap_or_default();
        let markers = pattern!(r#"(?m)^# 1 "([^"<]+)" 1"#).captures_iter(&preprocessed);
        markers
            .filter_map(|marker| Path::new(&marker[1]).canonicalize().ok())
            .collect()
    }

    /// Whether a header belongs to none of the library, its dependencies, the C library, the kernel
    /// and the compiler.
    fn is_of_another_library(&self, header: &Path) -> bool {
        let path = header.to_string_lossy();
        let prefixes = self.prefix.parent().unwrap_or(&self.prefix);
        !header.starts_with(prefixes.canonicalize().unwrap_or_default())
            && !is_c_library_header(&path)
            && !pattern!(r"/(linux|asm|asm-generic|gnu)/|/lib(64)?/(gcc|clang|llvm)")
                .is_match(&path)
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
