//! A dependency as a build sees it: in the key, and at a path that build systems can handle.

use super::graph::Node;
use crate::build::{Workspace, is_safe};
use crate::error::Result;
use crate::host::toolchain::is_default_dir;
use crate::host::tree::{self, Scope};
use crate::host::{cargo, fs, hash};
use crate::installed::{Installed, Obtained, link_order};
use crate::store::relocate::{self, NEUTRAL};
use std::path::{Path, PathBuf};

/// Where a library's prefix is under `OUT_DIR`. All are side by side, as under the neutral prefix.
pub(super) fn home(name: &str) -> Result<PathBuf> {
    Ok(cargo::own_dir("prefix")?.join(name))
}

/// Whether builds get a copy of an installation, instead of its own folders.
fn is_gathered(found: &Installed) -> bool {
    let mut dirs = found.root.iter().chain(&found.include_dirs).chain(&found.lib_dirs);
    match found.obtained {
        Obtained::Crate => !found.files.is_empty() || found.include_dirs.iter().any(|dir| !is_default_dir(dir)),
        Obtained::Prefix | Obtained::System => !dirs.all(|dir| is_safe(dir)),
        _ => false,
    }
}

/// What stands for a dependency in its users' keys. `None` if it cannot be had.
pub(super) fn identity(node: &Node<'_>) -> Result<Option<String>> {
    let Some(found) = node.installed.as_ref().filter(|found| !found.obtained.is_from_source()) else {
        return Ok(node.id.clone());
    };
    if found.obtained == Obtained::None {
        return Ok(None);
    }
    let content = if is_gathered(found) {
        gather(found)?
    } else {
        // Its paths end up in the result, so they count too.
        let headers = node.search.recipe.headers.iter().filter_map(|header| found.find(Path::new(header)));
        let line = |file: PathBuf| Ok(format!("{} {}\n", hash::of_file(&file)?, file.display()));
        let files: Result<String> = found.lib_files().into_iter().chain(headers).map(line).collect();
        hash::of_bytes(files? + &found.compile_flags().join("\n"))
    };
    Ok(Some(format!("{} {} {content}", found.name, found.version().unwrap_or("unknown"))))
}

/// Copies headers and libraries from any layout into a usual prefix, and returns its content's hash.
fn gather(found: &Installed) -> Result<String> {
    let prefix = home(&found.name)?;
    fs::empty_dir(&prefix)?;
    // The first folder's header is the one that a compiler would take.
    for dir in found.include_dirs.iter().rev().filter(|dir| *dir != Path::new("/usr/include")) {
        tree::copy(dir, &prefix.join("include"), Scope::Source)?;
    }
    for file in found.lib_files() {
        fs::copy(&file, &prefix.join("lib").join(fs::file_name(&file)))?;
    }
    let parents = found.lib_dirs.iter().cloned().chain(found.root.iter().map(|root| root.join("lib")));
    for dir in parents.map(|dir| dir.join("pkgconfig")).filter(|dir| dir.is_dir() && !is_default_dir(dir)) {
        tree::copy(&dir, &prefix.join("lib/pkgconfig"), Scope::Source)?;
    }
    let neutral = Path::new(NEUTRAL).join(&found.name);
    let (lib, include) = (neutral.join("lib"), neutral.join("include"));
    let lib_dirs =
        found.lib_dirs.iter().filter(|dir| Some(*dir) != found.root.as_ref()).map(|dir| (dir.as_path(), lib.as_path()));
    let moves = lib_dirs.chain(found.include_dirs.iter().map(|dir| (dir.as_path(), include.as_path())));
    let moves = moves.chain(found.root.iter().map(|root| (root.as_path(), neutral.as_path())));
    relocate::rewrite(&prefix, &moves.filter(|(from, _)| !is_default_dir(from)).collect::<Vec<(&Path, &Path)>>())?;
    let content = hash::of_bytes(tree::listing(&prefix, Scope::All)?);
    relocate::from_neutral(&prefix)?;
    Ok(content)
}

/// Puts every dependency, direct or not, where the build can use it. Users come before providers.
pub(super) fn stage(direct: &[&Installed], workspace: &Workspace) -> Result<Vec<Installed>> {
    let stage_one = |found: &Installed| {
        let mut staged = Installed { dependencies: Vec::new(), ..found.clone() };
        if !found.obtained.is_from_source() && !is_gathered(found) {
            return Ok(staged);
        }
        let (from, to) = (home(&found.name)?, workspace.dependencies().join(&found.name));
        if !from.exists() {
            gather(found)?;
        }
        tree::copy(&from, &to, Scope::All)?;
        relocate::rewrite(&to, &[(&cargo::own_dir("prefix")?, &workspace.dependencies())])?;
        let moved = |path: &Path, usual: &Path| to.join(path.strip_prefix(&from).unwrap_or(usual));
        staged.include_dirs =
            crate::text::unique(found.include_dirs.iter().map(|dir| moved(dir, Path::new("include"))));
        staged.lib_dirs = crate::text::unique(found.lib_dirs.iter().map(|dir| moved(dir, Path::new("lib"))));
        for file in &mut staged.files {
            file.path = moved(&file.path, &Path::new("lib").join(fs::file_name(&file.path)));
        }
        staged.root = Some(to);
        Ok(staged)
    };
    link_order(direct.iter().copied()).into_iter().map(stage_one).collect()
}
