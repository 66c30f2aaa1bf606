//! The archives that a build has installed, and what they need of the system.

use super::identity::essence;
use super::tools::{Symbols, module_of, pkg_config, read, tool};
use super::tree;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use sysforge::internal::without_static_suffix;

#[derive(Clone)]
pub struct Archive {
    /// As `Library::libs` takes it.
    pub name: String,
    pub path: PathBuf,
    pub symbols: Symbols,
}

impl Archive {
    fn needs(&self, other: &Self) -> bool {
        !self.symbols.used.is_disjoint(&other.symbols.defined)
    }
}

/// The archives in `prefix`, those with the library's `name` first. Variants of one, and those that hold a program, are left out.
pub fn installed(prefix: &Path, name: &str) -> Result<Vec<Archive>> {
    let mut all = Vec::new();
    for file in tree::files(prefix)
        .iter()
        .filter(|file| is_in_lib_dir(file))
    {
        let (path, stem) = (
            prefix.join(file),
            tree::name(file)
                .strip_prefix("lib")
                .and_then(|rest| rest.strip_suffix(".a")),
        );
        let Some(stem) = stem.filter(|_| !path.is_symlink()) else {
            continue;
        };
        all.push(Archive {
            name: without_static_suffix(stem).to_owned(),
            symbols: Symbols::of(&path)?,
            path,
        });
    }
    all.sort_by_key(|archive| (essence(&archive.name) != essence(name), archive.name.len()));
    let mut kept: Vec<Archive> = Vec::new();
    for archive in all {
        let own = &archive.symbols.defined;
        let is_variant = kept
            .iter()
            .any(|other| own.intersection(&other.symbols.defined).count() * 10 > own.len() * 9);
        if !own.is_empty() && !own.contains("main") && !is_variant {
            kept.push(archive);
        }
    }
    Ok(kept)
}

fn is_in_lib_dir(file: &str) -> bool {
    let directory = tree::directory(file);
    matches!(directory, "lib" | "lib64")
        || (tree::directory(directory) == "lib" && directory.contains("-linux-"))
}

pub fn has_shared(prefix: &Path) -> bool {
    tree::files(prefix)
        .iter()
        .any(|file| is_in_lib_dir(file) && matches!(tree::extension(file), "so" | "dylib"))
}

/// The archives that `is_wanted` picks and those that they need, users before providers.
pub fn in_link_order(all: &[Archive], is_wanted: impl Fn(&Archive) -> bool) -> Vec<Archive> {
    fn visit(
        at: usize,
        all: &[Archive],
        seen: &mut BTreeSet<usize>,
        providers_first: &mut Vec<Archive>,
    ) {
        if seen.insert(at) {
            for provider in (0..all.len()).filter(|other| all[at].needs(&all[*other])) {
                visit(provider, all, seen, providers_first);
            }
            providers_first.push(all[at].clone());
        }
    }
    let (mut seen, mut order) = (BTreeSet::new(), Vec::new());
    for at in (0..all.len()).rev().filter(|at| is_wanted(&all[*at])) {
        visit(at, all, &mut seen, &mut order);
    }
    order.reverse();
    order
}

pub fn pc_dirs(prefix: &Path) -> Vec<PathBuf> {
    let files = tree::files(prefix);
    let dirs: BTreeSet<&str> = files
        .iter()
        .filter(|file| tree::extension(file) == "pc")
        .map(|file| tree::directory(file))
        .collect();
    dirs.into_iter()
        .filter(|dir| dir.ends_with("pkgconfig"))
        .map(|dir| prefix.join(dir))
        .collect()
}

/// What archives use and do not define.
#[derive(Default)]
pub struct Needs {
    pub cxx: bool,
    /// Libraries that come with the compiler or the C library, such as `m`.
    pub runtime_libs: Vec<String>,
    /// Other libraries of this machine's, which the build has found.
    pub others: Vec<FoundLibrary>,
    /// Symbols that no library here defines.
    pub undefined: Vec<String>,
}

