//! Puts a request to a compiler into gcc's options, or into those of Microsoft's `cl`.

use super::compiler::Family;
use super::{Compiler, Language};
use crate::error::Result;
use crate::host::{cargo, fs, paths};
use crate::text::strings;
use std::path::{Path, PathBuf};

/// How `cl` starts the line for each header under `-showIncludes`.
const INCLUDE_NOTE: &str = "Note: including file:";

impl Compiler {
    /// What comes before the user's flags, in every Cargo profile.
    pub(crate) fn default_flags(&self) -> Vec<String> {
        match self.language {
            _ if !self.is_like_msvc() => strings(["-O2", "-g0"]),
            Language::C => strings(["-O2"]),
            // Without -EHsc, no destructor runs when an exception passes.
            Language::Cxx => strings(["-O2", "-EHsc"]),
        }
    }

    /// A recipe's flags, as [`Self::adapt`] changes them.
    pub(super) fn adapt_all(&self, flags: &[String]) -> Vec<String> {
        let mut adapted = Vec::new();
        for flag in flags {
            adapted.extend(self.adapt(flag));
        }
        adapted
    }

    /// A recipe's flag as this compiler spells it. Only flags that name a language standard change.
    /// The result is `None` for a standard that the compiler would reject.
    pub(crate) fn adapt(&self, flag: &str) -> Option<String> {
        let Some(("-std=" | "-std:" | "/std:", standard)) = flag.split_at_checked(5) else {
            return Some(flag.to_owned());
        };
        if standard.contains("++") != (self.language == Language::Cxx) {
            return None;
        }
        if !self.is_like_msvc() {
            return Some(flag.to_owned());
        }
        let standard = standard.replace("gnu", "c");
        let name = match standard.as_str() {
            // `cl` has no switch for the standards before its default.
            "c89" | "c90" | "c99" | "c++98" | "c++03" | "c++0x" | "c++11" => return None,
            "c++1y" => "c++14",
            "c++1z" => "c++17",
            "c++2a" => "c++20",
            "c++2b" | "c++23" | "c++2c" | "c++26" => "c++latest",
            "c18" => "c17",
            "c2x" | "c23" => "clatest",
            known => known,
        };
        Some(format!("-std:{name}"))
    }

    /// A source file, as the last arguments.
    pub(crate) fn source_arguments(&self, source: &Path) -> Vec<String> {
        let source = paths::text(source);
        match (self.family, self.language) {
            // To clang-cl, `/work/a.c` would be the option `/w`.
            (Family::ClangCl, _) => vec!["--".to_owned(), source],
            // `cl` takes a `.cc` file for an object.
            (Family::Msvc, Language::Cxx) => vec![format!("-Tp{source}")],
            _ => vec![source],
        }
    }

    /// The last arguments of a command that compiles `source` into `object`.
    pub(crate) fn object_arguments(&self, source: &Path, object: &Path) -> Vec<String> {
        if self.is_like_msvc() {
            let mut arguments = vec!["-c".to_owned(), format!("-Fo{}", paths::text(object))];
            arguments.append(&mut self.source_arguments(source));
            return arguments;
        }
        vec![
            "-c".to_owned(),
            paths::text(source),
            "-o".to_owned(),
            paths::text(object),
        ]
    }

    /// Has the compiler say which headers it reads. See [`Self::headers_read`].
    pub(crate) fn header_list_flags(&self, depfile: &Path) -> Vec<String> {
        if self.is_like_msvc() {
            strings(["-showIncludes"])
        } else {
            strings(["-MD", "-MF", &paths::text(depfile)])
        }
    }

    /// The files that a command with [`Self::header_list_flags`] has read. `output` is what the
    /// command printed.
    pub(crate) fn headers_read(&self, depfile: &Path, output: &str) -> Vec<PathBuf> {
        if !self.is_like_msvc() {
            return read_depfile(&fs::read_text(depfile).unwrap_or_default());
        }
        let mut headers = Vec::new();
        for line in output.lines() {
            if let Some(file) = line.strip_prefix(INCLUDE_NOTE) {
                headers.push(PathBuf::from(file.trim()));
            }
        }
        headers
    }

    /// Whether the compiler takes `flag` without a warning.
    pub(crate) fn supports(&self, flag: &str) -> Result<bool> {
        if !self.is_like_msvc() {
            let language = self.language.pick("c", "c++");
            let arguments = [flag, "-Werror", "-E", "-x", language, "-"];
            return Ok(self.command()?.args(arguments).read().is_ok());
        }
        let scratch = fs::Scratch::new(&cargo::own_dir("flags")?)?;
        let source = scratch
            .path()
            .join(self.language.pick("flag.c", "flag.cpp"));
        fs::write(&source, "extern int sysforge;\n")?;
        let output = self
            .command()?
            .args([flag, "-WX", "-Zs"])
            .args(self.source_arguments(&source))
            .output()?;
        // `cl` only remarks on an unknown option, whatever -WX says.
        let report = [output.stdout, output.stderr].concat();
        Ok(output.status.success() && !String::from_utf8_lossy(&report).contains("D9002"))
    }
}

/// The inputs that a compiler listed for `-M`.
pub(crate) fn read_depfile(text: &str) -> Vec<PathBuf> {
    // An escaped space is a NUL until the rules have been split into words.
    let joined = text
        .replace("\\\n", " ")
        .replace("\\ ", "\0")
        .replace("\\#", "#")
        .replace("$$", "$");
    let mut inputs = Vec::new();
    for rule in joined.lines() {
        if let Some((_, list)) = rule.split_once(": ") {
            for input in list.split_whitespace() {
                inputs.push(PathBuf::from(input.replace('\0', " ")));
            }
        }
    }
    inputs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_depfile_gives_back_the_paths_that_were_escaped_into_it() {
        let mut rng = testkit::Rng(11);
        for _ in 0..300 {
            let mut text = "main.o:".to_owned();
            let mut expected = Vec::new();
            for _ in 0..rng.below(5) {
                let mut path = "/".to_owned();
                for _ in 0..rng.below(6) {
                    path += rng.pick(&["a", "/", " ", "#", "$", "é", ".h"]);
                }
                text += rng.pick(&[" ", "  ", " \\\n "]);
                text += &path
                    .replace('$', "$$")
                    .replace('#', "\\#")
                    .replace(' ', "\\ ");
                expected.push(PathBuf::from(path));
            }
            assert_eq!(read_depfile(&text), expected, "{text}");
        }
    }
}
