//! The three -sys crates' shipped bindings and documentation.

use crate::AARCH64;
use std::process::Command;
use testkit::{
    Run, Sandbox, build_script, cargo, cargo_lock, checkout, data, require, require_namespaces,
};

#[test]
#[ignore = "scripts/test-long runs it"]
fn shipped_bindings_are_what_the_documented_command_generates() {
    require!("clang", "cmake", data("papi-7.1"), data("papi-7.2"));
    let sandbox = Sandbox::new();
    let mut regenerate = Command::new(checkout().join("scripts/bindings"));
    regenerate.env_clear().envs(
        cargo(&checkout())
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let _lock = cargo_lock();
    Run::of(regenerate.arg(sandbox.path("fresh"))).ok();
    for name in ["papi-sys", "rdma-core-sys"] {
        // If this fails, run scripts/bindings. diff's status also shows a file or a directory that
        // is missing.
        sandbox.sh(&format!(
            "diff -rq fresh/{name} '{}/{name}/bindings'",
            checkout().display()
        ));
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn generating_for_aarch64_gives_the_same_bindings() {
    require!("clang", "cmake", "aarch64-linux-gnu-gcc");
    // The installed headers do not depend on the target, and only they are read.
    for (package, name, features, series, libs, stems) in [
        ("papi-sys", "PAPI", "bindgen", "7.0", "papi", "papi"),
        (
            "rdma-core-sys",
            "RDMA_CORE",
            "bindgen,mlx5dv,efadv",
            "56.1",
            "ibverbs rdmacm mlx5 efa",
            "verbs rdmacm mlx5dv efadv",
        ),
    ] {
        let (sandbox, script) = (
            Sandbox::with_shared_store(),
            build_script(package, &["--features", features]),
        );
        let native = sandbox
            .env("SYSFORGE_USE", "source")
            .env("SYSFORGE_PAPI_VERSION", "7.0.0")
            .run(&script)
            .ok();
        sandbox.sh(&format!(
            "mkdir -p arm/lib; cp -r {} arm; rm -r out; cd arm/lib; for l in {libs}; do ar rc lib$l.a; done",
            native.meta("include")
        ));
        sandbox
            .target(AARCH64)
            .env(&format!("{name}_DIR"), sandbox.path("arm"))
            .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("sets"))
            .run(&script)
            .ok();
        for stem in stems.split(' ') {
            sandbox.sh(&format!(
                "cmp sets/*/{stem}.rs '{}/{package}/bindings/{series}/{stem}.rs'",
                checkout().display()
            ));
        }
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn docs_build_whole_without_network_or_writable_source_and_home() {
    require_namespaces!();
    let (root, home) = (checkout(), std::env::var("HOME").unwrap());
    let target = root.join("target");
    let read_only = format!(
        "mount --bind {0} {0}; for d in {1} {home}; do mount --rbind $d $d; mount -o remount,ro,bind $d; done; cd {1}; exec \"$@\"",
        target.display(),
        root.display()
    );
    let features = "rdma-core-sys/mlx5dv,rdma-core-sys/efadv,rdma-core-sys/kern-abi-bindings";
    let packages =
        ["papi-sys", "rdma-core-sys", "rocshmem-sys"].map(|name| format!("--package={name}"));
    let mut doc = Command::new("unshare");
    doc.env_clear()
        .envs(
            cargo(&root)
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .env("DOCS_RS", "1");
    doc.args([
        "-rmn",
        "sh",
        "-ec",
        &read_only,
        "sh",
        "cargo",
        "doc",
        "--offline",
        "--no-deps",
        "--features",
        features,
    ])
    .args(packages);
    let _lock = cargo_lock();
    Run::of(&mut doc).ok();
    for page in [
        "papi_sys/constant.PAPI_TOT_INS.html",
        "papi_sys/fn.PAPI_hl_region_begin.html",
        "rdma_core_sys/fn.ibv_post_send.html",
        "rdma_core_sys/fn.mlx5dv_set_ctrl_seg.html",
        "rdma_core_sys/kern_abi/struct.rdma_ucm_cmd_hdr.html",
        "rocshmem_sys/fn.rocshmem_ctx_int_atomic_fetch_add.html",
    ] {
        assert!(target.join("nested/doc").join(page).exists(), "{page}");
    }
}
