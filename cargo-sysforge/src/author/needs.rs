//! This file works out, from their undefined symbols, what static libraries need of the system.

use super::archives::{self, StaticLib};
use super::build_draft::Part;
use super::dependency::{Published, is_related};
use super::options::part_about;
use super::sought::Sought;
use super::symbols::Symbols;
use super::tools::{module_of, pkg_config, stdout_of, tool};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

/// The libraries that Rust links into every program.
const ALWAYS_LINKED: &[&str] = &[
    "libc.so.6",
    "libc_nonshared.a",
    "libpthread.so.0",
    "libdl.so.2",
    "librt.so.1",
    "libgcc_s.so.1",
    "libgcc.a",
];

/// The other libraries that come with the compiler or the C library, each with its file.
const RUNTIME_LIBS: &[(&str, &str)] = &[
    ("m", "libm.so.6"),
    ("atomic", "libatomic.so"),
    ("resolv", "libresolv.so"),
    ("gomp", "libgomp.so"),
];

/// What some archives use and do not define.
#[derive(Default)]
pub struct Needs {
    /// Whether they need the C++ runtime.
    pub cxx: bool,
    /// Libraries that come with the compiler or the C library, such as `m`.
    pub runtime_libs: Vec<String>,
    /// The archives of the draft's dependencies that they call, by their names after `-l`.
    pub provided: Vec<String>,
    /// The rest of those archives.
    uncalled: Vec<String>,
    /// Other libraries on this machine, which the build has found and used.
    pub others: Vec<FoundLibrary>,
    /// Symbols that no library on this machine defines.
    pub undefined: Vec<String>,
}

#[derive(Clone)]
pub struct FoundLibrary {
    /// The name after `-l`.
    pub lib: String,
    /// Its pkg-config module.
    pub module: Option<String>,
}

impl FoundLibrary {
    /// The name by which the user is asked for it.
    pub fn name(&self) -> &str {
        match (Published::named(&self.lib), &self.module) {
            (Some(published), _) => published.name,
            (None, Some(module)) if !is_related(module, &self.lib) => module,
            (None, _) => &self.lib,
        }
    }

    pub fn as_sought(&self) -> Sought {
        Sought {
            name: self.module.clone().unwrap_or(self.lib.clone()),
            is_module: self.module.is_some(),
        }
    }

    /// The one of `parts` that uses it.
    pub fn part_in<'a>(&self, parts: &'a [Part]) -> Option<&'a Part> {
        let mut names = std::iter::once(&self.lib).chain(&self.module);
        Some(&parts[names.find_map(|name| part_about(parts, name))?])
    }
}

impl Needs {
    /// `provided` are the archives of the draft's dependencies.
    pub fn of(archives: &[StaticLib], provided: &[StaticLib]) -> Self {
        let mut undefined = BTreeSet::new();
        for archive in archives {
            undefined.extend(archive.symbols.used.clone());
        }
        undefined.retain(|symbol| !archives::any_defines(archives, symbol));

        let mut needs = Self::default();
        for archive in provided {
            if remove_all(&mut undefined, &archive.symbols.defined) {
                needs.provided.push(archive.name.clone());
            } else {
                needs.uncalled.push(archive.name.clone());
            }
        }
        for file in ALWAYS_LINKED {
            resolve_with(file, &mut undefined);
        }
        for (lib, file) in RUNTIME_LIBS {
            if resolve_with(file, &mut undefined) {
                needs.runtime_libs.push(lib.to_string());
            }
        }
        needs.cxx = resolve_with("libstdc++.so", &mut undefined)
            || undefined.contains("__gxx_personality_v0");
        // The linker and the loader define such names.
        undefined.retain(|symbol| !symbol.starts_with("__") && !symbol.starts_with("_G"));

        // With a C library other than glibc, that library's own symbols are still in the set, and
        // would be taken for dependencies.
        let has_glibc = compiler_file("libc.so.6").is_absolute();
        if has_glibc && !undefined.is_empty() {
            needs.others = resolve_with_system(&mut undefined);
            needs.undefined = Vec::from_iter(undefined);
        }
        needs
    }

