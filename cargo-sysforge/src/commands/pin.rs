//! `cargo sysforge pin` prints a source as a recipe has it.

use crate::author::source::{FORMS, PinnedSource};
use crate::output::{line, note};
use anyhow::Result;

const EXAMPLES: &str = "\
Examples:
  cargo sysforge pin https://example.org/foo-1.0.tar.gz
  cargo sysforge pin git+https://example.org/foo.git#v1.0
  cargo sysforge pin debian:jansson/bookworm";

/// Print a recipe's source line, with the hash or commit filled in
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Pin {
    #[arg(help = FORMS)]
    source: String,
}

impl Pin {
    pub fn run(self) -> Result<()> {
        let source = PinnedSource::pin(&self.source)?;
        line(format!(".source({})", source.expression()));
        if let Some(caveat) = source.caveat() {
            note(caveat);
        }
        Ok(())
    }
}
