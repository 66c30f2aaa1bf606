//! The blocks of `git diff --binary`. diffy can apply them too, but only with a second inflater,
//! which would add two seconds to every user's first build.

use diffy::binary::{BinaryBlock, BinaryBlockKind};
use std::io::Read;

const DIGITS: &[u8] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// What `block` makes of `original`. `None` if it is damaged, or is for another file.
pub(super) fn apply(block: &BinaryBlock<'_>, original: &[u8]) -> Option<Vec<u8>> {
    let (compressed, mut data) = (from_base85(block.data.data)?, Vec::new());
    let inflater = flate2::bufread::ZlibDecoder::new(compressed.as_slice());
    inflater
        .take(block.data.size.saturating_add(1))
        .read_to_end(&mut data)
        .ok()?;
    match block.kind {
        _ if data.len() as u64 != block.data.size => None,
        BinaryBlockKind::Literal => Some(data),
        BinaryBlockKind::Delta => apply_delta(&data, original),
    }
}

/// Each line has a letter for its number of bytes, and then five digits for every four of them.
fn from_base85(text: &[u8]) -> Option<Vec<u8>> {
    let value_of = |digit: &u8| DIGITS.iter().position(|known| known == digit);
    let mut bytes = Vec::new();
    for line in text.split(|byte| *byte == b'\n') {
        let Some((letter, digits)) = line.trim_ascii_end().split_first() else {
            continue;
        };
        let end = bytes.len() + value_of(letter)?.checked_sub(9)?;
        for group in digits.chunks(5) {
            let mut number = 0_u32;
            for digit in group {
                number = number
                    .checked_mul(85)?
                    .checked_add(value_of(digit)? as u32)?;
            }
            bytes.extend_from_slice(&number.to_be_bytes());
        }
        bytes.truncate(end);
    }
    Some(bytes)
}

/// A delta has both files' lengths, and then instructions that insert bytes or copy the original's.
fn apply_delta(mut delta: &[u8], original: &[u8]) -> Option<Vec<u8>> {
    if length(&mut delta)? != original.len() {
        return None;
    }
    let (expected, mut result) = (length(&mut delta)?, Vec::new());
    while let Some(&instruction) = delta.split_off_first() {
        if instruction & 0x80 == 0 {
            result.extend_from_slice(delta.split_off(..usize::from(instruction))?);
        } else {
            let start = sparse_number(&mut delta, instruction & 0xf)?;
            let count = sparse_number(&mut delta, (instruction >> 4) & 0x7)?;
            result.extend_from_slice(
                original
                    .get(start..)?
                    .get(..if count == 0 { 0x10000 } else { count })?,
            );
        }
        if result.len() > expected {
            return None;
        }
    }
    (result.len() == expected).then_some(result)
}

/// Seven bits in each byte, the lowest first. The eighth says that more follow.
fn length(input: &mut &[u8]) -> Option<usize> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *input.split_off_first()?;
        number |= usize::from(byte & 0x7f).checked_shl(shift)?;
        if byte & 0x80 == 0 {
            return Some(number);
        }
        shift += 7;
    }
}

/// Each bit of `present` says that one of the number's bytes follows. The others are zero.
fn sparse_number(input: &mut &[u8], present: u8) -> Option<usize> {
    let mut number = 0;
    for place in 0..4 {
        if present & (1 << place) != 0 {
            number |= usize::from(*input.split_off_first()?) << (8 * place);
        }
    }
    Some(number)
}
