//! Toolchain options whose effect shows in the final program.

use crate::{got, tiny};
use testkit::{Sandbox, require, script};

#[test]
fn a_sanitizer_catches_the_librarys_bug_in_a_rust_program() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.c",
        "#include <stdlib.h>\nint tiny_value(void) { int *volatile p = malloc(4); free(p); return *p; }",
    );
    let run = sandbox
        .env("SYSFORGE_SANITIZE", "address, undefined")
        .run(&tiny())
        .ok();
    let program = "unsafe extern \"C\" { safe fn tiny_value() -> i32; } fn main() {
        if std::env::args().len() > 1 { tiny_value(); return }
        print!(\"{}\", String::from_utf8_lossy(&std::process::Command::new(\"/proc/self/exe\").arg(\"x\").output().unwrap().stderr)) }";
    assert!(sandbox.rust(&run, program).contains("heap-use-after-free"));
    sandbox
        .env("SYSFORGE_SANITIZE", "adress")
        .run(&tiny())
        .fails(&["did you mean `address`"]);
}

#[test]
fn lto_and_strip_leave_a_library_that_rustc_links() {
    let sandbox = Sandbox::new();
    let recipe = script! { tiny().toolchain(Toolchain::new().lto(true).debug(true)).link()?; };
    for strip in [false, true] {
        let run = sandbox
            .env("SYSFORGE_STRIP", strip.to_string())
            .run(&recipe)
            .ok();
        let has = |file: &str, section: &str| {
            sandbox
                .sh(&format!("readelf -SW {}/{file}", run.meta("lib")))
                .contains(section)
        };
        assert!(has("libtiny.a", ".text.tiny_value"));
        assert_eq!(
            [
                has("libtiny.a", ".gnu.lto_"),
                has("libtiny.so", ".symtab"),
                has("libtiny.so", ".debug_info")
            ],
            [!strip; 3]
        );
        assert_eq!(sandbox.value(&run), 1);
    }
}

#[test]
fn a_cxx_library_gets_its_standard_library() {
    require!("c++");
    let sandbox = Sandbox::new();
    sandbox.write("crate/tiny/tiny.cpp", "#include <string>\nextern \"C\" int tiny_value() { try { return std::stoi(\"x\"); } catch (...) { return 6; } }");
    let recipe = script! { tiny().cxx().build_with(Cc::new().files(["*.cpp"]).collect("tiny.h", "include")).link()?; };
    for (is_static, needs_shared) in [("0", true), ("1", false)] {
        assert_eq!(
            sandbox
                .env("SYSFORGE_STATIC_RUNTIME", is_static)
                .outcome(&recipe),
            got("built", 6)
        );
        assert_eq!(
            sandbox.sh("readelf -d out/main").contains("libstdc++"),
            needs_shared
        );
    }
}

#[test]
fn gcc_replaces_a_default_clang_but_not_a_chosen_one() {
    require!("clang");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.c",
        "int tiny_value(void) {\n#ifdef __clang__\nreturn 2;\n#endif\nreturn 1; }",
    );
    sandbox.tool("cc", "exec clang \"$@\"");
    let recipe = script! { tiny().toolchain(Toolchain::new().prefer_gcc(true)).link()?; };
    assert_eq!(
        [
            sandbox.outcome(&tiny()).1,
            sandbox.outcome(&recipe).1,
            sandbox.env("CC", "clang").outcome(&recipe).1
        ],
        [2, 1, 2]
    );
}

#[test]
fn sccache_serves_a_second_build() {
    require!("sccache");
    let sandbox = Sandbox::new();
    let port = testkit::free_port().to_string();
    let sccache = |arguments: &str| {
        sandbox.sh(&format!(
            "SCCACHE_DIR=$PWD/sccache SCCACHE_SERVER_PORT={port} SCCACHE_IDLE_TIMEOUT=60 sccache {arguments}"
        ))
    };
    sccache("--start-server");
    let with = sandbox
        .env("SYSFORGE_LAUNCHER", "sccache")
        .env("SCCACHE_SERVER_PORT", &port)
        .env("SYSFORGE_REBUILD", "all");
    assert_eq!(
        [with.outcome(&tiny()), with.outcome(&tiny())],
        [got("built", 1), got("built", 1)]
    );
    let statistics = sccache("--stop-server");
    let count = |name: &str| {
        statistics
            .lines()
            .find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok())
    };
    assert_eq!(
        (count("Cache misses"), count("Cache hits")),
        (Some(1), Some(1)),
        "{statistics}"
    );
}
