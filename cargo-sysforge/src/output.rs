//! Printing. Colour appears only on a terminal.

use anyhow::{Result, anyhow};
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::Duration;

/// Why standard output is incomplete. The work goes on, and the command fails at its end.
static LOSS: OnceLock<io::Error> = OnceLock::new();

pub fn line(text: impl Display) {
    check(writeln!(io::stdout(), "{text}"));
}

/// Takes the outcome of a write to standard output. A reader that has gone, such as `head`, is no error.
pub fn check(written: io::Result<()>) {
    if let Some(error) = written
        .err()
        .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
    {
        let _ = LOSS.set(error);
    }
}

/// Fails if any output was lost.
pub fn finish() -> Result<()> {
    check(io::stdout().flush());
    LOSS.get().map_or(Ok(()), |error| {
        Err(anyhow!("cannot write to standard output: {error}"))
    })
}

/// Prints on standard error. No work is given up for want of a reader.
pub fn remark(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn json(value: &serde_json::Value) {
    line(format_args!("{value:#}"));
}

/// A line in the manner of Cargo's own.
pub fn status_line(verb: &str, detail: impl Display) -> String {
    format!(
        "{:>12} {detail}",
        console::style(verb).green().bold().for_stderr()
    )
}

pub fn status(verb: &str, detail: impl Display) {
    remark(status_line(verb, detail));
}

pub fn warn(text: impl Display) {
    remark(format_args!(
        "{} {text}",
        console::style("warning:").yellow().bold().for_stderr()
    ));
}

pub fn error(error: &anyhow::Error) {
    let text = sysforge::internal::redact(&format!("{error:#}"));
    remark(format_args!(
        "{} {text}",
        console::style("error:").red().bold().for_stderr()
    ));
}

pub fn note(text: impl Display) {
    remark(format_args!(
        "{} {text}",
        console::style("note:").cyan().bold().for_stderr()
    ));
}

pub fn bytes(count: u64) -> String {
    indicatif::HumanBytes(count).to_string()
}

pub fn ago(idle: Duration) -> String {
    format!("{} ago", indicatif::HumanDuration(idle))
}

/// `1 build` or `2 builds`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
