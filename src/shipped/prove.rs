//! Compiling lines of C against the header in use, to learn which of them hold.

use super::label::Inclusion;
use super::parameters;
use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::{cargo, fs, paths, watches};
use crate::installed::Installed;
use crate::platform::compiler::Family;
use crate::platform::{Compiler, Language, Platform};
#[cfg(feature = "bundled")]
use crate::store::StoredProof;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

/// What the lines of a set's checks mean. `M` is the set's own idea of the type `T`, in C.
const PRELUDE: &str = include_str!("prelude.h");

/// How compilers say that a header lacks something.
const ABSENT: &[&str] = &[
    "undeclared",
    "no member",
    "incomplete",
    "undefined type",
    "not an integer",
    "not an integral",
    "not a member",
];

pub(crate) struct Prover<'a> {
    pub(super) library: &'a Installed,
    pub(super) inclusion: Inclusion,
    pub(crate) platform: &'a Platform,
    pub(crate) compiler: Compiler,
    pub(crate) dir: PathBuf,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(
        platform: &'a Platform,
        library: &'a Installed,
        inclusion: Inclusion,
        stem: &str,
    ) -> Result<Self> {
        let dir = cargo::own_dir("bindings")?.join(stem);
        fs::empty_dir(&dir)?;
        let prover = Self {
            library,
            inclusion,
            platform,
            compiler: platform.compiler(Language::C)?,
            dir,
        };
        let includes: String = prover
            .inclusion
            .headers
            .iter()
            .map(|header| format!("#include <{header}>\n"))
            .collect();
        fs::write(&prover.header(), includes)?;
        Ok(prover)
    }

    /// A header that includes all the others.
    pub(crate) fn header(&self) -> PathBuf {
        self.dir.join("headers.h")
    }

    /// The library's flags, and the recipe's. The crate's directory is searched last, for its own headers.
    pub(crate) fn flags(&self) -> Vec<String> {
        let search = if self.compiler.is_like_msvc() {
            "-I"
        } else {
            "-idirafter"
        };
        let own = [
            search.to_owned(),
            paths::text(&cargo::in_crate(Path::new(""))),
        ];
        self.library
            .compile_flags()
            .into_iter()
            .chain(self.inclusion.flags.clone())
            .chain(own)
            .collect()
    }

    pub(crate) fn compiler(&self) -> Result<Command> {
        // A packager's -Werror must not fail a line for a warning.
        let is_kept = |flag: &&String| {
            !(flag.starts_with("-W") || *flag == "/WX") || flag.starts_with("-Wp,")
        };
        let mut command = self.compiler.bare_command()?;
        if self.compiler.family == Family::Msvc {
            // Its default C has no _Static_assert.
            command = command.arg("-std:c11");
        }
        command = command.args(
            self.flags()
                .iter()
                .filter_map(|flag| self.compiler.adapt(flag)),
        );
        Ok(command
            .args(self.compiler.flags.iter().filter(is_kept))
            .dir(&cargo::in_crate(Path::new(""))))
    }

    /// The headers after preprocessing.
    fn code(&self) -> Result<String> {
        let options: &[&str] = if self.compiler.is_like_msvc() {
            &["-E", "-TC"]
        } else {
            &["-E", "-P", "-x", "c"]
        };
        self.compiler()?
            .args(options)
            .args(self.compiler.source_arguments(&self.header()))
            .read()
    }

    /// The headers after preprocessing, with the definitions of their macros.
    #[cfg(feature = "bindgen")]
    pub(crate) fn preprocessed(&self) -> Result<String> {
        let options: &[&str] = match self.compiler.family {
            Family::Gcc | Family::Clang => &["-E", "-dD", "-x", "c"],
            Family::ClangCl | Family::Msvc => &["-E", "-d1PP", "-TC"],
        };
        let text = self
            .compiler()?
            .args(options)
            .args(self.compiler.source_arguments(&self.header()))
            .read()?;
        // Microsoft's form of the lines that name each file.
        Ok(text.replace("\n#line ", "\n# "))
    }

    /// Only checks `source`, and reports every error in one line.
    fn check(&self, source: &Path, depfile: &Path) -> Result<Command> {
        let options: &[&str] = match self.compiler.family {
            Family::Gcc => &[
                "-fmax-errors=0",
                "-fno-diagnostics-show-caret",
                "-ftrack-macro-expansion=0",
            ],
            Family::Clang | Family::ClangCl => &[
                "-ferror-limit=0",
                "-fno-caret-diagnostics",
                "-fno-spell-checking",
            ],
            Family::Msvc => &[],
        };
        let mut command = self
            .compiler()?
            .args(self.compiler.header_list_flags(depfile));
        command = match self.compiler.family {
            Family::Gcc | Family::Clang => {
                // zig's clang fails under -fsyntax-only, as it expects a file.
                let output = self.dir.join("check.s");
                command
                    .args(options)
                    .args(["-fdiagnostics-color=never", "-x", "c", "-S", "-o"])
                    .arg(output)
            }
            _ => command
                .args(options.iter().map(|option| format!("-clang:{option}")))
                .args(["-Zs", "-TC"]),
        };
        Ok(command.args(self.compiler.source_arguments(source)))
    }

    /// Compiles `lines` after the headers, and returns the errors by line index.
    pub(crate) fn failures(&self, prelude: &str, lines: &str) -> Result<BTreeMap<usize, String>> {
        const NAME: &str = "sysforge-line";
        let (source, depfile) = (self.dir.join("check.c"), self.dir.join("check.d"));
        fs::write(
            &source,
            format!("#include \"headers.h\"\n{prelude}\n#line 1 \"{NAME}\"\n{lines}\n"),
        )?;
        let output = self.check(&source, &depfile)?.output()?;
        // Microsoft's compiler reports on standard output.
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        self.compiler
            .headers_read(&depfile, &report)
            .iter()
            .for_each(|header| watches::watch_installed(header));

        let (mut failures, mut is_about_lines) = (BTreeMap::new(), true);
        for line in report.lines() {
            let Some((place, message)) = line
                .split_once("error: ")
                .or_else(|| line.split_once("error C"))
            else {
                continue;
            };
            // The place is `NAME:LINE:COLUMN`, or `NAME(LINE,COLUMN)`.
            let number = |rest: &str| {
                rest.split([':', '(', ',', ')'])
                    .nth(1)?
                    .parse::<usize>()
                    .ok()
            };
            match place.rsplit_once(NAME).and_then(|(_, rest)| number(rest)) {
                Some(number) => drop(
                    failures
                        .entry(number.saturating_sub(1))
                        .or_insert(message.to_owned()),
                ),
                None => is_about_lines = false,
            }
        }
        if !is_about_lines || (failures.is_empty() && !output.status.success()) {
            let name = &self.library.name;
            self.check(&self.header(), &depfile)?
                .read()
                .map_err(|error| {
                    error.context(format!("the headers of {name} do not compile: "))
                })?;
            if failures.is_empty() {
                bail!(
                    Bindings,
                    "the checks in {} do not compile; generate the shipped bindings again",
                    source.display()
                );
            }
        }
        Ok(failures)
    }

    /// Where the set and the header disagree. With `compatible`, what the header lacks does not count.
    pub(crate) fn disagreements(
        &self,
        own_checks: &str,
        compatible: bool,
    ) -> Result<Vec<Disagreement>> {
        let prelude = format!(
            "{}{PRELUDE}",
            if compatible {
                "#define SF_STABLE_ABI\n"
            } else {
                ""
            }
        );
        #[cfg(feature = "bundled")]
        let stored_proof = self.stored_proof(&prelude, own_checks);
        #[cfg(feature = "bundled")]
        if stored_proof.as_ref().is_some_and(StoredProof::has_passed) {
            return Ok(Vec::new());
        }
        let mut checks = format!("{own_checks}\n");
        if parameters::are_needed(&checks) {
            // Headers that do not compile are reported below.
            checks += &parameters::checks_for(own_checks, &self.code().unwrap_or_default());
        }
        let lines: Vec<&str> = checks.lines().collect();
        let mut problems = Vec::new();
        for (index, message) in self.failures(&prelude, &checks)? {
            let is_absent = ABSENT.iter().any(|sign| message.contains(sign));
            let problem = Disagreement {
                check: lines.get(index).unwrap_or(&"").to_string(),
                is_absent,
            };
            // A parameter's text may make no sense by itself, as when it names an earlier parameter.
            let is_moot = problem.check.starts_with("SF_PARAMETER")
                && !message.to_lowercase().contains("assert");
            if !(is_moot || (compatible && is_absent)) {
                problems.push(problem);
            }
        }
        #[cfg(feature = "bundled")]
        if let Some(stored_proof) = stored_proof.filter(|_| problems.is_empty()) {
            stored_proof.record_pass();
        }
        Ok(problems)
    }

    /// The outcome of `checks` follows from the compiler and the preprocessed headers, which are much quicker to get.
    #[cfg(feature = "bundled")]
    fn stored_proof(&self, prelude: &str, checks: &str) -> Option<StoredProof> {
        // A build that takes only installed libraries must write nothing outside `OUT_DIR`.
        if self.compiler.is_like_msvc() || !self.library.obtained.is_from_source() {
            return None;
        }
        let depfile = self.dir.join("headers.d");
        let command = self
            .compiler()
            .ok()?
            .args(self.compiler.header_list_flags(&depfile));
        let code = command
            .args(["-E", "-P", "-dD", "-x", "c"])
            .arg(self.header())
            .read()
            .ok()?;
        self.compiler
            .headers_read(&depfile, "")
            .iter()
            .for_each(|header| watches::watch_installed(header));
        let mut inputs = vec![
            code,
            prelude.to_owned(),
            checks.to_owned(),
            env!("CARGO_PKG_VERSION").to_owned(),
        ];
        inputs.push(self.compiler.identity().ok()?.version);
        inputs.extend(self.compiler.launched());
        inputs.extend(
            self.compiler.flags.iter().cloned().chain(
                self.flags()
                    .into_iter()
                    .filter(|flag| flag.starts_with("-std")),
            ),
        );
        Some(StoredProof::on(&inputs))
    }

    /// The value of a constant in the headers.
    pub(crate) fn integer(&self, name: &str) -> Result<Option<i128>> {
        self.library
            .evaluate(&paths::text(&self.header()), name, &self.flags())
    }

    /// Writes the wrappers of the inline functions that this header has, if there are any.
    pub(crate) fn wrappers(&self, wrappers: &str) -> Result<Option<PathBuf>> {
        if wrappers.is_empty() {
            return Ok(None);
        }
        let strict = "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n\
                      #pragma GCC diagnostic error \"-Wincompatible-pointer-types\"";
        let absent = if self.inclusion.has_stable_abi {
            self.failures(strict, wrappers)?
        } else {
            BTreeMap::new()
        };
        let kept = wrappers
            .lines()
            .enumerate()
            .filter(|(index, _)| !absent.contains_key(index))
            .map(|(_, line)| format!("{line}\n"));
        let source = self.dir.join("inline.c");
        fs::write(
            &source,
            format!("#include \"headers.h\"\n{}", kept.collect::<String>()),
        )?;
        Ok(Some(source))
    }
}

