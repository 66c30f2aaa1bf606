//! `cargo sysforge` starts here: this file parses the arguments, and runs the chosen subcommand.

mod author;
mod aws;
mod commands;
mod config;
mod digest;
mod environment;
mod files;
mod host_crates;
mod journal;
mod output;
mod project;
mod remotes;
mod signing;

use clap::{Parser, Subcommand};
use commands::*;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  cargo sysforge new URL                  a finished -sys crate for the library at URL
  cargo sysforge doctor                   what would be linked, and what is missing
  cargo sysforge build --release          cargo build, with native builds in view
  cargo sysforge vendor third-party       sources for a machine without internet
  cargo sysforge explain papi             why it would be built again
  cargo sysforge push --sign team.key     share this machine's builds
  cargo sysforge exec -- papi_avail       run a program with the project's libraries
  cargo sysforge gc --max-age 30d         free space in the store";

/// Write -sys crates, and inspect, vendor, share and package the native libraries in a project's
/// dependency graph
#[derive(Parser)]
#[command(bin_name = "cargo sysforge", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Doctor(doctor::Doctor),
    Build(build::Build),
    Vendor(vendor::Vendor),
    Explain(explain::Explain),
    List(list::List),
    Verify(verify::Verify),
    Gc(gc::Gc),
    Clean(clean::Clean),
    Push(push::Push),
    Pull(pull::Pull),
    Key(key::Key),
    Exec(exec::Exec),
    Env(env::Env),
    Sbom(sbom::Sbom),
    Package(package::Package),
    New(new::New),
    Update(update::Update),
    Pin(pin::Pin),
    #[command(hide = true)]
    InternalDownload(remotes::Download),
}

impl Command {
    /// Whether the command is run in order to download. A project whose crates are vendored often
    /// has `net.offline` in Cargo's configuration, which must not stop such a command.
    fn is_for_fetching(&self) -> bool {
        matches!(
            self,
            Self::Vendor(_) | Self::Pull(_) | Self::New(_) | Self::Update(_) | Self::Pin(_)
        )
    }
}

fn main() -> ExitCode {
    let outcome = match run() {
        Ok(status) => output::finish().and(Ok(status)),
        Err(error) => Err(error),
    };
    outcome.unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::FAILURE
    })
}

fn run() -> anyhow::Result<ExitCode> {
    let mut words: Vec<_> = std::env::args_os().collect();
    // Cargo passes the subcommand's own name first.
    if words.get(1).is_some_and(|word| word == "sysforge") {
        words.remove(1);
    }
    let command = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments.command,
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        Err(help) => {
            output::check(help.print());
            return Ok(ExitCode::SUCCESS);
        }
    };
    // The build script that asks for a download has the variables already, and its directory is
    // not the user's.
    if !matches!(command, Command::InternalDownload(_)) {
        let config = config::CargoConfig::read()?;
        // SAFETY: no other thread has been started.
        unsafe { config.adopt_env() };
    }
    if command.is_for_fetching() && std::env::var_os("SYSFORGE_OFFLINE").is_none() {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("SYSFORGE_OFFLINE", "0") };
    }
    match command {
        Command::Doctor(command) => command.run(),
        Command::Build(command) => command.run(),
        Command::Vendor(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Gc(command) => command.run(),
        Command::Clean(command) => command.run(),
        Command::Push(command) => command.run(),
        Command::Pull(command) => command.run(),
        Command::Key(command) => command.run(),
        Command::Env(command) => command.run(),
        Command::Sbom(command) => command.run(),
        Command::Package(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Update(command) => command.run(),
        Command::Pin(command) => command.run(),
        Command::Exec(command) => return command.run(),
        Command::InternalDownload(command) => return Ok(command.run()),
    }?;
    Ok(ExitCode::SUCCESS)
}
