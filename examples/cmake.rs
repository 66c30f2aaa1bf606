//! A CMake project: the system's if it is new enough, or else a pinned archive.
//!
//! This is a `build.rs`, kept as an example so that it is compiled.

use sysforge::{Archive, CMake, Library};

const URL: &str = "https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.8.0.tar.gz";
const SHA256: &str = "a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc";

fn main() -> sysforge::Result<()> {
    Library::new("utf8proc", "2.8.0")
        .pkg_config("libutf8proc >= 2.6")
        .source(Archive::new(URL, SHA256).debian("utf8proc", "bookworm"))
        .build_with(CMake::new().switch("UTF8PROC_ENABLE_TESTING", false))
        .libs(["utf8proc"])
        .link()?;
    Ok(())
}
