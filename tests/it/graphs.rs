//! Libraries that depend on each other.

use crate::{got, tiny};
use testkit::{Sandbox, Script, require, script};

const PROGRAM: &str = "unsafe extern \"C\" { safe fn left() -> i32; safe fn right() -> i32; } fn main() { print!(\"{} {}\", left(), right()) }";

/// `left` finds `tiny` through CMake, and `right` through pkg-config and a placeholder.
fn diamond(sandbox: &Sandbox) -> Script {
    let user = |name: &str, factor: i32| {
        format!("#include <tiny.h>\nint {name}(void) {{ return {factor} * tiny_value(); }}")
    };
    sandbox
        .write("crate/left/left.c", user("left", 10))
        .write("crate/right/right.c", user("right", 100));
    sandbox.write("crate/left/CMakeLists.txt", "cmake_minimum_required(VERSION 3.15)\nproject(left C)\nfind_library(TINY tiny REQUIRED)\nadd_library(left left.c)\ninstall(TARGETS left)");
    sandbox.write("crate/right/Makefile", "all:\n\tpkg-config --exists tiny\n\ttest -f $(TINY)/include/tiny.h\n\techo $(TINY) >uses\n\t$(CC) -c right.c\n\t$(AR) rcs libright.a right.o\n");
    script! {
        let base = || if arg("DEP_TINY_ROOT").is_empty() { tiny() } else { Library::from_crate("tiny") };
        let user = |name: &str| Library::new(name, "1").source(Directory::new(name)).libs([name]).depends_on(base());
        let make = Make::new().var("TINY", "{prefix:tiny}").build_target("all").collect("*.a", "lib").collect("uses", "share");
        link_all([base(), user("left").build_with(CMake::new()), user("right").build_with(make)])?;
    }
}

#[test]
fn a_shared_dependency_is_built_once_and_linked_last() {
    require!("cmake", "pkg-config");
    let sandbox = Sandbox::new();
    let recipe = diamond(&sandbox);
    let odd = sandbox.env("OUT_DIR", sandbox.path("out dir"));
    let run = odd.run(&recipe).ok();
    assert_eq!(
        run.directives("rustc-link-lib"),
        ["static=left", "static=right", "static=tiny"]
    );
    assert_eq!(
        (odd.rust(&run, PROGRAM), sandbox.stored("builds").len()),
        ("10 100".into(), 3)
    );

    let run = sandbox.run(&recipe).ok();
    assert_eq!(run.meta("right_obtained"), "store");
    assert_eq!(
        sandbox.sh(&format!("cat {}/share/uses", run.meta("right_root"))),
        run.meta("tiny_root")
    );

    sandbox.sh(
        "echo '#define tiny_value() 3' >crate/tiny/tiny.h; echo 'int unused;' >crate/tiny/tiny.c",
    );
    assert_eq!(sandbox.rust(&sandbox.run(&recipe).ok(), PROGRAM), "30 300");
}

#[test]
fn an_installed_dependency_is_used_and_keyed_by_content() {
    require!("cmake", "pkg-config");
    let sandbox = Sandbox::new();
    let recipe = diamond(&sandbox);
    for value in [2, 3] {
        let run = sandbox
            .env("TINY_DIR", sandbox.install_tiny("prefix", value, ""))
            .run(&recipe)
            .ok();
        assert_eq!(
            (run.meta("left_obtained"), sandbox.rust(&run, PROGRAM)),
            ("built", format!("{value}0 {value}00"))
        );
    }
}

#[test]
fn another_crates_library_enters_the_key_by_content_not_path() {
    require!("cmake", "pkg-config");
    let sandbox = Sandbox::new();
    let recipe = diamond(&sandbox);
    let from_crate = |dir: &str, value: u32| {
        let root = sandbox.install_tiny(dir, value, &format!("LIBDIR=$PWD/{dir}/build"));
        let run = sandbox
            .env("DEP_TINY_ROOT", &root)
            .env("DEP_TINY_INCLUDE", format!("/nowhere,{root}/include"))
            .run(&recipe)
            .ok();
        assert_eq!(
            run.directives("rustc-link-lib"),
            ["static=left", "static=right"]
        );
        run.meta("right_obtained").to_owned()
    };
    assert_eq!(
        [
            from_crate("first", 2),
            from_crate("moved", 2),
            from_crate("first", 3)
        ],
        ["built", "store", "built"]
    );
}

