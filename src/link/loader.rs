//! Lets a program find its shared libraries when it starts.

use super::runtime;
use crate::error::{Result, bail};
use crate::host::binary::{self, Format};
use crate::host::program::which;
use crate::host::{directives, env, paths, settings};
use crate::installed::{Installed, link_order};
use crate::platform::{Language, Platform, Target};
use crate::text::unique;
use std::path::{Path, PathBuf};

impl Installed {
    /// For Windows, the DLLs that a program needs because of this library, apart from the system's.
    /// Cargo finds them for `cargo run` and `cargo test`. Anywhere else, they must be beside the
    /// program or on `PATH`. For other targets the list is empty.
    pub fn dlls(&self) -> Result<Vec<PathBuf>> {
        dlls(Platform::current()?, &link_order([self]))
    }
}

/// The libraries' own DLLs, and those of MinGW's compiler that they need.
pub(super) fn dlls(platform: &Platform, libraries: &[&Installed]) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for library in libraries {
        all.extend_from_slice(&library.dlls);
    }
    if platform.target.is_windows() && !platform.target.is_msvc() {
        let mut runtime = mingw_dlls(platform, libraries, &all)?;
        all.append(&mut runtime);
    }
    Ok(unique(all))
}

/// The DLLs of MinGW's compiler that `own_dlls` load, or that are the libraries' C++ library.
fn mingw_dlls(
    platform: &Platform,
    libraries: &[&Installed],
    own_dlls: &[PathBuf],
) -> Result<Vec<PathBuf>> {
    let shared_cxx = match runtime::cxx_library(platform, libraries)? {
        Some(library) if !library.is_static => Some(library.name),
        _ => None,
    };
    if own_dlls.is_empty() && shared_cxx.is_none() {
        return Ok(Vec::new());
    }
    let compiler = platform.compiler(Language::C)?;
    let Some(program) = which(&compiler.program) else {
        return Ok(Vec::new());
    };
    // The DLLs lie among a cross compiler's libraries, and beside a native compiler.
    let mut dirs = compiler.library_dirs(&platform.target)?;
    if platform.host.is_windows()
        && let Some(dir) = program.parent()
    {
        dirs.push(dir.to_owned());
    }
    let mut users = own_dlls.to_vec();
    if let Some(name) = shared_cxx
        && let Some(import_library) = compiler.own_file(&format!("lib{name}.dll.a"))?
    {
        users.push(import_library);
    }
    binary::named_files(&users, "dll", &dirs)
}

/// The directories that the loader must be told about.
pub(super) fn shared_dirs(platform: &Platform, libraries: &[&Installed]) -> Result<Vec<PathBuf>> {
    let target = &platform.target;
    let sysroot = match settings::tool_var("PKG_CONFIG_SYSROOT_DIR")? {
        Some(dir) => PathBuf::from(dir.as_str()),
        None => PathBuf::from("/"),
    };
    let mut dirs = Vec::new();
    for library in libraries {
        for file in &loaded_files(target, library) {
            if let Some(dir) = file.parent()
                && !is_searched_by_loader(dir, &sysroot)
            {
                dirs.push(dir.to_owned());
            }
        }
        if target.is_apple() {
            dirs.extend_from_slice(&library.framework_dirs);
        }
        for dir in &library.link.rpath_dirs {
            if !is_searched_by_loader(dir, &sysroot) {
                dirs.push(dir.clone());
            }
        }
    }
    // A cross compiler's directories are not on the machine that runs the program.
    if !target.is_cross()
        && let Some(cxx) = runtime::cxx_library(platform, libraries)?
        && !cxx.is_static
    {
        for file in runtime::files_unknown_to_linker(platform, Language::Cxx, &cxx.name)? {
            if !file.is_static
                && let Some(dir) = paths::resolved(&file.path).parent()
                && !is_searched_by_loader(dir, &sysroot)
            {
                dirs.push(dir.to_owned());
            }
        }
    }
    Ok(unique(dirs))
}

/// The library's files that a program loads when it starts.
fn loaded_files(target: &Target, library: &Installed) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for file in &library.files {
        // An import library or a `.tbd` file only describes a library that is elsewhere.
        let is_stub = target.is_windows() || file.path.extension().unwrap_or_default() == "tbd";
        if !file.is_static && !is_stub {
            files.push(file.path.clone());
        }
    }
    files.extend_from_slice(&library.dlls);
    files
}

/// A directory in an SDK's `sysroot` counts as the one that it stands for on the target machine.
fn is_searched_by_loader(dir: &Path, sysroot: &Path) -> bool {
    let on_target = Path::new("/").join(dir.strip_prefix(sysroot).unwrap_or(dir));
    paths::is_default_lib_dir(&on_target)
}

/// Has this package's own programs look for shared libraries in `dirs`.
pub(super) fn set_rpath(target: &Target, dirs: &[PathBuf]) -> Result<()> {
    // A program for Windows cannot name directories.
    if dirs.is_empty() || target.object_format() == Format::Coff {
        return Ok(());
    }
    for dir in dirs {
        // -Wl would split the directory at its commas.
        for word in ["-Xlinker", "-rpath", "-Xlinker", &dir.to_string_lossy()] {
            directives::directive("rustc-link-arg", word)?;
        }
    }
    // This asks for RPATH, which unlike RUNPATH also serves the libraries that the program's
    // libraries need. Android's loader ignores RPATH.
    if target.object_format() == Format::Elf && target.os() != "android" {
        directives::directive("rustc-link-arg", "-Wl,--disable-new-dtags")?;
    }
    Ok(())
}

/// Lets this package's programs find the shared libraries of a -sys crate when they run without
/// Cargo. `links` is that crate's `links` name, and it must be a direct dependency.
///
/// Nothing happens if the libraries are static or in a default directory, or on Windows, where a
/// program finds its [DLLs](crate::Installed::dlls) beside itself or on `PATH`.
///
/// ```no_run
/// sysforge::rpath("papi")?;
/// # Ok::<(), sysforge::Error>(())
/// ```
pub fn rpath(links: &str) -> Result<()> {
    let variable = env::dep_name(links, "RPATH");
    // The variable is empty if there are no directories, and `env::unwatched` takes that for unset.
    for (name, list) in &env::all() {
        if *name != variable {
            continue;
        }
        let mut dirs = Vec::new();
        for dir in std::env::split_paths(list) {
            if dir.is_absolute() {
                dirs.push(dir);
            }
        }
        return set_rpath(&Platform::current()?.target, &dirs);
    }
    bail!(
        Config,
        "{variable} is not set: add the crate with `links = \"{links}\"` to [dependencies]"
    )
}
