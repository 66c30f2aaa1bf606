//! Where `cc main.c $(pkg-config --libs x)` gives a working program, so does Cargo, any number of
//! crates down.

use crate::tiny;
use testkit::{Sandbox, require, script};

const CORE: [&str; 2] = [
    "int drivers; int tiny_value(void) { return drivers; }",
    "int seven(void) { return 7; }",
];
const DRIVER: &str = "extern int drivers; int seven(void); int anchor;
    __attribute__((constructor)) static void add(void) { drivers = seven(); }";

fn sys_crate() -> Sandbox {
    Sandbox::new()
        .env("CARGO_MANIFEST_LINKS", "tiny")
        .env("SYSFORGE_USE", "system")
}

/// Asserts that the program prints 7 through pkg-config and through `TINY_DIR`, under GNU ld and
/// LLD.
#[track_caller]
fn prints_seven(sandbox: &Sandbox, libs: &str) {
    sandbox.pc_file("prefix", "tiny", &format!("Libs: {libs}"));
    let by_pkg_config = sandbox.env("PKG_CONFIG_PATH", sandbox.path("prefix/lib/pkgconfig"));
    let first = by_pkg_config.run(&tiny()).ok();
    assert_eq!(
        (by_pkg_config.value_one_crate_down(&first), first.warnings()),
        (7, String::new()),
        "{libs}"
    );
    assert_eq!(by_pkg_config.value(&first), 7, "{libs}");
    let by_dir = sandbox
        .env("TINY_DIR", sandbox.path("prefix"))
        .env("LINKER", "lld");
    let second = by_dir.run(&tiny()).ok();
    assert_eq!(second.rustc_flags(), first.rustc_flags(), "{libs}");
    assert_eq!(by_dir.value_one_crate_down(&second), 7, "{libs}");
}

#[test]
fn a_driver_that_only_registers_itself_is_kept() {
    require!("pkg-config");
    let sandbox = sys_crate();
    sandbox.archive("prefix/lib/libtiny.a", &CORE, "").archive(
        "prefix/lib/libdriver.a",
        &[DRIVER],
        "",
    );
    prints_seven(
        &sandbox,
        "-L${libdir} -Wl,--whole-archive -l:libdriver.a -Wl,--no-whole-archive -ltiny",
    );
    prints_seven(
        &sandbox,
        "-L${libdir} -Wl,--undefined=anchor -u absent -ldriver -ltiny",
    );
}

#[test]
fn a_shared_library_that_nothing_calls_is_kept() {
    require!("pkg-config");
    let sandbox = sys_crate();
    sandbox.archive(
        "prefix/lib/libtiny.a",
        &["#include <stdlib.h>\nint tiny_value(void) { return getenv(\"DRIVER\") ? 7 : 0; }"],
        "",
    );
    sandbox.write(
        "driver.c",
        "#include <stdlib.h>\n__attribute__((constructor)) void add(void) { setenv(\"DRIVER\", \"1\", 1); }",
    );
    sandbox.sh("cc -shared -fPIC driver.c -Wl,-soname,libdriver.so -o prefix/lib/libdriver.so");
    prints_seven(
        &sandbox,
        "-L${libdir} -ltiny -Wl,--no-as-needed -ldriver -Wl,--as-needed",
    );

    // No new program can link a function that has only an old version.
    let old = (1..9)
        .map(|n| format!("void old{n}(void) {{}} __asm__(\".symver old{n}, gone{n}@V1\");\n"));
    sandbox
        .write("old.c", old.collect::<String>())
        .write("map", "V1 { global: add; gone*; local: *; };");
    sandbox
        .sh("cc -shared -fPIC driver.c old.c -Wl,--version-script=map,-soname,libdriver.so -o prefix/lib/libdriver.so");
    prints_seven(&sandbox, "-L${libdir} -ltiny -Wl,--no-as-needed -ldriver");
}

#[test]
fn unusual_spellings_work() {
    require!("pkg-config");
    let sandbox = sys_crate();
    sandbox.archive(
        "prefix/lib/libtiny.a",
        &["int tiny_value(void) { return 7; }"],
        "",
    );
    prints_seven(&sandbox, "${libdir}/libtiny.so -Wl,-znow -Wl,-zrelro");
    sandbox.sh("mv prefix/lib/libtiny.a prefix/lib/libutil.a");
    sandbox.pc_file("prefix", "tiny", "Libs: -L${libdir} -lutil");
    let unnamed = script! { Library::new("tiny", "1.0").pkg_config("tiny").link()?; };
    assert_eq!(
        sandbox
            .env("PKG_CONFIG_PATH", sandbox.path("prefix/lib/pkgconfig"))
            .outcome(&unnamed)
            .1,
        7
    );
}

