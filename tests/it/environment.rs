//! The caller's environment does not leak in, and text stays text.

use crate::{got, tiny};
use testkit::{Sandbox, require, script};

#[test]
fn a_makefile_sees_only_what_the_policy_keeps() {
    let sandbox = Sandbox::new();
    sandbox.sh("printf '\\tenv >$(PREFIX)/env\\n\\t@echo cargo:rustc-link-lib=evil; echo cargo::warning=evil >&2\\n' >>crate/tiny/Makefile");
    let removed = [
        ("DESTDIR", sandbox.at("x")),
        ("MAKEFLAGS", "n".into()),
        ("PREFIX", sandbox.at("x")),
        ("GIT_DIR", "/x".into()),
        ("CROSS_COMPILE", "".into()),
    ];
    let kept = [
        "CPATH",
        "LIBRARY_PATH",
        "CMAKE_PREFIX_PATH",
        "PKG_CONFIG_PATH",
        "NIX_CFLAGS_COMPILE",
        "NIX_LDFLAGS",
        "LD_LIBRARY_PATH",
        "MINE",
    ];
    let with = removed.iter().fold(
        sandbox.env("SYSFORGE_KEEP_ENV", "MINE"),
        |with, (name, value)| with.env(name, value),
    );
    let run = kept
        .iter()
        .fold(with, |with, name| with.env(name, "/usr/local"))
        .run(&tiny())
        .ok();
    let seen = format!(
        "\n{}",
        std::fs::read_to_string(format!("{}/env", run.meta("root"))).unwrap()
    );
    for name in [
        "DESTDIR",
        "GIT_DIR",
        "CROSS_COMPILE",
        "TARGET",
        "HOST",
        "DEBUG",
        "PROFILE",
        "OUT_DIR",
    ] {
        assert!(!seen.contains(&format!("\n{name}=")), "{name} reached make");
    }
    kept.iter().for_each(|name| {
        assert!(
            seen.contains(&format!("\n{name}=/usr/local\n")),
            "{name} did not reach make"
        )
    });
    assert!(
        !sandbox.path("x").exists() && !run.stdout.contains("evil") && !run.stderr.contains("evil")
    );
}

#[test]
fn make_gets_the_jobserver_and_ninja_gets_a_number() {
    require!("cmake", "ninja");
    let sandbox = Sandbox::new().env("NUM_JOBS", "3");
    sandbox
        .tool(
            "make",
            &format!(
                "echo \"$* [$MAKEFLAGS]\" >>{}; exec /usr/bin/make \"$@\"",
                sandbox.at("make.calls")
            ),
        )
        .spy("ninja");
    sandbox.run(&tiny()).ok();
    let first = sandbox
        .read("make.calls")
        .lines()
        .next()
        .unwrap()
        .to_owned();
    let (arguments, makeflags) = first.rsplit_once('[').unwrap();
    assert!(
        makeflags.contains("--jobserver-auth=") && !arguments.contains(" -j"),
        "{first}"
    );

    sandbox
        .run(&script! { tiny().toolchain(Toolchain::new().jobs(1).opt_level(1)).link()?; })
        .ok();
    assert!(sandbox.read("make.calls").contains(" -j1 []"));

    let cmake = script! { tiny().build_with(CMake::new()).link()?; };
    for (cap, jobs) in [("", "-j 3"), ("2", "-j 2")] {
        sandbox
            .env("SYSFORGE_JOBS", cap)
            .env("SYSFORGE_REBUILD", "all")
            .run(&cmake)
            .ok();
        assert!(
            sandbox.read("ninja.calls").contains(jobs),
            "{}",
            sandbox.read("ninja.calls")
        );
    }
}

#[test]
fn a_distributions_packaging_flags_still_link() {
    require!("clang");
    let sandbox = Sandbox::new()
        .env(
            "CFLAGS",
            "-g -O2 -flto=auto -fno-fat-lto-objects -Wformat -Werror=format-security -DV=2",
        )
        .env("LDFLAGS", "-Wl,-z,relro");
    let run = sandbox.run(&tiny()).ok();
    // rust-lld has no plugin for GCC's bytecode, so the archive itself must define the function.
    assert!(
        sandbox
            .sh(&format!("readelf -sW {}/libtiny.a", run.meta("lib")))
            .contains("tiny_value")
    );
    assert_eq!(
        sandbox
            .env("CC", "clang")
            .env("CFLAGS", "-flto=thin -DV=3")
            .outcome(&tiny()),
        got("built", 3)
    );
}

