//! Building for macOS with zig, as cargo-zigbuild does. Programs are linked and read, and never
//! run.

use crate::build_systems::any_system;
use crate::{PRINT_VALUE, tiny};
use testkit::{Run, Sandbox, require, script, toolchain};

const OTOOL: &str = "/usr/lib/llvm-19/bin/llvm-otool";

fn for_macos() -> Sandbox {
    let sandbox = Sandbox::new().target("aarch64-apple-darwin");
    let environment = format!(
        "PATH=$PATH:{} CARGO_ZIGBUILD_PYTHON_PATH={} ZIG_GLOBAL_CACHE_DIR={}",
        toolchain("rust/bin"),
        toolchain("zig/bin/python"),
        toolchain("zig-cache")
    );
    for (name, command) in [
        ("cc", "cc -- -target aarch64-macos"),
        ("c++", "c++ -- -target aarch64-macos"),
        ("ar", "ar --"),
        ("ranlib", "ranlib --"),
    ] {
        sandbox.tool(
            &format!("zig-{name}"),
            &format!(
                "{environment} exec {} zig {command} \"$@\"",
                toolchain("zig/bin/cargo-zigbuild")
            ),
        );
    }
    sandbox
        .env("CC", "zig-cc")
        .env("CXX", "zig-c++")
        .env("AR", "zig-ar")
        .env("RANLIB", "zig-ranlib")
}

/// The load commands of a Rust program that is linked as the run says.
fn load_commands(sandbox: &Sandbox, run: &Run) -> String {
    sandbox.cross_rust(run, PRINT_VALUE, &["-Clinker=zig-cc"]);
    sandbox.sh(&format!("{OTOOL} -l program.exe"))
}

#[test]
fn a_dylib_is_found_through_the_programs_rpath_whatever_its_build_called_it() {
    require!(
        "cmake",
        OTOOL,
        toolchain("zig.ready"),
        toolchain("rust.ready")
    );
    let sandbox = for_macos();
    let recipe = any_system(&sandbox);
    // A program would look for this one in the current directory, and the right name is longer.
    sandbox.write(
        "crate/tiny/Makefile",
        "all:\n\t$(CC) -dynamiclib -Wl,-install_name,libtiny.dylib $(LDFLAGS) tiny.c -o libtiny.dylib
install:\n\tinstall -D -t $(PREFIX)/lib libtiny.dylib\n\tinstall -D -t $(PREFIX)/include tiny.h\n",
    );
    for system in ["cc", "cmake", "make"] {
        let run = sandbox
            .env("SYSTEM", system)
            .env("TINY_STATIC", "0")
            .run(&recipe)
            .ok();
        let commands = load_commands(&sandbox, &run);
        assert!(
            commands.contains("name @rpath/libtiny.dylib "),
            "{system}: {commands}"
        );
        assert!(
            commands.contains(&format!("path {} ", run.meta("lib"))),
            "{system}: {commands}"
        );
    }
    sandbox
        .sh("cp -r out/sysforge/prefix/tiny prefix; sed -i 's/$(LDFLAGS)//' crate/tiny/Makefile");
    sandbox
        .env("SYSTEM", "make")
        .env("TINY_STATIC", "0")
        .run(&recipe)
        .fails(&["no room for its install name"]);
    let installed = sandbox.env("TINY_DIR", sandbox.path("prefix"));
    let with_symbol = script! { tiny().require_symbol(arg("SYMBOL")).link()?; };
    installed.env("SYMBOL", "tiny_value").run(&with_symbol).ok();
    installed
        .env("SYMBOL", "other")
        .run(&with_symbol)
        .fails(&["libtiny.dylib does not define `other`"]);

    let oldest = |version: &str| {
        sandbox
            .env("SYSTEM", "cc")
            .env("MACOSX_DEPLOYMENT_TARGET", version)
            .run(&recipe)
            .ok()
    };
    assert!(!load_commands(&sandbox, &oldest("12.0")).contains("libtiny"));
    assert_eq!(
        [
            oldest("12.0").meta("obtained"),
            oldest("13.0").meta("obtained")
        ],
        ["store", "built"]
    );
}

