//! Makes one directory of a library's include directories.
//!
//! Most build scripts pass `DEP_<LINKS>_INCLUDE` to their compiler as it is, which a list would
//! break.

use super::files::add_link;
use crate::error::Result;
use crate::host::{cargo, fs, paths};
use crate::installed::Installed;
use crate::platform::{Language, Platform};
use std::path::{Path, PathBuf};

/// The include directories that the compiler does not search by itself. If it searches them all,
/// this is the first of them, since a consumer expects a value.
pub(super) fn beyond_the_compilers(platform: &Platform, library: &Installed) -> Vec<PathBuf> {
    let mut dirs = library.include_dirs();
    if dirs.len() > 1
        && let Ok(compiler) = platform.compiler(Language::C)
        && let Ok(identity) = compiler.identity()
    {
        let mut own = Vec::new();
        for dir in &identity.include_dirs {
            own.push(paths::resolved(dir));
        }
        let first = dirs[0].clone();
        dirs.retain(|dir| !own.contains(&paths::resolved(dir)));
        if dirs.is_empty() {
            dirs.push(first);
        }
    }
    dirs
}

/// A directory in which the compiler finds what it would in `dirs`, of which there is at least one.
pub(super) fn merged(name: &str, dirs: &[PathBuf]) -> Result<PathBuf> {
    let place = cargo::own_dir("include")?.join(name);
    if let [only] = dirs {
        return Ok(only.clone());
    }
    fs::empty_dir(&place)?;
    link_children(dirs, &place)?;
    Ok(place)
}

/// Gives `place` a link for each name in `dirs`. The first file of a name wins, and directories of
/// one name are merged.
fn link_children(dirs: &[PathBuf], place: &Path) -> Result<()> {
    for dir in dirs {
        for child in fs::children(dir) {
            let name = fs::file_name(&child);
            let link = place.join(&name);
            if !child.exists() || link.exists() {
                continue;
            }
            let mut namesakes = Vec::new();
            for other in dirs {
                if other.join(&name).is_dir() && !other.join(&name).is_symlink() {
                    namesakes.push(other.join(&name));
                }
            }
            if namesakes.len() > 1 && namesakes[0] == child {
                link_children(&namesakes, &link)?;
            } else {
                add_link(&child, &link)?;
            }
        }
    }
    Ok(())
}
