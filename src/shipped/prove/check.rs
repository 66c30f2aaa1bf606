//! Reads one line of a set's checks.

/// A field in the headers, and the same field as the set restates it.
#[derive(Clone, Copy)]
pub(super) struct FieldPair<'a> {
    pub(super) record: &'a str,
    /// The members on the way to the field, such as `inner.count`.
    pub(super) path: &'a str,
    pub(super) own_record: &'a str,
    pub(super) own_path: &'a str,
}

/// Where Rust's accessors find a bit-field. The set's field is the array of bytes that holds it.
#[derive(Clone, Copy)]
pub(super) struct BitField<'a> {
    pub(super) field: FieldPair<'a>,
    pub(super) first: usize,
    pub(super) width: usize,
    /// The type that the accessors take and give.
    pub(super) own: &'a str,
}

/// What a line says, by the macro of `prelude.h` that it calls. Each `own` is a type of the set's.
pub(super) enum Check<'a> {
    Constant(&'a str),
    Layout {
        record: &'a str,
        own: &'a str,
    },
    Alias {
        name: &'a str,
        own: &'a str,
    },
    Field(FieldPair<'a>),
    /// A field that no program should use, so that its type is of no interest.
    Reserved(FieldPair<'a>),
    BitField(BitField<'a>),
    Function {
        name: &'a str,
        /// The parameters' types. It is empty for a parameter whose type is not told.
        parameters: Vec<&'a str>,
        result: Option<&'a str>,
    },
    /// For an array, `own` is the type of an element.
    Variable {
        name: &'a str,
        own: &'a str,
    },
    /// A line that calls no macro, such as the definition of a restated type.
    Other(&'a str),
}

impl<'a> Check<'a> {
    pub(super) fn parse(line: &'a str) -> Self {
        Self::of_macro(line).unwrap_or(Self::Other(line))
    }

    fn of_macro(line: &'a str) -> Option<Self> {
        let call = line.strip_prefix("SF_")?;
        let (macro_name, list) = call.split_at(call.find('(')?);
        let arguments = items(list)?;
        let (name, own) = (arguments[0], *arguments.get(1)?);
        Some(match macro_name {
            "CONSTANT" | "COUNT" => Self::Constant(name),
            "LAYOUT" => Self::Layout { record: name, own },
            "ALIAS" | "POINTER_ALIAS" => Self::Alias { name, own },
            "FIELD" | "INNER" | "FLEXIBLE" | "FROM_END" => Self::Field(field_pair(&arguments)?),
            "RESERVED" => Self::Reserved(field_pair(&arguments)?),
            "BITS" => Self::BitField(BitField {
                field: field_pair(&arguments)?,
                first: arguments.get(4)?.parse::<u32>().ok()? as usize,
                width: arguments.get(5)?.parse::<u8>().ok()?.into(),
                own: arguments.get(6)?,
            }),
            "CALL" | "RETURNS" | "MACRO" => Self::Function {
                name,
                parameters: parameter_types(own)?,
                result: arguments.get(2).copied(),
            },
            "STATIC" => Self::Variable {
                name: name.trim_end_matches("[0]"),
                own,
            },
            _ => return None,
        })
    }
}

fn field_pair<'a>(arguments: &[&'a str]) -> Option<FieldPair<'a>> {
    let &[record, path, own_record, own_path, ..] = arguments else {
        return None;
    };
    Some(FieldPair {
        record,
        path,
        own_record,
        own_path,
    })
}

/// The types in a call's list of arguments, each of which is written as `*(TYPE *)0`.
fn parameter_types(list: &str) -> Option<Vec<&str>> {
    let mut types = Vec::new();
    for argument in items(list)? {
        if let Some(cast) = argument.strip_prefix("*(") {
            types.push(cast.strip_suffix(" *)0")?);
        } else if !argument.is_empty() {
            types.push("");
        }
    }
    Some(types)
}

/// The items of the list in parentheses that `text` starts with. `()` has one empty item.
fn items(text: &str) -> Option<Vec<&str>> {
    let text = text.strip_prefix('(')?;
    let bytes = text.as_bytes();
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'(' => depth += 1,
            b',' | b')' if depth == 0 => {
                items.push(text[start..at].trim_ascii());
                start = at + 1;
                if byte == b')' {
                    return Some(items);
                }
            }
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_gives_back_its_types() {
        let types = ["int", "void *", "SF_POINTER(void (int, SF_POINTER(é)))"];
        let mut rng = testkit::Rng(1);
        for _ in 0..300 {
            let expected: Vec<&str> = (0..rng.below(4)).map(|_| rng.pick(&types)).collect();
            let casts: Vec<String> = expected.iter().map(|own| format!("*({own} *)0")).collect();
            let own_result = rng.pick(&types);
            let line = format!("SF_RETURNS(f, ({}), {own_result})", casts.join(", "));
            let Check::Function {
                name,
                parameters,
                result,
            } = Check::parse(&line)
            else {
                panic!("{line}");
            };
            assert_eq!(
                (name, parameters, result),
                ("f", expected, Some(own_result))
            );

            let cut: String = line.chars().take(rng.below(line.len() / 2)).collect();
            assert!(matches!(Check::parse(&cut), Check::Other(_)));
        }
    }
}
