//! Finds the source files that a [`Cc`] description names.

use super::compile;
use crate::error::Result;
use crate::recipe::Cc;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The files to compile, after patterns and exclusions have been applied.
pub(crate) struct Sources {
    pub(crate) files: Vec<PathBuf>,
    /// Further flags for some of the files.
    pub(crate) file_flags: BTreeMap<PathBuf, Vec<String>>,
}

impl Sources {
    /// Finds the files under `base`. `expand` replaces the placeholders in patterns and flags.
    pub(crate) fn find(
        cc: &Cc,
        base: &Path,
        expand: &dyn Fn(&[String]) -> Result<Vec<String>>,
    ) -> Result<Self> {
        let excluded = compile::expand(base, &expand(&cc.excluded)?)?;
        let mut files = compile::expand(base, &expand(&cc.files)?)?;
        files.retain(|file| !is_under_any(file, &excluded));
        let mut file_flags: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
        for rule in &cc.file_flags {
            let named = compile::expand(base, &expand(std::slice::from_ref(&rule.pattern))?)?;
            for file in &files {
                if is_under_any(file, &named) {
                    let flags = file_flags.entry(file.clone()).or_default();
                    flags.append(&mut expand(&rule.flags)?);
                }
            }
        }
        Ok(Self { files, file_flags })
    }
}

fn is_under_any(file: &Path, paths: &[PathBuf]) -> bool {
    paths.iter().any(|path| file.starts_with(path))
}
