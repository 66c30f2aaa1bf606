//! Tells an object's format and processor from its first bytes.

use super::Elf;
use std::fmt;

/// A format of object files. It prints as the systems that use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Elf,
    MachO,
    Coff,
    Wasm,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Elf => "Linux or another ELF system",
            Self::MachO => "one of Apple's systems",
            Self::Coff => "Windows",
            Self::Wasm => "WebAssembly",
        })
    }
}

/// Each format's numbers for processors, with the `target_arch` values that use them.
const PROCESSORS: &[(Format, u64, &[&str])] = &[
    (Format::Elf, 62, &["x86_64"]),
    (Format::Elf, 183, &["aarch64"]),
    (Format::Elf, 3, &["x86"]),
    (Format::Elf, 40, &["arm"]),
    (Format::Elf, 21, &["powerpc64"]),
    (Format::Elf, 20, &["powerpc"]),
    (Format::Elf, 243, &["riscv64", "riscv32"]),
    (Format::Elf, 22, &["s390x"]),
    (Format::Elf, 258, &["loongarch64", "loongarch32"]),
    (Format::Elf, 8, &["mips", "mips64", "mips32r6", "mips64r6"]),
    (Format::Elf, 43, &["sparc64"]),
    (Format::Coff, 0x8664, &["x86_64", "arm64ec"]),
    (Format::Coff, 0xaa64, &["aarch64", "arm64ec"]),
    (Format::Coff, 0x014c, &["x86"]),
    (Format::Coff, 0x01c4, &["arm"]),
    (Format::MachO, 0x0100_0007, &["x86_64"]),
    (Format::MachO, 0x0100_000c, &["aarch64"]),
    (Format::MachO, 7, &["x86"]),
    (Format::MachO, 12, &["arm"]),
];

/// What an object was compiled for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signature {
    pub(crate) format: Format,
    /// Empty if the processor is unknown here, or the file holds code for several.
    pub(crate) architectures: &'static [&'static str],
}

impl Signature {
    /// `None` for anything else, such as text or a compiler's bytecode.
    pub(crate) fn of(object: &[u8]) -> Option<Self> {
        if let Some(elf) = Elf::new(object) {
            return Some(Self::new(Format::Elf, elf.machine()));
        }
        match *object {
            [0xce | 0xcf, 0xfa, 0xed, 0xfe, a, b, c, d, ..] => Some(Self::new(
                Format::MachO,
                u32::from_le_bytes([a, b, c, d]).into(),
            )),
            // A universal file. Java's classes start alike, and go on with a number above 40.
            [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 0..=40, ..] => {
                Some(Self::new(Format::MachO, 0))
            }
            [0, b'a', b's', b'm', ..] => Some(Self::new(Format::Wasm, 0)),
            // An entry of an import library, or an object with very many sections.
            [0, 0, 0xff, 0xff, _, _, a, b, ..] => {
                Some(Self::new(Format::Coff, u16::from_le_bytes([a, b]).into()))
            }
            // An ordinary COFF object has no mark but its processor's number.
            [a, b, ..] => {
                let signature = Self::new(Format::Coff, u16::from_le_bytes([a, b]).into());
                if signature.architectures.is_empty() {
                    return None;
                }
                Some(signature)
            }
            _ => None,
        }
    }

    fn new(format: Format, processor: u64) -> Self {
        for &(known_format, number, architectures) in PROCESSORS {
            if known_format == format && number == processor {
                return Self {
                    format,
                    architectures,
                };
            }
        }
        Self {
            format,
            architectures: &[],
        }
    }

    /// Whether objects for `architecture` can be told from others.
    pub(crate) fn knows(architecture: &str) -> bool {
        PROCESSORS
            .iter()
            .any(|(.., architectures)| architectures.contains(&architecture))
    }
}
