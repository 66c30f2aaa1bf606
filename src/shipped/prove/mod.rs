//! Proving that shipped bindings agree with the headers in use.
//!
//! A *set* is one file of bindings, and is shipped with its *checks*: lines of C, each of which
//! compiles only if one Rust declaration is right. They are compiled together against the headers,
//! and each error is traced to its line. What C cannot assert is found from the same lines by
//! `types` and `bit_fields`. Nothing is run, so this works in a cross build.

mod bit_fields;
mod check;
mod disagreement;
#[cfg(feature = "bundled")]
mod stored;
mod types;

use check::Check;
pub(crate) use disagreement::Disagreement;
use disagreement::STOPPED;

use super::label::Inclusion;
use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::{cargo, fs, paths, watches};
use crate::installed::Installed;
use crate::platform::compiler::Family;
use crate::platform::{Compiler, Language, Platform};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The macros that the lines of a set's checks call.
const PRELUDE: &str = include_str!("../prelude.h");

/// The lines under test get this file name from `#line`, so that their errors can be told from
/// errors in the headers.
const LINES_NAME: &str = "sysforge-line";

/// The C compiler, set up to include one library's headers.
pub(crate) struct Prover<'a> {
    pub(super) library: &'a Installed,
    /// Which headers the set is made from, and with which flags.
    pub(super) inclusion: Inclusion,
    pub(crate) platform: &'a Platform,
    pub(crate) compiler: Compiler,
    /// The directory for its files, below `OUT_DIR`.
    pub(crate) dir: PathBuf,
}

impl<'a> Prover<'a> {
    /// `stem` is the name of the set's file, without `.rs`.
    pub(crate) fn new(
        platform: &'a Platform,
        library: &'a Installed,
        inclusion: Inclusion,
        stem: &str,
    ) -> Result<Self> {
        let dir = cargo::own_dir("bindings")?.join(stem);
        fs::empty_dir(&dir)?;
        let mut includes = String::new();
        for header in &inclusion.headers {
            includes += &format!("#include <{header}>\n");
        }
        let prover = Self {
            library,
            inclusion,
            platform,
            compiler: platform.compiler(Language::C)?,
            dir,
        };
        fs::write(&prover.header(), includes)?;
        Ok(prover)
    }

    /// A header that includes all the others.
    pub(crate) fn header(&self) -> PathBuf {
        self.dir.join("headers.h")
    }

    /// The library's flags and the recipe's. The crate's directory is searched too, for the
    /// crate's own headers. It comes after the system's where the compiler has a flag for that.
    pub(crate) fn flags(&self) -> Vec<String> {
        let mut flags = self.library.compile_flags();
        flags.extend_from_slice(&self.inclusion.flags);
        let search_last = if self.compiler.is_like_msvc() {
            "-I"
        } else {
            "-idirafter"
        };
        flags.push(search_last.to_owned());
        flags.push(paths::text(&cargo::in_crate(Path::new(""))));
        flags
    }

    /// The compiler with all its flags, and no input yet.
    fn command(&self) -> Result<Command> {
        let mut command = self.compiler.bare_command()?;
        if self.compiler.family == Family::Msvc {
            // MSVC's default dialect has no _Static_assert.
            command = command.arg("-std:c11");
        }
        for flag in self.flags() {
            if let Some(flag) = self.compiler.adapt(&flag) {
                command = command.arg(flag);
            }
        }
        for flag in &self.compiler.flags {
            // A packager's -Werror must not fail a line for a warning, and -w must not hide one
            // that a check has turned into an error.
            let is_about_warnings = matches!(flag.as_str(), "/WX" | "-w" | "-pedantic-errors")
                || (flag.starts_with("-W") && !flag.starts_with("-Wp,"));
            if !is_about_warnings {
                command = command.arg(flag);
            }
        }
        Ok(command.dir(&cargo::in_crate(Path::new(""))))
    }

