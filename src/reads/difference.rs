//! The reasons why a stored build's read set does not match this machine, and their wording.

use std::fmt;

/// The first thing that was found to be different from when a stored build was made.
///
/// The text follows words such as "passing over a stored build: ", so "it" is the stored build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Difference {
    /// A dependency that is built from source has other files.
    OtherDependency { name: String },
    /// This processor lacks an instruction set that the builder's processor had.
    LacksInstructions { instruction_set: String },
    /// The build depends on the kind of processor, and this one is of another kind.
    OtherProcessor,
    /// Something is at a path where the build found nothing.
    New { path: String },
    /// Nothing is at a path where the build found something.
    Missing { path: String },
    /// A path has other content, or leads to another kind of thing.
    Changed { path: String },
    /// A directory or a pattern lists other names.
    OtherEntries { path: String },
    /// A search by name has another result. `None` means that it finds nothing.
    OtherSearchResult {
        sought: Sought,
        now: Option<String>,
        then: Option<String>,
    },
    /// A variable such as `PYTHONPATH` has another value.
    OtherModuleDirs { variable: String },
    /// The build is tied to the path that a place had, and the place has another path here.
    MovedPlace { now: String, then: String },
}

/// What a search by name was looking for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Sought {
    Program(String),
    CMakePackage(String),
    SharedLibrary(String),
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherDependency { name } => {
                write!(f, "it was built against another build of {name}")
            }
            Self::LacksInstructions { instruction_set } => write!(
                f,
                "its build may have chosen instructions that this processor lacks, such as \
                 {instruction_set}"
            ),
            Self::OtherProcessor => {
                f.write_str("its build asked what the processor is, and that was of another kind")
            }
            Self::New { path } => write!(f, "{path} is new"),
            Self::Missing { path } => write!(f, "{path} is missing"),
            Self::Changed { path } => write!(f, "{path} has changed"),
            Self::OtherEntries { path } => write!(f, "{path} has other entries"),
            Self::OtherSearchResult { sought, now, then } => {
                f.write_str("the search for ")?;
                match sought {
                    Sought::Program(name) => write!(f, "{name} on PATH")?,
                    Sought::CMakePackage(name) => write!(f, "the package {name} along PATH")?,
                    Sought::SharedLibrary(name) => {
                        write!(f, "{name} outside the system's directories")?;
                    }
                }
                let now = now.as_deref().unwrap_or("nothing");
                let then = then.as_deref().unwrap_or("nothing");
                write!(f, " finds {now}, and found {then}")
            }
            Self::OtherModuleDirs { variable } => write!(f, "{variable} lists other directories"),
            Self::MovedPlace { now, then } => {
                write!(f, "it depends on the path {then}, which is {now} here")
            }
        }
    }
}