/// A line of a set's checks that the header does not meet.
pub(crate) struct Disagreement {
    pub(crate) check: String,
    pub(crate) is_absent: bool,
}

impl Disagreement {
    /// The constant that it is about, if it is about one.
    pub(crate) fn constant(&self) -> Option<&str> {
        let rest = self
            .check
            .strip_prefix("SF_CONSTANT(")
            .or(self.check.strip_prefix("SF_COUNT("))?;
        rest.split(',').next()
    }
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (check, rest) = self.check.split_once('(').unwrap_or(("", &self.check));
        let mut arguments = rest.split(',').map(str::trim);
        let (first, second) = (
            arguments.next().unwrap_or(""),
            arguments.next().unwrap_or(""),
        );
        match check {
            "SF_FIELD" | "SF_INNER" | "SF_RESERVED" | "SF_FLEXIBLE" | "SF_FROM_END" => {
                write!(f, "the field `{second}` of `{first}`")
            }
            "SF_LAYOUT" | "SF_ALIAS" => write!(f, "the size of `{first}`"),
            "SF_CALL" | "SF_RETURNS" => write!(f, "the function `{first}`"),
            "SF_PARAMETER" => write!(f, "parameter {second} of the function `{first}`"),
            "SF_STATIC" => write!(
                f,
                "the variable `{}`",
                first.split('[').next().unwrap_or(first)
            ),
            _ => write!(f, "`{first}`"),
        }?;
        f.write_str(if self.is_absent {
            " is missing"
        } else {
            " differs"
        })
    }
}