#[test]
fn an_installation_may_have_a_tbd_file_and_frameworks() {
    require!(OTOOL, toolchain("zig.ready"), toolchain("rust.ready"));
    let sandbox = for_macos();
    let tbd = |name: &str, symbol: &str| {
        format!(
            "--- !tapi-tbd\ntbd-version: 4\ntargets: [ arm64-macos ]\ninstall-name: '{name}'\nexports:\n  - targets: [ arm64-macos ]\n    symbols: [ {symbol} ]\n...\n"
        )
    };
    sandbox
        .write(
            "sdk/lib/libtiny.tbd",
            tbd("/usr/lib/libtiny.1.dylib", "_tiny_value"),
        )
        .write("sdk/include/tiny.h", "");
    sandbox.write(
        "sdk/Frameworks/Base.framework/Base.tbd",
        tbd("/Library/Frameworks/Base.framework/Base", "_base"),
    );
    sandbox.write(
        "sdk/lib/pkgconfig/tiny.pc",
        "prefix=/\nVersion: 1.0\nLibs: -ltiny -F${prefix}/Frameworks -framework Base\n",
    );
    let recipe = script! { tiny().require_symbol("tiny_value").link()?; };
    let run = sandbox
        .env("TINY_DIR", sandbox.path("sdk"))
        .run(&recipe)
        .ok();
    sandbox.cross_rust(
        &run,
        "unsafe extern \"C\" { safe fn tiny_value(); safe fn base(); } fn main() { tiny_value(); base() }",
        &["-Clinker=zig-cc"],
    );
    let libraries = sandbox.sh(&format!("{OTOOL} -L program.exe"));
    assert!(
        libraries.contains("/usr/lib/libtiny.1.dylib") && libraries.contains("Base.framework/Base"),
        "{libraries}"
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn an_archive_needs_libcxx_and_the_recipes_frameworks_and_must_be_for_macos() {
    require!("clang", toolchain("zig.ready"));
    let sandbox = for_macos();
    sandbox
        .write("prefix/include/tiny.h", "")
        .write("late.c", "int late;");
    sandbox.sh("mkdir prefix/lib; clang --target=arm64-apple-macos11 -c crate/tiny/tiny.c; bin/zig-ar rcs good.a tiny.o; cp good.a prefix/lib/libtiny.a");
    let installed = sandbox.env("TINY_DIR", sandbox.path("prefix"));
    let recipe = script! { tiny().require_symbol("tiny_value").cxx().system_libs(["rt"]).frameworks(["Security"]).link()?; };
    assert_eq!(
        installed.run(&recipe).ok().directives("rustc-link-lib"),
        ["static=tiny", "framework=Security", "dylib=c++"]
    );
    for (target, problem) in [
        ("x86_64-apple-macos11", "is for x86_64, not for"),
        ("arm64-apple-ios14", "is not for aarch64-apple-darwin"),
    ] {
        sandbox.sh(&format!("clang --target={target} -fno-common -c late.c; cp good.a prefix/lib/libtiny.a; bin/zig-ar q prefix/lib/libtiny.a late.o"));
        installed.run(&tiny()).fails(&[problem]);
    }
}

#[test]
fn zigs_compiler_proves_bindings_and_reads_constants() {
    require!(toolchain("zig.ready"), toolchain("rust.ready"));
    let sandbox = for_macos();
    sandbox
        .write("prefix/include/tiny.h", "#define TINY_LOW (-5)")
        .write("crate/bindings/1.0/tiny.rs", "");
    let recipe = script! {
        let tiny = Library::new("tiny", "1.0").link()?;
        metadata("low", tiny.integer::<i8>("tiny.h", "TINY_LOW")?.unwrap().to_string())?;
        Bindings::new(&tiny).header("tiny.h").write("tiny.rs")?;
    };
    let with_value = |value: i32| {
        sandbox.write(
            "crate/bindings/1.0/tiny.checks.c",
            format!("\nSF_CONSTANT(TINY_LOW, int, {value})"),
        );
        sandbox.env("TINY_DIR", sandbox.path("prefix")).run(&recipe)
    };
    assert_eq!(with_value(-5).ok().meta("low"), "-5");
    with_value(4).fails(&["`TINY_LOW` differs"]);
}
