//! `cargo sysforge`.

mod author;
mod commands;
mod config;
mod output;
mod project;
mod scripts;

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
  cargo sysforge gc --max-age 30d         free space in the store";

/// Write -sys crates, and inspect, vendor, share and package the native libraries in a project's dependency graph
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
    Sbom(sbom::Sbom),
    Package(package::Package),
    New(new::New),
    Update(update::Update),
    Pin(pin::Pin),
}

fn main() -> ExitCode {
    // Cargo passes the subcommand's own name first.
    let words = std::env::args_os().enumerate().filter(|(at, word)| *at != 1 || word != "sysforge");
    let arguments = Arguments::parse_from(words.map(|(_, word)| word));
    // SAFETY: no other thread has been started.
    let outcome = unsafe { config::adopt_cargo_env() }.and_then(|()| match arguments.command {
        Command::Doctor(command) => command.run(),
        Command::Build(command) => command.run(),
        Command::Vendor(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Gc(command) => command.run(),
        Command::Clean(command) => command.run(),
        Command::Push(command) => command.run(),
        Command::Sbom(command) => command.run(),
        Command::Package(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Update(command) => command.run(),
        Command::Pin(command) => command.run(),
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!(
        "{} {}",
        console::style("error:").red().bold().for_stderr(),
        sysforge::internal::redact(&format!("{error:#}"))
    );
    ExitCode::FAILURE
}
