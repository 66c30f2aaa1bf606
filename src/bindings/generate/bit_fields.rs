//! Finding the methods with which bindgen reads bit-fields, and mending those for signed ones.

use regex::Regex;
use std::ops::Range;

/// A method that reads a bit-field.
pub(super) struct Getter<'a> {
    pub(super) record: &'a str,
    /// The bit-field's name in Rust.
    pub(super) name: &'a str,
    /// The Rust type that it gives.
    pub(super) result: &'a str,
    /// The record's field that holds the bits.
    pub(super) unit: &'a str,
    pub(super) first: &'a str,
    pub(super) width: &'a str,
    /// Where the body is in the text, without its braces.
    body: Range<usize>,
}

/// The getters in bindgen's output. Each bit-field has one on a reference, and one on a pointer.
fn both_getters(rust: &str) -> Vec<Getter<'_>> {
    const METHOD: &str = concat!(
        r"fn (\w+)\(\s*(?:&self|this: \*const Self),?\s*\) -> ([\w:]+) \{",
        r"((?s:.*?))\n    \}\n"
    );
    let patterns = [METHOD, r"_bitfield_\d+", r"<\s*(\d+)usize,\s*(\d+)u8"];
    let [Ok(method), Ok(unit), Ok(place)] = patterns.map(Regex::new) else {
        return Vec::new();
    };
    let mut getters = Vec::new();
    for (start, _) in rust.match_indices("\nimpl ") {
        let block = rust[start..].split_inclusive("\n}\n").next().unwrap_or("");
        let record = block.split_whitespace().nth(1).unwrap_or("");
        if !block.contains("_bitfield_") {
            continue;
        }
        for found in method.captures_iter(block) {
            let (_, [name, result, text]) = found.extract();
            if let Some(unit) = unit.find(text)
                && let Some(place) = place.captures(text)
                && let Some(body) = found.get(3)
            {
                let (_, [first, width]) = place.extract();
                getters.push(Getter {
                    record,
                    name,
                    result,
                    unit: unit.as_str(),
                    first,
                    width,
                    body: start + body.start()..start + body.end(),
                });
            }
        }
    }
    getters
}

/// One getter for each bit-field.
pub(super) fn getters(rust: &str) -> Vec<Getter<'_>> {
    let mut getters = both_getters(rust);
    getters.retain(|getter| !rust[getter.body.clone()].contains("(*this)"));
    getters
}

/// bindgen reads every bit-field as if it had no sign, so that -1 in three bits would be 7. The
/// getters whose result `may_be_signed` are made to shift the sign up and back down.
pub(super) fn with_signs(rust: &str, may_be_signed: &mut dyn FnMut(&str) -> bool) -> String {
    let mut mended = rust.to_owned();
    for getter in both_getters(rust).into_iter().rev() {
        let Getter { result, width, .. } = getter;
        if may_be_signed(result) {
            let body = format!(
                "\n        let bits: {result} = {};\n        \
                 let unused = <{result}>::BITS - {width};\n        (bits << unused) >> unused",
                rust[getter.body.clone()].trim_start()
            );
            mended.replace_range(getter.body, &body);
        }
    }
    mended
}
