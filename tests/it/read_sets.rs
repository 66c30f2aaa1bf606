//! Whatever a build read, ran or was built against decides whether its result is reused.

use crate::{got, tiny};
use testkit::{Sandbox, Script, Server, require, script};

const USES_HEADER: &str = "#include <v.h>\nint tiny_value(void) { return V; }\n";

/// `tiny` under the build system in `SYSTEM`, with the crate's `config` directory if `CONFIG` is
/// set.
fn any_system() -> Script {
    script! {
        let build: Build = match arg("SYSTEM").as_str() {
            "cmake" => CMake::new().into(),
            "meson" => Meson::new().into(),
            "cc" => Cc::new().files(["tiny.c"]).collect("tiny.h", "include").into(),
            "script" => Script::new().run(["sh", "-ec", &arg("COMMANDS")]).collect("*.a", "lib").collect("tiny.h", "include").into(),
            _ => Make::new().var("DEFINES", arg("DEFINES")).into(),
        };
        tiny().build_with(build).when(!arg("CONFIG").is_empty(), |tiny| tiny.include_paths([arg("CONFIG")])).link()?;
    }
}

/// Asserts that an edit of `header` builds again, and that both builds stay.
#[track_caller]
fn follows(sandbox: &Sandbox, script: &Script, header: &str) {
    sandbox.sh("rm -rf store");
    for (value, how) in [(2, "built"), (3, "built"), (2, "store")] {
        sandbox
            .write(header, format!("#define V {value}\n"))
            .sh(&format!("touch -d @1 '{header}'"));
        let run = sandbox.run(script).ok();
        assert_eq!(run.meta("obtained"), how);
        assert!(
            run.directives("rerun-if-changed")
                .iter()
                .any(|path| *path == sandbox.at(header))
        );
        if value == 3 {
            assert_eq!(sandbox.value(&run), 3);
        }
    }
}

#[test]
fn a_header_outside_the_source_counts_in_every_build_system() {
    require!("cmake", "ninja", "meson");
    let sandbox = Sandbox::new().env("CONFIG", "config");
    sandbox.write("crate/tiny/tiny.c", USES_HEADER);
    for system in ["make", "cc", "cmake", "meson"] {
        follows(
            &sandbox.env("SYSTEM", system),
            &any_system(),
            "crate/config/v.h",
        );
    }
    follows(
        &sandbox
            .env("SYSTEM", "cmake")
            .env("CMAKE_GENERATOR", "Unix Makefiles"),
        &any_system(),
        "crate/config/v.h",
    );
}

#[test]
fn a_header_counts_however_the_compiler_is_run() {
    require!("clang", "ccache");
    let sandbox = Sandbox::new();
    let sandbox = sandbox.env("C_INCLUDE_PATH", sandbox.path("in c"));
    sandbox
        .write("crate/tiny/tiny.c", USES_HEADER)
        .write("crate/tiny/other.c", "int other;");
    for (name, value) in [
        ("CC", "clang"),
        ("CC", "/usr/bin/gcc"),
        ("CC", "nice gcc"),
        ("DEFINES", "-MMD -MP"),
    ] {
        follows(&sandbox.env(name, value), &any_system(), "in c/v.h");
    }
    // The second time, ccache answers without a compiler.
    for _ in 0..2 {
        follows(
            &sandbox.env("SYSFORGE_LAUNCHER", "ccache"),
            &any_system(),
            "in c/v.h",
        );
    }
    for compile in [
        "\"$CC\" -c tiny.c other.c",
        "gcc -Wp,-MMD,own.d -c tiny.c",
        "cc -S tiny.c; cc -c tiny.s",
        "cc -x c -c - -o tiny.o <tiny.c",
        "echo -c tiny.c >words; cc @words",
    ] {
        let with = sandbox
            .env("SYSTEM", "script")
            .env("COMMANDS", format!("{compile}; ar rcs libtiny.a tiny.o"));
        follows(&with, &any_system(), "in c/v.h");
    }
}

