//! These tests run `new` on libraries that use other libraries, or have optional parts.

use crate::new::{command, evaluate_with};
use crate::sysforge;
use testkit::{Run, Sandbox, cargo, cargo_lock, checkout, require, toolchain};

const SELF_CONTAINED: &str = "features = ['vendored', 'static']";

/// Writes the CMake project `libNAME-1.0`, with `lines` before its library and `code` in it.
fn write_project(sandbox: &Sandbox, name: &str, lines: &str, header: &str, code: &str) {
    let project = format!(
        "cmake_minimum_required(VERSION 3.15)
        project(lib{name} C)
        add_library({name} {name}.c)
        target_include_directories({name} PRIVATE ${{CMAKE_BINARY_DIR}})
        {lines}
        configure_file({name}.h.in {name}.h)
        install(TARGETS {name})
        install(FILES ${{CMAKE_BINARY_DIR}}/{name}.h DESTINATION include)"
    );
    let licence = std::fs::read(checkout().join("LICENSE-MIT")).unwrap();
    let helpers = std::fs::read(checkout().join("LICENSE-APACHE")).unwrap();
    let dir = format!("lib{name}-1.0");
    sandbox
        .write(&format!("{dir}/CMakeLists.txt"), project)
        .write(
            &format!("{dir}/{name}.h.in"),
            format!("#pragma once\n{header}\n"),
        )
        .write(
            &format!("{dir}/{name}.c"),
            format!("#include <{name}.h>\n{code}\n"),
        )
        .write(&format!("{dir}/COPYING"), licence)
        .write(&format!("{dir}/helper/LICENSE"), helpers);
}

fn write_side(sandbox: &Sandbox) {
    let header = "typedef struct { int value; } side_box;\nside_box side_make(void);";
    write_project(
        sandbox,
        "side",
        "",
        header,
        "side_box side_make(void) { return (side_box){7}; }",
    );
}

