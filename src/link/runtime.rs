//! The compiler's own libraries.

use super::files::LinkedFiles;
use crate::error::{Result, bail};
use crate::host::{directives, settings};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform};

/// The C++ library that a link needs.
pub(super) struct CxxLibrary {
    pub(super) name: String,
    pub(super) is_static: bool,
}

pub(super) fn cxx_library(
    platform: &Platform,
    libraries: &[&Installed],
) -> Result<Option<CxxLibrary>> {
    if !libraries.iter().any(|library| library.runtime.cxx) {
        return Ok(None);
    }
    let target = &platform.target;
    let is_asked_for =
        target.has_static_runtime() || libraries.iter().any(|library| library.runtime.static_cxx);
    // Apple provides only the shared one.
    let is_static = is_asked_for && !target.is_apple();
    let chosen = settings::var("CXXSTDLIB")?;
    let by_flag = platform
        .compiler(Language::Cxx)?
        .flags
        .iter()
        .any(|flag| flag == "-stdlib=libc++")
        .then_some("c++");
    let by_symbols = libraries
        .iter()
        .find_map(|library| library.runtime.cxx_library);
    let name = chosen
        .as_ref()
        .map(|value| value.as_str())
        .or(by_flag)
        .or(by_symbols)
        .or(target.cxx_library(is_static));
    Ok(name.map(|name| CxxLibrary {
        name: name.to_owned(),
        is_static,
    }))
}

pub(super) fn link_cxx(
    platform: &Platform,
    files: &mut LinkedFiles,
    CxxLibrary { name, is_static }: &CxxLibrary,
) -> Result<()> {
    if !is_static {
        return directives::directive("rustc-link-lib", &format!("dylib={name}"));
    }
    let (target, compiler) = (&platform.target, platform.compiler(Language::Cxx)?);
    let Some(archive) = compiler.own_file(&format!("lib{name}.a"))? else {
        bail!(
            MissingTool,
            "a static C++ runtime needs lib{name}.a; install it (libstdc++-static on Fedora)"
        );
    };
    files.link_file("cxx-runtime", &LibFile::new(archive, target))?;
    // LLVM's keeps exceptions and type information in a second archive.
    if name.starts_with("c++") && compiler.own_file("libc++abi.a")?.is_some() {
        files.link_archive_found_by_linker("c++abi")?;
    }
    Ok(())
}

pub(super) fn link_sanitizer(
    platform: &Platform,
    files: &mut LinkedFiles,
    sanitizer: &str,
) -> Result<()> {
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
        _ => "ubsan",
    };
    let compiler = platform.compiler(Language::C)?;
    if !compiler.is_clang() {
        return directives::directive("rustc-link-lib", &format!("dylib={short}"));
    }
    let short = if short == "ubsan" {
        "ubsan_standalone"
    } else {
        short
    };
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
        "clang has no shared runtime for the {sanitizer} sanitizer; install libclang-rt-dev, or use CC=gcc"
    )
}
