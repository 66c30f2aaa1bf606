//! Building for Windows with MinGW, and running the result in Wine.

use crate::PRINT_VALUE;
use crate::build_systems::any_system;
use testkit::{Sandbox, build_script, require, script, toolchain};

fn for_windows() -> Sandbox {
    Sandbox::new().target("x86_64-pc-windows-gnu")
}

#[test]
fn every_system_makes_an_archive_or_a_dll_that_runs() {
    require!(
        "cmake",
        "meson",
        "ninja",
        "autoreconf",
        "x86_64-w64-mingw32-gcc",
        toolchain("windows-std.ready"),
        toolchain("wine.ready")
    );
    let sandbox = for_windows();
    let recipe = any_system(&sandbox);
    sandbox.sh("cd crate/tiny; printf 'if(NOT WIN32)\\nmessage(FATAL_ERROR wrong)\\nendif()\\n' >>CMakeLists.txt
        echo \"assert(host_machine.system() == 'windows')\" >>meson.build
        sed -i 's/^AC_PROG_CC/AC_CANONICAL_HOST\\ntest $host_os = mingw32 || exit 1\\n&/' auto/configure.ac");
    for (system, is_static) in [
        ("autotools", "1"),
        ("cmake", "0"),
        ("meson", "0"),
        ("cc", "0"),
    ] {
        let run = sandbox
            .env("SYSTEM", system)
            .env("TINY_STATIC", is_static)
            .run(&recipe)
            .ok();
        assert_eq!(
            (
                sandbox.on_windows(&run, PRINT_VALUE).as_str(),
                run.meta("static")
            ),
            ("1", is_static),
            "{system}"
        );
        let imports = sandbox.sh("x86_64-w64-mingw32-objdump -p program.exe");
        assert_eq!(imports.contains("tiny.dll"), is_static == "0", "{system}");
        assert!(
            is_static == "1" || run.meta("dlls").contains("tiny.dll"),
            "{system}"
        );
    }
}

#[test]
fn cxx_runs_with_either_runtime_and_bindings_are_proven_for_windows() {
    require!(
        "x86_64-w64-mingw32-g++",
        toolchain("windows-std.ready"),
        toolchain("wine.ready")
    );
    let sandbox = for_windows();
    sandbox.write("crate/tiny/tiny.h", "struct pair { char first; long second; };\nint tiny_value(void);").write(
        "crate/tiny/a.cc",
        "#include <string>\nextern \"C\" int tiny_value() { try { throw std::string(3, 'a'); } catch (std::string &s) { return s.size(); } }",
    );
    let checks = "struct mirror { char first; LONG second; };\nSF_FIELD(struct pair, second, struct mirror, second)\n";
    sandbox.write("crate/bindings/1.0/tiny.rs", "").write(
        "crate/bindings/1.0/tiny.checks.c",
        checks.replace("LONG", "long"),
    );
    let recipe = script! {
        let tiny = tiny().build_with(Cc::new().files(["a.cc"]).collect("tiny.h", "include")).cxx().system_libs(["dl", "m"]).link()?;
        metadata("size", tiny.integer::<u8>("tiny.h", "sizeof(struct pair)")?.unwrap().to_string())?;
        Bindings::new(&tiny).header("tiny.h").write("tiny.rs")?;
    };
    for (is_static, needs_dll) in [("0", true), ("1", false)] {
        let with = sandbox.env("SYSFORGE_STATIC_RUNTIME", is_static);
        let run = with.run(&recipe).ok();
        assert_eq!(
            (
                with.on_windows(&run, PRINT_VALUE).as_str(),
                run.meta("size")
            ),
            ("3", "8")
        );
        assert_eq!(
            sandbox
                .sh("x86_64-w64-mingw32-objdump -p program.exe")
                .contains("libstdc++-6.dll"),
            needs_dll
        );
        assert!(!needs_dll || run.meta("dlls").contains("libgcc_s_seh-1.dll"));
    }
    // A set that took `long` for 64 bits is right on Linux alone.
    sandbox.write(
        "crate/bindings/1.0/tiny.checks.c",
        checks.replace("LONG", "long long"),
    );
    sandbox
        .run(&recipe)
        .fails(&["the field `second` of `struct pair` differs"]);
}

#[test]
fn the_three_crates_say_that_they_are_for_linux_only() {
    for package in ["papi-sys", "rdma-core-sys", "rocshmem-sys"] {
        let run = for_windows()
            .run(&build_script(package, &[]))
            .fails(&[&format!("{package} is for Linux only")]);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    }
}
