//! A link that cannot work is found before Cargo hears of it, and one that can is never refused.

use crate::{got, tiny};
use testkit::{Sandbox, require, script};

const SEVEN: &str = "int tiny_value(void) { return 7; }";

/// A system with `libtiny.a` of these members, and these further `Libs`.
fn system(members: &[&str], flags: &str, libs: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.archive("prefix/lib/libtiny.a", members, flags);
    sandbox.pc_file(
        "prefix",
        "tiny",
        &format!("Libs: -L${{libdir}} -ltiny {libs}"),
    );
    sandbox.env("PKG_CONFIG_PATH", sandbox.path("prefix/lib/pkgconfig"))
}

/// Asserts that the source comes next, and that an installation which the user names is an error.
#[track_caller]
fn is_refused(sandbox: &Sandbox, parts: &[&str]) {
    assert_eq!(sandbox.outcome(&tiny()), got("built", 1));
    let run = sandbox
        .env("TINY_DIR", sandbox.path("prefix"))
        .run(&tiny())
        .fails(parts);
    assert!(run.rustc_flags().is_empty());
}

#[test]
fn an_absent_library_passes_to_the_next_origin_or_names_its_package() {
    require!("pkg-config");
    let sandbox = system(&[SEVEN], "", "-labsent");
    is_refused(&sandbox, &["the library `absent`", "libabsent-dev"]);
    sandbox.archive("elsewhere/libabsent.a", &["int absent;"], "");
    let elsewhere = sandbox.at("elsewhere");
    for (name, value) in [
        ("LIBRARY_PATH", elsewhere.clone()),
        (
            "CARGO_ENCODED_RUSTFLAGS",
            format!("-L\x1fnative={elsewhere}"),
        ),
        ("DEP_OTHER_LIB", elsewhere.clone()),
        ("SYSFORGE_PROVE_LINKS", "0".into()),
    ] {
        assert_eq!(
            sandbox.env(name, value).run(&tiny()).ok().meta("obtained"),
            "system",
            "{name}"
        );
    }
}

#[test]
fn a_build_that_needs_an_absent_library_is_an_error_and_is_not_repeated() {
    let sandbox = Sandbox::new();
    let recipe = script! { tiny().system_libs(["absent"]).link()?; };
    sandbox.run(&recipe).fails(&["the library `absent`"]);
    sandbox
        .spy("make")
        .run(&recipe)
        .fails(&["the library `absent`"]);
    assert_eq!(sandbox.read("make.calls"), "");
}

#[test]
fn a_required_module_that_is_missing_is_named_where_a_symbol_is_undefined() {
    require!("pkg-config");
    let sandbox = system(&[SEVEN], "", "\nRequires.private: absent-module");
    let named = sandbox.env("TINY_DIR", sandbox.path("prefix"));
    assert_eq!(named.outcome(&tiny()), got("prefix", 7));
    sandbox.archive(
        "prefix/lib/libtiny.a",
        &["int far(void); int tiny_value(void) { return far(); }"],
        "",
    );
    let warnings = named.run(&tiny()).ok().warnings();
    assert!(
        warnings.contains("may not link without absent-module") && warnings.contains("far"),
        "{warnings}"
    );
}

#[test]
fn a_library_that_is_linked_beside_it_is_not_absent() {
    require!("pkg-config");
    let sandbox = system(
        &["int other(void); int tiny_value(void) { return other(); }"],
        "",
        "-lother",
    );
    sandbox.archive(
        "apart/lib/libother.a",
        &["int other(void) { return 7; }"],
        "",
    );
    let both = script! { link_all([tiny(), Library::new("other", "1").libs(["other"])])?; };
    let with = sandbox.env("OTHER_DIR", sandbox.path("apart"));
    assert_eq!(with.value(&with.run(&both).ok()), 7);
}

#[test]
fn a_duplicate_symbol_refuses_only_where_no_program_can_avoid_it() {
    require!("pkg-config");
    let other = "int twice = 2; int other(void) { return twice; }";
    let sandbox = system(
        &["int twice = 1; int other(void); int tiny_value(void) { return other(); }"],
        "",
        "-lother",
    );
    is_refused(
        sandbox.archive("prefix/lib/libother.a", &[other], ""),
        &["defined twice", "twice"],
    );

    let own = "int twice = 7; int tiny_value(void) { return twice; }";
    let run = system(&[own, other, "int main(void) { return 0; }"], "", "");
    assert_eq!(run.outcome(&tiny()), got("system", 7));

    sandbox.archive("prefix/lib/libtiny.a", &[own], "").pc_file(
        "prefix",
        "tiny",
        "Libs: -L${libdir} -ltiny",
    );
    let both = script! { link_all([tiny(), Library::new("other", "1").libs(["other"])])?; };
    sandbox
        .env("OTHER_DIR", sandbox.path("prefix"))
        .run(&both)
        .fails(&["cannot link tiny, other", "defined twice"]);
}

