//! This module cuts a patch into one diff for each file.
//!
//! diffy reads either git diffs or plain ones, and passes over whatever else it meets. Real patches
//! mix both with prose, and no hunk may be lost unnoticed, so the cuts are made here.

use crate::error::{Result, bail};

/// How the lines start that git writes between `diff --git` and the changes.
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

/// The part of a patch that is about one file.
pub(super) struct FileDiff<'a> {
    pub(super) text: &'a [u8],
    /// The number of its first line in the patch.
    pub(super) line: usize,
    pub(super) is_git: bool,
    /// Diffs with no prose between them have the same number here, and count as one commit.
    pub(super) commit: usize,
    /// Whether the old file is dated 1970, which is how `diff -N` marks a missing file.
    pub(super) old_is_absent: bool,
    /// The same for the new file.
    pub(super) new_is_absent: bool,
}

/// The lines of `text`, each with its line ending.
pub(super) fn lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        lines.push(line);
    }
    lines
}

/// Undoes what editors, shells and checkouts do to a patch: they change its encoding, add a byte
/// order mark, turn LF into CRLF, or drop its last newline.
pub(super) fn normalise(patch: &[u8]) -> Vec<u8> {
    let mut patch = match patch {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => rest.to_vec(),
        _ => patch.to_vec(),
    };
    if was_converted_to_crlf(&patch) {
        patch = crlf_to_lf(&patch);
    }
    if !patch.ends_with(b"\n") {
        patch.push(b'\n');
    }
    patch
}

fn from_utf16(bytes: &[u8], to_unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let mut units = Vec::new();
    for pair in bytes.as_chunks().0 {
        units.push(to_unit(*pair));
    }
    String::from_utf16_lossy(&units).into_bytes()
}

/// In a diff of a CRLF file, only the content has CRs. So the first header tells.
fn was_converted_to_crlf(patch: &[u8]) -> bool {
    for line in lines(patch) {
        if line.starts_with(b"+++ ") || line.starts_with(b"diff --git ") {
            return line.ends_with(b"\r\n");
        }
    }
    false
}

fn crlf_to_lf(text: &[u8]) -> Vec<u8> {
    let mut converted = Vec::new();
    for line in lines(text) {
        match line.strip_suffix(b"\r\n") {
            Some(content) => {
                converted.extend_from_slice(content);
                converted.push(b'\n');
            }
            None => converted.extend_from_slice(line),
        }
    }
    converted
}

/// Finds the diffs in a normalised patch, and passes over the prose around them.
pub(super) fn file_diffs(patch: &[u8]) -> Result<Vec<FileDiff<'_>>> {
    let mut reader = PatchReader {
        lines: lines(patch),
        index: 0,
        rest: patch,
    };
    let mut diffs = Vec::new();
    let mut commit = 0;
    while !reader.rest.is_empty() {
        match reader.read_diff(commit)? {
            Some(diff) => diffs.push(diff),
            None => {
                reader.advance();
                commit += 1;
            }
        }
    }
    Ok(diffs)
}

/// A position in a patch, which moves forward by whole lines.
struct PatchReader<'a> {
    lines: Vec<&'a [u8]>,
    /// The index of the current line.
    index: usize,
    /// The patch from the current line on.
    rest: &'a [u8],
}

