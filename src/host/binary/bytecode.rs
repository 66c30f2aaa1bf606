//! Recognises the objects that link-time optimisation leaves without machine code.

use super::{Elf, contains};

/// What an object holds in place of machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bytecode {
    /// rustc cannot read the symbols of such an object, so no linker would be led to it.
    Gcc,
    Llvm,
}

impl Bytecode {
    /// `None` if the object has machine code, as gcc's "fat" objects do, or is no object at all.
    pub(crate) fn of(object: &[u8]) -> Option<Self> {
        // The second is the wrapper that Apple's targets put around the first.
        if object.starts_with(b"BC\xc0\xde") || object.starts_with(b"\xde\xc0\x17\x0b") {
            return Some(Self::Llvm);
        }
        // gcc marks its objects with a symbol. The sections' names are much quicker to search, but
        // those of a fat object are the same.
        let is_marked = match Elf::new(object) {
            Some(elf) => {
                contains(elf.section_names(), b"lto_.opts")
                    && crate::text::contains(&elf.defined_symbols(), "__gnu_lto_slim")
            }
            None => contains(object, b"gnu_lto_slim") && contains(object, b".gnu.lto_.opts"),
        };
        if is_marked { Some(Self::Gcc) } else { None }
    }
}
