//! What a watched process is running.

use super::kernel::Thread;
use crate::host::{fs, paths};
use crate::watch::tools::{Class, Known};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// Compilers that may have a licence server, besides those that the user chose for the build.
const VENDOR_COMPILERS: &str = "icc icpc icx icpx ifort ifx nvcc nvc nvc++ nvfortran pgcc pgc++ pgfortran xlc xlC xlf \
                                craycc crayCC crayftn armclang armclang++ armflang nagfor";

#[derive(Debug, Default)]
pub(super) struct Program {
    /// The file that the kernel runs, without links. For a script, that is its interpreter.
    pub(super) file: String,
    /// Its place in the table of tools, if it has one.
    pub(super) known: Option<Known>,
    pub(super) arguments: Vec<String>,
    /// Where the dynamic loader's code is.
    loader: Range<u64>,
    /// Whether it is a launcher, a vendor's compiler or a wrapper for one, or works for such a program.
    pub(super) is_toolchain: bool,
    /// The file that the outermost of those programs was told to write.
    output: Option<String>,
    /// Whether it is a Python that still runs the hooks which its installation has for every start.
    is_starting: AtomicBool,
}

impl Program {
    /// Reads what `thread` has just started at `entry`. It has asked for the file `requested`.
    pub(super) fn of(
        thread: Thread,
        entry: u64,
        requested: &Path,
        parent: &Self,
        toolchain: &CompilerFiles<'_>,
    ) -> Self {
        let file = thread.path_of("exe").unwrap_or_default();
        let is_outside = !Path::new(&file).starts_with(toolchain.workspace);
        let known = Known::named(&fs::file_name(Path::new(&file))).filter(|_| is_outside);
        let arguments: Vec<String> = thread
            .text_of("cmdline")
            .split_terminator('\0')
            .map(str::to_owned)
            .collect();
        let loader = match thread.mapping_at(entry) {
            // musl's loader is its whole C library, and a static program has none.
            Some((range, mapped)) if mapped != file && !mapped.contains("musl") => range,
            _ => 0..0,
        };
        let is_toolchain = match known {
            // gcc, clang and their linkers need nothing outside the workspace.
            Some(known) if known.class() == Class::Compiler => known.name == "zig",
            Some(known) if known.class() == Class::Launcher => true,
            _ => parent.is_toolchain || toolchain.includes(requested),
        };
        let own_output = arguments.iter().skip_while(|word| *word != "-o").nth(1);
        let output = if parent.is_toolchain {
            parent.output.clone()
        } else {
            own_output.cloned()
        };
        // With these options, nothing shows when the start is over.
        let is_isolated = arguments.iter().any(|word| word == "-I" || word == "-P");
        let is_starting =
            AtomicBool::new(known.is_some_and(|known| known.name == "python") && !is_isolated);
        Self {
            file,
            known,
            arguments,
            loader,
            is_toolchain,
            output,
            is_starting,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        self.known.map_or("", |known| known.name)
    }

    pub(super) fn class(&self) -> Option<Class> {
        self.known.map(Known::class)
    }

    /// Whether the build has told the compiler to write `path`. What a compiler writes by itself is its own business.
    pub(super) fn is_output(&self, path: &str) -> bool {
        self.output
            .as_ref()
            .is_some_and(|output| path.ends_with(output.trim_start_matches(['.', '/'])))
    }

    pub(super) fn is_starting(&self) -> bool {
        self.is_starting.load(Ordering::Relaxed)
    }

    /// Python's start is over when it opens its script, or seeks a module in its working directory `dir`.
    pub(super) fn end_start_at(&self, path: &str, dir: &str) {
        if path.starts_with(dir)
            || self
                .arguments
                .iter()
                .skip(1)
                .any(|argument| argument == path)
        {
            self.is_starting.store(false, Ordering::Relaxed);
        }
    }

    /// Whether the code at `address` is the dynamic loader's.
    pub(super) fn is_loading(&self, address: u64) -> bool {
        self.loader.start <= address && address < self.loader.end
    }

    /// Whether one of its arguments holds `text`.
    pub(super) fn mentions(&self, text: &str) -> bool {
        self.arguments
            .iter()
            .skip(1)
            .any(|argument| argument.contains(text))
    }

    /// Whether it is told to compile for the processor that it runs on. Files of arguments are below `dir`.
    pub(super) fn targets_this_processor(&self, dir: &Path) -> bool {
        if self.class() == Some(Class::Tool) {
            return false;
        }
        for argument in &self.arguments {
            let listed = match argument.strip_prefix('@') {
                Some(file) if dir.join(file).is_file() => {
                    fs::read_text(&dir.join(file)).unwrap_or_default()
                }
                _ => String::new(),
            };
            if is_native_flag(argument) || listed.split_whitespace().any(is_native_flag) {
                return true;
            }
        }
        false
    }
}

fn is_native_flag(word: &str) -> bool {
    let word = word.trim_matches(['"', '\'']);
    let value = word.rsplit_once('=').map_or("", |(_, value)| value);
    value == "native"
        || value.starts_with("native+")
        || ["-xHost", "-xhost", "-xHOST", "-fast"].contains(&word)
}

/// The compilers of one build.
pub(super) struct CompilerFiles<'a> {
    pub(super) workspace: &'a Path,
    /// Without links.
    pub(super) compilers: &'a [PathBuf],
}

impl CompilerFiles<'_> {
    fn includes(&self, program: &Path) -> bool {
        let (real, name) = (paths::resolved(program), fs::file_name(program));
        let is_vendors = !real.starts_with(self.workspace)
            && VENDOR_COMPILERS.split(' ').any(|known| known == name);
        is_vendors || self.compilers.contains(&real)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_flag_for_this_processor_is_one() {
        for flag in [
            "-march=native",
            "\"-mcpu=native+nosve\"",
            "--offload-arch=native",
            "target-cpu=native",
            "-xHost",
        ] {
            assert!(super::is_native_flag(flag), "{flag}");
        }
        for other in [
            "-march=x86-64",
            "native",
            "native.c",
            "-DMODE=natively",
            "-ffast-math",
        ] {
            assert!(!super::is_native_flag(other), "{other}");
        }
    }
}
