//! The few lines of a failed tool's output that say why.

use std::io::{self, BufRead};

/// What a compiler or a linker says.
const CAUSES: &[&str] = &[
    "error:",
    "undefined reference",
    "No space left",
    "command not found",
    "cannot find -l",
];

/// What a tool says that may go on to quote a compiler.
const FAILURES: &[&str] = &["Error:", "CMake Error", "ERROR:", "fatal:", "*** "];

const BEFORE: usize = 3;
const LINES: usize = 16;

/// Such as `a.c(3): error C2065` or `LINK : fatal error LNK1104`.
pub(super) fn is_microsoft_error(line: &str) -> bool {
    ["error C", "error D", "error LNK", "error MSB"]
        .iter()
        .any(|sign| line.contains(&format!(" {sign}")))
}

fn says(line: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| line.contains(sign)) && !line.contains("(ignored)")
}

fn is_cause(line: &str) -> bool {
    says(line, CAUSES) || is_microsoft_error(line)
}

/// The first real error with the lines around it, or else the end.
pub(super) fn excerpt(output: impl BufRead) -> String {
    let mut lines = output
        .split(b'\n')
        .map_while(io::Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned());
    let (mut kept, is_found) = around(&mut lines, &|line| is_cause(line) || says(line, FAILURES));
    // CMake says much about a test program before it quotes the compiler.
    if is_found && !kept.iter().any(|line| is_cause(line)) {
        let (further, has_cause) = around(&mut lines, &is_cause);
        if has_cause {
            kept.truncate(LINES / 2);
            kept.push("...".to_owned());
            kept.extend(further.into_iter().take(LINES / 2));
        }
    }
    let shown = |line: &String| {
        line.chars()
            .filter(|c| !c.is_control() || *c == '\t')
            .take(240)
            .collect::<String>()
    };
    kept.iter()
        .map(|line| format!("  | {}", shown(line)))
        .collect::<Vec<String>>()
        .join("\n")
}

/// The lines around the first wanted one, or else the last lines, and whether there is such a one.
fn around(
    lines: &mut impl Iterator<Item = String>,
    is_wanted: &dyn Fn(&str) -> bool,
) -> (Vec<String>, bool) {
    let mut kept = Vec::new();
    while let Some(line) = lines.next() {
        if is_wanted(&line) {
            kept.drain(..kept.len().saturating_sub(BEFORE));
            kept.push(line);
            kept.extend(lines.take(LINES - kept.len()));
            return (kept, true);
        }
        if kept.len() == LINES {
            kept.remove(0);
        }
        kept.push(line);
    }
    (kept, false)
}
