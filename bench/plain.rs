//! A build script as people write it without sysforge, for the source in `OUT_DIR/source`.

use std::env::var;

fn main() {
    let Ok(system) = var("SYSTEM") else { return };
    let project = format!("{}/source/{}", var("OUT_DIR").unwrap(), var("SUBDIR").unwrap());
    if system == "cmake" {
        // The profile `Release` would mean -O3.
        cmake::Config::new(project).profile("None").cflag("-O2").cxxflag("-O2").define("BUILD_SHARED_LIBS", "OFF").build();
        return;
    }
    let mut build = autotools::Config::new(project);
    if system == "autoreconf" {
        build.reconf("-fi");
    }
    build.cflag("-O2").build();
}
