//! Installations that the user's search paths point to, as a cluster's modules set them.

use crate::{AARCH64, got, tiny};
use testkit::{Sandbox, require, script};

/// Installs a `tiny` that has no `.pc` file, and returns its prefix.
fn module(sandbox: &Sandbox, name: &str, value: u32) -> String {
    let prefix = sandbox.install_tiny(name, value, "");
    sandbox.sh(&format!("rm -r {name}/lib/pkgconfig"));
    prefix
}

fn loaded(sandbox: &Sandbox, prefixes: &[&str]) -> Sandbox {
    let joined = |dir: &str| {
        let dirs = prefixes.iter().map(|prefix| format!("{prefix}/{dir}:"));
        dirs.collect::<String>()
    };
    sandbox
        .env("CPATH", joined("include"))
        .env("LIBRARY_PATH", joined("lib"))
}

#[test]
fn what_the_compiler_finds_is_found_and_in_its_order() {
    let sandbox = Sandbox::new().env("TINY_STATIC", "1");
    let [first, second] =
        [("first", 4), ("second", 5)].map(|(name, value)| module(&sandbox, name, value));
    let other = sandbox.at("home");
    for (prefixes, value) in [
        ([&other, &first, &second], 4),
        ([&second, &other, &first], 5),
    ] {
        let with = loaded(&sandbox, &prefixes.map(String::as_str));
        assert_eq!(with.outcome(&tiny()), got("system", value));
    }

    let run = loaded(&sandbox, &[&first]).run(&tiny()).ok();
    assert_eq!(run.meta("root"), first);
    for name in ["LIBRARY_PATH", "CMAKE_PREFIX_PATH"] {
        assert!(run.directives("rerun-if-env-changed").contains(&name));
    }
}

#[test]
fn headers_may_lie_apart_from_the_library() {
    let sandbox = Sandbox::new().env("TINY_STATIC", "1");
    let prefix = module(&sandbox, "site", 4);
    sandbox.sh("mv site/include headers");
    let with = sandbox
        .env("C_INCLUDE_PATH", sandbox.path("headers"))
        .env("LIBRARY_PATH", format!("{prefix}/lib/"));
    assert_eq!(with.outcome(&tiny()), got("system", 4));
}

#[test]
fn cmakes_prefixes_are_searched() {
    let sandbox = Sandbox::new().env("TINY_STATIC", "1");
    let prefix = module(&sandbox, "site", 6);
    let list = format!("/absent::{}:{prefix}/", sandbox.at("home"));
    let with = sandbox.env("CMAKE_PREFIX_PATH", list);
    assert_eq!(with.outcome(&tiny()), got("system", 6));

    let named = with.env("TINY_DIR", module(&sandbox, "named", 7));
    assert_eq!(named.outcome(&tiny()), got("prefix", 7));
    let built = with.env("SYSFORGE_TINY_USE", "source");
    assert_eq!(built.outcome(&tiny()), got("built", 1));
}

#[test]
fn a_module_comes_before_the_systems_library() {
    require!("/usr/include/zlib.h");
    let zlib = script! {
        Library::new("zlib", "1").pkg_config("zlib").require_header("zlib.h").libs(["z"]).link()?;
    };
    let sandbox = Sandbox::new();
    sandbox.sh(
        "mkdir -p site/lib site/include; cp /usr/include/zlib.h /usr/include/zconf.h site/include
        cp -L $(cc -print-file-name=libz.so) site/lib",
    );
    let prefix = sandbox.at("site");
    assert_eq!(sandbox.run(&zlib).ok().meta("root"), "/usr");
    for with in [
        loaded(&sandbox, &[&prefix]),
        sandbox.env("CMAKE_PREFIX_PATH", &prefix),
    ] {
        assert_eq!(with.run(&zlib).ok().meta("root"), prefix);
    }
}

#[test]
fn a_cross_build_leaves_the_building_machines_modules_alone() {
    require!("aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new().env("TINY_STATIC", "1");
    let native = module(&sandbox, "native", 4);
    let cross = sandbox.target(AARCH64).env("SYSFORGE_USE", "system");
    let run = cross.env("CMAKE_PREFIX_PATH", &native).run(&tiny());
    assert!(!run.fails(&["cannot find"]).stderr.contains(&native));

    let arm = sandbox.install_tiny("arm", 5, "CC='aarch64-linux-gnu-gcc -fPIC'");
    let named = cross.env("CMAKE_PREFIX_PATH_aarch64_unknown_linux_gnu", &arm);
    assert_eq!(named.run(&tiny()).ok().meta("root"), arm);
}

#[test]
fn a_version_is_read_from_a_macros_arguments_or_after_an_abi_version() {
    let recipe = script! {
        tiny()
            .when(arg("BY") == "macro", |recipe| recipe.version_macros("tiny.h", ["PACKED"]))
            .when(arg("BY") == "abi", |recipe| recipe.version_after_abi(2))
            .require_version(">= 7")
            .link()?;
    };
    let sandbox = Sandbox::new();
    let sandbox = sandbox.env("TINY_DIR", module(&sandbox, "site", 4));
    let version = |by: &str| {
        sandbox
            .env("BY", by)
            .run(&recipe)
            .ok()
            .meta("version")
            .to_owned()
    };
    sandbox.sh(
        "echo '#define PACKED  PACK(7, 2,0)' >>site/include/tiny.h
        cd site/lib; mv libtiny.so.1 libtiny.so.1.14.44.0; ln -s libtiny.so.1.14.44.0 libtiny.so.1",
    );
    assert_eq!([version("macro"), version("abi")], ["7.2.0", "44.0"]);

    sandbox.install_tiny("site", 4, "");
    sandbox.sh("sed -i 's/^Version: .*/Version: 9.1.6.3/' site/lib/pkgconfig/tiny.pc");
    let old = sandbox.env("BY", "abi").run(&recipe);
    old.fails(&["it is version 6.3, and >= 7 is needed"]);
}
