//! This module finds the crates that are linked into build scripts and procedural macros. Their
//! libraries must really be built, even in a survey.

use std::collections::BTreeSet;

/// The arguments for Cargo that make it print what [`in_tree`] reads. A crate must be shown at
/// every place where it is used.
pub const TREE_ARGUMENTS: &[&str] = &[
    "tree",
    "--quiet",
    "--no-dedupe",
    "--charset=ascii",
    "--color=never",
];

const INDENT: usize = "|-- ".len();

/// The crates that run on the host, as `NAME@VERSION`, from the output of `cargo tree`.
pub fn in_tree(tree: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    // For each depth down to the current line: whether the crates listed there run on the host.
    let mut levels = vec![false];
    // For each depth: whether the crate that was last seen there runs on the host.
    let mut parents = Vec::new();
    for line in tree.lines() {
        let text = line.trim_start_matches(['|', '`', '-', ' ']);
        let depth = (line.len() - text.len()) / INDENT;
        if text.starts_with('[') {
            // A heading starts another kind of dependencies of the crate at this depth.
            levels.truncate(depth + 1);
            levels.push(text == "[build-dependencies]" || parents.get(depth) == Some(&true));
        } else if let Some((name, rest)) = text.split_once(" v") {
            let is_host = levels.get(depth) == Some(&true) || rest.contains("(proc-macro)");
            if is_host {
                found.insert(format!("{name}@{}", rest.split(' ').next().unwrap_or("")));
            }
            levels.truncate(depth + 1);
            levels.push(is_host);
            parents.truncate(depth);
            parents.push(is_host);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_below_a_build_dependency_or_a_macro_counts() {
        let tree = "app v1.0.0 (/a)
|-- a-sys v1.0.0
|   [build-dependencies]
|   `-- sysforge v0.1.0
|-- derive v1.0.0 (proc-macro)
|   `-- b-sys v2.0.0
`-- c-sys v1.0.0
[build-dependencies]
`-- tool v1.0.0 (/t)
    `-- d-sys v1.0.0
[dev-dependencies]
`-- e-sys v1.0.0";
        let expected = [
            "b-sys@2.0.0",
            "d-sys@1.0.0",
            "derive@1.0.0",
            "sysforge@0.1.0",
            "tool@1.0.0",
        ];
        assert_eq!(Vec::from_iter(super::in_tree(tree)), expected);
    }
}
