//! Applying patches: exact context, offsets allowed, no guessing.

mod binary;
mod hunks;
mod split;

use crate::error::{At, Result, bail, error};
use crate::host::{cargo, fs, hash, watches};
use crate::recipe::{Patch, PatchFile};
use diffy::binary::BinaryPatch;
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchKind, PatchSet};
use split::FileDiff;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The hashes by which two patches are known to be one: of the bytes, and of the text apart from
/// what pasting it or checking it out changes. A patch that cannot be read has none.
pub(crate) fn fingerprints(patch: &Patch) -> Vec<String> {
    match &patch.file {
        PatchFile::Download(archive) => crate::digest::parse_sha256(&archive.sha256)
            .into_iter()
            .collect(),
        PatchFile::Local(path) => {
            let path = cargo::in_crate(path);
            watches::watch_path(&path);
            let Ok(bytes) = fs::read(&path) else {
                return Vec::new();
            };
            let text = split::normalise(&bytes);
            let lines = text
                .split(|byte| *byte == b'\n')
                .map(<[u8]>::trim_ascii_end);
            let visible: Vec<&[u8]> = lines.filter(|line| !line.is_empty()).collect();
            vec![hash::of_bytes(&bytes), hash::of_bytes(visible.join(&b'\n'))]
        }
    }
}

/// Applies every file's changes in `patch` to the tree at `root`, or none of them.
pub(super) fn apply(patch: &[u8], strip: usize, root: &Path) -> Result<()> {
    let root = crate::host::paths::real(root).at("read", root)?;
    let tree = Patcher {
        root,
        strip,
        now: SystemTime::now(),
        earlier: RefCell::default(),
    };
    let outcome = apply_to(&tree, &split::normalise(patch));
    if outcome.is_err() {
        for (path, content) in tree.earlier.take().into_iter().rev() {
            match content {
                Some(content) => tree.write(&path, &content)?,
                None => tree.remove(&path)?,
            }
        }
    }
    outcome
}

fn apply_to(tree: &Patcher, patch: &[u8]) -> Result<()> {
    let sections = split::sections(patch)?;
    let mut changes = Vec::new();
    for section in &sections {
        let options = if section.is_git {
            ParseOptions::gitdiff()
        } else {
            ParseOptions::unidiff()
        };
        for file in PatchSet::parse_bytes(section.text, options) {
            changes.push((
                section,
                file.map_err(|cause| {
                    error!(
                        Patch,
                        "cannot read the diff at line {}: {cause}", section.line
                    )
                })?,
            ));
        }
    }
    let mut changed = false;
    // Within one git diff, renames and copies refer to the tree as it was before any of it.
    for commit in changes.chunk_by(|(a, _), (b, _)| a.commit == b.commit) {
        let mut originals = Vec::new();
        for (_, file) in commit {
            originals.push(match file.operation() {
                FileOperation::Rename { from, .. } | FileOperation::Copy { from, .. } => {
                    Some(tree.read_existing(&tree.git_path(from)?)?)
                }
                _ => None,
            });
        }
        // A file may make way for a directory of the same name, or the reverse.
        let (deletions, others): (Vec<usize>, Vec<usize>) = (0..commit.len())
            .partition(|&at| commit[at].0.is_git && commit[at].1.operation().is_delete());
        for (_, file) in commit {
            if let FileOperation::Rename { from, .. } = file.operation() {
                tree.remove(&tree.git_path(from)?)?;
            }
        }
        for at in deletions.into_iter().chain(others) {
            changed |= tree.change(commit[at].0, &commit[at].1, originals[at].take())?;
        }
    }
    if !changed {
        bail!(
            Patch,
            "it changes nothing; it must be a unified diff (`diff -u` or `git diff`) with at least one change"
        );
    }
    Ok(())
}

struct Patcher {
    root: PathBuf,
    strip: usize,
    /// One time for all patched files, so that make takes none for older than another.
    now: SystemTime,
    /// What each file held before it was written or removed, in order.
    earlier: RefCell<Vec<(PathBuf, Option<Content>)>>,
}

#[derive(Clone, Default, PartialEq)]
struct Content {
    /// For a link, its target.
    bytes: Vec<u8>,
    is_link: bool,
    is_executable: bool,
}

impl Patcher {
    fn path(&self, name: &[u8], strip: usize) -> Result<PathBuf> {
        let shown = String::from_utf8_lossy(name);
        let mut rest = name;
        for _ in 0..strip {
            let Some(slash) = rest.iter().position(|byte| *byte == b'/') else {
                bail!(
                    Patch,
                    "{shown} has no directory to strip; use `Patch::strip(0)`, or make the patch with `git diff`"
                );
            };
            rest = &rest[slash..];
            rest = &rest[rest.iter().take_while(|byte| **byte == b'/').count()..];
        }
        let path = fs::below(&fs::path_from_bytes(rest))
            .filter(|path| path.file_name().is_some())
            .map(|path| self.root.join(path));
        path.filter(|path| fs::lands_inside(&self.root, path))
            .ok_or_else(|| error!(Patch, "{shown} is outside the source tree"))
    }

