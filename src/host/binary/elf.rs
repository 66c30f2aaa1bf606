//! Just enough of ELF to check a library without the target's binutils.

/// An ELF file in memory. Whatever is cut off or malformed reads as absent.
pub(crate) struct Elf<'a>(&'a [u8]);

pub(crate) struct Section<'a> {
    name_offset: usize,
    kind: u64,
    link: usize,
    pub(crate) data: &'a [u8],
}

struct Symbol {
    index: usize,
    kind: u8,
    section: u64,
}

impl<'a> Elf<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Option<Self> {
        (bytes.starts_with(b"\x7fELF") && bytes.len() >= 52).then_some(Self(bytes))
    }

    /// The size of an address.
    fn word(&self) -> usize {
        if self.0[4] == 2 { 8 } else { 4 }
    }

    fn number(&self, bytes: &[u8], at: usize, size: usize) -> Option<u64> {
        let field = bytes.get(at..at.checked_add(size)?)?.iter();
        let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        Some(if self.is_big_endian() {
            field.fold(0, push)
        } else {
            field.rev().fold(0, push)
        })
    }

    pub(super) fn machine(&self) -> u64 {
        self.number(self.0, 18, 2).unwrap_or(0)
    }

    pub(crate) fn bits(&self) -> usize {
        self.word() * 8
    }

    pub(crate) fn is_big_endian(&self) -> bool {
        self.0[5] == 2
    }

    pub(crate) fn is_for_freebsd(&self) -> bool {
        self.0[7] == 9
    }

    fn section(&self, index: usize) -> Option<Section<'a>> {
        let word = self.word();
        let table = self.number(self.0, 24 + 2 * word, word)? as usize;
        let header = self.0.get(table.checked_add(index * (16 + 6 * word))?..)?;
        let field = |at: usize, size: usize| self.number(header, at, size);
        let (start, size) = (
            field(8 + 2 * word, word)? as usize,
            field(8 + 3 * word, word)? as usize,
        );
        Some(Section {
            name_offset: field(0, 4)? as usize,
            kind: field(4, 4)?,
            link: field(8 + 4 * word, 4)? as usize,
            data: self
                .0
                .get(start..)
                .and_then(|rest| rest.get(..size))
                .unwrap_or_default(),
        })
    }

    fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        let count = self.number(self.0, 36 + 3 * self.word(), 2).unwrap_or(0) as usize;
        (0..count).map_while(|index| self.section(index))
    }

    fn string(&self, table: usize, offset: usize) -> Option<String> {
        let bytes =
            std::ffi::CStr::from_bytes_until_nul(self.section(table)?.data.get(offset..)?).ok()?;
        Some(bytes.to_string_lossy().into_owned())
    }

    /// Each section's name and contents.
    #[cfg_attr(not(feature = "hip"), allow(dead_code))]
    pub(crate) fn named_sections(&self) -> Vec<(String, &'a [u8])> {
        let names = self.number(self.0, 38 + 3 * self.word(), 2).unwrap_or(0) as usize;
        self.sections()
            .filter_map(|section| Some((self.string(names, section.name_offset)?, section.data)))
            .collect()
    }

    /// The global symbols that the file defines, or else those that it only uses.
    pub(crate) fn symbols(&self, defined: bool) -> Vec<String> {
        self.global_symbols(&|symbol| (symbol.section != 0) == defined)
    }

    /// A function or a variable that a shared library offers.
    pub(crate) fn exported_name(&self) -> Option<String> {
        const OBJECT: u8 = 1;
        const FUNCTION: u8 = 2;
        // Sections from here on stand for something else, such as a version's name.
        const RESERVED: u64 = 0xff00;
        const VERSIONS: u64 = 0x6fff_ffff;
        // Such a version is kept for old programs, and no new one can link it.
        const HIDDEN: u64 = 0x8000;
        let versions = self
            .sections()
            .find(|section| section.kind == VERSIONS)
            .map_or(&[][..], |section| section.data);
        let is_offered = |symbol: &Symbol| {
            (1..RESERVED).contains(&symbol.section)
                && self.number(versions, 2 * symbol.index, 2).unwrap_or(0) & HIDDEN == 0
        };
        let of_kind =
            |wanted: u8| self.global_symbols(&|symbol| symbol.kind == wanted && is_offered(symbol));
        [FUNCTION, OBJECT]
            .into_iter()
            .flat_map(of_kind)
            .find(|name| !["_init", "_fini"].contains(&name.as_str()))
    }

    fn global_symbols(&self, is_wanted: &dyn Fn(&Symbol) -> bool) -> Vec<String> {
        const SYMTAB: u64 = 2;
        const DYNSYM: u64 = 11;
        let kind = if self.sections().any(|section| section.kind == DYNSYM) {
            DYNSYM
        } else {
            SYMTAB
        };
        let (size, info) = if self.word() == 8 { (24, 4) } else { (16, 12) };
        let Some(table) = self.sections().find(|section| section.kind == kind) else {
            return Vec::new();
        };
        let mut names = Vec::new();
        for (index, entry) in table
            .data
            .chunks_exact(size)
            .enumerate()
            .filter(|(_, entry)| entry[info] >> 4 != 0)
        {
            if is_wanted(&Symbol {
                index,
                kind: entry[info] & 0xf,
                section: self.number(entry, info + 2, 2).unwrap_or(0),
            }) {
                names.extend(
                    self.number(entry, 0, 4)
                        .and_then(|name| self.string(table.link, name as usize)),
                );
            }
        }
        names
    }

    /// The names under which the loader looks for this library and for those that it needs.
    pub(crate) fn loader_names(&self) -> Vec<String> {
        const DYNAMIC: u64 = 6;
        const NEEDED: u64 = 1;
        const SONAME: u64 = 14;
        let word = self.word();
        let Some(table) = self.sections().find(|section| section.kind == DYNAMIC) else {
            return Vec::new();
        };
        let entries = table.data.chunks_exact(2 * word);
        let named =
            entries.filter(|entry| matches!(self.number(entry, 0, word), Some(NEEDED | SONAME)));
        named
            .filter_map(|entry| self.string(table.link, self.number(entry, word, word)? as usize))
            .collect()
    }
}
