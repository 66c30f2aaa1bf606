//! The modules of `src/` are layers: no module may use one that uses it, directly or not.
//!
//! That holds among the top-level modules, and among the children of each directory's module. A
//! module and its own children may use each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type ModulePath = Vec<String>;

/// Each module's code, without comments and tests.
fn read_modules(dir: &Path, module: &[String], all: &mut BTreeMap<ModulePath, String>) {
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child = [module, std::slice::from_ref(&name)].concat();
        if path.is_dir() {
            read_modules(&path, &child, all);
        } else if path.extension().unwrap() == "rs" && name != "tests" {
            let text = fs::read_to_string(&path).unwrap();
            let mut code = String::new();
            for line in text.split("\nmod tests {").next().unwrap().lines() {
                code += line.split("//").next().unwrap();
                code.push('\n');
            }
            let is_parent = name == "mod" || name == "lib";
            all.insert(if is_parent { module.to_vec() } else { child }, code);
        }
    }
}

/// Every path in `code`. `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_in(code: &str) -> Vec<Vec<String>> {
    let mut spaced = code.replace("::{", " ::{ ").replace("::", " :: ");
    spaced = spaced.replace(" :: {", " ::{");
    let mut words = Vec::new();
    for word in spaced.split_whitespace() {
        if word.starts_with("::") {
            words.push(word);
            continue;
        }
        let is_name_part = |c: char| c.is_alphanumeric() || c == '_';
        for piece in word.split_inclusive(|c| !is_name_part(c)) {
            let name = piece.trim_end_matches(|c| !is_name_part(c));
            words.extend([name, &piece[name.len()..]]);
        }
    }
    let mut paths = Vec::new();
    let mut open_groups: Vec<Vec<String>> = Vec::new();
    let mut current: Vec<String> = Vec::new();
    let mut continues = false;
    for word in words.into_iter().filter(|word| !word.is_empty()) {
        match word {
            "::" => continues = true,
            "::{" => open_groups.push(std::mem::take(&mut current)),
            "}" => {
                open_groups.pop();
            }
            mark if !mark.starts_with(char::is_alphabetic) => continues = false,
            name if continues => {
                current.push(name.to_owned());
                continues = false;
            }
            name => {
                paths.push(current);
                current = open_groups.last().cloned().unwrap_or_default();
                current.push(name.to_owned());
            }
        }
    }
    paths.push(current);
    paths
}

/// The module that defines what `path` names, when it is written in the module `from`.
fn defining_module(
    all: &BTreeMap<ModulePath, String>,
    from: &[String],
    path: &[String],
) -> Option<ModulePath> {
    let mut module = from.to_vec();
    for (index, name) in path.iter().enumerate() {
        let child = [&module, std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            _ if all.contains_key(&child) => module = child,
            _ if index == 0 => return None,
            // A parent may only pass on what one of its children defines.
            _ => {
                let imports = all[&module].split(';').filter(|item| item.contains("use "));
                for import in imports.flat_map(paths_in) {
                    let child = [&module, &import[..import.len().min(1)]].concat();
                    if import.len() > 1 && import.last() == Some(name) && all.contains_key(&child) {
                        return Some(child);
                    }
                }
                break;
            }
        }
    }
    Some(module)
}

/// For each module, the siblings that it or its children use.
fn uses_of_siblings(all: &BTreeMap<ModulePath, String>) -> BTreeMap<String, BTreeSet<String>> {
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (user, code) in all {
        for path in paths_in(code).iter().filter(|path| path.len() > 1) {
            if let Some(used) = defining_module(all, user, path)
                && let Some(depth) = user.iter().zip(&used).position(|(a, b)| a != b)
            {
                let siblings = uses.entry(user[..=depth].join("::")).or_default();
                siblings.insert(used[..=depth].join("::"));
            }
        }
    }
    uses
}

/// A way from the last module of `trail` back to its first one.
fn cycle<'a>(
    uses: &'a BTreeMap<String, BTreeSet<String>>,
    trail: &mut Vec<&'a str>,
    seen: &mut BTreeSet<&'a str>,
) -> Option<String> {
    for next in uses.get(*trail.last()?)? {
        trail.push(next);
        if next == trail[0] {
            return Some(trail.join(" -> "));
        }
        if seen.insert(next)
            && let Some(found) = cycle(uses, trail, seen)
        {
            return Some(found);
        }
        trail.pop();
    }
    None
}

fn cycles(all: &BTreeMap<ModulePath, String>) -> Vec<String> {
    let uses = uses_of_siblings(all);
    let from = |start| cycle(&uses, &mut vec![start], &mut BTreeSet::new());
    uses.keys().map(String::as_str).filter_map(from).collect()
}

fn helper() -> BTreeMap<ModulePath, String> {
    let mut all = BTreeMap::new();
    read_modules(&testkit::checkout().join("src"), &[], &mut all);
    all
}

#[test]
fn no_modules_use_each_other() {
    assert_eq!(cycles(&helper()), [""; 0]);
}

#[test]
fn each_top_level_module_uses_only_those_that_are_declared_before_it() {
    let all = helper();
    let place = |name: &str| all[&Vec::new()].find(&format!("mod {name};")).unwrap();
    for (user, used) in uses_of_siblings(&all) {
        for name in used.iter().filter(|name| !name.contains("::")) {
            assert!(place(name) < place(&user), "{user} uses {name}");
        }
    }
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    for (module, line, expected) in [
        ("text", "use crate::{error::Result};", "text -> error"),
        (
            "recipe",
            "fn f() { crate::link_all([]); }",
            "recipe -> script",
        ),
        (
            "host::env",
            "use super::{cargo, fs};",
            "host::env -> host::cargo",
        ),
        ("plan::step", "use crate::plan::Tools;", ""),
        (
            "plan::placeholders",
            "fn f(_: super::options) {}",
            "plan::placeholders -> plan::toolchain",
        ),
    ] {
        let mut all = helper();
        let path: ModulePath = module.split("::").map(str::to_owned).collect();
        all.get_mut(&path).unwrap().push_str(line);
        let found = cycles(&all).join("\n");
        assert_eq!(found.is_empty(), expected.is_empty(), "{line}: {found}");
        assert!(found.contains(expected), "{line}: {found}");
    }
}
