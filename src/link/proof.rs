//! Trying a link before Cargo hears of it, while another origin can still serve and an error can name the cause.
//!
//! Which parts of a library a program will use is unknown here, and an archive may call back into Rust.
//! So an undefined symbol refuses nothing, and neither does a fault that a program can avoid.

use super::trial::{self, Report, Trials};
use super::{flags, runtime};
use crate::error::{Error, ErrorKind, Result, error};
use crate::host::binary::{self, Elf};
use crate::host::packages::{Package, install_command};
use crate::host::{directives, events, fs, settings};
use crate::installed::{Installed, LibFile};
use crate::platform::Platform;
use crate::probe::provided_by_dependency;
use crate::recipe::Library;
use crate::text::wildcard;
use std::collections::BTreeSet;

/// Parts of the names that only a C++ library defines, as written and as mangled.
#[rustfmt::skip]
const CXX_SIGNS: &[&str] = &[
    "std::", "operator new", "operator delete", "__cxxabiv1", "__gxx_personality", "__cxa_", "__dynamic_cast",
    "typeinfo for", "_ZSt", "_ZNSt", "_ZNKSt", "_Znw", "_Zna", "_Zdl", "_Zda",
];

/// Beyond this many bytes of archives, a trial uses only a part of them, so that it stays quick.
const MOST_BYTES: usize = 64 << 20;

/// How many ways of using a faulty library are tried before it is refused.
const MOST_ATTEMPTS: usize = 8;

/// Proves one library where it is found. Its dependencies and the libraries that are linked `together`
/// with it may not be there yet.
///
/// The error's kind is `NotFound` where another installation or a new build may do better.
pub(super) fn prove_alone(
    trials: &Trials<'_>,
    recipe: &Library,
    together: &[Library],
    installed: &mut Installed,
) -> Result<()> {
    let mut alone = [installed.clone()];
    let provides = |other: &Library, name: &str| {
        provided_by_dependency(other, name)
            || other.libs.iter().any(|lib| wildcard(&lib.name, name))
    };
    alone[0].system_libs.retain(|name| {
        !together
            .iter()
            .chain([recipe])
            .any(|other| provides(other, name))
    });
    // What a dependency defines is undefined here, so this is judged when all is linked.
    if !recipe.dependencies.is_empty() {
        alone[0].link.missing_modules.clear();
    }
    prove_with_hints(trials, &mut alone, &[&recipe.name], &recipe.system_libs)?;
    installed.runtime = alone[0].runtime.clone();
    Ok(())
}

/// Proves the link of `order`, and adds a C++ library if it needs one. A program uses those named in `wanted`.
pub(super) fn prove(trials: &Trials<'_>, order: &mut [Installed], wanted: &[&str]) -> Result<()> {
    prove_with_hints(trials, order, wanted, &[])
}

/// `own_libs` are those that the recipe itself names, and so that every origin would need.
fn prove_with_hints(
    trials: &Trials<'_>,
    order: &mut [Installed],
    wanted: &[&str],
    own_libs: &[String],
) -> Result<()> {
    let platform = trials.platform;
    order.iter().try_for_each(flags::check)?;
    if order
        .iter()
        .all(|library| library.files.is_empty() && library.system_libs.is_empty())
    {
        return Ok(());
    }
    if let Some(value) = settings::var("SYSFORGE_PROVE_LINKS")?
        && !value.to_bool()?
    {
        return skip(wanted, &format!("{}={}", value.name(), value.as_str()));
    }
    let everything = every_member(order, wanted)?;
    let mut report = attempt(trials, order, &everything)?;
    let mut lacks_cxx_library = None;
    if report.lacks_any(CXX_SIGNS) && order.iter().all(|library| !library.runtime.cxx) {
        let before = order[0].runtime.clone();
        order[0].runtime.cxx = true;
        order[0].runtime.cxx_library = cxx_library_of(platform, &report);
        let name = runtime::cxx_library(platform, &order.iter().collect::<Vec<&Installed>>())?
            .map(|found| found.name);
        let with_it = attempt(trials, order, &everything)?;
        if name.is_some() && with_it.absent() == name.as_deref() {
            (order[0].runtime, lacks_cxx_library) = (before, name);
        } else {
            report = with_it;
        }
    }
    if report.is_linked {
        return Ok(());
    }

    let missing_modules: Vec<&str> = order
        .iter()
        .flat_map(|found| &found.link.missing_modules)
        .map(String::as_str)
        .collect();
    let fault = |report: &Report| -> Option<Error> {
        if let Some(name) = report.absent().or(lacks_cxx_library
            .as_deref()
            .filter(|_| report.lacks_any(CXX_SIGNS)))
        {
            let is_own = own_libs.iter().any(|own| own == name);
            return Some(absent(
                name,
                if is_own {
                    ErrorKind::MissingTool
                } else {
                    ErrorKind::NotFound
                },
            ));
        }
        if let Some(line) = report.duplicate() {
            return Some(error!(
                NotFound,
                "a symbol is defined twice; leave out one of the two, or rename it:\n  | {line}"
            ));
        }
        let line = report.foreign()?;
        Some(error!(
            NotFound,
            "an object does not fit a Rust program for this target; rebuild it:\n  | {line}"
        ))
    };
    let problem = fault(&report);
    if let Some(line) = report.undefined().filter(|_| problem.is_none()) {
        // Rust may define the symbol, so only the program's own link can tell.
        if !missing_modules.is_empty() {
            let (names, modules) = (wanted.join(", "), missing_modules.join(", "));
            directives::warn(format!(
                "{names} may not link without {modules}; install its development package:\n  | {line}"
            ));
        }
        return Ok(());
    }
    let empty_program = trial::run(trials, &[], &[])?;
    if !empty_program.is_linked {
        return skip(
            wanted,
            &format!(
                "the target has no working linker here: {}",
                empty_program.first_line()
            ),
        );
    }
    let Some(problem) = problem else {
        return skip(
            wanted,
            &format!(
                "the trial failed for a reason that may not concern Rust: {}",
                report.first_line()
            ),
        );
    };
    if report.absent().is_none() {
        for symbols in narrowest_uses(order, wanted)? {
            if fault(&attempt(trials, order, &symbols)?).is_none() {
                directives::warn(format!(
                    "a program cannot use all of {}, as {problem}",
                    wanted.join(", ")
                ));
                return Ok(());
            }
        }
    }
    Err(problem)
}

