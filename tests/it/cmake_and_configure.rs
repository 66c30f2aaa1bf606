//! What the `cmake` and `autotools` crates say about a platform, and the variables that their users know.

use crate::build_systems::any_system;
use crate::{AARCH64, got, tiny};
use testkit::{Sandbox, Script, require, script};

fn with_cmake() -> Script {
    script! {
        // A second copy of this script answers the questions, and must not get here.
        std::fs::create_dir(format!("{}/once", arg("OUT_DIR"))).unwrap();
        let generator = Some(arg("GENERATOR")).filter(|name| !name.is_empty());
        let build = CMake::new().args(arg("ARGUMENTS").split_whitespace()).when_some(generator, CMake::generator);
        let linked = tiny().build_with(build).link();
        std::fs::remove_dir(format!("{}/once", arg("OUT_DIR"))).unwrap();
        linked?;
    }
}

pub fn for_target(sandbox: &Sandbox, triple: &str, os: &str, arch: &str) -> Sandbox {
    let c_library = if triple.ends_with("gnu") { "gnu" } else { "" };
    let facts = [("OS", os), ("ARCH", arch), ("ENV", c_library), ("VENDOR", triple.split('-').nth(1).unwrap())];
    facts
        .iter()
        .fold(sandbox.target(triple), |with, (name, value)| with.env(&format!("CARGO_CFG_TARGET_{name}"), value))
}

#[test]
fn cmake_is_told_each_platforms_name() {
    require!("cmake");
    let sandbox = Sandbox::new();
    sandbox.tool(
        "cmake",
        &format!("[ $1 = --version ] && exec echo 3.30; echo \"$* \" >{}; exit 1", sandbox.at("arguments")),
    );
    // The plan does not depend on the compiler, which only has to answer for its version.
    sandbox.tool("any-cc", "echo '#define __GNUC__ 12'");
    for (triple, os, arch, expected) in [
        ("x86_64-pc-windows-gnu", "windows", "x86_64", "NAME=Windows PROCESSOR=AMD64"),
        ("aarch64-apple-darwin", "macos", "aarch64", "NAME=Darwin PROCESSOR=arm64 CMAKE_OSX_ARCHITECTURES=arm64"),
        ("x86_64-unknown-freebsd", "freebsd", "x86_64", "NAME=FreeBSD PROCESSOR=amd64"),
        ("aarch64-linux-android", "android", "aarch64", "NAME=Android PROCESSOR=aarch64"),
        ("powerpc64le-unknown-linux-gnu", "linux", "powerpc64", "NAME=Linux PROCESSOR=ppc64le"),
    ] {
        let with = for_target(&sandbox, triple, os, arch).env("CC", "any-cc").env("CXX", "any-cc").env("AR", "ar");
        let run = with.run(&with_cmake()).fails(&["`cmake` failed"]);
        let arguments = sandbox.read("arguments");
        assert!(expected.split(' ').all(|part| arguments.contains(&format!("{part} "))), "{triple}: {arguments}");
        assert!(!run.stdout.contains("cargo:root") && !run.stderr.contains("running:"));
    }
    let own = sandbox
        .target(AARCH64)
        .env("CC", "any-cc")
        .env("AR", "ar")
        .env("ARGUMENTS", "-DCMAKE_SYSTEM_NAME:STRING=Generic");
    own.run(&with_cmake()).fails(&["`cmake` failed"]);
    assert!(!sandbox.read("arguments").contains("=Linux"));
}

#[test]
fn every_configuring_system_builds_an_archive_for_windows() {
    require!("cmake", "meson", "ninja", "autoreconf", "x86_64-w64-mingw32-gcc");
    let sandbox = Sandbox::new();
    let recipe = any_system(&sandbox);
    sandbox.sh("cd crate/tiny; printf 'if(NOT WIN32)\\nmessage(FATAL_ERROR wrong)\\nendif()\\n' >>CMakeLists.txt
        echo \"assert(host_machine.system() == 'windows')\" >>meson.build
        sed -i 's/^AC_PROG_CC/AC_CANONICAL_HOST\\ntest $host_os = mingw32 || exit 1\\n&/' auto/configure.ac");
    sandbox.write("main.c", "int tiny_value(void); int main(void) { return tiny_value(); }");
    let windows = for_target(&sandbox, "x86_64-pc-windows-gnu", "windows", "x86_64");
    for system in ["cmake", "meson", "autotools"] {
        let run = windows.env("SYSTEM", system).run(&recipe).ok();
        let link =
            format!("x86_64-w64-mingw32-gcc main.c {}/libtiny.a -o main.exe; head -c 2 main.exe", run.meta("lib"));
        assert_eq!(sandbox.sh(&link), "MZ", "{system}");
    }
}

#[test]
fn configure_gets_a_real_host_whatever_the_compiler_is_called() {
    require!("aarch64-linux-gnu-gcc", "clang");
    let sandbox = Sandbox::new();
    sandbox.write("crate/tiny/configure", format!("#!/bin/sh\necho \"$* \" >{}; exit 1", sandbox.at("arguments")));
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
        assert!(given.contains(&format!(" --host={host} --build=")), "{compiler}: {given}");
    }
    sandbox.tool("x86_64-site-linux-gnu-gcc", "exec gcc \"$@\"");
    assert!(!arguments(sandbox.env("CC", "x86_64-site-linux-gnu-gcc")).contains("--host"));
}

