//! Choosing the headers that a library's users include.

use super::identity::essence;
use super::libraries::{Archive, pc_dirs};
use super::tools::{Compiler, includes, pkg_config};
use super::{pattern, tree};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Older headers leave it to their users to include these first.
const PRELUDE: [&str; 3] = ["stddef.h", "stdint.h", "stdio.h"];

#[derive(Clone)]
pub struct Header {
    /// As it is written in `#include <...>`.
    pub name: String,
    pub path: PathBuf,
}

#[derive(Clone)]
pub struct Define {
    pub name: String,
    pub value: String,
}

/// The headers in a prefix, and a compiler that finds them.
pub struct Headers {
    /// Those that are named like the library come first.
    pub all: Vec<Header>,
    pub compiler: Compiler,
    prefix: PathBuf,
    /// How many are named like the library.
    pub main_count: usize,
    /// What the main header asks its users to define.
    pub define: Option<Define>,
}

/// The headers from which bindings can be made.
#[derive(Default)]
pub struct CApi {
    /// What to include, in order.
    pub includes: Vec<String>,
    pub files: Vec<PathBuf>,
    /// The symbols of the archives that they declare.
    pub symbols: BTreeSet<String>,
    /// Headers that were left out, as they do not compile as C, alone or with the others.
    pub failing: Vec<String>,
}

impl Headers {
    /// `modules` are the library's own, whose flags say where its headers start.
    pub fn installed(prefix: &Path, names: &[&str], modules: &[String], scratch: &Path) -> Self {
        let top = if prefix.join("include").is_dir() {
            prefix.join("include")
        } else {
            prefix.to_owned()
        };
        let mut flags = vec![format!("-I{}", top.display())];
        for module in modules {
            flags.extend(pkg_config(&pc_dirs(prefix), &["--cflags", module]).unwrap_or_default());
        }
        let dirs = flags
            .iter()
            .filter_map(|flag| flag.strip_prefix("-I"))
            .map(PathBuf::from);
        let mut dirs: Vec<PathBuf> = dirs.filter(|dir| dir.starts_with(prefix)).collect();
        dirs.sort_by_key(|dir| Reverse(dir.components().count()));
        let mut all: Vec<Header> = Vec::new();
        for dir in &dirs {
            for name in tree::files(dir)
                .into_iter()
                .filter(|file| tree::is_header(file) && !tree::is_aside(file))
            {
                let path = dir.join(&name).canonicalize().unwrap_or_default();
                if all.iter().all(|known| known.path != path) {
                    all.push(Header { name, path });
                }
            }
        }
        let is_main = |header: &Header| {
            let own = essence(tree::stem(&header.name));
            names
                .iter()
                .map(|name| essence(name))
                .any(|name| name == own || name == format!("{own}cpp"))
        };
        all.sort_by_key(|header| (!is_main(header), header.name.matches('/').count()));
        let main_count = all.iter().filter(|header| is_main(header)).count();
        let mut compiler = Compiler {
            flags,
            scratch: scratch.to_owned(),
        };
        let define = all[..main_count]
            .iter()
            .find_map(|main| demanded_define(&compiler, &main.name));
        compiler.flags.extend(
            define
                .iter()
                .map(|Define { name, value }| format!("-D{name}={value}")),
        );
        Self {
            all,
            compiler,
            prefix: prefix.to_owned(),
            main_count,
            define,
        }
    }

    /// The fewest headers that together declare all that any C header declares of `archives`.
    pub fn c_api(&self, archives: &[Archive]) -> CApi {
        let mut api = CApi::default();
        let mut candidates = Vec::new();
        for (at, header) in self
            .all
            .iter()
            .enumerate()
            .filter(|(_, header)| tree::extension(&header.name) == "h")
        {
            // A part of a library's API often needs its main header first.
            let main = self.all[..self.main_count.min(at).min(1)]
                .iter()
                .map(|main| main.name.clone());
            let with_main: Vec<String> = main.chain([header.name.clone()]).collect();
            match [&with_main[with_main.len() - 1..], &with_main]
                .iter()
                .find_map(|names| self.declared(names, archives))
            {
                Some(symbols) => candidates.push((at >= self.main_count, header, symbols)),
                None => api.failing.push(header.name.clone()),
            }
        }
        candidates.sort_by_key(|(is_part, _, symbols)| (*is_part, Reverse(symbols.len())));
        for (_, header, symbols) in candidates {
            let is_first_of_header_only = archives.is_empty() && api.includes.is_empty();
            if symbols.is_subset(&api.symbols) && !is_first_of_header_only {
                continue;
            }
            let plain = [api.includes.clone(), vec![header.name.clone()]].concat();
            let missing: Vec<String> = PRELUDE
                .iter()
                .map(|name| (*name).to_owned())
                .filter(|name| !plain.contains(name))
                .collect();
            let mut preludes = [&[][..]]
                .into_iter()
                .chain(missing.chunks(1))
                .chain([&missing[..]]);
            match preludes.find(|prelude| {
                self.compiler
                    .accepts_c(&includes(&[prelude, &plain[..]].concat()))
            }) {
                Some(prelude) => {
                    api.includes = [prelude, &plain].concat();
                    api.files.push(header.path.clone());
                    api.symbols.extend(symbols);
                }
                None => api.failing.push(header.name.clone()),
            }
        }
        // Some are only for the others to include.
        let reached = self
            .compiler
            .preprocess(&includes(&api.includes))
            .unwrap_or_default();
        api.failing
            .retain(|name| !reached.contains(&format!("/{name}\"")));
        api
    }

    /// The symbols of `archives` that the library's own code in these headers mentions.
    fn declared(&self, headers: &[String], archives: &[Archive]) -> Option<BTreeSet<String>> {
        let (preprocessed, prefix) = (
            self.compiler.preprocess(&includes(headers))?,
            self.prefix.to_string_lossy(),
        );
        let (mut symbols, mut is_own) = (BTreeSet::new(), false);
        for line in preprocessed.lines() {
            if line.starts_with("# ") {
                is_own = line.contains(&*prefix);
            } else if is_own {
                let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
                let is_defined = |word: &&str| {
                    archives
                        .iter()
                        .any(|archive| archive.symbols.defined.contains(*word))
                };
                symbols.extend(words.filter(is_defined).map(str::to_owned));
            }
        }
        Some(symbols)
    }
}

/// The macro that an `#error` in `header` names, with the first value that it takes: a number from that text, or 1.
fn demanded_define(compiler: &Compiler, header: &str) -> Option<Define> {
    let code = includes(&[header.to_owned()]);
    let refusals = compiler.refusals(&code);
    let name = pattern!(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b")
        .find(&refusals)?
        .as_str();
    for value in pattern!(r"\b\d+\b")
        .find_iter(&refusals)
        .map(|number| number.as_str())
        .chain(["1"])
    {
        if compiler.accepts_c(&format!("#define {name} {value}\n{code}")) {
            return Some(Define {
                name: name.to_owned(),
                value: value.to_owned(),
            });
        }
    }
    None
}
