//! `vendored` and `static` reach a library's dependencies, and a program gets one copy of each.

use crate::AARCH64;
use std::process::Command;
use testkit::{Run, Sandbox, Script, require, script};

const PROGRAM: &str =
    "unsafe extern \"C\" { safe fn top() -> i32; } fn main() { print!(\"{}\", top()) }";

/// `top` uses `tiny`, in the way that `TINY` says. It returns 100 times the number in the header
/// that it was compiled against, plus what the linked `tiny` returns.
fn top(sandbox: &Sandbox) -> Script {
    let code = "#include <tiny.h>\n#ifndef COPY\n#define COPY 0\n#endif\n\
                int top(void) { return 100 * COPY + tiny_value(); }";
    sandbox.write("crate/top/top.c", code);
    script! {
        let installed = Library::new("tiny", "1.0").pkg_config("tiny").libs(["tiny"]);
        let dependency = match arg("TINY").as_str() {
            "installed" => installed,
            "exempt" => installed.allow_shared(),
            "crate" => Library::from_crate("tiny"),
            _ => tiny(),
        };
        if arg("TINY") == "earlier" {
            tiny().resolve()?;
        }
        let top = Library::new("top", "1").pkg_config("top").source(Directory::new("top")).libs(["top"]);
        let top = top.build_with(Cc::new().files(["top.c"])).depends_on(dependency.clone()).follow_features();
        link_all([dependency, top])?;
    }
}

/// A machine with only a shared `tiny`, which returns 2.
fn with_shared_tiny() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.pc_file(
        "system",
        "tiny",
        "Cflags: -I${prefix}/include\nLibs: -L${prefix}/lib -ltiny",
    );
    sandbox.sh("printf '#define COPY 2\\nint tiny_value(void);' >system/include/tiny.h
        echo 'int tiny_value(void) { return 2; }' | cc -shared -fPIC -xc - -o system/lib/libtiny.so");
    sandbox.env("PKG_CONFIG_PATH", sandbox.path("system/lib/pkgconfig"))
}

fn with_feature(sandbox: &Sandbox, name: &str) -> Sandbox {
    sandbox.env(&format!("CARGO_FEATURE_{name}"), "1")
}

#[test]
fn each_feature_reaches_a_dependency_unless_the_user_makes_an_exception() {
    require!("pkg-config");
    let sandbox = with_shared_tiny();
    let recipe = top(&sandbox);
    let value = |with: &Sandbox| with.rust(&with.run(&recipe).ok(), PROGRAM);
    assert_eq!(value(&sandbox), "202");
    for (feature, exception, setting) in [
        ("VENDORED", "SYSFORGE_TINY_USE", "system"),
        ("VENDORED", "TINY_DIR", &sandbox.at("system")),
        ("STATIC", "TINY_STATIC", "0"),
    ] {
        let with = with_feature(&sandbox, feature);
        assert_eq!(value(&with), "1", "{feature}");
        assert_eq!(value(&with.env(exception, setting)), "202", "{exception}");
    }
}

#[test]
fn a_dependency_that_cannot_follow_is_named() {
    require!("pkg-config");
    let sandbox = with_shared_tiny();
    let recipe = top(&sandbox);
    let is_static = with_feature(&sandbox, "STATIC");
    let vendored = with_feature(&sandbox, "VENDORED");
    let run = is_static.env("TINY", "installed").run(&recipe);
    run.fails(&["cannot find or build tiny", "as top is. TINY_STATIC=0"]);
    is_static.env("TINY", "exempt").run(&recipe).ok();
    vendored.env("TINY", "installed").run(&recipe).ok();
    for (way, cause) in [("earlier", "an earlier call"), ("crate", "links `tiny`")] {
        let run = is_static.env("TINY", way).run(&recipe);
        run.fails(&["its dependency tiny", cause, "TINY_STATIC=0"]);
        let run = vendored.env("TINY", way).run(&recipe);
        run.fails(&["its dependency tiny", cause, "SYSFORGE_TINY_USE=system"]);
    }
}

