//! Cost grows with the work, and an error names its real cause.

use crate::{from_archive, got, tiny};
use testkit::{Sandbox, require, require_namespaces, script};

#[test]
fn two_hundred_libraries_in_diamonds_fit_in_100_mb() {
    let sandbox = Sandbox::new();
    sandbox.write("crate/headers/include/x.h", "");
    let recipe = script! {
        let library = |name: String| Library::new(name, "1.0").source(Directory::new("headers"));
        let mut top = library("base".into());
        for level in 0..67 {
            let [left, right] = ["left", "right"].map(|side| library(format!("{side}{level}")).depends_on(top.clone()));
            top = library(format!("join{level}")).depends_on(left).depends_on(right);
        }
        metadata("count", tiny().depends_on(top).link()?.include_dirs().len().to_string())?;
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        metadata("kilobytes", status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap())?;
    };
    for how in ["built", "store"] {
        let run = sandbox.run(&recipe).ok();
        assert_eq!((run.meta("obtained"), run.meta("count")), (how, "203"));
        assert!(
            run.meta("kilobytes").parse::<u32>().unwrap() < 100_000,
            "{}",
            run.meta("kilobytes")
        );
    }
}

#[test]
fn an_archive_may_be_very_deep() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("mkdir -p crate/tiny/{}", "a/".repeat(700)));
    assert_eq!(
        sandbox.with_archive().outcome(&from_archive()),
        got("built", 1)
    );
}

#[test]
fn a_huge_local_file_is_refused_before_it_is_copied() {
    let sandbox = Sandbox::new().with_archive();
    sandbox.sh("truncate -s 9G origin/tiny.tar.gz");
    // Writing more than this would kill the script.
    sandbox
        .under(&["prlimit", "--fsize=1000000"])
        .run(&from_archive())
        .fails(&["SYSFORGE_MAX_DOWNLOAD"]);
}

#[test]
fn a_mistake_in_the_recipe_is_not_called_damage() {
    let sandbox = Sandbox::new();
    sandbox.run(&tiny()).ok();
    let recipe = script! { if arg("WRONG") == "libs" { tiny().libs(["tinny"]) } else { tiny().require_symbol("tinny") }.link()?; };
    for wrong in ["libs", "symbol"] {
        assert!(
            !sandbox
                .env("WRONG", wrong)
                .run(&recipe)
                .fails(&["tinny"])
                .stdout
                .contains("damaged")
        );
    }
    assert_eq!(sandbox.outcome(&tiny()), got("store", 1));
}

#[test]
fn a_full_target_directory_is_not_called_damage() {
    require_namespaces!();
    let sandbox = Sandbox::new();
    sandbox.sh("echo 'char big[300000] = {1};' >>crate/tiny/tiny.c");
    sandbox.run(&tiny()).ok();
    let small = sandbox.under(&[
        "unshare",
        "-rm",
        "sh",
        "-c",
        "mount -t tmpfs -o size=100k x \"$OUT_DIR\" && exec \"$0\"",
    ]);
    assert!(
        !small
            .run(&tiny())
            .fails(&["No space left", "free some space"])
            .stdout
            .contains("damaged")
    );
}

#[test]
fn cmakes_failure_is_quoted_as_far_as_the_compilers_error() {
    require!("cmake");
    let sandbox = Sandbox::new().env("SYSFORGE_TINY_CFLAGS", "-include no-such-header.h");
    let chatter = "case $* in *testCCompiler*) seq 30;; esac; exec /usr/bin/cc \"$@\"";
    let recipe = script! { tiny().build_with(CMake::new()).link()?; };
    sandbox
        .tool("cc", chatter)
        .run(&recipe)
        .fails(&["CMake Error", "fatal error: no-such-header.h"]);
}

#[test]
fn the_prefix_may_be_named_as_a_directory_to_install_into() {
    require!("cmake");
    let sandbox = Sandbox::new();
    sandbox.sh("sed -i 's/DESTINATION lib/DESTINATION ${WHERE}/' crate/tiny/CMakeLists.txt");
    let recipe =
        script! { tiny().build_with(CMake::new().define("WHERE", "{prefix}/lib")).link()?; };
    assert_eq!(sandbox.outcome(&recipe), got("built", 1));
}

#[test]
fn one_quoted_argument_stays_one() {
    let sandbox = Sandbox::new().env("SYSFORGE_TINY_CONFIGURE_ARGS", "\"DEFINES=-DA=3 -DV=A\"");
    assert_eq!(sandbox.outcome(&tiny()), got("built", 3));
}

#[test]
fn a_tilde_may_name_a_user() {
    let sandbox = Sandbox::new();
    sandbox
        .env("SYSFORGE_CACHE_DIR", "~nosuchuser/cache")
        .run(&tiny())
        .fails(&["home directory is unknown"]);
    assert_eq!(sandbox.sh("ls crate"), "tiny");
    let home = sandbox.sh("echo ~root");
    sandbox
        .env("TINY_DIR", "~root/no-such-prefix")
        .run(&tiny())
        .fails(&[&format!("{home}/no-such-prefix does not exist")]);
}

#[test]
fn a_killed_download_does_not_stay() {
    let sandbox = Sandbox::new();
    sandbox
        .write("out/sysforge/fetch/0123456789ab/file", "half")
        .run(&tiny())
        .ok();
    assert!(!sandbox.path("out/sysforge/fetch/0123456789ab").exists());
}

#[test]
fn only_the_stores_own_directories_are_tagged_as_a_cache() {
    let sandbox = Sandbox::new();
    let earlier_tag =
        "Signature: 8a477f597d28d172789f06886806bc55\n# sysforge can rebuild everything here.\n";
    sandbox
        .write("store/thesis.tex", "")
        .write("store/CACHEDIR.TAG", earlier_tag)
        .run(&tiny())
        .ok();
    assert_eq!(
        sandbox.sh("cd store; find . -name CACHEDIR.TAG | sort | xargs"),
        "./v1/CACHEDIR.TAG ./v3/CACHEDIR.TAG"
    );
    // A store inside the source is still no part of it.
    let inside = sandbox.env("SYSFORGE_CACHE_DIR", sandbox.path("crate/tiny/store"));
    assert_eq!(
        [inside.outcome(&tiny()), inside.outcome(&tiny())],
        [got("built", 1), got("store", 1)]
    );
}