#[test]
fn response_files_wrappers_toolchain_files_and_linked_archives_count() {
    require!("cmake");
    let sandbox = Sandbox::new();
    let toolchain = sandbox
        .env("SYSTEM", "cmake")
        .env("CMAKE_TOOLCHAIN_FILE", sandbox.path("sdk/main.cmake"));
    sandbox.write(
        "sdk/main.cmake",
        "include(${CMAKE_CURRENT_LIST_DIR}/part.cmake)",
    );
    sandbox.write("outer", format!("@{}", sandbox.at("inner")));
    for value in [2, 3] {
        sandbox
            .write("inner", format!("-DEXTRA={value}"))
            .write("sdk/part.cmake", format!("set(V {value})"));
        sandbox.write("crate/tiny/tiny.h", "#ifdef EXTRA\n#define V EXTRA\n#endif");
        let by_file = sandbox.env("DEFINES", format!("@{}", sandbox.at("outer")));
        assert_eq!(by_file.outcome(&any_system()), got("built", value));
        assert_eq!(toolchain.outcome(&any_system()), got("built", value));
        // Asked who it is, this wrapper gives the same answer.
        sandbox.tool(
            "wrapper",
            &format!("case $* in *tiny.c*) set -- -DV={value} \"$@\";; esac; exec cc \"$@\""),
        );
        assert_eq!(
            sandbox.env("CC", "wrapper").outcome(&tiny()),
            got("built", value)
        );
    }
    sandbox.write(
        "crate/tiny/tiny.c",
        "int part(void); int tiny_value(void) { return part(); }",
    );
    let shared = sandbox
        .env("TINY_STATIC", "0")
        .env("LIBRARY_PATH", sandbox.path("parts"));
    sandbox.write("parts/libscript.so", "INPUT(libpart.a)");
    for value in [4, 5] {
        sandbox.archive(
            "parts/libpart.a",
            &[&format!("int part(void) {{ return {value}; }}")],
            "",
        );
        for flags in [
            "-lpart",
            "-Wl,--whole-archive,-lpart,--no-whole-archive",
            "-lscript",
        ] {
            assert_eq!(
                shared.env("LDFLAGS", flags).outcome(&tiny()),
                got("built", value),
                "{flags}"
            );
        }
    }
}

#[test]
fn a_header_counts_under_a_projects_own_launcher() {
    require!("cmake", "ninja");
    let sandbox = Sandbox::new()
        .env("CONFIG", "config")
        .env("SYSTEM", "cmake");
    sandbox.write("crate/tiny/tiny.c", USES_HEADER);
    sandbox.sh("sed -i '/^project/a set(CMAKE_C_COMPILER_LAUNCHER /usr/bin/env)' crate/tiny/CMakeLists.txt");
    for generator in ["Ninja", "Unix Makefiles"] {
        follows(
            &sandbox.env("CMAKE_GENERATOR", generator),
            &any_system(),
            "crate/config/v.h",
        );
    }
}

#[test]
fn a_link_that_leads_outside_only_after_a_rename_counts() {
    let sandbox = Sandbox::new();
    // From `a/b/c/d/e`, the link stays in the workspace. From the source, it reaches the crate's
    // `OUT_DIR`.
    let commands = "mkdir -p a/b/c/d/e; ln -s ../../../../.. a/b/c/d/e/up; mv a/b/c/d/e/up up; cp up/v.h .; make DEFINES=-I.";
    let recipe = script! {
        let build = Script::new().run(["sh", "-ec", &arg("COMMANDS")]).collect("libtiny.a", "lib").collect("tiny.h", "include");
        tiny().build_with(build).link()?;
    };
    sandbox.write("crate/tiny/tiny.c", USES_HEADER);
    for value in [2, 3] {
        sandbox.write("out/v.h", format!("#define V {value}"));
        assert_eq!(
            sandbox.env("COMMANDS", commands).outcome(&recipe),
            got("built", value)
        );
    }
}

