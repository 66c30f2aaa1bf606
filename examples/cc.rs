//! A list of sources in the crate, a system library without a `.pc` file, and a shim: libz-sys's shape.
//!
//! This is a `build.rs`, kept as an example so that it is compiled.

use sysforge::{Cc, Directory, Library};

fn main() -> sysforge::Result<()> {
    let build =
        Cc::new().files(["*.c"]).defined("HAVE_UNISTD_H").collect("zlib.h", "include").collect("zconf.h", "include");
    let wants_bundled = sysforge::var("LIBZ_SYS_STATIC")?.map(|value| value.to_bool()).transpose()?;
    let zlib = Library::new("zlib", "1.3.1")
        .pkg_config("zlib")
        .search_system()
        .require_header("zlib.h")
        .version_macros("zlib.h", ["ZLIB_VERSION"])
        .require_version(">= 1.2.11")
        .prefer_source(wants_bundled == Some(true))
        .source(Directory::new("src/zlib"))
        .build_with(build)
        .libs(["z"])
        .link()?;
    zlib.link_shim("z-macros", Cc::new().files(["src/macros.c"]))
}
