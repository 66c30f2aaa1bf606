//! This module applies what a patch does to one file: it creates, changes, moves or deletes it.

use super::patcher::{FileContent, Patcher};
use super::split::FileDiff;
use super::{binary, hunks};
use crate::error::{Result, bail};
use diffy::binary::BinaryPatch;
use diffy::patch_set::{FileMode, FileOperation, FilePatch, PatchKind};
use std::path::{Path, PathBuf};

/// One file's diff, with what diffy has read from it.
pub(super) struct FileChange<'a> {
    pub(super) diff: &'a FileDiff<'a>,
    pub(super) parsed: FilePatch<'a, [u8]>,
}

impl FileChange<'_> {
    pub(super) fn is_git_deletion(&self) -> bool {
        self.diff.is_git && self.parsed.operation().is_delete()
    }

    /// Applies the change, and says whether the file differs afterwards. For a rename or a copy,
    /// `original` is the content to start from.
    pub(super) fn apply(
        &self,
        patcher: &mut Patcher,
        original: Option<FileContent>,
    ) -> Result<bool> {
        let path = self.path(patcher)?;
        let name = patcher.shown(&path);
        let creates = self.creates(&path);
        let before = if creates {
            if is_occupied(&path)? {
                bail!(
                    Patch,
                    "it creates {name}, which exists; is the patch already applied?"
                );
            }
            original.unwrap_or_default()
        } else {
            patcher.read_existing(&path)?
        };
        if before.is_link && !self.diff.is_git {
            bail!(Patch, "{name} is a link; patch the file that it leads to");
        }
        let bytes = self.patched_bytes(&before.bytes, &name)?;

        let is_deletion = self.parsed.operation().is_delete();
        if is_deletion && !bytes.is_empty() {
            bail!(
                Patch,
                "it deletes {name}, which holds more than the patch expects"
            );
        }
        if is_deletion || (self.diff.new_is_absent && bytes.is_empty()) {
            patcher.remove(&path)?;
            return Ok(true);
        }

        let mut after = FileContent { bytes, ..before };
        if let Some(mode) = self.parsed.new_mode() {
            if *mode == FileMode::Gitlink {
                bail!(
                    Patch,
                    "it changes the submodule {name}; pin another commit instead"
                );
            }
            after.is_link = *mode == FileMode::Symlink;
            after.is_executable = *mode == FileMode::Executable;
        }
        patcher.write(&path, &after)?;
        Ok(creates || after != before)
    }

    /// The file that is written or deleted.
    fn path(&self, patcher: &Patcher) -> Result<PathBuf> {
        match self.parsed.operation() {
            FileOperation::Create(name) | FileOperation::Delete(name) => patcher.path(name),
            FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => {
                patcher.unprefixed_path(to)
            }
            FileOperation::Modify { original, modified } => {
                // The tree may have only one of the two names, as after `diff -u x.c x.c.new`.
                let new = patcher.path(modified)?;
                match patcher.path(original) {
                    Ok(old) if old.is_file() && !new.exists() => Ok(old),
                    _ => Ok(new),
                }
            }
        }
    }

    /// Whether the change makes a new file at `path`.
    fn creates(&self, path: &Path) -> bool {
        match self.parsed.operation() {
            FileOperation::Delete(_) => false,
            // `diff -N` writes a new file as a change to an empty one.
            FileOperation::Modify { .. } => {
                !self.diff.is_git
                    && self.starts_from_nothing()
                    && (self.diff.old_is_absent || !path.exists())
            }
            _ => true,
        }
    }

    /// Whether the only hunk starts with `@@ -0,0`.
    fn starts_from_nothing(&self) -> bool {
        match self.parsed.patch().as_text().map(|text| text.hunks()) {
            Some([hunk]) => hunk.old_range().is_empty() && hunk.old_range().start() == 0,
            _ => false,
        }
    }

    /// What the change makes of the bytes `before` of the file `name`.
    fn patched_bytes(&self, before: &[u8], name: &str) -> Result<Vec<u8>> {
        match self.parsed.patch() {
            PatchKind::Text(text) => hunks::apply(before, text.hunks())
                .map_err(|error| error.context(format!("{name}:"))),
            PatchKind::Binary(BinaryPatch::Marker) => bail!(
                Patch,
                "it lacks the content of {name}; make it with `git diff --binary`"
            ),
            PatchKind::Binary(BinaryPatch::Full { forward, reverse }) => {
                const WRONG_FILE: &str = "is not the binary file that the patch was made from";
                let Some(after) = binary::apply(forward, before) else {
                    bail!(Patch, "{name} {WRONG_FILE}, or the patch is damaged");
                };
                // A literal block would replace any content. The reverse block shows which content
                // the patch was made from.
                if binary::apply(reverse, &after).is_some_and(|original| original != before) {
                    bail!(Patch, "{name} {WRONG_FILE}");
                }
                Ok(after)
            }
        }
    }
}

/// Whether a new file at `path` would replace anything but an empty file.
fn is_occupied(path: &Path) -> Result<bool> {
    Ok(match FileContent::read(path)? {
        Some(content) => !content.bytes.is_empty(),
        None => path.is_dir(),
    })
}
