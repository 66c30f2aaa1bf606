//! What each build system is told about each target, without a compiler.

use super::{cc, cmake, meson};
use crate::plan::Plan;
use crate::platform::{Language, Platform};
use crate::recipe::{Library, Meson, Toolchain};
use std::path::Path;

const LINUX: &str = "x86_64-unknown-linux-gnu";
const MUSL: &str = "x86_64-unknown-linux-musl";
const MINGW: &str = "x86_64-pc-windows-gnu";
const MSVC: &str = "x86_64-pc-windows-msvc";
const MACOS: &str = "aarch64-apple-darwin";
const IOS: &str = "aarch64-apple-ios";
const ANDROID: &str = "aarch64-linux-android";
const FREEBSD: &str = "x86_64-unknown-freebsd";

#[test]
fn a_shared_library_is_linked_in_each_systems_way() {
    let elf = "-shared -Wl,-soname,libz.so -o /p/lib/libz.so";
    let apple = "-dynamiclib -Wl,-install_name,@rpath/libz.dylib -o /p/lib/libz.dylib";
    for (target, file, expected) in [
        (ANDROID, "libz.so", elf),
        (FREEBSD, "libz.so", elf),
        (MACOS, "libz.dylib", apple),
        (IOS, "libz.dylib", apple),
        (
            MINGW,
            "libz.dll.a",
            "-shared -o /p/bin/z.dll -Wl,--out-implib,/p/lib/libz.dll.a",
        ),
        (
            MSVC,
            "z.lib",
            "-LD -Fe/p/bin/z.dll -link -implib:/p/lib/z.lib",
        ),
    ] {
        let platform = Platform::example(LINUX, target);
        let compiler = platform.compiler(Language::C).unwrap();
        let arguments =
            cc::shared_library_arguments(&platform.target, &compiler, Path::new("/p"), file);
        assert_eq!(arguments.join(" "), expected);
    }
}

#[test]
fn meson_is_told_each_machine() {
    for (target, system, family, endian) in [
        (MUSL, "linux", "x86_64", "little"),
        (MINGW, "windows", "x86_64", "little"),
        ("i686-pc-windows-msvc", "windows", "x86", "little"),
        (MACOS, "darwin", "aarch64", "little"),
        (IOS, "darwin", "aarch64", "little"),
        ("armv7-linux-androideabi", "android", "arm", "little"),
        (FREEBSD, "freebsd", "x86_64", "little"),
        ("powerpc64-unknown-linux-gnu", "linux", "ppc64", "big"),
    ] {
        let platform = Platform::example(LINUX, target);
        let recipe = Library::new("z", "1").build_with(Meson::new());
        let plan = Plan::new(&platform, &recipe, &Toolchain::new(), true, &[]).unwrap();
        let file = meson::machine_file(&plan.tools.unwrap(), &platform.target).unwrap();
        assert!(
            file.contains(&format!("system = '{system}'\ncpu_family = '{family}'")),
            "{file}"
        );
        assert!(file.contains(&format!("endian = '{endian}'")), "{file}");
    }
}

#[test]
fn cmake_gets_the_sdk_and_the_oldest_system_that_cc_chose() {
    for (target, flags, defines) in [
        (
            MACOS,
            "-mmacosx-version-min=12.3",
            "-DCMAKE_OSX_DEPLOYMENT_TARGET=12.3",
        ),
        (
            IOS,
            "-miphoneos-version-min=15.0 -isysroot /sdk",
            "-DCMAKE_OSX_DEPLOYMENT_TARGET=15.0 -DCMAKE_OSX_SYSROOT=/sdk \
             -DCMAKE_OSX_ARCHITECTURES=arm64",
        ),
        (
            ANDROID,
            "",
            "-DANDROID_ABI=arm64-v8a -DCMAKE_ANDROID_ARCH_ABI=arm64-v8a",
        ),
        (FREEBSD, "-isysroot /sdk", ""),
    ] {
        let platform = Platform::example(MACOS, target);
        let mut compiler = platform.compiler(Language::C).unwrap();
        compiler.flags = flags.split(' ').map(str::to_owned).collect();
        assert_eq!(
            cmake::sdk_defines(&platform.target, &compiler).join(" "),
            defines
        );
    }
}

#[test]
fn visual_studios_platform_is_given_once() {
    let target = Platform::example(MSVC, MSVC).target;
    let variables = [
        ("CMAKE_GENERATOR", "Visual Studio 17 2022"),
        ("CMAKE_GENERATOR_PLATFORM", "x64"),
        ("CMAKE_GENERATOR_TOOLSET", "host=x64"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()));
    assert_eq!(
        cmake::as_arguments(&variables, &target, &[]),
        ["-Ax64", "-Thost=x64"]
    );
    assert_eq!(
        cmake::as_arguments(&variables, &target, &["-TClangCL".into()]),
        ["-Ax64"]
    );
}
