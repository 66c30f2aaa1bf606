//! These tests run `new` and `update`. `scripts/check-corpus` tries many more libraries.

use crate::sysforge;
use testkit::{Run, Sandbox, cargo, cargo_lock, executable, require};

pub fn command(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let _lock = cargo_lock();
    Run::of(&mut sysforge(&sandbox.path(""), arguments))
}

/// What a program on the unedited crate `name` prints for `expression`. The program is built
/// without libclang, and run outside Cargo.
fn evaluate(sandbox: &Sandbox, name: &str, expression: &str) -> String {
    evaluate_with(sandbox, name, "features = ['vendored']", expression)
}

/// The same, with these `options` for the dependency on the crate.
pub fn evaluate_with(sandbox: &Sandbox, name: &str, options: &str, expression: &str) -> String {
    let tail = format!(
        "[dependencies]\n\
         sys = {{ package = '{name}', path = '../{name}', {options} }}"
    );
    let main =
        format!("use sys::*;\nfn main() {{ print!(\"{{:?}}\", unsafe {{ {expression} }}) }}");
    let program = format!("with-{name}");
    sandbox.package(&program, &tail, &[("src/main.rs", &main)]);
    let mut build = cargo(&sandbox.path(&program));
    let program = executable(
        build.arg("build").env("LIBCLANG_PATH", "/nonexistent"),
        &sandbox.path("program"),
    );
    Run::of(std::process::Command::new(program).env_clear())
        .ok()
        .stdout
}

/// Makes a crate of the source in `dir`, and returns its recipe without any white space.
fn recipe_for(sandbox: &Sandbox, dir: &str) -> String {
    command(sandbox, &["new", dir, "--path", "made"]).ok();
    sandbox.read("made/build.rs").split_whitespace().collect()
}

/// Writes the library `name` into `name-1.0`, without a build system.
fn write_library(sandbox: &Sandbox, name: &str) {
    let function = format!("int {name}_value(void)");
    sandbox
        .write(&format!("{name}-1.0/{name}.h"), format!("{function};\n"))
        .write(
            &format!("{name}-1.0/{name}.c"),
            format!("{function} {{ return 1; }}\n"),
        );
}

/// Makes a crate of a Debian package, checks that it builds with `system`, and evaluates
/// `expression` on it.
fn from_debian(package: &str, system: &str, expression: &str) -> String {
    let sandbox = Sandbox::new();
    command(&sandbox, &["new", &format!("debian:{package}/bookworm")]).ok();
    let recipe = sandbox.read(&format!("{package}-sys/build.rs"));
    assert!(
        recipe.contains(&format!("{system}::new()")) && recipe.contains("/debian/pool/main/"),
        "{recipe}"
    );
    let mirrors = sandbox.sh("apt-get indextargets --no-release-info --format '$(REPO_URI)'");
    let is_named =
        |mirror: &str| mirror.contains('+') || recipe.contains(mirror.rsplit('@').next().unwrap());
    assert!(mirrors.lines().any(is_named), "{recipe}");
    evaluate(&sandbox, &format!("{package}-sys"), expression)
}

