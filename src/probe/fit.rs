//! Whether a library is for the target: its system, its processor and its C library.

use crate::error::{Result, bail};
use crate::host::binary::{self, Elf, Format, Signature};
use crate::host::{cargo, fs, paths};
use crate::installed::{LibFile, Obtained};
use crate::platform::{Language, Platform, Target};
use std::path::Path;

/// Checks that `library` holds code that rustc can link for the target, and no other in any member.
/// `is_compiled` says that it comes from the recipe's build, and so from the target's own compiler.
pub(super) fn check(
    platform: &Platform,
    library: &LibFile,
    obtained: Obtained,
    is_compiled: bool,
) -> Result<()> {
    let (target, shown) = (&platform.target, library.path.display());
    let file = binary::behind_script(&library.path);
    let mut bytes = binary::start_of(&file, 64)?;
    if binary::is_thin_archive(&bytes) {
        bail!(
            NotFound,
            "{shown} is a thin archive, which only points into its build directory; install a full one"
        );
    }
    // The usual case is spared the search for another C library.
    let is_from_elsewhere = target.is_cross()
        || target.env() == "musl"
        || !(is_compiled || obtained == Obtained::System);
    if binary::is_archive(&bytes) || is_from_elsewhere {
        bytes = fs::read(&file)?;
    }
    let objects = binary::objects(&bytes);
    let has_code =
        objects.is_empty() || objects.iter().any(|object| Signature::of(object).is_some());
    if !has_code && matches!(target.os(), "linux" | "android") {
        bail!(
            NotFound,
            "{shown} holds no machine code that rustc can link; rebuild it, without LTO if it had that"
        );
    }
    let mut other = objects
        .iter()
        .enumerate()
        .find_map(|(index, object)| other_machine(target, object, index == 0));
    if other.is_none() {
        other = match target.object_format() {
            Format::Elf => is_from_elsewhere
                .then(|| other_c_library(target, &file, &objects))
                .flatten(),
            Format::Coff => library
                .is_static
                .then(|| other_windows_runtime(target, &bytes))
                .flatten(),
            Format::MachO if is_compiled => None,
            Format::MachO => return ask_apple_linker(platform, library),
        };
    }
    match other {
        Some(other) => bail!(
            NotFound,
            "{shown} is for {other}, not for {}",
            target.triple()
        ),
        None => Ok(()),
    }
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
        // Behind the first member, an unknown machine is a GPU or the like, whose code no linker takes.
        return (is_first && signature.format == Format::Elf)
            .then(|| "another architecture".to_owned());
    };
    if !signature.architectures.contains(&target.arch()) {
        return Some((*name).to_owned());
    }
    let elf = Elf::new(object)?;
    if elf.is_big_endian() != target.is_big_endian()
        || target
            .pointer_width()
            .is_some_and(|bits| bits != elf.bits())
    {
        let order = if elf.is_big_endian() { "big" } else { "little" };
        return Some(format!("a {}-bit {order}-endian processor", elf.bits()));
    }
    (elf.is_for_freebsd() && target.os() != "freebsd").then(|| "FreeBSD".to_owned())
}

/// The C library that ELF objects were made for, if it shows and is not the target's.
fn other_c_library(target: &Target, file: &Path, objects: &[&[u8]]) -> Option<String> {
    let is_glibc = matches!((target.os(), target.env()), ("linux" | "", "gnu" | ""));
    let elves: Vec<Elf<'_>> = objects
        .iter()
        .filter_map(|object| Elf::new(object))
        .collect();
    // An archive names no library, but a shared one that was installed with it does.
    let twin = if file.extension().is_some_and(|found| found == "a") {
        fs::read(&binary::behind_script(&file.with_extension("so"))).unwrap_or_default()
    } else {
        Vec::new()
    };
    for name in elves
        .first()
        .into_iter()
        .chain(&Elf::new(&twin))
        .flat_map(Elf::loader_names)
    {
        match name.as_str() {
            "libc.so.6" if !is_glibc => return Some("glibc".to_owned()),
            "libc.so.7" if target.os() != "freebsd" => return Some("FreeBSD".to_owned()),
            "libc.so" if is_glibc => return Some("musl or Android".to_owned()),
            _ if name.starts_with("libc.musl-") && target.env() != "musl" => {
                return Some("musl".to_owned());
            }
            _ => {}
        }
    }
    let is_in_glibc_dir = !is_glibc
        && file
            .parent()
            .is_some_and(|dir| fs::file_name(dir).contains("-linux-gnu"));
    // glibc's headers turn ordinary calls into these, which musl does not have.
    let is_glibc_only = |name: &String| {
        name.starts_with("__isoc23_") || (name.starts_with("__") && name.ends_with("_chk"))
    };
    let calls_glibc = target.env() == "musl"
        && elves
            .iter()
            .any(|elf| elf.symbols(false).iter().any(is_glibc_only));
    (is_in_glibc_dir || calls_glibc).then(|| "glibc".to_owned())
}

/// The C runtime that a static library for Windows asks for, if that is not the target's.
fn other_windows_runtime(target: &Target, archive: &[u8]) -> Option<String> {
    // Microsoft's objects hold the linker's options as text.
    let asks_for = |name: &str| {
        let spellings = [
            format!("/DEFAULTLIB:\"{}\"", name.to_uppercase()),
            format!("/DEFAULTLIB:{name}.lib"),
        ];
        spellings
            .iter()
            .any(|option| binary::contains(archive, option.as_bytes()))
    };
    let other = if asks_for("libcmt") && !(target.is_msvc() && target.has_static_runtime()) {
        "MSVC's static runtime (/MT, or Rust's `+crt-static`)"
    } else if asks_for("msvcrt") && (!target.is_msvc() || target.has_static_runtime()) {
        "MSVC's shared runtime (/MD, or Rust without `+crt-static`)"
    } else if target.is_msvc()
        && ["__mingw_", "___chkstk_ms"]
            .iter()
            .any(|name| binary::contains(archive, name.as_bytes()))
    {
        "MinGW's runtime"
    } else {
        return None;
    };
    Some(other.to_owned())
}

/// Only the linker knows whether a file is for macOS or for iOS, and what a universal or `.tbd` file offers.
fn ask_apple_linker(platform: &Platform, library: &LibFile) -> Result<()> {
    let scratch = fs::Scratch::new(&cargo::own_dir("probe")?)?;
    let source = scratch.path().join("empty.c");
    fs::write(&source, "int sysforge;\n")?;
    let mut command = platform.compiler(Language::C)?.command()?.args([
        "-dynamiclib",
        "-undefined",
        "dynamic_lookup",
    ]);
    command = command
        .arg(source)
        .arg("-o")
        .arg(scratch.path().join("trial.dylib"));
    if library.is_static {
        command = command.args(["-Xlinker", "-force_load", "-Xlinker"]);
    }
    // Without a linker, or for any other complaint of it, the library is left to the final link.
    let Ok(output) = command.arg(paths::text(&library.path)).output() else {
        return Ok(());
    };
    let is_refusal = |line: &&str| {
        let names_misfit = [
            "built for",
            "target platform",
            "invalid platform",
            "required architecture",
            "missing arch",
            "cpu architecture",
        ];
        names_misfit.iter().any(|words| line.contains(words)) && !line.contains("newer")
    };
    match String::from_utf8_lossy(&output.stderr)
        .lines()
        .find(is_refusal)
    {
        Some(line) => {
            bail!(
                NotFound,
                "{} is not for {}: {}",
                library.path.display(),
                platform.target.triple(),
                line.trim()
            )
        }
        None => Ok(()),
    }
}
