//! An installation in known directories: the user's, or a build of ours.

use super::flags::PcFlags;
use super::locate::{self, Linkage};
use super::pc::{self, PcFile};
use super::{provided_by_dependency, requirements, system};
use crate::error::Result;
use crate::host::fs;
use crate::installed::{Installed, Obtained};
use crate::platform::{Platform, Target};
use crate::recipe::Library;
use std::path::{Path, PathBuf};

/// A prefix, or its parts.
#[derive(Clone, Debug, Default)]
pub(crate) struct InstallDirs {
    pub(crate) root: Option<PathBuf>,
    pub(crate) lib: Option<PathBuf>,
    pub(crate) include: Option<PathBuf>,
}

impl InstallDirs {
    pub(crate) fn at(root: &Path) -> Self {
        Self {
            root: Some(root.to_owned()),
            ..Self::default()
        }
    }
}

/// The directories under `root` that may hold the target's libraries.
pub(crate) fn lib_dirs(target: &Target, root: &Path) -> Vec<PathBuf> {
    let mut dirs = fs::glob(root, &Path::new("lib").join(target.multiarch_pattern()));
    dirs.extend(
        [root.join("lib64"), root.join("lib")]
            .into_iter()
            .filter(|dir| dir.is_dir()),
    );
    dirs
}

/// Checks the installation in `directories`. `version` is given when the source says what it is.
pub(crate) fn probe(
    platform: &Platform,
    recipe: &Library,
    directories: &InstallDirs,
    obtained: Obtained,
    linkage: Linkage,
    version: Option<&str>,
) -> Result<Installed> {
    let mut installed = Installed::new(&recipe.name, &recipe.version, obtained);
    installed.root.clone_from(&directories.root);
    installed.lib_dirs = match (&directories.lib, &directories.root) {
        (Some(dir), _) => vec![dir.clone()],
        (None, Some(root)) => Some(lib_dirs(&platform.target, root))
            .filter(|dirs| !dirs.is_empty() || recipe.libs.is_empty())
            .unwrap_or(vec![root.clone()]),
        (None, None) => system::default_lib_dirs(platform)?,
    };
    installed.include_dirs = match (&directories.include, &directories.root) {
        (Some(dir), _) => vec![dir.clone()],
        (None, Some(root)) if root.join("include").is_dir() => vec![root.join("include")],
        (None, Some(root)) => vec![root.clone()],
        (None, None) => beside_or_default(platform, recipe, &installed.lib_dirs)?,
    };

    let shared = directories.root.iter().map(|root| root.join("share"));
    let pc_dirs: Vec<PathBuf> = installed
        .lib_dirs
        .iter()
        .cloned()
        .chain(shared)
        .map(|dir| dir.join("pkgconfig"))
        .collect();
    let modules: Vec<String> = recipe
        .modules
        .iter()
        .map(|module| pc::split_module(module).0.to_owned())
        .collect();
    let read = |module: &str| PcFile::find(&pc_dirs, module, directories.root.as_deref());
    installed.version = version
        .map(str::to_owned)
        .or_else(|| read(modules.first()?)?.version());

    let flags = |is_static: bool| {
        let (mut flags, mut queue, mut next) = (PcFlags::default(), modules.clone(), 0);
        while let Some(module) = queue.get(next).cloned() {
            if let Some(file) = read(&module) {
                file.add_to(&mut flags, is_static);
                queue = crate::text::unique(queue.into_iter().chain(file.requires(is_static)));
            } else if next >= modules.len() && is_static && !provided_by_dependency(recipe, &module)
            {
                // A private requirement that the prefix lacks was met by the system.
                if let Err(error) = system::add_module(&module, is_static, &mut flags) {
                    flags.missing_modules.push(format!("{module} ({error})"));
                }
            }
            next += 1;
        }
        Ok(flags)
    };
    locate::locate(platform, recipe, installed, linkage, &flags)
}

/// With only a library directory given, its own headers are a better guess than the system's.
fn beside_or_default(
    platform: &Platform,
    recipe: &Library,
    lib_dirs: &[PathBuf],
) -> Result<Vec<PathBuf>> {
    let candidates = lib_dirs
        .iter()
        .take(1)
        .flat_map(|dir| dir.ancestors().skip(1).take(2))
        .map(|dir| dir.join("include"));
    let mut holding = candidates.filter(|dir| {
        dir.is_dir()
            && recipe
                .headers
                .iter()
                .all(|header| dir.join(header).is_file())
    });
    holding.next().map_or_else(
        || requirements::default_include_dirs(platform, recipe),
        |dir| Ok(vec![dir]),
    )
}

/// The names that `Library::libs` can take for what is installed in `prefix`.
#[cfg(feature = "bundled")]
pub(crate) fn installed_libs(target: &Target, prefix: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for file in lib_dirs(target, prefix)
        .iter()
        .flat_map(|dir| fs::children(dir))
    {
        let file_name = fs::file_name(&file);
        let link = target.link_name(&file_name, true);
        if target.is_library_file(&file_name) && !link.is_verbatim {
            names.push(crate::recipe::without_static_suffix(&link.name).to_owned());
        }
    }
    crate::text::unique(names)
}
