//! Links the compiler's own libraries: the one for C++, and the sanitizers' runtimes.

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

/// The C++ library for `libraries`, if they need one and it has to be named.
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
    let compiler = platform.compiler(Language::Cxx)?;
    let by_symbols = libraries
        .iter()
        .find_map(|library| library.runtime.cxx_library);
    let name = if let Some(chosen) = &chosen {
        chosen.as_str()
    } else if compiler.has_flag("-stdlib=libc++") {
        "c++"
    } else if let Some(name) = by_symbols.or(target.cxx_library(is_static)) {
        name
    } else {
        return Ok(None);
    };
    Ok(Some(CxxLibrary {
        name: name.to_owned(),
        is_static,
    }))
}

pub(super) fn link_cxx(
    platform: &Platform,
    files: &mut LinkedFiles,
    library: &CxxLibrary,
) -> Result<()> {
    let name = &library.name;
    if !library.is_static {
        return directives::directive("rustc-link-lib", &format!("dylib={name}"));
    }
    let compiler = platform.compiler(Language::Cxx)?;
    let Some(archive) = compiler.own_file(&format!("lib{name}.a"))? else {
        bail!(
            MissingTool,
            "a static C++ runtime needs lib{name}.a; install it (libstdc++-static on Fedora)"
        );
    };
    files.link_file("cxx-runtime", &LibFile::new(archive, &platform.target))?;
    // LLVM's library keeps exceptions and type information in a second archive.
    if name.starts_with("c++") && compiler.own_file("libc++abi.a")?.is_some() {
        files.link_archive_found_by_linker("c++abi")?;
    }
    Ok(())
}

/// `sanitizer` is what follows `-fsanitize=`.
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
