//! Links the compiler's own libraries, above all the one for C++.

use super::files::LinkedFiles;
use crate::error::{Result, bail};
use crate::host::binary::{self, Format, ScriptInput};
use crate::host::command::Command;
use crate::host::{cargo, directives, paths, settings};
use crate::installed::{Installed, LibFile};
use crate::platform::{Language, Platform, rustflags};
use std::path::Path;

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
    let by_symbols = libraries
        .iter()
        .find_map(|library| library.runtime.cxx_library);
    let name = if let Some(chosen) = &chosen {
        chosen.as_str()
    } else if let Some(name) = by_symbols {
        name
    } else if let Some(usual) = target.cxx_library(is_static) {
        compilers_cxx_library(platform, usual)?
    } else {
        return Ok(None);
    };
    Ok(Some(CxxLibrary {
        name: name.to_owned(),
        is_static,
    }))
}

/// The library whose headers the C++ compiler uses, or the target's `usual` one if it does not say.
fn compilers_cxx_library(platform: &Platform, usual: &'static str) -> Result<&'static str> {
    let compiler = platform.compiler(Language::Cxx)?;
    let Ok(identity) = compiler.identity() else {
        return Ok(usual);
    };
    Ok(match usual {
        "stdc++" if identity.macro_value("_LIBCPP_VERSION").is_some() => "c++",
        "c++" if identity.macro_value("__GLIBCXX__").is_some() => "stdc++",
        _ => usual,
    })
}

pub(super) fn link_cxx(
    platform: &Platform,
    files: &mut LinkedFiles,
    library: &CxxLibrary,
) -> Result<()> {
    let name = &library.name;
    if !library.is_static {
        return link_shared(platform, files, Language::Cxx, name);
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

/// Links the shared library `name` that belongs to the compiler for `language`.
pub(super) fn link_shared(
    platform: &Platform,
    files: &mut LinkedFiles,
    language: Language,
    name: &str,
) -> Result<()> {
    let own_files = files_unknown_to_linker(platform, language, name)?;
    if own_files.is_empty() {
        return directives::directive("rustc-link-lib", &format!("dylib={name}"));
    }
    for file in &own_files {
        files.link_file("compiler-runtime", file)?;
    }
    Ok(())
}

/// The files of the compiler's shared library `name`, if Rust's linker would find another by that
/// name. That happens when a module or a toolset has a newer compiler than the system's `cc`.
pub(super) fn files_unknown_to_linker(
    platform: &Platform,
    language: Language,
    name: &str,
) -> Result<Vec<LibFile>> {
    let target = &platform.target;
    let mut files = Vec::new();
    let Some(driver) = rustflags::linker_driver(target) else {
        return Ok(files);
    };
    if target.object_format() != Format::Elf || target.is_fully_static() {
        return Ok(files);
    }
    let compiler = platform.compiler(language)?;
    let file_name = format!("lib{name}.so");
    // A library of the system's may be linked on a machine that has no compiler for it.
    let Ok(Some(own)) = compiler.own_file(&file_name) else {
        return Ok(files);
    };
    let question = Command::with_whole_environment(driver)
        .args(cargo::codegen_options("link-arg"))
        .arg(format!("-print-file-name={file_name}"));
    let linkers = question.read().unwrap_or_default();
    if paths::resolved(Path::new(linkers.trim())) == paths::resolved(&own) {
        return Ok(files);
    }
    // Red Hat's toolsets have a linker script, which adds an archive to the system's library.
    let inputs = binary::script_inputs(&own);
    if inputs.is_empty() {
        files.push(LibFile::new(own, target));
    }
    for input in inputs {
        let found = match input {
            ScriptInput::File(path) if Path::new(&path).is_absolute() => Some(path.into()),
            ScriptInput::File(name) => compiler.own_file(&name)?,
            ScriptInput::Library(name) => match compiler.own_file(&format!("lib{name}.so"))? {
                None => compiler.own_file(&format!("lib{name}.a"))?,
                shared => shared,
            },
        };
        files.extend(found.map(|path| LibFile::new(path, target)));
    }
    Ok(files)
}
