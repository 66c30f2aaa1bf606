//! Lists the symbols that a library defines or uses.

use super::Platform;
use crate::error::Result;
use crate::host::binary::{self, Format};
use crate::host::command::Command;
use crate::host::fs;
use crate::text::wildcard;
use std::path::{Path, PathBuf};

/// The symbols that a static or shared library defines.
pub(crate) fn defined(platform: &Platform, library: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(&binary::behind_script(library))?;
    let format = platform.target.object_format();
    if format == Format::Elf {
        return Ok(defined_in_elf(&bytes));
    }
    if let Some(indexed) = binary::indexed_symbols(&bytes) {
        return Ok(indexed);
    }
    if format != Format::MachO {
        return Ok(Vec::new());
    }
    // What is left is one of Apple's shared libraries, where every C symbol starts with `_`.
    let mut symbols = Vec::new();
    if library.extension().unwrap_or_default() == "tbd" {
        // A `.tbd` file is text, in which no other word starts like that.
        let text = String::from_utf8_lossy(&bytes);
        for word in text.split(|c: char| c.is_whitespace() || ",[]'\"".contains(c)) {
            if word.starts_with('_') {
                symbols.push(word.to_owned());
            }
        }
        return Ok(symbols);
    }
    let listing = Command::tool(platform.apple_tool("nm")?)?
        .args(["-g", "--defined-only", "-j"])
        .arg(library)
        .read()?;
    for line in listing.lines() {
        if line.starts_with('_') {
            symbols.push(line.to_owned());
        }
    }
    Ok(symbols)
}

fn defined_in_elf(library: &[u8]) -> Vec<String> {
    let mut symbols = Vec::new();
    for elf in &binary::elf_objects(library) {
        symbols.append(&mut elf.defined_symbols());
    }
    symbols
}

/// A symbol that fits `pattern` and that the `archives` use, unless they define any that fits.
pub(crate) fn left_undefined(
    platform: &Platform,
    archives: &[PathBuf],
    pattern: &str,
) -> Result<Option<String>> {
    let pattern = platform.target.symbol(pattern);
    let mut contents = Vec::new();
    for archive in archives {
        contents.push(fs::read(archive)?);
    }
    for bytes in &contents {
        let defined = match binary::indexed_symbols(bytes) {
            Some(indexed) => indexed,
            None => defined_in_elf(bytes),
        };
        if first_match(&pattern, &defined).is_some() {
            return Ok(None);
        }
    }
    for bytes in &contents {
        if platform.target.object_format() == Format::Elf {
            for elf in &binary::elf_objects(bytes) {
                if let Some(symbol) = first_match(&pattern, &elf.undefined_symbols()) {
                    return Ok(Some(symbol.clone()));
                }
            }
        } else if binary::contains(bytes, longest_literal(&pattern).as_bytes()) {
            // Objects of other formats are not parsed. But a name that is in an object and not in
            // the archive's index is one that the object uses.
            return Ok(Some(pattern));
        }
    }
    Ok(None)
}

/// The first of `symbols` that fits `pattern`.
pub(crate) fn first_match<'a>(pattern: &str, symbols: &'a [String]) -> Option<&'a String> {
    symbols.iter().find(|symbol| wildcard(pattern, symbol))
}

/// The longest part of `pattern` that has no `*`.
fn longest_literal(pattern: &str) -> &str {
    let mut longest = "";
    for part in pattern.split('*') {
        if part.len() >= longest.len() {
            longest = part;
        }
    }
    longest
}
