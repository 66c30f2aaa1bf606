//! The steps that builds are made of.

use crate::fields::Fields;
use crate::text::strings;

/// One action. Every string may hold placeholders.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Run {
        dir: String,
        command: Vec<String>,
        jobs: Parallel,
        destdir: bool,
    },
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

/// How a command is told how many jobs it may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parallel {
    No,
    /// Through the jobserver.
    Make,
    /// With `-j`.
    Ninja,
    /// As make or ninja, whichever is the generator.
    CMake,
}

impl Step {
    pub(super) fn run(dir: &str, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Run { dir: dir.to_owned(), command: strings(command), jobs: Parallel::No, destdir: false }
    }

    pub(super) fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Self::Run { command, .. } = &mut self {
            command.extend(strings(arguments));
        }
        self
    }

    pub(super) fn parallel(mut self, how: Parallel) -> Self {
        if let Self::Run { jobs, .. } = &mut self {
            *jobs = how;
        }
        self
    }

    /// The command installs for the neutral prefix, under `DESTDIR`.
    pub(super) fn with_destdir(mut self) -> Self {
        if let Self::Run { destdir, .. } = &mut self {
            *destdir = true;
        }
        self
    }

    pub(super) fn uses_toolchain(&self) -> bool {
        matches!(self, Self::Run { .. } | Self::SideBySide { .. } | Self::Compile { .. })
    }

    /// One line for each argument, so that a miss can be explained by the one that differs.
    pub(super) fn describe(&self, inputs: &mut Fields) {
        match self {
            Self::Run { dir, command, .. } => {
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
