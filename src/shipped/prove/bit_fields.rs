//! Checks where bit-fields lie, which no constant expression of C can tell.
//!
//! So the compiler is given data: a record with only that bit-field set, beside one with only the
//! first byte set that Rust's accessors work on. Both are then found in the object file.

use super::check::BitField;
use crate::host::binary;

fn marker(number: usize) -> String {
    format!("sysforge-bits-{number}.")
}

/// C for the data of one bit-field. The two items of the array have the same size, and their
/// records start at the same place in them.
pub(super) fn data(number: usize, bits: &BitField<'_>) -> String {
    let field = &bits.field;
    let marker = marker(number);
    format!(
        "const struct {{ char marker[32]; union {{ {} real; {} own; }} value; }} sf_bits{number}[2] \
         = {{ {{ \"{marker}\", {{ .real.{} = -1 }} }}, {{ \"{marker}\", {{ .own.{}[0] = 1 }} }} }};\n",
        field.record, field.own_record, field.path, field.own_path
    )
}

/// Whether the `object` shows that the bit-field is where the set has it.
pub(super) fn is_in_place(
    object: &[u8],
    number: usize,
    bits: &BitField<'_>,
    is_big_endian: bool,
) -> bool {
    let Some([real, own]) = items(object, marker(number).as_bytes()) else {
        return false;
    };
    let Some(unit) = own.iter().position(|byte| *byte != 0) else {
        return false;
    };
    let mut expected = vec![0; real.len()];
    for bit in bits.first..bits.first + bits.width {
        let shift = if is_big_endian { 7 - bit % 8 } else { bit % 8 };
        match expected.get_mut(unit + bit / 8) {
            Some(byte) => *byte |= 1 << shift,
            None => return false,
        }
    }
    real == expected
}

/// What follows the marker in each of the array's two items.
fn items<'a>(object: &'a [u8], marker: &[u8]) -> Option<[&'a [u8]; 2]> {
    let first = binary::find(object, marker, 0)? + marker.len();
    let second = binary::find(object, marker, first)?;
    let real = &object[first..second];
    let own = object[second + marker.len()..].get(..real.len())?;
    Some([real, own])
}
