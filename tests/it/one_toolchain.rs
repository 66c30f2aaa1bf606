//! The library, the trial link and the Rust program get one toolchain, whichever side names it.

use crate::{AARCH64, PRINT_VALUE, got, tiny};
use std::process::Command;
use testkit::{Run, Sandbox, Script, require, script, toolchain};

const SEVEN: &str = "int tiny_value(void) { return 7; }";

fn with_rustflags(sandbox: &Sandbox, flags: &[&str]) -> Sandbox {
    sandbox.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
}

fn with_cmake() -> Script {
    script! {
        Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(CMake::new()).libs(["tiny"]).link()?;
    }
}

/// An installation in `TINY_DIR` whose archive has these members.
fn installed(members: &[&str], flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.archive("prefix/lib/libtiny.a", members, flags);
    sandbox.pc_file("prefix", "tiny", "Libs: -L${libdir} -ltiny");
    sandbox.env("TINY_DIR", sandbox.path("prefix"))
}

#[test]
fn a_project_that_turns_on_lto_gets_machine_code() {
    require!("cmake", "clang-19", "llvm-ar-19");
    let sandbox = Sandbox::new();
    // The program links only if the member that it does not need stays a member of its own.
    sandbox.write(
        "crate/tiny/unused.c",
        "int absent(void); int unused(void) { return absent(); }",
    );
    sandbox.sh("echo 'target_sources(tiny PRIVATE unused.c)
        set_property(TARGET tiny PROPERTY INTERPROCEDURAL_OPTIMIZATION ON)' >>crate/tiny/CMakeLists.txt");
    for compiler in ["gcc", "clang-19"] {
        let run = sandbox.env("CC", compiler).run(&with_cmake()).ok();
        assert_eq!(sandbox.value_one_crate_down(&run), 1, "{compiler}");
    }
}

#[test]
fn an_installed_archive_is_refused_if_any_member_lacks_machine_code() {
    require!("clang-19");
    let sandbox = installed(&[SEVEN], "-flto -ffat-lto-objects");
    assert_eq!(sandbox.outcome(&tiny()), got("prefix", 7));
    // Such a string is in the libraries of binutils.
    let mention = "const char *name = \"__gnu_lto_slim\";";
    sandbox.archive("prefix/lib/libtiny.a", &[SEVEN, mention], "");
    assert_eq!(sandbox.outcome(&tiny()), got("prefix", 7));
    for (compiler, advice) in [
        ("gcc", "-ffat-lto-objects"),
        ("clang-19", "-Clinker-plugin-lto"),
    ] {
        sandbox.sh(&format!(
            "echo 'int more;' | {compiler} -flto -c -xc - -o more.o; ar r prefix/lib/libtiny.a more.o"
        ));
        sandbox.run(&tiny()).fails(&["no machine code", advice]);
    }
}

#[test]
fn lto_across_languages_inlines_c_into_rust() {
    require!("cmake", "clang-19", "llvm-ar-19");
    let sandbox = Sandbox::new().env("LINKER", "lld");
    let lld = sandbox.sh("echo $(rustc --print target-libdir)/../bin/gcc-ld/ld.lld");
    let lld = format!("-Clink-arg=--ld-path={lld}");
    let flags = ["-Clinker-plugin-lto", "-Clinker=clang-19", &lld, "-O"];
    let with_lto = with_rustflags(&sandbox, &flags);
    for cflags in ["", "-flto=thin"] {
        let with = with_lto.env("CC", "clang-19").env("CFLAGS", cflags);
        let run = with.run(&with_cmake()).ok();
        let program = sandbox.rust_program(&run, PRINT_VALUE, &flags.map(String::from));
        assert_eq!(Run::of(&mut Command::new(&program)).ok().stdout, "1");
        assert!(
            !sandbox.sh("nm out/main").contains("tiny_value"),
            "{cflags}"
        );
    }
    let with_gcc = with_lto.run(&tiny()).ok();
    assert!(with_gcc.warnings().contains("set CC=clang"));
}

#[test]
fn a_sanitizer_that_either_side_names_catches_the_librarys_bug() {
    let sandbox = Sandbox::new().env("LINKER", "lld");
    sandbox.write(
        "crate/tiny/tiny.c",
        "#include <stdlib.h>\nint tiny_value(void) { int *volatile p = malloc(4); free(p); return *p; }",
    );
    let is_caught = |program: std::path::PathBuf| {
        Run::of(&mut Command::new(program)).fails(&["heap-use-after-free"]);
    };
    for with in [
        sandbox.env("CFLAGS", "-fsanitize=address,shift"),
        sandbox
            .env("CFLAGS", "-fsanitize=address")
            .env("TINY_STATIC", "0"),
        sandbox.env("SYSFORGE_TINY_CFLAGS", "-fsanitize=address"),
        with_rustflags(&sandbox, &["-Clink-arg=-fsanitize=address"]),
    ] {
        is_caught(sandbox.rust_program(&with.run(&tiny()).ok(), PRINT_VALUE, &[]));
    }

    let in_rust = with_rustflags(&sandbox, &["-Z", "sanitizer=address"]);
    for is_static in ["1", "0"] {
        let run = in_rust.env("TINY_STATIC", is_static).run(&tiny()).ok();
        sandbox.write("main.rs", PRINT_VALUE);
        let mut rustc = Command::new("rustc");
        rustc
            .env("RUSTC_BOOTSTRAP", "1")
            .current_dir(sandbox.path(""));
        rustc.args(["--edition=2024", "-Zsanitizer=address", "main.rs"]);
        Run::of(rustc.args(run.rustc_flags())).ok();
        is_caught(sandbox.path("main"));
    }
}

#[test]
fn the_memory_sanitizer_on_one_side_names_what_the_other_needs() {
    require!("clang-19");
    let sandbox = Sandbox::new();
    with_rustflags(&sandbox, &["-Zsanitizer=memory"])
        .run(&tiny())
        .fails(&["set CC=clang"]);
    sandbox
        .env("CC", "clang-19")
        .env("CFLAGS", "-fsanitize=memory")
        .run(&tiny())
        .fails(&["add `-Zsanitizer=memory` to RUSTFLAGS"]);
}

#[test]
fn a_sysroot_that_either_side_names_reaches_the_other_or_is_asked_for() {
    require!("aarch64-linux-gnu-gcc", toolchain("rust.ready"));
    let sandbox = Sandbox::new().target(AARCH64);
    sandbox
        .write("sdk/usr/include/sdk.h", "#define V 9")
        .write("crate/tiny/tiny.h", "#include <sdk.h>")
        .sh("mkdir sdk/usr/lib; ar rc sdk/usr/lib/libsdk.a");
    let flag = format!("--sysroot={}", sandbox.at("sdk"));
    let recipe = script! {
        Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(Cc::new().files(["tiny.c"]))
            .libs(["tiny"]).system_libs(["sdk"]).link()?;
    };
    let sandbox = sandbox
        .env("RUSTC", toolchain("rust/bin/rustc"))
        .env("RUSTC_LINKER", "aarch64-linux-gnu-gcc");
    let run = with_rustflags(&sandbox, &["-C", &format!("link-arg={flag}")])
        .run(&recipe)
        .ok();
    let code = sandbox.sh(&format!(
        "aarch64-linux-gnu-objdump -d {}/libtiny.a",
        run.meta("lib")
    ));
    assert!(code.contains("#0x9"), "{code}");
    sandbox
        .env("CFLAGS", &flag)
        .run(&recipe)
        .fails(&[&format!("Add `-C link-arg={flag}` to RUSTFLAGS")]);
}

#[test]
fn a_fault_in_a_section_that_the_linker_drops_refuses_nothing() {
    let code = format!("int table[9]; int *first(void) {{ return table; }} {SEVEN}");
    let sandbox = installed(&[&code], "-fno-PIC -ffunction-sections");
    let run = sandbox.run(&tiny()).ok();
    assert!(run.warnings().contains("cannot use all of tiny"));
    assert_eq!(sandbox.value(&run), 7);
}

#[test]
fn the_trial_uses_the_linker_that_rustc_uses() {
    let sandbox = installed(&[SEVEN], "");
    sandbox.spy("cc").run(&tiny()).ok();
    let in_trial = sandbox.read("cc.calls");
    sandbox.write("main.rs", "fn main() {}");
    let by_rustc = sandbox.sh("rustc --print link-args main.rs");
    for option in ["-fuse-ld=lld", "-Wl,--gc-sections", "-Wl,--as-needed"] {
        assert_eq!(in_trial.contains(option), by_rustc.contains(option));
    }
    assert!(in_trial.contains(".rlib"), "{in_trial}");
}

#[test]
fn cxx_is_noticed_behind_many_other_undefined_symbols() {
    let calls: String = (0..30)
        .map(|n| format!("void f{n}(void); void g{n}(void) {{ f{n}(); }}"))
        .collect();
    let cxx = "void *_Znwm(unsigned long); int tiny_value(void) { return _Znwm(1) != 0; }";
    let sandbox = installed(&[&calls, cxx], "");
    assert_eq!(sandbox.outcome(&tiny()), got("prefix", 1));
}

fn cxx_recipe() -> Script {
    script! {
        let build = Cc::new().files(["tiny.cc"]).flag("-std=c++20");
        Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(build).cxx().libs(["tiny"]).link()?;
    }
}

#[test]
fn a_toolsets_additions_to_the_cxx_library_are_linked() {
    let sandbox = Sandbox::new();
    sandbox
        .archive("toolset/libstdc++_nonshared.a", &["int newer(void) { return 4; }"], "")
        .tool("new-g++", &format!("exec g++ -B{} \"$@\"", sandbox.at("toolset")))
        .write("crate/tiny/tiny.cc", "extern \"C\" { int newer(); int tiny_value() { return *new int(newer()); } }")
        .sh("echo \"INPUT($(g++ -print-file-name=libstdc++.so.6) -lstdc++_nonshared)\" >toolset/libstdc++.so");
    let run = sandbox.env("CXX", "new-g++").run(&cxx_recipe()).ok();
    assert_eq!(sandbox.value_one_crate_down(&run), 4);
}

#[test]
#[ignore = "needs a second gcc; scripts/test-long runs it"]
fn a_newer_gxx_brings_its_own_cxx_library() {
    require!(toolchain("new-gcc.ready"));
    let sandbox = Sandbox::new();
    // gcc 13 added the function that `replace` calls.
    sandbox.write(
        "crate/tiny/tiny.cc",
        "#include <string>\nextern \"C\" int tiny_value() {
            std::string s(7, 'x'); return s.replace(0, 1, s.c_str() + 1, 1).size(); }",
    );
    let gxx = format!("new-gcc/bin/{}-conda-linux-gnu-g++", std::env::consts::ARCH);
    let run = sandbox.env("CXX", toolchain(&gxx)).run(&cxx_recipe()).ok();
    assert_eq!(sandbox.value(&run), 7);
    assert_eq!(sandbox.value_one_crate_down(&run), 7);
}

