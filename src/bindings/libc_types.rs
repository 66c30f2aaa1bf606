//! Noticing that a set spells out a type of the C library, and so fits only the target that it was made on.

use crate::host::cargo;
use std::collections::BTreeSet;

/// Headers of the C library that define records, outside its own folders.
#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "stdio.h", "stdlib.h", "stddef.h", "time.h", "signal.h", "setjmp.h", "pthread.h", "semaphore.h", "sched.h", "netdb.h",
    "dirent.h", "locale.h", "wchar.h", "fcntl.h", "poll.h", "termios.h", "pwd.h", "grp.h", "regex.h", "glob.h",
];
const FOLDERS: &[&str] = &["bits", "sys", "netinet", "net", "arpa"];

fn is_c_librarys(header: &str) -> bool {
    // In Debian, a folder with the target's name comes between.
    let below = header.rsplit_once("/include/").map_or("", |(_, below)| below);
    let below = below.split_once('/').filter(|(first, _)| first.contains("-linux-")).map_or(below, |(_, rest)| rest);
    HEADERS.contains(&below) || below.split_once('/').is_some_and(|(folder, _)| FOLDERS.contains(&folder))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub(super) fn warn_of_any(rust: &str, preprocessed: &str, stem: &str) {
    let mut records = BTreeSet::new();
    for item in rust.split("pub struct ").skip(1).chain(rust.split("pub union ").skip(1)) {
        // An incomplete type has no layout.
        let is_incomplete = item.split('}').next().is_some_and(|body| body.contains("_unused: [u8; 0]"));
        records.extend(words(item).next().filter(|_| !is_incomplete));
    }
    let (mut found, mut is_in_c_library) = (Vec::new(), false);
    for line in preprocessed.lines() {
        if let Some(marker) = line.strip_prefix("# ") {
            is_in_c_library = is_c_librarys(&marker.split('"').nth(1).unwrap_or("").replace("\\\\", "/"));
        } else if !line.starts_with('#') {
            // The header that first mentions a name is the one that it belongs to.
            found.extend(words(line).filter(|word| records.remove(word) && is_in_c_library));
        }
    }
    let has_alias = |name: &str| rust.contains(&format!("pub type {name} "));
    if has_alias("FILE") {
        found.retain(|name| !name.starts_with("_IO_"));
        found.insert(0, "FILE");
    }
    let mut advice = Vec::new();
    if !found.is_empty() {
        advice.push(format!("name {} in `Bindings::libc_types`", found.join(", ")));
    }
    // The compiler defines it, and the libc crate has none.
    if ["va_list", "__gnuc_va_list", "__builtin_va_list"].into_iter().any(has_alias) || rust.contains("__va_list_tag") {
        found.push("va_list");
        advice.push("`block` the functions that take a va_list".to_owned());
    }
    if !found.is_empty() {
        cargo::warn(format!(
            "the set `{stem}` spells out the C library's {}, so it may fit only this target.\n\
             To ship one set for all targets, {}. Or else ship one for each, with `Bindings::by_target`.",
            found.join(", "),
            advice.join(", and ")
        ));
    }
}
