//! A build script's `main` runs once, from any number of threads, and loses none of its output.

use crate::AARCH64;
use testkit::{Sandbox, require, script};

#[test]
fn threads_that_link_share_one_build_of_a_dependency_and_lose_nothing() {
    let sandbox = Sandbox::new();
    for (name, code) in [
        ("base", "int base(void) { return 10; }"),
        ("a", "int base(void); int a(void) { return base() + 1; }"),
        ("b", "int base(void); int b(void) { return base() + 2; }"),
        ("d", "int base(void); int d(void) { return base() + 3; }"),
    ] {
        sandbox.write(&format!("crate/{name}/{name}.c"), code);
    }
    let recipe = script! {
        let library = |name: &str| {
            let build = Cc::new().files(["*.c"]);
            Library::new(name, "1").source(Directory::new(name)).build_with(build).libs([name])
        };
        std::thread::scope(|scope| {
            for name in ["a", "b", "d"] {
                scope.spawn(move || {
                    let linked = library(name).depends_on(library("base")).link().unwrap();
                    println!("cargo::rustc-cfg={name}_{}", linked.dependency("base").unwrap().obtained());
                });
            }
        });
    };
    let program =
        "unsafe extern \"C\" { safe fn a() -> i32; safe fn b() -> i32; safe fn d() -> i32; }
        fn main() { print!(\"{} {} {}\", a(), b(), d()) }";
    for obtained in ["built", "store", "store", "store"] {
        let run = sandbox.run(&recipe).ok();
        let mut printed = run.directives("rustc-cfg");
        printed.sort_unstable();
        assert_eq!(
            printed,
            ["a", "b", "d"].map(|name| format!("{name}_{obtained}"))
        );
        assert_eq!(run.directives("rustc-link-search").len(), 4);
        assert_eq!(sandbox.rust(&run, program), "11 12 13");
    }
}

#[test]
fn the_cmake_and_autotools_crates_neither_add_to_the_output_nor_take_from_it() {
    require!("cmake", "aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new().target(AARCH64);
    sandbox.write(
        "crate/tiny/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.15)\nproject(tiny C)\nadd_library(tiny tiny.c)
        if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)\ninstall(TARGETS tiny)\nendif()",
    );
    sandbox.write(
        "crate/tiny/configure",
        "#!/bin/sh\nfor word; do case $word in --prefix=*) p=${word#*=} ;; --host=aarch64-linux-gnu) ok=1 ;; esac; done
        [ $ok ] && echo \"override PREFIX = \\$(DESTDIR)$p\" >>Makefile",
    );
    let recipe = script! {
        use std::sync::atomic::{AtomicBool, Ordering};
        let build: Build = if arg("SYSTEM") == "cmake" { CMake::new().into() } else { Autotools::new().in_source().into() };
        let recipe = Library::new("tiny", "1").source(Directory::new("tiny")).build_with(build).libs(["tiny"]);
        if arg("LOCKED") == "1" {
            let _lock = std::io::stdout().lock();
            return recipe.resolve().map(drop);
        }
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for line in 0.. {
                    println!("{line}");
                    if is_done.load(Ordering::Relaxed) { break }
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
            });
            let resolved = recipe.resolve();
            is_done.store(true, Ordering::Relaxed);
            resolved
        })?;
    };
    for system in ["cmake", "autotools"] {
        let sandbox = sandbox.env("SYSTEM", system).env("SYSFORGE_REBUILD", "all");
        let run = sandbox.run(&recipe).ok();
        let is_ours = |line: &&str| {
            line.is_empty() || line.starts_with("cargo::rerun-if") || line.starts_with("sysforge: ")
        };
        for (number, line) in run.stdout.lines().filter(|line| !is_ours(line)).enumerate() {
            assert_eq!(line, number.to_string());
        }
        assert_eq!(run.stderr, "");
        sandbox
            .env("LOCKED", "1")
            .under(&["timeout", "120"])
            .run(&recipe)
            .ok();
    }
}
