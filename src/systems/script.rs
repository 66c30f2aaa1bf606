//! A recipe's own commands.

use super::Common;
use crate::text::strings;

/// Commands of the recipe's own, run in the source folder without a shell.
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
    common: Common,
    /// Folders and command lines.
    commands: Vec<(String, Vec<String>)>,
}

super::build_system!(Script);

impl Script {
    /// A program and its arguments.
    pub fn run(self, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.run_in(".", command)
    }

    /// Like [`run`](Self::run), in another folder, such as `{build}`.
    pub fn run_in(
        mut self,
        dir: impl Into<String>,
        command: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.commands.push((dir.into(), strings(command)));
        self
    }
}

#[cfg(feature = "source")]
mod plan {
    use super::Script;
    use crate::build::{Parallel, Procedure, Request, Step, programs};
    use crate::error::{Result, bail};
    use crate::systems::System;
    use crate::text::is_name;

    impl System for Script {
        fn plan(&self, request: &Request<'_>) -> Result<Procedure> {
            request.refuse_extra_args()?;
            let (mut steps, mut needs) = (Vec::new(), Vec::new());
            for (dir, command) in &self.commands {
                let Some(program) = command.first() else {
                    bail!(
                        Config,
                        "the script of {} has an empty command; remove it",
                        request.recipe.name
                    );
                };
                // A path or a placeholder may name something that an earlier command, or a dependency, makes.
                if is_name(program) && request.recipe.dependencies.is_empty() {
                    needs.push(programs::need(program)?);
                }
                steps.push(Step::run(dir, command).parallel(if program == "make" {
                    Parallel::Make
                } else {
                    Parallel::No
                }));
            }

            let builds_in_source = self
                .commands
                .iter()
                .all(|(dir, _)| !dir.starts_with("{build}"));
            Ok(Procedure {
                steps,
                needs,
                builds_in_source,
                uses_shell: !request.platform.host.is_windows(),
                splits_compiler: false,
            })
        }
    }
}
