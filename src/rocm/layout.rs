//! Giving a distribution's ROCm the layout of AMD's releases, which ROCm's own projects expect.

use super::Rocm;
use crate::error::Result;
use crate::host::{fs, paths};
use std::path::{Path, PathBuf};

const VERSION_FILE: &str = ".info/version";

/// The words of a launcher that keeps the workspace's path out of HIP's objects.
pub(crate) fn reproducing_launcher(workspace: &Path) -> Result<Vec<String>> {
    let script = workspace.join("tools/reproducible.sh");
    fs::write(&script, include_str!("reproducible.sh"))?;
    Ok(vec![
        "sh".to_owned(),
        paths::text(&script),
        paths::text(workspace),
    ])
}

/// The value of `{rocm}`: the installation itself, or else a directory of links in the workspace.
pub(crate) fn release_layout(workspace: &Path) -> Result<PathBuf> {
    let dir = workspace.join("rocm");
    if dir.exists() {
        return Ok(dir);
    }
    let rocm = Rocm::find()?;
    if rocm.root().join(VERSION_FILE).exists() {
        return Ok(rocm.root().to_owned());
    }
    fs::write(&dir.join(VERSION_FILE), format!("{}\n", rocm.version()))?;
    let clang = paths::resolved(&rocm.clang()?);
    let bitcode = rocm.bitcode_dir()?;
    let elsewhere = [
        ("llvm", clang.ancestors().nth(2)),
        ("amdgcn", bitcode.as_deref().and_then(Path::parent)),
    ];
    for (name, target) in elsewhere {
        target
            .iter()
            .try_for_each(|target| fs::symlink(target, &dir.join(name)))?;
    }
    for child in fs::children(rocm.root()) {
        let link = dir.join(fs::file_name(&child));
        if !link.exists() {
            fs::symlink(&child, &link)?;
        }
    }
    Ok(dir)
}
