//! The versions of PAPI that can be built.

use crate::components::Components;
use crate::sdks;
use sysforge::{Archive, Library, Pin, Result, Target};

const URL_7_2: &str = "https://github.com/icl-utk-edu/papi/archive/refs/tags/papi-7-2-0-t.tar.gz";
const SHA256_7_2: &str = "f806e77e8cd08a0d3e4c002d8a8d3fefc64840ff663c2ac46bd66398c779c6db";
const URL_7_0: &str = "https://icl.utk.edu/projects/papi/downloads/papi-7.0.0.tar.gz";
const SHA256_7_0: &str = "799dcc317a47da96beaeed445812ecb6ae49df7c0504a4569797c1f7d74c4fd2";

/// Each patch starts with what it mends.
const FOR_BOTH: [&str; 11] = [
    "patches/appio-any-descriptor.patch",
    "patches/appio-every-call.patch",
    "patches/appio-own-calls.patch",
    "patches/coretemp-any-count.patch",
    "patches/infiniband-any-count.patch",
    "patches/io-from-start.patch",
    "patches/libpfm-fewer-files.patch",
    "patches/libpfm-no-cpuinfo.patch",
    "patches/net-any-count.patch",
    "patches/perf-event-second-init.patch",
    "patches/sde-exportable.patch",
];

/// The start of the recipe. `beyond_7_0` rules out the earlier pin.
pub fn pinned(target: &Target, beyond_7_0: Option<String>) -> Library {
    let for_musl = (target.env() == "musl").then_some("patches/musl.patch");
    Library::new("papi", "7.2.0")
        .source(Archive::new(URL_7_2, SHA256_7_2).debian("papi", "forky"))
        .patches(FOR_BOTH)
        .patches([
            "patches/configure-quotes.patch",
            "patches/net-whole-names.patch",
            "patches/perf-event-unknown-cpu-7.2.patch",
        ])
        .patches(for_musl)
        .earlier(
            Pin::new("7.0.0")
                .source(Archive::new(URL_7_0, SHA256_7_0).debian("papi", "bookworm"))
                .patches(FOR_BOTH)
                .patches([
                    "patches/c23-prototypes.patch",
                    "patches/perf-event-unknown-cpu.patch",
                ])
                .patches(for_musl)
                .when_some(beyond_7_0, Pin::refuse),
        )
}

/// What was asked for that 7.0.0 cannot do.
pub fn beyond_7_0(components: &Components, target: &Target) -> Result<Option<String>> {
    let mut problems = Vec::new();
    for name in ["rocp_sdk", "template", "topdown"] {
        if components.has(name) {
            problems.push(format!("it has no {name} component"));
        }
    }
    if components.has("cuda") {
        let problem = "its cuda component has duplicate symbols, and does not compile with CUDA \
                       12.6 or later";
        problems.push(problem.to_owned());
    }
    // With a toolkit in sight, sysdetect defines the same symbols.
    if components.has("nvml") && sdks::NVML.root()?.is_some() {
        problems.push("its nvml component has duplicate symbols".to_owned());
    }
    if target.matches("riscv*") || target.matches("loongarch*") {
        problems.push(format!("it does not support {}", target.arch()));
    }
    Ok((!problems.is_empty()).then(|| format!("{}, so 7.2.0 is needed", problems.join(", and "))))
}
