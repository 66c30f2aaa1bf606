//! Reads just enough of ELF to check a library without the target's binutils.
//!
//! The 32-bit and 64-bit forms mostly differ in the size of an address, so offsets are computed
//! from that size. Comments give the names that fields have in `elf.h`.

use std::ffi::CStr;

const SHT_SYMTAB: u64 = 2;
const SHT_DYNAMIC: u64 = 6;
const SHT_DYNSYM: u64 = 11;
const SHT_GNU_VERSYM: u64 = 0x6fff_ffff;
const SHN_UNDEF: u64 = 0;
/// Section numbers from here on stand for something else, such as a version's name.
const SHN_LORESERVE: u64 = 0xff00;
const STB_LOCAL: u8 = 0;
const STT_OBJECT: u8 = 1;
const STT_FUNC: u8 = 2;
const DT_NEEDED: u64 = 1;
const DT_SONAME: u64 = 14;
const DT_RPATH: u64 = 15;
const DT_RUNPATH: u64 = 29;
/// Marks a version of a symbol that is kept for old programs. No new program can link it.
const VERSYM_HIDDEN: u64 = 0x8000;

/// An ELF file in memory. Whatever is cut off or malformed reads as absent.
pub(crate) struct Elf<'a>(&'a [u8]);

struct Section<'a> {
    #[cfg(feature = "hip")]
    name_offset: usize,
    kind: u64,
    /// For a table that has names, the index of the section that holds them.
    link: usize,
    data: &'a [u8],
}

/// An entry of the symbol table.
struct Symbol {
    index: usize,
    kind: u8,
    /// The index of the section that defines the symbol.
    section: u64,
}

