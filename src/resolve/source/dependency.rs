//! A dependency as a build sees it: in the key, and at a path that build systems can handle.

use crate::build::{Workspace, is_safe};
use crate::error::Result;
use crate::fields::Fields;
use crate::host::paths::{self, is_default_dir};
use crate::host::tree::{self, Scope};
use crate::host::{cargo, env, fs, hash};
use crate::installed::{Installed, Obtained, link_order};
use crate::key::Key;
use crate::platform::NEUTRAL;
use crate::reads::BuiltAgainst;
use crate::recipe::Library;
use crate::store::relocate;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A library that a build is made against.
pub(in crate::resolve) struct Dependency {
    pub(super) name: String,
    /// What stands for it in the key. `None` if it cannot be had.
    pub(super) identity: Option<Fields>,
    pub(super) is_resolved: bool,
    /// Whether it is the system's or the user's, which no recipe of the project builds.
    pub(super) is_installed: bool,
    /// The folders of an installation that a build uses where it is.
    pub(super) dirs: Vec<PathBuf>,
}

impl Dependency {
    pub(in crate::resolve) fn new(
        recipe: &Library,
        installed: Option<&Installed>,
        key: Option<&Key>,
    ) -> Result<Self> {
        let (mut lines, mut dirs) = (Fields::default(), Vec::new());
        match installed {
            Some(found) if found.obtained == Obtained::None => {}
            Some(found) if !found.obtained.is_from_source() => {
                describe(recipe, found, &mut lines)?;
                if !is_gathered(found) {
                    dirs.extend(
                        found
                            .include_dirs
                            .iter()
                            .chain(&found.lib_dirs)
                            .chain(&found.root)
                            .cloned(),
                    );
                }
            }
            _ => lines.add_all("dependency", key.map(|key| &key.id)),
        }
        let identity = lines.get("dependency").is_some().then_some(lines);
        let is_installed = installed
            .is_some_and(|found| matches!(found.obtained, Obtained::Prefix | Obtained::System));
        Ok(Self {
            name: recipe.name.clone(),
            identity,
            is_resolved: installed.is_some(),
            is_installed,
            dirs,
        })
    }
}

/// The libraries from source among `direct` and below them, all of which are at hand.
pub(super) fn built_against(direct: &[Arc<Installed>]) -> BuiltAgainst {
    let mut libraries = BuiltAgainst::new();
    for library in link_order(direct.iter().map(Arc::as_ref)) {
        libraries.extend(
            library
                .entry
                .iter()
                .map(|entry| (library.name.clone(), Some(entry.content.clone()))),
        );
    }
    libraries
}

/// Where a library's prefix is under `OUT_DIR`. All are side by side, as under the neutral prefix.
pub(super) fn home(name: &str) -> Result<PathBuf> {
    Ok(cargo::own_dir("prefix")?.join(name))
}

/// Whether builds get a copy of an installation, instead of its own folders.
fn is_gathered(found: &Installed) -> bool {
    let mut dirs = found
        .root
        .iter()
        .chain(&found.include_dirs)
        .chain(&found.lib_dirs);
    match found.obtained {
        Obtained::Crate => {
            !found.files.is_empty() || found.include_dirs.iter().any(|dir| !is_default_dir(dir))
        }
        Obtained::Prefix | Obtained::System => !dirs.all(|dir| is_safe(dir)),
        _ => false,
    }
}

/// Adds what stands for an installed library in its users' keys. Its other headers count once they are read.
fn describe(recipe: &Library, found: &Installed, inputs: &mut Fields) -> Result<()> {
    let name = format!("{} {}", found.name, found.version().unwrap_or("unknown"));
    if is_gathered(found) {
        inputs.add("dependency", format!("{name} {}", gather(found)?));
        return Ok(());
    }
    inputs.add("dependency", name);
    let headers = recipe
        .headers
        .iter()
        .filter_map(|header| found.find(Path::new(header)));
    for file in found.lib_files().into_iter().chain(headers) {
        inputs.add(
            "dependency file",
            format!("{} {}", hash::of_file(&file)?, paths::text(&file)),
        );
    }
    inputs.add_all("dependency flag", found.compile_flags());
    inputs.add_all(
        "dependency prefix",
        found.root.iter().map(|root| paths::text(root)),
    );
    Ok(())
}

