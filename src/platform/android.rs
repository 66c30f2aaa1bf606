//! Finds Android's NDK, and the compiler in it.

use crate::error::Result;
use crate::host::{fs, paths, settings};
use std::path::{Path, PathBuf};

/// The variables in which Android's tools and CI services name the NDK.
const VARIABLES: [&str; 4] = [
    "ANDROID_NDK_ROOT",
    "ANDROID_NDK_HOME",
    "ANDROID_NDK",
    "NDK_HOME",
];

/// The oldest API level that Rust's targets and today's NDKs support.
const OLDEST_LEVEL: &str = "21";

/// The NDK that a variable names.
pub(crate) fn named_ndk() -> Result<Option<PathBuf>> {
    Ok(settings::first_var(VARIABLES)?.map(|dir| PathBuf::from(dir.as_str())))
}

/// The NDK that holds `program`.
#[cfg(feature = "bundled")]
pub(crate) fn ndk_of(program: &Path) -> Option<PathBuf> {
    for dir in paths::resolved(program).ancestors() {
        if dir.ends_with("toolchains/llvm/prebuilt") {
            return dir.ancestors().nth(3).map(Path::to_owned);
        }
    }
    None
}

/// The path of a program such as `clang` in the NDK that a variable names.
pub(super) fn tool(name: &str) -> Result<Option<String>> {
    let Some(ndk) = named_ndk()? else {
        return Ok(None);
    };
    let suffix = std::env::consts::EXE_SUFFIX;
    let pattern = format!("toolchains/llvm/prebuilt/*/bin/{name}{suffix}");
    let found = fs::glob(&ndk, Path::new(&pattern)).pop();
    Ok(found.map(|path| paths::text(&path)))
}

/// The flag that tells the NDK's clang the target, with the API level of `ANDROID_PLATFORM`.
pub(super) fn target_flag(triple: &str) -> Result<String> {
    let platform = settings::var("ANDROID_PLATFORM")?;
    let level = match &platform {
        Some(platform) => platform.as_str().trim_start_matches("android-"),
        None => OLDEST_LEVEL,
    };
    if triple.ends_with("androideabi") {
        return Ok(format!("--target=armv7a-linux-androideabi{level}"));
    }
    Ok(format!("--target={triple}{level}"))
}
