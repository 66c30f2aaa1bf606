//! This module applies the blocks of `git diff --binary`. diffy can apply them too, but only with a
//! second inflater, which would add two seconds to every user's first build.

use diffy::binary::{BinaryBlock, BinaryBlockKind};
use std::io::{BufRead, Read};

/// git's digits for base 85.
const DIGITS: &[u8] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// What `block` makes of `original`. `None` if the block is damaged, or is for another file.
pub(super) fn apply(block: &BinaryBlock<'_>, original: &[u8]) -> Option<Vec<u8>> {
    let data = inflate(&from_base85(block.data.data)?, block.data.size)?;
    match block.kind {
        BinaryBlockKind::Literal => Some(data),
        BinaryBlockKind::Delta => apply_delta(&data, original),
    }
}

/// `None` unless `compressed` inflates to exactly `size` bytes.
fn inflate(mut compressed: &[u8], size: u64) -> Option<Vec<u8>> {
    let mut inflater = flate2::bufread::ZlibDecoder::new(&mut compressed as &mut dyn BufRead);
    let mut bounded = (&mut inflater as &mut dyn Read).take(size.saturating_add(1));
    let mut data = Vec::new();
    if bounded.read_to_end(&mut data).ok()? as u64 != size {
        return None;
    }
    Some(data)
}

/// Each line has a letter for its number of bytes, and then five digits for every four bytes.
fn from_base85(text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in text.split(|byte| *byte == b'\n') {
        let Some((&letter, digits)) = line.trim_ascii_end().split_first() else {
            continue;
        };
        // `A` is the digit for 10, and stands for one byte.
        let end = bytes.len() + digit_value(letter)?.checked_sub(9)?;
        for group in digits.chunks(5) {
            let mut number = 0_u32;
            for &digit in group {
                number = number.checked_mul(85)?;
                number = number.checked_add(digit_value(digit)? as u32)?;
            }
            bytes.extend_from_slice(&number.to_be_bytes());
        }
        bytes.truncate(end);
    }
    Some(bytes)
}

fn digit_value(digit: u8) -> Option<usize> {
    DIGITS.iter().position(|known| *known == digit)
}

/// A delta has both files' lengths, and then instructions. Each inserts the bytes that follow it,
/// or, if its highest bit is set, copies a range of the original.
fn apply_delta(mut delta: &[u8], original: &[u8]) -> Option<Vec<u8>> {
    if read_length(&mut delta)? != original.len() {
        return None;
    }
    let expected = read_length(&mut delta)?;
    let mut result = Vec::new();
    while let Some(&instruction) = delta.split_off_first() {
        if instruction & 0x80 == 0 {
            result.extend_from_slice(delta.split_off(..usize::from(instruction))?);
        } else {
            let start = read_sparse_number(&mut delta, instruction & 0xf)?;
            let count = match read_sparse_number(&mut delta, (instruction >> 4) & 0x7)? {
                0 => 0x10000,
                count => count,
            };
            result.extend_from_slice(original.get(start..)?.get(..count)?);
        }
        if result.len() > expected {
            return None;
        }
    }
    (result.len() == expected).then_some(result)
}

/// A length has seven bits in each byte, the lowest first. The eighth bit says that more follow.
fn read_length(input: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    let mut shift = 0;
    loop {
        let byte = *input.split_off_first()?;
        number |= usize::from(byte & 0x7f).checked_shl(shift)?;
        if byte & 0x80 == 0 {
            return Some(number);
        }
        shift += 7;
    }
}

/// Each bit of `present` says that one of the number's bytes follows. Its other bytes are zero.
fn read_sparse_number(input: &mut &[u8], present: u8) -> Option<usize> {
    let mut number = 0;
    for place in 0..4 {
        if present & (1 << place) != 0 {
            number |= usize::from(*input.split_off_first()?) << (8 * place);
        }
    }
    Some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_bytes(rng: &mut testkit::Rng, count: usize) -> Vec<u8> {
        (0..count).map(|_| rng.below(256) as u8).collect()
    }

    #[test]
    fn base85_reads_back_what_was_written() {
        let mut rng = testkit::Rng(7);
        for count in 0..200 {
            let bytes = random_bytes(&mut rng, count);
            let mut text = Vec::new();
            for line in bytes.chunks(52) {
                text.push(DIGITS[line.len() + 9]);
                for group in line.chunks(4) {
                    let mut padded = [0; 4];
                    padded[..group.len()].copy_from_slice(group);
                    for place in (0..5).rev() {
                        let digit = u32::from_be_bytes(padded) / 85_u32.pow(place) % 85;
                        text.push(DIGITS[digit as usize]);
                    }
                }
                text.push(b'\n');
            }
            assert_eq!(from_base85(&text).unwrap(), bytes);
            from_base85(&bytes);
        }
    }

    #[test]
    fn a_delta_inserts_and_copies_and_a_damaged_one_causes_no_panic() {
        let mut rng = testkit::Rng(8);
        for _ in 0..1000 {
            let original = random_bytes(&mut rng, 300);
            // The first length is 300, and the second is filled in below.
            let mut delta = vec![0xac, 0x02, 0];
            let mut expected = Vec::new();
            for _ in 0..rng.below(6) {
                let count = 1 + rng.below(20);
                if rng.below(2) == 0 {
                    let inserted = random_bytes(&mut rng, count);
                    delta.push(count as u8);
                    delta.extend(&inserted);
                    expected.extend(inserted);
                } else {
                    let start = rng.below(280);
                    delta.extend([0x93, start as u8, (start >> 8) as u8, count as u8]);
                    expected.extend(&original[start..start + count]);
                }
            }
            delta[2] = expected.len() as u8;
            assert_eq!(apply_delta(&delta, &original), Some(expected));
            assert_eq!(apply_delta(&delta, &original[1..]), None);
            let damaged = rng.below(delta.len());
            delta[damaged] = rng.below(256) as u8;
            apply_delta(&delta, &original);
        }
    }
}
