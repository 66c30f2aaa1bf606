//! The steps that builds are made of. They are data, and every string may hold placeholders.

use crate::fields::Fields;
use crate::recipe::{Cc, Collect};

pub(crate) enum Step {
    Run(Invocation),
    /// A command that uses one core, and commands that may use the other cores meanwhile.
    SideBySide {
        serial: Invocation,
        others: Vec<Invocation>,
    },
    /// Compiles a list of files into one library.
    Compile(Box<CcJob>),
    WriteFile {
        path: String,
        text: String,
    },
    /// Lets CMake's install go on without the programs and shared libraries that were not built.
    MakeInstallsOptional,
    Collect(Collect),
    /// Copies the source into the prefix.
    InstallAsIs,
}

/// A command, and how to run it.
pub(crate) struct Invocation {
    pub(crate) dir: String,
    /// The program and its arguments.
    pub(crate) words: Vec<String>,
    pub(crate) jobs: Parallel,
    /// Whether the command gets `DESTDIR` in its environment.
    pub(crate) has_destdir: bool,
    pub(crate) retry: Retry,
}

/// How a command is told how many jobs it may run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parallel {
    No,
    /// Through the jobserver, where make can use it.
    Make,
    /// Through the jobserver, where Ninja can use it.
    Ninja,
    /// With `-j`.
    Count,
    /// One of the others, by the kind of files that CMake has generated.
    AsGenerated,
}

/// Whether a command that has failed is run again, and how.
pub(crate) enum Retry {
    Never,
    /// Without those of these arguments that the command has rejected by name.
    WithoutRejected(Vec<String>),
    /// With the Makefile's own variables for a staged install, if it has ignored `DESTDIR`.
    WithStagingVariables,
}

/// The files of a [`Cc`] build, and the library that they become.
pub(crate) struct CcJob {
    pub(crate) description: Cc,
    pub(crate) flags: Vec<String>,
    /// The name of the file that users link.
    pub(crate) file: String,
    pub(crate) is_static: bool,
    /// What a shared library is linked with, on systems where it may not leave symbols undefined.
    pub(crate) system_libs: Vec<String>,
    pub(crate) frameworks: Vec<String>,
}

impl Invocation {
    pub(super) fn new(dir: &str, words: &[&str]) -> Self {
        let mut invocation = Self {
            dir: dir.to_owned(),
            words: Vec::new(),
            jobs: Parallel::No,
            has_destdir: false,
            retry: Retry::Never,
        };
        for word in words {
            invocation.add(word);
        }
        invocation
    }

    pub(super) fn add(&mut self, argument: &str) {
        self.words.push(argument.to_owned());
    }

    pub(super) fn add_all(&mut self, arguments: &[String]) {
        self.words.extend_from_slice(arguments);
    }

    fn describe(&self, inputs: &mut Fields) {
        inputs.add("run in", &self.dir);
        inputs.add_all("  argument", &self.words);
        if self.has_destdir {
            inputs.add("  variable", "DESTDIR={destdir}");
        }
        match &self.retry {
            Retry::Never => {}
            Retry::WithoutRejected(arguments) => inputs.add_all("  unless rejected", arguments),
            Retry::WithStagingVariables => {
                inputs.add("  if DESTDIR is ignored", "staged otherwise")
            }
        }
    }
}

impl CcJob {
    fn describe(&self, inputs: &mut Fields) {
        inputs.add("compile", &self.file);
        // With MSVC, a static library and an import library have the same name.
        inputs.add("  kind", if self.is_static { "static" } else { "shared" });
        inputs.add_all("  file", &self.description.files);
        inputs.add_all("  without", &self.description.excluded);
        inputs.add_all("  argument", &self.flags);
        for rule in &self.description.file_flags {
            inputs.add("  for", &rule.pattern);
            inputs.add_all("    argument", &rule.flags);
        }
        inputs.add_all("  library", &self.system_libs);
        inputs.add_all("  framework", &self.frameworks);
    }
}

impl Step {
    /// Adds the step to a key's inputs. Each argument has a line of its own, so that a miss can be
    /// explained by the one that differs.
    pub(super) fn describe(&self, inputs: &mut Fields) {
        match self {
            Self::Run(invocation) => invocation.describe(inputs),
            Self::SideBySide { serial, others } => {
                serial.describe(inputs);
                for other in others {
                    other.describe(inputs);
                }
            }
            Self::Compile(job) => job.describe(inputs),
            Self::WriteFile { path, text } => {
                inputs.add("write", path);
                for line in text.lines() {
                    inputs.add("  line", line);
                }
            }
            Self::MakeInstallsOptional => inputs.add("install", "what was built"),
            Self::Collect(files) => {
                inputs.add("collect", &files.pattern);
                inputs.add("  into", &files.into);
            }
            Self::InstallAsIs => inputs.add("install", "as it is"),
        }
    }
}
