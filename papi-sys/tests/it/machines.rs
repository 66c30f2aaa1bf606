//! Other compilers and other CPUs.

use crate::{
    EARLIER, NEWEST, default_version, from_source, has_newest, pinned, script, versions,
    with_program,
};
use testkit::{Sandbox, data, require};

#[test]
#[ignore = "scripts/test-long runs it"]
fn both_pins_build_with_the_newest_gcc() {
    let gcc = data("gcc-newest/bin/x86_64-conda-linux-gnu-gcc");
    require!(gcc);
    for version in versions() {
        let sandbox = with_program(pinned(version).env("CC", &gcc), "list");
        assert!(
            sandbox
                .sh("./list")
                .starts_with(&format!("{version} perf_event "))
        );
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_compiler_with_its_own_c_library_passes_over_the_systems_papi() {
    let gcc = data("gcc-newest/bin/x86_64-conda-linux-gnu-gcc");
    require!(gcc, "/usr/include/papi.h");
    let sandbox = Sandbox::with_shared_store().env("CC", &gcc);
    assert_eq!(
        sandbox.run(&script()).ok().meta("version"),
        default_version()
    );
    sandbox
        .env("SYSFORGE_USE", "system")
        .run(&script())
        .fails(&["papi.h is in /usr/include", "set CC"]);
}

#[test]
fn current_cpus_have_presets() {
    if !has_newest() || std::env::consts::ARCH != "x86_64" {
        return;
    }
    let sandbox = with_program(from_source(), "list");
    let presets = |pmu: &str| -> u32 {
        sandbox
            .sh(&format!("LIBPFM_FORCE_PMU={pmu} ./list"))
            .rsplit(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    assert_eq!(presets("spr"), 39);
    assert!(presets("amd64_fam19h_zen4") > 0 && presets("amd64_fam1ah_zen5") > 0);
}

const WRITE_FIVE_BYTES: &str = r#"#include <papi.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(void) {
        int set = PAPI_NULL, pipes[2]; long long bytes = 0;
        if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) || pipe(pipes)) return 1;
        if (PAPI_add_named_event(set, "appio:::WRITE_BYTES") || PAPI_start(set)) return 2;
        if (write(pipes[1], "12345", 5) != 5 || PAPI_stop(set, &bytes)) return 3;
        printf("%lld", bytes);
    }"#;

#[test]
#[ignore = "scripts/test-long runs it"]
fn it_cross_compiles_and_counts_on_aarch64() {
    require!("aarch64-linux-gnu-gcc", "qemu-aarch64");
    // The host's libpapi-dev must be passed over without being told to.
    let sandbox = Sandbox::with_shared_store().target("aarch64-unknown-linux-gnu");
    assert_eq!(
        sandbox.on_aarch64(&sandbox.run(&script()).ok(), "main.c", WRITE_FIVE_BYTES),
        "5"
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_cpu_that_papi_has_no_code_for_is_not_taken_for_x86() {
    require!("riscv64-linux-gnu-gcc", "qemu-riscv64");
    let for_riscv = |version: &str| pinned(version).target("riscv64gc-unknown-linux-gnu");
    for_riscv(EARLIER)
        .run(&script())
        .fails(&["7.0.0 will not do: it does not support riscv64"]);
    if has_newest() {
        let sandbox = for_riscv(NEWEST);
        assert_eq!(
            sandbox.emulated(
                "riscv64",
                &sandbox.run(&script()).ok(),
                "main.c",
                WRITE_FIVE_BYTES
            ),
            "5"
        );
    }
}
