//! This module places hunks in a file.
//!
//! diffy can do that too. Unlike diffy, this names the line that does not fit, never lets hunks
//! pass each other, and copes with a patch that has lost its CRs.

use super::split::lines;
use crate::error::{Error, Result, error};
use diffy::{Hunk, Line};

/// Returns the patched file. An error starts with a line number, to follow the file's name.
pub(super) fn apply(original: &[u8], hunks: &[Hunk<'_, [u8]>]) -> Result<Vec<u8>> {
    let file = lines(original);
    let is_crlf = original.contains(&b'\r') && !file.iter().any(|line| ends_with_bare_lf(line));
    let mut patched = Vec::with_capacity(original.len());
    // The number of the file's lines that have been copied or replaced.
    let mut done = 0;
    // How far the last hunk was from its stated place. The next has probably moved as far.
    let mut shift = 0_isize;
    for (index, hunk) in hunks.iter().enumerate() {
        let edit = Replacement::of(hunk, is_crlf);
        let expected = edit.stated_start.saturating_add_signed(shift);
        let expected = expected.min(file.len());
        let Some(start) = edit.nearest_fit(&file, expected, done) else {
            return Err(edit.mismatch(&file, expected, index + 1));
        };
        patched.extend_from_slice(&file[done..start].concat());
        edit.write_new_lines(&mut patched);
        done = start + edit.old.len();
        shift = start as isize - isize::try_from(edit.stated_start).unwrap_or(isize::MAX);
    }
    patched.extend_from_slice(&file[done..].concat());
    Ok(patched)
}

fn ends_with_bare_lf(line: &[u8]) -> bool {
    line.ends_with(b"\n") && !line.ends_with(b"\r\n")
}

/// A hunk, as the lines that it expects and the lines that it leaves. Both include the context.
struct Replacement<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    /// The index of the first old line, according to the hunk's header.
    stated_start: usize,
    anchor: HunkAnchor,
    /// Whether the hunk's LFs stand for the file's CRLFs.
    has_lost_crs: bool,
}

/// Where in the file a hunk may go. With context on one side only, it was made at one end of a
/// file, and belongs at that end.
#[derive(Clone, Copy)]
enum HunkAnchor {
    Start,
    End,
    Anywhere,
}

impl<'a> Replacement<'a> {
    fn of(hunk: &'a Hunk<'_, [u8]>, file_is_crlf: bool) -> Self {
        let mut old = Vec::new();
        let mut new = Vec::new();
        let mut has_cr = false;
        for line in hunk.lines() {
            let (Line::Context(text) | Line::Delete(text) | Line::Insert(text)) = *line;
            has_cr |= text.ends_with(b"\r\n");
            if !matches!(line, Line::Insert(_)) {
                old.push(text);
            }
            if !matches!(line, Line::Delete(_)) {
                new.push(text);
            }
        }
        // Headers count lines from 1, but an empty range names the line before it.
        let mut stated_start = hunk.old_range().start();
        if !old.is_empty() {
            stated_start = stated_start.saturating_sub(1);
        }
        let has_context_before = matches!(hunk.lines().first(), Some(Line::Context(_)));
        let has_context_after = matches!(hunk.lines().last(), Some(Line::Context(_)));
        let anchor = match (has_context_before, has_context_after) {
            (true, false) => HunkAnchor::End,
            (false, true) if stated_start == 0 => HunkAnchor::Start,
            _ => HunkAnchor::Anywhere,
        };
        Self {
            has_lost_crs: file_is_crlf && !old.is_empty() && !has_cr,
            old,
            new,
            stated_start,
            anchor,
        }
    }

    /// The index at which the hunk fits that is nearest to `expected`, and not before `earliest`.
    fn nearest_fit(&self, file: &[&[u8]], expected: usize, earliest: usize) -> Option<usize> {
        for distance in 0..=file.len() {
            if self.fits(file, expected + distance, earliest) {
                return Some(expected + distance);
            }
            if distance <= expected && self.fits(file, expected - distance, earliest) {
                return Some(expected - distance);
            }
        }
        None
    }

    fn fits(&self, file: &[&[u8]], start: usize, earliest: usize) -> bool {
        let end = start + self.old.len();
        let is_allowed = match self.anchor {
            HunkAnchor::Start => start == 0,
            HunkAnchor::End => end == file.len(),
            HunkAnchor::Anywhere => end <= file.len(),
        };
        is_allowed && start >= earliest && self.first_difference(&self.old, file, start).is_none()
    }

    /// The index of the first of the `wanted` lines that `file` does not have, from `start` on.
    fn first_difference(&self, wanted: &[&[u8]], file: &[&[u8]], start: usize) -> Option<usize> {
        for (index, wanted) in wanted.iter().enumerate() {
            match file.get(start + index) {
                Some(found) if self.is_same_line(wanted, found) => {}
                _ => return Some(index),
            }
        }
        None
    }

    fn is_same_line(&self, wanted: &[u8], found: &[u8]) -> bool {
        match wanted.strip_suffix(b"\n") {
            Some(text) if self.has_lost_crs => found.strip_suffix(b"\r\n") == Some(text),
            _ => found == wanted,
        }
    }

    fn write_new_lines(&self, output: &mut Vec<u8>) {
        for line in &self.new {
            match line.strip_suffix(b"\n") {
                Some(text) if self.has_lost_crs => {
                    output.extend_from_slice(text);
                    output.extend_from_slice(b"\r\n");
                }
                _ => output.extend_from_slice(line),
            }
        }
    }

    /// The error for the hunk `number`, which was expected at `start` and fits nowhere.
    fn mismatch(&self, file: &[&[u8]], start: usize, number: usize) -> Error {
        let mut line_number = start + 1;
        let mut detail = String::new();
        if let Some(index) = self.first_difference(&self.old, file, start) {
            line_number += index;
            let expected = shown_line(self.old[index]);
            let found = match file.get(start + index) {
                Some(line) => shown_line(line),
                None => "the end of the file".to_owned(),
            };
            detail = format!("\n  expected {expected}\n  found    {found}");
        }
        let has_new_lines = |start| self.first_difference(&self.new, file, start).is_none();
        let advice = if !self.new.is_empty() && (0..file.len()).any(has_new_lines) {
            "It seems to be applied already: drop it."
        } else {
            "Make the patch again for this version of the source."
        };
        error!(
            Patch,
            "{line_number}: hunk {number} does not fit{detail}\n{advice}"
        )
    }
}

/// The start of a line, with its white space made visible.
fn shown_line(line: &[u8]) -> String {
    let start = &line[..line.len().min(120)];
    format!("{:?}", String::from_utf8_lossy(start))
}

#[cfg(test)]
mod tests {
    use super::apply;

    fn random_file(rng: &mut testkit::Rng) -> String {
        let count = 1 + rng.below(30);
        (0..count)
            .map(|_| rng.pick(&["a\n", "b\n", "\n"]))
            .collect()
    }

    #[test]
    fn a_diff_turns_one_file_into_the_other_with_either_line_ending() {
        let mut rng = testkit::Rng(5);
        for _ in 0..300 {
            let old = random_file(&mut rng);
            let new = random_file(&mut rng);
            let patch = diffy::create_patch_bytes(old.as_bytes(), new.as_bytes());
            for ending in ["\n", "\r\n"] {
                let patched = apply(old.replace('\n', ending).as_bytes(), patch.hunks()).unwrap();
                assert_eq!(patched, new.replace('\n', ending).as_bytes(), "{old:?}");
            }
        }
    }
}