    /// The names after `rename from` and the like have no `a/`.
    fn git_path(&self, name: &[u8]) -> Result<PathBuf> {
        self.path(name, self.strip.saturating_sub(1))
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.root)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    fn read(&self, path: &Path) -> Result<Option<Content>> {
        if let Ok(target) = path.read_link() {
            return Ok(Some(Content {
                bytes: target.into_os_string().into_encoded_bytes(),
                is_link: true,
                is_executable: false,
            }));
        }
        let content = || {
            Ok(Content {
                bytes: fs::read(path)?,
                is_link: false,
                is_executable: fs::is_executable(path),
            })
        };
        path.is_file().then(content).transpose()
    }

    fn read_existing(&self, path: &Path) -> Result<Content> {
        let missing = || {
            error!(
                Patch,
                "there is no {} to change; check the version and the strip level ({})",
                self.shown(path),
                self.strip
            )
        };
        self.read(path)?.ok_or_else(missing)
    }

    fn remember(&self, path: &Path) -> Result<()> {
        self.earlier
            .borrow_mut()
            .push((path.to_owned(), self.read(path)?));
        Ok(())
    }

    /// Removes a file, and the directories that this leaves empty.
    fn remove(&self, path: &Path) -> Result<()> {
        self.remember(path)?;
        fs::remove(path)?;
        let mut parents = path.ancestors().skip(1).take_while(|dir| *dir != self.root);
        while parents
            .next()
            .is_some_and(|dir| std::fs::remove_dir(dir).is_ok())
        {}
        Ok(())
    }

    /// Applies one file's change, and says whether anything changed.
    fn change(
        &self,
        section: &FileDiff<'_>,
        file: &FilePatch<'_, [u8]>,
        moved: Option<Content>,
    ) -> Result<bool> {
        let hunks = file
            .patch()
            .as_text()
            .map_or(&[][..], |patch| patch.hunks());
        let from_nothing =
            matches!(hunks, [hunk] if hunk.old_range().is_empty() && hunk.old_range().start() == 0);
        let (path, creates) = match file.operation() {
            FileOperation::Create(name) => (self.path(name, self.strip)?, true),
            FileOperation::Delete(name) => (self.path(name, self.strip)?, false),
            FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => {
                (self.git_path(to)?, true)
            }
            FileOperation::Modify { original, modified } => {
                // `diff -u a/x.c.orig a/x.c` names a file that the tree does not have.
                let new = self.path(modified, self.strip)?;
                let old = self
                    .path(original, self.strip)
                    .ok()
                    .filter(|old| old.is_file() && !new.exists());
                let path = old.unwrap_or(new);
                let creates =
                    !section.is_git && from_nothing && (section.old_is_absent || !path.exists());
                (path, creates)
            }
        };
        let name = self.shown(&path);
        if creates
            && (path.is_dir()
                || self
                    .read(&path)?
                    .is_some_and(|content| !content.bytes.is_empty()))
        {
            bail!(
                Patch,
                "it creates {name}, which exists; is the patch already applied?"
            );
        }
        let before = if creates {
            moved.unwrap_or_default()
        } else {
            self.read_existing(&path)?
        };
        if before.is_link && !section.is_git {
            bail!(Patch, "{name} is a link; patch the file that it leads to");
        }
        let mut after = before.clone();
        after.bytes = match file.patch() {
            PatchKind::Text(_) => hunks::apply(&before.bytes, hunks)
                .map_err(|error| error.context(format!("{name}:")))?,
            PatchKind::Binary(BinaryPatch::Marker) => {
                bail!(
                    Patch,
                    "it lacks the content of {name}; make it with `git diff --binary`"
                )
            }
            PatchKind::Binary(BinaryPatch::Full { forward, reverse }) => {
                let Some(patched) = binary::apply(forward, &before.bytes) else {
                    bail!(
                        Patch,
                        "{name} is not the binary file that the patch was made from, or the patch is damaged"
                    );
                };
                // A literal hunk would replace any content, so the way back must lead to what is there.
                if binary::apply(reverse, &patched).is_some_and(|original| original != before.bytes)
                {
                    bail!(
                        Patch,
                        "{name} is not the binary file that the patch was made from"
                    );
                }
                patched
            }
        };
        if file.operation().is_delete() || (section.new_is_absent && after.bytes.is_empty()) {
            if !after.bytes.is_empty() {
                bail!(
                    Patch,
                    "it deletes {name}, which holds more than the patch expects"
                );
            }
            return self.remove(&path).map(|()| true);
        }
        match file.new_mode() {
            Some(FileMode::Gitlink) => bail!(
                Patch,
                "it changes the submodule {name}; pin another commit instead"
            ),
            Some(mode) => {
                (after.is_link, after.is_executable) =
                    (*mode == FileMode::Symlink, *mode == FileMode::Executable)
            }
            None => {}
        }
        self.write(&path, &after)?;
        Ok(creates || after != before)
    }

    fn write(&self, path: &Path, content: &Content) -> Result<()> {
        self.remember(path)?;
        let target = fs::path_from_bytes(&content.bytes);
        // Where a link would be a copy, one that may leave the tree becomes a file that names its target, as in git.
        if content.is_link && (fs::HAS_LINKS || fs::below(&target).is_some()) {
            return fs::symlink(&target, path);
        }
        fs::remove(path)?;
        fs::write(path, &content.bytes)?;
        fs::set_executable(path, content.is_executable)?;
        fs::set_modified(path, self.now)
    }
}
