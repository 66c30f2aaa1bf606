//! Real traffic on Soft-RoCE.

use crate::{everything, from_source, link_staticlib};
use std::path::Path;
use std::process::Command;
use testkit::{Run, cargo, checkout, data, executable, require};

const EXAMPLES: [&str; 5] = ["devices", "ports", "datagram", "pingpong", "rdma_write"];

#[test]
fn every_kind_of_build_does_what_the_systems_library_does() {
    let conda = data("rdma-core-65");
    require!(
        "qemu-system-x86_64",
        "busybox",
        "rdma",
        "cpio",
        "/usr/include/rdma/rdma_cma.h",
        "/usr/include/infiniband/umad.h",
        data("kernel"),
        conda
    );
    let sandbox = from_source();
    let mut programs = Vec::new();
    let builds = [
        ("SYSFORGE_RDMA_CORE_USE", "system", ""),
        ("SYSFORGE_RDMA_CORE_USE", "source", ""),
        ("RDMA_CORE_DIR", conda.as_str(), ""),
        ("SYSFORGE_RDMA_CORE_USE", "auto", "dlopen"),
    ];
    for (variable, value, features) in builds {
        for example in EXAMPLES {
            let mut build = cargo(&checkout());
            build.args([
                "build",
                "--package",
                "rdma-core-sys",
                "--example",
                example,
                "--features",
                &format!("umad,{features}"),
            ]);
            let program = executable(
                build.env(variable, value),
                &sandbox.path(&format!("{example}-{}", programs.len())),
            );
            let needed = sandbox.sh(&format!("readelf -d {}", program.display()));
            assert_eq!(
                needed.contains("libibverbs") || needed.contains("libibumad"),
                value != "source" && features.is_empty()
            );
            assert!(!needed.contains("libnl"));
            if !Path::new("/sys/class/infiniband_verbs").exists() {
                assert!(
                    Run::of(Command::new(&program).env_clear())
                        .ok()
                        .stdout
                        .starts_with("No RDMA device")
                );
            }
            programs.push(program);
        }
    }
    link_staticlib(&sandbox, &sandbox.run(&everything()).ok());

    let mut softroce = Command::new(checkout().join("scripts/softroce"));
    // Only netlink finds the driver of a device with such a name.
    softroce
        .args(["--setup", "rdma link add roce0 type rxe netdev dummy1"])
        .arg(sandbox.path("staticlib"));
    let console = Run::of(softroce.args(programs).env_remove("LD_LIBRARY_PATH"))
        .ok()
        .stdout;
    let (_, printed) = console
        .split_once("A staticlib finds 2 devices\n")
        .unwrap_or_else(|| panic!("{console}"));
    let with_the_systems = &printed[..printed.len() / builds.len()];
    assert_eq!(printed, with_the_systems.repeat(builds.len()));
    for part in [
        "roce0: up to",
        "index 1, safe to fork: true",
        "rxe0: port 1 is on Ethernet, and takes an agent",
        "GID 1: ::ffff:192.0.2.1",
        ": a datagram of",
        ": 100 round trips, 819200 bytes sent, received and checked",
        ": connected through rdmacm, 65536 bytes written, read back and checked",
    ] {
        assert!(with_the_systems.contains(part), "{part}: {console}");
    }
}