#[test]
fn a_moved_link_a_failed_test_and_a_directory_to_come_count() {
    let sandbox = Sandbox::new();
    sandbox
        .write("crate/tiny/tiny.c", USES_HEADER)
        .write("2/v.h", "#define V 2")
        .write("3/v.h", "#define V 3");
    for value in [2, 3] {
        sandbox.sh(&format!("ln -sfn {value} current"));
        assert_eq!(
            sandbox
                .env("C_INCLUDE_PATH", sandbox.path("current"))
                .outcome(&tiny()),
            got("built", value)
        );
    }

    let tested = sandbox
        .env("SYSTEM", "script")
        .env("CPATH", sandbox.path("sdk"));
    let commands = "echo '#include <sdk.h>' >t.c; cc -c t.c && v=5 || v=4; echo \"#define V $v\" >v.h; make DEFINES=-I.";
    for (header, value) in [("#error too old", 4), ("", 5)] {
        sandbox.write("sdk/sdk.h", header);
        assert_eq!(
            tested.env("COMMANDS", commands).outcome(&any_system()),
            got("built", value)
        );
    }

    let searched = sandbox.env(
        "DEFINES",
        format!("-I{} -I{}", sandbox.at("later"), sandbox.at("2")),
    );
    assert_eq!(searched.outcome(&any_system()), got("built", 2));
    assert_eq!(
        searched
            .write("later/v.h", "#define V 6")
            .outcome(&any_system()),
        got("built", 6)
    );
}

#[test]
fn a_file_or_a_directory_that_the_recipe_names_counts() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.c",
        "#include \"v.h\"\n#include \"w.h\"\nint tiny_value(void) { return V + W; }",
    );
    let recipe = script! {
        let copy = Script::new().run(["sh", "-ec", "cp \"$FILE\" \"$DIR\"/* .; make; make install PREFIX={prefix}"]);
        tiny().build_with(copy.env_path("FILE", "v.h").env_path("DIR", "My-Lib")).link()?;
    };
    for (v, w, how) in [
        (1, 10, "built"),
        (2, 10, "built"),
        (2, 20, "built"),
        (1, 10, "store"),
    ] {
        sandbox
            .write("crate/v.h", format!("#define V {v}"))
            .write("crate/My-Lib/w.h", format!("#define W {w}"));
        assert_eq!(sandbox.outcome(&recipe), got(how, v + w));
    }
}

#[test]
fn a_new_header_that_hides_another_and_an_edit_during_the_build_count() {
    let sandbox = Sandbox::new();
    let with = sandbox.env(
        "CPATH",
        format!("{}:{}", sandbox.at("first"), sandbox.at("second")),
    );
    sandbox
        .write("crate/tiny/tiny.c", USES_HEADER)
        .write("second/v.h", "#define V 2")
        .write("first/other.h", "");
    assert_eq!(with.outcome(&tiny()), got("built", 2));
    assert_eq!(
        with.write("first/unread.h", "").outcome(&tiny()),
        got("store", 2)
    );
    assert_eq!(
        with.write("first/v.h", "#define V 3").outcome(&tiny()),
        got("built", 3)
    );

    let edit = format!(
        "grep -q 4 {0} || echo '#define V 4' >{0}",
        sandbox.at("first/v.h")
    );
    sandbox.sh("rm -r store");
    sandbox.tool("make", &format!("/usr/bin/make \"$@\"; {edit}"));
    assert_eq!(
        [with.outcome(&tiny()), with.outcome(&tiny())],
        [got("built", 3), got("built", 4)]
    );
}

/// `tiny` on `middle`, which is installed, on `base`, which is built.
fn chain() -> Script {
    script! {
        let base = Library::new("base", "1").source(Directory::new("base")).libs(["base"]);
        let base = base.build_with(Cc::new().files(["*.c"]).collect("*.h", "include"));
        let middle = Library::new("middle", "1").libs(["middle"]).require_header("middle.h").depends_on(base);
        tiny().depends_on(middle).link()?;
    }
}

