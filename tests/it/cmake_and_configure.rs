//! What the `cmake` and `autotools` crates say about a platform, and the variables that their users
//! know.

use crate::{AARCH64, got, tiny};
use testkit::{Sandbox, Script, require, script};

fn with_cmake() -> Script {
    script! {
        let generator = Some(arg("GENERATOR")).filter(|name| !name.is_empty());
        let build = CMake::new().args(arg("ARGUMENTS").split_whitespace()).when_some(generator, CMake::generator);
        tiny().build_with(build).link()?;
    }
}

#[test]
fn cmake_is_told_each_platforms_name() {
    require!("cmake");
    let sandbox = Sandbox::new();
    sandbox.tool(
        "cmake",
        &format!(
            "[ $1 = --no-warn-unused-cli ] || exec /usr/bin/cmake \"$@\"; echo \"$* \" >{}; exit 1",
            sandbox.at("arguments")
        ),
    );
    // The plan does not depend on the compiler, which only has to answer for its version.
    sandbox.tool("any-cc", "echo '#define __GNUC__ 12'");
    for (triple, expected) in [
        ("x86_64-pc-windows-gnu", "NAME=Windows PROCESSOR=AMD64"),
        (
            "aarch64-apple-darwin",
            "NAME=Darwin PROCESSOR=arm64 CMAKE_OSX_ARCHITECTURES=arm64",
        ),
        ("x86_64-unknown-freebsd", "NAME=FreeBSD PROCESSOR=amd64"),
        ("aarch64-linux-android", "NAME=Android PROCESSOR=aarch64"),
        (
            "powerpc64le-unknown-linux-gnu",
            "NAME=Linux PROCESSOR=ppc64le",
        ),
    ] {
        let with = sandbox
            .target(triple)
            .env("CC", "any-cc")
            .env("CXX", "any-cc")
            .env("ANDROID_NDK_ROOT", sandbox.path("ndk"))
            .env("AR", "ar");
        let run = with.run(&with_cmake()).fails(&["`cmake` failed"]);
        let arguments = sandbox.read("arguments");
        assert!(
            expected
                .split(' ')
                .all(|part| arguments.contains(&format!("{part} "))),
            "{triple}: {arguments}"
        );
        assert!(!run.stdout.contains("cargo:root") && !run.stderr.contains("running:"));
    }
    let own = sandbox
        .target(AARCH64)
        .env("CC", "any-cc")
        .env("AR", "ar")
        .env("ARGUMENTS", "-DCMAKE_SYSTEM_NAME:STRING=Generic");
    own.run(&with_cmake()).fails(&["`cmake` failed"]);
    let arguments = sandbox.read("arguments");
    assert!(
        arguments.find("=Linux") < arguments.find("=Generic"),
        "the recipe's must come last"
    );
}

#[test]
fn configure_gets_a_real_host_whatever_the_compiler_is_called() {
    require!("aarch64-linux-gnu-gcc", "clang");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/configure",
        format!(
            "#!/bin/sh\necho \"$* \" >{}; exit 1",
            sandbox.at("arguments")
        ),
    );
    for name in ["my-gcc", "aarch64-vendor-linux-gnu-gcc"] {
        sandbox.tool(name, "exec aarch64-linux-gnu-gcc \"$@\"");
    }
    let recipe = script! { tiny().build_with(Autotools::new()).link()?; };
    let arguments = |with: Sandbox| {
        with.run(&recipe).fails(&["configure` failed"]);
        sandbox.read("arguments")
    };
    for (compiler, host) in [
        ("/usr/bin/aarch64-linux-gnu-gcc", "aarch64-linux-gnu"),
        ("aarch64-vendor-linux-gnu-gcc", "aarch64-vendor-linux-gnu"),
        ("my-gcc", "aarch64-linux-gnu"),
        ("clang", "aarch64-unknown-linux-gnu"),
    ] {
        let given = arguments(sandbox.target(AARCH64).env("CC", compiler));
        assert!(
            given.contains(&format!(" --host={host} --build=")),
            "{compiler}: {given}"
        );
    }
    sandbox.tool("x86_64-site-linux-gnu-gcc", "exec gcc \"$@\"");
    assert!(!arguments(sandbox.env("CC", "x86_64-site-linux-gnu-gcc")).contains("--host"));
}