impl<'a> PatchReader<'a> {
    /// The line that is `ahead` lines after the current one. Past the end, it is empty.
    fn peek(&self, ahead: usize) -> &'a [u8] {
        self.lines.get(self.index + ahead).unwrap_or(&&[][..])
    }

    fn is_at(&self, start: &str) -> bool {
        self.peek(0).starts_with(start.as_bytes())
    }

    /// Returns the current line, and moves to the next.
    fn advance(&mut self) -> &'a [u8] {
        let line = self.peek(0);
        self.rest = &self.rest[line.len()..];
        self.index += 1;
        line
    }

    /// Reads the diff that starts at the current line. If that line is prose, nothing is read.
    fn read_diff(&mut self, commit: usize) -> Result<Option<FileDiff<'a>>> {
        let mut diff = FileDiff {
            text: self.rest,
            line: self.index + 1,
            is_git: self.is_at("diff --git "),
            commit,
            old_is_absent: false,
            new_is_absent: false,
        };
        if diff.is_git {
            self.advance();
            while GIT_HEADERS.iter().any(|header| self.is_at(header)) {
                self.advance();
            }
        }
        if diff.is_git && self.is_at("GIT binary patch") {
            self.advance();
            self.skip_binary_blocks();
        } else if self.is_at("--- ")
            && self.peek(1).starts_with(b"+++ ")
            && self.peek(2).starts_with(b"@@ -")
        {
            diff.old_is_absent = is_dated_1970(self.advance());
            diff.new_is_absent = is_dated_1970(self.advance());
            while self.is_at("@@ -") {
                self.skip_hunk()?;
            }
        } else {
            self.check_is_no_change()?;
            if !diff.is_git {
                return Ok(None);
            }
        }
        diff.text = &diff.text[..diff.text.len() - self.rest.len()];
        Ok(Some(diff))
    }

    /// Fails if the current line starts a change that would be lost if it were taken for prose.
    fn check_is_no_change(&self) -> Result<()> {
        let line = self.index + 1;
        if self.is_at("@@ -") {
            bail!(
                Patch,
                "the hunk at line {line} of the patch belongs to no file; the hunk before it may \
                 have the wrong length"
            );
        }
        if self.is_at("Binary files ") && self.peek(0).ends_with(b" differ\n") {
            bail!(
                Patch,
                "line {line} of the patch lacks a binary file's content; make it with \
                 `git diff --binary`"
            );
        }
        if self.is_at("***************") && self.peek(1).starts_with(b"*** ") {
            bail!(
                Patch,
                "line {line} of the patch is a context diff; make it with `diff -u`"
            );
        }
        Ok(())
    }

    /// Each block ends with an empty line.
    fn skip_binary_blocks(&mut self) {
        while self.is_at("literal ") || self.is_at("delta ") {
            while !self.rest.is_empty() && self.advance() != b"\n" {}
        }
    }

    fn skip_hunk(&mut self) -> Result<()> {
        let line = self.index + 1;
        // A line that was added by hand, without correcting the header, must not pass for prose.
        // `--` starts the next file's name, or the signature of a mail.
        if self.skip_stated_lines().is_none()
            || self.is_at("+")
            || (self.is_at("-") && !self.is_at("--"))
        {
            bail!(
                Patch,
                "the hunk at line {line} of the patch does not have the length that its @@ line \
                 gives"
            );
        }
        Ok(())
    }

    /// Skips a hunk's header and as many lines as it states. `None` if those lines are not there.
    fn skip_stated_lines(&mut self) -> Option<()> {
        let header = String::from_utf8_lossy(self.advance());
        let mut ranges = header.strip_prefix("@@ ")?.split(' ');
        let mut old = range_length(ranges.next()?)?;
        let mut new = range_length(ranges.next()?)?;
        while old > 0 || new > 0 || self.is_at("\\") {
            match self.advance().first()? {
                // Editors strip the space from an empty line of context.
                b' ' | b'\n' => {
                    old = old.checked_sub(1)?;
                    new = new.checked_sub(1)?;
                }
                b'-' => old = old.checked_sub(1)?,
                b'+' => new = new.checked_sub(1)?,
                // This is `\ No newline at end of file`.
                b'\\' => {}
                _ => return None,
            }
        }
        Some(())
    }
}

/// A range is `START,LENGTH`, or only `START` for one line.
fn range_length(range: &str) -> Option<usize> {
    match range.split_once(',') {
        Some((_, length)) => length.parse().ok(),
        None => Some(1),
    }
}

/// Whether a `---` or `+++` line dates its file at the start of 1970, in any time zone.
fn is_dated_1970(header: &[u8]) -> bool {
    let header = String::from_utf8_lossy(header);
    let (_, date) = header.split_once('\t').unwrap_or_default();
    date.starts_with("1970-01-01")
        || date.starts_with("1969-12-31")
        || date.starts_with("Thu Jan  1 00:00:00 1970")
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFFS: &[&str] = &[
        "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n\n--- y\n+++ z\n@@ -9 +9 @@\n-a\n+b\n\\ No newline\n",
        "diff --git a/x b/x\nindex 1..2 100644\n--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+@@ -1 +1 @@\n",
        "diff --git a/x b/y\nrename from x\nrename to y\n\n",
        "diff --git a/x b/x\nGIT binary patch\nliteral 0\nHcmV?d00001\n\n",
    ];

    #[test]
    fn every_diff_is_found_among_prose_and_a_cut_patch_causes_no_panic() {
        let mut rng = testkit::Rng(6);
        for _ in 0..500 {
            let mut patch = String::new();
            let mut expected = Vec::new();
            for _ in 0..1 + rng.below(4) {
                patch += rng.pick(&["", "Subject: x\n", "---\n", "-- \n2.39\n"]);
                let diff = rng.pick(DIFFS);
                patch += diff;
                expected.push(diff.trim_end().as_bytes());
            }
            let patch = normalise(patch.replace('\n', rng.pick(&["\n", "\r\n"])).as_bytes());
            let diffs = file_diffs(&patch).unwrap();
            let found: Vec<_> = diffs
                .iter()
                .map(|diff| diff.text.trim_ascii_end())
                .collect();
            assert_eq!(found, expected);
            let _ = file_diffs(&normalise(&patch[..rng.below(patch.len())]));
        }
    }
}
