//! A list of sources in the crate, and a system library that may lack a `.pc` file.
//!
//! This is a `build.rs` for libz-sys, on which `scripts/check-libz` runs flate2's tests.

use sysforge::{Cc, Directory, Library};

fn main() -> sysforge::Result<()> {
    let is_windows = sysforge::target()?.is_windows();
    let build = Cc::new()
        .files(["*.c"])
        .defined("STDC")
        .when(!is_windows, |build| {
            build
                .defined("_LARGEFILE64_SOURCE")
                .flag("-fvisibility=hidden")
        })
        .collect_all(["zlib.h", "zconf.h"], "include")
        .write_pc("zlib");
    // In that crate, "static" means the bundled source, and the variable wins over the feature.
    let variable = sysforge::var("LIBZ_SYS_STATIC")?
        .map(|value| value.to_bool())
        .transpose()?;
    Library::new("zlib", "1.4")
        .pkg_config("zlib")
        .search_system()
        .require_header("zlib.h")
        .version_macros("zlib.h", ["ZLIB_VERSION"])
        .prefer_source(variable.unwrap_or(sysforge::feature("static")))
        .source(Directory::new("src/zlib"))
        .build_with(build)
        .libs(["z"])
        .link()
        .map(drop)
}
