//! A project with scripts of its own, from git, with a patch.
//!
//! This is a `build.rs`, kept as an example so that it is compiled.

use sysforge::{Git, Library, Script};

fn main() -> sysforge::Result<()> {
    Library::new("foo", "1.0")
        .source(
            Git::new(
                "https://example.org/foo.git",
                "0123456789abcdef0123456789abcdef01234567",
            )
            .tag("v1.0"),
        )
        .patch("patches/foo-musl.patch")
        .build_with(
            Script::new()
                .run(["./bootstrap", "--prefix={prefix}"])
                .run(["make", "install"]),
        )
        .libs(["foo"])
        .link()?;
    Ok(())
}