fn attempt(trials: &Trials<'_>, order: &[Installed], symbols: &[String]) -> Result<Report> {
    let mut symbols = symbols.to_vec();
    for library in order {
        symbols.extend(
            library
                .link
                .forced_symbols
                .iter()
                .chain(&library.link.required_symbols)
                .cloned(),
        );
    }
    trial::run(trials, &order.iter().collect::<Vec<&Installed>>(), &symbols)
}

/// `cargo check` for another target often has no linker, so this is not worth a warning of Cargo's.
fn skip(wanted: &[&str], reason: &str) -> Result<()> {
    events::remark(&format!(
        "the link of {} was not proven, as {reason}",
        wanted.join(", ")
    ));
    Ok(())
}

/// LLVM's C++ library, where the symbols are from its headers and the target's usual one is GNU's.
fn cxx_library_of(platform: &Platform, report: &Report) -> Option<&'static str> {
    let is_llvms = report.lacks_any(&["std::__1::", "St3__1"]);
    (is_llvms && platform.target.cxx_library(false) == Some("stdc++")).then_some("c++")
}

fn absent(name: &str, kind: ErrorKind) -> Error {
    let package = match name {
        "stdc++" => Package::new("g++", "gcc-c++"),
        "c++" => Package::new("libc++-dev", "libcxx-devel"),
        "gomp" | "atomic" | "gcov" => Package::new("gcc", "gcc"),
        "gfortran" | "quadmath" => Package::new("gfortran", "gcc-gfortran"),
        "z" => Package::new("zlib1g-dev", "zlib-devel"),
        "crypto" | "ssl" => Package::new("libssl-dev", "openssl-devel"),
        // Most packages follow this rule.
        _ => Package::new(
            &format!("lib{}-dev", name.to_lowercase().replace('_', "-")),
            &format!("lib{name}-devel"),
        ),
    };
    let message = format!(
        "it needs the library `{name}`, which the linker does not find.\n\
         Install its development package, probably with `{}`, or add its directory to LIBRARY_PATH.\n\
         If the build script or another crate supplies it, set SYSFORGE_PROVE_LINKS=0.",
        install_command(&[package])
    );
    Error::new(kind, message)
}

fn searched_archives(library: &Installed) -> impl Iterator<Item = &LibFile> {
    library
        .files
        .iter()
        .filter(|file| file.is_static && !file.whole_archive)
}

/// The symbols that link all of the wanted libraries.
fn every_member(order: &[Installed], wanted: &[&str]) -> Result<Vec<String>> {
    let (mut symbols, mut bytes_left) = (Vec::new(), MOST_BYTES);
    for file in order
        .iter()
        .filter(|library| wanted.contains(&library.name()))
        .flat_map(searched_archives)
    {
        let archive = fs::read(&file.path)?;
        let own = binary::one_symbol_per_member(&archive);
        let count = own
            .len()
            .saturating_mul(bytes_left)
            .div_ceil(archive.len().max(1));
        symbols.extend(
            own.into_iter()
                .filter(|symbol| symbol != "main")
                .take(count),
        );
        bytes_left = bytes_left.saturating_sub(archive.len());
        if bytes_left == 0 {
            break;
        }
    }
    Ok(symbols)
}

/// A few of the least that a program may ask for: one entry point of each wanted library's first archive.
fn narrowest_uses(order: &[Installed], wanted: &[&str]) -> Result<Vec<Vec<String>>> {
    let mut used_inside = BTreeSet::new();
    for file in order
        .iter()
        .flat_map(|library| &library.files)
        .filter(|file| file.is_static)
    {
        let archive = fs::read(&file.path)?;
        used_inside.extend(
            binary::objects(&archive)
                .into_iter()
                .filter_map(Elf::new)
                .flat_map(|elf| elf.symbols(false)),
        );
    }
    let mut uses = vec![Vec::new()];
    for library in order
        .iter()
        .filter(|library| wanted.contains(&library.name()))
    {
        let Some(file) = library
            .files
            .first()
            .filter(|file| file.is_static && !file.whole_archive)
        else {
            continue;
        };
        let archive = fs::read(&file.path)?;
        let members = binary::objects(&archive)
            .into_iter()
            .filter_map(Elf::new)
            .map(|elf| elf.symbols(true));
        let outermost = members.filter(|defined| {
            !defined
                .iter()
                .any(|symbol| used_inside.contains(symbol) || symbol == "main")
        });
        let mut entry_points: Vec<String> = outermost
            .filter_map(|defined| defined.into_iter().next())
            .collect();
        if entry_points.is_empty() {
            entry_points = binary::one_symbol_per_member(&archive);
        }
        entry_points.truncate(MOST_ATTEMPTS);
        uses.resize(uses.len().max(entry_points.len()), uses[0].clone());
        for (symbols, entry_point) in uses.iter_mut().zip(entry_points.iter().cycle()) {
            symbols.push(entry_point.clone());
        }
    }
    Ok(uses)
}
