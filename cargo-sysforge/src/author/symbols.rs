//! This file reads the global symbols of a static or a shared library.

use object::read::archive::ArchiveFile;
use object::{BinaryFormat, Object, ObjectKind, ObjectSymbol};
use std::collections::BTreeSet;
use std::path::Path;

/// A library's global symbols, by their names in C.
#[derive(Clone, Default)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    /// The symbols that another library must define.
    pub used: BTreeSet<String>,
}

impl Symbols {
    /// A file that is no library, such as a linker script, has no symbols.
    pub fn of(library: &Path) -> Self {
        let mut symbols = Self::default();
        let bytes = std::fs::read(library).unwrap_or_default();
        match ArchiveFile::parse(&*bytes) {
            Ok(archive) => {
                for member in archive.members().flatten() {
                    symbols.add(member.data(&*bytes).unwrap_or_default());
                }
            }
            Err(_) => symbols.add(&bytes),
        }
        symbols.used.retain(|name| !symbols.defined.contains(name));
        symbols
    }

    fn add(&mut self, bytes: &[u8]) {
        let Ok(file) = object::File::parse(bytes) else {
            return;
        };
        let table = if file.kind() == ObjectKind::Dynamic && file.format() == BinaryFormat::Elf {
            file.dynamic_symbols()
        } else {
            file.symbols()
        };
        for symbol in table.filter(ObjectSymbol::is_global) {
            // The name goes without its version, and without the underscore of Apple's compilers.
            let mut name = symbol.name().unwrap_or("").split('@').next().unwrap_or("");
            if file.format() == BinaryFormat::MachO {
                name = name.strip_prefix('_').unwrap_or(name);
            }
            if !symbol.is_undefined() {
                self.defined.insert(name.to_owned());
            } else if !symbol.is_weak() && !name.is_empty() {
                self.used.insert(name.to_owned());
            }
        }
    }
}