    pub fn uses(&self, published: &Published) -> bool {
        self.provided
            .iter()
            .any(|lib| published.libs.contains(&lib.as_str()))
    }

    /// Whether the dependency `name` has archives, and none of them is called.
    pub fn goes_without(&self, name: &str) -> bool {
        let has_it = |libs: &[String]| libs.iter().any(|lib| is_related(lib, name));
        has_it(&self.uncalled) && !has_it(&self.provided)
    }

    pub fn has_other(&self, lib: &str) -> bool {
        self.others.iter().any(|found| found.lib == lib)
    }
}

/// Removes the symbols that one of the compiler's libraries defines, and says if there were any.
fn resolve_with(file: &str, undefined: &mut BTreeSet<String>) -> bool {
    let library = Symbols::of(&compiler_file(file));
    remove_all(undefined, &library.defined)
}

/// Removes the symbols that the system's libraries define, and returns those libraries.
fn resolve_with_system(undefined: &mut BTreeSet<String>) -> Vec<FoundLibrary> {
    let mut providers = Vec::new();
    for library in shared_libraries() {
        let provided = &Symbols::of(&library.file).defined & undefined;
        providers.push((library, provided));
    }
    // A variant, such as one for wide characters, has the same symbols and a longer name.
    let names = Vec::from_iter(
        providers
            .iter()
            .map(|(library, provided)| (library.name.clone(), provided.clone())),
    );
    providers.retain(|(library, provided)| {
        !names.iter().any(|(name, same)| {
            same == provided && *name != library.name && library.name.starts_with(name)
        })
    });
    // A large library may hold a copy of a small one, so the smaller file wins a tie.
    providers.sort_by_key(|(library, provided)| {
        (Reverse(provided.len()), library.size, library.name.len())
    });

    let search_path = pkg_config(&[], &["--variable=pc_path", "pkg-config"]).join(" ");
    let pc_dirs = Vec::from_iter(env::split_paths(&search_path));
    let mut found = Vec::new();
    for (library, provided) in providers {
        if remove_all(undefined, &provided) {
            found.push(FoundLibrary {
                module: module_of(&pc_dirs, &pc_dirs, &library.name),
                lib: library.name,
            });
        }
    }
    found
}

/// Says whether anything was removed.
fn remove_all(set: &mut BTreeSet<String>, unwanted: &BTreeSet<String>) -> bool {
    let before = set.len();
    set.retain(|symbol| !unwanted.contains(symbol));
    set.len() < before
}

/// Where the compiler finds a file. This is just the name if the compiler does not find it.
pub fn compiler_file(name: &str) -> PathBuf {
    let path = stdout_of(tool("CC", "cc").arg(format!("-print-file-name={name}")));
    path.as_deref().unwrap_or(name).trim().into()
}

struct SharedLib {
    name: String,
    file: PathBuf,
    size: u64,
}

/// Each shared library that the linker finds by its name.
fn shared_libraries() -> Vec<SharedLib> {
    let report = stdout_of(tool("CC", "cc").arg("-print-search-dirs")).unwrap_or_default();
    let search_path = report
        .lines()
        .find_map(|line| line.strip_prefix("libraries: ="));
    let mut dirs = Vec::from_iter(env::split_paths(search_path.unwrap_or("")));
    dirs.push("/usr/local/lib".into());

    let mut found: Vec<SharedLib> = Vec::new();
    for dir in dirs {
        let Ok(entries) = fs::read_dir(dir) else {
            continue;
        };
        for entry in entries.flatten() {
            if let Some(rest) = entry.file_name().to_string_lossy().strip_prefix("lib")
                && let Some(name) = rest.strip_suffix(".so")
                // A sanitizer's runtime defines the functions of many other libraries.
                && !name.ends_with("san")
                && found.iter().all(|known| known.name != name)
            {
                let file = entry.path();
                found.push(SharedLib {
                    name: name.to_owned(),
                    size: file.metadata().map_or(0, |metadata| metadata.len()),
                    file,
                });
            }
        }
    }
    found
}
