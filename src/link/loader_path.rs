//! Gets a directory of `OUT_DIR` onto the loader's path for `cargo run` and `cargo test`.
//!
//! Cargo puts a directory that rustc searches on that path only if its name starts with the
//! directory of the final programs, such as `target/debug`. With `build.build-dir`, `OUT_DIR` is
//! elsewhere. So the directory gets a second name, which starts there and climbs out with `..`.
//!
//! If several target directories share one build directory, that works only for the one in which
//! the script ran. `crate::rpath` works for all.

use crate::host::{cargo, paths};
use crate::platform::Platform;
use std::path::{Component, Path, PathBuf};

/// The second name for `dir`, if it needs one.
pub(super) fn through_target_dir(platform: &Platform, dir: &Path) -> Option<PathBuf> {
    let programs = program_dir(platform)?;
    if dir.starts_with(&programs) {
        return None;
    }
    let mut name = programs.clone();
    for part in paths::resolved(&programs).components() {
        if let Component::Normal(_) = part {
            name.push("..");
        }
    }
    for part in paths::resolved(dir).components() {
        if let Component::Normal(part) = part {
            name.push(part);
        }
    }
    // On Windows, the two may be on different drives.
    if name.is_dir() { Some(name) } else { None }
}

/// The directory of the final programs. Cargo names it to a build script only in the script's own
/// loader path, which has the one for the host.
fn program_dir(platform: &Platform) -> Option<PathBuf> {
    // OUT_DIR is below `PROFILE/build`, which under `--target` is below the target's name.
    let out_dir = cargo::out_dir().ok()?;
    let build = out_dir
        .ancestors()
        .skip(2)
        .find(|dir| dir.ends_with("build"))?;
    let profile = build.parent()?.file_name()?;
    let triple = platform.target.triple();
    let is_for_named_target = build.parent()?.parent()?.ends_with(triple);

    let variable = if platform.host.is_windows() {
        "PATH"
    } else if platform.host.is_macos() {
        "DYLD_FALLBACK_LIBRARY_PATH"
    } else {
        "LD_LIBRARY_PATH"
    };
    for dir in paths::listed_in(variable) {
        if !dir.ends_with(profile) {
            continue;
        }
        if is_for_named_target {
            return Some(dir.with_file_name(triple).join(profile));
        }
        return Some(dir);
    }
    None
}
