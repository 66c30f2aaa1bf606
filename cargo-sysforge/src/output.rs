//! All that the command prints goes through this module. Colour appears only on a terminal.

use anyhow::{Result, bail};
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::Duration;

/// Why standard output is incomplete. The work goes on, and the command fails at its end.
static LOSS: OnceLock<io::Error> = OnceLock::new();

/// Prints on standard output. Unlike `println!`, it does not panic if that is closed or full.
pub fn line(text: impl Display) {
    check(writeln!(io::stdout(), "{text}"));
}

/// Notes the outcome of a write to standard output. It is no error if the reader has gone, as
/// `head` does.
pub fn check(written: io::Result<()>) {
    if let Err(error) = written
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        let _ = LOSS.set(error);
    }
}

/// Fails if any output was lost.
pub fn finish() -> Result<()> {
    check(io::stdout().flush());
    if let Some(error) = LOSS.get() {
        bail!("cannot write to standard output: {error}");
    }
    Ok(())
}

/// Prints on standard error. A failure to do so is ignored.
pub fn remark(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn json(value: &serde_json::Value) {
    line(format_args!("{value:#}"));
}

/// Reports progress in the manner of Cargo's own lines.
pub fn status(verb: &str, detail: impl Display) {
    let verb = console::style(verb).green().bold().for_stderr();
    remark(format_args!("{verb:>12} {detail}"));
}

pub fn warn(text: impl Display) {
    remark(format_args!(
        "{} {text}",
        console::style("warning:").yellow().bold().for_stderr()
    ));
}

/// An error with all its causes, and without any password in a URL.
pub fn error_text(error: &anyhow::Error) -> String {
    sysforge::internal::redact(&format!("{error:#}"))
}

pub fn error(error: &anyhow::Error) {
    let text = error_text(error);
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