#[test]
fn an_installed_dependencys_headers_and_what_is_built_below_it_count() {
    let sandbox = Sandbox::new();
    let with = sandbox
        .env("MIDDLE_DIR", sandbox.path("middle"))
        .env("CPATH", sandbox.path("outside"));
    sandbox.write(
        "crate/tiny/tiny.c",
        "#include <middle.h>\nint tiny_value(void) { return V + BASE + middle(); }",
    );
    sandbox.write(
        "middle/include/middle.h",
        "#include <base.h>\n#include \"v.h\"\nint middle(void);",
    );
    sandbox.archive(
        "middle/lib/libmiddle.a",
        &["int base(void); int middle(void) { return base(); }"],
        "",
    );
    sandbox.write(
        "crate/base/base.c",
        "#include <b.h>\nint base(void) { return B; }",
    );
    for (v, base, b, how) in [
        (1, 10, 100, "built"),
        (2, 10, 100, "built"),
        (2, 20, 100, "built"),
        (2, 20, 200, "built"),
        (1, 10, 100, "store"),
    ] {
        sandbox
            .write("middle/include/v.h", format!("#define V {v}"))
            .write("outside/b.h", format!("#define B {b}"));
        sandbox.write("crate/base/base.h", format!("#define BASE {base}"));
        assert_eq!(with.outcome(&chain()), got(how, v + base + b));
    }
    // Its dependency is built again to the same bytes, so `tiny` needs no make.
    sandbox.sh("rm -r store/v3/builds/base-*");
    assert_eq!(
        with.with_only(&["cc", "ar", "as", "ld"]).outcome(&chain()),
        got("store", 111)
    );
}

#[test]
fn machines_with_other_paths_times_and_build_tools_share_a_build() {
    require!("cmake", "ninja");
    let first = Sandbox::new();
    let machine = |sandbox: &Sandbox, system: &str| {
        sandbox.write(
            "crate/tiny/tiny.c",
            "#include <v.h>\n#include <w.h>\n#include <stdio.h>\nint tiny_value(void) { return V + W; }",
        );
        sandbox
            .write("crate/config/v.h", "#define V 2")
            .write("sdk/w.h", "#define W 10");
        let with = sandbox
            .env("SYSTEM", system)
            .env("CONFIG", "config")
            .env("CPATH", sandbox.path("sdk"));
        with.env("SYSFORGE_CACHE_DIR", first.path("store"))
    };
    for system in ["make", "cmake"] {
        assert_eq!(
            machine(&first, system).outcome(&any_system()),
            got("built", 12)
        );
        let second = machine(&Sandbox::new(), system);
        assert_eq!(
            second.with_only(&["cc"]).outcome(&any_system()),
            got("store", 12)
        );
        assert_eq!(
            second
                .write("crate/config/v.h", "#define V 3")
                .outcome(&any_system()),
            got("built", 13)
        );
    }
    let read = first.sh("cat store/v3/builds/*/read.txt");
    assert!(
        read.contains("/usr/include/stdio.h") && !read.contains("cmake"),
        "{read}"
    );
}

#[test]
fn a_build_that_depends_on_a_path_stays_with_that_path() {
    require!("cmake");
    let sandbox = Sandbox::new();
    let at = |dir: &str| sandbox.env("CARGO_MANIFEST_DIR", sandbox.path(dir));
    sandbox.write("crate/tiny/tiny.c", USES_HEADER);
    sandbox
        .write(
            "crate/config/v.h",
            "#define V 2\nconst char *place = __FILE__;",
        )
        .sh("mkdir a b; cp -r crate a; cp -r crate b");
    for dir in ["a/crate", "b/crate"] {
        assert_eq!(
            at(dir).env("CONFIG", "config").outcome(&any_system()),
            got("built", 2)
        );
    }
    // CMake resolves the `..`, which hides that the header belongs to the checkout.
    let recipe = script! { tiny().build_with(CMake::new().define_path("CMAKE_C_STANDARD_INCLUDE_DIRECTORIES", "../common")).link()?; };
    for (dir, value) in [("a", 3), ("b", 4)] {
        sandbox.write(&format!("{dir}/common/v.h"), format!("#define V {value}"));
        assert_eq!(
            at(&format!("{dir}/crate")).outcome(&recipe),
            got("built", value)
        );
    }
}

