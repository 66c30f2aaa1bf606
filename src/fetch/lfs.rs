//! Git LFS. A commit holds only pointers to such files, and sysforge does not fetch what they stand for.

use crate::error::{Result, error};
use crate::host::tree::{self, EntryKind, Scope};
use crate::host::{binary, directives, paths};
use std::path::{Path, PathBuf};

const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";

const ADVICE: &str = "sysforge does not fetch their content. Pin a release archive that holds it, or run \
                      `git lfs pull` in a checkout and use that directory as the source.";

/// The names of the pointers in a tree.
#[derive(Default)]
pub(crate) struct Pointers(Vec<String>);

impl Pointers {
    pub(super) fn in_tree(root: &Path) -> Result<Self> {
        let mut names = Vec::new();
        tree::walk(root, Scope::All, &mut |path, name, kind| {
            // The format allows no longer pointer.
            let is_short = matches!(kind, EntryKind::File)
                && path.metadata().is_ok_and(|found| found.len() < 1024);
            if is_short && binary::start_of(path, POINTER_START.len() as u64)? == POINTER_START {
                names.push(paths::text(name));
            }
            Ok(())
        })?;
        Ok(Self(names))
    }

    fn shown(&self) -> String {
        let more = if self.0.len() > 3 {
            format!(" and {} more", self.0.len() - 3)
        } else {
            String::new()
        };
        format!("{}{more}", self.0[..self.0.len().min(3)].join(", "))
    }

    /// The outcome of building a source with these pointers. One that reached `prefix` makes it a failure.
    pub(crate) fn judge<T>(&self, outcome: Result<T>, prefix: Option<PathBuf>) -> Result<T> {
        if self.0.is_empty() {
            return outcome;
        }
        let remark = format!(
            "The source has Git LFS pointers in place of {}. {ADVICE}",
            self.shown()
        );
        let built = outcome.map_err(|error| error.followed_by(&remark))?;
        let installed = prefix.map_or(Ok(Self::default()), |prefix| Self::in_tree(&prefix))?;
        if !installed.0.is_empty() {
            return Err(error!(
                Fetch,
                "it installs Git LFS pointers in place of {}. {ADVICE}",
                installed.shown()
            ));
        }
        directives::warn(remark);
        Ok(built)
    }
}