#[test]
fn archives_by_path_in_a_group_may_use_each_other() {
    require!("pkg-config");
    let sandbox = sys_crate();
    sandbox.archive(
        "prefix/lib/libtiny.a",
        &[
            "int util(void); int tiny_value(void) { return util(); }",
            CORE[1],
        ],
        "",
    );
    sandbox.archive(
        "prefix/lib/more/libutil.a",
        &["int seven(void); int util(void) { return seven(); }"],
        "",
    );
    prints_seven(
        &sandbox,
        "-Wl,--start-group ${libdir}/libtiny.a ${libdir}/more/libutil.a -Wl,--end-group -lm",
    );
    let unnamed = script! { Library::new("tiny", "1.0").pkg_config("tiny").link()?; };
    assert_eq!(
        sandbox
            .env("PKG_CONFIG_PATH", sandbox.path("prefix/lib/pkgconfig"))
            .outcome(&unnamed)
            .1,
        7
    );
}

#[test]
fn openmp_brings_its_runtime() {
    require!("pkg-config");
    let sandbox = sys_crate();
    let code = "#include <omp.h>\nint tiny_value(void) { return 6 + (omp_get_max_threads() > 0); }";
    prints_seven(
        sandbox.archive("prefix/lib/libtiny.a", &[code], "-fopenmp"),
        "-L${libdir} -ltiny -fopenmp",
    );
}

#[test]
fn a_linker_script_stands_for_what_it_names() {
    require!("pkg-config");
    let sandbox = sys_crate();
    sandbox.archive(
        "prefix/lib/libextra.a",
        &["int more(void); int tiny_value(void) { return more(); }"],
        "",
    );
    sandbox.write("more.c", "int more(void) { return 7; }");
    sandbox.write(
        "prefix/lib/libtiny.so",
        "/* INPUT(none) */\nOUTPUT_FORMAT(any)\nGROUP ( -lextra AS_NEEDED ( libtiny.so.1 ) )",
    );
    sandbox.sh("cc -shared -fPIC more.c -Wl,-soname,libtiny.so.1 -o prefix/lib/libtiny.so.1");
    prints_seven(&sandbox, "-L${libdir} -ltiny");
}

#[test]
fn a_flag_that_cannot_travel_is_an_error_only_for_a_package_with_links() {
    require!("pkg-config");
    let sandbox = Sandbox::new();
    let code = [
        "int seven(void); int __wrap_seven(void) { return 8; } int tiny_value(void) { return seven(); }",
        CORE[1],
    ];
    sandbox.archive("prefix/lib/libtiny.a", &code, "");
    sandbox.pc_file(
        "prefix",
        "tiny",
        "Libs: -L${libdir} -ltiny -Wl,-z,relro -Wl,--wrap=seven",
    );
    let program = sandbox.env("PKG_CONFIG_PATH", sandbox.path("prefix/lib/pkgconfig"));
    let run = program.run(&tiny()).ok();
    assert!(program.value(&run) == 8 && run.warnings().contains("--wrap=seven"));

    let library = program.env("CARGO_MANIFEST_LINKS", "tiny");
    assert_eq!(library.run(&tiny()).ok().meta("obtained"), "built");
    let library = library.env("SYSFORGE_USE", "system");
    library
        .run(&tiny())
        .fails(&["-C link-arg=-Wl,--wrap=seven", "optional_linker_flags"]);
    let by_user = library
        .env("CARGO_ENCODED_RUSTFLAGS", "-C\x1flink-arg=-Wl,--wrap=seven")
        .run(&tiny());
    let by_recipe = library.run(&script! { tiny().optional_linker_flags(["--wrap=*"]).link()?; });
    assert_eq!(by_user.ok().warnings() + &by_recipe.ok().warnings(), "");
}

#[test]
fn letters_count_in_versions_and_dots_in_links() {
    require!("pkg-config");
    let sandbox = Sandbox::new();
    let prefix = sandbox.install_tiny("prefix", 3, "");
    let recipe = script! {
        Library::new("tiny", "1").pkg_config("tiny >= 1.1.1k").libs(["tiny"]).link()?;
        metadata("other", Library::from_crate("foo-2.0").resolve()?.version().unwrap())?;
        rpath("foo-2.0")?;
    };
    let with = sandbox.env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig"));
    let with = with
        .env("DEP_FOO_2.0_VERSION", "2.0.1")
        .env("DEP_FOO_2.0_RPATH", "/opt/foo");
    sandbox.sh("sed -i 's/^Version.*/Version: 1.1.1a/' prefix/lib/pkgconfig/tiny.pc");
    with.run(&recipe).fails(&["version 1.1.1a"]);
    sandbox.sh("sed -i 's/1.1.1a/1.1.1w/' prefix/lib/pkgconfig/tiny.pc");
    let run = with.run(&recipe).ok();
    assert!(run.meta("other") == "2.0.1" && run.directives("rustc-link-arg").contains(&"/opt/foo"));
}
