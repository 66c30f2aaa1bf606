//! `cargo sysforge exec` runs a program with the variables that lead to the project's libraries.

use crate::environment;
use crate::project::Project;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::process::{Command, ExitCode};

const EXAMPLES: &str = "\
Examples:
  cargo sysforge exec -F papi-sys/utils -- papi_avail
  cargo sysforge exec -- make -C c-half";

/// Run a program with the project's native libraries and their tools on its search paths
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Exec {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
    #[command(flatten)]
    project: Project,
}

impl Exec {
    pub fn run(self) -> Result<ExitCode> {
        let mut program = Command::new(&self.words[0]);
        program
            .args(&self.words[1..])
            .envs(environment::of(&self.project)?);
        hand_over(program).with_context(|| {
            format!(
                "cannot run `{}`; if it is a library's tool, the crate may have a feature that \
                 builds it",
                self.words[0].display()
            )
        })
    }
}

/// The program takes this process's place, so signals and its status are its own.
#[cfg(unix)]
fn hand_over(mut program: Command) -> std::io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(&mut program))
}

#[cfg(not(unix))]
fn hand_over(mut program: Command) -> std::io::Result<ExitCode> {
    std::process::exit(program.status()?.code().unwrap_or(1))
}
