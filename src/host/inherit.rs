//! The policy on what child processes inherit. `docs/guarantees.md` states it for users.

use super::{cargo, env};
use crate::error::Result;
use crate::text::{strings, wildcard};
use std::collections::BTreeMap;
use std::ffi::OsString;

/// Needed to run tools, and no input to what they produce.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LD_LIBRARY_PATH", "XDG_*", "CCACHE_*", "SCCACHE_*", "DISTCC_*",
    "ICECC*", "*_LICENSE_FILE", "PYENV_*", "PYTHONHOME", "PYTHONPATH", "PERL5LIB", "PYTHONDONTWRITEBYTECODE",
    "SPACK_ROOT", "SPACK_PYTHON", "SPACK_DEBUG*", "ZIG_*_CACHE_DIR", "CARGO_ZIGBUILD_*", "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
];

/// The same for a Windows host, in upper case, as names have no case there.
#[rustfmt::skip]
const KEPT_ON_WINDOWS: &[&str] = &[
    "PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "TEMP", "TMP", "OS", "USERNAME", "USERPROFILE",
    "APPDATA", "LOCALAPPDATA", "PROGRAM*", "COMMONPROGRAM*", "PROCESSOR_*", "NUMBER_OF_PROCESSORS", "MSYSTEM*",
    "VSINSTALLDIR", "VCINSTALLDIR", "VCTOOLS*", "VSCMD_*", "VISUALSTUDIOVERSION", "WINDOWSSDK*",
];

/// Read by compilers, their wrappers or build tools, so part of the key. The last few are also in
/// the families below, but Cargo can watch an unset variable only by its name.
#[rustfmt::skip]
const KEYED: &[&str] = &[
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH", "COMPILER_PATH",
    "GCC_EXEC_PREFIX", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE", "ACLOCAL_PATH", "PKG_CONFIG", "PKG_CONFIG_PATH",
    "FC", "F77", "FFLAGS", "FCFLAGS", "SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET",
    "IPHONEOS_DEPLOYMENT_TARGET", "ANDROID_NDK_ROOT", "ANDROID_PLATFORM",
    "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR", "SOURCE_DATE_EPOCH", "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS",
    "OMPI_CC", "OMPI_CXX", "OMPI_CFLAGS", "MPICH_CC", "MPICH_CXX", "I_MPI_CC", "PE_ENV", "CRAY_CPU_TARGET", "SPACK_CC",
];

/// Families that compiler wrappers and SDKs read: Nix, Cray, MPI, Apple's and Android's. Also part of the key.
#[rustfmt::skip]
const KEYED_FAMILIES: &[&str] = &[
    "NIX_CC*", "NIX_BINTOOLS*", "NIX_CFLAGS*", "NIX_CXXSTDLIB*", "NIX_LDFLAGS*", "NIX_HARDENING*", "NIX_PKG_CONFIG*",
    "CRAY*", "PE_*", "OMPI_C*", "MPICH_C*", "I_MPI_ROOT", "I_MPI_C*", "*_DEPLOYMENT_TARGET", "ANDROID_NDK*",
];

/// What a git hook exports to point at the user's repository.
#[rustfmt::skip]
const GIT_REPOSITORY: &[&str] = &[
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE", "GIT_DEFAULT_HASH",
];

fn listed(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| wildcard(pattern, name))
}

/// The inherited variables that can change a build's result.
pub(crate) fn keyed() -> Result<BTreeMap<String, String>> {
    let asked = env::var("SYSFORGE_KEEP_ENV")?.map(|value| value.to_list()).unwrap_or_default();
    let mut families = KEYED_FAMILIES.to_vec();
    // Spack's shell sets some of these too. They count only inside a build, where its wrappers read them.
    if env::unwatched("SPACK_CC").is_some() {
        families.push("SPACK_*");
    }
    let mut names = strings(KEYED.iter().copied());
    names.extend(env::all().map(|(name, _)| name).filter(|name| listed(&families, name) && !listed(KEPT, name)));
    names.extend(env::all().map(|(name, _)| name).filter(|name| asked.iter().any(|pattern| wildcard(pattern, name))));
    names.extend(asked.into_iter().filter(|name| !name.contains('*')));
    let mut values = BTreeMap::new();
    for name in names {
        cargo::watch_variable(&name);
        let for_target = if name.starts_with("PKG_CONFIG") || name.starts_with("CMAKE_") {
            env::tool_var(&name)?.map(|value| value.as_str().to_owned())
        } else {
            env::unwatched(&name)
        };
        values.extend(for_target.map(|value| (name, value)));
    }
    Ok(values)
}

/// The whole environment of a compiler or build tool.
pub(super) fn for_builds() -> Result<Vec<(String, OsString)>> {
    let is_kept = |name: &str| listed(KEPT, name) || (cfg!(windows) && listed(KEPT_ON_WINDOWS, &name.to_uppercase()));
    let kept = env::all().filter(|(name, _)| is_kept(name));
    Ok(kept.chain(keyed()?.into_iter().map(|(name, value)| (name, value.into()))).collect())
}

/// The environment of git and apt, whose results are verified by hash. They keep the user's
/// proxies, agents and credentials.
pub(super) fn for_fetchers() -> Vec<(String, OsString)> {
    env::all().filter(|(name, _)| !listed(GIT_REPOSITORY, name)).collect()
}
