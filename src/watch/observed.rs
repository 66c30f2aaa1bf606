//! The results of watching a build: its questions, and whatever makes them an incomplete account.

use std::collections::BTreeSet;
use std::fmt;

/// Separates a directory from the names that were sought in it. The subject `/usr/lib//z/zlib`
/// stands for a search for `z` or `zlib` in `/usr/lib`.
pub(crate) const NAMES_MARK: &str = "//";

/// A *question* is something that a build wanted to know about this machine.
///
/// Each question comes with a *subject*, which is a path unless noted. A compiler that opens
/// `/usr/include/zlib.h` asks [`Content`](Self::Content) about that subject, whether or not the
/// file exists. Read sets are sorted by question, so the order of the variants is part of their
/// format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// What does the file hold? It was opened or run.
    Content,
    /// Does the path exist, and what kind of thing is it? It was examined, as with `stat`.
    Kind,
    /// Is the path a link, and where does it lead? It was examined without following a link.
    Link,
    /// Which names are in the directory?
    Listing,
    /// What is at and below the path? This stands in for watching where nothing can watch.
    Tree,
    /// Which files fit a pattern? The subject is a pattern from the recipe.
    Glob,
    /// Which files could CMake's `find_library` take? See [`NAMES_MARK`] for the subject.
    Libraries,
    /// Which entries could CMake's `find_package` take? See [`NAMES_MARK`] for the subject.
    Packages,
    /// Which `.pc` files in the directory stand in for other modules?
    Providers,
    /// Where does `PATH` lead? The subject is a program's name.
    Program,
    /// Which file runs for the name of a build tool? Unlike a [`Program`](Self::Program), the tool
    /// may be missing on a machine that takes the build.
    Tool,
    /// Which installations on `PATH` may have a CMake package? The subject is the package's name.
    PackageOnPath,
    /// Where does the dynamic loader find a shared library? The subject is the file's name.
    SharedLibrary,
    /// What does a compiler's file hold? The subject is the compiler's role, `<cc>` or `<c++>`.
    Compiler,
    /// Where does an interpreter look for modules? The subject is a variable such as `PYTHONPATH`.
    Variable,
}

impl Question {
    /// Whether the question is about just the file or directory that its subject names.
    pub(crate) fn is_about_one_path(self) -> bool {
        matches!(self, Self::Content | Self::Kind | Self::Link)
    }
}

/// How much a build's result may depend on the processor that it ran on, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProcessorUse {
    /// Only known build tools and compilers ran, and none asked about the processor.
    #[default]
    None,
    /// An unknown program ran, such as a configure test. It may have tried which instructions work.
    Tried,
    /// The build read `/proc/cpuinfo`, or gave a compiler a flag such as `-march=native`.
    Described,
}

/// An *accident* is a disturbance from outside that may have changed a build's result.
///
/// A configure test takes a killed compiler for a missing feature, so the build may well succeed.
/// Its result is used once and not stored, since the next build may give a different one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Accident {
    /// A process got a stopping signal from outside the build, as when memory runs out.
    Killed { program: String, signal: i32 },
    /// The disk of the workspace or of the temporary directory was full.
    DiskFull { dir: String },
    /// A path changed after the build had looked it up.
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

/// A *blindness* is a reason why a build may have had inputs that the watcher did not see.
///
/// Such a build is not wrong, but its questions cannot show where else it would be right. So it is
/// kept only for the target directory that made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Blindness {
    /// Nothing can watch on this machine, for this reason.
    Unwatched(&'static str),
    /// The build was allowed the network, and nobody can check later what it has downloaded.
    NetworkAllowed,
    /// A compiler has talked to something that is not known to be a licence server.
    CompilerConnected { address: String },
    /// The watcher could not follow this program, such as one for a 32-bit processor.
    Unreadable { program: String },
    /// The build has used a path that a read set cannot hold.
    NotUtf8 { path: String },
}

impl fmt::Display for Blindness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unwatched(obstacle) => write!(f, "it could not be watched, as {obstacle}"),
            Self::NetworkAllowed => write!(f, "it was allowed the network"),
            Self::CompilerConnected { address } => {
                write!(
                    f,
                    "its compiler connected to {address}, and no variable names a licence \
                     server"
                )
            }
            Self::Unreadable { program } => {
                write!(f, "the system calls of {program} could not be read")
            }
            Self::NotUtf8 { path } => write!(f, "it used {path}, whose name is not UTF-8"),
        }
    }
}

/// Something that a build tried to do, and that the watcher made fail.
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
    /// The plain names of the programs from the table in [`super::tools`] that ran.
    pub(crate) tools: BTreeSet<&'static str>,
    pub(crate) processor: ProcessorUse,
    /// The first accident, if there was any.
    pub(crate) accident: Option<Accident>,
    /// One reason why `questions` may be incomplete, if there is any.
    pub(crate) blindness: Option<Blindness>,
}
