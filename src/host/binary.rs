//! Just enough of ELF and `ar` to check a library without the target's binutils.

use super::fs;
use super::target::Target;
use crate::error::{At, Result, bail};
use crate::text::wildcard;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

const AR_MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";

/// ELF machine numbers, with the starts of the Rust architectures that use them.
const MACHINES: &[(u64, &[&str])] = &[
    (62, &["x86_64"]),
    (183, &["aarch64"]),
    (3, &["i686", "i586", "i386"]),
    (40, &["arm", "thumb"]),
    (21, &["powerpc64"]),
    (20, &["powerpc"]),
    (243, &["riscv"]),
    (22, &["s390x"]),
    (258, &["loongarch"]),
    (8, &["mips"]),
    (43, &["sparc64"]),
];

/// An ELF file in memory. Whatever is cut off or malformed reads as absent.
pub(crate) struct Elf<'a>(&'a [u8]);

pub(crate) struct Section<'a> {
    name_offset: usize,
    kind: u64,
    link: usize,
    pub(crate) data: &'a [u8],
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
        Some(if self.0[5] == 2 { field.fold(0, push) } else { field.rev().fold(0, push) })
    }

    fn machine(&self) -> u64 {
        self.number(self.0, 18, 2).unwrap_or(0)
    }

    fn section(&self, index: usize) -> Option<Section<'a>> {
        let word = self.word();
        let table = self.number(self.0, 24 + 2 * word, word)? as usize;
        let header = self.0.get(table.checked_add(index * (16 + 6 * word))?..)?;
        let field = |at: usize, size: usize| self.number(header, at, size);
        let (start, size) = (field(8 + 2 * word, word)? as usize, field(8 + 3 * word, word)? as usize);
        Some(Section {
            name_offset: field(0, 4)? as usize,
            kind: field(4, 4)?,
            link: field(8 + 4 * word, 4)? as usize,
            data: self.0.get(start..).and_then(|rest| rest.get(..size)).unwrap_or_default(),
        })
    }

    fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        let count = self.number(self.0, 36 + 3 * self.word(), 2).unwrap_or(0) as usize;
        (0..count).map_while(|index| self.section(index))
    }

    fn string(&self, table: usize, offset: usize) -> Option<String> {
        let bytes = std::ffi::CStr::from_bytes_until_nul(self.section(table)?.data.get(offset..)?).ok()?;
        Some(bytes.to_string_lossy().into_owned())
    }

    /// Each section's name and contents.
    #[cfg_attr(not(feature = "hip"), allow(dead_code))]
    pub(crate) fn named_sections(&self) -> Vec<(String, &'a [u8])> {
        let names = self.number(self.0, 38 + 3 * self.word(), 2).unwrap_or(0) as usize;
        self.sections().filter_map(|section| Some((self.string(names, section.name_offset)?, section.data))).collect()
    }

    /// The global symbols that the file defines, or else those that it only uses.
    pub(crate) fn symbols(&self, defined: bool) -> Vec<String> {
        const SYMTAB: u64 = 2;
        const DYNSYM: u64 = 11;
        let wanted = if self.sections().any(|section| section.kind == DYNSYM) { DYNSYM } else { SYMTAB };
        let (size, info) = if self.word() == 8 { (24, 4) } else { (16, 12) };
        let Some(table) = self.sections().find(|section| section.kind == wanted) else { return Vec::new() };
        let chosen = table
            .data
            .chunks_exact(size)
            .filter(|entry| entry[info] >> 4 != 0 && (entry[info + 2..info + 4] != [0, 0]) == defined);
        chosen.filter_map(|entry| self.string(table.link, self.number(entry, 0, 4)? as usize)).collect()
    }

    /// The names under which the loader looks for this library and for those that it needs.
    pub(crate) fn loader_names(&self) -> Vec<String> {
        const DYNAMIC: u64 = 6;
        const NEEDED: u64 = 1;
        const SONAME: u64 = 14;
        let word = self.word();
        let Some(table) = self.sections().find(|section| section.kind == DYNAMIC) else { return Vec::new() };
        let entries = table.data.chunks_exact(2 * word);
        let named = entries.filter(|entry| matches!(self.number(entry, 0, word), Some(NEEDED | SONAME)));
        named.filter_map(|entry| self.string(table.link, self.number(entry, word, word)? as usize)).collect()
    }
}

/// The raw name and contents of each member of an `ar` archive, its index included.
fn raw_members(bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = bytes.strip_prefix(AR_MAGIC).unwrap_or_default();
    std::iter::from_fn(move || {
        let (header, body) = rest.split_at_checked(60)?;
        let size: usize = std::str::from_utf8(&header[48..58]).ok()?.trim().parse().ok()?;
        rest = body.get(size + size % 2..).unwrap_or_default();
        Some((header[..16].trim_ascii_end(), body.get(..size).unwrap_or(body)))
    })
}

/// The object files in an archive, or the file itself if it is no archive.
pub(crate) fn objects(bytes: &[u8]) -> Vec<&[u8]> {
    if !bytes.starts_with(AR_MAGIC) {
        return vec![bytes];
    }
    let is_table = |name: &[u8]| matches!(name, b"/" | b"//" | b"/SYM64/");
    raw_members(bytes).filter(|(name, _)| !is_table(name)).map(|(_, data)| data).collect()
}

