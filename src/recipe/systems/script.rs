//! A recipe's own commands.

use super::Common;
use crate::text::strings;

/// Commands of the recipe's own, run in the source directory without a shell.
///
/// They find the toolchain in `CC`, `CFLAGS` and so on, and install into `{prefix}`. A command
/// named `make` shares Cargo's jobs. With no command, a script only collects files.
///
/// ```
/// let build = sysforge::Script::new()
///     .run(["./configure", "--static", "--prefix={prefix}"])
///     .run(["make", "install"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Script {
    pub(crate) common: Common,
    pub(crate) commands: Vec<ScriptCommand>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ScriptCommand {
    pub(crate) dir: String,
    /// The program and its arguments.
    pub(crate) words: Vec<String>,
}

super::build_system!(Script);

impl Script {
    /// A program and its arguments.
    pub fn run(self, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.run_in(".", command)
    }

    /// Like [`run`](Self::run), in another directory, such as `{build}`.
    pub fn run_in(
        mut self,
        dir: impl Into<String>,
        command: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.commands.push(ScriptCommand {
            dir: dir.into(),
            words: strings(command),
        });
        self
    }
}
