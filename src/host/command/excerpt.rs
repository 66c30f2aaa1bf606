//! The few lines of a failed tool's output that say why.

use crate::text::redact;
use std::io::BufRead;

/// What a compiler or a linker says.
const CAUSES: &[&str] = &[
    "error:",
    "undefined reference",
    "No space left",
    "command not found",
    "cannot find -l",
];

/// What a build tool says, which may go on to quote a compiler.
const FAILURES: &[&str] = &["Error:", "CMake Error", "ERROR:", "fatal:", "*** "];

const LINES_BEFORE: usize = 3;
const MOST_LINES: usize = 16;
const LONGEST_LINE: usize = 240;

/// Such as `a.c(3): error C2065` or `LINK : fatal error LNK1104`.
pub(super) fn is_microsoft_error(line: &str) -> bool {
    says(line, &[" error C", " error D", " error LNK", " error MSB"])
}

/// make marks an error that does not stop it with "(ignored)".
fn says(line: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| line.contains(sign)) && !line.contains("(ignored)")
}

fn is_cause(line: &str) -> bool {
    says(line, CAUSES) || is_microsoft_error(line)
}

fn is_error(line: &str) -> bool {
    is_cause(line) || says(line, FAILURES)
}

/// The first real error with the lines around it, or else the end of the output.
pub(in crate::host) fn excerpt(output: &mut dyn BufRead) -> Vec<String> {
    let mut lines = around_first(output, is_error);
    // CMake says much about a test program before it quotes the compiler.
    if !lines.iter().any(|line| is_cause(line)) {
        let mut further = around_first(output, is_cause);
        if further.iter().any(|line| is_cause(line)) {
            lines.truncate(MOST_LINES / 2);
            further.truncate(MOST_LINES / 2);
            lines.push("...".to_owned());
            lines.append(&mut further);
        }
    }
    for line in &mut lines {
        *line = redact(line).replace(|c: char| c.is_control() && c != '\t', "");
        if let Some((end, _)) = line.char_indices().nth(LONGEST_LINE) {
            line.truncate(end);
        }
    }
    lines
}

/// An excerpt as it stands in an error, with a bar before each line.
pub(in crate::host) fn quote(excerpt: &[String]) -> String {
    if excerpt.is_empty() {
        return String::new();
    }
    format!("  | {}", excerpt.join("\n  | "))
}

/// Reads up to the lines around the first wanted one, and returns those. If none is wanted, it
/// returns the last lines.
fn around_first(output: &mut dyn BufRead, is_wanted: fn(&str) -> bool) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_found = false;
    while !is_found || lines.len() < MOST_LINES {
        let mut bytes = Vec::new();
        if output.read_until(b'\n', &mut bytes).unwrap_or(0) == 0 {
            break;
        }
        let line = String::from_utf8_lossy(&bytes).into_owned();
        if !is_found {
            is_found = is_wanted(&line);
            let room = if is_found {
                LINES_BEFORE
            } else {
                MOST_LINES - 1
            };
            while lines.len() > room {
                lines.remove(0);
            }
        }
        lines.push(line);
    }
    lines
}
