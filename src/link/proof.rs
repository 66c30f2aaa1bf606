//! Tries a link before Cargo hears of it, and judges the outcome.
//!
//! At this point another installation can still take a library's place, and an error can name the
//! cause. But it is unknown which parts of a library a program will use, and an archive may call
//! back into Rust. So an undefined symbol refuses nothing, and neither does a fault that a program
//! can avoid.

use super::report::Report;
use super::trial::{self, Trials};
use super::{flags, references, runtime, sanitizers, uses};
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::host::packages::{Package, install_command};
use crate::host::{directives, events, settings};
use crate::installed::Installed;
use crate::platform::{Language, Target, rustflags};
use crate::probe::provided_by_dependency;
use crate::recipe::Library;
use crate::text::{contains, wildcard};

/// Parts of the names that only a C++ library defines, as written and as mangled.
#[rustfmt::skip]
const CXX_SIGNS: &[&str] = &[
    "std::", "operator new", "operator delete", "__cxxabiv1", "__gxx_personality", "__cxa_",
    "__dynamic_cast", "typeinfo for", "_ZSt", "_ZNSt", "_ZNKSt", "_Znw", "_Zna", "_Zdl", "_Zda",
];

/// Proves one library where it is found. Its dependencies, and the libraries that are linked
/// `together` with it, may not be there yet.
///
/// The error's kind is `NotFound` where another installation or a new build may do better.
pub(super) fn prove_alone(
    trials: &Trials<'_>,
    recipe: &Library,
    together: &[Library],
    installed: &mut Installed,
) -> Result<()> {
    let mut alone = installed.clone();
    // The linker must not be asked to find what a recipe is going to provide.
    alone.system_libs.clear();
    for name in &installed.system_libs {
        if !provides(recipe, name) && !together.iter().any(|other| provides(other, name)) {
            alone.system_libs.push(name.clone());
        }
    }
    // The dependencies' symbols are undefined here too, so missing modules cannot be blamed until
    // everything is linked.
    if !recipe.dependencies.is_empty() {
        alone.link.missing_modules.clear();
    }
    let order = std::slice::from_mut(&mut alone);
    prove(trials, order, &[&recipe.name], &recipe.system_libs)?;
    installed.runtime = alone.runtime;
    Ok(())
}

/// Whether `recipe` or one of its dependencies has the library `name`.
fn provides(recipe: &Library, name: &str) -> bool {
    provided_by_dependency(recipe, name) || recipe.libs.iter().any(|lib| wildcard(&lib.name, name))
}

/// Proves the link of `order`, and adds the compiler's runtimes that it needs.
///
/// A program uses the libraries that are named in `wanted`, and the others are their dependencies.
/// `recipe_libs` are the system's libraries that the recipe itself names.
pub(super) fn prove(
    trials: &Trials<'_>,
    order: &mut [Installed],
    wanted: &[&str],
    recipe_libs: &[String],
) -> Result<()> {
    let mut has_anything = false;
    for library in order.iter() {
        flags::check(library)?;
        has_anything |= !library.files.is_empty() || !library.system_libs.is_empty();
    }
    if !has_anything {
        return Ok(());
    }
    let has_named_sanitizers = !sanitizers::named_by_user()?.is_empty();
    if has_named_sanitizers {
        sanitizers::note_called(order)?;
    }
    let mut proof = LinkProof {
        trials,
        order,
        wanted,
        recipe_libs,
        absent_cxx_library: None,
    };
    if let Some(value) = settings::var("SYSFORGE_PROVE_LINKS")?
        && !value.to_bool()?
    {
        proof.remark_unproven(&format!("{}={}", value.name(), value.as_str()));
        return Ok(());
    }
    let report = proof.link_everything()?;
    if report.is_linked {
        return Ok(());
    }
    if !has_named_sanitizers && report.lacks_any(sanitizers::SIGNS) {
        sanitizers::note_called(proof.order)?;
    }
    proof.check_sysroot()?;
    proof.judge_failure(&report)
}

/// One proof, which may take several trials. Most fields are the arguments of [`prove`].
struct LinkProof<'a> {
    trials: &'a Trials<'a>,
    order: &'a mut [Installed],
    wanted: &'a [&'a str],
    recipe_libs: &'a [String],
    /// The C++ library that the symbols call for, if it has turned out not to be installed.
    absent_cxx_library: Option<String>,
}

