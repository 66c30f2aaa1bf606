//! What is built for, what it is built on, and the tools between them.
//!
//! Each public call takes the one [`Platform`] and passes it down. What differs between systems is
//! asked of it, so that no stage looks at a triple, and a test can plan for any target.

pub(crate) mod compile;
pub(crate) mod compiler;
pub(crate) mod dialect;
mod host;
mod library_names;
pub(crate) mod sources;
pub(crate) mod symbols;
pub(crate) mod target;

pub(crate) use compiler::{Compiler, Language};
pub(crate) use host::{Host, NEUTRAL};
pub(crate) use target::Target;

use crate::error::{Result, error};
use crate::host::program::{which, words_of};
use crate::host::{cargo, fs, locked, settings, watches};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

pub(crate) struct Platform {
    pub(crate) target: Target,
    pub(crate) host: Host,
    /// Found when they are first needed, as that runs them.
    compilers: Mutex<Vec<Compiler>>,
    archivers: OnceLock<Archivers>,
}

/// The words that run the target's `ar` and `ranlib`, such as `zig ar`.
#[derive(Clone, Debug)]
pub(crate) struct Archivers {
    pub(crate) ar: Vec<String>,
    pub(crate) ranlib: Vec<String>,
}

impl Platform {
    fn new(target: Target, host: Host) -> Self {
        Self {
            target,
            host,
            compilers: Mutex::default(),
            archivers: OnceLock::new(),
        }
    }

    /// What Cargo tells this build script.
    pub(crate) fn current() -> Result<&'static Self> {
        static CURRENT: OnceLock<Platform> = OnceLock::new();
        if let Some(platform) = CURRENT.get() {
            return Ok(platform);
        }
        let triple = cargo::required("TARGET")?;
        let host = Host::new(
            &cargo::required("HOST")?,
            std::env::consts::OS,
            std::env::consts::ARCH,
        );
        let target = Target::from_cargo(&triple, &host)?;
        Ok(CURRENT.get_or_init(|| Self::new(target, host)))
    }

    /// The compiler that cc picks for the target. It need not be installed.
    pub(crate) fn compiler(&self, language: Language) -> Result<Compiler> {
        let mut found = locked(&self.compilers);
        if let Some(compiler) = found.iter().find(|compiler| compiler.language == language) {
            return Ok(compiler.clone());
        }
        let compiler = Compiler::from_cc(&self.target, language, None)?;
        if let Some(path) = which(&compiler.program) {
            watches::note_program(&compiler.program, &path);
        }
        found.push(compiler.clone());
        Ok(compiler)
    }

    /// Like [`Self::compiler`], but gcc where Linux's default is clang and the user chose nothing.
    /// On other systems, gcc is clang under another name, or has another C++ library.
    pub(crate) fn gcc(&self, language: Language) -> Result<Compiler> {
        let default = self.compiler(language)?;
        let (variable, gcc) = language.pick(("CC", "gcc"), ("CXX", "g++"));
        let is_native_linux = self.target.os() == "linux" && !self.target.is_cross();
        if !default.is_clang()
            || settings::tool_var(variable)?.is_some()
            || !is_native_linux
            || which(gcc).is_none()
        {
            return Ok(default);
        }
        Ok(Compiler {
            launcher: default.launcher,
            ..Compiler::from_cc(&self.target, language, Some(gcc))?
        })
    }

    pub(crate) fn archivers(&self) -> Result<&Archivers> {
        if let Some(archivers) = self.archivers.get() {
            return Ok(archivers);
        }
        ["AR", "RANLIB"]
            .into_iter()
            .for_each(settings::watch_tool_variable);
        let build = compiler::cc_build(&self.target);
        let words = |found: Result<std::process::Command, cc::Error>, flags_variable: &str| {
            let mut words =
                words_of(&found.map_err(|cause| {
                    error!(MissingTool, "no archiver for this target: {cause}")
                })?);
            // cc appends these, and each build system has flags of its own for that place.
            let flags = settings::tool_var(flags_variable)?
                .map_or(0, |flags| flags.as_str().split_whitespace().count());
            words.truncate(words.len().saturating_sub(flags).max(1));
            Ok(words)
        };
        let ar = words(build.try_get_archiver(), "ARFLAGS")?;
        let ranlib = words(build.try_get_ranlib(), "RANLIBFLAGS")?;
        Ok(self.archivers.get_or_init(|| Archivers { ar, ranlib }))
    }

    /// One of Apple's tools for Mach-O files, or LLVM's equal. A variable of its name chooses another.
    pub(crate) fn apple_tool(&self, name: &str) -> Result<PathBuf> {
        let variable = name.to_uppercase();
        if let Some(chosen) = settings::tool_var(&variable)? {
            return which(chosen.as_str())
                .ok_or_else(|| chosen.invalid("there is no such program"));
        }
        // Elsewhere, a plain `nm` is GNU's, which knows no Mach-O.
        let own = which(name).filter(|_| self.host.is_macos() || name != "nm");
        let llvm = format!("llvm-{}", name.replace('_', "-"));
        // Debian puts only names with a version on PATH.
        let versioned = || fs::glob("/usr/bin".as_ref(), format!("{llvm}-*").as_ref()).pop();
        own.or_else(|| which(&llvm)).or_else(versioned).ok_or_else(|| {
            error!(
                MissingTool,
                "a shared library for {} needs `{name}` or `{llvm}`; install LLVM, or set {variable}",
                self.target.triple()
            )
        })
    }
}

#[cfg(test)]
impl Platform {
    /// A platform whose facts come from rustc, and whose tools have names but are never run.
    pub(crate) fn example(host: &str, triple: &str) -> Self {
        let facts = Target::from_rustc(host, &Host::new(host, "", ""));
        let host = Host::new(host, facts.os(), facts.arch());
        let target = Target::from_rustc(triple, &host);
        let compilers =
            [Language::C, Language::Cxx].map(|language| Compiler::example(&target, language));
        let ar = if target.is_msvc() { "lib.exe" } else { "ar" };
        let archivers = Archivers {
            ar: vec![ar.to_owned()],
            ranlib: vec!["ranlib".to_owned()],
        };
        Self {
            target,
            host,
            compilers: Mutex::new(compilers.into()),
            archivers: archivers.into(),
        }
    }
}
