//! Checks that a library was made for the target's system, processor and C library.
//!
//! A shared library names its C library. An archive is taken to be glibc's if it lies in a
//! `-linux-gnu` directory or beside a glibc `.so`, or calls functions that only glibc has. For
//! Windows, MinGW's runtime and MSVC's two are told apart, and MSVC's debug runtimes are refused,
//! since rustc never links them. For Apple's systems the linker is asked, since only it tells macOS
//! from iOS.

use crate::error::{Result, bail};
use crate::host::binary::{self, Bytecode, Elf, Format, Signature};
use crate::host::{cargo, fs, paths};
use crate::installed::{LibFile, Obtained};
use crate::platform::{Language, Platform, Target, rustflags};
use std::path::Path;

/// Checks that `library` holds code that rustc can link for the target, and no code for another.
/// `is_compiled` says that it comes from the recipe's build, and so from the target's own compiler.
pub(super) fn check(
    platform: &Platform,
    library: &LibFile,
    obtained: Obtained,
    is_compiled: bool,
) -> Result<()> {
    let target = &platform.target;
    let shown = library.path.display();
    let file = binary::behind_script(&library.path);
    let mut bytes = binary::start_of(&file, 64)?;
    if binary::is_thin_archive(&bytes) {
        bail!(
            NotFound,
            "{shown} is a thin archive, which only points into its build directory; \
             install a full one"
        );
    }
    // Finding a shared library's C library means reading all of the file. In a native build, the
    // system's libraries and the recipe's own are spared that.
    let may_be_foreign = target.is_cross()
        || target.env() == "musl"
        || !(is_compiled || obtained == Obtained::System);
    if binary::is_archive(&bytes) || may_be_foreign {
        bytes = fs::read(&file)?;
    }
    let objects = binary::objects(&bytes);
    if let Some(problem) = lack_of_code(target, &objects) {
        bail!(NotFound, "{shown} {problem}");
    }
    let triple = target.triple();
    for (index, object) in objects.iter().enumerate() {
        if let Some(other) = other_machine(target, object, index == 0) {
            bail!(NotFound, "{shown} is for {other}, not for {triple}");
        }
    }
    let other_runtime = match target.object_format() {
        Format::Elf if may_be_foreign => other_c_library(target, &file, &bytes),
        Format::Coff if library.is_static => other_windows_runtime(target, &bytes),
        Format::MachO if !is_compiled => return ask_apple_linker(platform, library),
        _ => None,
    };
    if let Some(other) = other_runtime {
        bail!(NotFound, "{shown} is for {other}, not for {triple}");
    }
    Ok(())
}

/// What is wrong, if the linker would not find code in `objects`.
fn lack_of_code(target: &Target, objects: &[&[u8]]) -> Option<&'static str> {
    // Apple's linker and the one for WebAssembly always read bitcode.
    let takes_bitcode = rustflags::links_bitcode() || target.is_apple() || target.is_wasm();
    let mut has_code = objects.is_empty();
    for object in objects {
        match Bytecode::of(object) {
            Some(Bytecode::Gcc) => {
                return Some(
                    "has gcc's LTO objects, with no machine code that rustc can link; \
                     rebuild it with -ffat-lto-objects, or without LTO",
                );
            }
            Some(Bytecode::Llvm) if !takes_bitcode => {
                return Some(
                    "has clang's LTO objects, with no machine code that rustc can link; \
                     rebuild it without LTO, or add -Clinker-plugin-lto to RUSTFLAGS",
                );
            }
            Some(Bytecode::Llvm) => has_code = true,
            None => has_code |= Signature::of(object).is_some(),
        }
    }
    if has_code || !matches!(target.os(), "linux" | "android") {
        return None;
    }
    Some("holds no machine code that rustc can link; rebuild it")
}

/// What an object is for, if that is not the target's format and processor.
fn other_machine(target: &Target, object: &[u8], is_first: bool) -> Option<String> {
    let signature = Signature::of(object)?;
    if signature.format != target.object_format() {
        return Some(signature.format.to_string());
    }
    if !Signature::knows(target.arch()) {
        return None;
    }
    let Some(name) = signature.architectures.first() else {
        // After the first member, an unknown machine is a GPU or the like, whose code the linker
        // never takes.
        if is_first && signature.format == Format::Elf {
            return Some("another architecture".to_owned());
        }
        return None;
    };
    if !signature.architectures.contains(&target.arch()) {
        return Some((*name).to_owned());
    }
    let elf = Elf::new(object)?;
    let has_other_width = matches!(target.pointer_width(), Some(bits) if bits != elf.bits());
    if has_other_width || elf.is_big_endian() != target.is_big_endian() {
        let order = if elf.is_big_endian() { "big" } else { "little" };
        return Some(format!("a {}-bit {order}-endian processor", elf.bits()));
    }
    if elf.is_for_freebsd() && target.os() != "freebsd" {
        return Some("FreeBSD".to_owned());
    }
    None
}