impl LinkProof<'_> {
    /// Links a program that uses `symbols`, and the symbols that every program uses.
    fn attempt(&self, symbols: &[String], options: &[&str]) -> Result<Report> {
        let mut symbols = symbols.to_vec();
        for library in self.order.iter() {
            symbols.extend_from_slice(&library.link.forced_symbols);
            symbols.extend_from_slice(&library.link.required_symbols);
        }
        trial::run(self.trials, &references(self.order), &symbols, options)
    }

    /// Links a program without the libraries.
    fn attempt_empty(&self, options: &[&str]) -> Result<Report> {
        trial::run(self.trials, &[], &[], options)
    }

    /// Links all of the wanted libraries, with what rustc's linker would drop as unused.
    fn attempt_everything(&self, options: &[&str]) -> Result<Report> {
        let mut options = options.to_vec();
        if self.trials.platform.target.may_use_gnu_ld() {
            options.push("-Wl,--no-gc-sections");
        }
        self.attempt(&uses::every_member(self.order, self.wanted)?, &options)
    }

    /// Links a program that uses every part of the wanted libraries. If C++ symbols are undefined,
    /// it tries again with a C++ library, which neither recipes nor `.pc` files reliably name.
    fn link_everything(&mut self) -> Result<Report> {
        let report = self.attempt_everything(&[])?;
        if !report.lacks_any(CXX_SIGNS) || self.order.iter().any(|library| library.runtime.cxx) {
            return Ok(report);
        }
        let platform = self.trials.platform;
        let before = self.order[0].runtime.clone();
        self.order[0].runtime.cxx = true;
        self.order[0].runtime.cxx_library = unusual_cxx_library(&platform.target, &report);
        let added = runtime::cxx_library(platform, &references(self.order))?;
        let with_cxx = self.attempt_everything(&[])?;
        if let Some(added) = added
            && with_cxx.absent() == Some(&added.name)
        {
            // A program that avoids the C++ parts can still be linked, but only without it.
            self.order[0].runtime = before;
            self.absent_cxx_library = Some(added.name);
            return Ok(report);
        }
        Ok(with_cxx)
    }

    /// Fails if a link has failed only because Rust's linker lacks the C compiler's sysroot. A build
    /// script cannot give that to the linker of another package.
    fn check_sysroot(&self) -> Result<()> {
        let compiler = self.trials.platform.compiler(Language::C)?;
        let Some(dir) = compiler.flag_values(&["--sysroot"]).last() else {
            return Ok(());
        };
        if rustflags::sysroot().is_some() {
            return Ok(());
        }
        let flag = format!("--sysroot={dir}");
        if self.attempt_everything(&[&flag])?.is_linked
            || (!self.attempt_empty(&[])?.is_linked && self.attempt_empty(&[&flag])?.is_linked)
        {
            bail!(
                Config,
                "the C compiler is given the sysroot {dir}, and Rust's linker fails without it.\n\
                 Add `-C link-arg={flag}` to RUSTFLAGS."
            );
        }
        Ok(())
    }

    /// Decides whether the failure of [`Self::link_everything`] refuses the libraries.
    fn judge_failure(&self, report: &Report) -> Result<()> {
        let fault = self.fault(report);
        // Rust may define the symbol, so only the program's own link can tell.
        if fault.is_none()
            && let Some(complaint) = report.undefined()
        {
            self.warn_of_missing_modules(&complaint);
            return Ok(());
        }
        // The libraries are not to blame if the link also fails without them.
        let empty_program = self.attempt_empty(&[])?;
        if !empty_program.is_linked {
            let line = empty_program.first_line();
            self.remark_unproven(&format!("the target has no working linker here: {line}"));
            return Ok(());
        }
        let Some(fault) = fault else {
            self.remark_unproven(&format!(
                "the trial failed for a reason that may not concern Rust: {}",
                report.first_line()
            ));
            return Ok(());
        };
        // A library that the linker does not find stops every program. Any other fault may be in a
        // member, or in a section of one, that a program does not need.
        if report.absent().is_none() {
            for symbols in &uses::narrowest(self.order, self.wanted)? {
                if self.fault(&self.attempt(symbols, &[])?).is_none() {
                    let names = self.wanted.join(", ");
                    directives::warn(format!("a program cannot use all of {names}, as {fault}"));
                    return Ok(());
                }
            }
        }
        Err(fault)
    }

    /// What in `report` would also stop the link of a Rust program.
    fn fault(&self, report: &Report) -> Option<Error> {
        let mut absent_library = report.absent();
        if absent_library.is_none() && report.lacks_any(CXX_SIGNS) {
            absent_library = self.absent_cxx_library.as_deref();
        }
        if let Some(name) = absent_library {
            // If the recipe names the library, no other installation or build would do without it.
            let kind = if contains(self.recipe_libs, name) {
                ErrorKind::MissingTool
            } else {
                ErrorKind::NotFound
            };
            return Some(absent_error(name, kind));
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
    }

    /// A required module that was not found is the likely cause of an undefined symbol.
    fn warn_of_missing_modules(&self, complaint: &str) {
        let mut modules = Vec::new();
        for library in self.order.iter() {
            modules.extend_from_slice(&library.link.missing_modules);
        }
        if !modules.is_empty() {
            directives::warn(format!(
                "{} may not link without {}; install its development package:\n  | {complaint}",
                self.wanted.join(", "),
                modules.join(", ")
            ));
        }
    }

    /// `cargo check` for another target often has no linker, so this is not worth a warning.
    fn remark_unproven(&self, reason: &str) {
        let names = self.wanted.join(", ");
        events::remark(&format!("the link of {names} was not proven, as {reason}"));
    }
}

/// LLVM's C++ library, where the symbols are from its headers and the target's usual one is GNU's.
fn unusual_cxx_library(target: &Target, report: &Report) -> Option<&'static str> {
    if report.lacks_any(&["std::__1::", "St3__1"]) && target.cxx_library(false) == Some("stdc++") {
        Some("c++")
    } else {
        None
    }
}

/// The error for a library that the linker does not find, with a guess at its package.
fn absent_error(name: &str, kind: ErrorKind) -> Error {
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
         Install its development package, probably with `{}`, \
         or add its directory to LIBRARY_PATH.\n\
         If the build script or another crate supplies it, set SYSFORGE_PROVE_LINKS=0.",
        install_command(&[package])
    );
    Error::new(kind, message)
}
