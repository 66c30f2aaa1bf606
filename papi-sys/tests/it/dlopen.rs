//! The `dlopen` feature.

use std::process::Command;
use testkit::{Run, Sandbox, build_script, cargo, checkout, data, executable, require};

#[test]
fn only_the_series_of_the_declarations_is_loaded() {
    let conda = data("papi-7.2");
    require!("/usr/include/papi.h", conda);
    let sandbox = Sandbox::new();
    let counters = |series: &str| {
        let mut build = cargo(&checkout());
        build.args([
            "build",
            "--package",
            "papi-sys",
            "--example",
            "counters",
            "--features",
            "dlopen",
        ]);
        let mut program = Command::new(executable(
            build.env("SYSFORGE_PAPI_SERIES", series),
            &sandbox.path("counters"),
        ));
        assert!(!sandbox.sh("readelf -d counters").contains("libpapi"));
        program.env_clear();
        program
    };
    // Debian's is 7.0.
    assert!(
        Run::of(&mut counters(""))
            .ok()
            .stdout
            .starts_with("PAPI 7.0")
    );
    let mut later = counters("7.2");
    Run::of(&mut later).fails(&[
        "cannot load libpapi.so.7.2",
        "this machine has libpapi.so.7.0",
    ]);
    assert!(
        Run::of(later.env("LD_LIBRARY_PATH", format!("{conda}/lib")))
            .ok()
            .stdout
            .starts_with("PAPI 7.2")
    );
}

#[test]
fn the_build_needs_nothing_unless_components_are_named() {
    require!("/usr/include/papi.h");
    let script = build_script("papi-sys", &["--features", "dlopen"]);
    let sandbox = Sandbox::new();
    let run = sandbox.with_only(&[]).run(&script).ok();
    assert_eq!(
        (run.meta("dlopen"), run.directives("rustc-link-lib")),
        ("1", vec![])
    );
    let linked = sandbox
        .env("PAPI_DIR", "/usr")
        .env("PAPI_COMPONENTS", "rocm_smi")
        .run(&script)
        .ok();
    assert!(linked.directives("rustc-link-lib").contains(&"dylib=papi"));
}
