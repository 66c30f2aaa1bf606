//! Builds from source, with and without libnl.

use crate::{PIN, everything, from_source};
use testkit::{Run, Sandbox, require, shared_store};

/// Whether a program holds libnl's code.
fn has_libnl(sandbox: &Sandbox, run: &Run) -> bool {
    sandbox.rust(
        run,
        "unsafe extern \"C\" { safe fn ibv_get_device_list(_: usize) -> usize; } fn main() { ibv_get_device_list(0); }",
    );
    sandbox.sh("nm out/main").contains(" nl_socket_alloc")
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_vendor_directory_without_libnl_builds_offline_and_says_what_is_missing() {
    require!("cmake");
    let online = from_source();
    let whole = online.run(&everything()).ok();
    assert!(whole.meta("netlink") == "1" && has_libnl(&online, &whole));
    for (key, file) in [
        ("include", "infiniband/verbs.h"),
        ("lib", "libibverbs.a"),
        ("libnl_root", "lib/libnl-route-3.a"),
    ] {
        assert!(
            std::path::Path::new(whole.meta(key)).join(file).is_file(),
            "{key}: {}",
            whole.meta(key)
        );
    }

    let sandbox = Sandbox::new()
        .env("SYSFORGE_OFFLINE", "1")
        .env("RDMA_CORE_PROVIDERS", "rxe");
    let archive = shared_store().join("v1/downloads").join(PIN);
    sandbox.sh(&format!(
        "mkdir origin/rdma-core; cp {} origin/rdma-core/rdma-core-56.1.tar.gz",
        archive.display()
    ));
    let script = testkit::build_script("rdma-core-sys", &[]);
    let run = sandbox.run(&script).ok();
    assert!(run.meta("netlink") == "0" && !has_libnl(&sandbox, &run));
    assert!(
        run.warnings()
            .contains("building rdma-core without netlink"),
        "{}",
        run.warnings()
    );

    let chosen = sandbox.env("SYSFORGE_LIBNL_USE", "none").run(&script).ok();
    assert_eq!(
        [
            chosen.meta("netlink"),
            chosen.meta("obtained"),
            &chosen.warnings()
        ],
        ["0", "store", ""]
    );
    sandbox
        .env("SYSFORGE_LIBNL_USE", "source")
        .run(&script)
        .fails(&["libnl-3.7.0.tar.gz"]);
}
