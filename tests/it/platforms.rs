//! The toolchain and the target are taken whole, as cc and Cargo give them.

use crate::build_systems::{SYSTEMS, any_system};
use crate::{PRINT_VALUE, got, tiny};
use std::process::Command;
use testkit::{Run, Sandbox, require, script, toolchain};

#[test]
fn a_tool_of_several_words_stays_together() {
    require!("cmake", "meson", "ninja", "autoreconf");
    let sandbox = Sandbox::new();
    let recipe = any_system(&sandbox);
    sandbox.tool(
        "driver",
        &format!(
            "echo \"$*\" >>{}; tool=$1; shift; case $tool in cc|c++|ar|ranlib) exec $tool \"$@\";; esac; exit 9",
            sandbox.at("driver.calls")
        ),
    );
    let with = sandbox
        .env("CC", "driver cc -DV=4")
        .env("CXX", "driver c++")
        .env("AR", "driver ar");
    for system in SYSTEMS {
        sandbox.sh("rm -f driver.calls");
        let with = with
            .env("SYSTEM", system)
            .env("RANLIB", "driver ranlib")
            .env("ARFLAGS", "crs");
        assert_eq!(with.outcome(&recipe), got("built", 4), "{system}");
        let calls = sandbox.read("driver.calls");
        // Without AM_PROG_AR, automake takes no archiver from the environment.
        let tool = if system == "autotools" {
            "ranlib "
        } else {
            "ar "
        };
        assert!(
            calls
                .lines()
                .any(|call| call.starts_with(tool) && call.contains("libtiny.a")),
            "{system}: {calls}"
        );
    }
    assert_eq!(
        sandbox.env("CC", "nice -n 1 gcc -DV=5").outcome(&tiny()),
        got("built", 5)
    );
}

#[test]
fn spack_fortran_and_whole_families_of_variables_reach_the_build_and_its_key() {
    let sandbox = Sandbox::new()
        .env("SYSFORGE_KEEP_ENV", "SITE_*")
        .env("SPACK_CC", "/usr/bin/gcc");
    sandbox.sh("printf '\\tenv >$(PREFIX)/env\\n' >>crate/tiny/Makefile");
    let seen = |run: &Run| std::fs::read_to_string(format!("{}/env", run.meta("root"))).unwrap();
    sandbox.run(&tiny()).ok();
    for name in ["SPACK_SYSTEM_DIRS", "FC", "FFLAGS", "SITE_MPI", "SDKROOT"] {
        let run = sandbox.env(name, "kept").run(&tiny()).ok();
        assert!(
            run.meta("obtained") == "built" && seen(&run).contains(&format!("{name}=kept\n")),
            "{name}"
        );
    }
    // Neither where Spack writes its log nor being in its shell changes a result.
    assert_eq!(
        sandbox
            .env("SPACK_DEBUG_LOG_DIR", "/tmp/1")
            .run(&tiny())
            .ok()
            .meta("obtained"),
        "store"
    );
    let outside = sandbox.env("SPACK_CC", "");
    outside.run(&tiny()).ok();
    assert_eq!(
        outside
            .env("SPACK_ENV", "/e")
            .env("SPACK_ROOT", "/r")
            .run(&tiny())
            .ok()
            .meta("obtained"),
        "store"
    );
}

#[test]
fn a_compilers_directory_does_not_replace_the_tools_on_path() {
    let sandbox = Sandbox::new();
    sandbox
        .spy("gcc")
        .sh("mkdir sdk; mv bin/gcc sdk/sdk-gcc; cp /bin/false sdk/make");
    assert_eq!(
        sandbox
            .env("CC", sandbox.path("sdk/sdk-gcc"))
            .outcome(&tiny()),
        got("built", 1)
    );
}

#[test]
fn a_quoted_directory_in_a_pc_file_may_hold_a_space() {
    let sandbox = Sandbox::new();
    sandbox.install_tiny("prefix", 7, "");
    sandbox.sh("mv prefix 'my prefix'; cd my*; mkdir more; mv include/tiny.h more");
    sandbox.write(
        "my prefix/lib/pkgconfig/tiny.pc",
        "prefix=/\nVersion: 1.0\nCflags: -I\"${prefix}/more\"\n",
    );
    assert_eq!(
        sandbox
            .env("TINY_DIR", sandbox.path("my prefix"))
            .outcome(&tiny()),
        got("prefix", 7)
    );
}

