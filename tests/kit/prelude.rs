// In scope in every build script that a test compiles.

use sysforge::*;

/// A value that the test passed with `Sandbox::env`.
fn arg(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

/// The fixture in `tests/fixtures/tiny`, from the crate's own copy.
fn tiny() -> Library {
    Library::new("tiny", "1.0")
        .pkg_config("tiny >= 1.0")
        .require_header("tiny.h")
        .source(Directory::new("tiny"))
        .build_with(Make::new())
        .libs(["tiny"])
}

/// The archive with the hash in `SHA`. Its address is never contacted.
fn archive() -> Archive {
    Archive::new("https://upstream.invalid/tiny.tar.gz", arg("SHA"))
}
