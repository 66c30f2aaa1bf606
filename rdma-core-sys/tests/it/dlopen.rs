//! The `dlopen` feature, where the libraries are missing or old.

use std::process::Command;
use testkit::{Run, Sandbox, build_script, cargo, executable, require, require_namespaces};

const PROGRAM: &str = r#"use rdma_core_sys::*;
fn main() { unsafe {
    let errno = || std::io::Error::last_os_error().raw_os_error().unwrap();
    let mut count = 0;
    println!("{} {}", ibv_get_device_list(&mut count).is_null(), errno());
    println!("{} {}", rdma_create_event_channel().is_null(), errno());
    println!("{} {}", rfcntl(-1, 4, 0), errno());
    if std::env::args().count() > 1 {
        println!("{} {}", ibv_fork_init(), dlopen::last_error().unwrap());
        println!("{:?}", dlopen::load().map_err(|error| error.to_string()));
    }
} }"#;

#[test]
fn a_program_starts_without_the_libraries_and_says_why_calls_fail() {
    require_namespaces!();
    let sandbox = Sandbox::new();
    let tail = "[dependencies]\nrdma-core-sys = { path = '{checkout}/rdma-core-sys', features = ['dlopen'] }";
    let package = sandbox.package("rdma-loaded", tail, &[("src/main.rs", PROGRAM)]);
    executable(cargo(&package).arg("build"), &sandbox.path("program"));
    sandbox
        .sh("mkdir root; cp program root; cp --parents -L $(ldd program | grep -o '/[^ ]*') root");
    let in_root = || {
        let mut chroot = Command::new("unshare");
        Run::of(
            chroot
                .arg("-r")
                .arg("--root")
                .arg(sandbox.path("root"))
                .args(["/program", "why"]),
        )
        .ok()
        .stdout
    };
    let without = in_root();
    assert!(
        without.starts_with("true 38\ntrue 38\n-1 38\n38 cannot load libibverbs.so.1: "),
        "{without}"
    );
    assert!(
        without.contains("Err(\"cannot load libibverbs.so.1: "),
        "{without}"
    );

    sandbox.write(
        "old.c",
        "void *ibv_get_device_list(int *count) { static void *none; return &none; }",
    );
    sandbox.sh("mkdir -p root/lib; cc -shared -fPIC old.c -o root/lib/libibverbs.so.1");
    let old = in_root();
    assert!(
        old.starts_with("false ") && old.ends_with("Ok(())\n"),
        "{old}"
    );
    assert!(
        old.contains("\n95 this machine's libibverbs.so.1 has no ibv_fork_init"),
        "{old}"
    );
}

#[test]
fn the_build_needs_no_library_source_or_cmake_unless_it_is_static() {
    require!("/usr/include/infiniband/verbs.h");
    let script = build_script("rdma-core-sys", &["--features", "dlopen"]);
    let sandbox = Sandbox::new().env("SYSFORGE_OFFLINE", "1");
    let run = sandbox.with_only(&["cc", "as", "ar"]).run(&script).ok();
    assert_eq!([run.meta("dlopen"), &run.warnings()], ["1", ""]);
    assert!(
        run.directives("rustc-link-lib")
            .iter()
            .all(|lib| lib.contains("variadic")),
        "{}",
        run.stdout
    );
    assert!(!sandbox.path("store").exists());

    let linked = sandbox.env("RDMA_CORE_STATIC", "1").run(&script).ok();
    assert!(linked.meta("static") == "1" && linked.directives("metadata=dlopen").is_empty());
}
