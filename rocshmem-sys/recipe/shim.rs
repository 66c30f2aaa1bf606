//! Writes the `extern "C"` shim and its Rust declarations, since mangled names change between
//! releases.

use crate::api::{self, Function};
use std::path::Path;
use std::{env, fs};
use sysforge::{Error, ErrorKind, Result};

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

/// Writes both files for the functions that `symbols` define, or for all, and returns the shim's
/// path.
pub fn write(symbols: Option<&[String]>) -> Result<String> {
    let (mut cxx, mut rust) = (PRELUDE.to_owned(), String::new());
    for (kind, constants) in api::CONSTANTS {
        for (name, value) in *constants {
            cxx += &format!("static_assert(ROCSHMEM_{name} == {value});\n");
            rust += &format!("pub const ROCSHMEM_{name}: {kind} = {value};\n");
        }
    }
    for (name, size, align, fields) in api::LAYOUTS {
        cxx += &format!(
            "static_assert(sizeof({name}) == {size} && alignof({name}) == {align} && __is_trivially_copyable({name}));\n"
        );
        rust += &format!(
            "const _: () = assert!(size_of::<{name}>() == {size} && align_of::<{name}>() == {align});\n"
        );
        for (field, offset) in *fields {
            cxx += &format!("static_assert(offsetof({name}, {field}) == {offset});\n");
            rust += &format!(
                "const _: () = assert!(core::mem::offset_of!({name}, {field}) == {offset});\n"
            );
        }
    }
    rust += "unsafe extern \"C\" {\n";
    if symbols.is_none_or(|all| {
        all.iter()
            .any(|symbol| symbol.contains("ROCSHMEM_TEAM_SHARED"))
    }) {
        cxx += "extern \"C\" rocshmem_team_t shim_rocshmem_team_shared() noexcept { return ROCSHMEM_TEAM_SHARED; }\n";
        rust += "#[link_name = \"shim_rocshmem_team_shared\"] pub fn ROCSHMEM_TEAM_SHARED() -> rocshmem_team_t;\n";
    }
    let symbols: Option<Vec<&String>> = symbols.map(|all| {
        all.iter()
            .filter(|symbol| symbol.contains("rocshmem_"))
            .collect()
    });
    for function in api::functions().iter().filter(|function| {
        symbols
            .as_ref()
            .is_none_or(|symbols| is_defined(function, symbols))
    }) {
        cxx += &wrapper(function);
        rust += &declaration(function);
    }
    let out = env::var("OUT_DIR").unwrap_or_default();
    for (file, text) in [("shim.hip", cxx + "#endif\n"), ("api.rs", rust + "}\n")] {
        let written = fs::write(Path::new(&out).join(file), text);
        written.map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot write {out}/{file}: {cause}"))
        })?;
    }
    Ok(format!("{out}/shim.hip"))
}

/// There is no version macro, so the library's symbols say what it has.
fn is_defined(function: &Function, symbols: &[&String]) -> bool {
    let name = &function.cxx_name;
    let mangled = format!("_ZN8rocshmem{}{name}E", name.len());
    // Of the two broadcasts, the one for an active set has five ints in a row.
    let is_this_overload = |parameters: &str| {
        !name.ends_with("_broadcast") || parameters.contains("iiiii") == (function.name != *name)
    };
    symbols.iter().any(|symbol| {
        *symbol == name || symbol.strip_prefix(&mangled).is_some_and(is_this_overload)
    })
}

/// No exception may reach Rust. One becomes the function's failure value, or else ends the process.
fn wrapper(function: &Function) -> String {
    let Function { name, cxx_name, .. } = function;
    let parameters: Vec<String> = function
        .parameters
        .iter()
        .map(|(name, kind)| format!("{} {name}", kind.cxx))
        .collect();
    let arguments: Vec<&str> = function
        .parameters
        .iter()
        .map(|(name, _)| name.as_str())
        .collect();
    let result = function
        .result
        .as_ref()
        .map_or("void", |result| &result.cxx);
    let recovery = function
        .failure
        .map_or("std::abort()".to_owned(), |value| format!("return {value}"));
    format!(
        "extern \"C\" {result} shim_{name}({}) noexcept try {{ return rocshmem::{cxx_name}({}); }} catch (...) {{ report(\"{name}\"); {recovery}; }}\n",
        parameters.join(", "),
        arguments.join(", ")
    )
}

fn declaration(function: &Function) -> String {
    let parameters: Vec<String> = function
        .parameters
        .iter()
        .map(|(name, kind)| format!("{name}: {}", kind.rust))
        .collect();
    let result = function
        .result
        .as_ref()
        .map_or(String::new(), |result| format!(" -> {}", result.rust));
    format!(
        "#[link_name = \"shim_{0}\"] pub fn {0}({1}){result};\n",
        function.name,
        parameters.join(", ")
    )
}