#[test]
fn assembly_in_a_cmake_project_is_for_the_target() {
    require!("cmake", "clang", "aarch64-linux-gnu-gcc", "qemu-aarch64");
    let sandbox = Sandbox::new();
    sandbox.sh(
        "sed -i 's/tiny C)/tiny C ASM)/; s/tiny tiny.c/tiny tiny.S/' crate/tiny/CMakeLists.txt",
    );
    sandbox.write(
        "crate/tiny/tiny.S",
        ".globl tiny_value\ntiny_value:\n mov w0, V\n ret\n",
    );
    // Under Rust's name for the target, clang does not find Debian's linker.
    let linker = format!(
        "--ld-path={}",
        testkit::which("aarch64-linux-gnu-ld").unwrap().display()
    );
    let cross = sandbox
        .target(AARCH64)
        .env("CC", "clang")
        .env("CFLAGS", "-DV=6")
        .env("LDFLAGS", linker);
    let program =
        "#include <stdio.h>\n#include <tiny.h>\nint main(void) { printf(\"%d\", tiny_value()); }";
    assert_eq!(
        cross.on_aarch64(&cross.run(&with_cmake()).ok(), "main.c", program),
        "6"
    );
}

#[test]
fn users_choose_cmake_make_and_the_generator() {
    require!("cmake", "ninja");
    let sandbox = Sandbox::new();
    for tool in ["cmake", "make"] {
        sandbox.spy(tool).sh(&format!(
            "mv bin/{tool} 'bin/my {tool}'; ln -s 'my {tool}' bin/my-{tool}"
        ));
    }
    let chosen = sandbox
        .env("HOST_CMAKE", sandbox.path("bin/my cmake"))
        .env("MAKE", "my-make -j 99");
    assert_eq!(
        chosen
            .env("CMAKE_GENERATOR", "unix makefiles")
            .outcome(&with_cmake()),
        got("built", 1)
    );
    assert!(
        sandbox.read("cmake.calls").contains("-G Unix Makefiles")
            && sandbox.read("make.calls").contains("-f Makefile")
    );
    // None of that is in the key, and a stored build needs no cmake.
    assert_eq!(
        sandbox
            .env("CMAKE", "absent")
            .env("CMAKE_GENERATOR", "Ninja")
            .outcome(&with_cmake()),
        got("store", 1)
    );

    sandbox.sh("rm make.calls");
    assert_eq!(chosen.outcome(&tiny()), got("built", 1));
    assert!(
        sandbox.read("make.calls").contains("install")
            && !sandbox.read("make.calls").contains("-j 99")
    );

    let several = sandbox
        .env("CMAKE_GENERATOR", "Ninja Multi-Config")
        .env("ARGUMENTS", "-D V=3");
    assert_eq!(several.outcome(&with_cmake()), got("built", 3));
    sandbox.sh("rm cmake.calls");
    assert_eq!(
        chosen
            .env("CMAKE_GENERATOR", "Xcode")
            .env("GENERATOR", "Ninja")
            .outcome(&with_cmake()),
        got("built", 1)
    );
    assert!(sandbox.read("cmake.calls").contains("-G Ninja "));
    several
        .env("CMAKE", "absent")
        .env("ARGUMENTS", "")
        .run(&with_cmake())
        .fails(&["`absent` is not installed (CMAKE names it)"]);
}

