//! Printing. Colour appears only on a terminal.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

/// Prints a line. A reader that has gone, such as `head`, is no error.
pub fn line(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn json(value: &serde_json::Value) {
    line(format_args!("{value:#}"));
}

/// A line in the manner of Cargo's own.
pub fn status_line(verb: &str, detail: impl Display) -> String {
    format!("{:>12} {detail}", console::style(verb).green().bold().for_stderr())
}

pub fn status(verb: &str, detail: impl Display) {
    eprintln!("{}", status_line(verb, detail));
}

pub fn warn(text: impl Display) {
    eprintln!("{} {text}", console::style("warning:").yellow().bold().for_stderr());
}

pub fn note(text: impl Display) {
    eprintln!("{} {text}", console::style("note:").cyan().bold().for_stderr());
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
