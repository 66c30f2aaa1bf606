//! Plans for every target, without a compiler.

use super::{Plan, Step};
use crate::fields::Fields;
use crate::platform::{Platform, compile};
use crate::recipe::{Autotools, Build, CMake, Cc, Library, Make, Meson, Script, Toolchain};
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
    for (target, archive, shared) in [
        (AARCH64, "libz.a", "libz.so"),
        (ANDROID, "libz.a", "libz.so"),
        (FREEBSD, "libz.a", "libz.so"),
        (MACOS, "libz.a", "libz.dylib"),
        (IOS, "libz.a", "libz.dylib"),
        (MINGW, "libz.a", "libz.dll.a"),
        (MSVC, "z.lib", "z.lib"),
    ] {
        let platform = Platform::example(LINUX, target);
        let [as_archive, as_shared] =
            [true, false].map(|is_static| steps(&platform, Cc::new().files(["z.c"]), is_static));
        assert_has(&as_archive, archive);
        assert_has(&as_shared, shared);
        assert_ne!(as_archive, as_shared, "the two would share a key");
    }
}

#[test]
fn cmakes_arguments_do_not_depend_on_names() {
    let platform = Platform::example(LINUX, LINUX);
    let arguments = |lib: &str, build: CMake| {
        let recipe = Library::new("z", "1").libs([lib]).build_with(build);
        let plan = Plan::new(&platform, &recipe, &Toolchain::new(), true, &[]).unwrap();
        let Step::Run(configure) = &plan.procedure.steps[0] else {
            panic!("the first step is no command")
        };
        configure.words.clone()
    };
    let plain = arguments("z", CMake::new());
    assert!(plain.contains(&"-DBUILD_TESTING=OFF".to_owned()));
    assert_eq!(
        arguments("gtest", CMake::new().collect("tests", "share")),
        plain
    );
    let with_tests = arguments("z", CMake::new().define("BUILD_TESTING:BOOL", "ON"));
    assert!(!with_tests.contains(&"-DBUILD_TESTING=OFF".to_owned()));
}

#[test]
fn a_recipe_can_leave_out_configures_standard_arguments() {
    let platform = Platform::example(LINUX, AARCH64);
    let build = Autotools::new().without_args(["--host", "--disable-shared"]);
    assert_has(
        &steps(&platform, build, true),
        "--enable-static --build=x86_64-unknown-linux-gnu !--host !--disable-shared",
    );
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
