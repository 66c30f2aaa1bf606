//! Finds or builds PAPI.

#[path = "recipe/components.rs"]
mod components;

use components::Components;
use std::env;
use sysforge::{Archive, Autotools, Bindings, Lib, Library, Need, Result, Setting, Toolchain};

const URL: &str = "https://icl.utk.edu/projects/papi/downloads/papi-7.0.0.tar.gz";
const SHA256: &str = "799dcc317a47da96beaeed445812ecb6ae49df7c0504a4569797c1f7d74c4fd2";

fn main() -> Result<()> {
    let mut recipe = Library::new("papi", "7.0.0")
        .license("BSD-3-Clause AND MIT")
        .pkg_config("papi >= 7.0")
        .package("libpapi-dev", "papi-devel")
        .alias(Setting::Dir, "PAPI_PREFIX")
        .require_header("papi.h")
        .source(Archive::new(URL, SHA256).debian("papi", "bookworm"))
        .patch("patches/appio-any-descriptor.patch")
        .patch("patches/perf-event-unknown-cpu.patch")
        .needs(Need::target(["*-linux-*"]))
        .toolchain(Toolchain::new().prefer_gcc(true))
        // The .pc file omits libpfm, which some installations merge into libpapi.a.
        .libs([Lib::new("papi"), Lib::new("pfm").if_static().optional()])
        .system_libs(["dl", "pthread"])
        .builds_static_only("this recipe builds only the static PAPI; use an installed one")
        .prefer_source(cfg!(feature = "vendored"))
        .prefer_static(cfg!(feature = "static"));
    if cfg!(feature = "utils") {
        recipe = recipe.require_source("the `utils` feature");
    }
    let components = Components::chosen(&recipe)?;
    let papi = components.add_to(recipe, build())?.link()?;

    if let Some(root) = papi.root().filter(|_| cfg!(feature = "utils")) {
        sysforge::metadata("bin", root.join("bin"))?;
    }
    if papi.obtained().is_from_source() {
        sysforge::metadata("components", components.names().join(","))?;
    }
    // The last two numbers differ within a series, so this one constant comes from the header.
    let version = papi.define("papi.h", "PAPI_VERSION")?.unwrap_or("(7,0,0,0)".into());
    let numbers: Vec<u8> = version.split(['(', ',', ')']).filter_map(|part| part.trim().parse().ok()).collect();
    let packed = numbers.iter().fold(0_i32, |packed, number| packed << 8 | i32::from(*number));
    println!("cargo::rustc-env=PAPI_SYS_VERSION={packed}");

    Bindings::new(&papi)
        .header("papi.h")
        .allow_file(".*/(papi|papiStdEventDefs)\\.h")
        .block("PAPI_VERSION")
        .constant_type("PAPI_VER_CURRENT", "int")
        .generate(cfg!(feature = "bindgen"))
        .write("papi.rs")
}

fn build() -> Autotools {
    let arch = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    let mut build = Autotools::new()
        .subdir("src")
        .in_source()
        .args(["--with-shared-lib=no", "--with-perf-events", "--with-tests=no", "--with-libsde=no"])
        .args(["MPICC=no", "F77=no"])
        // What configure finds on Linux by running programs that sleep, and cannot when cross-compiling.
        .args(["--with-ffsll", "--with-tls=__thread", "--with-walltimer=clock_realtime"])
        .arg("--with-virtualtimer=clock_thread_cputime_id")
        // OPTFLAGS comes after PAPI's own -g, and DBG holds libpfm's -Werror.
        .var("OPTFLAGS", "{cflags} $(COMPONENT_FLAGS)")
        .var("DBG", "")
        .var("F77", "")
        .var("MPICC", "")
        .var("CONFIG_PFMLIB_SHARED", "n")
        .var("DIRS", "lib include")
        // install-lib builds neither library, and succeeds without them.
        .build_target_in("libpfm4", "lib")
        .build_target("static")
        .build_target("install-lib")
        .build_target("install-pkgconf");
    if env::var("HOST") != env::var("TARGET") {
        let (arch, cpu) = match arch.as_str() {
            "aarch64" | "arm" => (arch.as_str(), "arm"),
            "powerpc64" => ("powerpc", "POWER9"),
            other => (other, "x86"),
        };
        build = build.args([format!("--with-arch={arch}"), format!("--with-CPU={cpu}")]).var("ARCH", arch);
    }
    if cfg!(feature = "utils") {
        let script = "{prefix}/bin/papi_hl_output_writer.py";
        build = build.build_target("utils").build_target("install-utils").build_target("install-hl-scripts");
        build =
            build.then_run(["sed", "-i", "1s|.*|#!/usr/bin/env python3|", script]).then_run(["chmod", "+x", script]);
    }
    build
}