/// The symbols that a static or shared library defines.
pub(crate) fn symbols(library: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(&behind_script(library))?;
    Ok(objects(&bytes).into_iter().filter_map(Elf::new).flat_map(|elf| elf.symbols(true)).collect())
}

/// A symbol that fits `pattern` and that the `archives` use, unless they define any that fits.
pub(crate) fn left_undefined(archives: &[PathBuf], pattern: &str) -> Result<Option<String>> {
    let contents = archives.iter().map(|archive| fs::read(archive)).collect::<Result<Vec<Vec<u8>>>>()?;
    if contents.iter().flat_map(|bytes| indexed_symbols(bytes)).any(|name| wildcard(pattern, &name)) {
        return Ok(None);
    }
    let objects = contents.iter().flat_map(|bytes| objects(bytes)).filter_map(Elf::new);
    Ok(objects.flat_map(|elf| elf.symbols(false)).find(|name| wildcard(pattern, name)))
}

/// The defined symbols, from an archive's index, which is much quicker to read than its members.
fn indexed_symbols(archive: &[u8]) -> Vec<String> {
    let names = raw_members(archive).next().filter(|(name, _)| *name == b"/").and_then(|(_, index)| {
        let (count, rest) = index.split_first_chunk::<4>()?;
        rest.get((u32::from_be_bytes(*count) as usize).checked_mul(4)?..)
    });
    match names {
        Some(names) => String::from_utf8_lossy(names).split('\0').map(str::to_owned).collect(),
        None => objects(archive).into_iter().filter_map(Elf::new).flat_map(|elf| elf.symbols(true)).collect(),
    }
}

/// Whether the library holds these bytes anywhere.
pub(crate) fn holds(library: &Path, marker: &[u8]) -> Result<bool> {
    let bytes = fs::read(&behind_script(library))?;
    let Some((first, rest_of_marker)) = marker.split_first() else { return Ok(true) };
    // skip_until is optimised even in a build script, unlike a loop over every byte.
    let mut rest = bytes.as_slice();
    while !rest.is_empty() {
        let skipped = rest;
        let count = rest.skip_until(*first).at("read", library)?;
        if skipped[count - 1] == *first && rest.starts_with(rest_of_marker) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn start_of(path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    fs::open(path)?.take(length).read_to_end(&mut start).at("read", path)?;
    Ok(start)
}

/// The library that a linker script such as `libncurses.so` names first, or else `path` itself.
fn behind_script(path: &Path) -> PathBuf {
    let start = start_of(path, 1024).unwrap_or_default();
    let script = std::str::from_utf8(&start).ok().filter(|text| !text.starts_with(['!', '\x7f']));
    let inputs = script.and_then(|text| text.split_once("INPUT").or(text.split_once("GROUP")));
    let words = inputs.into_iter().flat_map(|(_, rest)| rest.split(['(', ')', ' ', ',', '\n']));
    let mut files = words.map(|word| path.with_file_name(word)).filter(|file| file.is_file());
    files.next().unwrap_or_else(|| path.to_owned())
}

/// Checks that `library` holds code that rustc can link for `target`, and none for another machine.
pub(crate) fn check_architecture(library: &Path, target: &Target) -> Result<()> {
    let (shown, triple) = (library.display(), target.triple());
    let file = behind_script(library);
    let mut bytes = start_of(&file, 64)?;
    if bytes.starts_with(THIN_MAGIC) {
        bail!(NotFound, "{shown} is a thin archive, which only points into its build folder; install a full one");
    }
    // Only an archive has further objects, and only musl's target needs a shared library's tables.
    if bytes.starts_with(AR_MAGIC) || target.env() == "musl" {
        bytes = fs::read(&file)?;
    }
    let objects = objects(&bytes);
    let elves: Vec<Elf<'_>> = objects.iter().filter_map(|object| Elf::new(object)).collect();
    if elves.is_empty() && !objects.is_empty() && matches!(target.os(), "linux" | "android") {
        bail!(NotFound, "{shown} holds no machine code that rustc can link; rebuild it, without LTO if it had that");
    }
    if !elves.is_empty() && !target.uses_elf() {
        bail!(NotFound, "{shown} is for Linux or another ELF system, not for {triple}");
    }
    let expected = MACHINES.iter().find(|(_, names)| names.iter().any(|name| triple.starts_with(name)));
    for (index, elf) in elves.iter().enumerate() {
        let found = MACHINES.iter().find(|(machine, _)| *machine == elf.machine());
        // Behind the first member, an unknown machine is a GPU or the like, whose code no linker takes.
        if expected.is_some() && found != expected && (found.is_some() || index == 0) {
            let name = found.map_or("another architecture", |(_, names)| names[0]);
            bail!(NotFound, "{shown} is for {name}, not for {triple}");
        }
        if target.env() == "musl" && elf.loader_names().iter().any(|name| name == "libc.so.6") {
            bail!(NotFound, "{shown} is for glibc, not for {triple}");
        }
    }
    Ok(())
}

/// Whether the file is a program, an object or a library.
pub(crate) fn is_native(path: &Path) -> bool {
    start_of(path, 64).is_ok_and(|start| start.starts_with(AR_MAGIC) || Elf::new(&start).is_some())
}
