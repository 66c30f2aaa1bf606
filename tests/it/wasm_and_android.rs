//! WebAssembly and Android as targets.

use testkit::{Sandbox, Script, require, script, toolchain};

fn recipe() -> Script {
    script! {
        let library = Library::new("tiny", "1.0").source(Directory::new("tiny")).libs(["tiny"]);
        let library = match arg("SYSTEM").as_str() {
            "cmake" => library.build_with(CMake::new()),
            _ => library.build_with(Cc::new().files(["tiny.c"]).collect("{source}/tiny.h", "include")),
        };
        let library = library.link()?;
        assert_eq!(library.integer("tiny.h", "sizeof(long)")?, arg("LONG").parse::<u8>().ok());
        Bindings::new(&library).header("tiny.h").generate(arg("GENERATE") == "1").write("tiny.rs")?;
    }
}

#[test]
fn a_wasm_module_runs_with_generated_and_with_shipped_bindings() {
    require!(
        "clang-19",
        "wasm-ld-19",
        "wasm-interp",
        "cmake",
        toolchain("rust.ready")
    );
    let sandbox = Sandbox::new()
        .target("wasm32-unknown-unknown")
        .env("CC", "clang-19")
        .env("LONG", "4");
    // A project's check must not find a function that the target lacks.
    sandbox.sh("echo 'include(CheckFunctionExists)
        check_function_exists(fork HAS_FORK)
        if(NOT HAS_FORK)
          target_compile_definitions(tiny PRIVATE V=6)
        endif()' >>crate/tiny/CMakeLists.txt");
    let generating = sandbox
        .env("GENERATE", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"));
    let module = "include!(concat!(env!(\"OUT_DIR\"), \"/tiny.rs\"));
        #[unsafe(no_mangle)] extern \"C\" fn value() -> i32 { unsafe { tiny_value() } }";
    for (with, value) in [(generating, 1), (sandbox.env("SYSTEM", "cmake"), 6)] {
        let run = with.run(&recipe()).ok();
        let flags = ["--crate-type=cdylib", "-Clinker=wasm-ld-19"];
        let module = sandbox.cross_rust(&run, module, &flags);
        assert_eq!(
            sandbox.sh(&format!(
                "wasm-interp --run-all-exports {}",
                module.display()
            )),
            format!("value() => i32:{value}")
        );
    }
    let host_built = sandbox.install_tiny("prefix", 1, "");
    sandbox
        .env("TINY_DIR", host_built)
        .run(&recipe())
        .fails(&["ELF system, not for wasm32-unknown-unknown"]);
}

/// Google's NDK is in no package, so this lays out its directories around the same clang.
fn with_ndk() -> Sandbox {
    let sandbox = Sandbox::new()
        .target("aarch64-linux-android")
        .env("LONG", "8");
    sandbox
        .write("ndk/source.properties", "Pkg.Desc = Android NDK\nPkg.Revision = 26.1.0\n")
        .write("ndk/build/cmake/platforms.cmake", "set(NDK_MIN_PLATFORM_LEVEL 21)\nset(NDK_MAX_PLATFORM_LEVEL 34)\n")
        .sh(r#"mkdir -p ndk/toolchains/llvm/prebuilt/linux-x86_64; cd ndk/toolchains/llvm/prebuilt/linux-x86_64
            mkdir -p bin sysroot/usr/include/android
            touch sysroot/usr/include/limits.h sysroot/usr/include/android/api-level.h
            for level in 21 24 26; do
                dir=sysroot/usr/lib/aarch64-linux-android/$level; mkdir -p $dir
                for name in c m dl atomic; do ar rc $dir/lib$name.a; done
            done
            for name in clang clang++; do
                printf '#!/bin/sh\nexec %s-19 --sysroot=%s/sysroot -Qunused-arguments -nostdlib -fuse-ld=lld-19 "$@"\n' $name "$PWD" >bin/$name
                chmod +x bin/$name
            done"#);
    sandbox
}

#[test]
fn the_ndk_is_found_from_the_compiler_or_from_a_variable() {
    require!("clang-19", "ld.lld-19", "llvm-ar-19", "cmake");
    let sandbox = with_ndk().env("GENERATE", "1");
    sandbox.sh("sed -i 's/return V/return __ANDROID_API__/' crate/tiny/tiny.c");
    let by_compiler = sandbox
        .env(
            "CC",
            sandbox.at("ndk/toolchains/llvm/prebuilt/linux-x86_64/bin/clang"),
        )
        .env("CFLAGS", "--target=aarch64-linux-android24");
    let by_variable = sandbox.env("ANDROID_NDK_HOME", sandbox.at("ndk"));
    for (with, level) in [
        (by_compiler.env("SYSTEM", "cmake"), 24),
        (by_variable.clone(), 21),
        (
            by_variable
                .env("SYSTEM", "cmake")
                .env("ANDROID_PLATFORM", "android-26"),
            26,
        ),
    ] {
        let run = with.run(&recipe()).ok();
        let code = sandbox.sh(&format!("llvm-objdump-19 -d {}/libtiny.a", run.meta("lib")));
        assert!(code.contains(&format!("w0, #{level:#x}")), "{code}");
        assert!(sandbox.read("out/tiny.rs").contains("fn tiny_value"));
    }
    sandbox
        .env("SYSTEM", "cmake")
        .env("CC", "clang-19")
        .env("CFLAGS", "-ffreestanding")
        .run(&recipe())
        .fails(&["set ANDROID_NDK_ROOT"]);
}
