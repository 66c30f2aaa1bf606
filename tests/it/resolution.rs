//! Where a library comes from, and the variables that decide it.

use crate::{AARCH64, from_archive, got, patch_to, tiny};
use testkit::{Sandbox, require, script};

/// A system `tiny` that returns 2, and a prefix whose `tiny` returns 3.
fn with_installations() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let system = sandbox.install_tiny("system", 2, "");
    let prefix = sandbox.install_tiny("prefix", 3, "");
    (
        sandbox.env("PKG_CONFIG_PATH", format!("{system}/lib/pkgconfig")),
        prefix,
    )
}

#[test]
fn the_order_is_prefix_system_store_build() {
    require!("pkg-config");
    let (sandbox, prefix) = with_installations();
    assert_eq!(
        sandbox.env("TINY_DIR", &prefix).outcome(&tiny()),
        got("prefix", 3)
    );
    assert_eq!(
        sandbox.env("TINY_DIR", "").outcome(&tiny()),
        got("system", 2)
    );
    sandbox.sh("sed -i 's/Version: 1.0/Version: 0.9/' system/lib/pkgconfig/tiny.pc");
    assert_eq!(sandbox.outcome(&tiny()), got("built", 1));
    assert_eq!(sandbox.outcome(&tiny()), got("store", 1));
}

#[test]
fn the_first_setting_that_speaks_decides() {
    require!("pkg-config");
    let (sandbox, prefix) = with_installations();
    sandbox.write("p.patch", patch_to(4));
    let vendored = script! { tiny().prefer_source(true).link()?; };
    let how = |sandbox: Sandbox, script| sandbox.run(script).ok().meta("obtained").to_owned();
    assert_eq!(how(sandbox.env("TINY_DIR", &prefix), &vendored), "built");
    assert_eq!(
        how(sandbox.env("SYSFORGE_USE", "system"), &vendored),
        "system"
    );
    assert_eq!(
        how(
            sandbox
                .env("TINY_NO_VENDOR", "yes")
                .env("SYSFORGE_USE", "source"),
            &vendored
        ),
        "system"
    );
    assert_eq!(
        how(
            sandbox
                .env("SYSFORGE_TINY_USE", "Source")
                .env("SYSFORGE_USE", "system"),
            &vendored
        ),
        "store"
    );
    assert_eq!(
        how(
            sandbox
                .env("SYSFORGE_TINY_USE", "source")
                .env("DOCS_RS", "1"),
            &vendored
        ),
        "none"
    );
    assert!(
        sandbox
            .env("SYSFORGE_USE", "none")
            .run(&tiny())
            .ok()
            .warnings()
            .contains("only declarations")
    );

    let patched = sandbox.env("SYSFORGE_TINY_PATCHES", sandbox.path("p.patch"));
    assert_eq!(
        patched.env("TINY_DIR", &prefix).outcome(&tiny()),
        got("built", 4)
    );
    patched
        .env("SYSFORGE_USE", "system")
        .run(&tiny())
        .fails(&["SYSFORGE_TINY_PATCHES", "SYSFORGE_USE=system"]);
    patched
        .env("TINY_NO_VENDOR", "1")
        .run(&tiny())
        .fails(&["SYSFORGE_TINY_PATCHES", "TINY_NO_VENDOR=1"]);
    sandbox
        .env("SYSFORGE_USE", "sytem")
        .run(&tiny())
        .fails(&["SYSFORGE_USE=sytem", "did you mean `system`"]);
}

#[test]
fn system_mode_writes_only_out_dir_and_needs_no_bundled_source() {
    require!("pkg-config");
    let (sandbox, _) = with_installations();
    sandbox.sh("rm -r crate/tiny");
    let packager = sandbox.env("SYSFORGE_USE", "system");
    assert_eq!(packager.outcome(&tiny()), got("system", 2));
    let run = packager
        .env("PKG_CONFIG_PATH", "")
        .run(&script! { tiny().package("libtiny-dev", "tiny-devel").link()?; });
    run.fails(&[
        "no tiny.pc",
        "SYSFORGE_USE=system",
        "libtiny-dev",
        "TINY_DIR",
    ]);
    assert_eq!(sandbox.sh("ls -A home; test ! -e store"), "");
}