#[test]
fn code_that_cannot_be_moved_is_refused() {
    require!("pkg-config");
    let code = "static int values[9]; int *at(int n) { return values + n; } int tiny_value(void) { return 7; }";
    let sandbox = system(&[code], "-fno-PIC", "");
    is_refused(&sandbox, &["does not fit a Rust program", "-fPI"]);
    let fixed = sandbox.env("CARGO_ENCODED_RUSTFLAGS", "-Crelocation-model=static");
    assert_eq!(fixed.run(&tiny()).ok().meta("obtained"), "system");
}

#[test]
fn an_archive_may_call_back_into_rust() {
    require!("pkg-config");
    let sandbox = system(
        &["int from_rust(void); int tiny_value(void) { return from_rust(); }"],
        "",
        "",
    );
    let run = sandbox.run(&tiny()).ok();
    let program = format!(
        "#[unsafe(no_mangle)] extern \"C\" fn from_rust() -> i32 {{ 7 }} {}",
        crate::PRINT_VALUE
    );
    assert_eq!(
        (
            sandbox.rust(&run, &program).as_str(),
            run.warnings().as_str()
        ),
        ("7", "")
    );
}

#[test]
fn cxx_links_without_being_declared() {
    require!("pkg-config", "g++");
    let code = "#include <string>\nextern \"C\" int tiny_value() { try { throw std::string(7, 'x'); } catch (std::string &s) { return s.size(); } }";
    let sandbox = system(&[code], "-x c++", "");
    assert_eq!(sandbox.value_one_crate_down(&sandbox.run(&tiny()).ok()), 7);
    sandbox.write("crate/tiny/tiny.c", code);
    assert_eq!(
        sandbox.env("SYSFORGE_USE", "source").env("CFLAGS", "-xc++").env("LDFLAGS", "").outcome(&script! {
            tiny().build_with(Cc::new().files(["tiny.c"]).collect("tiny.h", "include")).resolve()?.link()?;
        }),
        got("built", 7)
    );
}

#[test]
fn without_a_working_linker_the_proof_is_skipped_and_that_is_recorded() {
    require!("pkg-config");
    let sandbox = system(&[SEVEN], "", "-labsent");
    for linker in ["false", "/no/such/linker"] {
        assert_eq!(
            sandbox
                .env("RUSTC_LINKER", linker)
                .run(&tiny())
                .ok()
                .meta("obtained"),
            "system"
        );
        assert!(
            sandbox
                .read("out/sysforge/journal.txt")
                .contains("the link of tiny was not proven")
        );
    }
}

#[test]
fn a_cross_link_is_proven_with_the_targets_linker() {
    require!("aarch64-linux-gnu-gcc", "/usr/include/zlib.h");
    let recipe = script! { tiny().system_libs(["z"]).link()?; };
    Sandbox::new().run(&recipe).ok();
    Sandbox::new()
        .target(crate::AARCH64)
        .run(&recipe)
        .fails(&["the library `z`", "zlib1g-dev"]);
}

#[test]
fn a_system_library_of_unknown_version_is_not_preferred_to_the_source() {
    let sandbox = Sandbox::new();
    let prefix = sandbox.install_tiny("prefix", 3, "");
    let with = sandbox.env("SEARCHED", prefix);
    let recipe = script! { tiny().search_prefix(std::env::var("SEARCHED").unwrap()).link()?; };
    assert_eq!(with.outcome(&recipe), got("system", 3));
    sandbox.sh("sed -i 's/^Version.*/Version: 0.9/' prefix/lib/pkgconfig/tiny.pc");
    with.env("SYSFORGE_USE", "system")
        .run(&recipe)
        .fails(&["version 0.9"]);
    sandbox.sh("rm -r prefix/lib/pkgconfig");
    assert_eq!(with.outcome(&recipe), got("built", 1));
    assert!(
        with.env("SYSFORGE_USE", "system")
            .run(&recipe)
            .ok()
            .warnings()
            .contains("cannot tell the version")
    );
}
