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
fn libnl_is_left_out_only_when_the_user_says_so() {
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
    let advice = "To go without netlink, set SYSFORGE_LIBNL_USE=none";
    sandbox.run(&script).fails(&["libnl-3.7.0.tar.gz", advice]);

    let run = sandbox.env("SYSFORGE_LIBNL_USE", "none").run(&script).ok();
    assert!(run.meta("netlink") == "0" && !has_libnl(&sandbox, &run));
    assert_eq!(run.warnings(), "");
}
