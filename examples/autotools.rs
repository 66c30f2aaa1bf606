//! A submodule with a shipped `configure`, and the names of an older crate: tikv-jemalloc-sys's
//! shape.
//!
//! This is a `build.rs`, kept as an example so that it is compiled.

use sysforge::{Autotools, Directory, Lib, Library, Need};

fn main() -> sysforge::Result<()> {
    if let Some(file) = sysforge::var("JEMALLOC_OVERRIDE")? {
        return Library::new("jemalloc", "5")
            .search_system()
            .libs([Lib::verbatim(file.as_str())])
            .link()
            .map(drop);
    }
    let mut build = Autotools::new().args(["--disable-cxx", "--with-jemalloc-prefix=_rjem_"]);
    if let Some(page) = sysforge::var("JEMALLOC_SYS_WITH_LG_PAGE")? {
        build = build.arg(format!("--with-lg-page={}", page.as_str()));
    }
    let jemalloc = Library::new("jemalloc", "5.3.0")
        .needs(Need::target(["*-linux-*"]))
        .source(Directory::submodule("jemalloc").overlay("configure", "."))
        .build_with(
            build
                .build_target("install_lib_static")
                .build_target("install_include"),
        )
        .libs(["jemalloc_pic"])
        .system_libs(["pthread"])
        .require_symbol("_rjem_mallocx")
        .link()?;
    if jemalloc
        .define("jemalloc/jemalloc.h", "JEMALLOC_HAVE_ATTR")?
        .is_some()
    {
        sysforge::metadata("has_attributes", "1")?;
    }
    Ok(())
}
