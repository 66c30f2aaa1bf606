//! Placing hunks in a file. Unlike diffy's own, this names the line that does not fit, never lets
//! hunks pass each other, and copes with a patch that has lost or gained its CRs.

use crate::error::{Error, Result, error};
use diffy::{Hunk, Line};

type Lines<'a> = Vec<&'a [u8]>;

pub(super) fn apply(original: &[u8], hunks: &[Hunk<'_, [u8]>]) -> Result<Vec<u8>> {
    let lines: Lines<'_> = original.split_inclusive(|byte| *byte == b'\n').collect();
    let is_crlf = !lines.is_empty()
        && lines
            .iter()
            .all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"))
        && original.contains(&b'\r');
    let (mut patched, mut done, mut shift) = (Vec::with_capacity(original.len()), 0, 0_isize);
    for (number, hunk) in hunks.iter().enumerate() {
        let (old, new) = sides(hunk);
        let stated = hunk
            .old_range()
            .start()
            .saturating_sub(usize::from(!old.is_empty()));
        let expected = stated.saturating_add_signed(shift);
        // Only a patch with no CR at all can have lost them.
        let add_cr = is_crlf
            && !old.is_empty()
            && !old.iter().chain(&new).any(|line| line.ends_with(b"\r\n"));
        let same = |line: &[u8], wanted: &[u8]| {
            line == wanted
                || (add_cr
                    && wanted.ends_with(b"\n")
                    && line.strip_suffix(b"\r\n") == wanted.strip_suffix(b"\n"))
        };
        let fits = |at: usize, side: &Lines<'_>| {
            lines
                .get(at..)
                .and_then(|rest| rest.get(..side.len()))
                .is_some_and(|found| {
                    found
                        .iter()
                        .zip(side)
                        .all(|(line, wanted)| same(line, wanted))
                })
        };
        // With context on one side only, a hunk belongs at that end of the file.
        let is_context = |line: Option<&Line<'_, [u8]>>| matches!(line, Some(Line::Context(_)));
        let (leads, trails) = (
            is_context(hunk.lines().first()),
            is_context(hunk.lines().last()),
        );
        let allowed = |at: usize| {
            at >= done
                && (!leads || trails || at + old.len() == lines.len())
                && (leads || !trails || stated > 0 || at == 0)
        };
        let nearest = expected.min(lines.len());
        let mut places = (0..=lines.len())
            .flat_map(|distance| [nearest.checked_add(distance), nearest.checked_sub(distance)])
            .flatten();
        let Some(at) = places.find(|&at| fits(at, &old) && allowed(at)) else {
            let applied = !new.is_empty() && (0..lines.len()).any(|at| fits(at, &new));
            let differing = old.iter().enumerate().find(|(index, wanted)| {
                lines
                    .get(nearest + index)
                    .is_none_or(|line| !same(line, wanted))
            });
            return Err(mismatch(
                number + 1,
                nearest,
                differing
                    .map(|(index, wanted)| (index, *wanted, lines.get(nearest + index).copied())),
                applied,
            ));
        };
        patched.extend(lines[done..at].concat());
        for line in new {
            match line.strip_suffix(b"\n").filter(|_| add_cr) {
                Some(text) => patched.extend([text, b"\r\n"].concat()),
                None => patched.extend(line),
            }
        }
        (done, shift) = (
            at + old.len(),
            at as isize - stated.min(isize::MAX as usize) as isize,
        );
    }
    patched.extend(lines[done..].concat());
    Ok(patched)
}

/// The lines that a hunk expects, and the lines that it leaves.
fn sides<'a>(hunk: &'a Hunk<'_, [u8]>) -> (Lines<'a>, Lines<'a>) {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for line in hunk.lines() {
        match *line {
            Line::Context(text) => [&mut old, &mut new]
                .into_iter()
                .for_each(|side| side.push(text)),
            Line::Delete(text) => old.push(text),
            Line::Insert(text) => new.push(text),
        }
    }
    (old, new)
}

/// A line's place in its hunk, what the hunk expects there, and what the file has.
type LineMismatch<'a> = (usize, &'a [u8], Option<&'a [u8]>);

fn mismatch(
    number: usize,
    start: usize,
    differing: Option<LineMismatch<'_>>,
    applied: bool,
) -> Error {
    let show = |line: &[u8]| {
        format!(
            "{:?}",
            String::from_utf8_lossy(&line[..line.len().min(120)])
        )
    };
    let detail = differing.map_or(String::new(), |(_, wanted, found)| {
        format!(
            "\n  expected {}\n  found    {}",
            show(wanted),
            found.map_or("the end of the file".to_owned(), show)
        )
    });
    let advice = if applied {
        "It seems to be applied already: drop it."
    } else {
        "Make the patch again for this version of the source."
    };
    error!(
        Patch,
        "{}: hunk {number} does not fit{detail}\n{advice}",
        start + differing.map_or(0, |(index, ..)| index) + 1
    )
}
