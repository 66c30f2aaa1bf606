//! Giving a set's string and float macros the values that they have in the header in use.
//!
//! C cannot assert such a value. A difference is also no reason to refuse a set, since it is mostly
//! a version, a date or a path. So the compiler puts each value in an object file after a marker,
//! and it is read from there.

use super::prove::Prover;
use crate::error::Result;
use crate::host::binary;

/// The bytes of a marker with its padding. With the size that follows it, that aligns any value.
const MARKER_LENGTH: usize = 28;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    String,
    Float,
}

/// A constant of the set that is a string or a float.
struct Literal<'a> {
    /// The index of its line in the set.
    line: usize,
    name: &'a str,
    kind: Kind,
    /// The Rust for its value.
    value: &'a str,
}

/// Returns `rust` with the header's values. A constant stays as it is unless the header has a macro
/// for a literal of its kind.
pub(super) fn correct(prover: &Prover<'_>, rust: String) -> Result<String> {
    let mut literals = Vec::new();
    for (index, line) in rust.lines().enumerate() {
        if let Some(literal) = Literal::parse(index, line) {
            literals.push(literal);
        }
    }
    if literals.is_empty() {
        return Ok(rust);
    }
    let object = compile(prover, &literals)?;
    let is_big_endian = prover.platform.target.is_big_endian();
    let mut corrected = String::new();
    for (index, line) in rust.lines().enumerate() {
        if let Some(literal) = literals.iter().find(|literal| literal.line == index)
            && let Some(bytes) = literal.bytes_in(&object)
            && let Some(declaration) = literal.declaration(bytes, is_big_endian)
        {
            corrected += &declaration;
        } else {
            corrected += line;
        }
        corrected.push('\n');
    }
    Ok(corrected)
}

/// The bytes of objects with the data of `literals`, less those that do not compile.
fn compile(prover: &Prover<'_>, literals: &[Literal<'_>]) -> Result<Vec<u8>> {
    let mut code = "#include \"headers.h\"\n".to_owned();
    for literal in literals {
        code += &literal.data();
    }
    let mut object = prover.plain_object(&code)?;
    // The errors do not tell which are at fault, since gcc also blames the line after a bad one.
    if object.is_empty() && literals.len() > 1 {
        let (first, second) = literals.split_at(literals.len() / 2);
        object = compile(prover, first)?;
        object.append(&mut compile(prover, second)?);
    }
    Ok(object)
}

impl<'a> Literal<'a> {
    /// bindgen writes each constant on one line, however long it is.
    fn parse(index: usize, line: &'a str) -> Option<Self> {
        let (name, rest) = line.strip_prefix("pub const ")?.split_once(": ")?;
        let (rust_type, value) = rest.strip_suffix(';')?.split_once(" = ")?;
        let kind = match rust_type {
            "f64" => Kind::Float,
            _ if rust_type.starts_with("&[u8; ") => Kind::String,
            _ => return None,
        };
        Some(Self {
            line: index,
            name,
            kind,
            value,
        })
    }

    fn marker(&self) -> String {
        format!("sysforge-literal-{}.", self.line)
    }

    /// C for a record with the marker, the value's size in four bytes, and the value.
    fn data(&self) -> String {
        let Self { line, name, .. } = self;
        let (member, size) = match self.kind {
            // A number or a null pointer could fill an array too, but has no address.
            Kind::String => {
                let size = format!("sizeof(*&({name}))");
                (format!("char sf_value[{size}]"), size)
            }
            Kind::Float => ("double sf_value".to_owned(), "sizeof(double)".to_owned()),
        };
        format!(
            "#ifdef {name}\n\
             const struct {{ char sf_marker[{MARKER_LENGTH}]; unsigned char sf_size[4]; {member}; }} \
             sf_literal{line} = {{ \"{}\", {{ {size} & 255, {size} >> 8 & 255, \
             {size} >> 16 & 255 }}, ({name}) }};\n\
             #endif\n",
            self.marker()
        )
    }

    fn bytes_in<'o>(&self, object: &'o [u8]) -> Option<&'o [u8]> {
        let start = binary::find(object, self.marker().as_bytes(), 0)?;
        let (size, rest) = object.get(start + MARKER_LENGTH..)?.split_first_chunk()?;
        rest.get(..u32::from_le_bytes(*size) as usize)
    }

    /// The Rust that gives the constant the value in `bytes`, unless it is to stay as it is.
    fn declaration(&self, bytes: &[u8], is_big_endian: bool) -> Option<String> {
        let name = self.name;
        if self.kind == Kind::String {
            let text = bytes.strip_suffix(&[0])?.escape_ascii();
            let length = bytes.len();
            return Some(format!(
                "pub const {name}: &[u8; {length}] = b\"{text}\\0\";"
            ));
        }
        let bytes = bytes.try_into().ok()?;
        let value = if is_big_endian {
            f64::from_be_bytes(bytes)
        } else {
            f64::from_le_bytes(bytes)
        };
        // bindgen writes C's `0.1f` as the f64 `0.1`, which is the same number to its users.
        if let Ok(own) = self.value.parse::<f64>()
            && (own == value || f64::from(own as f32) == value)
        {
            return None;
        }
        // Bits serve for an infinity and a NaN too, which have no literal.
        let bits = value.to_bits();
        Some(format!(
            "pub const {name}: f64 = f64::from_bits({bits:#x});"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_string_is_read_from_an_object_and_declared_on_one_line() {
        let old = Literal::parse(7, "pub const A: &[u8; 1] = b\"\\0\";").unwrap();
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let parts = ["a", "\"", "\\", "\n", "\0", ";", " = ", ": ", "é"];
            let mut text: String = (0..rng.below(300)).map(|_| rng.pick(&parts)).collect();
            text.push('\0');
            let mut object = format!("junk{:\0<MARKER_LENGTH$}", old.marker()).into_bytes();
            object.extend((text.len() as u32).to_le_bytes());
            object.extend(text.bytes());
            assert_eq!(old.bytes_in(&object), Some(text.as_bytes()));
            assert_eq!(old.bytes_in(&object[..rng.below(object.len())]), None);

            let line = old.declaration(text.as_bytes(), false).unwrap();
            let new = Literal::parse(7, &line).unwrap();
            assert_eq!((new.name, new.kind), ("A", Kind::String));
            assert!(!line.contains('\n') && new.value.starts_with("b\""));
        }
    }

    #[test]
    fn a_float_is_read_in_the_targets_byte_order() {
        let old = Literal::parse(0, "pub const A: f64 = 1.5;").unwrap();
        assert_eq!(old.declaration(&1.5_f64.to_be_bytes(), true), None);
        assert_eq!(
            old.declaration(&2_f64.to_be_bytes(), true).unwrap(),
            "pub const A: f64 = f64::from_bits(0x4000000000000000);"
        );
    }
}
