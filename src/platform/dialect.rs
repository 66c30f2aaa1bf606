//! One request in gcc's words or in those of Microsoft's `cl`.

use super::compiler::Family;
use super::{Compiler, Language};
use crate::error::Result;
use crate::host::{cargo, fs, paths};
use crate::text::strings;
use std::path::{Path, PathBuf};

/// How `cl` starts the line for each header under `-showIncludes`.
pub(crate) const INCLUDE_NOTE: &str = "Note: including file:";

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

    /// `level` is what follows gcc's `-O`.
    pub(crate) fn optimisation_flag(&self, level: &str) -> String {
        match level {
            _ if !self.is_like_msvc() => format!("-O{level}"),
            "0" | "g" => "-Od".to_owned(),
            "1" | "s" | "z" => "-O1".to_owned(),
            _ => "-O2".to_owned(),
        }
    }

    pub(crate) fn debug_flag(&self, on: bool) -> Option<String> {
        match (self.is_like_msvc(), on) {
            // Unlike -Zi, this leaves nothing in a file beside the object.
            (true, true) => Some("-Z7".to_owned()),
            (true, false) => None,
            (false, _) => Some(if on { "-g" } else { "-g0" }.to_owned()),
        }
    }

    /// A recipe's flag, for this compiler. `None` for the other language's standard, which it would reject.
    pub(crate) fn adapt(&self, flag: &str) -> Option<String> {
        let Some(standard) = ["-std=", "-std:", "/std:"]
            .iter()
            .find_map(|start| flag.strip_prefix(start))
        else {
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
            return [
                vec!["-c".to_owned(), format!("-Fo{}", paths::text(object))],
                self.source_arguments(source),
            ]
            .concat();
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

    /// The files that a command with [`Self::header_list_flags`] has read. `output` is what it printed.
    pub(crate) fn headers_read(&self, depfile: &Path, output: &str) -> Vec<PathBuf> {
        if !self.is_like_msvc() {
            return read_depfile(&fs::read_text(depfile).unwrap_or_default());
        }
        output
            .lines()
            .filter_map(|line| line.strip_prefix(INCLUDE_NOTE))
            .map(|file| file.trim().into())
            .collect()
    }

    /// Whether it takes `flag` without a warning.
    pub(crate) fn supports(&self, flag: &str) -> Result<bool> {
        if !self.is_like_msvc() {
            return Ok(self
                .command()?
                .args([
                    flag,
                    "-Werror",
                    "-E",
                    "-x",
                    self.language.pick("c", "c++"),
                    "-",
                ])
                .read()
                .is_ok());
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
    let joined = text
        .replace("\\\n", " ")
        .replace("\\ ", "\0")
        .replace("\\#", "#")
        .replace("$$", "$");
    let inputs = joined
        .lines()
        .filter_map(|rule| rule.split_once(": "))
        .flat_map(|(_, inputs)| inputs.split_whitespace());
    inputs
        .map(|input| input.replace('\0', " ").into())
        .collect()
}