#[test]
fn an_optional_flag_is_asked_of_the_compiler_that_gets_it() {
    require!("clang++");
    let sandbox = Sandbox::new().env("CC", "clang").env("CXX", "clang++");
    sandbox.write(
        "crate/tiny/a.cc",
        "extern \"C\" int tiny_value() { return __cplusplus / 100 + __has_feature(cxx_rtti); }",
    );
    let recipe = script! {
        let flags = ["-std=c++20", "-std=c++99", "-std=c11", "-fno-rtti", "-fno-such-thing"];
        let build = flags.into_iter().fold(Cc::new().files(["a.cc"]), Cc::flag_if_supported);
        tiny().build_with(build.collect("tiny.h", "include")).cxx().link()?;
    };
    assert_eq!(sandbox.outcome(&recipe), got("built", 2020));
}

#[test]
fn an_older_make_shares_a_jobserver_that_is_a_named_pipe() {
    let sandbox = Sandbox::new();
    // Each of two jobs waits for the other, so the build ends only if make gets the token.
    let meet = "a b:\n\ttouch $@.began; for try in $$(seq 600); do [ -e a.began -a -e b.began ] && exit; sleep 0.1; done; exit 1\n";
    sandbox.write(
        "crate/tiny/Makefile",
        format!("all: a b\n{meet}{}", sandbox.read("crate/tiny/Makefile")),
    );
    let under_make = sandbox
        .env(
            "CARGO_MAKEFLAGS",
            format!("-j2 --jobserver-auth=fifo:{}", sandbox.at("crate/jobs")),
        )
        .under(&[
            "sh",
            "-c",
            "mkfifo jobs; exec 9<>jobs; printf + >&9; \"$0\" && timeout 60 head -c1 jobs >&2",
        ]);
    let run = under_make.run(&tiny()).ok();
    assert_eq!((sandbox.value(&run), run.stderr.as_str()), (1, "+"));
}

#[test]
fn ninja_keeps_to_cargos_job_limit() {
    require!("cmake", "ninja", "meson", toolchain("new-ninja.ready"));
    let sandbox = Sandbox::new()
        .env("NUM_JOBS", "8")
        .env("SYSFORGE_REBUILD", "all")
        .env("CMAKE_GENERATOR", "Ninja");
    let recipe = any_system(&sandbox);
    // Cargo allows eight jobs, and all but one are other crates'.
    let busy = sandbox.env(
        "CARGO_MAKEFLAGS",
        "-j --jobserver-fds=8,9 --jobserver-auth=8,9",
    );
    let with_tokens = |tokens: &str| {
        busy.under(&[
            "sh",
            "-c",
            &format!(
                "rm -f jobs; mkfifo jobs; exec 8<>jobs 9>jobs; printf '{tokens}' >&9; exec \"$0\""
            ),
        ])
    };
    sandbox.spy("ninja");
    for (system, tokens, option) in [("cmake", "", "-j 1"), ("meson", "++", "-j3")] {
        with_tokens(tokens).env("SYSTEM", system).run(&recipe).ok();
        assert!(
            sandbox
                .read("ninja.calls")
                .lines()
                .any(|call| call == option),
            "{}",
            sandbox.read("ninja.calls")
        );
    }

    // Each of two jobs waits for the other, and one of them is a make that knows no named
    // jobserver.
    sandbox.sh(&format!(
        "ln -sf {} bin/ninja",
        toolchain("new-ninja/bin/ninja")
    ));
    sandbox.write("crate/tiny/meet.mk", "a b:\n\ttouch $@.began; for try in $$(seq 600); do [ -e a.began -a -e b.began ] && exit; sleep 0.1; done; exit 1\n");
    sandbox.sh("for job in a b; do echo \"add_custom_target($job ALL make -f \\${CMAKE_SOURCE_DIR}/meet.mk $job)\"; done >>crate/tiny/CMakeLists.txt");
    with_tokens("+").env("SYSTEM", "cmake").run(&recipe).ok();
    assert!(
        sandbox
            .sh("cat store/v3/builds/*/build.log")
            .contains("Jobserver mode detected")
    );
}

