//! Writes the `extern "C"` shim and its Rust declarations, since mangled names change between
//! releases.

use crate::api::{self, Layout};
use crate::function::Function;
use std::{env, fs};
use sysforge::{Error, ErrorKind, Installed, Obtained, Result};

const PRELUDE: &str = r#"#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <rocshmem/rocshmem.hpp>
#ifndef __HIP_DEVICE_COMPILE__
using namespace rocshmem;

static void report(const char *function) {
    try {
        throw;
    } catch (const std::exception &exception) {
        std::fprintf(stderr, "%s threw: %s\n", function, exception.what());
    } catch (...) {
        std::fprintf(stderr, "%s threw\n", function);
    }
}

extern "C" rocshmem_team_t shim_rocshmem_team_world() noexcept { return ROCSHMEM_TEAM_WORLD; }
"#;

const TEAM_SHARED_CXX: &str = r#"
extern "C" rocshmem_team_t shim_rocshmem_team_shared() noexcept { return ROCSHMEM_TEAM_SHARED; }
"#;

const TEAM_SHARED_RUST: &str = r#"
/// The team of the PEs that share memory with this one. In C++ it is a variable.
#[link_name = "shim_rocshmem_team_shared"] pub fn ROCSHMEM_TEAM_SHARED() -> rocshmem_team_t;
"#;

/// Writes both files, and returns the shim's path. There is no version macro, so the library's
/// symbols say which functions it has. Without a library, all are declared.
pub fn write(rocshmem: &Installed) -> Result<String> {
    let (mut cxx, mut rust) = (PRELUDE.to_owned(), String::new());
    write_constants(&mut cxx, &mut rust);
    write_layouts(&mut cxx, &mut rust);

    let declares_all = rocshmem.obtained() == Obtained::None;
    let mut symbols = rocshmem.symbols()?;
    rust += "unsafe extern \"C\" {\n";
    if declares_all
        || symbols
            .iter()
            .any(|symbol| symbol.contains("ROCSHMEM_TEAM_SHARED"))
    {
        cxx += TEAM_SHARED_CXX;
        rust += TEAM_SHARED_RUST;
    }
    symbols.retain(|symbol| symbol.contains("rocshmem_"));
    for function in Function::all() {
        if declares_all || function.is_among(&symbols) {
            cxx += &function.wrapper();
            rust += &function.declaration();
        }
    }
    write_to_out_dir("api.rs", rust + "}\n")?;
    write_to_out_dir("shim.hip", cxx + "#endif\n")
}

fn write_constants(cxx: &mut String, rust: &mut String) {
    for group in api::CONSTANTS {
        for (name, value) in group.values {
            *cxx += &format!("static_assert(ROCSHMEM_{name} == {value});\n");
            *rust += &format!("/// {}\n", group.documentation);
            *rust += &format!(
                "pub const ROCSHMEM_{name}: {} = {value};\n",
                group.rust_type
            );
        }
    }
}

fn write_layouts(cxx: &mut String, rust: &mut String) {
    for Layout {
        name,
        size,
        align,
        offsets,
    } in api::LAYOUTS
    {
        *cxx +=
            &format!("static_assert(sizeof({name}) == {size} && alignof({name}) == {align});\n");
        *cxx += &format!("static_assert(__is_trivially_copyable({name}));\n");
        *rust += &format!("const _: () = assert!(size_of::<{name}>() == {size});\n");
        *rust += &format!("const _: () = assert!(align_of::<{name}>() == {align});\n");
        for (field, at) in *offsets {
            *cxx += &format!("static_assert(offsetof({name}, {field}) == {at});\n");
            *rust += &format!("const _: () = assert!(offset_of!({name}, {field}) == {at});\n");
        }
    }
}

fn write_to_out_dir(name: &str, text: String) -> Result<String> {
    let path = format!("{}/{name}", env::var("OUT_DIR").unwrap_or_default());
    match fs::write(&path, text) {
        Ok(()) => Ok(path),
        Err(cause) => Err(Error::new(
            ErrorKind::Io,
            format!("cannot write {path}: {cause}"),
        )),
    }
}
