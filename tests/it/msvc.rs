//! Microsoft's toolchain, with clang-cl in its place. Without the Windows SDK no Rust program
//! links, so the programs here are C without a runtime.

use crate::build_systems::any_system;
use crate::tiny;
use testkit::{Run, Sandbox, in_wine, require, script, toolchain};

fn for_msvc() -> Sandbox {
    let sandbox = Sandbox::new().target("x86_64-pc-windows-msvc");
    sandbox.sh("for tool in clang-cl llvm-lib lld-link llvm-rc llvm-mt; do ln -s /usr/lib/llvm-19/bin/$tool bin; done");
    sandbox.sh(
        "sed -i 's/^int tiny_value/__declspec(dllexport) &/' crate/tiny/tiny.c crate/tiny/tiny.h",
    );
    sandbox
        .env("CC", "clang-cl")
        .env("CXX", "clang-cl")
        .env("AR", "llvm-lib")
}

/// What `tiny_value` returns in Wine, in a program that is linked as rustc would link the run's
/// libraries.
fn value(sandbox: &Sandbox, run: &Run) -> i32 {
    sandbox.write(
        "main.c",
        "int tiny_value(void); int start(void) { return tiny_value(); }",
    );
    let dirs: Vec<&str> = run
        .directives("rustc-link-search")
        .iter()
        .map(|dir| dir.trim_start_matches("native="))
        .collect();
    let search: String = dirs.iter().map(|dir| format!(" -libpath:{dir}")).collect();
    let libraries: String = run
        .directives("rustc-link-lib")
        .iter()
        .map(|lib| format!(" {}.lib", lib.split_once('=').unwrap().1))
        .collect();
    sandbox.sh(&format!(
        "bin/clang-cl -c main.c; bin/lld-link -nodefaultlib -entry:start -subsystem:console main.obj{search}{libraries}"
    ));
    in_wine(&sandbox.at("main.exe"), &dirs)
        .status()
        .unwrap()
        .code()
        .unwrap()
}

#[test]
fn libraries_have_microsofts_names_flags_and_runtime() {
    require!(
        "/usr/lib/llvm-19/bin/llvm-lib",
        "/usr/lib/llvm-19/bin/clang-cl",
        "cmake",
        "ninja",
        toolchain("wine.ready")
    );
    let sandbox = for_msvc().env("SYSFORGE_TINY_CFLAGS", "-DV=(4+2) -std=gnu11");
    let recipe = any_system(&sandbox);
    // CMake's own trial program would need the SDK.
    let cmake = sandbox.env("SYSTEM", "cmake").env(
        "SYSFORGE_TINY_CONFIGURE_ARGS",
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
    );
    let static_runtime = cmake
        .env("CARGO_CFG_TARGET_FEATURE", "crt-static")
        .env("CMAKE_GENERATOR", "Ninja Multi-Config");
    for (with, runtime) in [
        (sandbox.env("SYSTEM", "cc"), "msvcrt"),
        (static_runtime, "libcmt"),
    ] {
        let run = with.run(&recipe).ok();
        assert_eq!((value(&sandbox, &run), run.meta("static")), (6, "1"));
        assert_eq!(
            sandbox.sh(&format!(
                "grep -aoiE 'msvcrtd?|libcmtd?' {}/tiny.lib | sort -u",
                run.meta("lib")
            )),
            runtime
        );
    }

    // The last build is for the static runtime, and so for no other.
    let installed = sandbox
        .env("TINY_DIR", sandbox.at("prefix"))
        .env("SYSFORGE_TINY_CFLAGS", "");
    sandbox.sh("cp -r out/sysforge/prefix/tiny prefix");
    installed
        .run(&tiny())
        .fails(&["tiny.lib is for MSVC's static runtime"]);
    installed
        .env("TINY_STATIC", "0")
        .run(&tiny())
        .fails(&["only the static library"]);
    for flag in ["-MTd", "-MDd"] {
        sandbox.sh(&format!(
            "bin/clang-cl {flag} -c crate/tiny/tiny.c; bin/llvm-lib -out:prefix/lib/tiny.lib tiny.obj"
        ));
        installed.run(&tiny()).fails(&["debug runtimes"]);
    }

    let no_runtime = sandbox
        .env("LDFLAGS", "-nodefaultlib -noentry")
        .env("CFLAGS", "-fuse-ld=lld");
    let dll = no_runtime
        .env("SYSTEM", "cc")
        .env("TINY_STATIC", "0")
        .run(&recipe)
        .ok();
    assert_eq!((value(&sandbox, &dll), dll.meta("static")), (6, "0"));
    assert!(dll.meta("dlls").ends_with("bin/tiny.dll"));
}

