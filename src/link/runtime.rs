//! The compiler's own libraries.

use super::files::{expose, link_archive_found_by_linker, link_file};
use crate::error::{Result, bail};
use crate::host::{binary, cargo, env};
use crate::installed::LibFile;
use crate::platform::{Language, Platform};

pub(super) fn link_cxx(platform: &Platform, asks_for_static: bool) -> Result<()> {
    let target = &platform.target;
    // Apple provides only the shared one.
    let is_static = (asks_for_static || target.has_static_runtime()) && !target.is_apple();
    let compiler = platform.compiler(Language::Cxx)?;
    let chosen = env::var("CXXSTDLIB")?;
    let by_flag = compiler.flags.iter().any(|flag| flag == "-stdlib=libc++").then_some("c++");
    let Some(name) = chosen.as_ref().map(|value| value.as_str()).or(by_flag).or(target.cxx_library(is_static)) else {
        return Ok(());
    };
    if !is_static {
        if let Some(import) =
            compiler.own_file(&format!("lib{name}.dll.a")).ok().flatten().filter(|_| target.is_windows())
        {
            // A cross compiler's DLLs are on no program's path.
            expose("cxx-runtime", &binary::named_files(&import, "dll", &[import.with_file_name("")])?)?;
        }
        return cargo::directive("rustc-link-lib", &format!("dylib={name}"));
    }
    let Some(archive) = compiler.own_file(&format!("lib{name}.a"))? else {
        bail!(MissingTool, "a static C++ runtime needs lib{name}.a; install it (libstdc++-static on Fedora)");
    };
    link_file(target, "cxx-runtime", &LibFile::new(archive, target))?;
    // LLVM's keeps exceptions and type information in a second archive.
    if name.starts_with("c++") && compiler.own_file("libc++abi.a")?.is_some() {
        link_archive_found_by_linker("c++abi")?;
    }
    Ok(())
}

pub(super) fn link_sanitizer(platform: &Platform, sanitizer: &str) -> Result<()> {
    let target = &platform.target;
    if target.is_fully_static() {
        bail!(Unsupported, "the {sanitizer} sanitizer needs a shared C runtime; drop it, or `+crt-static`");
    }
    let short = match sanitizer {
        "address" => "asan",
        "thread" => "tsan",
        "leak" => "lsan",
        _ => "ubsan",
    };
    let compiler = platform.compiler(Language::C)?;
    if !compiler.is_clang() {
        return cargo::directive("rustc-link-lib", &format!("dylib={short}"));
    }
    let short = if short == "ubsan" { "ubsan_standalone" } else { short };
    let arch = target.multiarch_processor();
    for name in [format!("libclang_rt.{short}.so"), format!("libclang_rt.{short}-{arch}.so")] {
        if let Some(file) = compiler.own_file(&name)? {
            return link_file(target, "sanitizer", &LibFile::new(file, target));
        }
    }
    bail!(
        MissingTool,
        "clang has no shared runtime for the {sanitizer} sanitizer; install libclang-rt-dev, or use CC=gcc"
    )
}