    /// What the compiler prints for the headers, given `options` that make it only preprocess.
    pub(crate) fn preprocess(&self, options: &[&str]) -> Result<String> {
        self.command()?
            .args(options)
            .args(self.compiler.source_arguments(&self.header()))
            .read()
    }

    /// What the preprocessor makes of the headers and `lines`. It goes on after an error in a line.
    #[cfg(feature = "bindgen")]
    pub(crate) fn expand(&self, lines: &str) -> Result<String> {
        let source = self.dir.join("expand.c");
        fs::write(&source, format!("#include \"headers.h\"\n{lines}"))?;
        let files = self.compiler.source_arguments(&source);
        let output = self.command()?.arg("-E").args(files).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The command that checks `source` and reports all its errors, each on one line.
    fn check_command(&self, source: &Path, depfile: &Path) -> Result<Command> {
        let family = self.compiler.family;
        let options: &[&str] = match family {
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
            .command()?
            .args(self.compiler.header_list_flags(depfile));
        match family {
            Family::Gcc | Family::Clang => {
                // zig's clang fails under -fsyntax-only, as it expects an output file.
                command = command
                    .args(options)
                    .args(["-fdiagnostics-color=never", "-x", "c", "-S", "-o"])
                    .arg(self.dir.join("check.s"));
            }
            Family::ClangCl | Family::Msvc => {
                for option in options {
                    command = command.arg(format!("-clang:{option}"));
                }
                command = command.args(["-Zs", "-TC"]);
            }
        }
        Ok(command.args(self.compiler.source_arguments(source)))
    }

    /// Has Cargo run the script again when a header changes that the compiler has read.
    fn watch_headers(&self, depfile: &Path, report: &str) {
        for header in self.compiler.headers_read(depfile, report) {
            watches::watch_installed(&header);
        }
    }

    /// Compiles `lines` after the headers and `prelude`. Returns the first error of each line that
    /// fails, under the line's index.
    pub(crate) fn failures(&self, prelude: &str, lines: &str) -> Result<BTreeMap<usize, String>> {
        let source = self.dir.join("check.c");
        let depfile = self.dir.join("check.d");
        let code =
            format!("#include \"headers.h\"\n{prelude}\n#line 1 \"{LINES_NAME}\"\n{lines}\n");
        fs::write(&source, code)?;
        let mut output = self.check_command(&source, &depfile)?.output()?;
        // Microsoft's compiler reports on standard output.
        output.stdout.append(&mut output.stderr);
        let report = String::from_utf8_lossy(&output.stdout);
        self.watch_headers(&depfile, &report);

        let errors = CompileErrors::read(&report);
        if errors.has_others || (errors.by_line.is_empty() && !output.status.success()) {
            // The fault may be with the headers themselves, so they are compiled alone.
            if let Err(error) = self.check_command(&self.header(), &depfile)?.read() {
                let name = &self.library.name;
                return Err(error.context(format!("the headers of {name} do not compile: ")));
            }
            if errors.by_line.is_empty() {
                bail!(
                    Bindings,
                    "the checks in {} do not compile; generate the shipped bindings again",
                    source.display()
                );
            }
        }
        Ok(errors.by_line)
    }

    /// Where a set's `checks` and the headers disagree. With `has_stable_abi`, what the headers
    /// lack does not count.
    pub(crate) fn disagreements(
        &self,
        checks: &str,
        has_stable_abi: bool,
    ) -> Result<Vec<Disagreement>> {
        #[cfg(feature = "bundled")]
        if let Some(proof) = stored::proof(self, checks, has_stable_abi) {
            if proof.has_passed() {
                return Ok(Vec::new());
            }
            let problems = self.compile_checks(checks, has_stable_abi)?;
            if problems.is_empty() {
                proof.record_pass();
            }
            return Ok(problems);
        }
        self.compile_checks(checks, has_stable_abi)
    }

    fn compile_checks(&self, text: &str, has_stable_abi: bool) -> Result<Vec<Disagreement>> {
        let lines: Vec<&str> = text.lines().collect();
        let mut checks = Vec::new();
        for line in &lines {
            checks.push(Check::parse(line));
        }
        let options: &[&str] = if self.compiler.is_like_msvc() {
            &["-E", "-TC"]
        } else {
            &["-E", "-P", "-x", "c"]
        };
        // If the headers are broken, compiling the checks reports that.
        let headers = self.preprocess(options).unwrap_or_default();
        let findings = types::compare(&headers, &checks);

        let mut code = lines.join("\n");
        let mut asserted = Vec::new();
        for (assertion, subjects) in &findings.assertions {
            code += &format!("\n{assertion}");
            asserted.push(subjects);
        }
        let prelude = prelude(has_stable_abi);
        let mut different = findings.different;
        let mut by_line = BTreeMap::new();
        for (index, message) in self.failures(&prelude, &code)? {
            if let Some(line) = lines.get(index) {
                by_line.insert(index, Disagreement::from_error(line, &message));
            } else if let Some(subjects) = asserted.get(index - lines.len()) {
                different.extend_from_slice(subjects);
            }
        }
        for line in self.misplaced_bit_fields(&prelude, &checks, &by_line)? {
            by_line.insert(line, Disagreement::difference(lines[line], None));
        }
        for subject in different {
            let problem = Disagreement::difference(lines[subject.line], subject.parameter);
            by_line.entry(subject.line).or_insert(problem);
        }
        let mut problems = Vec::new();
        for problem in by_line.into_values() {
            if !(has_stable_abi && problem.is_absent) {
                problems.push(problem);
            }
        }
        Ok(problems)
    }

    /// The indices of the `checks` whose bit-fields lie elsewhere. Those that have `failed` to
    /// compile are passed over.
    fn misplaced_bit_fields(
        &self,
        prelude: &str,
        checks: &[Check<'_>],
        failed: &BTreeMap<usize, Disagreement>,
    ) -> Result<Vec<usize>> {
        let mut code = format!("#include \"headers.h\"\n{prelude}");
        let mut fields = Vec::new();
        for (index, check) in checks.iter().enumerate() {
            match check {
                _ if failed.contains_key(&index) => {}
                Check::Other(definition) => code += &format!("{definition}\n"),
                Check::BitField(bits) => {
                    code += &bit_fields::data(index, bits);
                    fields.push((index, bits));
                }
                _ => {}
            }
        }
        let mut misplaced = Vec::new();
        if fields.is_empty() {
            return Ok(misplaced);
        }
        let object = self.plain_object(&code)?;
        for (index, bits) in fields {
            let is_big_endian = self.platform.target.is_big_endian();
            if !bit_fields::is_in_place(&object, index, bits, is_big_endian) {
                misplaced.push(index);
            }
        }
        Ok(misplaced)
    }

    /// The bytes of an object that holds the data of `code` as they are. There are none if the code
    /// does not compile.
    pub(super) fn plain_object(&self, code: &str) -> Result<Vec<u8>> {
        let (source, object) = (self.dir.join("data.c"), self.dir.join("data.o"));
        fs::write(&source, code)?;
        let without_lto: &[&str] = match self.compiler.family {
            Family::Msvc => &["-GL-"],
            // clang refuses these two options without link-time optimisation.
            Family::Clang => &[
                "-fno-lto",
                "-fno-sanitize=cfi",
                "-fno-whole-program-vtables",
            ],
            Family::Gcc | Family::ClangCl => &["-fno-lto"],
        };
        let files = self.compiler.object_arguments(&source, &object);
        let mut command = self.command()?.arg("-w").args(without_lto).args(files);
        if !command.output()?.status.success() {
            // The headers are not to blame if the compiler makes no object at all.
            fs::write(&source, "int sf_nothing;\n")?;
            command.read()?;
            return Ok(Vec::new());
        }
        fs::read(&object)
    }

    /// The value of a constant in the headers.
    pub(crate) fn integer(&self, name: &str) -> Result<Option<i128>> {
        self.library
            .evaluate(&paths::text(&self.header()), name, &self.flags())
    }

    /// Writes a set's wrappers of inline functions as a C file, if the set has any. With a stable
    /// ABI the headers may lack some of the functions, whose wrappers are then left out.
    pub(crate) fn wrappers(&self, wrappers: &str) -> Result<Option<PathBuf>> {
        const STRICT: &str = "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n\
                              #pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n\
                              #pragma warning(error: 4013 4133)";
        if wrappers.is_empty() {
            return Ok(None);
        }
        let absent = if self.inclusion.has_stable_abi {
            self.failures(STRICT, wrappers)?
        } else {
            BTreeMap::new()
        };
        let mut code = "#include \"headers.h\"\n".to_owned();
        for (index, line) in wrappers.lines().enumerate() {
            if !absent.contains_key(&index) {
                code += line;
                code.push('\n');
            }
        }
        let source = self.dir.join("inline.c");
        fs::write(&source, code)?;
        Ok(Some(source))
    }
}

fn prelude(has_stable_abi: bool) -> String {
    if has_stable_abi {
        format!("#define SF_STABLE_ABI\n{PRELUDE}")
    } else {
        PRELUDE.to_owned()
    }
}

/// The errors in a compiler's report.
#[derive(Default)]
struct CompileErrors {
    /// The first error of each line under test, by the line's index.
    by_line: BTreeMap<usize, String>,
    /// Whether there is also an error somewhere else.
    has_others: bool,
}

impl CompileErrors {
    fn read(report: &str) -> Self {
        let mut errors = Self::default();
        for line in report.lines() {
            // Microsoft's compiler writes `error C2065: `.
            let Some((place, message)) = line.split_once("error: ").or(line.split_once("error C"))
            else {
                continue;
            };
            match line_index(place) {
                // The later lines were not checked, so this must not pass for a harmless error.
                Some(index) if place.ends_with("fatal ") => {
                    errors.by_line.insert(index, STOPPED.to_owned());
                }
                Some(index) => {
                    errors.by_line.entry(index).or_insert(message.to_owned());
                }
                None => errors.has_others = true,
            }
        }
        errors
    }
}

/// Which line under test an error's place names, as `NAME:LINE:COLUMN` or `NAME(LINE,COLUMN)`.
fn line_index(place: &str) -> Option<usize> {
    let (_, numbers) = place.rsplit_once(LINES_NAME)?;
    let number: usize = numbers.split([':', '(', ',', ')']).nth(1)?.parse().ok()?;
    Some(number.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_that_gives_up_leaves_a_disagreement() {
        let report = "sysforge-line(3): error C2065: 'x': undeclared identifier\n\
                      sysforge-line(3): fatal error C1003: error count exceeds 100";
        let message = &CompileErrors::read(report).by_line[&2];
        assert!(!Disagreement::from_error("SF_CONSTANT(x, int, 1)", message).is_absent);
    }

    #[test]
    fn each_line_gets_its_first_error_from_any_compiler() {
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let mut report = String::new();
            let mut expected = CompileErrors::default();
            for message in 0..rng.below(8) {
                let index = rng.below(12);
                let file = rng.pick(&[LINES_NAME, "C:\\a (x86)\\sysforge-line", "foo.h"]);
                let form = rng.pick(&[
                    ":@:7: error: ",
                    "(@,7): error: ",
                    "(@): error C",
                    ":@:7: warning: ",
                    ":@:7: note: ",
                ]);
                let place = form.replace('@', &(index + 1).to_string());
                report += &format!("{file}{place}{message}\n");
                if form.contains("error") && file == "foo.h" {
                    expected.has_others = true;
                } else if form.contains("error") {
                    expected.by_line.entry(index).or_insert(message.to_string());
                }
            }
            let errors = CompileErrors::read(&report);
            assert_eq!(errors.by_line, expected.by_line, "{report}");
            assert_eq!(errors.has_others, expected.has_others, "{report}");
        }
    }
}
