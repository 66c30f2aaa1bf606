//! Preparing a workspace for a build that uses ROCm.
//!
//! ROCm's own projects expect the layout of AMD's releases, which a distribution's ROCm lacks.

use super::{Rocm, VERSION_FILE};
use crate::error::Result;
use crate::host::{fs, paths};
use std::path::{Path, PathBuf};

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
    // A distribution keeps clang and the device libraries apart from the rest of ROCm.
    if let Some(llvm) = clang.ancestors().nth(2) {
        fs::symlink(llvm, &dir.join("llvm"))?;
    }
    if let Some(amdgcn) = bitcode.as_deref().and_then(Path::parent) {
        fs::symlink(amdgcn, &dir.join("amdgcn"))?;
    }
    for child in fs::children(rocm.root()) {
        let link = dir.join(fs::file_name(&child));
        if !link.exists() {
            fs::symlink(&child, &link)?;
        }
    }
    Ok(dir)
}
