//! Taking out of bindgen's output what would not compile, or would differ between machines.

use std::collections::BTreeSet;

/// Removes the first constant of this name.
pub(super) fn remove_constant(rust: &mut String, name: &str) {
    const END: &str = ";\n";
    if let Some(start) = rust.find(&format!("pub const {name}:"))
        && let Some(length) = rust[start..].find(END)
    {
        rust.replace_range(start..start + length + END.len(), "");
    }
}

/// In C, a macro hides an enumerator of the same name. bindgen declares both, the enumerator first.
pub(super) fn remove_hidden_enumerators(rust: &mut String) {
    let mut seen = BTreeSet::new();
    let mut repeated = Vec::new();
    for line in rust.lines() {
        if let Some(rest) = line.strip_prefix("pub const ")
            && let Some((name, _)) = rest.split_once(':')
            && name != "_"
            && !seen.insert(name)
        {
            repeated.push(name.to_owned());
        }
    }
    for name in repeated {
        remove_constant(rust, &name);
    }
}

/// Gives the constants of each anonymous enum their integer type directly. bindgen names an alias
/// for that type by a count, which depends on the system's headers and which two sets would share.
pub(super) fn without_numbered_aliases(rust: &str) -> String {
    let mut aliases = Vec::new();
    let mut kept = String::new();
    for line in rust.lines() {
        if let Some(rest) = line.strip_prefix("pub type _bindgen_ty_")
            && let Some(definition) = rest.strip_suffix(';')
            && let Some(alias) = definition.split_once(" = ")
        {
            aliases.push(alias);
        } else {
            kept += line;
            kept.push('\n');
        }
    }
    for (number, integer) in aliases {
        kept = kept.replace(
            &format!(": _bindgen_ty_{number} ="),
            &format!(": {integer} ="),
        );
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_constant_of_each_name_stays_with_its_integer_type() {
        let mut rng = testkit::Rng(1);
        for _ in 0..200 {
            let mut rust = String::new();
            let mut expected: Vec<String> = Vec::new();
            for number in 0..rng.below(14) {
                let start = format!("pub const {}:", rng.pick(&["A", "AB", "B", "C"]));
                let integer = rng.pick(&["u8", "::core::ffi::c_uint"]);
                rust += &format!("{start} _bindgen_ty_{number} = {number};\n");
                rust += &format!("pub type _bindgen_ty_{number} = {integer};\n");
                expected.retain(|line| !line.starts_with(&start));
                expected.push(format!("{start} {integer} = {number};\n"));
            }
            let mut rust = without_numbered_aliases(&rust);
            remove_hidden_enumerators(&mut rust);
            assert_eq!(rust, expected.concat());
        }
    }
}