#[test]
fn a_launcher_is_kept_and_a_cross_prefix_is_applied_once() {
    require!("ccache", "cmake", "aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new();
    sandbox.spy("ccache");
    for recipe in [tiny(), script! { tiny().build_with(CMake::new()).link()?; }] {
        sandbox.sh("rm -f ccache.calls");
        assert_eq!(
            sandbox.env("CC", "ccache gcc").outcome(&recipe),
            got("built", 1)
        );
        assert!(
            sandbox
                .read("ccache.calls")
                .lines()
                .any(|call| call.contains("gcc") && call.contains("tiny.c"))
        );
    }
    sandbox.sh("sed -i '1i override CC := $(CROSS_COMPILE)$(CC)' crate/tiny/Makefile");
    sandbox
        .target(crate::AARCH64)
        .env("CROSS_COMPILE", "aarch64-linux-gnu-")
        .run(&tiny())
        .ok();
}

#[test]
fn awkward_paths_build() {
    require!("cmake", "pkg-config");
    let sandbox = Sandbox::new();
    for odd in ["my [dir] (é) 'x' $y".to_owned(), "long/".repeat(40)] {
        std::fs::create_dir_all(sandbox.path(&odd)).unwrap();
        std::fs::rename(sandbox.path("crate"), sandbox.path(&odd).join("crate")).unwrap();
        let at = |name: &str| sandbox.path(&odd).join(name);
        let with = sandbox
            .env("CARGO_MANIFEST_DIR", at("crate"))
            .env("OUT_DIR", at("out"))
            .env("SYSFORGE_CACHE_DIR", at("store"));
        assert_eq!(
            with.outcome(&script! { tiny().build_with(CMake::new()).link()?; }),
            got("built", 1)
        );
        let run = with.env("TINY_STATIC", "0").run(&tiny()).ok();
        assert_eq!(with.value(&run), 1);
        let through_pc = with
            .env("OUT_DIR", sandbox.path("out"))
            .env("TINY_DIR", run.meta("root"));
        assert_eq!(through_pc.outcome(&tiny()), got("prefix", 1));
        std::fs::rename(at("crate"), sandbox.path("crate")).unwrap();
    }
}

#[test]
fn values_reach_commands_as_text() {
    require!("cmake");
    let sandbox = Sandbox::new();
    let mark = sandbox.at("ran");
    let flags =
        format!("-DV=sizeof(\"$(shell\\x20touch\\x20{mark})`x`;\") -DW=;touch${{IFS}}{mark}");
    let length = format!("$(shell touch {mark})`x`;").len() as i32 + 1;
    for recipe in [tiny(), script! { tiny().build_with(CMake::new()).link()?; }] {
        assert_eq!(sandbox.env("CFLAGS", &flags).outcome(&recipe).1, length);
    }
    let text = format!("a b; touch {mark} $HOME `id` \"q\" ${{prefix}} {{x}}");
    let echo = script! {
        let build = Script::new().run(["sh", "-c", "printf %s \"$1\" >{prefix}/text", "sh", &arg("TEXT")]);
        assert_eq!(Library::new("t", "1").source(Directory::new("tiny")).build_with(build).resolve()?.read("text")?, arg("TEXT"));
    };
    sandbox.env("TEXT", text).run(&echo).ok();
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_line_break_never_becomes_a_directive() {
    let sandbox = Sandbox::new();
    let evil = "x\ncargo::rustc-link-lib=evil";
    let recipe = script! { warn(arg("TEXT")); Library::new("t", arg("TEXT")).source(Directory::new("tiny")).link()?; };
    let run = sandbox
        .env("TEXT", evil)
        .run(&recipe)
        .fails(&["remove the line break"]);
    assert!(run.directives("rustc-link-lib").is_empty());
}