fn with_static_runtime() -> Sandbox {
    Sandbox::new().env("CARGO_CFG_TARGET_FEATURE", "crt-static,sse2")
}

/// What `tiny_value` returns in a program with a static C runtime, which must need no library.
fn static_value(sandbox: &Sandbox, run: &Run) -> String {
    sandbox.write("main.rs", PRINT_VALUE);
    let mut rustc = Command::new("rustc");
    rustc.current_dir(sandbox.path("")).args([
        "--edition=2024",
        "-Ctarget-feature=+crt-static",
        "main.rs",
    ]);
    Run::of(rustc.arg(sandbox.linker_choice()).args(run.rustc_flags())).ok();
    assert!(!sandbox.sh("readelf -d main").contains("NEEDED"));
    sandbox.sh("./main")
}

#[test]
fn a_static_runtime_takes_an_installations_archive_or_passes_it_over() {
    require!("pkg-config");
    let sandbox = with_static_runtime();
    let prefix = sandbox.install_tiny("prefix", 7, "");
    let found = sandbox.env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig"));
    assert_eq!(static_value(&found, &found.run(&tiny()).ok()), "7");
    found
        .env("TINY_STATIC", "0")
        .run(&tiny())
        .fails(&["TINY_STATIC=0", "static C runtime"]);

    let only_installed = found.env("SYSFORGE_USE", "system");
    sandbox.sh("cp prefix/lib/libtiny.so.1 prefix/lib/libshared.so; sed -i 's/-ltiny/& -lshared/' prefix/lib/pkgconfig/tiny.pc");
    only_installed
        .run(&tiny())
        .fails(&["needs an archive in place of", "libshared.so"]);
    sandbox.sh("rm prefix/lib/libshared.so");
    only_installed.run(&tiny()).fails(&["needs libshared.a"]);
    sandbox.sh("rm prefix/lib/libtiny.a");
    assert_eq!(static_value(&found, &found.run(&tiny()).ok()), "1");
}

#[test]
fn a_static_runtime_gets_every_further_library_statically() {
    require!("/usr/include/zlib.h");
    let sandbox = with_static_runtime();
    sandbox.write(
        "crate/tiny/a.cc",
        "#include <cmath>\n#include <string>\n#include <zlib.h>\nvolatile double x = 27;
         extern \"C\" int tiny_value() { try { throw std::string(3, 'a'); } catch (std::string &s) {
             return s.size() * 100 + std::lround(std::cbrt(x)) * 10 + adler32(0, 0, 0); } }",
    );
    let recipe = script! {
        tiny().build_with(Cc::new().files(["a.cc"]).collect("tiny.h", "include")).cxx().system_libs(["z", "m", "dl"]).link()?;
    };
    assert_eq!(static_value(&sandbox, &sandbox.run(&recipe).ok()), "331");
    sandbox
        .env("SYSFORGE_SANITIZE", "address")
        .run(&recipe)
        .fails(&["sanitizer needs a shared C runtime"]);
}

const MUSL: &str = "x86_64-unknown-linux-musl";

#[test]
fn a_rust_program_runs_on_aarch64() {
    require!(
        "aarch64-linux-gnu-gcc",
        "qemu-aarch64",
        toolchain("rust.ready")
    );
    let sandbox = Sandbox::new()
        .target(crate::AARCH64)
        .env("TINY_STATIC", "0");
    sandbox.cross_rust(
        &sandbox.run(&tiny()).ok(),
        PRINT_VALUE,
        &["-Clinker=aarch64-linux-gnu-gcc"],
    );
    assert_eq!(
        sandbox.sh("qemu-aarch64 -L /usr/aarch64-linux-gnu program.exe"),
        "1"
    );
}

