use crate::author::source::{FORMS, Source};
use crate::output::{line, note};
use anyhow::Result;

/// Print a recipe's source line, with the hash or commit filled in
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo sysforge pin https://example.org/foo-1.0.tar.gz\n  cargo sysforge pin git+https://example.org/foo.git#v1.0\n  cargo sysforge pin debian:jansson/bookworm"
)]
pub struct Pin {
    #[arg(help = FORMS)]
    source: String,
}

impl Pin {
    pub fn run(self) -> Result<()> {
        let source = Source::pin(&self.source)?;
        line(format!(".source({})", source.expression()));
        source.caveat().iter().for_each(note);
        Ok(())
    }
}
