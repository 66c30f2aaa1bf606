//! The steps that builds are made of.

use super::context::Run;
use crate::error::Result;
use crate::fields::Fields;
use crate::text::strings;

/// One action. Every string may hold placeholders.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Run(Invocation),
    /// A command that uses one core, and steps that may use the others meanwhile.
    SideBySide {
        serial: Box<Step>,
        others: Vec<Step>,
    },
    /// Describes the toolchain for Meson, in `{work}/machine.ini`.
    MesonMachineFile {
        cpu: Option<String>,
    },
    Compile {
        files: Vec<String>,
        flags: Vec<String>,
        library: String,
    },
    Collect {
        pattern: String,
        into: String,
    },
    InstallAsIs,
}

/// A command, and how to run it.
#[derive(Clone, Debug)]
pub(super) struct Invocation {
    pub(super) dir: String,
    pub(super) command: Vec<String>,
    pub(super) jobs: Parallel,
    pub(super) destdir: bool,
    pub(super) for_platform: Option<ForPlatform>,
}

/// Adds the platform's arguments to a command whose placeholders have been replaced. They follow from
/// the target and the toolchain, which the key holds, so a stored build is found without asking for them.
pub(super) type ForPlatform = fn(&Run<'_>, &mut Vec<String>) -> Result<()>;

/// How a command is told how many jobs it may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parallel {
    No,
    /// Through the jobserver.
    Make,
    /// With `-j`.
    Count,
    /// As make or ninja, whichever sysforge chooses as the generator.
    CMake,
}

impl Step {
    pub(super) fn run(dir: &str, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let (dir, command) = (dir.to_owned(), strings(command));
        Self::Run(Invocation { dir, command, jobs: Parallel::No, destdir: false, for_platform: None })
    }

    pub(super) fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Self::Run(Invocation { command, .. }) = &mut self {
            command.extend(strings(arguments));
        }
        self
    }

    pub(super) fn parallel(mut self, how: Parallel) -> Self {
        if let Self::Run(Invocation { jobs, .. }) = &mut self {
            *jobs = how;
        }
        self
    }

    /// The command installs for the neutral prefix, under `DESTDIR`.
    pub(super) fn with_destdir(mut self) -> Self {
        if let Self::Run(Invocation { destdir, .. }) = &mut self {
            *destdir = true;
        }
        self
    }

    pub(super) fn for_platform(mut self, complete: ForPlatform) -> Self {
        if let Self::Run(Invocation { for_platform, .. }) = &mut self {
            *for_platform = Some(complete);
        }
        self
    }

    pub(super) fn uses_toolchain(&self) -> bool {
        matches!(self, Self::Run(_) | Self::SideBySide { .. } | Self::Compile { .. })
    }

    /// One line for each argument, so that a miss can be explained by the one that differs.
    pub(super) fn describe(&self, inputs: &mut Fields) {
        match self {
            Self::Run(Invocation { dir, command, .. }) => {
                inputs.add("run in", dir);
                inputs.add_all("  argument", command);
            }
            Self::SideBySide { serial, others } => {
                serial.describe(inputs);
                others.iter().for_each(|step| step.describe(inputs));
            }
            Self::MesonMachineFile { cpu } => inputs.add("meson machine", cpu.as_deref().unwrap_or("native")),
            Self::Compile { files, flags, library } => {
                inputs.add("compile", library);
                inputs.add_all("  file", files);
                inputs.add_all("  argument", flags);
            }
            Self::Collect { pattern, into } => {
                inputs.add("collect", pattern);
                inputs.add("  into", into);
            }
            Self::InstallAsIs => inputs.add("install", "as it is"),
        }
    }
}