#[test]
fn a_musl_build_passes_over_glibcs_archives() {
    require!("musl-gcc");
    let sandbox = Sandbox::new().target(MUSL);
    sandbox.write(
        "crate/tiny/tiny.c",
        "#include <stdio.h>\nint tiny_value(void) { return printf(\"%d\", V); }",
    );
    let prefix = sandbox.install_tiny("prefix", 7, "");
    let with = sandbox
        .env("PKG_CONFIG_ALLOW_CROSS", "1")
        .env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig"));
    let run = with.env("CFLAGS", "-DV=42").run(&tiny()).ok();
    sandbox.write(
        "main.c",
        "int tiny_value(void); int main(void) { return !tiny_value(); }",
    );
    assert_eq!(
        sandbox.sh(&format!(
            "musl-gcc -static main.c {}/libtiny.a; ./a.out",
            run.meta("lib")
        )),
        "42"
    );
    assert_eq!(run.directives("rustc-link-lib"), ["static=tiny"]);

    // Without the shared library beside it, an archive shows its C library only by what it calls.
    let fortified = sandbox.install_tiny("fortified", 7, "CC='cc -fPIC -O2 -D_FORTIFY_SOURCE=2'");
    sandbox.sh("rm fortified/lib/libtiny.so*");
    sandbox
        .env("TINY_DIR", fortified)
        .run(&tiny())
        .fails(&["libtiny.a is for glibc, not for x86_64-unknown-linux-musl"]);
    let from_musl = sandbox.install_tiny("musl", 7, "CC='musl-gcc -fPIC'");
    sandbox.env("TINY_DIR", &from_musl).run(&tiny()).ok();
    Sandbox::new()
        .env("TINY_DIR", from_musl)
        .run(&tiny())
        .fails(&["libtiny.so is for musl"]);
}

#[test]
fn musl_has_a_static_runtime_unless_rustc_says_otherwise() {
    let musl = Sandbox::new().target(MUSL);
    let recipe = script! { metadata("is_static", target()?.has_static_runtime().to_string())?; };
    assert_eq!(musl.run(&recipe).ok().meta("is_static"), "true");
    let shared = musl.env(
        "CARGO_ENCODED_RUSTFLAGS",
        "-C\x1ftarget-feature=-crt-static",
    );
    assert_eq!(shared.run(&recipe).ok().meta("is_static"), "false");
}

#[test]
fn a_library_for_another_system_or_machine_is_refused_whichever_member_shows_it() {
    require!("aarch64-linux-gnu-gcc", "clang");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.c",
        "int puts(const char *); int tiny_value(void) { return puts(\"\"); }",
    );
    let sandbox = sandbox.env("TINY_DIR", sandbox.install_tiny("prefix", 1, ""));
    let windows = sandbox
        .target("x86_64-pc-windows-gnu")
        .env("TINY_STATIC", "1");
    windows
        .run(&tiny())
        .fails(&["libtiny.a is for Linux or another ELF system, not for x86_64-pc-windows-gnu"]);
    let dynamic_musl = sandbox
        .target(MUSL)
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=-crt-static");
    dynamic_musl
        .run(&tiny())
        .fails(&["libtiny.so is for glibc"]);

    // A prebuilt source is checked like an installation.
    let prebuilt = script! { Library::new("ready", "1").source(Directory::new("../prefix")).libs(["tiny"]).link()?; };
    dynamic_musl
        .env("READY_STATIC", "0")
        .run(&prebuilt)
        .fails(&["libtiny.so is for glibc"]);

    sandbox
        .write("large.c", "char large[2 << 20] = {1};")
        .write("late.c", "int late;");
    sandbox.sh("cc -c large.c; ar q prefix/lib/libtiny.a large.o; cp prefix/lib/libtiny.a good.a");
    for (compiler, problem) in [
        ("aarch64-linux-gnu-gcc", "aarch64"),
        ("gcc -mx32", "a 32-bit little-endian processor"),
        ("clang --target=x86_64-pc-windows-gnu", "Windows"),
        (
            "clang --target=x86_64-apple-macos",
            "one of Apple's systems",
        ),
        ("clang --target=x86_64-unknown-freebsd", "FreeBSD"),
    ] {
        sandbox.sh(&format!(
            "{compiler} -c late.c -o late.o; cp good.a prefix/lib/libtiny.a; ar qS prefix/lib/libtiny.a late.o"
        ));
        sandbox
            .env("TINY_STATIC", "1")
            .run(&tiny())
            .fails(&[&format!("libtiny.a is for {problem}, not for x86_64")]);
    }
}
