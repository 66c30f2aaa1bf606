//! The policy on what child processes inherit.
//!
//! Compilers and build tools get only what is listed here, so `DESTDIR`, `MAKEFLAGS` and Cargo's
//! `TARGET` or `DEBUG` never reach a Makefile. git, apt and curl inherit everything but the
//! variables that name a repository, since their results are verified. Everything is inherited by
//! pkg-config when it looks for a system library, by the linker in a trial link, and by the
//! compiler when the cc crate asks what kind it is.

use super::{env, paths, settings, watches};
use crate::error::Result;
use crate::text::wildcard;
use std::collections::BTreeMap;
use std::ffi::OsString;

/// These are needed to run tools, and cannot change what the tools produce.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LD_LIBRARY_PATH", "XDG_*", "CCACHE_*",
    "SCCACHE_*", "DISTCC_*", "ICECC*", "PYENV_*", "PYTHONHOME", "PYTHONPATH", "PERL5LIB",
    "PYTHONDONTWRITEBYTECODE", "SPACK_ROOT", "SPACK_PYTHON", "SPACK_DEBUG*", "ZIG_*_CACHE_DIR",
    "CARGO_ZIGBUILD_*", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN",
];

/// What tells a compiler where its licence is, for FlexNet and RLM. These are kept too.
const LICENCES: &[&str] = &[
    "*_LICENSE_FILE",
    "*_LICENSE",
    "*_LICENSE_PATH",
    "*_LICENSE_SERVER",
    "NAG_KUSARI_FILE",
];

/// What a build that may use the network is given besides, in any case of letters.
const NETWORK: &[&str] = &[
    "*_PROXY",
    "SSL_CERT_*",
    "*_CA_BUNDLE",
    "GIT_SSL_*",
    "SSH_AUTH_SOCK",
];

/// The same as [`KEPT`] for a Windows host, in upper case, as names have no case there.
#[rustfmt::skip]
const KEPT_ON_WINDOWS: &[&str] = &[
    "PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "TEMP", "TMP", "OS",
    "USERNAME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAM*", "COMMONPROGRAM*",
    "PROCESSOR_*", "NUMBER_OF_PROCESSORS", "MSYSTEM*", "VSINSTALLDIR", "VCINSTALLDIR", "VCTOOLS*",
    "VSCMD_*", "VISUALSTUDIOVERSION", "WINDOWSSDK*",
];

/// Read by compilers, their wrappers or build tools, so part of the key. The last few are also in
/// the families below, but Cargo can watch an unset variable only by its name.
#[rustfmt::skip]
const KEYED: &[&str] = &[
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH", "COMPILER_PATH",
    "GCC_EXEC_PREFIX", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE", "ACLOCAL_PATH", "PKG_CONFIG",
    "PKG_CONFIG_PATH", "FC", "F77", "FFLAGS", "FCFLAGS", "SDKROOT", "DEVELOPER_DIR",
    "MACOSX_DEPLOYMENT_TARGET", "IPHONEOS_DEPLOYMENT_TARGET", "ANDROID_NDK_ROOT",
    "ANDROID_PLATFORM", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR", "SOURCE_DATE_EPOCH",
    "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS", "OMPI_CC", "OMPI_CXX", "OMPI_CFLAGS", "MPICH_CC",
    "MPICH_CXX", "I_MPI_CC", "PE_ENV", "CRAY_CPU_TARGET", "SPACK_CC",
];

/// The keyed variables that list directories to search. A directory that does not exist is left out
/// of the key, as nothing could be found in it.
const SEARCH_PATHS: &[&str] = &["CMAKE_PREFIX_PATH", "ACLOCAL_PATH", "PKG_CONFIG_PATH"];

/// Families that compiler wrappers and SDKs read: Nix, Cray, MPI, Apple's and Android's. Also part
/// of the key.
#[rustfmt::skip]
const KEYED_FAMILIES: &[&str] = &[
    "NIX_CC*", "NIX_BINTOOLS*", "NIX_CFLAGS*", "NIX_CXXSTDLIB*", "NIX_LDFLAGS*", "NIX_HARDENING*",
    "NIX_PKG_CONFIG*", "CRAY*", "PE_*", "OMPI_C*", "MPICH_C*", "I_MPI_ROOT", "I_MPI_C*",
    "*_DEPLOYMENT_TARGET", "ANDROID_NDK*",
];