#[test]
fn installed_text_names_the_real_compiler() {
    let sandbox = Sandbox::new().env("SYSTEM", "script");
    let with = sandbox.env("COMMANDS", "make; echo \"$CC\" >tiny.h");
    for compiler in ["gcc", "/usr/bin/gcc", "nice gcc"] {
        let run = with
            .env("SYSFORGE_REBUILD", "tiny")
            .env("CC", compiler)
            .run(&any_system())
            .ok();
        assert_eq!(
            sandbox.sh(&format!("cat {}/tiny.h", run.meta("include"))),
            compiler
        );
    }
}

#[test]
fn what_an_earlier_make_left_in_the_source_is_made_again() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.c",
        "#include \"v.h\"\nint tiny_value(void) { return V + MORE; }",
    );
    sandbox
        .write("crate/tiny/v.in", "#define V 2")
        .write("crate/tiny/tiny.h", "");
    sandbox.sh(
        "cd crate/tiny; printf 'tiny.o: v.h\\nv.h: v.in\\n\\tcp v.in v.h\\n' >>Makefile; make CC='cc -fPIC -DMORE=100'",
    );
    let with = sandbox.env("CFLAGS", "-DMORE=10");
    assert_eq!(with.outcome(&tiny()), got("built", 12));
    assert_eq!(
        with.write("crate/tiny/v.in", "#define V 3")
            .outcome(&tiny()),
        got("built", 13)
    );
}

#[test]
fn a_projects_own_download_is_stopped_and_can_be_pinned() {
    require!("cmake", "git");
    let sandbox = Sandbox::new();
    sandbox
        .write("crate/tiny/tiny.c", USES_HEADER)
        .write("crate/part/v.h", "#define V 7")
        .sh("tar -czf part.tgz -C crate part");
    let server = Server::serving(std::fs::read(sandbox.path("part.tgz")).unwrap());
    let recipe = script! {
        let part = Library::new("part", "1").source(Directory::new("part"));
        let pinned = tiny().depends_on(part).build_with(CMake::new().define("FETCHCONTENT_SOURCE_DIR_PART", "{prefix:part}"));
        if arg("PINNED") == "1" { pinned } else { tiny().build_with(CMake::new()) }.link()?;
    };
    let project = sandbox.read("crate/tiny/CMakeLists.txt");
    for origin in [
        format!("URL {}/part.tgz", server.url),
        format!("GIT_REPOSITORY {}/part", server.url.replace("http", "git")),
    ] {
        let fetch = format!(
            "include(FetchContent)\nFetchContent_Declare(part {origin})\nFetchContent_MakeAvailable(part)"
        );
        let include = "target_include_directories(tiny PRIVATE ${part_SOURCE_DIR})";
        sandbox.write(
            "crate/tiny/CMakeLists.txt",
            format!("{project}\n{fetch}\n{include}"),
        );
        sandbox.run(&recipe).fails(&[
            server.url.trim_start_matches("http://"),
            "FETCHCONTENT_SOURCE_DIR_NAME",
        ]);
        let unwatched = sandbox.refusing("ptrace").env("SYSFORGE_OFFLINE", "1");
        unwatched
            .run(&recipe)
            .fails(&["SYSFORGE_OFFLINE", "FETCHCONTENT_SOURCE_DIR_NAME"]);
    }
    assert_eq!(sandbox.env("PINNED", "1").outcome(&recipe), got("built", 7));
    assert!(server.requests().is_empty());
}