#[test]
fn an_unusable_prefix_is_an_error_and_never_a_fallback() {
    require!("aarch64-linux-gnu-gcc");
    let (sandbox, prefix) = with_installations();
    sandbox.env("TINY_DIR", "prefix").run(&tiny()).fails(&[
        "TINY_DIR=prefix",
        "does not exist",
        "absolute path",
    ]);
    sandbox
        .env("TINY_DIR", sandbox.path("origin"))
        .run(&tiny())
        .fails(&["TINY_DIR=", "no libtiny.so"]);
    let foreign = sandbox.install_tiny("foreign", 5, "CC='aarch64-linux-gnu-gcc -fPIC'");
    sandbox
        .env("TINY_DIR", foreign)
        .run(&tiny())
        .fails(&["is for aarch64, not for x86_64"]);
    sandbox
        .env("TINY_DIR", &prefix)
        .target(AARCH64)
        .run(&tiny())
        .fails(&["is for x86_64"]);
    sandbox.sh("sed -i 's/Version: 1.0/Version: 0.9/' prefix/lib/pkgconfig/tiny.pc");
    sandbox
        .env("TINY_DIR", &prefix)
        .run(&tiny())
        .fails(&["version 0.9", ">= 1.0"]);
    assert!(sandbox.stored("builds").is_empty());
}

#[test]
fn a_prefix_can_be_named_in_many_ways() {
    let (sandbox, prefix) = with_installations();
    let aliased = script! { tiny().alias(Setting::Dir, "OLD_TINY_ROOT").link()?; };
    sandbox.sh("cp -a prefix 'home/my tiny' && mkdir -p prefix/lib/cmake/tiny");
    let suffixed = format!("TINY_DIR_{}_unknown_linux_gnu", std::env::consts::ARCH);
    for with in [
        sandbox.env("TINY_DIR", "~/my tiny/\n"),
        sandbox.env("OLD_TINY_ROOT", &prefix),
        sandbox.env("TINY_DIR", "/nowhere").env(&suffixed, &prefix),
        sandbox.env("TINY_DIR", format!("{prefix}/lib/cmake/tiny")),
        sandbox
            .env("TINY_LIB_DIR", format!("{prefix}/lib"))
            .env("TINY_INCLUDE_DIR", format!("{prefix}/include")),
    ] {
        assert_eq!(with.outcome(&aliased), got("prefix", 3));
    }
}

#[test]
fn metadata_describes_the_library() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&tiny()).ok();
    let root = run.meta("root");
    assert!(root.starts_with(&sandbox.at("out")));
    assert_eq!(
        [run.meta("include"), run.meta("lib")],
        [format!("{root}/include"), format!("{root}/lib")]
    );
    assert_eq!([run.meta("version"), run.meta("static")], ["1.0", "1"]);
    assert_eq!(
        sandbox.sh(&format!("head -2 {root}/lib/pkgconfig/tiny.pc")),
        format!("prefix={root}\nlibdir={root}/lib")
    );
}

#[test]
fn another_source_leaves_out_the_recipes_patches_unless_it_is_the_pin() {
    let sandbox = Sandbox::new().with_archive();
    sandbox.write("crate/fix.patch", patch_to(7));
    let recipe = script! { tiny().source(archive()).patch("fix.patch").link()?; };
    sandbox.sh("mv origin/tiny.tar.gz pin.tgz && cp -r crate/tiny mine && sed -i 's/V 1/V 8/' mine/tiny.c && tar -cf mine.tar mine");
    let with_source = |value: String| sandbox.env("SYSFORGE_TINY_SOURCE", value).run(&recipe);

    let pin = with_source(format!(
        "{}#sha256={}",
        sandbox.at("pin.tgz"),
        sandbox.sha256("pin.tgz").to_uppercase()
    ))
    .ok();
    assert_eq!((sandbox.value(&pin), pin.warnings()), (7, String::new()));
    for other in [
        sandbox.at("mine/"),
        format!(
            "file://{}#sha256={}",
            sandbox.at("mine.tar"),
            sandbox.sha256("mine.tar")
        ),
    ] {
        let run = with_source(other).ok();
        assert_eq!(sandbox.value(&run), 8);
        assert!(run.warnings().contains("left out: fix.patch"));
    }
    with_source(sandbox.at("mine.tar")).fails(&["SYSFORGE_TINY_SOURCE", "needs its hash"]);
    with_source(format!("{}#sha256=abc", sandbox.at("mine.tar")))
        .fails(&["SYSFORGE_TINY_SOURCE", "64 hex digits"]);
    with_source("git+https://upstream.invalid/r#main".into())
        .fails(&["SYSFORGE_TINY_SOURCE", "40 or 64 hex digits"]);
}

