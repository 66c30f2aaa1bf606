//! What a build needs from the machine.

use crate::host::packages::Package;
use crate::text::strings;
use std::path::PathBuf;

/// A condition: a tool, a header or a target.
///
/// Give it to [`Library::needs`](crate::Library::needs) to fail with the reason, or ask
/// [`met_or_warn`](Self::met_or_warn) to go without an option.
///
/// ```no_run
/// use sysforge::{CMake, Library, Need};
///
/// let assembly = Need::tool("nasm").at_least("2.14").met_or_warn("SIMD code")?;
/// let recipe = Library::new("foo", "1.0")
///     .needs(Need::target(["x86_64-*", "aarch64-*"]).because("foo has no portable atomics"))
///     .needs(Need::header("numa.h").package("libnuma-dev", "numactl-devel"))
///     .build_with(CMake::new().switch("FOO_SIMD", assembly));
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Need {
    pub(crate) requirement: Requirement,
    pub(crate) minimum: Option<String>,
    pub(crate) version_macro: Option<VersionMacro>,
    pub(crate) dirs: Vec<PathBuf>,
    pub(crate) package: Option<Package>,
    pub(crate) reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct VersionMacro {
    pub(crate) name: String,
    pub(crate) range: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Requirement {
    Tool(String),
    Header(String),
    Target(Vec<String>),
    Unmet(String),
}

impl Need {
    fn new(requirement: Requirement) -> Self {
        Self {
            requirement,
            minimum: None,
            version_macro: None,
            dirs: Vec::new(),
            package: None,
            reason: None,
        }
    }

    /// A program on `PATH`. Its package is taken to have the same name.
    pub fn tool(program: impl Into<String>) -> Self {
        let program = program.into();
        let package =
            (!program.contains(std::path::is_separator)).then(|| Package::new(&program, &program));
        Self {
            package,
            ..Self::new(Requirement::Tool(program))
        }
    }

    /// A header that the target's compiler can find.
    pub fn header(header: impl Into<String>) -> Self {
        Self::new(Requirement::Header(header.into()))
    }

    /// A Rust target that fits one of `patterns`, in which `*` stands for any text.
    pub fn target(patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Requirement::Target(strings(patterns)))
    }

    /// Something that the recipe has itself found missing, to be reported with the rest.
    pub fn unmet(problem: impl ToString) -> Self {
        Self::new(Requirement::Unmet(problem.to_string()))
    }

    /// The lowest version of a tool, as `--version` prints it.
    pub fn at_least(mut self, version: impl Into<String>) -> Self {
        self.minimum = Some(version.into());
        self
    }

    /// The header must define the macro `name` as a version in `range`, such as `">= 2, < 4"`.
    pub fn version_macro(mut self, name: impl Into<String>, range: impl Into<String>) -> Self {
        self.version_macro = Some(VersionMacro {
            name: name.into(),
            range: range.into(),
        });
        self
    }

    /// A further directory that may hold the header or tool.
    pub fn also_in(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dirs.push(dir.into());
        self
    }

    /// Calls [`also_in`](Self::also_in) for each of `dirs`.
    pub fn also_in_all(mut self, dirs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        for dir in dirs {
            self = self.also_in(dir);
        }
        self
    }

    /// The package that provides it, in Debian and in Fedora.
    pub fn package(mut self, deb: &str, rpm: &str) -> Self {
        self.package = Some(Package::new(deb, rpm));
        self
    }

    /// Why it is needed, or how else to provide it.
    pub fn because(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }
}
