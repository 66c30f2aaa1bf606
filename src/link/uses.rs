//! Chooses the symbols that the program of a trial link uses.
//!
//! A linker takes a member from an archive only if the program needs one of its symbols. So the
//! symbols decide how much of a library a trial covers.

use crate::error::Result;
use crate::host::{binary, fs};
use crate::installed::{Installed, LibFile};

/// Beyond this many bytes of archives, a trial uses only a part of them, so that it stays quick.
const MOST_BYTES: usize = 64 << 20;

/// How many ways of using a faulty library are tried before it is refused.
const MOST_ATTEMPTS: usize = 8;

/// Whether the linker takes only the members of `file` that the program needs.
fn is_searched_archive(file: &LibFile) -> bool {
    file.is_static && !file.whole_archive
}

/// The symbols that link all of the `wanted` libraries.
pub(super) fn every_member(order: &[Installed], wanted: &[&str]) -> Result<Vec<String>> {
    let mut symbols = Vec::new();
    let mut bytes_left = MOST_BYTES;
    for library in order {
        for file in &library.files {
            if bytes_left == 0 || !wanted.contains(&library.name()) || !is_searched_archive(file) {
                continue;
            }
            let archive = fs::read(&file.path)?;
            let mut own = binary::one_symbol_per_member(&archive);
            // Members are taken to be of one size, to estimate how many fit in the bytes left.
            let count = own.len().saturating_mul(bytes_left);
            let count = count.div_ceil(archive.len().max(1));
            // The program has its own `main`.
            own.retain(|symbol| symbol != "main");
            own.truncate(count);
            symbols.append(&mut own);
            bytes_left = bytes_left.saturating_sub(archive.len());
        }
    }
    Ok(symbols)
}

/// A few of the smallest programs that use the `wanted` libraries. Each program is a list with one
/// entry point from the first archive of each library.
pub(super) fn narrowest(order: &[Installed], wanted: &[&str]) -> Result<Vec<Vec<String>>> {
    let used_inside = used_by_archives(order)?;
    let mut programs = vec![Vec::new()];
    for library in order {
        if wanted.contains(&library.name())
            && let Some(file) = library.files.first()
            && is_searched_archive(file)
        {
            let symbols = entry_points(&fs::read(&file.path)?, &used_inside);
            if symbols.is_empty() {
                continue;
            }
            // Each entry point gets a program. A library with fewer repeats its entry points.
            while programs.len() < symbols.len() {
                programs.push(programs[0].clone());
            }
            for (index, program) in programs.iter_mut().enumerate() {
                program.push(symbols[index % symbols.len()].clone());
            }
        }
    }
    Ok(programs)
}

/// The symbols that the members of the libraries' archives use, sorted.
fn used_by_archives(order: &[Installed]) -> Result<Vec<String>> {
    let mut used = Vec::new();
    for library in order {
        for file in &library.files {
            if file.is_static {
                for member in &binary::elf_objects(&fs::read(&file.path)?) {
                    used.append(&mut member.undefined_symbols());
                }
            }
        }
    }
    used.sort_unstable();
    Ok(used)
}

/// Functions of the members that no other member uses, and that are therefore there for programs.
/// If that cannot be told, any members' symbols will do.
fn entry_points(archive: &[u8], used_inside: &[String]) -> Vec<String> {
    // Each member's first function comes before any member's second.
    let mut symbols = Vec::new();
    let mut later = Vec::new();
    for member in &binary::elf_objects(archive) {
        let defined = member.defined_symbols();
        let is_inner = defined
            .iter()
            .any(|symbol| symbol == "main" || used_inside.binary_search(symbol).is_ok());
        let mut functions = member.defined_functions();
        if !is_inner && !functions.is_empty() {
            symbols.push(functions.remove(0));
            later.append(&mut functions);
        }
    }
    symbols.append(&mut later);
    if symbols.is_empty() {
        symbols = binary::one_symbol_per_member(archive);
    }
    symbols.truncate(MOST_ATTEMPTS);
    symbols
}