#[test]
fn failures_are_short_and_store_nothing() {
    let sandbox = Sandbox::new().with_archive();
    let (wrong, right) = ("0".repeat(64), sandbox.sha256("origin/tiny.tar.gz"));
    let wrong_hash = sandbox.env("SHA", &wrong).run(&from_archive()).fails(&[
        &wrong,
        &right,
        "origin/tiny.tar.gz",
    ]);
    assert!(sandbox.stored("downloads").is_empty());

    sandbox.write("p.patch", patch_to(2).replace("V 1", "V 9"));
    let bad_patch = sandbox
        .env("SYSFORGE_TINY_PATCHES", sandbox.path("p.patch"))
        .run(&tiny())
        .fails(&["p.patch", "tiny.c:4"]);

    sandbox.sh(
        "exec >>crate/tiny/tiny.h; seq 500 | sed 's/^/#warning noise /'
        echo 'int first = undeclared;'; seq 500 | sed 's/.*/int later& = also&;/'",
    );
    let bad_code = sandbox
        .run(&tiny())
        .fails(&["error: 'undeclared'", "build.log"]);
    let log = bad_code
        .stderr
        .split_whitespace()
        .find(|word| word.ends_with("build.log"))
        .unwrap();
    assert!(std::fs::read_to_string(log).unwrap().contains("also500"));
    assert!(
        std::path::Path::new(log)
            .with_file_name("source/tiny.c")
            .exists()
    );

    for run in [wrong_hash, bad_patch, bad_code] {
        assert!(
            run.stdout.lines().count() + run.stderr.lines().count() <= 40,
            "{run:?}"
        );
    }
    assert!(sandbox.stored("builds").is_empty());
}

#[test]
fn a_script_that_recovers_still_watches_the_variables() {
    let run = Sandbox::new()
        .run(&script! { if Library::new("absent", "1").link().is_err() { warn("none"); } })
        .ok();
    assert!(
        run.directives("rerun-if-env-changed")
            .contains(&"ABSENT_DIR")
    );
}

#[test]
fn requirements_hold_wherever_the_library_comes_from() {
    require!("pkg-config");
    let (sandbox, prefix) = with_installations();
    let recipe = script! {
        let lib = tiny().require_symbol(arg("SYMBOL")).require_version(arg("RANGE")).version_macros("tiny.h", ["TINY_VERSION"]).link()?;
        metadata("configured", lib.define("tiny.h", "TINY_VERSION")?.unwrap())?;
    };
    let good = sandbox
        .env("SYMBOL", "tiny_value")
        .env("RANGE", ">= 1, < 2");
    assert_eq!(good.run(&recipe).ok().meta("configured"), "\"1.0\"");
    let both_lack_it = [
        "pkg-config: ",
        "libtiny.so does not define `tiny_other`",
        "libtiny.a does not define `tiny_other`",
    ];
    good.env("SYMBOL", "tiny_other")
        .run(&recipe)
        .fails(&both_lack_it);
    sandbox.sh("rm -r prefix/lib/pkgconfig");
    good.env("RANGE", "> 1.0")
        .env("TINY_DIR", prefix)
        .run(&recipe)
        .fails(&["it is version 1.0, and > 1.0 is needed"]);
}

#[test]
fn a_system_library_needs_no_pc_file() {
    let sandbox = Sandbox::new();
    let prefix = sandbox.install_tiny("module", 6, "");
    let recipe = script! { Library::new("tiny", "1.0").search_system().require_header("tiny.h").libs(["tiny"]).link()?; };
    sandbox
        .run(&recipe)
        .fails(&["the compiler's directories: no libtiny.so"]);
    let module = sandbox
        .env("CPATH", format!("{prefix}/include"))
        .env("LIBRARY_PATH", format!("{prefix}/lib"));
    assert_eq!(module.outcome(&recipe), got("system", 6));
}

#[test]
fn conditions_fail_with_the_reason_or_go_without() {
    let sandbox = Sandbox::new();
    sandbox.tool("gen", "echo gen version 2.9.1");
    let needy = script! {
        tiny().needs(Need::tool("gen").at_least("2.10")).needs(Need::header("absent.h").package("libabsent-dev", "absent-devel")).link()?;
    };
    sandbox.run(&needy).fails(&[
        "`gen` is version 2.9.1, and 2.10",
        "absent.h is missing",
        "install gen libabsent-dev",
    ]);
    let optional = script! {
        assert!(tiny().needs(Need::target(["sparc*"]).because("big-endian only")).link_optional()?.is_none());
        assert!(!Need::tool("absent").met_or_warn("SIMD")? && Need::tool("gen").at_least("2.9").met_or_warn("tables")?);
    };
    let warnings = sandbox.run(&optional).ok().warnings();
    assert!(
        warnings.contains("without tiny") && warnings.contains("big-endian only"),
        "{warnings}"
    );
    assert!(
        warnings.contains("without SIMD: `absent` is not installed")
            && !warnings.contains("tables")
    );
}

#[test]
fn all_missing_tools_are_named_before_anything_is_fetched() {
    let sandbox = Sandbox::new().with_archive();
    let recipe = script! { tiny().source(archive()).build_with(CMake::new()).link()?; };
    sandbox.with_only(&["cc", "ar"]).run(&recipe).fails(&[
        "`cmake` is not",
        "`make` is not",
        "apt-get install cmake make",
    ]);
    sandbox
        .with_only(&["ar"])
        .run(&recipe)
        .fails(&["`cc` is not", "apt-get install cmake make gcc"]);
    assert!(sandbox.stored("downloads").is_empty());
}

