//! `cargo sysforge env` prints the variables that lead to the project's libraries.

use crate::environment;
use crate::output::{self, line};
use crate::project::Project;
use anyhow::{Context, Result, ensure};

const EXAMPLES: &str = "\
Examples:
  eval \"$(cargo sysforge env)\"
  cargo sysforge env --plain >>\"$GITHUB_ENV\"";

/// Print the variables that put the project's native libraries and their tools on the search paths
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Env {
    /// Print NAME=VALUE, without a shell's quotes
    #[arg(long, conflicts_with = "json")]
    plain: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    project: Project,
}

impl Env {
    pub fn run(self) -> Result<()> {
        // Nothing is printed until all values are known to be printable.
        let mut lines = Vec::new();
        let mut json = serde_json::Map::new();
        for (name, value) in environment::of(&self.project)? {
            let value = value
                .to_str()
                .with_context(|| format!("{name} is not UTF-8; use `cargo sysforge exec`"))?;
            ensure!(
                !self.plain || !value.contains('\n'),
                "{name} holds a line break; leave out `--plain`"
            );
            lines.push(if self.plain {
                format!("{name}={value}")
            } else {
                format!("export {name}={}", shlex::try_quote(value)?)
            });
            json.insert(name.to_owned(), value.into());
        }
        if self.json {
            output::json(&json.into());
        } else {
            for text in lines {
                line(text);
            }
        }
        Ok(())
    }
}