#[test]
fn two_recipes_under_one_name_show_their_difference() {
    let recipe = script! {
        let user = |name: &str, defines: &str| Library::new(name, "1").depends_on(tiny().build_with(Make::new().var("DEFINES", defines)));
        link_all([user("a", "-DV=1"), user("b", "-DV=2")])?;
    };
    Sandbox::new().run(&recipe).fails(&[
        "two different recipes are named tiny",
        "- \"-DV=1\"",
        "+ \"-DV=2\"",
    ]);
}

/// A shell command that waits until a file has content, and fails after a minute. It opens the file
/// for writing first, because a build is not stored if a file that it only reads changes meanwhile.
fn wait_for(file: &str) -> String {
    format!(": >>{file}; timeout 60 sh -c 'until test -s {file}; do sleep 0.05; done'")
}

/// Libraries `a`, `b` and `c` that run the shell commands in `A`, `B` and `C`. `c` needs `b`.
fn three_commands() -> Script {
    script! {
        let library = |name: &str| {
            let build = Script::new().run(["sh", "-ec", &arg(&name.to_uppercase())]).collect("tiny.h", "include");
            Library::new(name, "1").source(Directory::new("tiny")).build_with(build)
        };
        resolve_all([library("a"), library("c").depends_on(library("b"))])?;
    }
}

#[test]
fn independent_libraries_build_side_by_side_within_the_job_limit() {
    let sandbox = Sandbox::new();
    let meet = |own: &str, other: &str| {
        format!(
            "echo >>{}; {}",
            sandbox.at(own),
            wait_for(&sandbox.at(other))
        )
    };
    sandbox
        .env("A", meet("a", "b"))
        .env("B", meet("b", "a"))
        .run(&three_commands())
        .ok();
    let alone = format!("mkdir {0}; sleep 0.3; rmdir {0}", sandbox.at("busy"));
    sandbox
        .env("NUM_JOBS", "1")
        .env("A", &alone)
        .env("B", &alone)
        .run(&three_commands())
        .ok();
    assert_eq!(sandbox.stored("builds").len(), 6);
}

#[test]
fn one_failure_stops_new_work_and_keeps_what_finished() {
    let sandbox = Sandbox::new();
    let failing = format!(
        "{}; echo 'error: a broke'; echo >>{}; exit 1",
        wait_for(&sandbox.at("b")),
        sandbox.at("failed")
    );
    let outlasting = format!(
        "echo >>{}; {}; sleep 2",
        sandbox.at("b"),
        wait_for(&sandbox.at("failed"))
    );
    let with = sandbox
        .env("A", failing)
        .env("B", outlasting)
        .env("C", format!("touch {}", sandbox.at("c")));
    with.run(&three_commands())
        .fails(&["cannot find or build a", "a broke"]);
    assert_eq!(
        sandbox.sh("test ! -e c; ls store/v3/builds | cut -d- -f1"),
        "b"
    );
}

#[test]
fn a_library_resolved_twice_is_obtained_once() {
    let sandbox = Sandbox::new().env("SYSFORGE_REBUILD", "all");
    sandbox.spy("make");
    assert_eq!(
        sandbox.outcome(&script! { tiny().resolve()?; tiny().link()?; }),
        got("built", 1)
    );
    let calls = sandbox.read("make.calls").lines().count();
    sandbox.run(&tiny()).ok();
    assert_eq!(sandbox.read("make.calls").lines().count(), 2 * calls);
}

#[test]
fn another_crates_library_is_checked_too() {
    let sandbox = Sandbox::new();
    let recipe = script! { Library::from_crate("tiny").require_version(">= 2").require_symbol(arg("SYMBOL")).resolve()?; };
    let with = sandbox
        .env("DEP_TINY_ROOT", sandbox.install_tiny("other", 1, ""))
        .env("DEP_TINY_VERSION", "1.0");
    with.env("SYMBOL", "nope")
        .run(&recipe)
        .fails(&["links `tiny`", "does not define `nope`"]);
    with.env("SYMBOL", "tiny_value")
        .run(&recipe)
        .fails(&["version 1.0, and >= 2"]);
}