#[test]
fn flags_constants_shims_and_bindings_work_with_cls_options() {
    require!(
        "/usr/lib/llvm-19/bin/llvm-lib",
        "/usr/lib/llvm-19/bin/clang-cl"
    );
    let sandbox = for_msvc();
    sandbox.write(
        "crate/tiny/tiny.h",
        "#define TINY_LOW (-5)\nstruct pair { char first; long second; };\nint tiny_value(void);",
    );
    sandbox.write(
        "crate/shim.c",
        "#include <tiny.h>\nint twice(void) { return TWO * tiny_value(); }",
    );
    let recipe = script! {
        let tiny = tiny().build_with(Cc::new().files(["tiny.c"]).collect("tiny.h", "include")).require_symbol("tiny_value");
        let tiny = tiny.system_libs(["m", "ws2_32"]).cxx().link()?;
        tiny.link_shim("shim", Cc::new().files(["shim.c"]).flag_if_supported("-DTWO=2").flag_if_supported("-fno-such-thing"))?;
        metadata("low", tiny.integer::<i8>("tiny.h", "TINY_LOW")?.unwrap().to_string())?;
        Bindings::new(&tiny).header("tiny.h").allow("TINY_.*|pair").generate(arg("GENERATE") == "1").write("tiny.rs")?;
    };
    let run = sandbox
        .env("GENERATE", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"))
        .run(&recipe)
        .ok();
    assert_eq!(
        (run.meta("low"), &run.directives("rustc-link-lib")[..3]),
        ("-5", &["static=tiny", "dylib=ws2_32", "static=shim"][..])
    );
    assert!(
        sandbox
            .read("out/tiny.rs")
            .contains("TINY_LOW: ::core::ffi::c_int = -5")
    );
    sandbox.sh("sed -i 's/long second/short second/' crate/tiny/tiny.h");
    sandbox
        .run(&recipe)
        .fails(&["no shipped bindings fit", "`struct pair` differs"]);
}

#[test]
fn vcpkgs_tree_is_the_system() {
    require!(
        "/usr/lib/llvm-19/bin/llvm-lib",
        "/usr/lib/llvm-19/bin/clang-cl",
        toolchain("wine.ready")
    );
    let sandbox = for_msvc();
    // As vcpkg lays them out: a port whose file has another name, and which needs a second port.
    sandbox
        .write(
            "outer.c",
            "int inner(void); int tiny_value(void) { return inner(); }",
        )
        .write("inner.c", "int inner(void) { return 9; }");
    let triplet = "x64-windows-static-md";
    let mut status = String::new();
    for (port, file, depends) in [("tiny", "outer", "Depends: base\n"), ("base", "inner", "")] {
        status += &format!(
            "Package: {port}\nVersion: 1.2\n{depends}Architecture: {triplet}\nStatus: install ok installed\n\n"
        );
        sandbox.write(
            &format!("vcpkg/installed/vcpkg/info/{port}_1.2_{triplet}.list"),
            format!("{triplet}/lib/{file}.lib\n"),
        );
        sandbox.sh(&format!("mkdir -p vcpkg/installed/{triplet}/lib; bin/clang-cl -MD -c {file}.c; bin/llvm-lib -out:vcpkg/installed/{triplet}/lib/{file}.lib {file}.obj"));
    }
    sandbox
        .write("vcpkg/installed/vcpkg/status", status)
        .write("vcpkg/.vcpkg-root", "")
        .sh("mkdir vcpkg/installed/vcpkg/updates");
    sandbox.write(&format!("vcpkg/installed/{triplet}/include/tiny.h"), "");
    sandbox.write(
        &format!("vcpkg/installed/{triplet}/lib/pkgconfig/tiny.pc"),
        "Version: 1.2\r\nLibs: -louter crypt32.lib\r\n",
    );

    let with = sandbox
        .env("VCPKG_ROOT", sandbox.path("vcpkg"))
        .env("SYSFORGE_USE", "system");
    let run = with.run(&tiny()).ok();
    assert_eq!(
        run.directives("rustc-link-lib"),
        ["static=outer", "static=inner", "dylib=crypt32"]
    );
    // It stands in for the SDK's.
    sandbox.sh("cp vcpkg/installed/*/lib/inner.lib crypt32.lib");
    assert_eq!(
        (
            run.meta("obtained"),
            run.meta("version"),
            value(&sandbox, &run)
        ),
        ("system", "1.2", 9)
    );
    with.env("TINY_STATIC", "0")
        .run(&tiny())
        .fails(&["vcpkg: a dynamic link was asked for", "set VCPKGRS_DYNAMIC"]);
    with.env("CARGO_CFG_TARGET_FEATURE", "crt-static")
        .run(&tiny())
        .fails(&["vcpkg:", "x64-windows-static"]);
}
