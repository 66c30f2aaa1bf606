//! This module finds Git LFS pointers. A commit holds such a pointer in place of a large file, and
//! sysforge does not fetch the file, so the user must hear of it.

use crate::error::{Result, bail};
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{binary, directives, paths};
use std::path::{Path, PathBuf};

const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";

/// The format requires a pointer to be shorter than this.
const POINTER_SIZE_LIMIT: u64 = 1024;

const ADVICE: &str = "sysforge does not fetch their content. Pin a release archive that holds it, \
                      or run `git lfs pull` in a checkout and use that directory as the source.";

/// The names of the pointers in a tree.
#[derive(Default)]
pub(crate) struct LfsPointers(Vec<String>);

impl LfsPointers {
    pub(super) fn in_tree(root: &Path) -> Result<Self> {
        let mut names = Vec::new();
        tree::walk(root, Scope::All, &mut |path, name, kind| {
            if matches!(kind, EntryKind::File) && is_pointer(path)? {
                names.push(paths::text(name));
            }
            Ok(())
        })?;
        Ok(Self(names))
    }

    /// Amends the outcome of building a source that has these pointers. A failed build names them
    /// as a likely cause. A build that has installed one in `prefix` fails, and any other warns.
    pub(crate) fn amend<T>(&self, outcome: Result<T>, prefix: Option<PathBuf>) -> Result<T> {
        if self.0.is_empty() {
            return outcome;
        }
        let built = outcome.map_err(|error| error.followed_by(self.remark()))?;
        if let Some(prefix) = prefix {
            check_none_installed(&prefix)?;
        }
        directives::warn(self.remark());
        Ok(built)
    }

    fn remark(&self) -> String {
        let names = self.first_names();
        format!("The source has Git LFS pointers in place of {names}. {ADVICE}")
    }

    fn first_names(&self) -> String {
        const SHOWN: usize = 3;
        if self.0.len() <= SHOWN {
            return self.0.join(", ");
        }
        let others = self.0.len() - SHOWN;
        format!("{} and {others} more", self.0[..SHOWN].join(", "))
    }
}

fn is_pointer(path: &Path) -> Result<bool> {
    match path.metadata() {
        Ok(metadata) if metadata.len() < POINTER_SIZE_LIMIT => {
            Ok(binary::start_of(path, POINTER_START.len() as u64)? == POINTER_START)
        }
        _ => Ok(false),
    }
}

fn check_none_installed(prefix: &Path) -> Result<()> {
    let installed = LfsPointers::in_tree(prefix)?;
    if !installed.0.is_empty() {
        let names = installed.first_names();
        bail!(
            Fetch,
            "it installs Git LFS pointers in place of {names}. {ADVICE}"
        );
    }
    Ok(())
}
