//! What watching a build has shown.

use std::collections::BTreeSet;
use std::fmt;

/// What separates a directory from the names that were sought in it, as in `/usr/lib//z/zlib`.
pub(crate) const NAMES_MARK: &str = "//";

/// Something that a build wanted to know about this machine. Each has a subject, which is a path unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// What the file holds.
    Content,
    /// Whether it exists, and what kind of thing it is.
    Kind,
    /// Where it leads, if it is a link.
    Link,
    /// The names in the directory.
    Listing,
    /// Everything at and below the path.
    Tree,
    /// The files that fit a pattern of the recipe's.
    Glob,
    /// The libraries of some names in a directory. See [`NAMES_MARK`].
    Libraries,
    /// What may be CMake packages of some names in a directory. See [`NAMES_MARK`].
    Packages,
    /// The `.pc` files in the directory that stand in for other modules.
    Providers,
    /// Where `PATH` leads for a name.
    Program,
    /// The file that runs for the name of a tool in the table, which a machine that takes the build need not have.
    Tool,
    /// Which installations on `PATH` may have the CMake package of a name.
    PackageOnPath,
    /// Where the loader finds the shared library of a name.
    SharedLibrary,
    /// The content of the compiler that has the role `<cc>` or `<c++>`.
    Compiler,
    /// The directories in an interpreter's search variable.
    Variable,
}

impl Question {
    /// Whether it is about the one file or directory at its subject.
    pub(crate) fn is_about_one_path(self) -> bool {
        matches!(self, Self::Content | Self::Kind | Self::Link)
    }
}

/// How far the result may follow from the processor that the build ran on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProcessorUse {
    #[default]
    None,
    /// A program ran that may have tried which instructions work.
    Tried,
    /// The build has asked for the processor's description.
    Described,
}

/// Why a finished build may not be what the next one would give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Accident {
    Killed { program: String, signal: i32 },
    DiskFull { dir: String },
    Changed { path: String },
}

impl fmt::Display for Accident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Killed { program, signal } => {
                write!(f, "{program} was stopped from outside by signal {signal}")
            }
            Self::DiskFull { dir } => write!(f, "the disk of {dir} was full"),
            Self::Changed { path } => write!(f, "{path} changed while the build used it"),
        }
    }
}

/// Why a build may have had inputs that nobody saw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Blindness {
    /// Nothing can watch on this machine, for this reason.
    Unwatched(&'static str),
    NetworkAllowed,
    /// A compiler has talked to something that is not known to be a licence server.
    CompilerConnected {
        address: String,
    },
    /// The watcher could not follow this program, such as one for a 32-bit processor.
    Unreadable {
        program: String,
    },
    /// A read set cannot hold this path.
    NotUtf8 {
        path: String,
    },
}

impl fmt::Display for Blindness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unwatched(obstacle) => write!(f, "it could not be watched, as {obstacle}"),
            Self::NetworkAllowed => write!(f, "it was allowed the network"),
            Self::CompilerConnected { address } => {
                write!(
                    f,
                    "its compiler connected to {address}, and no variable names a licence server"
                )
            }
            Self::Unreadable { program } => {
                write!(f, "the system calls of {program} could not be read")
            }
            Self::NotUtf8 { path } => write!(f, "it used {path}, whose name is not UTF-8"),
        }
    }
}

/// Something that a build tried, and was not allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Write { path: String },
    Connection { address: String },
}

/// All that is known about one finished build.
#[derive(Debug, Default)]
pub(crate) struct Observed {
    /// Each question, with its subject.
    pub(crate) questions: BTreeSet<(Question, String)>,
    /// The plain names of the build tools that ran.
    pub(crate) tools: BTreeSet<&'static str>,
    pub(crate) processor: ProcessorUse,
    pub(crate) accident: Option<Accident>,
    pub(crate) blindness: Option<Blindness>,
}
