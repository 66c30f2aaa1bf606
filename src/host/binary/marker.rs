//! Writes the ELF object by which a linker tells two builds of one library apart.
//!
//! The object defines one symbol inside a COMDAT group. Of several groups with one signature, a
//! linker keeps the first. With different signatures it keeps all, and refuses the symbol as a
//! duplicate. The bytes are written here because a stored build must link without a compiler or an
//! archiver. Comments give the names that fields have in `elf.h`.

use super::elf::Elf;

const SHT_PROGBITS: usize = 1;
const SHT_SYMTAB: usize = 2;
const SHT_STRTAB: usize = 3;
const SHT_GROUP: usize = 17;
const SHF_ALLOC_AND_GROUP: usize = 0x202;
const GRP_COMDAT: usize = 1;
const STB_GLOBAL: u8 = 0x10;
const STV_HIDDEN: u8 = 2;

/// The indices of the sections that others refer to.
const GROUP: usize = 1;
const DATA: usize = 2;
const SYMBOLS: usize = 4;
const NAMES: usize = 5;

/// Bytes in the class and byte order of one target.
struct Writer {
    bytes: Vec<u8>,
    /// The size of an address.
    word: usize,
    is_big_endian: bool,
}

/// The parts of a section's header that differ here.
#[derive(Default)]
struct Section {
    name: &'static str,
    kind: usize,
    flags: usize,
    link: usize,
    info: usize,
    entry_size: usize,
    data: Vec<u8>,
}

impl Writer {
    fn like(model: &Elf<'_>) -> Self {
        Self {
            bytes: Vec::new(),
            word: model.bits() / 8,
            is_big_endian: model.is_big_endian(),
        }
    }

    fn number(&mut self, value: usize, size: usize) {
        let mut bytes = (value as u64).to_le_bytes();
        if self.is_big_endian {
            bytes[..size].reverse();
        }
        self.bytes.extend_from_slice(&bytes[..size]);
    }

    /// A symbol at the start of `section`, with no size.
    fn symbol(&mut self, name: usize, info: u8, visibility: u8, section: usize) {
        self.number(name, 4);
        // st_value and st_size come first in the 32-bit form, and last in the other.
        if self.word == 4 {
            self.bytes.extend_from_slice(&[0; 8]);
        }
        self.bytes.extend_from_slice(&[info, visibility]);
        self.number(section, 2);
        if self.word == 8 {
            self.bytes.extend_from_slice(&[0; 16]);
        }
    }
}

/// An archive with such an object, for the processor and the ABI of `model`.
pub(crate) fn marker_archive(model: &Elf<'_>, symbol: &str, signature: &str) -> Vec<u8> {
    let object = object(model, &sections(model, symbol, signature));
    let size = object.len();
    let header = format!(
        "!<arch>\n{:16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n",
        "marker.o/", 0, 0, 0, 644
    );
    [header.into_bytes(), object].concat()
}

fn sections(model: &Elf<'_>, symbol: &str, signature: &str) -> [Section; 6] {
    let mut group = Writer::like(model);
    group.number(GRP_COMDAT, 4);
    group.number(DATA, 4);
    let mut symbols = Writer::like(model);
    symbols.symbol(0, 0, 0, 0);
    symbols.symbol(1, 0, 0, GROUP);
    symbols.symbol(signature.len() + 2, STB_GLOBAL, STV_HIDDEN, DATA);
    [
        Section::default(),
        Section {
            name: ".group",
            kind: SHT_GROUP,
            link: SYMBOLS,
            info: 1, // The symbol that is the signature.
            entry_size: 4,
            data: group.bytes,
            ..Section::default()
        },
        Section {
            name: ".rodata.sysforge",
            kind: SHT_PROGBITS,
            flags: SHF_ALLOC_AND_GROUP,
            data: vec![0],
            ..Section::default()
        },
        // Without this section, GNU ld would make the program's stack executable.
        Section {
            name: ".note.GNU-stack",
            kind: SHT_PROGBITS,
            ..Section::default()
        },
        Section {
            name: ".symtab",
            kind: SHT_SYMTAB,
            link: NAMES,
            info: 2, // The first global symbol.
            entry_size: symbols.bytes.len() / 3,
            data: symbols.bytes,
            ..Section::default()
        },
        // The sections' names follow those of the symbols.
        Section {
            name: ".strtab",
            kind: SHT_STRTAB,
            data: format!("\0{signature}\0{symbol}\0.group\0.rodata.sysforge\0.note.GNU-stack\0.symtab\0.strtab\0")
                .into_bytes(),
            ..Section::default()
        },
    ]
}

/// The file's header, then the sections' headers, and then their data.
fn object(model: &Elf<'_>, sections: &[Section]) -> Vec<u8> {
    let mut file = Writer::like(model);
    let word = file.word;
    let header_size = 40 + 3 * word;
    let section_header_size = 16 + 6 * word;
    file.bytes.extend_from_slice(&model.bytes()[..16]); // e_ident
    file.number(1, 2); // e_type is ET_REL
    file.bytes.extend_from_slice(&model.bytes()[18..24]); // e_machine and e_version
    for address in [0, 0, header_size] {
        file.number(address, word); // e_entry, e_phoff and e_shoff
    }
    file.bytes
        .extend_from_slice(&model.bytes()[24 + 3 * word..][..4]); // e_flags
    for size in [
        header_size,
        0,
        0,
        section_header_size,
        sections.len(),
        NAMES,
    ] {
        file.number(size, 2); // e_ehsize to e_shstrndx
    }

    let mut data = Vec::new();
    let data_start = (header_size + sections.len() * section_header_size).next_multiple_of(8);
    file.bytes.resize(header_size + section_header_size, 0);
    for section in &sections[1..] {
        let name = format!("\0{}\0", section.name);
        let name_offset = super::find(&sections[NAMES].data, name.as_bytes(), 0).unwrap_or(0) + 1;
        file.number(name_offset, 4);
        file.number(section.kind, 4);
        for value in [
            section.flags,
            0,
            data_start + data.len(),
            section.data.len(),
        ] {
            file.number(value, word); // sh_flags, sh_addr, sh_offset and sh_size
        }
        file.number(section.link, 4);
        file.number(section.info, 4);
        file.number(section.entry_size.clamp(1, 4), word); // sh_addralign
        file.number(section.entry_size, word);
        data.extend_from_slice(&section.data);
        data.resize(data.len().next_multiple_of(8), 0);
    }
    file.bytes.resize(data_start, 0);
    [file.bytes, data].concat()
}
