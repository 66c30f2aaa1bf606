//! A build script that runs on Windows, in Wine, with tools for Windows.

use crate::{PRINT_VALUE, patch_to};
use std::process::Command;
use testkit::{
    Run, Sandbox, Server, compile_windows_script, in_wine, require, toolchain, windows_path,
};

const WINDOWS: &str = "x86_64-pc-windows-gnu";

const RECIPE: &str = r#"
    let build: Build = match arg("SYSTEM").as_str() {
        "cmake" => CMake::new().into(),
        _ => Cc::new().files(["*.c"]).collect("tiny.h", "include").into(),
    };
    let archive = Archive::new(arg("URL"), arg("SHA"));
    Library::new("tiny", "1.0").source(archive).build_with(build).libs(["tiny"]).require_header("tiny.h").link()?;
"#;

/// The script, as Cargo for Windows would start it with `out` as its `OUT_DIR`. Every directory has
/// a space in its name.
fn script(sandbox: &Sandbox, out: &str) -> Command {
    let tools = |name: &str| toolchain(&format!("windows-tools/{name}"));
    let llvm = tools("rust/Library/lib/rustlib/x86_64-pc-windows-msvc/bin");
    let path = [
        tools("cmake/data/bin"),
        tools("bin"),
        tools("ziglang"),
        tools("rust/Library/bin"),
        format!("{llvm}/gcc-ld"),
        llvm,
    ];
    let mut command = in_wine(
        &sandbox.at("script.exe"),
        &path.each_ref().map(String::as_str),
    );
    sandbox.sh(&format!("mkdir -p 'my files/{out}' 'my files/temp'"));
    for (name, dir) in [
        ("OUT_DIR", out),
        ("CARGO_MANIFEST_DIR", ""),
        ("SYSFORGE_CACHE_DIR", "store"),
    ] {
        command.env(name, windows_path(&sandbox.at(&format!("my files/{dir}"))));
    }
    for name in
        ["OS", "ENV", "ARCH", "VENDOR", "ENDIAN"].map(|fact| format!("CARGO_CFG_TARGET_{fact}"))
    {
        command.env(&name, sandbox.variable(&name).unwrap());
    }
    // Only the compiler is zig's. The headers and libraries are those of Debian's MinGW.
    let libgcc = sandbox.sh("dirname $(x86_64-w64-mingw32-gcc -print-libgcc-file-name)");
    let headers = format!(
        "-isystem Z:{} -isystem Z:/usr/x86_64-w64-mingw32/include",
        tools("ziglang/lib/include")
    );
    let libraries = format!(
        "-fuse-ld=lld -BZ:{libgcc} -LZ:{libgcc} -BZ:/usr/x86_64-w64-mingw32/lib -LZ:/usr/x86_64-w64-mingw32/lib"
    );
    command.envs([
        ("CC", "zig.exe clang"),
        ("CXX", "zig.exe clang"),
        ("AR", "llvm-ar"),
        ("RANLIB", "llvm-ar s"),
    ]);
    command.envs([
        ("CFLAGS", &headers),
        ("CXXFLAGS", &headers),
        ("LDFLAGS", &libraries),
    ]);
    command.envs([
        ("TARGET", WINDOWS),
        ("HOST", WINDOWS),
        ("NUM_JOBS", "2"),
        ("OPT_LEVEL", "0"),
        ("DEBUG", "false"),
    ]);
    command
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_download_is_patched_built_stored_and_used_as_a_prefix() {
    require!(
        toolchain("windows-std.ready"),
        toolchain("wine.ready"),
        toolchain("windows-tools.ready")
    );
    let sandbox = Sandbox::new().target(WINDOWS);
    compile_windows_script(RECIPE, &sandbox.path("script.exe"));
    // The header is a link that comes before its file. Another link leaves the tree.
    sandbox.sh(
        "cd crate/tiny; mv tiny.h z.h; ln -s z.h tiny.h; ln -s ../../../../../../../../../../etc/passwd LICENSE.outside
        tar --sort=name -czf ../../tiny.tar.gz -C .. tiny",
    );
    let server = Server::serving(std::fs::read(sandbox.path("tiny.tar.gz")).unwrap());
    sandbox.write("my files/a fix.patch", patch_to(5));
    let from_source = |out: &str, system: &str| {
        let mut command = script(&sandbox, out);
        command
            .env("URL", "https://upstream.invalid/tiny.tar.gz")
            .env("SHA", sandbox.sha256("tiny.tar.gz"));
        command
            .env("SYSFORGE_ORIGINS", &server.url)
            .env("SYSTEM", system);
        command.env(
            "SYSFORGE_TINY_PATCHES",
            windows_path(&sandbox.at("my files/a fix.patch")),
        );
        command
    };

    // Nothing watches a build there, so it stays in its own target directory unless the key is
    // trusted.
    let untrusted = [(); 2].map(|()| {
        Run::of(&mut from_source("own", "cc"))
            .ok()
            .meta("obtained")
            .to_owned()
    });
    assert_eq!(untrusted, ["built", "store"]);
    assert!(!sandbox.path("my files/store/v3/builds").exists());
    let from_source = |out: &str, system: &str| {
        let mut command = from_source(out, system);
        command.env("SYSFORGE_TRUST_KEY", "1");
        command
    };

    let [first, second] = std::thread::scope(|scope| {
        let started = ["one", "two"]
            .map(|out| scope.spawn(move || Run::of(&mut from_source(out, "cc")).ok()));
        started.map(|thread| thread.join().unwrap())
    });
    let mut obtained = [first.meta("obtained"), second.meta("obtained")];
    obtained.sort_unstable();
    assert_eq!((obtained, server.requests().len()), (["built", "store"], 1));
    assert_eq!(sandbox.on_windows(&second, PRINT_VALUE), "5");

    let dll = Run::of(from_source("three", "cmake").env("TINY_STATIC", "0")).ok();
    assert_eq!(sandbox.on_windows(&dll, PRINT_VALUE), "5");
    let log = sandbox.sh("cat 'my files'/store/v3/builds/*/build.log");
    assert!(
        log.contains("-G Ninja") && log.contains("-DCMAKE_BUILD_TYPE=Release"),
        "{log}"
    );
    assert_eq!(
        sandbox.sh("find 'my files' -type l -o -name LICENSE.outside"),
        ""
    );

    let installed = Run::of(script(&sandbox, "four").env("TINY_DIR", dll.meta("root"))).ok();
    assert_eq!(
        (
            installed.meta("obtained"),
            sandbox.on_windows(&installed, PRINT_VALUE).as_str()
        ),
        ("prefix", "5")
    );
    let without_cmake = Run::of(from_source("five", "cmake").env(
        "WINEPATH",
        windows_path(&toolchain("windows-tools/ziglang")),
    ));
    without_cmake.fails(&["`cmake` is not installed", "winget install Kitware.CMake"]);
}
