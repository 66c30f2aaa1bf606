//! `cargo sysforge new` writes a -sys crate, and says how to go on if it cannot finish.

use crate::author::files::HelperLocation;
use crate::author::handover::Destination;
use crate::author::identity;
use crate::author::maker::Unfinished;
use crate::author::request::{NamedSource, Order, Request};
use crate::author::source::FORMS;
use crate::author::supply::Missing;
use crate::author::targets::CrossTarget;
use crate::output::warn;
use anyhow::{Error, Result, anyhow, ensure};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  cargo sysforge new https://example.org/foo-1.0.tar.gz
  cargo sysforge new git+https://example.org/foo.git#v1.0 --path crates/foo-sys
  cargo sysforge new foo-1.0.tar.gz --with bar=bar-2.1.tar.gz --without x11
  cargo sysforge new debian:libvorbis --target aarch64-unknown-linux-gnu";

/// Write a -sys crate for a C or C++ library, by building it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct New {
    #[arg(help = FORMS)]
    source: String,
    /// Directory of the crate [default: NAME-sys]
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Name of the library; the crate is NAME-sys
    #[arg(long)]
    name: Option<String>,
    /// Source of a dependency, which gets a crate beside the first; or NAME=system for the machine's
    #[arg(long, value_name = "NAME=SOURCE", value_parser = NamedSource::parse)]
    with: Vec<NamedSource>,
    /// A dependency to go without, although the library uses it by default
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
    /// Another target to try the crate for
    #[arg(long, value_name = "TRIPLE", value_delimiter = ',')]
    target: Vec<String>,
    /// Where the crate gets sysforge [default: the checkout that this command was built from]
    #[arg(long, value_name = "PATH-OR-GIT-URL")]
    sysforge: Option<String>,
}

impl New {
    pub fn run(self) -> Result<()> {
        // Mistakes in the arguments are reported before anything is downloaded.
        let mut request = Request {
            helper: HelperLocation::new(self.sysforge.as_deref())?,
            with: self.with,
            without: self.without,
            targets: Vec::new(),
            in_progress: Vec::new(),
            finished: Vec::new(),
            used: Vec::new(),
            failed_targets: Vec::new(),
        };
        for triple in &self.target {
            request.targets.extend(CrossTarget::new(triple)?);
        }
        if let Some(dir) = self.path.clone() {
            Destination { dir }.check_free(None)?;
        }
        let order = Order {
            source: &self.source,
            name: self.name.as_deref().map(identity::typed_name).transpose()?,
            dir: self.path,
            wanted_as: None,
        };
        request.make(order).map_err(with_next_step)?;
        for NamedSource { name, .. } in &request.with {
            if !request.used.contains(name) {
                warn(format!(
                    "`--with {name}` was not used, as no library that was built asks for {name}"
                ));
            }
        }
        ensure!(
            request.failed_targets.is_empty(),
            "the crate works on this machine, but not for every target:\n  - {}",
            request.failed_targets.join("\n  - ")
        );
        Ok(())
    }
}

/// Adds what the user can do about an error that has left a draft.
fn with_next_step(error: Error) -> Error {
    let command = own_command_line();
    if let Some(missing) = error.downcast_ref::<Missing>() {
        let name = &missing.name;
        let mut text = format!(
            "{missing}\n\nSay where its source is. It then gets a crate of its own:\n  \
             {command} --with {name}=SOURCE\n\
             `--with {name}=system` takes each machine's own {name} instead"
        );
        if missing.is_optional {
            text += &format!(", and `--without {name}` goes without it");
        }
        return anyhow!("{text}.");
    }
    let Some(Unfinished(dir)) = error.downcast_ref() else {
        return error;
    };
    let causes = Vec::from_iter(error.chain().skip(1).map(ToString::to_string));
    anyhow!(
        "{}\n\nThe best draft is in {}. Install what is missing or correct its build.rs, and go on \
         with:\n  {command}",
        causes.join(": "),
        dir.display()
    )
}

/// This run's command, as a shell takes it.
fn own_command_line() -> String {
    let mut line = "cargo sysforge".to_owned();
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    for argument in arguments.skip_while(|argument| argument != "new") {
        let is_plain = argument
            .chars()
            .all(|c| c.is_alphanumeric() || "=-_./:+@".contains(c));
        match shlex::try_quote(&argument) {
            Ok(quoted) if !is_plain => line += &format!(" {quoted}"),
            _ => line += &format!(" {argument}"),
        }
    }
    line
}
