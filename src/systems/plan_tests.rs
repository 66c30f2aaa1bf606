//! Plans for every target, without a compiler.

use super::{Autotools, Build, CMake, Cc, Make, Meson, Script, cc, cmake, meson};
use crate::build::Plan;
use crate::fields::Fields;
use crate::platform::{Language, Platform, compile};
use crate::recipe::{Library, Toolchain};
use std::path::Path;

const LINUX: &str = "x86_64-unknown-linux-gnu";
const AARCH64: &str = "aarch64-unknown-linux-gnu";
const MUSL: &str = "x86_64-unknown-linux-musl";
const MINGW: &str = "x86_64-pc-windows-gnu";
const MSVC: &str = "x86_64-pc-windows-msvc";
const MACOS: &str = "aarch64-apple-darwin";
const IOS: &str = "aarch64-apple-ios";
const ANDROID: &str = "aarch64-linux-android";
const FREEBSD: &str = "x86_64-unknown-freebsd";

fn plan<'a>(
    platform: &'a Platform,
    build: impl Into<Build>,
    is_static: bool,
    options: &Toolchain,
) -> Plan<'a> {
    Plan::new(
        platform,
        &Library::new("z", "1").libs(["z"]).build_with(build),
        options,
        is_static,
        &[],
    )
    .unwrap()
}

/// The words of all steps, between spaces.
fn steps(platform: &Platform, build: impl Into<Build>, is_static: bool) -> String {
    let mut fields = Fields::default();
    plan(platform, build, is_static, &Toolchain::new()).describe_steps(&mut fields);
    fields
        .iter()
        .map(|(_, value)| format!(" {value} "))
        .collect()
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    for word in words.split(' ') {
        match word.strip_prefix('!') {
            Some(absent) => assert!(!text.contains(absent), "{absent} in {text}"),
            None => assert!(text.contains(&format!(" {word} ")), "no {word} in {text}"),
        }
    }
}

#[test]
fn only_a_cross_build_names_two_machines() {
    for host in [LINUX, MINGW, MSVC, MACOS] {
        for target in [
            LINUX, AARCH64, MUSL, MINGW, MSVC, MACOS, IOS, ANDROID, FREEBSD,
        ] {
            let platform = Platform::example(host, target);
            let is_cross = host != target;
            assert_eq!(
                steps(&platform, Autotools::new(), true).contains("--host="),
                is_cross
            );
            assert_eq!(
                steps(&platform, Meson::new(), true).contains("--cross-file"),
                is_cross
            );
            assert_eq!(
                steps(&platform, CMake::new(), true).contains("CMAKE_FIND_ROOT_PATH="),
                is_cross
            );
            assert_has(
                &steps(&platform, Make::new(), true),
                "PREFIX={prefix} install",
            );
            assert_has(
                &steps(&platform, Script::new().run(["{cc}", "a.c"]), true),
                "{cc} a.c",
            );
        }
    }
}

#[test]
fn cc_makes_each_systems_kind_of_library() {
    for (target, archive, shared, arguments) in [
        (
            AARCH64,
            "libz.a",
            "libz.so",
            "-shared -Wl,-soname,libz.so -o /p/lib/libz.so",
        ),
        (
            ANDROID,
            "libz.a",
            "libz.so",
            "-shared -Wl,-soname,libz.so -o /p/lib/libz.so",
        ),
        (
            FREEBSD,
            "libz.a",
            "libz.so",
            "-shared -Wl,-soname,libz.so -o /p/lib/libz.so",
        ),
        (
            MACOS,
            "libz.a",
            "libz.dylib",
            "-dynamiclib -Wl,-install_name,@rpath/libz.dylib -o /p/lib/libz.dylib",
        ),
        (
            IOS,
            "libz.a",
            "libz.dylib",
            "-dynamiclib -Wl,-install_name,@rpath/libz.dylib -o /p/lib/libz.dylib",
        ),
        (
            MINGW,
            "libz.a",
            "libz.dll.a",
            "-shared -o /p/bin/z.dll -Wl,--out-implib,/p/lib/libz.dll.a",
        ),
        (
            MSVC,
            "z.lib",
            "z.lib",
            "-LD -Fe/p/bin/z.dll -link -implib:/p/lib/z.lib",
        ),
    ] {
        let platform = Platform::example(LINUX, target);
        let [as_archive, as_shared] =
            [true, false].map(|is_static| steps(&platform, Cc::new().files(["z.c"]), is_static));
        assert_has(&as_archive, archive);
        assert_has(&as_shared, shared);
        assert_ne!(as_archive, as_shared, "the two would share a key");
        let compiler = platform.compiler(Language::C).unwrap();
        assert_eq!(
            cc::shared_library_arguments(&platform.target, &compiler, Path::new("/p"), shared)
                .join(" "),
            arguments
        );
    }
}

