//! The obvious recipe is right, or its error gives the fix.

use crate::{got, tiny};
use testkit::{Sandbox, Script, require, script};

fn with_cmake() -> Script {
    script! {
        let build = CMake::new()
            .when(arg("TESTS") == "1", |build| build.switch("BUILD_TESTING", true))
            .when(arg("SWITCHES") == "1", |build| build.static_switch("TINY_STATIC_LIB").shared_switch("TINY_SHARED"));
        let recipe = Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(build);
        recipe.libs(arg("LIBS").split_whitespace()).link()?;
    }
}

fn cmake_project(body: &str) -> Sandbox {
    let sandbox = Sandbox::new().env("LIBS", "tiny");
    sandbox.write(
        "crate/tiny/CMakeLists.txt",
        format!("cmake_minimum_required(VERSION 3.15)\nproject(tiny C)\n{body}"),
    );
    sandbox
}

#[test]
fn an_archive_with_a_suffix_is_found_beside_the_shared_library() {
    require!("cmake");
    let sandbox = cmake_project(
        "add_library(tiny SHARED tiny.c)\nadd_library(tiny_a STATIC tiny.c)\ninstall(TARGETS tiny tiny_a DESTINATION lib)",
    );
    let run = sandbox.run(&with_cmake()).ok();
    assert_eq!(
        (
            run.meta("static"),
            sandbox.value(&run),
            run.warnings().as_str()
        ),
        ("1", 1, "")
    );

    let unnamed = sandbox.env("LIBS", "").run(&with_cmake()).ok();
    assert!(
        unnamed.warnings().contains(r#"`.libs(["tiny"])`"#),
        "{}",
        unnamed.warnings()
    );
    sandbox
        .env("LIBS", "tinny")
        .run(&with_cmake())
        .fails(&["no libtinny.a", r#"`.libs(["tiny"])`"#]);
}

#[test]
fn archives_only_leaves_the_shared_twin_and_the_programs_unbuilt() {
    require!("cmake");
    let sandbox = cmake_project(
        "add_library(tiny SHARED tiny.c)\nadd_library(tiny_a STATIC tiny.c)\nadd_executable(tool tool.c)\ntarget_link_libraries(tool tiny)
        set_target_properties(tiny PROPERTIES VERSION 1.2 SOVERSION 1)\ninstall(TARGETS tiny tiny_a tool)\ninstall(FILES tiny.h TYPE INCLUDE)",
    );
    sandbox.write("crate/tiny/tool.c", "int main(void) { return 0; }");
    let recipe = script! {
        Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(CMake::new().archives_only()).libs(["tiny"]).link()?;
    };
    let installed = |run: &testkit::Run| {
        sandbox.sh(&format!(
            "cd '{}'; echo bin/* include/* lib/*",
            run.meta("root")
        ))
    };
    let run = sandbox.run(&recipe).ok();
    assert_eq!(
        (installed(&run).as_str(), sandbox.value(&run)),
        ("bin/* include/tiny.h lib/libtiny_a.a", 1)
    );
    let dynamic = sandbox.env("TINY_STATIC", "0").run(&recipe).ok();
    assert!(installed(&dynamic).starts_with("bin/tool include/tiny.h lib/libtiny.so"));
}

#[test]
fn a_library_has_other_names_elsewhere_and_so_has_what_its_pc_file_lists() {
    let sandbox = Sandbox::new();
    sandbox.archive(
        "system/lib/libtiny5.4.a",
        &["int tiny_value(void) { return 54; }"],
        "",
    );
    let renamed = script! {
        Library::new("tiny", "1.0").search_prefix(arg("PREFIX")).libs([Lib::new("tiny").also_named("tiny5.4")]).link()?;
    };
    assert_eq!(
        sandbox
            .env("PREFIX", sandbox.path("system"))
            .outcome(&renamed),
        got("system", 54)
    );

    let install = "install:\n\techo 'int part(void) { return 7; }' >part.c; $(CC) -c part.c; $(CC) -c '-DV=({ int part(void); part(); })' tiny.c
\tmkdir -p $(PREFIX)/lib/pkgconfig $(PREFIX)/include; cp tiny.h $(PREFIX)/include; $(CC) -shared -o $(PREFIX)/lib/libpart.so part.o
\tar rcs $(PREFIX)/lib/libtiny-static.a tiny.o; ar rcs $(PREFIX)/lib/libpart-static.a part.o
\techo 'Libs: -ltiny -lpart' >$(PREFIX)/lib/pkgconfig/tiny.pc\n";
    sandbox.write("crate/tiny/Makefile", format!("all:\n{install}"));
    let run = sandbox
        .run(&script! { tiny().pkg_config("tiny").prefer_source(true).link()?; })
        .ok();
    assert_eq!(sandbox.value(&run), 7);
    assert!(
        run.directives("rustc-link-lib")
            .iter()
            .all(|lib| lib.starts_with("static")),
        "{}",
        run.stdout
    );
}

#[test]
fn a_build_that_is_only_shared_names_the_projects_switch() {
    require!("cmake");
    let sandbox = cmake_project(
        "option(TINY_STATIC_LIB \"\" OFF)\noption(TINY_SHARED \"\" ON)
        if(TINY_SHARED)\nadd_library(tiny SHARED tiny.c)\nelseif(TINY_STATIC_LIB)\nadd_library(tiny STATIC tiny.c)\nendif()
        install(TARGETS tiny DESTINATION lib)",
    );
    let fix = r#".static_switch("TINY_STATIC_LIB").shared_switch("TINY_SHARED")"#;
    for obtained in ["built", "store"] {
        let run = sandbox.run(&with_cmake()).ok();
        assert_eq!(run.meta("obtained"), obtained);
        assert!(
            run.warnings()
                .contains("only the shared library libtiny.so")
                && run.warnings().contains(fix)
        );
    }
    sandbox
        .env("TINY_STATIC", "1")
        .run(&with_cmake())
        .fails(&[fix]);
    for is_static in ["1", "0"] {
        let run = sandbox
            .env("SWITCHES", "1")
            .env("TINY_STATIC", is_static)
            .run(&with_cmake())
            .ok();
        assert_eq!(
            (run.meta("static"), run.warnings().as_str()),
            (is_static, "")
        );
    }
}

#[test]
fn a_projects_options_keep_their_defaults_and_an_error_names_the_subdir() {
    require!("cmake");
    let sandbox = cmake_project(
        "include(CTest)\noption(TINY_SELF_TEST \"\" ON)\nif(TINY_SELF_TEST)\nadd_definitions(-DV=2)\nendif()
        if(BUILD_TESTING)\nmessage(FATAL_ERROR \"tests: ${BUILD_TESTING}\")\nendif()
        add_library(tiny tiny.c)\nadd_library(tiny_test tiny.c)\ninstall(TARGETS tiny tiny_test DESTINATION lib)",
    );
    assert_eq!(sandbox.outcome(&with_cmake()), got("built", 2));
    assert_eq!(
        sandbox.env("LIBS", "tiny_test").outcome(&with_cmake()),
        got("store", 2)
    );
    sandbox
        .env("TESTS", "1")
        .run(&with_cmake())
        .fails(&["tests: ON"]);
    sandbox.sh("cd crate/tiny; mkdir -p build/cmake; mv CMakeLists.txt build/cmake");
    sandbox
        .run(&with_cmake())
        .fails(&[r#"`.subdir("build/cmake")`"#]);
}

#[test]
fn a_configure_of_the_projects_own_goes_without_only_the_flags_that_it_names() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo 'include config.mk' >>crate/tiny/Makefile");
    let recipe = script! {
        let build = Autotools::new().in_source().args(arg("ARGUMENTS").split_whitespace());
        tiny().build_with(build.without_args(arg("WITHOUT").split_whitespace())).link()?;
    };
    let refusing_with = |refusal: &str| {
        let script = format!(
            "#!/bin/sh\nfor word; do case $word in --prefix=*) echo \"PREFIX = ${{word#*=}}\" >config.mk ;; \
             *) echo \"{refusal}\"; exit 1 ;; esac; done\n"
        );
        sandbox.write("crate/tiny/configure", script)
    };
    assert_eq!(
        refusing_with("ERROR: unknown option $word").outcome(&recipe),
        got("built", 1)
    );
    for own in ["--enable-typo", "--enable-static"] {
        sandbox
            .env("ARGUMENTS", own)
            .run(&recipe)
            .fails(&["configure` failed"]);
    }
    refusing_with("Usage: configure [--prefix=DIR]")
        .run(&recipe)
        .fails(&["Usage", ".without_args("]);
    let without = sandbox.env("WITHOUT", "--enable-static --disable-shared");
    assert_eq!(without.outcome(&recipe), got("built", 1));
}

#[test]
fn a_makefile_keeps_its_ar_operation_and_installs_nothing_outside_the_prefix() {
    let sandbox = Sandbox::new().with_own_temporary_dir();
    let outside = sandbox.at("usr/local");
    sandbox.write("crate/tiny/Makefile", format!("TOP= {outside}\nall:\n\tcd src && $(MAKE)\ninstall:\n\tcd src && mkdir -p $(TOP)/lib\n\tcd src && install libtiny.a $(TOP)/lib\n"));
    sandbox.write(
        "crate/tiny/src/Makefile",
        "AR= ar rcu\nlibtiny.a:\n\t$(CC) -c ../tiny.c\n\t$(AR) $@ tiny.o\n\t$(RANLIB) $@\n",
    );
    sandbox.run(&tiny()).fails(&[
        "not allowed to write",
        &sandbox.at("usr"),
        r#"`.var("TOP", "{prefix}")`"#,
    ]);
    assert!(!sandbox.path("usr").exists());
    let fixed = script! { Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(Make::new().var("TOP", "{prefix}")).libs(["tiny"]).link()?; };
    assert_eq!(sandbox.outcome(&fixed), got("built", 1));
}

#[test]
fn a_configured_makefile_that_ignores_destdir_still_installs() {
    let recipe = script! {
        Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(Autotools::new().in_source()).libs(["tiny"]).link()?;
    };
    for (start, place) in [
        ("libdir = @P@/lib", "$(STAGE)$(libdir)"),
        ("prefix = @P@", "$(prefix)/lib"),
    ] {
        let sandbox = Sandbox::new();
        let rules = format!(
            "{start}\nlibtiny.a:\n\tcc -fPIC -c tiny.c; ar rc $@ tiny.o\ninstall:\n\tinstall -D libtiny.a {place}/libtiny.a\n"
        );
        let configure = "#!/bin/sh\n# Generated by GNU Autoconf\nfor word; do case $word in --prefix=*) sed s,@P@,${word#*=}, Makefile.in >Makefile;; esac; done";
        sandbox
            .write("crate/tiny/Makefile.in", rules)
            .write("crate/tiny/configure", configure);
        assert_eq!(sandbox.outcome(&recipe), got("built", 1), "{place}");
    }
}

#[test]
fn cc_takes_whole_trees_with_exceptions_and_writes_a_pc_file() {
    require!("c++", "pkg-config");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tree/top.c",
        "#if defined OWN || BARE != 1\n#error\n#endif\nint deep(void);\nint tiny_value(void) { return deep(); }",
    );
    sandbox.write(
        "crate/tree/a/b/deep.cc",
        "#include <string>\nextern \"C\" int deep() { return std::to_string(OWN).size(); }",
    );
    sandbox
        .write("crate/tree/a/main.c", "#error")
        .write("crate/tree/tests/x/test.c", "#error");
    let recipe = script! {
        let files = Cc::new().files(["**/*.c", "**/*.cc"]).exclude(["tests", "**/main.c"]);
        let build = files.defined("BARE").flags_for("a", [format!("-DOWN={}", arg("OWN"))]).write_pc("tree");
        Library::new("tiny", "1.5").source(Directory::new("tree")).build_with(build).libs(["tiny"]).link()?;
    };
    // Without the trial link, only the files' names can tell that it is C++.
    assert_eq!(
        sandbox
            .env("OWN", "123")
            .env("SYSFORGE_PROVE_LINKS", "0")
            .outcome(&recipe),
        got("built", 3)
    );
    let run = sandbox.env("OWN", "1234").run(&recipe).ok();
    assert_eq!(sandbox.value(&run), 4);
    let root = run.meta("root");
    let asked = sandbox.sh(&format!(
        "PKG_CONFIG_PATH={root}/lib/pkgconfig pkg-config --static --libs 'tree = 1.5'"
    ));
    assert_eq!(asked.trim(), format!("-L{root}/lib -ltiny -lstdc++"));
}

#[test]
fn an_empty_hash_is_answered_with_the_files() {
    let sandbox = Sandbox::new().with_archive();
    let hash = sandbox.sha256("origin/tiny.tar.gz");
    sandbox
        .env("SHA", "")
        .run(&crate::from_archive())
        .fails(&["is empty in the recipe", &hash]);
    assert!(sandbox.stored("builds").is_empty());
}
