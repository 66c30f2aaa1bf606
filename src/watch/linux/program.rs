//! The program that a watched process is running.
//!
//! Whether a lookup counts, and whether a write is allowed, depends on the program that makes the
//! call. What is needed for that is read from `/proc` once, when the program starts.

use super::kernel::Thread;
use crate::host::{fs, paths};
use crate::watch::Rules;
use crate::watch::tools::{Class, Known};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

/// Compilers that may have a licence server, besides those that the user chose for the build.
const VENDOR_COMPILERS: &str = "icc icpc icx icpx ifort ifx nvcc nvc nvc++ nvfortran pgcc pgc++ \
    pgfortran xlc xlC xlf craycc crayCC crayftn armclang armclang++ armflang nagfor";

/// One run of a program. The default is an unknown program, for which every lookup counts.
#[derive(Debug, Default)]
pub(super) struct Program {
    /// The file that the kernel runs, without links. For a script, that is its interpreter.
    pub(super) file: String,
    /// The program's entry in the table of tools, if it has one.
    pub(super) known: Option<Known>,
    /// The command line, starting with the name under which the program was called.
    pub(super) arguments: Vec<String>,
    /// The addresses of the dynamic loader's code. The range is empty if there is no such loader.
    loader: Range<u64>,
    /// Whether the program is a launcher, a vendor's compiler or a compiler's wrapper, or works for
    /// one of these. Such a *toolchain* program may keep files of its own anywhere, and may connect
    /// to a server.
    pub(super) is_toolchain: bool,
    /// The file after `-o`. The helpers of a toolchain program inherit the outermost one's output.
    output: Option<String>,
    /// Whether the program is a Python that has not got to the build's script yet. Until then, it
    /// runs the hooks of its installation, which have nothing to do with the build.
    is_starting: AtomicBool,
}

impl Program {
    /// Reads the program that `thread` has just started.
    ///
    /// `entry` is the address of its first instruction. `requested` is the file that was passed to
    /// `execve`, which may be a script or a link. `parent` is the program that made that call.
    pub(super) fn of(
        thread: Thread,
        entry: u64,
        requested: &Path,
        parent: &Self,
        rules: &Rules,
    ) -> Self {
        let file = thread.path_of("exe").unwrap_or_default();
        // A program in the workspace is the project's own, whatever it is called.
        let known = if Path::new(&file).starts_with(&rules.workspace) {
            None
        } else {
            Known::named(&fs::file_name(Path::new(&file)))
        };
        let mut arguments = Vec::new();
        for word in thread.text_of("cmdline").split_terminator('\0') {
            arguments.push(word.to_owned());
        }
        // A dynamically linked program starts in the loader's code, and a static one in its own.
        // musl's loader is its whole C library, so there the address of a call tells nothing.
        let loader = match thread.mapping_at(entry) {
            Some(mapping) if mapping.file != file && !mapping.file.contains("musl") => {
                mapping.addresses
            }
            _ => 0..0,
        };
        let is_toolchain = match known {
            // gcc, clang and their linkers write nothing for themselves, but zig has a cache.
            Some(known) if known.class() == Class::Compiler => known.name == "zig",
            Some(known) if known.class() == Class::Launcher => true,
            _ => parent.is_toolchain || is_vendors_or_chosen_compiler(requested, rules),
        };
        let output = if parent.is_toolchain {
            parent.output.clone()
        } else {
            output_in(&arguments)
        };
        // With `-I` or `-P`, Python seeks no modules in its working directory, so `end_start_at`
        // might never notice that the start is over.
        let is_starting = known.is_some_and(|known| known.name == "python")
            && !arguments.iter().any(|word| word == "-I" || word == "-P");
        Self {
            file,
            known,
            arguments,
            loader,
            is_toolchain,
            output,
            is_starting: AtomicBool::new(is_starting),
        }
    }

