//! Links the runtimes of the sanitizers that libraries were compiled with.

use super::files::LinkedFiles;
use crate::error::{Result, bail};
use crate::host::binary::{self, Format};
use crate::host::{fs, settings};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, rustflags};
use crate::text::contains;

/// How the names of the sanitizers' functions start.
pub(super) const SIGNS: &[&str] = &["__asan_", "__tsan_", "__msan_", "__hwasan_", "__ubsan_"];

/// The sanitizer, as `-fsanitize=` names it, whose runtime has `symbol`.
fn owner_of(symbol: &str) -> Option<&'static str> {
    match symbol {
        "__asan_init" => Some("address"),
        "__tsan_init" => Some("thread"),
        "__msan_init" => Some("memory"),
        "__hwasan_init" => Some("hwaddress"),
        _ if symbol.starts_with("__ubsan_handle_") => Some("undefined"),
        _ => None,
    }
}

/// The sanitizers that the user's flags name for the C and C++ compilers, or for Rust's linker.
pub(super) fn named_by_user() -> Result<Vec<String>> {
    let mut names = rustflags::linker_sanitizers();
    for variable in ["CFLAGS", "CXXFLAGS"] {
        if let Some(flags) = settings::tool_var(variable)? {
            let words = crate::text::strings(flags.as_str().split_whitespace());
            names.append(&mut rustflags::listed_after(&words, "-fsanitize="));
        }
    }
    Ok(names)
}

/// Notes in each library which sanitizers its code calls. Flags cannot tell that: there are dozens
/// of names for parts of one runtime, and some checks need none.
pub(super) fn note_called(libraries: &mut [Installed]) -> Result<()> {
    for library in libraries {
        let sanitizers = &mut library.runtime.sanitizers;
        for file in &library.files {
            for object in &binary::elf_objects(&fs::read(&file.path)?) {
                for symbol in &object.undefined_symbols() {
                    if let Some(name) = owner_of(symbol)
                        && !contains(sanitizers, name)
                    {
                        sanitizers.push(name.to_owned());
                    }
                }
            }
        }
    }
    Ok(())
}

/// The sanitizers whose runtimes `libraries` need, apart from those that the program gets anyway.
pub(super) fn to_link(platform: &Platform, libraries: &[&Installed]) -> Result<Vec<String>> {
    let mut needed = Vec::new();
    for library in libraries {
        needed.extend_from_slice(&library.runtime.sanitizers);
    }
    // The sanitizer for leaks changes no code, and is a part of the one for addresses.
    if platform.target.object_format() == Format::Elf
        && contains(&named_by_user()?, "leak")
        && !contains(&needed, "address")
    {
        needed.push("leak".to_owned());
    }
    // The runtime for addresses or threads must be the first one that is loaded.
    crate::text::put_first(&mut needed, &|name| name != "undefined");

    let mut present = rustflags::rustc_sanitizers();
    // Under rustc's `-nodefaultlibs`, clang still adds the runtimes, and gcc does not.
    if rustflags::chosen_linker().is_some_and(|linker| linker.contains("clang")) {
        present.append(&mut rustflags::linker_sanitizers());
    }
    let mut absent = Vec::new();
    for name in needed {
        // Each of clang's larger runtimes holds the one for undefined behaviour.
        let is_part_of_another = name == "undefined"
            && platform.compiler(Language::C)?.is_clang()
            && (contains(&present, "address") || contains(&present, "thread"));
        if !contains(&present, &name) && !is_part_of_another {
            present.push(name.clone());
            absent.push(name);
        }
    }
    Ok(absent)
}

/// A symbol of each runtime that the program itself must load. The linker would drop one that only
/// a shared library calls.
pub(super) fn keeping_symbols(sanitizers: &[String]) -> Vec<String> {
    let mut symbols = Vec::new();
    for name in sanitizers {
        match name.as_str() {
            "address" => symbols.push("__asan_init".to_owned()),
            "thread" => symbols.push("__tsan_init".to_owned()),
            "leak" => symbols.push("__lsan_do_leak_check".to_owned()),
            _ => {}
        }
    }
    symbols
}

pub(super) fn link_all(
    platform: &Platform,
    files: &mut LinkedFiles,
    sanitizers: &[String],
) -> Result<()> {
    for name in sanitizers {
        link(platform, files, name)?;
    }
    Ok(())
}

fn link(platform: &Platform, files: &mut LinkedFiles, sanitizer: &str) -> Result<()> {
    let target = &platform.target;
    if target.is_fully_static() {
        bail!(
            Unsupported,
            "the {sanitizer} sanitizer needs a shared C runtime; drop it, or `+crt-static`"
        );
    }
    let short = match sanitizer {
        "address" => "asan",
        "thread" => "tsan",
        "leak" => "lsan",
        "undefined" => "ubsan",
        _ => bail!(
            Config,
            "the {sanitizer} sanitizer must also see all Rust code; \
             add `-Zsanitizer={sanitizer}` to RUSTFLAGS, or drop it from CFLAGS"
        ),
    };
    let compiler = platform.compiler(Language::C)?;
    if !compiler.is_clang() {
        return super::runtime::link_shared(platform, files, Language::C, short);
    }
    let short = if short == "ubsan" {
        "ubsan_standalone"
    } else {
        short
    };
    // Depending on how clang was configured, the processor is in the file's name or its directory.
    let arch = target.multiarch_processor();
    for name in [
        format!("libclang_rt.{short}.so"),
        format!("libclang_rt.{short}-{arch}.so"),
    ] {
        if let Some(file) = compiler.own_file(&name)? {
            return files.link_file("sanitizer", &LibFile::new(file, target));
        }
    }
    bail!(
        MissingTool,
        "clang has no shared runtime for the {sanitizer} sanitizer; \
         install libclang-rt-dev, or use CC=gcc"
    )
}