#[test]
fn a_shared_library_finds_another_through_its_origin() {
    let sandbox = Sandbox::new();
    sandbox.pc_file("prefix", "tiny", "Libs: -L${libdir} -ltiny").sh(
        "mkdir prefix/private; cd prefix
        echo 'int side(void) { return 5; }' | cc -shared -fPIC -xc - -o private/libside.so.2 -Wl,-soname,libside.so.2
        echo 'int side(void); int tiny_value(void) { return side(); }' |
            cc -shared -fPIC -xc - -xnone private/libside.so.2 -o lib/libtiny.so '-Wl,-rpath,${ORIGIN}/../private'",
    );
    let run = sandbox
        .env("TINY_DIR", sandbox.path("prefix"))
        .run(&tiny())
        .ok();
    for linker in ["bfd", "lld"] {
        assert_eq!(sandbox.env("LINKER", linker).value_one_crate_down(&run), 5);
    }
}

#[test]
fn a_named_installation_gets_the_flags_of_the_systems_modules() {
    let sandbox = installed(&[SEVEN], "");
    sandbox
        .pc_file("prefix", "tiny", "Requires: public\nRequires.private: private\nLibs: -ltiny")
        .pc_file("one", "public", "")
        .pc_file("two", "private", "")
        .sh("cd prefix/lib; cc -shared -o libtiny.so -Wl,--whole-archive libtiny.a -Wl,--no-whole-archive");
    let path = ["one", "two"].map(|dir| sandbox.at(&format!("{dir}/lib/pkgconfig")));
    for is_static in ["0", "1"] {
        let with = sandbox.env("PKG_CONFIG_PATH", path.join(":"));
        let run = with.env("TINY_STATIC", is_static).run(&tiny()).ok();
        let expected = ["prefix", "one", "two"].map(|dir| sandbox.at(&format!("{dir}/include")));
        assert_eq!(run.meta("all_include"), expected.join(":"));
    }
}

#[test]
fn a_new_cmake_is_not_asked_to_build_imported_targets() {
    require!(toolchain("new-cmake.ready"));
    let sandbox = Sandbox::new();
    sandbox
        .archive("crate/tiny/libdep.a", &["int dep;"], "")
        .sh(&format!(
            "ln -s '{}' bin/cmake
        echo 'add_library(Dep::dep STATIC IMPORTED)
        set_property(TARGET Dep::dep PROPERTY IMPORTED_LOCATION ${{CMAKE_SOURCE_DIR}}/libdep.a)
        target_link_libraries(tiny Dep::dep)' >>crate/tiny/CMakeLists.txt
        sed -i /^install/d crate/tiny/CMakeLists.txt",
            toolchain("new-cmake/bin/cmake")
        ));
    let recipe = script! {
        let build = CMake::new().archives_only().collect("libtiny.a", "lib");
        Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(build).libs(["tiny"]).link()?;
    };
    for how in ["built", "store"] {
        assert_eq!(sandbox.outcome(&recipe), got(how, 1));
    }
}