    /// The plain name from the table of tools. It is empty for an unknown program.
    pub(super) fn name(&self) -> &'static str {
        match &self.known {
            Some(known) => known.name,
            None => "",
        }
    }

    pub(super) fn class(&self) -> Option<Class> {
        self.known.map(Known::class)
    }

    /// Whether the table of tools lists `path` among this program's own files.
    pub(super) fn owns(&self, path: &str) -> bool {
        self.known.is_some_and(|known| known.owns(path))
    }

    /// Whether this is a toolchain program that writes `path` of its own accord, as for a cache.
    /// The file that the build has told it to write is confined like any other.
    pub(super) fn may_write_for_itself(&self, path: &str) -> bool {
        if !self.is_toolchain {
            return false;
        }
        match &self.output {
            Some(output) => !path.ends_with(output.trim_start_matches(['.', '/'])),
            None => true,
        }
    }

    pub(super) fn is_starting(&self) -> bool {
        self.is_starting.load(Ordering::Relaxed)
    }

    /// Notes that Python's start is over, if its lookup of `path` shows that. The start is over
    /// when Python opens its script, or seeks a module in its working directory.
    pub(super) fn end_start_at(&self, path: &str, working_dir: &str) {
        let mut arguments = self.arguments.iter().skip(1);
        if path.starts_with(working_dir) || arguments.any(|argument| argument == path) {
            self.is_starting.store(false, Ordering::Relaxed);
        }
    }

    /// Whether the code at `address` is the dynamic loader's.
    pub(super) fn is_in_loader(&self, address: u64) -> bool {
        self.loader.start <= address && address < self.loader.end
    }

    /// Whether one of the arguments holds `text`.
    pub(super) fn mentions(&self, text: &str) -> bool {
        self.arguments
            .iter()
            .skip(1)
            .any(|argument| argument.contains(text))
    }

    /// Whether the program is `cmake -E sleep`.
    pub(super) fn is_cmake_sleep(&self) -> bool {
        self.name() == "cmake"
            && matches!(&self.arguments[..], [_, mode, tool, ..] if mode == "-E" && tool == "sleep")
    }

    /// Whether the program is told to compile for the processor that it runs on.
    pub(super) fn targets_this_processor(&self, working_dir: &Path) -> bool {
        // A shell or make only passes such a flag on.
        if self.class() == Some(Class::Tool) {
            return false;
        }
        for argument in &self.arguments {
            if is_native_flag(argument) {
                return true;
            }
            if let Some(response_file) = argument.strip_prefix('@')
                && has_native_flag(&working_dir.join(response_file))
            {
                return true;
            }
        }
        false
    }
}

/// The word after the first `-o`.
fn output_in(arguments: &[String]) -> Option<String> {
    let option = arguments.iter().position(|word| word == "-o")?;
    arguments.get(option + 1).cloned()
}

/// Whether `program` is a vendor's compiler, or one that the user chose for the build.
fn is_vendors_or_chosen_compiler(program: &Path, rules: &Rules) -> bool {
    let real = paths::resolved(program);
    let name = fs::file_name(program);
    let is_vendors = !real.starts_with(&rules.workspace)
        && VENDOR_COMPILERS.split(' ').any(|known| known == name);
    is_vendors || rules.compilers.contains(&real)
}

fn has_native_flag(response_file: &Path) -> bool {
    if !response_file.is_file() {
        return false;
    }
    let text = fs::read_text(response_file).unwrap_or_default();
    text.split_whitespace().any(is_native_flag)
}

/// Whether `word` tells some compiler to use all the instructions of the processor that it runs on.
fn is_native_flag(word: &str) -> bool {
    let word = word.trim_matches(['"', '\'']);
    let value = word.rsplit_once('=').map_or("", |(_, value)| value);
    value == "native"
        || value.starts_with("native+")
        || ["-xHost", "-xhost", "-xHOST", "-fast"].contains(&word)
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