#[test]
fn a_cmake_project_becomes_a_crate() {
    require!("cmake", "clang");
    assert_eq!(
        from_debian(
            "cjson",
            "CMake",
            r#"cJSON_GetArraySize(cJSON_Parse(c"[1,2,3]".as_ptr()))"#
        ),
        "3"
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn an_autotools_project_becomes_a_crate() {
    require!("clang");
    assert_eq!(
        from_debian(
            "popt",
            "Autotools",
            r#"std::ffi::CStr::from_ptr(poptStrerror(POPT_ERROR_NOARG))"#
        ),
        r#""missing argument""#
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_meson_project_becomes_a_crate() {
    require!("meson", "clang");
    assert_eq!(
        from_debian(
            "serd",
            "Meson",
            r#"serd_strtod(c"1.5".as_ptr(), std::ptr::null_mut())"#
        ),
        "1.5"
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_makefile_project_becomes_a_crate() {
    require!("clang");
    assert_eq!(from_debian("giflib", "Make", "GifBitSize(255)"), "8");
}

#[test]
fn a_cmake_projects_tests_and_the_packages_that_it_does_without_are_turned_off() {
    require!("cmake", "clang");
    let sandbox = Sandbox::new();
    write_library(&sandbox, "tested");
    // With its defaults, the project cannot even be configured.
    let project = r#"cmake_minimum_required(VERSION 3.15)
        project(tested C)
        option(TESTED_BUILD_TESTS "" ON)
        option(TESTED_SKIP_UNITTESTS "" OFF)
        if(TESTED_BUILD_TESTS OR NOT TESTED_SKIP_UNITTESTS)
            find_package(AbsentFramework REQUIRED)
        endif()
        option(TESTED_EXAMPLES "" ON)
        option(TESTED_FAST "" ON)
        find_package(Doxygen)
        find_package(Spice QUIET)
        add_library(tested tested.c)
        install(TARGETS tested)
        install(FILES tested.h DESTINATION include)"#;
    sandbox.write("tested-1.0/CMakeLists.txt", project);
    let recipe = recipe_for(&sandbox, "tested-1.0");
    let build = concat!(
        r#"CMake::new().switch("TESTED_SKIP_UNITTESTS",true)"#,
        r#".turn_off(["TESTED_BUILD_TESTS","TESTED_EXAMPLES"])"#,
        r#".switch("TESTED_FAST",cfg!(feature="fast"))"#,
        r#".switch("CMAKE_DISABLE_FIND_PACKAGE_Spice",!cfg!(feature="spice"));"#,
    );
    assert!(recipe.contains(build), "{recipe}");
    assert!(sandbox.read("made/README.md").contains("| `spice` | off |"));

    // The crate is laid out by rustfmt's defaults.
    assert!(!sandbox.path("made/rustfmt.toml").exists());
    Run::of(cargo(&sandbox.path("made")).args(["fmt", "--check"])).ok();
}

#[test]
fn a_configure_that_only_prints_its_usage_goes_without_the_standard_arguments() {
    require!("clang");
    let sandbox = Sandbox::new();
    write_library(&sandbox, "terse");
    // Some scripts of this kind take `CC` for the name of one file.
    let configure = r#"#!/bin/sh
        command -v "${CC:-cc}" || exit 1
        for argument; do
            case $argument in
                --prefix=*) echo "prefix = ${argument#*=}" >config.mk ;;
                --disable-speed) ;;
                *) printf 'usage: configure\n  --prefix=DIR\n  --disable-speed\n'; exit 1 ;;
            esac
        done"#;
    let makefile = "include config.mk\n\
        libterse.a: terse.o\n\
        \t$(AR) rcs $@ $^\n\
        install: libterse.a\n\
        \tinstall -D libterse.a $(DESTDIR)$(prefix)/lib/libterse.a\n\
        \tinstall -D terse.h $(DESTDIR)$(prefix)/include/terse.h\n";
    sandbox
        .write("terse-1.0/configure", configure)
        .write("terse-1.0/Makefile", makefile);
    let recipe = recipe_for(&sandbox, "terse-1.0");
    let build = concat!(
        "Autotools::new().in_source()",
        r#".without_args(["--enable-static","--disable-shared"])"#,
        r#".when(!cfg!(feature="speed"),|b|b.arg("--disable-speed"));"#,
    );
    assert!(recipe.contains(build), "{recipe}");
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn an_automake_project_is_kept_out_of_documents_that_fail() {
    require!("clang", "autoreconf");
    let sandbox = Sandbox::new();
    let configure = "AC_INIT([wordy], [1.0])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_PROG_RANLIB\n\
        AC_CONFIG_FILES([Makefile lib/Makefile doc/Makefile])\nAC_OUTPUT\n";
    let library =
        "lib_LIBRARIES = libwordy.a\nlibwordy_a_SOURCES = wordy.c\ninclude_HEADERS = wordy.h\n";
    sandbox
        .write("wordy-1.0/configure.ac", configure)
        .write("wordy-1.0/Makefile.am", "SUBDIRS = lib doc\n")
        .write(
            "wordy-1.0/doc/Makefile.am",
            "all-local:\n\tabsent-typesetter\n",
        )
        .write("wordy-1.0/lib/Makefile.am", library)
        .write("wordy-1.0/lib/wordy.h", "int wordy(void);\n")
        .write("wordy-1.0/lib/wordy.c", "int wordy(void) { return 1; }\n");
    let recipe = recipe_for(&sandbox, "wordy-1.0");
    assert!(
        recipe.contains(r#".build_target_in("lib","install")"#),
        "{recipe}"
    );
}

#[test]
fn a_complaint_gets_its_compiler_flag_and_a_disputed_type_is_left_out() {
    require!("clang");
    let sandbox = Sandbox::new();
    write_library(&sandbox, "aged");
    // bindgen misses the alignment of such a typedef.
    sandbox.sh("echo 'typedef __attribute__((aligned(16))) union { int i[4]; } aged_lanes;' >>aged-1.0/aged.h");
    let makefile = "libaged.a: aged.c\n\
        \t$(CC) $(CFLAGS) -Werror -Wmissing-prototypes -c aged.c\n\
        \t$(AR) rcs $@ aged.o\n";
    sandbox.write("aged-1.0/Makefile", makefile);
    let recipe = recipe_for(&sandbox, "aged-1.0");
    assert!(recipe.contains(r#".cflags(["-w"])"#), "{recipe}");
    assert!(recipe.contains(r#".block("aged_lanes")"#), "{recipe}");
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn loose_cxx_files_get_a_shim_and_clippy_has_no_warning() {
    require!("c++", "clang");
    let sandbox = Sandbox::new();
    let header = "#include <string>
        namespace text { class Counter { std::string name; public: Counter(); ~Counter(); }; }\n";
    let code = "#include \"counter.hpp\"
        text::Counter::Counter() : name(40, 'x') {}
        text::Counter::~Counter() {}\n";
    sandbox
        .write("my counter-2.1/counter.hpp", header)
        .write("my counter-2.1/counter.cpp", code);
    let run = command(
        &sandbox,
        &["new", "my counter-2.1/", "--name", "counter-sys"],
    )
    .ok();
    assert!(
        run.stderr.contains("the class text::Counter") && run.stderr.contains("counter 2.1"),
        "{}",
        run.stderr
    );
    sandbox.sh("rm -r 'my counter-2.1'");
    let calls =
        "let object = counter_counter_new(); counter_counter_free(object); object.is_null()";
    assert_eq!(evaluate(&sandbox, "counter-sys", calls), "false");
    let _lock = cargo_lock();
    for arguments in ["fmt --check", "clippy --all-targets -- -D warnings"] {
        Run::of(cargo(&sandbox.path("counter-sys")).args(arguments.split(' '))).ok();
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn update_moves_a_crate_or_leaves_it_as_it_was() {
    require!("clang");
    let sandbox = Sandbox::new();
    let demanding = "#if TINY_WIDTH != 16
        #error Define TINY_WIDTH as 8 or 16.
        #endif
        int tiny_value(void);\n";
    sandbox
        .write("crate/tiny/tiny.h", demanding)
        .write("crate/tiny/tiny.c", "int tiny_value(void) { return 1; }\n");
    sandbox.sh("rm crate/tiny/CMakeLists.txt crate/tiny/meson.build
        cp -r crate/tiny tiny-1.0
        tar -czf tiny-1.0.tar.gz tiny-1.0
        mv tiny-1.0 tiny-1.1
        echo 'int tiny_more(void);' >>tiny-1.1/tiny.h
        echo 'int tiny_more(void) { return 11; }' >>tiny-1.1/tiny.c
        tar -czf tiny-1.1.tar.gz tiny-1.1
        mv tiny-1.1 tiny-1.2
        echo '#error broken' >>tiny-1.2/tiny.c
        tar -czf tiny-1.2.tar.gz tiny-1.2");
    command(&sandbox, &["new", "tiny-1.0.tar.gz"]).ok();
    let state = || sandbox.sh("find tiny-sys -type f | sort | xargs sha256sum");
    let before = state();
    command(&sandbox, &["new", "tiny-1.1.tar.gz"])
        .fails(&["is not overwritten", "cargo sysforge update"]);
    command(
        &sandbox,
        &["update", "tiny-1.2.tar.gz", "--path", "tiny-sys"],
    )
    .fails(&["broken", "The crate is as it was"]);
    assert_eq!(state(), before);

    command(
        &sandbox,
        &["update", "tiny-1.1.tar.gz", "--path", "tiny-sys"],
    )
    .ok();
    assert!(
        sandbox
            .read("tiny-sys/build.rs")
            .contains(&sandbox.sha256("tiny-1.1.tar.gz"))
    );
    assert_eq!(sandbox.sh("ls tiny-sys/bindings"), "1.0\n1.1");
    assert_eq!(evaluate(&sandbox, "tiny-sys", "tiny_more()"), "11");
}

#[test]
fn a_source_that_does_not_build_leaves_a_draft_to_mend_and_bad_input_leaves_nothing() {
    require!("clang");
    let sandbox = Sandbox::new();
    sandbox
        .write("needy-1.0/needy.c", "int needy(void) { return WIDTH; }\n")
        .write("needy-1.0/needy.h", "int needy(void);\n");
    command(&sandbox, &["new", "needy-1.0"]).fails(&["WIDTH", "The best draft is in"]);
    let draft = sandbox.read("needy-sys/build.rs");
    let mended = draft.replace("Cc::new()", r#"Cc::new().define("WIDTH", "8")"#);
    sandbox.write("needy-sys/build.rs", &mended);
    command(&sandbox, &["new", "needy-1.0"]).ok();
    assert_eq!(sandbox.read("needy-sys/build.rs"), mended);
    assert_eq!(evaluate(&sandbox, "needy-sys", "needy()"), "8");

    for (option, value, cause) in [
        ("--with", "side", "NAME=SOURCE"),
        ("--with", "../side=x", "no library's name"),
        ("--target", "z80", "rustc knows no target"),
    ] {
        command(
            &sandbox,
            &["new", "needy-1.0", "--path", "made", option, value],
        )
        .fails(&[cause]);
    }

    command(&sandbox, &["new", "absent.tar.gz", "--path", "made"]).fails(&["absent.tar.gz"]);
    command(
        &sandbox,
        &["new", "needy-1.0", "--path", "made", "--name", "a b"],
    )
    .fails(&["cannot name a crate"]);
    command(
        &sandbox,
        &["new", "needy-1.0", "--path", "made", "--sysforge", "crate"],
    )
    .fails(&["does not hold sysforge"]);
    assert!(!sandbox.path("made").exists());
}
