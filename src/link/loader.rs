//! How a program finds its shared libraries when it starts.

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
    let mut all: Vec<PathBuf> = libraries
        .iter()
        .flat_map(|library| library.dlls.clone())
        .collect();
    if !platform.target.is_windows() || platform.target.is_msvc() {
        return Ok(unique(all));
    }
    let cxx_library =
        runtime::cxx_library(platform, libraries)?.filter(|library| !library.is_static);
    if all.is_empty() && cxx_library.is_none() {
        return Ok(all);
    }
    let compiler = platform.compiler(Language::C)?;
    let Some(program) = which(&compiler.program) else {
        return Ok(unique(all));
    };
    // They lie beside a native compiler, and among a cross compiler's libraries.
    let mut dirs = compiler.library_dirs(&platform.target)?;
    dirs.extend(
        program
            .parent()
            .filter(|_| platform.host.is_windows())
            .map(Path::to_owned),
    );
    let mut users = all.clone();
    if let Some(library) = cxx_library {
        users.extend(compiler.own_file(&format!("lib{}.dll.a", library.name))?);
    }
    all.extend(binary::named_files(&users, "dll", &dirs)?);
    Ok(unique(all))
}

/// The directories that the loader must be told about.
pub(super) fn shared_dirs(target: &Target, libraries: &[&Installed]) -> Result<Vec<PathBuf>> {
    // An SDK's own libraries will be in the default directories of the machine that it stands for.
    let sysroot = settings::tool_var("PKG_CONFIG_SYSROOT_DIR")?
        .map_or(PathBuf::from("/"), |dir| dir.as_str().into());
    let is_default = |dir: &Path| {
        paths::is_default_lib_dir(&Path::new("/").join(dir.strip_prefix(&sysroot).unwrap_or(dir)))
    };
    let mut dirs = Vec::new();
    for library in libraries {
        let shared = library
            .files
            .iter()
            .filter(|file| !file.is_static && !target.is_windows());
        // A `.tbd` file only describes a library that is elsewhere.
        let shared = shared
            .map(|file| &file.path)
            .filter(|path| path.extension().is_none_or(|found| found != "tbd"));
        dirs.extend(
            shared
                .chain(&library.dlls)
                .filter_map(|file| file.parent())
                .filter(|dir| !is_default(dir)),
        );
        dirs.extend(
            library
                .framework_dirs
                .iter()
                .map(PathBuf::as_path)
                .filter(|_| target.is_apple()),
        );
        dirs.extend(
            library
                .link
                .rpath_dirs
                .iter()
                .map(PathBuf::as_path)
                .filter(|dir| !is_default(dir)),
        );
    }
    Ok(unique(dirs.into_iter().map(Path::to_owned)))
}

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
    // Unlike RUNPATH, RPATH also serves the libraries that those libraries need. Android's loader ignores it.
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
    let Some(dirs) = env::all().into_iter().find(|(name, _)| *name == variable) else {
        bail!(
            Config,
            "{variable} is not set: add the crate with `links = \"{links}\"` to [dependencies]"
        );
    };
    let dirs: Vec<PathBuf> = std::env::split_paths(&dirs.1)
        .filter(|dir| dir.is_absolute())
        .collect();
    set_rpath(&Platform::current()?.target, &dirs)
}