/// Copies headers and libraries from any layout into a usual prefix, and returns its content's hash.
fn gather(found: &Installed) -> Result<String> {
    let prefix = home(&found.name)?;
    fs::empty_dir(&prefix)?;
    // The first folder's header is the one that a compiler would take.
    for dir in found
        .include_dirs
        .iter()
        .rev()
        .filter(|dir| *dir != Path::new("/usr/include"))
    {
        tree::copy(dir, &prefix.join("include"), Scope::Source)?;
        // Cargo itself knows when another crate's script has run.
        if found.obtained != Obtained::Crate {
            cargo::watch_tree(dir);
        }
    }
    for file in found.lib_files() {
        fs::copy(&file, &prefix.join("lib").join(fs::file_name(&file)))?;
    }
    for dll in &found.dlls {
        fs::copy(dll, &prefix.join("bin").join(fs::file_name(dll)))?;
    }
    let parents = found
        .lib_dirs
        .iter()
        .cloned()
        .chain(found.root.iter().map(|root| root.join("lib")));
    for dir in parents
        .map(|dir| dir.join("pkgconfig"))
        .filter(|dir| dir.is_dir() && !is_default_dir(dir))
    {
        tree::copy(&dir, &prefix.join("lib/pkgconfig"), Scope::Source)?;
    }
    let neutral = Path::new(NEUTRAL).join(&found.name);
    let (lib, include) = (neutral.join("lib"), neutral.join("include"));
    let lib_dirs = found
        .lib_dirs
        .iter()
        .filter(|dir| Some(*dir) != found.root.as_ref())
        .map(|dir| (dir.as_path(), lib.as_path()));
    let moves = lib_dirs.chain(
        found
            .include_dirs
            .iter()
            .map(|dir| (dir.as_path(), include.as_path())),
    );
    let moves = moves.chain(
        found
            .root
            .iter()
            .map(|root| (root.as_path(), neutral.as_path())),
    );
    relocate::rewrite(
        &prefix,
        &moves
            .filter(|(from, _)| !is_default_dir(from))
            .collect::<Vec<(&Path, &Path)>>(),
    )?;
    let content = hash::of_bytes(tree::listing(&prefix, Scope::All)?);
    relocate::from_neutral(&prefix)?;
    Ok(content)
}

/// Puts every dependency, direct or not, where the build can use it. Users come before providers.
pub(super) fn stage(direct: &[Arc<Installed>], workspace: &Workspace) -> Result<Vec<Installed>> {
    let stage_one = |found: &Installed| {
        let mut staged = Installed {
            dependencies: Vec::new(),
            ..found.clone()
        };
        if !found.obtained.is_from_source() && !is_gathered(found) {
            return Ok(staged);
        }
        let (from, to) = (
            home(&found.name)?,
            workspace.dependencies().join(&found.name),
        );
        if !from.exists() {
            gather(found)?;
        }
        tree::copy(&from, &to, Scope::All)?;
        relocate::rewrite(
            &to,
            &[(&cargo::own_dir("prefix")?, &workspace.dependencies())],
        )?;
        escape_sysroot(&to, &workspace.dependencies())?;
        let moved = |path: &Path, usual: &Path| to.join(path.strip_prefix(&from).unwrap_or(usual));
        staged.include_dirs = crate::text::unique(
            found
                .include_dirs
                .iter()
                .map(|dir| moved(dir, Path::new("include"))),
        );
        staged.lib_dirs = crate::text::unique(
            found
                .lib_dirs
                .iter()
                .map(|dir| moved(dir, Path::new("lib"))),
        );
        for file in &mut staged.files {
            file.path = moved(
                &file.path,
                &Path::new("lib").join(fs::file_name(&file.path)),
            );
        }
        staged.root = Some(to);
        Ok(staged)
    };
    link_order(direct.iter().map(Arc::as_ref))
        .into_iter()
        .map(stage_one)
        .collect()
}

/// pkg-config puts an SDK's sysroot in front of every folder, also of those outside the SDK. A path
/// that first climbs out of it is right with the sysroot and without.
fn escape_sysroot(prefix: &Path, dependencies: &Path) -> Result<()> {
    let sysroot = env::tool_var("PKG_CONFIG_SYSROOT_DIR")?
        .and_then(|dir| paths::real(dir.as_str().as_ref()).ok());
    let (Some(sysroot), Ok(below_root)) = (sysroot, dependencies.strip_prefix("/")) else {
        return Ok(());
    };
    let climbing = Path::new("/")
        .join("../".repeat(sysroot.components().count() - 1))
        .join(below_root);
    for dir in relocate::pkg_config_dirs(prefix) {
        relocate::rewrite(&dir, &[(dependencies, &climbing)])?;
    }
    Ok(())
}
