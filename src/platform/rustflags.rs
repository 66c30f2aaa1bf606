//! What Cargo's configuration and `RUSTFLAGS` say about Rust's side of the toolchain.

use super::Target;
use crate::host::{cargo, env, fs};
use std::path::Path;

/// The sanitizers that rustc and the C compilers both have, under the same names.
pub(super) const COMMON_SANITIZERS: &[&str] = &["address", "thread", "leak", "memory", "hwaddress"];

/// The linker that Cargo or `RUSTFLAGS` name, if either does.
pub(crate) fn chosen_linker() -> Option<String> {
    let from_flags = cargo::codegen_options("linker").pop();
    from_flags.or(env::unwatched("RUSTC_LINKER"))
}

/// The program that rustc links with, if that is a compiler that takes gcc's options.
pub(crate) fn linker_driver(target: &Target) -> Option<String> {
    if target.is_msvc() || target.is_apple() || target.is_wasm() {
        return None;
    }
    match chosen_linker() {
        Some(program) => {
            let name = fs::file_name(Path::new(&program));
            // Such as `ld`, `rust-lld`, `ld.lld-17` or `aarch64-linux-gnu-ld.bfd`.
            let is_plain_linker = name.split('.').any(|part| part.ends_with("ld"));
            if is_plain_linker { None } else { Some(program) }
        }
        None if target.is_cross() || target.is_windows() => None,
        None => Some("cc".to_owned()),
    }
}

/// The sysroot that Rust's linker is given.
pub(crate) fn sysroot() -> Option<String> {
    let mut sysroot = None;
    let mut is_value = false;
    for word in cargo::codegen_options("link-arg") {
        let word = word.strip_prefix("-Wl,").unwrap_or(&word);
        if is_value {
            sysroot = Some(word.to_owned());
        } else if let Some(dir) = word.strip_prefix("--sysroot=") {
            sysroot = Some(dir.to_owned());
        }
        is_value = word == "--sysroot";
    }
    sysroot
}

/// Whether the linker optimises across languages, and so takes LLVM's bitcode.
pub(crate) fn links_bitcode() -> bool {
    match cargo::codegen_options("linker-plugin-lto").pop() {
        Some(value) => !matches!(value.as_str(), "n" | "no" | "off" | "false"),
        None => false,
    }
}

/// The sanitizers that rustc instruments Rust code with. It links their runtimes too.
pub(crate) fn rustc_sanitizers() -> Vec<String> {
    listed_after(&cargo::rustflag_values("-Z"), "sanitizer=")
}

/// The sanitizers that Rust's linker is told about.
pub(crate) fn linker_sanitizers() -> Vec<String> {
    listed_after(&cargo::codegen_options("link-arg"), "-fsanitize=")
}

/// The items of the lists that follow `start` in any of `words`.
pub(crate) fn listed_after(words: &[String], start: &str) -> Vec<String> {
    let mut items = Vec::new();
    for word in words {
        if let Some(list) = word.strip_prefix(start) {
            for item in list.split(',') {
                items.push(item.to_owned());
            }
        }
    }
    items
}
