//! Describes the target, the machine that runs the build, and the target's tools.
//!
//! Each public call takes the one [`Platform`] and passes it down. What differs between systems is
//! asked of that value, so that no stage looks at a triple, and a test can plan for any target.

pub(crate) mod android;
#[cfg(any(feature = "bindgen", feature = "internal"))]
pub(crate) mod c_library;
pub(crate) mod compile;
pub(crate) mod compiler;
pub(crate) mod dialect;
mod host;
mod identity;
mod library_names;
pub(crate) mod rustflags;
#[cfg(feature = "bundled")]
mod source_builds;
pub(crate) mod sources;
pub(crate) mod symbols;
pub(crate) mod target;

pub(crate) use compiler::{Compiler, Language};
pub(crate) use host::Host;
#[cfg(feature = "bundled")]
pub(crate) use source_builds::NEUTRAL;
pub(crate) use target::Target;

use crate::error::{Result, bail};
use crate::host::program::{which, words_of};
use crate::host::{cargo, fs, locked, settings, watches};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

/// The target, the host, and the tools that have been found so far.
pub(crate) struct Platform {
    pub(crate) target: Target,
    pub(crate) host: Host,
    /// A compiler is looked for when it is first needed, because cc runs it to learn its family.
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
        let target = Target::from_cargo(&triple, &host.triple)?;
        Ok(CURRENT.get_or_init(|| Self::new(target, host)))
    }

    /// The compiler that cc picks for the target. It need not be installed.
    pub(crate) fn compiler(&self, language: Language) -> Result<Compiler> {
        let mut found = locked(&self.compilers);
        for compiler in found.iter() {
            if compiler.language == language {
                return Ok(compiler.clone());
            }
        }
        let compiler = Compiler::from_cc(&self.target, language, None)?;
        if let Some(path) = which(&compiler.program) {
            watches::note_program(&compiler.program, &path);
        }
        found.push(compiler.clone());
        Ok(compiler)
    }

    pub(crate) fn archivers(&self) -> Result<&Archivers> {
        if let Some(archivers) = self.archivers.get() {
            return Ok(archivers);
        }
        settings::watch_tool_variable("AR");
        settings::watch_tool_variable("RANLIB");
        let mut build = compiler::cc_build(&self.target);
        if settings::tool_var("AR")?.is_none()
            && let Some(ar) = self.llvm_tool("llvm-ar")?
        {
            build.archiver(ar);
        }
        if settings::tool_var("RANLIB")?.is_none()
            && let Some(ranlib) = self.llvm_tool("llvm-ranlib")?
        {
            build.ranlib(ranlib);
        }
        let ar = archiver_words(build.try_get_archiver(), "ARFLAGS")?;
        let ranlib = archiver_words(build.try_get_ranlib(), "RANLIBFLAGS")?;
        Ok(self.archivers.get_or_init(|| Archivers { ar, ranlib }))
    }

    /// The program `name` that comes with clang, where the host's binutils would not understand the
    /// objects: for Android, for WebAssembly, and for bitcode.
    fn llvm_tool(&self, name: &str) -> Result<Option<PathBuf>> {
        let is_foreign = self.target.os() == "android" || self.target.is_wasm();
        if !is_foreign && !rustflags::links_bitcode() {
            return Ok(None);
        }
        let compiler = self.compiler(Language::C)?;
        if !compiler.is_clang() {
            return Ok(None);
        }
        let question = compiler.command()?.arg(format!("-print-prog-name={name}"));
        Ok(which(question.read().unwrap_or_default().trim()))
    }

    /// One of Apple's tools for Mach-O files, or LLVM's equal. The user can choose another program
    /// with the tool's name in capitals, such as `NM`.
    pub(crate) fn apple_tool(&self, name: &str) -> Result<PathBuf> {
        let variable = name.to_uppercase();
        if let Some(chosen) = settings::tool_var(&variable)? {
            return match which(chosen.as_str()) {
                Some(path) => Ok(path),
                None => Err(chosen.invalid("there is no such program")),
            };
        }
        // On other hosts, a plain `nm` is GNU's, which knows no Mach-O.
        if let Some(path) = which(name)
            && (self.host.is_macos() || name != "nm")
        {
            return Ok(path);
        }
        let llvm = format!("llvm-{}", name.replace('_', "-"));
        if let Some(path) = which(&llvm) {
            return Ok(path);
        }
        // Debian puts only names with a version on PATH.
        if let Some(path) = fs::glob("/usr/bin".as_ref(), format!("{llvm}-*").as_ref()).pop() {
            return Ok(path);
        }
        bail!(
            MissingTool,
            "a shared library for {} needs `{name}` or `{llvm}`; install LLVM, or set {variable}",
            self.target.triple()
        )
    }
}

/// The words of a tool that cc has found, without the flags that cc appends from `flags_variable`.
/// Each build system has flags of its own for that place.
fn archiver_words(
    found: Result<std::process::Command, cc::Error>,
    flags_variable: &str,
) -> Result<Vec<String>> {
    let mut words = match found {
        Ok(command) => words_of(&command),
        Err(cause) => bail!(MissingTool, "no archiver for this target: {cause}"),
    };
    if let Some(flags) = settings::tool_var(flags_variable)? {
        let count = flags.as_str().split_whitespace().count();
        words.truncate(words.len().saturating_sub(count).max(1));
    }
    Ok(words)
}

#[cfg(test)]
impl Platform {
    /// A platform whose facts come from rustc, and whose tools have names but are never run.
    pub(crate) fn example(host: &str, triple: &str) -> Self {
        let facts = Target::from_rustc(host, host);
        let host = Host::new(host, facts.os(), facts.arch());
        let target = Target::from_rustc(triple, &host.triple);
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
