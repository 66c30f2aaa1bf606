//! This module applies patches. A hunk may have moved, but its context must match exactly.

mod binary;
mod change;
mod hunks;
mod patcher;
mod split;

use crate::digest::parse_sha256;
use crate::error::{Result, bail};
use crate::host::{cargo, fs, hash, watches};
use crate::recipe::{Patch, PatchFile};
use change::FileChange;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use patcher::Patcher;
use split::FileDiff;
use std::path::Path;

/// Two patches make the same change if they have one of these hashes in common. A patch that cannot
/// be read has none.
pub(crate) fn fingerprints(patch: &Patch) -> Vec<String> {
    match &patch.file {
        PatchFile::Download(archive) => match parse_sha256(&archive.sha256) {
            Ok(sha256) => vec![sha256],
            Err(_) => Vec::new(),
        },
        PatchFile::Local(path) => {
            let path = cargo::in_crate(path);
            watches::watch_path(&path);
            match fs::read(&path) {
                Ok(bytes) => vec![hash::of_bytes(&bytes), hash::of_bytes(visible_text(&bytes))],
                Err(_) => Vec::new(),
            }
        }
    }
}

/// A patch without what pasting it or checking it out may change: its encoding, its empty lines and
/// the space at the ends of its lines.
fn visible_text(patch: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for line in split::lines(&split::normalise(patch)) {
        let line = line.trim_ascii_end();
        if !line.is_empty() {
            text.extend_from_slice(line);
            text.push(b'\n');
        }
    }
    text.pop();
    text
}

/// Applies every file's changes in `patch` to the tree at `root`, or none of them.
pub(super) fn apply(patch: &[u8], strip: usize, root: &Path) -> Result<()> {
    let mut patcher = Patcher::new(root, strip)?;
    let outcome = apply_all(&split::normalise(patch), &mut patcher);
    if outcome.is_err() {
        patcher.undo()?;
    }
    outcome
}

fn apply_all(patch: &[u8], patcher: &mut Patcher) -> Result<()> {
    let diffs = split::file_diffs(patch)?;
    let changes = parse(&diffs)?;
    let mut has_changed = false;
    for commit in changes.chunk_by(|a, b| a.diff.commit == b.diff.commit) {
        has_changed |= apply_commit(commit, patcher)?;
    }
    if !has_changed {
        bail!(
            Patch,
            "it changes nothing; it must be a unified diff (`diff -u` or `git diff`) with at \
             least one change"
        );
    }
    Ok(())
}

fn parse<'a>(diffs: &'a [FileDiff<'a>]) -> Result<Vec<FileChange<'a>>> {
    let mut changes = Vec::new();
    for diff in diffs {
        let options = if diff.is_git {
            ParseOptions::gitdiff()
        } else {
            ParseOptions::unidiff()
        };
        for parsed in PatchSet::parse_bytes(diff.text, options) {
            match parsed {
                Ok(parsed) => changes.push(FileChange { diff, parsed }),
                Err(cause) => bail!(Patch, "cannot read the diff at line {}: {cause}", diff.line),
            }
        }
    }
    Ok(changes)
}

/// Applies the changes of one commit, and says whether any file has changed.
fn apply_commit(changes: &[FileChange<'_>], patcher: &mut Patcher) -> Result<bool> {
    // Renames and copies refer to the tree as it was before the commit.
    let mut originals = Vec::new();
    for change in changes {
        originals.push(match change.parsed.operation() {
            FileOperation::Rename { from, .. } | FileOperation::Copy { from, .. } => {
                Some(patcher.read_existing(&patcher.unprefixed_path(from)?)?)
            }
            _ => None,
        });
    }
    // Removals come first, because a file may make way for a directory of its name, or the reverse.
    for change in changes {
        if let FileOperation::Rename { from, .. } = change.parsed.operation() {
            patcher.remove(&patcher.unprefixed_path(from)?)?;
        }
    }
    let mut has_changed = false;
    for change in changes {
        if change.is_git_deletion() {
            has_changed |= change.apply(patcher, None)?;
        }
    }
    for (change, original) in changes.iter().zip(originals) {
        if !change.is_git_deletion() {
            has_changed |= change.apply(patcher, original)?;
        }
    }
    Ok(has_changed)
}
