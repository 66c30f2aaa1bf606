//! Finds Android's NDK, and the compiler in it.

use crate::host::{env, fs, paths, watches};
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
pub(crate) fn named_ndk() -> Option<PathBuf> {
    for name in VARIABLES {
        watches::watch_variable(name);
        if let Some(dir) = env::unwatched(name) {
            return Some(PathBuf::from(dir));
        }
    }
    None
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
pub(super) fn tool(name: &str) -> Option<String> {
    let suffix = std::env::consts::EXE_SUFFIX;
    let pattern = format!("toolchains/llvm/prebuilt/*/bin/{name}{suffix}");
    let path = fs::glob(&named_ndk()?, Path::new(&pattern)).pop()?;
    Some(paths::text(&path))
}

/// The flag that tells the NDK's clang the target, with the API level of `ANDROID_PLATFORM`.
pub(super) fn target_flag(triple: &str) -> String {
    watches::watch_variable("ANDROID_PLATFORM");
    let platform = env::unwatched("ANDROID_PLATFORM").unwrap_or(OLDEST_LEVEL.to_owned());
    let level = platform.trim_start_matches("android-");
    if triple.ends_with("androideabi") {
        return format!("--target=armv7a-linux-androideabi{level}");
    }
    format!("--target={triple}{level}")
}
