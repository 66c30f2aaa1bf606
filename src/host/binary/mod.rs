//! Looking into libraries. Only ELF and `ar` are read in full. Of the other formats, only the first
//! bytes and the names in them are, and the rest is left to the target's own tools.

mod archive;
mod elf;
mod signature;

pub(crate) use archive::{
    indexed_symbols, is_archive, is_thin_archive, objects, one_symbol_per_member,
};
pub(crate) use elf::Elf;
pub(crate) use signature::{Format, Signature};

use super::fs;
use crate::error::{At, Result};
use crate::text::unique;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

/// Where `marker` starts in `bytes`.
fn positions<'a>(bytes: &'a [u8], marker: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        let (first, others) = marker.split_first()?;
        while !rest.is_empty() {
            // skip_until is optimised even in a build script, unlike a loop over every byte.
            rest.skip_until(*first).ok()?;
            let start = bytes.len() - rest.len() - 1;
            if bytes[start] == *first && rest.starts_with(others) {
                return Some(start);
            }
        }
        None
    })
}

pub(crate) fn contains(bytes: &[u8], marker: &[u8]) -> bool {
    marker.is_empty() || positions(bytes, marker).next().is_some()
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
    let has_extension = |path: &PathBuf| {
        path.extension()
            .is_some_and(|found| found.eq_ignore_ascii_case(extension))
    };
    let candidates: Vec<PathBuf> = dirs
        .iter()
        .flat_map(|dir| fs::children(dir))
        .filter(has_extension)
        .collect();
    let (mut found, mut unread) = (Vec::<PathBuf>::new(), libraries.to_vec());
    while let Some(file) = unread.pop().filter(|_| !candidates.is_empty()) {
        let bytes = fs::read(&file)?;
        let ending = format!(".{extension}\0");
        let text_before = |at: usize| {
            bytes[at.saturating_sub(100)..at]
                .rsplit(|byte| *byte == 0)
                .next()
        };
        let stems = unique(positions(&bytes, ending.as_bytes()).filter_map(text_before));
        for candidate in &candidates {
            let stem = candidate
                .file_stem()
                .unwrap_or_default()
                .as_encoded_bytes()
                .to_ascii_lowercase();
            let is_new = found
                .iter()
                .all(|other| other.file_name() != candidate.file_name());
            if is_new
                && stems
                    .iter()
                    .any(|named| named.to_ascii_lowercase().ends_with(&stem))
            {
                found.push(candidate.clone());
                unread.push(candidate.clone());
            }
        }
    }
    Ok(found)
}

/// Whether a Windows archive only leads to a DLL. Its name does not tell.
pub(crate) fn is_import_library(path: &Path) -> bool {
    let symbols = fs::read(path)
        .ok()
        .and_then(|bytes| indexed_symbols(&bytes))
        .unwrap_or_default();
    // Microsoft's and LLVM's tools define the first, and GNU's the second.
    let names_dll = symbols
        .iter()
        .any(|name| name.starts_with("__IMPORT_DESCRIPTOR_") || name.ends_with("_iname"));
    // An import has at most two symbols. A static library that Rust made has some imports among much else.
    let imports = symbols
        .iter()
        .filter(|name| name.starts_with("__imp_"))
        .count();
    names_dll && imports > 0 && symbols.len() <= 3 * imports + 3
}

pub(crate) fn start_of(path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    fs::open(path)?
        .take(length)
        .read_to_end(&mut start)
        .at("read", path)?;
    Ok(start)
}

/// What a linker script has the linker read.
pub(crate) enum ScriptInput {
    File(String),
    /// What follows `-l`.
    Library(String),
}

/// The inputs of a script that stands for a library, such as `libncurses.so`. Any other file has none.
pub(crate) fn script_inputs(path: &Path) -> Vec<ScriptInput> {
    let start = start_of(path, 8192).unwrap_or_default();
    let Some(text) = std::str::from_utf8(&start)
        .ok()
        .filter(|text| !text.starts_with(['!', '\x7f']))
    else {
        return Vec::new();
    };
    let mut pieces = text.split("/*");
    let first = pieces.next();
    let code: Vec<&str> = first
        .into_iter()
        .chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1)))
        .collect();
    let spaced = code
        .join(" ")
        .replace('(', " ( ")
        .replace(')', " ) ")
        .replace(',', " ");
    let (mut inputs, mut depth, mut is_listing) = (Vec::new(), 0, false);
    for word in shlex::split(&spaced).unwrap_or_default() {
        match word.as_str() {
            "(" => depth += 1,
            ")" => depth -= 1,
            command if depth == 0 => is_listing = command == "INPUT" || command == "GROUP",
            name if is_listing && name != "AS_NEEDED" => {
                inputs.push(match name.strip_prefix("-l") {
                    Some(library) if library.starts_with(':') => {
                        ScriptInput::File(library[1..].to_owned())
                    }
                    Some(library) => ScriptInput::Library(library.to_owned()),
                    None => ScriptInput::File(name.to_owned()),
                })
            }
            _ => {}
        }
    }
    inputs
}

/// The library that a linker script names first, or else `path` itself.
pub(crate) fn behind_script(path: &Path) -> PathBuf {
    let existing = |input: ScriptInput| match input {
        ScriptInput::File(name) => Some(path.with_file_name(name)).filter(|file| file.is_file()),
        ScriptInput::Library(_) => None,
    };
    script_inputs(path)
        .into_iter()
        .find_map(existing)
        .unwrap_or_else(|| path.to_owned())
}

/// Whether the file is a program, an object or a library of this format.
pub(crate) fn is_native(path: &Path, format: Format) -> bool {
    let start = start_of(path, 64).unwrap_or_default();
    let is_windows_program = format == Format::Coff && start.starts_with(b"MZ");
    is_windows_program
        || is_archive(&start)
        || Signature::of(&start).is_some_and(|found| found.format == format)
}
