//! Software-defined events.

use crate::{compile, from_source, pinned, versions};
use testkit::{Sandbox, build_script, require};

const FEATURE: &str = "--cfg=feature=\"sde\"";

#[test]
#[ignore = "scripts/test-long runs it"]
fn papi_counts_events_that_rust_defines() {
    require!("/usr/include/sde_lib.h");
    let script = build_script("papi-sys", &["--features", "sde"]);
    let mut sandboxes: Vec<Sandbox> = versions().into_iter().map(pinned).collect();
    sandboxes.push(Sandbox::new().env("PAPI_DIR", "/usr"));
    for sandbox in sandboxes {
        let sandbox = sandbox.env("CARGO_FEATURE_SDE", "1");
        let run = sandbox.run(&script).ok();
        for linker in ["bfd", "lld"] {
            compile(&sandbox.env("LINKER", linker), &run, "sde", &[FEATURE]);
            assert_eq!(
                sandbox.sh("./sde"),
                "[40, 12, 7]",
                "{} with {linker}",
                run.meta("version")
            );
        }
    }
}

/// Defines an event as `tests/programs/library.rs` does.
const LIBRARY_IN_C: &str = r#"#include <sde_lib.h>
void c_work(long long steps) {
    static void *counter;
    if (!counter) papi_sde_create_counter(papi_sde_init("c"), "steps", PAPI_SDE_DELTA, &counter);
    papi_sde_inc_counter(counter, steps);
}"#;

const APPLICATION: &str = r#"#include <papi.h>
#include <stdio.h>
void first_work(long long), second_work(long long), c_work(long long);
int main(void) {
    int set = PAPI_NULL;
    long long counts[3];
    first_work(100), second_work(100), c_work(100);
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    if (PAPI_add_named_event(set, "sde:::first::steps") || PAPI_add_named_event(set, "sde:::second::steps")
        || PAPI_add_named_event(set, "sde:::c::steps") || PAPI_start(set)) return 1;
    first_work(1), second_work(2), c_work(3);
    PAPI_stop(set, counts);
    printf("%lld %lld %lld", counts[0], counts[1], counts[2]);
}"#;

#[test]
#[ignore = "scripts/test-long runs it"]
fn an_applications_papi_counts_the_events_of_all_its_libraries() {
    require!("/usr/include/sde_lib.h");
    let sandbox = from_source()
        .env("PAPI_COMPONENTS", "perf_event")
        .env("CARGO_FEATURE_SDE", "1");
    let run = sandbox
        .run(&build_script("papi-sys", &["--features", "sde"]))
        .ok();
    for (name, linker, lto) in [
        ("first", "bfd", "-Clto=off"),
        ("second", "lld", "-Clto=fat"),
    ] {
        let (crate_name, cfg) = (format!("--crate-name={name}"), format!("--cfg={name}"));
        let flags = [FEATURE, "--crate-type=cdylib", &crate_name, &cfg, lto, "-O"];
        compile(&sandbox.env("LINKER", linker), &run, "library", &flags);
    }
    sandbox
        .write("c.c", LIBRARY_IN_C)
        .write("main.c", APPLICATION);
    sandbox.sh("cc -shared -fPIC c.c -o libc_work.so -lsde");
    // The first library that has libsde's functions serves all.
    for libraries in [
        "-lfirst -lsecond -lc_work",
        "-lc_work -lsecond -lfirst",
        "-lsde -lsecond -lfirst -lc_work",
    ] {
        let link = format!("cc main.c -L. -Wl,--no-as-needed {libraries} -lpapi");
        assert_eq!(
            sandbox.sh(&format!("{link}; LD_LIBRARY_PATH=. ./a.out")),
            "1 2 3",
            "{libraries}"
        );
    }
}