impl<'a> Elf<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Option<Self> {
        const SHORTEST_HEADER: usize = 52;
        if bytes.starts_with(b"\x7fELF") && bytes.len() >= SHORTEST_HEADER {
            Some(Self(bytes))
        } else {
            None
        }
    }

    #[cfg(feature = "bundled")]
    pub(super) fn bytes(&self) -> &[u8] {
        self.0
    }

    /// The size of an address.
    fn word(&self) -> usize {
        if self.0[4] == 2 { 8 } else { 4 } // EI_CLASS
    }

    /// The number in the `size` bytes at `at`, in the file's byte order.
    fn number(&self, bytes: &[u8], at: usize, size: usize) -> Option<u64> {
        let field = bytes.get(at..at.checked_add(size)?)?;
        let mut padded = [0; 8];
        if self.is_big_endian() {
            padded[8 - size..].copy_from_slice(field);
            Some(u64::from_be_bytes(padded))
        } else {
            padded[..size].copy_from_slice(field);
            Some(u64::from_le_bytes(padded))
        }
    }

    pub(super) fn machine(&self) -> u64 {
        self.number(self.0, 18, 2).unwrap_or(0) // e_machine
    }

    pub(crate) fn bits(&self) -> usize {
        self.word() * 8
    }

    pub(crate) fn is_big_endian(&self) -> bool {
        self.0[5] == 2 // EI_DATA
    }

    pub(crate) fn is_for_freebsd(&self) -> bool {
        self.0[7] == 9 // EI_OSABI
    }

    fn section_count(&self) -> usize {
        self.number(self.0, 36 + 3 * self.word(), 2).unwrap_or(0) as usize // e_shnum
    }

    fn section(&self, index: usize) -> Option<Section<'a>> {
        let word = self.word();
        let table = self.number(self.0, 24 + 2 * word, word)? as usize; // e_shoff
        let header = self.0.get(table.checked_add(index * (16 + 6 * word))?..)?;
        let start = self.number(header, 8 + 2 * word, word)? as usize; // sh_offset
        let size = self.number(header, 8 + 3 * word, word)? as usize; // sh_size
        let data = self.0.get(start..start.saturating_add(size));
        Some(Section {
            #[cfg(feature = "hip")]
            name_offset: self.number(header, 0, 4)? as usize,
            kind: self.number(header, 4, 4)?,
            link: self.number(header, 8 + 4 * word, 4)? as usize,
            data: data.unwrap_or_default(),
        })
    }

    fn first_section(&self, kind: u64) -> Option<Section<'a>> {
        for index in 0..self.section_count() {
            let section = self.section(index)?;
            if section.kind == kind {
                return Some(section);
            }
        }
        None
    }

    /// The string at `offset` in the section with the index `table`.
    fn string(&self, table: usize, offset: usize) -> Option<String> {
        let rest = self.section(table)?.data.get(offset..)?;
        let string = CStr::from_bytes_until_nul(rest).ok()?;
        Some(string.to_string_lossy().into_owned())
    }

    /// The index of the section that holds the sections' names.
    fn name_table(&self) -> usize {
        self.number(self.0, 38 + 3 * self.word(), 2).unwrap_or(0) as usize // e_shstrndx
    }

    /// The names of all sections, each with a zero byte after it.
    pub(super) fn section_names(&self) -> &'a [u8] {
        match self.section(self.name_table()) {
            Some(table) => table.data,
            None => &[],
        }
    }

    /// Each section's name and contents.
    #[cfg(feature = "hip")]
    pub(crate) fn named_sections(&self) -> Vec<(String, &'a [u8])> {
        let mut sections = Vec::new();
        for index in 0..self.section_count() {
            let Some(section) = self.section(index) else {
                break;
            };
            if let Some(name) = self.string(self.name_table(), section.name_offset) {
                sections.push((name, section.data));
            }
        }
        sections
    }

    /// The global symbols that the file defines, or else those that it only uses.
    pub(crate) fn symbols(&self, defined: bool) -> Vec<String> {
        self.global_symbols(&|symbol| (symbol.section != SHN_UNDEF) == defined)
    }

    pub(crate) fn defined_symbols(&self) -> Vec<String> {
        self.symbols(true)
    }

    pub(crate) fn defined_functions(&self) -> Vec<String> {
        self.global_symbols(&|symbol| symbol.kind == STT_FUNC && symbol.section != SHN_UNDEF)
    }

    pub(crate) fn undefined_symbols(&self) -> Vec<String> {
        self.symbols(false)
    }

    /// A function, or else a variable, that a new program can link from this shared library.
    pub(crate) fn exported_name(&self) -> Option<String> {
        let versions = match self.first_section(SHT_GNU_VERSYM) {
            Some(section) => section.data,
            None => &[],
        };
        for kind in [STT_FUNC, STT_OBJECT] {
            let names = self.global_symbols(&|symbol| {
                let version = self.number(versions, 2 * symbol.index, 2).unwrap_or(0);
                symbol.kind == kind
                    && symbol.section != SHN_UNDEF
                    && symbol.section < SHN_LORESERVE
                    && version & VERSYM_HIDDEN == 0
            });
            for name in names {
                // The program has these two itself.
                if name != "_init" && name != "_fini" {
                    return Some(name);
                }
            }
        }
        None
    }

    /// The names of the wanted symbols. Of a shared library, only the loader's table is read.
    fn global_symbols(&self, is_wanted: &dyn Fn(&Symbol) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        let dynamic = self.first_section(SHT_DYNSYM);
        let Some(table) = dynamic.or_else(|| self.first_section(SHT_SYMTAB)) else {
            return names;
        };
        let entry_size = if self.word() == 8 { 24 } else { 16 };
        let info_at = if self.word() == 8 { 4 } else { 12 }; // st_info
        for index in 0..table.data.len() / entry_size {
            let entry = &table.data[index * entry_size..];
            if entry[info_at] >> 4 == STB_LOCAL {
                continue;
            }
            let symbol = Symbol {
                index,
                kind: entry[info_at] & 0xf,
                section: self.number(entry, info_at + 2, 2).unwrap_or(0), // st_shndx
            };
            if is_wanted(&symbol)
                && let Some(offset) = self.number(entry, 0, 4)
                && let Some(name) = self.string(table.link, offset as usize)
            {
                names.push(name);
            }
        }
        names
    }

    /// The names under which the loader looks for this library and for those that it needs.
    pub(crate) fn loader_names(&self) -> Vec<String> {
        self.dynamic_strings([DT_NEEDED, DT_SONAME])
    }

    /// The directories in which this library has the loader look for those that it needs.
    pub(crate) fn run_path(&self) -> Vec<String> {
        let lists = self.dynamic_strings([DT_RPATH, DT_RUNPATH]).join(":");
        crate::text::strings(lists.split(':'))
    }

    /// The values of the loader's entries with either tag.
    fn dynamic_strings(&self, tags: [u64; 2]) -> Vec<String> {
        let mut names = Vec::new();
        let Some(table) = self.first_section(SHT_DYNAMIC) else {
            return names;
        };
        // Each entry is a tag and a value.
        let word = self.word();
        for entry in table.data.chunks_exact(2 * word) {
            if let Some(tag) = self.number(entry, 0, word)
                && tags.contains(&tag)
                && let Some(offset) = self.number(entry, word, word)
                && let Some(name) = self.string(table.link, offset as usize)
            {
                names.push(name);
            }
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes a shared library that has only the tables that are read here.
    struct ExampleElf {
        word: usize,
        is_big_endian: bool,
    }

    impl ExampleElf {
        fn put(&self, bytes: &mut [u8], at: usize, size: usize, number: usize) {
            let field = &mut bytes[at..at + size];
            field.copy_from_slice(&(number as u64).to_le_bytes()[..size]);
            if self.is_big_endian {
                field.reverse();
            }
        }

        /// The library needs `libc.so.6`. The function `fN` is defined if `is_defined[N]`.
        fn bytes(&self, is_defined: &[bool]) -> Vec<u8> {
            let word = self.word;
            let mut strings = b"\0libc.so.6\0".to_vec();
            let mut symbols = Vec::new();
            for (index, is_defined) in is_defined.iter().enumerate() {
                let mut entry = vec![0; 8 + 2 * word];
                let info_at = if word == 8 { 4 } else { 12 };
                self.put(&mut entry, 0, 4, strings.len());
                entry[info_at] = 1 << 4 | STT_FUNC;
                self.put(&mut entry, info_at + 2, 2, usize::from(*is_defined));
                symbols.extend(entry);
                strings.extend(format!("f{index}\0").bytes());
            }
            let mut dynamic = vec![0; 2 * word];
            self.put(&mut dynamic, 0, word, DT_NEEDED as usize);
            self.put(&mut dynamic, word, word, 1);

            let sections = [(3, strings), (SHT_DYNSYM, symbols), (SHT_DYNAMIC, dynamic)];
            let header_size = if word == 8 { 64 } else { 40 };
            let mut file = vec![0; 64 + sections.len() * header_size];
            file[..4].copy_from_slice(b"\x7fELF");
            file[4] = word as u8 / 4;
            file[5] = 1 + u8::from(self.is_big_endian);
            self.put(&mut file, if word == 8 { 40 } else { 32 }, word, 64);
            self.put(&mut file, if word == 8 { 60 } else { 48 }, 2, 3);
            for (index, (kind, data)) in sections.into_iter().enumerate() {
                let header = 64 + index * header_size;
                let offset_at = header + if word == 8 { 24 } else { 16 };
                let start = file.len();
                self.put(&mut file, header + 4, 4, kind as usize);
                self.put(&mut file, offset_at, word, start);
                self.put(&mut file, offset_at + word, word, data.len());
                file.extend(data);
            }
            file
        }
    }

    #[test]
    fn every_form_is_read_and_damage_causes_no_panic() {
        let mut rng = testkit::Rng(19);
        for _ in 0..500 {
            let example = ExampleElf {
                word: rng.pick(&[4, 8]),
                is_big_endian: rng.pick(&[false, true]),
            };
            let is_defined: Vec<bool> = (0..rng.below(5)).map(|_| rng.below(2) == 0).collect();
            let names = |wanted: bool| -> Vec<String> {
                let indices = (0..is_defined.len()).filter(|index| is_defined[*index] == wanted);
                indices.map(|index| format!("f{index}")).collect()
            };
            let mut bytes = example.bytes(&is_defined);
            let elf = Elf::new(&bytes).unwrap();
            assert_eq!(elf.defined_symbols(), names(true));
            assert_eq!(elf.undefined_symbols(), names(false));
            assert_eq!(elf.exported_name().as_ref(), names(true).first());
            assert_eq!(elf.loader_names(), ["libc.so.6"]);

            for _ in 0..rng.below(30) {
                let at = rng.below(bytes.len());
                bytes[at] = rng.pick(&[0, 1, 2, 0x7f, 0xff]);
            }
            bytes.truncate(bytes.len() - rng.below(2) * rng.below(bytes.len()));
            if let Some(elf) = Elf::new(&bytes) {
                elf.defined_symbols();
                elf.exported_name();
                elf.loader_names();
            }
        }
    }
}