#[test]
fn static_reaches_a_library_that_only_a_pc_file_names() {
    require!("pkg-config");
    let sandbox = with_shared_tiny();
    let code = "int tiny_value(void); int top(void) { return tiny_value(); }";
    sandbox.archive("system/lib/libtop.a", &[code], "-fPIC");
    sandbox.pc_file(
        "system",
        "top",
        "Libs: -L${prefix}/lib -ltop\nLibs.private: -ltiny -lm",
    );
    let recipe = script! { Library::new("top", "1").pkg_config("top").libs(["top"]).require_static(true).link()?; };
    sandbox
        .run(&recipe)
        .fails(&["uses the library tiny", "TINY_STATIC=0"]);
    let exempt = sandbox.env("TINY_STATIC", "0");
    assert_eq!(exempt.rust(&exempt.run(&recipe).ok(), PROGRAM), "2");
    sandbox.archive(
        "system/lib/libtiny.a",
        &["int tiny_value(void) { return 3; }"],
        "-fPIC",
    );
    assert_eq!(sandbox.rust(&sandbox.run(&recipe).ok(), PROGRAM), "3");
}

#[test]
fn code_is_compiled_against_the_copy_that_is_linked() {
    require!("pkg-config");
    let sandbox = with_shared_tiny();
    let recipe = top(&sandbox);
    let shadowed = sandbox.env("CFLAGS", format!("-I{}", sandbox.at("system/include")));
    let vendored = with_feature(&shadowed, "VENDORED");
    assert_eq!(vendored.rust(&vendored.run(&recipe).ok(), PROGRAM), "1");

    // The system's `top` was compiled against the system's `tiny`.
    let code = "int tiny_value(void); int top(void) { return 200 + tiny_value(); }";
    sandbox.archive("system/lib/libtop.a", &[code], "-fPIC");
    sandbox.pc_file(
        "system",
        "top",
        "Libs: -L${prefix}/lib -ltop\nRequires.private: tiny",
    );
    assert_eq!(sandbox.run(&recipe).ok().meta("top_obtained"), "system");
    let own_tiny = sandbox.env("SYSFORGE_TINY_USE", "source");
    assert_eq!(own_tiny.rust(&own_tiny.run(&recipe).ok(), PROGRAM), "1");

    let root = sandbox.install_tiny("other", 5, "");
    let from_crate = shadowed.env("TINY", "crate").env("DEP_TINY_ROOT", &root);
    let mut run = from_crate.run(&recipe).ok();
    run.stdout +=
        &format!("cargo::rustc-link-search={root}/lib\ncargo::rustc-link-lib=static=tiny\n");
    assert_eq!(from_crate.rust(&run, PROGRAM), "5");
}

#[test]
fn a_crates_library_gets_a_pc_file_and_the_systems_is_not_linked_beside_it() {
    require!("pkg-config");
    let sandbox = with_shared_tiny();
    let root = sandbox.install_tiny("other", 5, "");
    sandbox.sh("rm -r other/lib/pkgconfig; mkdir crate/top");
    let pc = "Name: top\nDescription:\nVersion: 1\nRequires.private: tiny\nLibs: -ltop\n";
    sandbox.write("crate/top/top.pc", pc);
    let recipe = script! {
        let commands = "echo \"int top = $(pkg-config --modversion tiny);\" >top.c; $CC -c top.c; $AR rc libtop.a top.o; pkg-config --libs tiny >asked";
        let build = Script::new().run(["sh", "-ec", commands]).collect("libtop.a", "lib");
        let build = build.collect("{source}/top.pc", "lib/pkgconfig").collect("asked", "share");
        let dependency = Library::from_crate("other").pkg_config("tiny").libs(["tiny"]);
        Library::new("top", "1").pkg_config("top").source(Directory::new("top")).build_with(build).libs(["top"]).depends_on(dependency).link()?;
    };
    let run = sandbox.env("DEP_OTHER_ROOT", root).run(&recipe).ok();
    assert_eq!(run.directives("rustc-link-lib"), ["static=top"]);
    let asked = sandbox.sh(&format!("cat {}/share/asked", run.meta("root")));
    assert!(asked.ends_with("/other/lib -ltiny"), "{asked}");
    assert_eq!(run.meta("provides"), "top top tiny tiny");
}