#[test]
fn a_name_cannot_leave_the_store() {
    let sandbox = Sandbox::new();
    let recipe =
        script! { Library::new(arg("NAME"), "1").source(Directory::new("tiny")).resolve()?; };
    for name in [
        "../../x",
        "a/b",
        "",
        "..",
        "-o",
        "a\ncargo::rustc-link-lib=x",
    ] {
        assert_eq!(
            sandbox
                .env("NAME", name)
                .run(&recipe)
                .fails(&["cannot name a library"])
                .stdout,
            ""
        );
    }
}

#[test]
fn one_installations_files_are_never_paired_with_anothers() {
    require!("pkg-config", "/usr/include/zlib.h");
    let (sandbox, prefix) = with_installations();
    sandbox.sh("rm prefix/lib/libtiny.a; echo \"Libs.private: -L$PWD/system/lib\" >>prefix/lib/pkgconfig/tiny.pc");
    sandbox
        .env("TINY_DIR", &prefix)
        .env("TINY_STATIC", "1")
        .run(&tiny())
        .fails(&["no libtiny.a"]);

    let zlib =
        script! { Library::new("zlib", "1").pkg_config("zlib").require_header("zlib.h").link()?; };
    sandbox
        .write("module/zlib.h", "")
        .env("CPATH", sandbox.path("module"))
        .run(&zlib)
        .fails(&["takes zlib.h from", "module"]);
}

#[test]
fn a_recipe_that_only_names_a_module_links_it_from_a_prefix_too() {
    let (sandbox, prefix) = with_installations();
    let recipe = script! { Library::new("tiny", "1").pkg_config("tiny").link()?; };
    sandbox.sh(
        "sed -i 's/-ltiny/-l tiny -fopenmp -l:libextra.a/' prefix/lib/pkgconfig/tiny.pc; ar rc prefix/lib/libextra.a",
    );
    let run = sandbox.env("TINY_DIR", prefix).run(&recipe).ok();
    assert_eq!(
        (run.directives("rustc-link-lib"), sandbox.value(&run)),
        (vec!["dylib=tiny", "static=extra", "dylib=gomp"], 3)
    );
    sandbox
        .env("TINY_DIR", sandbox.path("home"))
        .run(&recipe)
        .fails(&["no tiny.pc"]);
}

#[test]
fn an_installation_without_a_symbol_of_a_pattern_is_passed_over_with_the_recipes_reason() {
    let sandbox = Sandbox::new();
    let prefix = sandbox.install_tiny("site", 7, "");
    let recipe =
        script! { tiny().require_symbol_like(arg("PATTERN"), "it is older than 3.0").link()?; };
    let named = sandbox.env("TINY_DIR", &prefix);
    assert_eq!(
        named.env("PATTERN", "*y_val*").outcome(&recipe),
        got("prefix", 7)
    );
    named
        .env("PATTERN", "tiny_new*")
        .run(&recipe)
        .fails(&["TINY_DIR", "it is older than 3.0"]);
}

#[test]
fn a_script_says_in_one_line_what_it_takes_and_why_before_it_builds() {
    let recipe = script! { tiny().link()?; };
    let account = |sandbox: &Sandbox| {
        let stdout = sandbox.run(&recipe).stdout;
        let lines = Vec::from_iter(
            stdout
                .lines()
                .filter_map(|line| line.strip_prefix("sysforge: ")),
        );
        assert_eq!(lines.len(), 1, "{stdout}");
        lines[0].to_owned()
    };
    let sandbox = Sandbox::new();
    let from_source = sandbox.env("SYSFORGE_USE", "source");
    assert_eq!(
        account(&from_source.env("CFLAGS", "-Dtiny_value=(")),
        "tiny 1.0 is built from source, because of SYSFORGE_USE=source"
    );
    account(&from_source);
    let vendoring = sandbox.env("CARGO_FEATURE_VENDORED", "1");
    let told = vendoring
        .run(&script! { tiny().follow_features().link()?; })
        .ok()
        .stdout;
    assert!(
        told.contains("because of the `vendored` feature\n"),
        "{told}"
    );
    assert!(
        account(&sandbox)
            .starts_with("tiny 1.0 comes from an earlier build in the store, because ")
    );
    sandbox.sh("cp -r out/sysforge/prefix/tiny installed");
    let named = account(&sandbox.env("TINY_DIR", sandbox.path("installed")));
    let place = format!(
        "comes from an installation at {}, because TINY_DIR names it",
        sandbox.at("installed")
    );
    assert!(named.ends_with(&place), "{named}");
}