#[test]
fn a_toolchain_file_is_read_under_each_of_its_names() {
    require!("cmake", "aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new()
        .target(AARCH64)
        .env("SYSFORGE_REBUILD", "all");
    sandbox.write(
        "arm.cmake",
        "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)\nset(V 8)\n",
    );
    let program =
        "#include <stdio.h>\n#include <tiny.h>\nint main(void) { printf(\"%d\", tiny_value()); }";
    for name in [
        "TARGET_CMAKE_TOOLCHAIN_FILE",
        "CMAKE_TOOLCHAIN_FILE_aarch64_unknown_linux_gnu",
    ] {
        let with = sandbox
            .env(name, sandbox.path("arm.cmake"))
            .env("HOST_CMAKE_TOOLCHAIN_FILE", "/absent");
        assert_eq!(
            with.on_aarch64(&with.run(&with_cmake()).ok(), "main.c", program),
            "8",
            "{name}"
        );
    }
}

#[test]
fn a_cross_build_gets_the_targets_triplet_and_pkg_config_directory() {
    require!("clang");
    let sandbox = Sandbox::new();
    let record = format!(
        "#!/bin/sh\necho \"$* $PKG_CONFIG_LIBDIR\" >{}; exit 1",
        sandbox.at("seen")
    );
    sandbox
        .write("crate/tiny/configure", record)
        .write("crate/no-libc/limits.h", "");
    let recipe = script! { tiny().build_with(Autotools::new()).link()?; };
    let sandbox = sandbox.env("CFLAGS", format!("-I{}", sandbox.at("crate/no-libc")));
    for (triple, compiler, host, directory) in [
        (
            "i686-unknown-linux-gnu",
            "gcc",
            "i686-linux-gnu",
            "i386-linux-gnu",
        ),
        (
            "i686-unknown-linux-gnu",
            "clang",
            "i686-unknown-linux-gnu",
            "i386-linux-gnu",
        ),
        (
            AARCH64,
            "clang",
            "aarch64-unknown-linux-gnu",
            "aarch64-linux-gnu",
        ),
    ] {
        sandbox
            .target(triple)
            .env("CC", compiler)
            .run(&recipe)
            .fails(&["configure` failed"]);
        let seen = sandbox.read("seen");
        assert!(seen.contains(&format!("--host={host} ")), "{seen}");
        assert!(
            seen.contains(&format!(" /usr/lib/{directory}/pkgconfig")),
            "{seen}"
        );
    }
}

#[test]
fn cmake_uses_the_python_that_was_checked() {
    require!("cmake", "python3");
    let sandbox = Sandbox::new();
    // CMake prefers a name with a version, wherever it is.
    sandbox.spy("python3").sh(
        "mkdir sdk; mv bin/python3 sdk/python3; cp /bin/false sdk/python3-config; echo 'find_package(Python3 REQUIRED)
        execute_process(COMMAND ${Python3_EXECUTABLE} -c marker)' >>crate/tiny/CMakeLists.txt",
    );
    let recipe = script! { tiny().build_with(CMake::new()).needs_all(["python3", "python3-config"].map(|name| Need::tool(name).also_in(arg("SDK")))).link()?; };
    assert_eq!(
        sandbox.env("SDK", sandbox.path("sdk")).outcome(&recipe),
        got("built", 1)
    );
    assert!(sandbox.read("python3.calls").contains("-c marker"));
}

#[test]
fn an_sdks_sysroot_and_toolchain_file_do_not_hide_a_dependency() {
    require!("cmake", "pkg-config");
    let sandbox = Sandbox::new();
    let sdk = sandbox.at("sdk");
    let confined = ["LIBRARY", "INCLUDE", "PACKAGE"]
        .map(|kind| format!("set(CMAKE_FIND_ROOT_PATH_MODE_{kind} ONLY)\n"));
    sandbox.write(
        "sdk/sdk.cmake",
        format!("set(CMAKE_FIND_ROOT_PATH {sdk})\n{}", confined.concat()),
    );
    sandbox.write("crate/user/user.c", "#include <tiny.h>\nint user(void) { return tiny_value(); }").write(
        "crate/user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_library(TINY tiny REQUIRED)
         find_package(PkgConfig)\npkg_check_modules(tiny REQUIRED IMPORTED_TARGET tiny)
         add_library(user user.c)\ntarget_link_libraries(user PkgConfig::tiny)\ninstall(TARGETS user)",
    );
    let recipe = script! {
        Library::new("user", "1").source(Directory::new("user")).build_with(CMake::new()).libs(["user"]).depends_on(tiny()).link()?;
    };
    let with = sandbox
        .env("PKG_CONFIG_SYSROOT_DIR", &sdk)
        .env("CMAKE_TOOLCHAIN_FILE", format!("{sdk}/sdk.cmake"));
    assert_eq!(with.outcome(&recipe), got("built", 1));

    // The SDK's own libraries will be in the default directories of the machine that it stands for.
    let installed = with
        .env("TINY_DIR", sandbox.install_tiny("sdk/usr", 2, ""))
        .run(&tiny())
        .ok();
    assert_eq!(installed.directives("rustc-link-arg"), [""; 0]);
}