#[test]
fn each_host_has_its_own_archiver_and_prefix() {
    for (host, target, archiver, cmake, configure) in [
        (
            LINUX,
            MUSL,
            "ar qcsD out",
            "/proc/sysforge/z",
            "/proc/sysforge/z",
        ),
        (
            LINUX,
            MINGW,
            "ar qcsD out",
            "/Windows/sysforge/z",
            "/Windows/sysforge/z",
        ),
        (
            MACOS,
            IOS,
            "ar qcs out",
            "/proc/sysforge/z",
            "/proc/sysforge/z",
        ),
        (
            MSVC,
            MSVC,
            "lib.exe -nologo -out:out",
            "C:/Windows/sysforge/z",
            "/Windows/sysforge/z",
        ),
    ] {
        let platform = Platform::example(host, target);
        assert_eq!(
            compile::archiver(&platform, Path::new("out"))
                .unwrap()
                .words()
                .join(" "),
            archiver
        );
        assert_has(
            &steps(&platform, CMake::new(), true),
            &format!("-DCMAKE_INSTALL_PREFIX={cmake}"),
        );
        assert_has(
            &steps(&platform, Autotools::new(), true),
            &format!("--prefix={configure}"),
        );
    }
    assert_has(
        &steps(&Platform::example(MSVC, ANDROID), Autotools::new(), true),
        "--build=x86_64-w64-mingw32",
    );
    assert_has(
        &steps(&Platform::example(MACOS, IOS), Autotools::new(), true),
        "--build=aarch64-apple-darwin20",
    );
}

#[test]
fn msvc_gets_its_runtime_its_flags_and_one_configuration() {
    let mut platform = Platform::example(MSVC, MSVC);
    assert_has(
        &steps(&platform, CMake::new(), true),
        "-DCMAKE_MSVC_RUNTIME_LIBRARY=MultiThreadedDLL !RANLIB",
    );
    assert_eq!(
        steps(&platform, CMake::new(), true)
            .matches(" --config  Release ")
            .count(),
        2
    );
    assert_has(&steps(&platform, Meson::new(), true), "-Db_vscrt=md");
    let options = Toolchain::new()
        .opt_level("s")
        .debug(true)
        .hidden_visibility(true)
        .strip(true)
        .static_runtime(true);
    let tools = plan(&platform, CMake::new(), true, &options).tools.unwrap();
    assert_eq!(
        (tools.cxx.flags.join(" ").as_str(), tools.ldflags.len()),
        ("-O2 -EHsc -O1 -Z7", 0)
    );
    let adapted =
        ["-std=gnu++1z", "-std=c++11", "-std=c11", "-DA"].map(|flag| tools.cxx.adapt(flag));
    assert_eq!(
        adapted,
        [Some("-std:c++17".into()), None, None, Some("-DA".into())]
    );

    assert_eq!(
        tools
            .cxx
            .object_arguments(Path::new("a.cc"), Path::new("a.o")),
        ["-c", "-Foa.o", "-Tpa.cc"]
    );
    let listing = "a.cc\r\nNote: including file:  C:\\my sdk\\a.h\r\n";
    assert_eq!(
        tools.cxx.headers_read(Path::new(""), listing),
        [Path::new("C:\\my sdk\\a.h")]
    );

    platform.target = platform.target.with_static_runtime();
    assert_has(
        &steps(&platform, CMake::new(), false),
        "-DCMAKE_MSVC_RUNTIME_LIBRARY=MultiThreaded -DBUILD_SHARED_LIBS=ON",
    );
    assert_has(&steps(&platform, Meson::new(), true), "-Db_vscrt=mt");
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
        let tools = plan(&platform, Meson::new(), true, &Toolchain::new())
            .tools
            .unwrap();
        let file = meson::machine_file(
            &tools,
            &[tools.c.launched(), tools.cxx.launched()],
            &platform.target,
        )
        .unwrap();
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
            "-DCMAKE_OSX_DEPLOYMENT_TARGET=15.0 -DCMAKE_OSX_SYSROOT=/sdk -DCMAKE_OSX_ARCHITECTURES=arm64",
        ),
        (ANDROID, "", "-DANDROID_ABI=arm64-v8a"),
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