#[test]
fn a_missing_dependency_is_named_and_a_second_run_goes_on_with_the_authors_edits() {
    require!("cmake", "clang");
    let sandbox = Sandbox::new();
    write_side(&sandbox);
    let lines = r#"option(TOP_WITH_EXTRA "" OFF)
        option(TOP_WITH_ZLIB "" ON)
        if(TOP_WITH_ZLIB)
            find_package(ZLIB REQUIRED)
            target_compile_definitions(top PRIVATE ZIPS)
        endif()
        if(TOP_WITH_EXTRA)
            set(TOP_HAS_MORE 1)
        endif()
        find_library(SIDE_LIBRARY side REQUIRED)"#;
    let header = "#include <side.h>
        #cmakedefine TOP_HAS_MORE
        side_box top_box(int more);
        unsigned long top_sum(void);
        #define top_plain() top_box(0)
        #define TOP_TWICE(x) (2 * (x))
        #ifdef TOP_HAS_MORE
        static inline int top_extra(void) { return 5; }
        #endif";
    let code = "side_box top_box(int more) { return (side_box){side_make().value + more}; }
        #ifdef ZIPS
        #include <zlib.h>
        unsigned long top_sum(void) { return adler32(1, (const Bytef *)\"a\", 1); }
        #else
        unsigned long top_sum(void) { return 0; }
        #endif";
    write_project(&sandbox, "top", lines, header, code);
    command(&sandbox, &["new", "libtop-1.0"]).fails(&[
        "libtop needs side",
        "cargo sysforge new libtop-1.0 --with side=SOURCE",
    ]);
    sandbox
        .sh("sed -i '1i // Mine.\\n' libtop-sys/build.rs; echo 'My words.' >>libtop-sys/README.md");

    command(
        &sandbox,
        &["new", "libtop-1.0", "--with", "side=libside-1.0"],
    )
    .ok();
    assert!(sandbox.read("libtop-sys/build.rs").starts_with("// Mine."));
    let (manifest, readme) = (
        sandbox.read("libtop-sys/Cargo.toml"),
        sandbox.read("libtop-sys/README.md"),
    );
    for line in [
        r#"links = "top""#,
        r#"license = "MIT""#,
        r#"default = ["curl", "zlib"]"#,
    ] {
        assert!(manifest.contains(line), "{manifest}");
    }
    for words in [
        "| `extra` | off |",
        "| `zlib` | on |",
        "`TOP_TWICE`",
        "My words.",
    ] {
        assert!(readme.contains(words), "{readme}");
    }
    let value = evaluate_with(
        &sandbox,
        "libtop-sys",
        SELF_CONTAINED,
        "(top_plain().value, top_sum())",
    );
    assert_eq!(value, "(7, 6422626)");
    assert!(!sandbox.sh("readelf -d program").contains("libz"));
    let other_parts = "default-features = false, features = ['vendored', 'extra']";
    let value = evaluate_with(
        &sandbox,
        "libtop-sys",
        other_parts,
        "(top_extra(), top_sum())",
    );
    assert_eq!(value, "(5, 0)");

    let _lock = cargo_lock();
    let listing = Run::of(cargo(&sandbox.path("libtop-sys")).args(["package", "--list"]))
        .ok()
        .stdout;
    assert!(
        listing.contains("COPYING\n") && !listing.contains(".sysforge-new"),
        "{listing}"
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_library_that_this_machine_has_is_not_traded_for_another() {
    require!("cmake", "clang", "pkg-config");
    let sandbox = Sandbox::new();
    let lines = "find_package(EXPAT)
        if(EXPAT_FOUND)
            target_compile_definitions(top PRIVATE WITH_EXPAT)
        endif()";
    let code = "#ifdef WITH_EXPAT
        const char *XML_ExpatVersion(void);
        const char *top(void) { return XML_ExpatVersion(); }
        #else
        const char *yaml_get_version_string(void);
        const char *top(void) { return yaml_get_version_string(); }
        #endif";
    write_project(&sandbox, "top", lines, "const char *top(void);", code);
    command(&sandbox, &["new", "libtop-1.0"]).fails(&["libtop needs expat", "--with expat=SOURCE"]);
    command(&sandbox, &["new", "libtop-1.0", "--with", "expat=system"]).ok();
    let value = evaluate_with(
        &sandbox,
        "libtop-sys",
        "features = []",
        "std::ffi::CStr::from_ptr(top())",
    );
    assert!(value.starts_with("\"expat_"), "{value}");
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_debian_source_gets_its_dependency_from_debian_and_shares_its_types() {
    require!("cmake", "clang");
    let sandbox = Sandbox::new();
    command(&sandbox, &["new", "debian:libvorbis/bookworm"]).ok();
    assert!(
        sandbox
            .read("libogg-sys/Cargo.toml")
            .contains(r#"links = "ogg""#)
    );
    let expression = "let mut packet = std::mem::zeroed();
        vorbis_commentheader_out(&mut std::mem::zeroed(), &mut packet);
        std::any::type_name_of_val(&packet).split(':').next()";
    let value = evaluate_with(&sandbox, "libvorbis-sys", SELF_CONTAINED, expression);
    assert_eq!(value, r#"Some("libogg_sys")"#);
    let _lock = cargo_lock();
    let workflow = sandbox.path("libvorbis-sys/.github/workflows/ci.yml");
    Run::of(std::process::Command::new(toolchain("actionlint/bin/actionlint")).arg(workflow)).ok();
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn another_target_gets_its_processor_named_and_bindings_of_its_own() {
    require!(
        "clang",
        "aarch64-linux-gnu-gcc",
        "qemu-aarch64",
        toolchain("rust.ready")
    );
    let sandbox = Sandbox::new();
    let makefile = "ARCH := $(shell uname -m)\nlibcpu.a: $(ARCH).o\n\t$(AR) rcs $@ $^\n";
    let header = "#ifdef __aarch64__\n#define CPU_LANES 2\n#else\n#define CPU_LANES 1\n#endif\nint cpu(void);\n";
    sandbox
        .write("cpu-1.0/Makefile", makefile)
        .write("cpu-1.0/cpu.h", header)
        .write(
            "cpu-1.0/x86_64.c",
            "int cpu(void) { __asm__(\"pause\"); return 1; }",
        )
        .write(
            "cpu-1.0/aarch64.c",
            "int cpu(void) { __asm__(\"yield\"); return 2; }",
        );
    let _lock = cargo_lock();
    let mut new = sysforge(
        &sandbox.path(""),
        &["new", "cpu-1.0", "--target", "aarch64-unknown-linux-gnu"],
    );
    new.env("RUSTC", toolchain("rust/bin/rustc"))
        .env("SYSFORGE_TARGET_DIR", checkout().join("target/platforms"))
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
        );
    Run::of(&mut new).ok();
    assert!(
        sandbox
            .read("cpu-sys/build.rs")
            .contains(r#"var("ARCH", "aarch64")"#)
    );
    let set = sandbox.read("cpu-sys/bindings/1.0/aarch64-unknown-linux-gnu/bindings.rs");
    assert!(set.contains("CPU_LANES: ::core::ffi::c_int = 2"), "{set}");
    assert!(
        sandbox
            .read("cpu-sys/README.md")
            .contains("has passed the crate's test")
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_dependency_of_a_dependency_gets_its_crate_and_one_that_is_declined_gets_none() {
    require!("cmake", "clang");
    let sandbox = Sandbox::new();
    write_side(&sandbox);
    let code = "#include <side.h>\nint middle(void) { return side_make().value + 1; }";
    let lines = "find_library(SIDE_LIBRARY side REQUIRED)";
    write_project(&sandbox, "middle", lines, "int middle(void);", code);
    let lines = r#"option(TOP_WITH_ABSENT "" ON)
        if(TOP_WITH_ABSENT)
            find_package(Absent REQUIRED)
        endif()
        find_package(Spice QUIET)
        find_library(MIDDLE_LIBRARY middle REQUIRED)"#;
    let code = "#include <middle.h>\nint top(void) { return middle() + 1; }";
    write_project(&sandbox, "top", lines, "int top(void);", code);
    let mut arguments = vec!["new", "libtop-1.0", "--with", "middle=libmiddle-1.0"];
    command(&sandbox, &arguments).fails(&["middle needs side", "--with side=SOURCE"]);
    arguments.extend(["--with", "side=libside-1.0"]);
    command(&sandbox, &arguments).fails(&["libtop needs absent", "`--without absent`"]);
    arguments.extend(["--without", "absent"]);
    command(&sandbox, &arguments).ok();
    // With its defaults, the project stops before it looks for Spice.
    let readme = sandbox.read("libtop-sys/README.md");
    for row in ["| `absent` | off |", "| `spice` | off |"] {
        assert!(readme.contains(row), "{readme}");
    }
    assert_eq!(
        evaluate_with(&sandbox, "libtop-sys", SELF_CONTAINED, "top()"),
        "9"
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn an_option_that_comes_with_a_provided_package_becomes_a_feature() {
    require!("cmake", "clang");
    let sandbox = Sandbox::new();
    write_side(&sandbox);
    let lines = r#"set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR})
        find_package(Side)
        if(Side_FOUND)
            target_compile_definitions(top PRIVATE WITH_SIDE)
            option(TOP_DOUBLED "" OFF)
            target_compile_definitions(top PRIVATE DOUBLED=$<BOOL:${TOP_DOUBLED}>)
        endif()"#;
    let code = "#ifdef WITH_SIDE
        #include <side.h>
        int top(void) { return side_make().value << DOUBLED; }
        #else
        int top(void) { return 0; }
        #endif";
    write_project(&sandbox, "top", lines, "int top(void);", code);
    let module = "find_library(SIDE_LIBRARY side)
        include(FindPackageHandleStandardArgs)
        find_package_handle_standard_args(Side REQUIRED_VARS SIDE_LIBRARY)";
    sandbox.write("libtop-1.0/FindSide.cmake", module);
    let arguments = ["new", "libtop-1.0", "--with", "side=libside-1.0"];
    command(&sandbox, &arguments).ok();
    let doubled = "features = ['vendored', 'doubled']";
    assert_eq!(
        evaluate_with(&sandbox, "libtop-sys", doubled, "top()"),
        "14"
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_later_run_loses_neither_a_finished_crate_nor_an_edit_that_it_cannot_merge() {
    require!("cmake", "clang");
    let sandbox = Sandbox::new();
    write_project(
        &sandbox,
        "top",
        "",
        "int top(void);",
        "int top(void) { return 1; }",
    );
    command(&sandbox, &["new", "libtop-1.0"]).ok();
    let project = "libtop-sys/vendor/libtop/CMakeLists.txt";
    let working = sandbox.read(project);
    sandbox.write(
        project,
        format!("{working}\nfind_package(Absent REQUIRED)\n"),
    );
    let state = || sandbox.sh("find libtop-sys -type f | sort | xargs sha256sum");
    let before = state();
    command(&sandbox, &["new", "libtop-1.0"]).fails(&["is left as it was", "libtop needs absent"]);
    assert_eq!(state(), before);

    sandbox.write(
        project,
        format!("{working}\noption(TOP_EXAMPLES \"\" ON)\n"),
    );
    sandbox.sh("sed -i 's/CMake::new()/CMake::new().define(\"MINE\", \"1\")/' libtop-sys/build.rs");
    let edited = sandbox.read("libtop-sys/build.rs");
    command(&sandbox, &["new", "libtop-1.0"]).fails(&["cannot be merged", "build.rs.new"]);
    assert_eq!(sandbox.read("libtop-sys/build.rs"), edited);
    assert!(
        sandbox
            .read("libtop-sys/build.rs.new")
            .contains("TOP_EXAMPLES")
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_feature_with_a_library_and_a_header_of_its_own_is_linked_and_moves_with_update() {
    require!("cmake", "clang");
    let sandbox = Sandbox::new();
    let lines = r#"option(TOP_WITH_MORE "" OFF)
        if(TOP_WITH_MORE)
            add_library(topmore more.c)
            install(TARGETS topmore)
            install(FILES include/more.h DESTINATION include)
        endif()"#;
    write_project(
        &sandbox,
        "top",
        lines,
        "int top(void);",
        "int top(void) { return 1; }",
    );
    sandbox
        .write("libtop-1.0/include/more.h", "int top_more(void);\n")
        .write("libtop-1.0/more.c", "int top_more(void) { return 2; }\n");
    command(&sandbox, &["new", "libtop-1.0"]).ok();
    sandbox.sh("mv libtop-1.0 libtop-1.1
        echo 'static inline int top_new(void) { return 3; }' >>libtop-1.1/include/more.h");
    command(&sandbox, &["update", "libtop-1.1", "--path", "libtop-sys"]).ok();
    let with_more = "features = ['vendored', 'more']";
    let value = evaluate_with(
        &sandbox,
        "libtop-sys",
        with_more,
        "(top(), top_more(), top_new())",
    );
    assert_eq!(value, "(1, 2, 3)");
}
