//! The symbols in a library.

use super::Platform;
use crate::error::Result;
use crate::host::binary::{self, Elf, Format};
use crate::host::command::Command;
use crate::host::fs;
use crate::text::wildcard;
use std::path::{Path, PathBuf};

/// The symbols that a static or shared library defines.
pub(crate) fn defined(platform: &Platform, library: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(&binary::behind_script(library))?;
    match (
        platform.target.object_format(),
        binary::indexed_symbols(&bytes),
    ) {
        (Format::Elf, _) => Ok(in_elf_objects(&bytes, true)),
        (_, Some(indexed)) => Ok(indexed),
        (Format::Coff, None) => Ok(Vec::new()),
        // A `.tbd` file is text, in which only symbols start like this.
        (Format::MachO, None)
            if library
                .extension()
                .is_some_and(|extension| extension == "tbd") =>
        {
            let text = String::from_utf8_lossy(&bytes);
            let words = text.split(|c: char| c.is_whitespace() || ",[]'\"".contains(c));
            Ok(words
                .filter(|word| word.starts_with('_'))
                .map(str::to_owned)
                .collect())
        }
        (Format::MachO, None) => {
            let listing = Command::tool(platform.apple_tool("nm")?)?
                .args(["-g", "--defined-only", "-j"])
                .arg(library)
                .read()?;
            Ok(listing
                .lines()
                .filter(|line| line.starts_with('_'))
                .map(str::to_owned)
                .collect())
        }
    }
}

fn in_elf_objects(bytes: &[u8], defined: bool) -> Vec<String> {
    binary::objects(bytes)
        .into_iter()
        .filter_map(Elf::new)
        .flat_map(|elf| elf.symbols(defined))
        .collect()
}

/// A symbol that fits `pattern` and that the `archives` use, unless they define any that fits.
pub(crate) fn left_undefined(
    platform: &Platform,
    archives: &[PathBuf],
    pattern: &str,
) -> Result<Option<String>> {
    let pattern = platform.target.symbol(pattern);
    let contents = archives
        .iter()
        .map(|archive| fs::read(archive))
        .collect::<Result<Vec<Vec<u8>>>>()?;
    let defined_in = |bytes: &Vec<u8>| {
        binary::indexed_symbols(bytes).unwrap_or_else(|| in_elf_objects(bytes, true))
    };
    if contents
        .iter()
        .flat_map(defined_in)
        .any(|name| wildcard(&pattern, &name))
    {
        return Ok(None);
    }
    if platform.target.object_format() == Format::Elf {
        return Ok(contents
            .iter()
            .flat_map(|bytes| in_elf_objects(bytes, false))
            .find(|name| wildcard(&pattern, name)));
    }
    // A name that is in an object and not in the index is one that the object uses.
    let literal = pattern
        .split('*')
        .max_by_key(|part| part.len())
        .unwrap_or("");
    Ok(contents
        .iter()
        .any(|bytes| binary::contains(bytes, literal.as_bytes()))
        .then_some(pattern.clone()))
}
