//! The recipe on rdma-core's real source and on real installations.

use crate::{PIN, PROVIDERS, everything, from_source, link_staticlib, providers_in};
use testkit::{Sandbox, Server, build_script, data, require};

#[test]
fn every_set_fits_older_and_newer_headers_but_not_a_broken_abi() {
    let conda = data("rdma-core-65");
    require!("/usr/include/infiniband/umad.h", conda);
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run(&everything()).ok().directives("rustc-link-lib")[..5],
        [
            "dylib=rdmacm",
            "dylib=ibumad",
            "dylib=mlx5",
            "dylib=efa",
            "dylib=ibverbs"
        ]
    );
    assert_eq!(
        sandbox
            .env("RDMA_CORE_DIR", &conda)
            .run(&everything())
            .ok()
            .meta("version"),
        "65.0"
    );
    sandbox.sh(&format!(
        "cp -r {conda}/include .; sed -i 's/^struct ibv_sge {{/& int first;/' include/infiniband/verbs.h"
    ));
    let broken = sandbox
        .env("RDMA_CORE_DIR", &conda)
        .env("RDMA_CORE_INCLUDE_DIR", sandbox.path("include"));
    broken
        .run(&everything())
        .fails(&["field `addr` of `struct ibv_sge` differs"]);
}

#[test]
fn a_static_link_registers_every_provider() {
    require!("cmake", "/usr/include/infiniband/verbs.h");
    let only_rdmacm = "unsafe extern \"C\" { safe fn rdma_create_event_channel() -> usize; } fn main() { rdma_create_event_channel(); }";
    for sandbox in [from_source(), Sandbox::new().env("RDMA_CORE_STATIC", "1")] {
        let run = sandbox.run(&everything()).ok();
        sandbox.rust(&run, only_rdmacm);
        assert_eq!(providers_in(&sandbox, "out/main"), PROVIDERS);
        link_staticlib(&sandbox, &run);
        assert_eq!(providers_in(&sandbox, "staticlib"), PROVIDERS);
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_narrowed_build_cross_compiles_and_runs_on_aarch64() {
    require!("cmake", "aarch64-linux-gnu-gcc", "qemu-aarch64");
    let sandbox = Sandbox::with_shared_store()
        .target("aarch64-unknown-linux-gnu")
        .env("RDMA_CORE_PROVIDERS", "RXE, siw");
    let run = sandbox.run(&build_script("rdma-core-sys", &[])).ok();
    assert_eq!(run.meta("netlink"), "1");
    let program = "#include <stdio.h>\n#include <rdma/rdma_cma.h>
        int main(void) { ibv_get_device_list(0); printf(\"%d %s\", ibv_rate_to_mbps(IBV_RATE_10_GBPS), rdma_event_str(RDMA_CM_EVENT_ESTABLISHED)); }";
    assert_eq!(
        sandbox.on_aarch64(&run, "main.c", program),
        "10000 RDMA_CM_EVENT_ESTABLISHED"
    );
    assert_eq!(providers_in(&sandbox, "cross"), "rxe siw");
}

#[test]
fn an_offline_error_lists_both_sources() {
    require!("cmake");
    let sandbox = Sandbox::new()
        .env("SYSFORGE_USE", "source")
        .env("SYSFORGE_OFFLINE", "1");
    sandbox
        .run(&everything())
        .fails(&["rdma-core-56.1.tar.gz", "libnl-3.7.0.tar.gz"]);
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_fetched() {
    let sandbox = Sandbox::new().env("SYSFORGE_USE", "source");
    sandbox
        .env("RDMA_CORE_STATIC", "0")
        .run(&everything())
        .fails(&["RDMA_CORE_STATIC", "the system's providers"]);
    sandbox
        .env("RDMA_CORE_PROVIDERS", "mlx6")
        .run(&everything())
        .fails(&["did you mean `mlx4`", "Known: bnxt_re"]);
    let bare = sandbox
        .with_only(&["cc", "ar", "make"])
        .run(&everything())
        .fails(&["apt-get install cmake python3 pkgconf"]);
    assert!(!bare.stderr.contains("cannot obtain"));
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_vendors_patched_field_shows_in_the_kernel_headers() {
    require!("cmake", "python3");
    let script = build_script(
        "rdma-core-sys",
        &["--no-default-features", "--features", "curl,kern-abi"],
    );
    let pinned = Sandbox::with_shared_store();
    let run = pinned.run(&script).ok();
    assert!(
        run.directives("rustc-link-lib").is_empty()
            && run.directives("rustc-link-search").is_empty()
    );
    assert_eq!(
        pinned.sh(&format!(
            "cd {}; find . -type l; ls rdma/rdma_user_cm.h kernel-abi/mlx5-abi.h | wc -l",
            run.meta("kern_abi")
        )),
        "2"
    );

    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "mkdir a; tar -xf {}/v1/downloads/{PIN} -C a --strip-components=1; tar -cf vendor.tar a; mkdir -p b/kernel-headers/rdma
         f=kernel-headers/rdma/rdma_user_cm.h; sed 's/^struct rdma_ucm_cmd_hdr {{/&\\n\\t__u32 vendor_field;/' a/$f >b/$f; diff -u a/$f b/$f >vendor.patch || true",
        testkit::shared_store().display()
    ));
    let server = Server::serving(sandbox.read("vendor.patch").into());
    let patched = sandbox.env(
        "SYSFORGE_RDMA_CORE_PATCHES",
        format!(
            "{}/vendor.patch#sha256={}",
            server.url,
            sandbox.sha256("vendor.patch")
        ),
    );
    let builds = |with: &Sandbox| {
        let before = sandbox.read("cmake.calls").len();
        let run = with.run(&script).ok();
        assert_eq!(
            sandbox.sh(&format!(
                "grep -c vendor_field {}/rdma/rdma_user_cm.h",
                run.meta("kern_abi")
            )),
            "1"
        );
        sandbox.read("cmake.calls").len() > before
    };
    sandbox.spy("cmake");
    assert!(builds(
        &patched.env("SYSFORGE_RDMA_CORE_SOURCE", sandbox.path("a"))
    ));

    let source = format!(
        "{}/vendor.tar#sha256={}",
        server.url,
        sandbox.sha256("vendor.tar")
    );
    let offline = patched
        .env("SYSFORGE_RDMA_CORE_SOURCE", source)
        .env("SYSFORGE_OFFLINE", "1");
    sandbox.sh(
        "rm -r store; mkdir origin/rdma-core origin/pkg; mv vendor.patch origin/rdma-core; mv vendor.tar origin/pkg",
    );
    assert_eq!(
        [
            builds(&offline),
            builds(&offline),
            builds(&offline.env("SYSFORGE_REBUILD", "rdma-core"))
        ],
        [true, false, true]
    );
    assert_eq!(server.requests().len(), 1);
}
