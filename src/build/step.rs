//! The steps that builds are made of.

use super::context::Run;
use crate::error::Result;
use crate::fields::Fields;
use crate::text::strings;

/// One action. Every string may hold placeholders.
pub(crate) enum Step {
    Run(Invocation),
    /// A command that uses one core, and steps that may use the others meanwhile.
    SideBySide {
        serial: Box<Step>,
        others: Vec<Step>,
    },
    /// Something that a build system does itself. `inputs` must hold all that decides its result.
    Action {
        inputs: Fields,
        perform: Perform,
    },
    Collect {
        pattern: String,
        into: String,
    },
    InstallAsIs,
}

type Perform = Box<dyn Fn(&Run<'_>) -> Result<()> + Send + Sync>;

/// A command, and how to run it.
pub(crate) struct Invocation {
    pub(crate) dir: String,
    pub(crate) command: Vec<String>,
    pub(crate) jobs: Parallel,
    pub(crate) destdir: bool,
    pub(crate) for_platform: Option<ForPlatform>,
    pub(crate) amend: Option<Amend>,
    /// How the lines of its output start that are not for people.
    pub(crate) noise: &'static [&'static str],
}

/// Adds the platform's arguments to a command whose placeholders have been replaced. They follow from
/// the target, the toolchain and the source, which the key holds, so a stored build is found without asking for them.
pub(crate) type ForPlatform = fn(&Run<'_>, &mut Vec<String>) -> Result<()>;

/// Given a failed command's output, may take words out of it. It is then run again.
type Amend = Box<dyn Fn(&Run<'_>, &str, &mut Vec<String>) + Send + Sync>;

/// How a command is told how many jobs it may run.
#[derive(Clone, Copy)]
pub(crate) enum Parallel {
    No,
    /// Through the jobserver, where make can use it.
    Make,
    /// Through the jobserver, where Ninja can use it.
    Ninja,
    /// With `-j`.
    Count,
    /// One of the others, by what earlier steps have left.
    Observed(fn(&Run<'_>) -> Parallel),
}

impl Step {
    pub(crate) fn run(dir: &str, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let (dir, command) = (dir.to_owned(), strings(command));
        Self::Run(Invocation {
            dir,
            command,
            jobs: Parallel::No,
            destdir: false,
            for_platform: None,
            amend: None,
            noise: &[],
        })
    }

    pub(crate) fn action(
        inputs: Fields,
        perform: impl Fn(&Run<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::Action {
            inputs,
            perform: Box::new(perform),
        }
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Self::Run(Invocation { command, .. }) = &mut self {
            command.extend(strings(arguments));
        }
        self
    }

    pub(crate) fn parallel(mut self, how: Parallel) -> Self {
        if let Self::Run(Invocation { jobs, .. }) = &mut self {
            *jobs = how;
        }
        self
    }

    /// The command installs for the neutral prefix, under `DESTDIR`.
    pub(crate) fn with_destdir(mut self) -> Self {
        if let Self::Run(Invocation { destdir, .. }) = &mut self {
            *destdir = true;
        }
        self
    }

    pub(crate) fn for_platform(mut self, complete: ForPlatform) -> Self {
        if let Self::Run(Invocation { for_platform, .. }) = &mut self {
            *for_platform = Some(complete);
        }
        self
    }

    pub(crate) fn amended(
        mut self,
        how: impl Fn(&Run<'_>, &str, &mut Vec<String>) + Send + Sync + 'static,
    ) -> Self {
        if let Self::Run(Invocation { amend, .. }) = &mut self {
            *amend = Some(Box::new(how));
        }
        self
    }

    pub(crate) fn with_noise(mut self, starts: &'static [&'static str]) -> Self {
        if let Self::Run(Invocation { noise, .. }) = &mut self {
            *noise = starts;
        }
        self
    }

    pub(crate) fn uses_toolchain(&self) -> bool {
        matches!(
            self,
            Self::Run(_) | Self::SideBySide { .. } | Self::Action { .. }
        )
    }

    /// One line for each argument, so that a miss can be explained by the one that differs.
    pub(crate) fn describe(&self, inputs: &mut Fields) {
        match self {
            Self::Run(Invocation { dir, command, .. }) => {
                inputs.add("run in", dir);
                inputs.add_all("  argument", command);
            }
            Self::SideBySide { serial, others } => {
                serial.describe(inputs);
                others.iter().for_each(|step| step.describe(inputs));
            }
            Self::Action { inputs: own, .. } => {
                own.iter().for_each(|(name, value)| inputs.add(name, value))
            }
            Self::Collect { pattern, into } => {
                inputs.add("collect", pattern);
                inputs.add("  into", into);
            }
            Self::InstallAsIs => inputs.add("install", "as it is"),
        }
    }
}