pub struct FoundLibrary {
    pub lib: String,
    pub module: Option<String>,
}

impl Needs {
    pub fn of(archives: &[Archive]) -> Result<Self> {
        let mut open: BTreeSet<String> = archives
            .iter()
            .flat_map(|archive| archive.symbols.used.clone())
            .collect();
        open.retain(|symbol| {
            archives
                .iter()
                .all(|archive| !archive.symbols.defined.contains(symbol))
        });
        let mut take = |library: &Path| -> Result<bool> {
            let (defined, count) = (Symbols::of(library)?.defined, open.len());
            open.retain(|symbol| !defined.contains(symbol));
            Ok(open.len() < count)
        };
        let mut needs = Self::default();
        // Rust links the first ones into every program.
        for file in [
            "libc.so.6",
            "libc_nonshared.a",
            "libpthread.so.0",
            "libdl.so.2",
            "librt.so.1",
            "libgcc_s.so.1",
            "libgcc.a",
        ] {
            take(&compilers_file(file))?;
        }
        for (lib, file) in [
            ("m", "libm.so.6"),
            ("atomic", "libatomic.so"),
            ("resolv", "libresolv.so"),
            ("gomp", "libgomp.so"),
        ] {
            needs
                .runtime_libs
                .extend(take(&compilers_file(file))?.then(|| lib.to_owned()));
        }
        needs.cxx = take(&compilers_file("libstdc++.so"))?;
        needs.cxx |= open.contains("__gxx_personality_v0");
        // The linker and the loader define such names. Where the C library is not glibc, the rest cannot be told from its own.
        open.retain(|symbol| !symbol.starts_with("__") && !symbol.starts_with("_G"));
        if open.is_empty() || !compilers_file("libc.so.6").is_absolute() {
            return Ok(needs);
        }

        let mut providers = Vec::new();
        for (lib, file) in system_libraries() {
            let defined: BTreeSet<String> = Symbols::of(&file)?
                .defined
                .intersection(&open)
                .cloned()
                .collect();
            providers.push((file.metadata().map_or(0, |found| found.len()), lib, defined));
        }
        // A large library may hold a copy of a small one.
        providers.sort_by_key(|(size, lib, defined)| {
            (std::cmp::Reverse(defined.len()), *size, lib.len())
        });
        let dirs = pkg_config(&[], &["--variable=pc_path", "pkg-config"])
            .unwrap_or_default()
            .join(" ");
        let dirs: Vec<PathBuf> = std::env::split_paths(&dirs).collect();
        for (_, lib, defined) in providers {
            if !open.is_disjoint(&defined) {
                open.retain(|symbol| !defined.contains(symbol));
                needs.others.push(FoundLibrary {
                    module: module_of(&dirs, &lib),
                    lib,
                });
            }
        }
        needs.undefined = open.into_iter().collect();
        Ok(needs)
    }
}

/// Where the compiler has a file, or else just its name.
fn compilers_file(name: &str) -> PathBuf {
    read(tool("CC", "cc").arg(format!("-print-file-name={name}")))
        .map_or(name.into(), |path| path.trim().into())
}

/// Each library that the linker finds by its name.
fn system_libraries() -> Vec<(String, PathBuf)> {
    let report = read(tool("CC", "cc").arg("-print-search-dirs")).unwrap_or_default();
    let list = report
        .lines()
        .find_map(|line| line.strip_prefix("libraries: ="))
        .unwrap_or("");
    let mut found: Vec<(String, PathBuf)> = Vec::new();
    for dir in std::env::split_paths(list).chain(["/usr/local/lib".into()]) {
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            let file_name = entry.file_name().to_string_lossy().into_owned();
            let lib = file_name
                .strip_prefix("lib")
                .and_then(|rest| rest.strip_suffix(".so"));
            // A sanitizer's runtime stands in for many libraries.
            if let Some(lib) = lib
                .filter(|lib| !lib.ends_with("san") && found.iter().all(|(known, _)| known != lib))
            {
                found.push((lib.to_owned(), entry.path()));
            }
        }
    }
    found
}
