//! Each build system, with the same toolchain settings.

use crate::{AARCH64, got};
use testkit::{Sandbox, Script, require, script};

pub const SYSTEMS: [&str; 6] = ["make", "cmake", "meson", "autotools", "cc", "script"];

/// `tiny`, built with the system in `SYSTEM`.
pub fn any_system(sandbox: &Sandbox) -> Script {
    // Autotools would overwrite the fixture's Makefile, so it gets a directory of its own.
    sandbox.write("crate/tiny/auto/configure.ac", "AC_INIT([tiny], [1.0])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_PROG_RANLIB\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
    sandbox.write(
        "crate/tiny/auto/Makefile.am",
        "lib_LIBRARIES = libtiny.a\nlibtiny_a_SOURCES = tiny.c\ninclude_HEADERS = tiny.h\n",
    );
    sandbox.sh("ln -sf ../tiny.c ../tiny.h crate/tiny/auto");
    script! {
        let build: Build = match arg("SYSTEM").as_str() {
            "make" => Make::new().into(),
            "cmake" => CMake::new().define("CMAKE_C_FLAGS", "-DOWN").into(),
            "meson" => Meson::new().into(),
            "autotools" => Autotools::new().subdir("auto").autoreconf().into(),
            "cc" => Cc::new().files(["*.c"]).collect("tiny.h", "include").into(),
            _ => Script::new()
                .run_in("{build}", ["{cc}", "{cflags}", "-c", "{source}/tiny.c"])
                .run_in("{build}", ["{ar}", "rcs", "libtiny.a", "tiny.o"])
                .collect("*.a", "lib")
                .collect("{source}/tiny.h", "include")
                .into(),
        };
        tiny()
            .build_with(build)
            .when(arg("OWN_FLAGS") == "yes", |tiny| {
                tiny.cflags(["-DA=(1 + 2)", "-include", "{source}/b.h"]).include_paths(["odd {source}"])
            })
            .link()?;
    }
}

#[test]
fn every_system_gets_the_flags_and_options() {
    require!("cmake", "meson", "ninja", "autoreconf");
    let sandbox = Sandbox::new();
    let recipe = any_system(&sandbox);
    sandbox.write(
        "crate/tiny/tiny.c",
        "int tiny_value(void) { return V + 10 * __OPTIMIZE_SIZE__; }",
    );
    sandbox.spy("env");
    let with = sandbox
        .env("CFLAGS", "-DV=2")
        .env("SYSFORGE_OPT_LEVEL", "-Os")
        .env("SYSFORGE_DEBUG", "1")
        .env("SYSFORGE_HIDDEN_VISIBILITY", "on");
    for system in SYSTEMS {
        sandbox.sh("rm -f env.calls");
        let run = with
            .env("SYSTEM", system)
            .env("SYSFORGE_LAUNCHER", "env")
            .run(&recipe)
            .ok();
        assert_eq!(sandbox.value(&run), 12, "{system}");
        let details = sandbox.sh(&format!(
            "cd {}; readelf -sSW -p .debug_line_str libtiny.a",
            run.meta("lib")
        ));
        assert!(
            details.contains("HIDDEN") && details.contains(".debug_info"),
            "{system}"
        );
        assert!(
            !details.contains(&sandbox.at("")),
            "{system} left the build directory in the debug info"
        );
        assert!(
            sandbox.read("env.calls").contains("tiny.c"),
            "{system} dropped the launcher"
        );
    }
}

#[test]
fn every_system_gets_a_librarys_own_flags() {
    require!("cmake", "meson", "ninja", "autoreconf");
    let sandbox = Sandbox::new()
        .env("OWN_FLAGS", "yes")
        .env("CFLAGS", "-DD=9000");
    let recipe = any_system(&sandbox);
    sandbox
        .write("crate/tiny/b.h", "#define B 20")
        .write("crate/odd {source}/c.h", "#define C 100");
    sandbox.write(
        "crate/tiny/tiny.c",
        "#include <c.h>\nint tiny_value(void) { return A + B + C + D; }",
    );
    for system in SYSTEMS {
        let with = sandbox
            .env("SYSTEM", system)
            .env("SYSFORGE_TINY_CFLAGS", "-UD '-DD=(500 * 2)'");
        assert_eq!(with.outcome(&recipe), got("built", 1123), "{system}");
    }
    assert_eq!(
        sandbox.env("SYSTEM", "cc").outcome(&recipe),
        got("built", 9123)
    );
    sandbox
        .env("SYSFORGE_TINY_CFLAGS", "-D'x")
        .run(&recipe)
        .fails(&["SYSFORGE_TINY_CFLAGS=-D'x: a quote is left open"]);
}

#[test]
fn every_system_cross_compiles() {
    require!(
        "cmake",
        "meson",
        "ninja",
        "autoreconf",
        "aarch64-linux-gnu-gcc",
        "qemu-aarch64",
        "pkg-config"
    );
    let sandbox = Sandbox::new();
    let host = sandbox.install_tiny("host", 9, "");
    let recipe = any_system(&sandbox);
    let cross = sandbox
        .target(AARCH64)
        .env("PKG_CONFIG_PATH", format!("{host}/lib/pkgconfig"))
        .env("PKG_CONFIG_ALLOW_CROSS", "1");
    for system in SYSTEMS {
        let run = cross.env("SYSTEM", system).run(&recipe).ok();
        let program = "#include <stdio.h>\n#include <tiny.h>\nint main(void) { printf(\"%d\", tiny_value()); }";
        assert_eq!(cross.on_aarch64(&run, "main.c", program), "1", "{system}");
    }
}

#[test]
fn shared_libraries_can_be_asked_for() {
    require!("cmake", "meson", "ninja");
    let sandbox = Sandbox::new().env("TINY_STATIC", "0");
    let recipe = any_system(&sandbox);
    for system in ["cmake", "meson", "cc"] {
        let run = sandbox.env("SYSTEM", system).run(&recipe).ok();
        assert_eq!(
            (run.directives("rustc-link-lib"), sandbox.value(&run)),
            (vec!["dylib=tiny"], 1),
            "{system}"
        );
    }
}

#[test]
fn cmake_builds_named_targets_with_make_where_there_is_no_ninja() {
    require!("cmake");
    let sandbox = Sandbox::new();
    sandbox.sh("echo 'add_custom_target(broken ALL false)\nadd_custom_target(link ln -s ${CMAKE_SOURCE_DIR}/tiny.h tiny.h)' >>crate/tiny/CMakeLists.txt");
    let recipe = script! {
        let build = CMake::new().define("V", "4").build_target("tiny").build_target("link");
        tiny().build_with(build.collect("libtiny.a", "lib").collect(arg("HEADER"), "include")).link()?;
    };
    let with = sandbox
        .with_only(&[
            "cmake", "make", "cc", "as", "ld", "ar", "ranlib", "ln", "uname",
        ])
        .env("HEADER", "*.h");
    assert_eq!(with.outcome(&recipe), got("built", 4));
    assert_eq!(
        sandbox.sh("find store/v3/builds/*/prefix/include -type f | wc -l"),
        "1"
    );
    assert_eq!(
        with.env("SYSFORGE_TINY_CONFIGURE_ARGS", "-DV='2 + 3' -Wno-dev")
            .outcome(&recipe),
        got("built", 5)
    );
    with.env("HEADER", "*.hpp")
        .run(&recipe)
        .fails(&["no file fits `*.hpp`"]);
}

#[test]
fn headers_data_and_prebuilt_archives_need_no_compiler() {
    require!("aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new();
    sandbox.install_tiny("x86", 2, "");
    sandbox.install_tiny("arm", 3, "CC='aarch64-linux-gnu-gcc -fPIC'");
    sandbox.sh("tar -czf crate/x86.tgz x86; tar -czf crate/arm.tgz arm; tar -czf crate/headers.tgz -C x86 include");
    let recipe = script! {
        let file = |name: &str| Archive::new(format!("{name}.tgz"), arg(name));
        let data = Library::new("data", "1").source(file("x86").no_unpack()).resolve()?;
        assert!(data.root().unwrap().join("x86.tgz").is_file());
        Library::new("headers", "1").source(file("headers").keep_top_dir()).require_header("tiny.h").resolve()?;
        Library::new("tiny", "1").source_for("x86_64-*", file("x86")).source_for("aarch64-*", file("arm")).libs(["tiny"]).link()?;
    };
    let hashed = ["x86", "arm", "headers"]
        .iter()
        .fold(sandbox.with_only(&[]), |with, name| {
            with.env(name, sandbox.sha256(&format!("crate/{name}.tgz")))
        });
    assert_eq!(hashed.outcome(&recipe), got("built", 2));
    let cross = hashed.target(AARCH64).run(&recipe).ok();
    assert_eq!(
        sandbox.sh(&format!(
            "cmp {}/libtiny.a arm/lib/libtiny.a",
            cross.meta("lib")
        )),
        ""
    );
    hashed
        .target("riscv64gc-unknown-linux-gnu")
        .run(&recipe)
        .fails(&["none for riscv64gc", "x86_64-*, aarch64-*"]);
}

#[test]
fn a_target_is_made_beside_configure_where_there_is_a_job_to_spare() {
    let sandbox = Sandbox::new();
    // With two jobs, configure ends only once the target exists. With one, it must come first.
    sandbox.write(
        "crate/tiny/configure",
        "#!/bin/sh\necho configuring; [ $JOBS = 1 ] && exec test ! -e part/made\n\
         for try in $(seq 600); do [ -e part/made ] && exit $STATUS; sleep 0.1; done; exit 1",
    );
    sandbox.write(
        "crate/tiny/part/Makefile",
        "made:\n\ttouch made\n\ttest $(PART) = good",
    );
    let recipe = script! {
        let build = Autotools::new().in_source().build_target_beside_configure("part", "made").var("PART", arg("PART"));
        let build = build.env("JOBS", "{jobs}").env("STATUS", arg("STATUS")).build_target("libtiny.a");
        tiny().build_with(build.collect("libtiny.a", "lib").collect("tiny.h", "include")).link()?;
    };
    let good = sandbox
        .env("PART", "good")
        .env("STATUS", "0")
        .env("SYSFORGE_REBUILD", "all");
    for with in [
        good.clone(),
        good.env("NUM_JOBS", "1"),
        good.env("SYSFORGE_TINY_JOBS", "1"),
    ] {
        assert_eq!(with.outcome(&recipe), got("built", 1));
        let log = sandbox.sh("cat store/v3/builds/*/build.log");
        assert!(
            log.contains("configuring") && log.contains("touch made"),
            "{log}"
        );
    }
    good.env("STATUS", "3")
        .run(&recipe)
        .fails(&["configure` failed", "| configuring"]);
    good.env("PART", "bad")
        .run(&recipe)
        .fails(&["`make` failed", "test bad = good"]);
}
