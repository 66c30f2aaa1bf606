//! sysforge, tested through real build scripts.

mod apple;
mod apt;
mod archives;
mod bindings;
mod build_systems;
mod cmake_and_configure;
mod confinement;
mod defaults;
mod differential;
mod dlopen;
mod downloads;
#[allow(clippy::duplicate_mod)]
#[path = "downloads.rs"]
mod downloads_with_curl;
mod environment;
mod git;
mod graphs;
mod hostile;
mod keys;
mod layers;
mod limits;
mod linking;
mod manual;
mod modules;
mod msvc;
mod one_run;
mod one_toolchain;
mod optional;
mod patches;
mod pc_flags;
mod pins;
mod platforms;
mod portable_bindings;
mod proof;
mod proven_links;
mod read_sets;
mod resolution;
mod setters;
mod shipped;
mod size;
mod toolchain;
mod wasm_and_android;
mod watching;
mod whole_graph;
mod windows_host;
mod windows_target;
mod with_cargo;

use testkit::{Script, script};

const AARCH64: &str = "aarch64-unknown-linux-gnu";

const PRINT_VALUE: &str = "unsafe extern \"C\" { safe fn tiny_value() -> i32; } fn main() { print!(\"{}\", tiny_value()) }";

fn tiny() -> Script {
    script! { tiny().link()?; }
}

fn from_archive() -> Script {
    script! { tiny().source(archive()).link()?; }
}

/// How the library was obtained, and what it returns.
fn got(how: &str, value: i32) -> (String, i32) {
    (how.to_owned(), value)
}

/// A patch that makes `tiny` return `value`.
fn patch_to(value: i32) -> String {
    format!(
        "--- a/tiny.c\n+++ b/tiny.c\n@@ -3,3 +3,3 @@\n #ifndef V\n-#define V 1\n+#define V {value}\n #endif\n"
    )
}