/// What a git hook exports to point at the user's repository.
#[rustfmt::skip]
const GIT_REPOSITORY: &[&str] = &[
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
    "GIT_PREFIX", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_DEFAULT_HASH",
];

fn is_listed(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| wildcard(pattern, name))
}

/// The names of the variables that a build inherits, and that can change its result.
fn keyed_names() -> Result<Vec<String>> {
    let mut families = KEYED_FAMILIES.to_vec();
    // Spack's shell sets some of these too. They count only inside one of Spack's builds, where its
    // compiler wrappers read them.
    if env::unwatched("SPACK_CC").is_some() {
        families.push("SPACK_*");
    }
    let mut asked = Vec::new();
    if let Some(value) = settings::var("SYSFORGE_KEEP_ENV")? {
        asked = value.to_list();
    }
    let mut names = Vec::new();
    for name in KEYED {
        names.push((*name).to_owned());
    }
    for (name, _) in env::all() {
        let is_asked_for = asked.iter().any(|pattern| wildcard(pattern, &name));
        if is_asked_for || (is_listed(&families, &name) && !is_listed(KEPT, &name)) {
            names.push(name);
        }
    }
    // One that the user has named is watched also while it is unset.
    asked.retain(|name| !name.contains('*'));
    names.append(&mut asked);
    Ok(names)
}

/// The inherited variables that can change a build's result.
pub(crate) fn keyed() -> Result<BTreeMap<String, String>> {
    let mut values = BTreeMap::new();
    for name in keyed_names()? {
        watches::watch_variable(&name);
        let mut value = if name.starts_with("PKG_CONFIG") || name.starts_with("CMAKE_") {
            // These may also be set for one target, as the crates of the same names allow.
            settings::tool_var(&name)?.map(|value| value.as_str().to_owned())
        } else {
            env::unwatched(&name)
        };
        if SEARCH_PATHS.contains(&name.as_str()) {
            value = value.and_then(|list| without_missing_dirs(&list));
        }
        if let Some(value) = value {
            values.insert(name, value);
        }
    }
    Ok(values)
}

/// A search path without the directories that do not exist. `None` if none is left.
fn without_missing_dirs(list: &str) -> Option<String> {
    let mut dirs = Vec::new();
    for dir in std::env::split_paths(list) {
        // An empty or relative entry means a directory of the build's, which does not exist yet.
        if !dir.is_absolute() || dir.exists() {
            dirs.push(dir);
        } else {
            watches::note_entry(&dir);
        }
    }
    if dirs.is_empty() {
        None
    } else {
        Some(paths::list(&dirs))
    }
}

/// The whole environment of a compiler or build tool.
pub(super) fn for_builds() -> Result<Vec<(String, OsString)>> {
    let mut variables = env::all();
    variables.retain(|(name, _)| {
        is_listed(KEPT, name)
            || is_about_licence(name)
            || (cfg!(windows) && is_listed(KEPT_ON_WINDOWS, &name.to_uppercase()))
    });
    for (name, value) in &keyed()? {
        variables.push((name.clone(), value.into()));
    }
    Ok(variables)
}

/// `CARGO_PKG_LICENSE_FILE` fits the patterns too, but is about the crate.
fn is_about_licence(name: &str) -> bool {
    is_listed(LICENCES, name) && !name.starts_with("CARGO_")
}

/// Whether any variable says where a compiler's licence is.
pub(crate) fn names_licence_server() -> bool {
    env::all().iter().any(|(name, _)| is_about_licence(name))
}

/// The user's proxies and certificates.
pub(crate) fn for_network() -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for (name, value) in env::all() {
        if is_listed(NETWORK, &name.to_uppercase()) {
            variables.push((name, value.to_string_lossy().into_owned()));
        }
    }
    variables
}

/// The environment of git, apt and curl. They keep the user's proxies, agents and credentials.
pub(super) fn for_fetchers() -> Vec<(String, OsString)> {
    let mut variables = env::all();
    variables.retain(|(name, _)| !is_listed(GIT_REPOSITORY, name));
    variables
}
