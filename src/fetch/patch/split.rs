//! Cutting a patch file into one diff for each file.
//!
//! diffy reads either git diffs or plain ones, and passes over whatever else it meets. Real patches
//! mix both with prose, and no hunk may be lost unnoticed, so the cuts are made here.

use crate::error::{Result, bail, error};
use std::borrow::Cow;

pub(super) struct FileDiff<'a> {
    pub(super) text: &'a [u8],
    pub(super) line: usize,
    pub(super) is_git: bool,
    /// Which mail of a series it is in.
    pub(super) commit: usize,
    /// `diff -N` dates a missing file at the epoch.
    pub(super) old_is_absent: bool,
    pub(super) new_is_absent: bool,
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// Undoes what editors, shells and checkouts do to a patch.
pub(super) fn normalise(patch: &[u8]) -> Cow<'_, [u8]> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = patch[2..]
            .chunks_exact(2)
            .map(|pair| unit([pair[0], pair[1]]))
            .collect();
        Cow::Owned(String::from_utf16_lossy(&units).into_bytes())
    };
    let mut patch = match patch {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => Cow::Borrowed(rest),
        _ => Cow::Borrowed(patch),
    };
    // In a diff of a CRLF file only the content has CRs. If the headers do, the patch was converted.
    let first_header =
        lines(&patch).find(|line| line.starts_with(b"+++ ") || line.starts_with(b"diff --git "));
    if first_header.is_some_and(|line| line.ends_with(b"\r\n")) {
        let unix = lines(&patch).flat_map(|line| match line.strip_suffix(b"\r\n") {
            Some(text) => [text, b"\n"],
            None => [line, b""],
        });
        patch = Cow::Owned(unix.collect::<Vec<&[u8]>>().concat());
    }
    if !patch.ends_with(b"\n") {
        patch.to_mut().push(b'\n');
    }
    patch
}

pub(super) fn sections(patch: &[u8]) -> Result<Vec<FileDiff<'_>>> {
    const GIT_HEADERS: &[&str] = &[
        "old mode ",
        "new mode ",
        "deleted file ",
        "new file ",
        "copy ",
        "rename ",
        "similarity ",
        "dissimilarity ",
        "index ",
        "Binary files ",
    ];
    let lines: Vec<&[u8]> = lines(patch).collect();
    let starts = |at: usize, text: &str| {
        lines
            .get(at)
            .is_some_and(|line| line.starts_with(text.as_bytes()))
    };
    let has_names =
        |at: usize| starts(at, "--- ") && starts(at + 1, "+++ ") && starts(at + 2, "@@ -");
    let (mut sections, mut at, mut offset, mut commit) = (Vec::new(), 0, 0, 0);
    while at < lines.len() {
        let (first, is_git) = (at, starts(at, "diff --git "));
        let (mut old_is_absent, mut new_is_absent) = (false, false);
        if is_git {
            at += 1;
            while GIT_HEADERS.iter().any(|header| starts(at, header)) {
                at += 1;
            }
        }
        if is_git && starts(at, "GIT binary patch") {
            at += 1;
            while starts(at, "literal ") || starts(at, "delta ") {
                at += lines[at..]
                    .iter()
                    .position(|line| *line == b"\n")
                    .map_or(lines.len() - at, |blank| blank + 1);
            }
        } else if has_names(at) {
            (old_is_absent, new_is_absent) = (is_at_epoch(lines[at]), is_at_epoch(lines[at + 1]));
            at += 2;
            while starts(at, "@@ -") {
                at = end_of_hunk(&lines, at)?;
            }
        } else if starts(at, "@@ -") {
            bail!(
                Patch,
                "the hunk at line {} of the patch belongs to no file; the hunk before it may have the wrong length",
                at + 1
            );
        } else if starts(at, "Binary files ") && lines[at].ends_with(b" differ\n") {
            bail!(
                Patch,
                "line {} of the patch lacks a binary file's content; make it with `git diff --binary`",
                at + 1
            );
        } else if starts(at, "***************") && starts(at + 1, "*** ") {
            bail!(
                Patch,
                "line {} of the patch is a context diff; make it with `diff -u`",
                at + 1
            );
        }
        let is_diff = at > first;
        at = at.max(first + 1);
        let length: usize = lines[first..at].iter().map(|line| line.len()).sum();
        if is_diff {
            sections.push(FileDiff {
                text: &patch[offset..offset + length],
                line: first + 1,
                is_git,
                commit,
                old_is_absent,
                new_is_absent,
            });
        } else {
            commit += 1;
        }
        offset += length;
    }
    Ok(sections)
}

fn is_at_epoch(header: &[u8]) -> bool {
    let date = header
        .splitn(2, |byte| *byte == b'\t')
        .nth(1)
        .map(String::from_utf8_lossy)
        .unwrap_or_default();
    date.starts_with("1970-01-01")
        || date.starts_with("1969-12-31")
        || date.starts_with("Thu Jan  1 00:00:00 1970")
}

/// The line after the hunk whose header is at `header`.
fn end_of_hunk(lines: &[&[u8]], header: usize) -> Result<usize> {
    let wrong = || {
        error!(
            Patch,
            "the hunk at line {} of the patch does not have the length that its @@ line gives",
            header + 1
        )
    };
    let text = String::from_utf8_lossy(lines[header]);
    let mut lengths = text.split(' ').skip(1).map(|range| {
        range
            .split_once(',')
            .map_or(Some(1), |(_, length)| length.parse::<usize>().ok())
    });
    let (mut old, mut new) = (
        lengths.next().flatten().ok_or_else(wrong)?,
        lengths.next().flatten().ok_or_else(wrong)?,
    );
    let mut at = header + 1;
    while old > 0 || new > 0 || lines.get(at).is_some_and(|line| line.starts_with(b"\\")) {
        let (from_old, from_new) = match lines.get(at).ok_or_else(wrong)?[0] {
            // Editors strip the space from an empty line of context.
            b' ' | b'\n' => (1, 1),
            b'-' => (1, 0),
            b'+' => (0, 1),
            b'\\' => (0, 0),
            _ => return Err(wrong()),
        };
        (old, new) = (
            old.checked_sub(from_old).ok_or_else(wrong)?,
            new.checked_sub(from_new).ok_or_else(wrong)?,
        );
        at += 1;
    }
    // A line that was added by hand, without correcting the header, must not be dropped as prose.
    let is_stray = |line: &&[u8]| {
        (line.starts_with(b"+") || line.starts_with(b"-")) && !line.starts_with(b"--")
    };
    if lines.get(at).is_some_and(is_stray) {
        Err(wrong())
    } else {
        Ok(at)
    }
}
