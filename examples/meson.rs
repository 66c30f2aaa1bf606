//! A Meson project in the crate, built against another -sys crate's library.
//!
//! This is a `build.rs`, kept as an example so that it is compiled.

use sysforge::{Directory, Library, Meson};

fn main() -> sysforge::Result<()> {
    Library::new("spng", "0.7.4")
        .pkg_config("spng >= 0.7, < 0.8")
        .source(Directory::new("vendor/libspng"))
        .build_with(Meson::new().define("build_examples", "false"))
        .depends_on(Library::from_crate("z"))
        .libs(["spng"])
        .link()?;
    Ok(())
}
