//! A plain Makefile that is not safe in parallel.
//!
//! This is a `build.rs`, kept as an example so that it is compiled.

use sysforge::{Archive, Library, Make, Toolchain};

const URL: &str = "https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz";
const SHA256: &str = "3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c";

fn main() -> sysforge::Result<()> {
    Library::new("xxhash", "0.8.1")
        .source(Archive::new(URL, SHA256).debian("xxhash", "bookworm"))
        .build_with(
            Make::new()
                .build_target("libxxhash.a")
                .collect("libxxhash.a", "lib")
                .collect("xxhash.h", "include"),
        )
        .toolchain(Toolchain::new().jobs(1))
        .libs(["xxhash"])
        .link()?;
    Ok(())
}