#[test]
fn assembly_in_a_cmake_project_is_for_the_target() {
    require!("cmake", "clang", "aarch64-linux-gnu-gcc", "qemu-aarch64");
    let sandbox = Sandbox::new();
    sandbox.sh("sed -i 's/tiny C)/tiny C ASM)/; s/tiny tiny.c/tiny tiny.S/' crate/tiny/CMakeLists.txt");
    sandbox.write("crate/tiny/tiny.S", ".globl tiny_value\ntiny_value:\n mov w0, V\n ret\n");
    // Under Rust's name for the target, clang does not find Debian's linker.
    let linker = format!("--ld-path={}", testkit::which("aarch64-linux-gnu-ld").unwrap().display());
    let cross = sandbox.target(AARCH64).env("CC", "clang").env("CFLAGS", "-DV=6").env("LDFLAGS", linker);
    let program = "#include <stdio.h>\n#include <tiny.h>\nint main(void) { printf(\"%d\", tiny_value()); }";
    assert_eq!(cross.on_aarch64(&cross.run(&with_cmake()).ok(), "main.c", program), "6");
}

#[test]
fn users_choose_cmake_make_and_the_generator() {
    require!("cmake", "ninja");
    let sandbox = Sandbox::new();
    for tool in ["cmake", "make"] {
        sandbox.spy(tool).sh(&format!("mv bin/{tool} 'bin/my {tool}'; ln -s 'my {tool}' bin/my-{tool}"));
    }
    let chosen = sandbox.env("HOST_CMAKE", sandbox.path("bin/my cmake")).env("MAKE", "my-make -j 99");
    assert_eq!(chosen.env("CMAKE_GENERATOR", "unix makefiles").outcome(&with_cmake()), got("built", 1));
    assert!(
        sandbox.read("cmake.calls").contains("-G Unix Makefiles") && sandbox.read("make.calls").contains("-f Makefile")
    );
    // None of that is in the key, and a stored build needs no cmake.
    assert_eq!(sandbox.env("CMAKE", "absent").env("CMAKE_GENERATOR", "Ninja").outcome(&with_cmake()), got("store", 1));

    sandbox.sh("rm make.calls");
    assert_eq!(chosen.outcome(&tiny()), got("built", 1));
    assert!(sandbox.read("make.calls").contains("install") && !sandbox.read("make.calls").contains("-j 99"));

    let several = sandbox.env("CMAKE_GENERATOR", "Ninja Multi-Config").env("ARGUMENTS", "-D V=3");
    assert_eq!(several.outcome(&with_cmake()), got("built", 3));
    sandbox.sh("rm cmake.calls");
    assert_eq!(
        chosen.env("CMAKE_GENERATOR", "Xcode").env("GENERATOR", "Ninja").outcome(&with_cmake()),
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
    let sandbox = Sandbox::new().target(AARCH64).env("SYSFORGE_REBUILD", "all");
    sandbox.write("arm.cmake", "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)\nset(V 8)\n");
    let program = "#include <stdio.h>\n#include <tiny.h>\nint main(void) { printf(\"%d\", tiny_value()); }";
    for name in ["TARGET_CMAKE_TOOLCHAIN_FILE", "CMAKE_TOOLCHAIN_FILE_aarch64_unknown_linux_gnu"] {
        let with = sandbox.env(name, sandbox.path("arm.cmake")).env("HOST_CMAKE_TOOLCHAIN_FILE", "/absent");
        assert_eq!(with.on_aarch64(&with.run(&with_cmake()).ok(), "main.c", program), "8", "{name}");
    }
}

#[test]
fn a_cross_build_gets_the_targets_triplet_and_pkg_config_folder() {
    require!("clang");
    let sandbox = Sandbox::new();
    let record = format!("#!/bin/sh\necho \"$* $PKG_CONFIG_LIBDIR\" >{}; exit 1", sandbox.at("seen"));
    sandbox.write("crate/tiny/configure", record).write("crate/no-libc/limits.h", "");
    let recipe = script! { tiny().build_with(Autotools::new()).link()?; };
    let sandbox = sandbox.env("CFLAGS", format!("-I{}", sandbox.at("crate/no-libc")));
    for (triple, arch, compiler, host, folder) in [
        ("i686-unknown-linux-gnu", "x86", "gcc", "i686-linux-gnu", "i386-linux-gnu"),
        ("i686-unknown-linux-gnu", "x86", "clang", "i686-unknown-linux-gnu", "i386-linux-gnu"),
        (AARCH64, "aarch64", "clang", "aarch64-unknown-linux-gnu", "aarch64-linux-gnu"),
    ] {
        for_target(&sandbox, triple, "linux", arch).env("CC", compiler).run(&recipe).fails(&["configure` failed"]);
        let seen = sandbox.read("seen");
        assert!(seen.contains(&format!("--host={host} ")), "{seen}");
        assert!(seen.contains(&format!(" /usr/lib/{folder}/pkgconfig")), "{seen}");
    }
}