#[test]
fn the_include_key_is_one_directory_with_the_dependencies_headers() {
    require!("pkg-config");
    let sandbox = Sandbox::new();
    let flags = "Cflags: -I${prefix}/include/v2 -I/usr/include";
    sandbox.pc_file("system", "top", flags);
    sandbox
        .write(
            "system/include/top/a.h",
            "#include <top/b.h>\n#include <tiny.h>\nint a = B;",
        )
        .write("system/include/v2/top/a.h", "#error shadowed")
        .write("system/include/v2/top/b.h", "#define B 1");
    let recipe = script! { Library::new("top", "1").pkg_config("top").depends_on(tiny()).link()?; };
    let with = sandbox.env("PKG_CONFIG_PATH", sandbox.path("system/lib/pkgconfig"));
    let run = with.run(&recipe).ok();
    let include = run.meta("include");
    sandbox.sh(&format!(
        "echo '#include <top/a.h>' | cc -I{include} -fsyntax-only -xc -"
    ));
    let dirs = Vec::from_iter(run.meta("all_include").split(':'));
    assert!(
        dirs.len() == 3 && !dirs.contains(&"/usr/include"),
        "{dirs:?}"
    );
}

/// Links a program with two -sys crates, whose builds of `tiny` have these definitions.
fn link_two_crates(sandbox: &Sandbox, defines: [&str; 2], linker: &str) -> Run {
    let recipe = script! { tiny().build_with(Make::new().var("DEFINES", arg("DEFINES"))).link()?; };
    let rustc = || {
        let mut rustc = Command::new("rustc");
        rustc.current_dir(sandbox.path("")).arg("--edition=2024");
        rustc
    };
    for (name, defines) in ["a", "b"].into_iter().zip(defines) {
        let own = sandbox.env("OUT_DIR", sandbox.path(name));
        let run = own.env("DEFINES", defines).run(&recipe).ok();
        let file = format!("{name}.rs");
        sandbox.write(
            &file,
            "unsafe extern \"C\" { pub safe fn tiny_value() -> i32; }",
        );
        Run::of(
            rustc()
                .args(["--crate-type=rlib", &file])
                .args(run.rustc_flags()),
        )
        .ok();
    }
    sandbox.write(
        "main.rs",
        "fn main() { print!(\"{}\", a::tiny_value() + b::tiny_value()) }",
    );
    let crates = ["--extern=a=liba.rlib", "--extern=b=libb.rlib", "main.rs"];
    Run::of(
        rustc()
            .args(crates)
            .arg(format!("-Clink-arg=-fuse-ld={linker}")),
    )
}

#[test]
fn two_crates_link_only_if_they_have_the_same_build_of_a_library() {
    let sandbox = Sandbox::new();
    for linker in ["bfd", "lld"] {
        link_two_crates(&sandbox, ["-DV=3", "-DV=3 -DUNUSED"], linker).ok();
        assert_eq!(
            sandbox.sh("./main; readelf -lW main | grep -o 'STACK.*RW '| wc -l"),
            "61"
        );
        let run = link_two_crates(&sandbox, ["-DV=3", "-DV=4"], linker);
        run.fails(&["two_crates_link_different_builds_of_tiny"]);
    }
}

#[test]
fn the_marker_has_the_class_and_byte_order_of_the_library() {
    require!("aarch64-linux-gnu-gcc");
    let recipe = script! { Library::new("tiny", "1").source(Directory::new("made")).libs(["tiny"]).link()?; };
    for (target, compiler, linker) in [
        ("i686-unknown-linux-gnu", "cc -m32", "ld -melf_i386"),
        (AARCH64, "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-ld"),
        (
            "aarch64_be-unknown-linux-gnu",
            "aarch64-linux-gnu-gcc -mbig-endian",
            "aarch64-linux-gnu-ld -EB",
        ),
    ] {
        let sandbox = Sandbox::new().target(target);
        sandbox.sh(&format!(
            "mkdir -p crate/made/lib; echo 'int v;' | {compiler} -c -xc - -o v.o
            ar rc crate/made/lib/libtiny.a v.o"
        ));
        sandbox.run(&recipe).ok();
        let marker = sandbox.sh("find out -type f -name '*-only-copy.a'");
        let link = format!("{linker} -r --whole-archive {marker} {marker} -o both.o");
        let symbols = sandbox.sh(&format!("{link} --fatal-warnings; readelf -sW both.o"));
        assert_eq!(symbols.matches("two_crates_link").count(), 1, "{target}");
    }
}
