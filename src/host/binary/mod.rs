//! Looks into libraries and objects.
//!
//! Only ELF and `ar` are parsed. Of the other formats, only the first bytes and the plain strings
//! are read, and the rest is left to the target's own tools.

mod archive;
mod bytecode;
mod elf;
#[cfg(feature = "bundled")]
mod marker;
mod script;
mod signature;

pub(crate) use archive::{
    indexed_symbols, is_archive, is_thin_archive, objects, one_symbol_per_member,
};
pub(crate) use bytecode::Bytecode;
pub(crate) use elf::Elf;
#[cfg(feature = "bundled")]
pub(crate) use marker::marker_archive;
pub(crate) use script::{ScriptInput, behind_script, script_inputs};
pub(crate) use signature::{Format, Signature};

use super::fs;
use crate::error::{At, Result};
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

/// The first `length` bytes of a file, or all of a shorter one.
pub(crate) fn start_of(path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    fs::open(path)?
        .take(length)
        .read_to_end(&mut start)
        .at("read", path)?;
    Ok(start)
}

/// The ELF objects in an archive, or the file itself if it is an ELF file.
pub(crate) fn elf_objects(library: &[u8]) -> Vec<Elf<'_>> {
    let mut elves = Vec::new();
    for object in objects(library) {
        if let Some(elf) = Elf::new(object) {
            elves.push(elf);
        }
    }
    elves
}

/// The first position of `marker` in `bytes` that is not before `from`.
pub(crate) fn find(bytes: &[u8], marker: &[u8], from: usize) -> Option<usize> {
    let (first, others) = marker.split_first()?;
    let mut rest = &bytes[from..];
    while !rest.is_empty() {
        // skip_until is optimised even in a build script, unlike a loop over every byte.
        rest.skip_until(*first).ok()?;
        let start = bytes.len() - rest.len() - 1;
        if bytes[start] == *first && rest.starts_with(others) {
            return Some(start);
        }
    }
    None
}

pub(crate) fn contains(bytes: &[u8], marker: &[u8]) -> bool {
    marker.is_empty() || find(bytes, marker, 0).is_some()
}

/// Whether the library holds these bytes anywhere.
pub(crate) fn holds(library: &Path, marker: &[u8]) -> Result<bool> {
    Ok(contains(&fs::read(&behind_script(library))?, marker))
}

/// The files in `dirs` with this extension that `libraries` name, and those that they name in turn.
/// A loader's lists hold plain strings, so they can be found without knowing the format.
pub(crate) fn named_files(
    libraries: &[PathBuf],
    extension: &str,
    dirs: &[PathBuf],
) -> Result<Vec<PathBuf>> {
    let mut candidates = Vec::new();
    for dir in dirs {
        for path in fs::children(dir) {
            if matches!(path.extension(), Some(found) if found.eq_ignore_ascii_case(extension)) {
                candidates.push(path);
            }
        }
    }
    let mut found: Vec<PathBuf> = Vec::new();
    if candidates.is_empty() {
        return Ok(found);
    }
    let mut unread = libraries.to_vec();
    while let Some(file) = unread.pop() {
        let mentions = stems_mentioned(&fs::read(&file)?, extension);
        for candidate in &candidates {
            let stem = candidate.file_stem().unwrap_or_default();
            let stem = stem.as_encoded_bytes().to_ascii_lowercase();
            let name = candidate.file_name();
            if mentions.iter().any(|mention| mention.ends_with(&stem))
                && found.iter().all(|other| other.file_name() != name)
            {
                found.push(candidate.clone());
                unread.push(candidate.clone());
            }
        }
    }
    Ok(found)
}

/// The C strings in `bytes` that end in `.EXTENSION`, without that ending and in lower case.
/// Nothing marks where a string starts, so each may have other bytes in front.
fn stems_mentioned(bytes: &[u8], extension: &str) -> Vec<Vec<u8>> {
    const LONGEST: usize = 100;
    let ending = format!(".{extension}\0");
    let mut stems = Vec::new();
    let mut from = 0;
    while let Some(end) = find(bytes, ending.as_bytes(), from) {
        let mut start = end;
        while start > 0 && end - start < LONGEST && bytes[start - 1] != 0 {
            start -= 1;
        }
        let stem = bytes[start..end].to_ascii_lowercase();
        if !stems.contains(&stem) {
            stems.push(stem);
        }
        from = end + 1;
    }
    stems
}

/// Whether a Windows archive only leads to a DLL. Its name does not tell.
pub(crate) fn is_import_library(path: &Path) -> bool {
    let bytes = fs::read(path).unwrap_or_default();
    let symbols = indexed_symbols(&bytes).unwrap_or_default();
    let mut names_dll = false;
    let mut imports = 0;
    for name in &symbols {
        // Microsoft's and LLVM's tools define the first, and GNU's the second.
        names_dll |= name.starts_with("__IMPORT_DESCRIPTOR_") || name.ends_with("_iname");
        if name.starts_with("__imp_") {
            imports += 1;
        }
    }
    // An import has at most two symbols. A static library that Rust made has some imports too, but
    // among many other symbols.
    names_dll && imports > 0 && symbols.len() <= 3 * imports + 3
}

/// Whether the file is a program, an object or a library of this format.
#[cfg(feature = "bundled")]
pub(crate) fn is_native(path: &Path, format: Format) -> bool {
    let start = start_of(path, 64).unwrap_or_default();
    let is_windows_program = format == Format::Coff && start.starts_with(b"MZ");
    is_windows_program
        || is_archive(&start)
        || Signature::of(&start).is_some_and(|found| found.format == format)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_where_a_plain_search_finds_it() {
        let mut rng = testkit::Rng(17);
        for _ in 0..1000 {
            let bytes: Vec<u8> = (0..rng.below(12)).map(|_| rng.pick(b"ab\0")).collect();
            let marker: Vec<u8> = (0..=rng.below(3)).map(|_| rng.pick(b"ab\0")).collect();
            let from = rng.below(bytes.len() + 1);
            let expected = (from..bytes.len()).find(|at| bytes[*at..].starts_with(&marker));
            assert_eq!(find(&bytes, &marker, from), expected);
        }
    }

    #[test]
    fn each_mentioned_stem_is_listed_once() {
        let stems = stems_mentioned(b"A.dll\0x\0\x01b.dll\0a.dll\0c.dll.a\0", "dll");
        assert_eq!(stems, [&b"a"[..], b"\x01b"]);
    }
}