/// The C library that an ELF library was made for, if that shows and is not the target's.
fn other_c_library(target: &Target, file: &Path, bytes: &[u8]) -> Option<&'static str> {
    let is_glibc = matches!((target.os(), target.env()), ("linux" | "", "gnu" | ""));
    let is_musl = target.env() == "musl";
    let elves = binary::elf_objects(bytes);
    let mut needed = match elves.first() {
        Some(elf) => elf.loader_names(),
        None => Vec::new(),
    };
    // An archive names no library, but a shared one that was installed with it does.
    if file.extension().unwrap_or_default() == "a"
        && let Ok(twin) = fs::read(&binary::behind_script(&file.with_extension("so")))
        && let Some(elf) = Elf::new(&twin)
    {
        needed.append(&mut elf.loader_names());
    }
    for name in &needed {
        match name.as_str() {
            "libc.so.6" if !is_glibc => return Some("glibc"),
            "libc.so.7" if target.os() != "freebsd" => return Some("FreeBSD"),
            "libc.so" if is_glibc => return Some("musl or Android"),
            _ if name.starts_with("libc.musl-") && !is_musl => return Some("musl"),
            _ => {}
        }
    }
    let dir_name = fs::file_name(file.parent().unwrap_or(Path::new("")));
    if (!is_glibc && dir_name.contains("-linux-gnu")) || (is_musl && calls_glibc(&elves)) {
        return Some("glibc");
    }
    None
}

/// glibc's headers turn some ordinary calls into calls of functions that musl does not have.
fn calls_glibc(elves: &[Elf<'_>]) -> bool {
    for elf in elves {
        for name in &elf.undefined_symbols() {
            if name.starts_with("__isoc23_") || (name.starts_with("__") && name.ends_with("_chk")) {
                return true;
            }
        }
    }
    false
}

/// The C runtime that a static library for Windows asks for, if that is not the target's.
fn other_windows_runtime(target: &Target, archive: &[u8]) -> Option<&'static str> {
    let is_msvc = target.is_msvc();
    let is_static = target.has_static_runtime();
    // rustc always links a release runtime, and the two have different heaps and types.
    if has_default_lib(archive, "libcmtd") || has_default_lib(archive, "msvcrtd") {
        Some("one of MSVC's debug runtimes (/MTd or /MDd)")
    } else if has_default_lib(archive, "libcmt") && !(is_msvc && is_static) {
        Some("MSVC's static runtime (/MT, or Rust's `+crt-static`)")
    } else if has_default_lib(archive, "msvcrt") && (!is_msvc || is_static) {
        Some("MSVC's shared runtime (/MD, or Rust without `+crt-static`)")
    } else if is_msvc
        && (binary::contains(archive, b"__mingw_") || binary::contains(archive, b"___chkstk_ms"))
    {
        Some("MinGW's runtime")
    } else {
        None
    }
}

/// Microsoft's objects hold options for the linker as text, which has two spellings.
fn has_default_lib(archive: &[u8], name: &str) -> bool {
    let quoted = format!("/DEFAULTLIB:\"{}\"", name.to_uppercase());
    let plain = format!("/DEFAULTLIB:{name}.lib");
    binary::contains(archive, quoted.as_bytes()) || binary::contains(archive, plain.as_bytes())
}

/// Only the linker knows whether a file is for macOS or for iOS, and what a universal or `.tbd`
/// file offers.
fn ask_apple_linker(platform: &Platform, library: &LibFile) -> Result<()> {
    let scratch = fs::Scratch::new(&cargo::own_dir("probe")?)?;
    let source = scratch.path().join("empty.c");
    fs::write(&source, "int sysforge;\n")?;
    let mut command = platform
        .compiler(Language::C)?
        .command()?
        .args(["-dynamiclib", "-undefined", "dynamic_lookup"])
        .arg(source)
        .arg("-o")
        .arg(scratch.path().join("trial.dylib"));
    if library.is_static {
        command = command.args(["-Xlinker", "-force_load", "-Xlinker"]);
    }
    // If there is no linker, or it has another complaint, the final link is left to judge.
    let Ok(output) = command.arg(paths::text(&library.path)).output() else {
        return Ok(());
    };
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        if names_another_platform(line) {
            bail!(
                NotFound,
                "{} is not for {}: {}",
                library.path.display(),
                platform.target.triple(),
                line.trim()
            );
        }
    }
    Ok(())
}

/// Whether a line from Apple's linker or LLD says that a file is for another platform.
fn names_another_platform(line: &str) -> bool {
    const SIGNS: &[&str] = &[
        "built for",
        "target platform",
        "invalid platform",
        "required architecture",
        "missing arch",
        "cpu architecture",
    ];
    // A file that was "built for newer" macOS only draws a warning.
    SIGNS.iter().any(|sign| line.contains(sign)) && !line.contains("newer")
}
