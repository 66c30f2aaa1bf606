//! Reads what the linker said about a trial link.
//!
//! The lists of phrases cover GNU ld, gold, LLD, mold, zig, and Apple's and Microsoft's linkers.

const ABSENT: &[&str] = &[
    "cannot find",
    "unable to find",
    "not found",
    "could not open",
    "cannot open input file",
    "cannot open file",
];
const DUPLICATE: &[&str] = &[
    "multiple definition of",
    "duplicate symbol",
    "already defined in",
];
const UNDEFINED: &[&str] = &[
    "undefined reference",
    "undefined symbol",
    "Undefined symbols",
    "unresolved external",
];
const FOREIGN: &[&str] = &[
    "recompile with -fPI",
    "is incompatible with",
    "file in wrong format",
    "conflicts with target machine type",
    "uses VFP register arguments",
    "can't link soft-float",
    "can't link double-float",
];

/// The outcome of a trial link.
#[derive(Clone)]
pub(super) struct Report {
    pub(super) is_linked: bool,
    /// What the linker printed. It is empty after a success, so that no warning reads as a fault.
    text: String,
    /// The libraries that the linker had to find by name.
    searched: Vec<String>,
}

impl Report {
    pub(super) fn linked() -> Self {
        Self {
            is_linked: true,
            text: String::new(),
            searched: Vec::new(),
        }
    }

    pub(super) fn failed(text: String, searched: &[String]) -> Self {
        Self {
            is_linked: false,
            text,
            searched: searched.to_vec(),
        }
    }

    /// A library that the linker did not find.
    pub(super) fn absent(&self) -> Option<&str> {
        let mut named = Vec::new();
        for line in self.text.lines() {
            if !contains_any(line, ABSENT) {
                continue;
            }
            for word in line.split([' ', '\'', '"']) {
                let word = word.trim_end_matches(':');
                let word = word.strip_prefix("-l").unwrap_or(word);
                named.push(word.trim_end_matches(".lib"));
            }
        }
        let name = self
            .searched
            .iter()
            .find(|name| named.contains(&name.as_str()))?;
        Some(name)
    }

    /// The complaint about a symbol that is defined twice.
    pub(super) fn duplicate(&self) -> Option<String> {
        self.complaint(DUPLICATE)
    }

    /// The complaint about an object that was compiled for another kind of program.
    pub(super) fn foreign(&self) -> Option<String> {
        self.complaint(FOREIGN)
    }

    /// The complaint about a symbol that nothing defines.
    pub(super) fn undefined(&self) -> Option<String> {
        self.complaint(UNDEFINED)
    }

    /// The first line with any of `phrases`, and a few lines of detail, ready to be quoted.
    fn complaint(&self, phrases: &[&str]) -> Option<String> {
        const MOST_LINES: usize = 5;
        let mut quoted = Vec::new();
        for line in self.text.lines() {
            // LLD and Apple's linker name the objects on lines of their own.
            let is_detail = line.starts_with(">>>") || line.starts_with("  ");
            if quoted.is_empty() {
                if contains_any(line, phrases) {
                    quoted.push(line);
                }
            } else if is_detail && quoted.len() < MOST_LINES {
                quoted.push(line);
            } else {
                break;
            }
        }
        if quoted.is_empty() {
            return None;
        }
        Some(quoted.join("\n  | "))
    }

    /// Whether an undefined symbol has any of `parts` in its name.
    pub(super) fn lacks_any(&self, parts: &[&str]) -> bool {
        for line in self.text.lines() {
            // Apple's linker gives each symbol a line that ends like this.
            if !line.ends_with("referenced from:") && !contains_any(line, UNDEFINED) {
                continue;
            }
            // Before the word, a line may name the function that uses the symbol.
            let name = match line.rsplit_once("undefined") {
                Some((_, after)) => after,
                None => line,
            };
            if contains_any(name, parts) {
                return true;
            }
        }
        false
    }

    /// The first line that is no warning, or else the first warning.
    pub(super) fn first_line(&self) -> &str {
        let mut warning = None;
        for line in self.text.lines() {
            let line = line.trim();
            if line.contains("warning") {
                warning = warning.or(Some(line));
            } else if !line.is_empty() {
                return line;
            }
        }
        warning.unwrap_or("it gave no reason")
    }
}

fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_is_recognised_among_other_lines() {
        let absent = [
            "/usr/bin/ld: cannot find -lz: No such file or directory",
            "ld.lld: error: unable to find library -lz",
            "ld: library 'z' not found",
            "LINK : fatal error LNK1181: cannot open input file 'z.lib'",
        ];
        let undefined = [
            "a.c:(.text+0x5): undefined reference to `std::cout'",
            "ld.lld: error: undefined symbol: std::cout",
            "a.obj : error LNK2019: unresolved external symbol std::cout",
        ];
        let noise = ["", "ld: warning: -lm is é", "warning: in `std::sort'"];
        let searched = ["m".to_owned(), "z".to_owned()];
        let mut rng = testkit::Rng(41);
        for _ in 0..300 {
            let is_absent = rng.pick(&[false, true]);
            let complaint = rng.pick(if is_absent { &absent } else { &undefined });
            let mut lines = vec![complaint];
            for _ in 0..rng.below(4) {
                lines.insert(rng.below(lines.len() + 1), rng.pick(&noise));
            }
            let report = Report::failed(lines.join("\n"), &searched);
            assert_eq!(report.first_line(), complaint);
            assert_eq!(report.absent(), is_absent.then_some("z"));
            let expected = (!is_absent).then_some(complaint);
            assert_eq!(report.undefined().as_deref(), expected);
            assert_eq!(report.lacks_any(&["std::"]), !is_absent);
            assert_eq!(report.duplicate().or(report.foreign()), None);
        }
    }

    #[test]
    fn a_complaint_is_quoted_with_at_most_four_lines_of_detail() {
        let text = format!("duplicate symbol: f\n{}", ">>> a.o\n".repeat(6));
        let quoted = Report::failed(text, &[]).duplicate().unwrap();
        let expected = format!("duplicate symbol: f{}", "\n  | >>> a.o".repeat(4));
        assert_eq!(quoted, expected);
    }
}
