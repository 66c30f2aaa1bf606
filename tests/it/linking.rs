//! The right file is linked, or there is an error.

use crate::{got, tiny};
use testkit::{Sandbox, require, script};

#[test]
fn lib64_and_multiarch_directories_are_found() {
    let sandbox = Sandbox::new();
    let recipe = script! { tiny().build_with(Make::new().var("LIBDIR", format!("{{prefix}}/{}", arg("LIB")))).link()?; };
    for lib in [
        "lib64".to_owned(),
        format!("lib/{}-linux-gnu", std::env::consts::ARCH),
    ] {
        assert_eq!(sandbox.env("LIB", lib).outcome(&recipe), got("built", 1));
    }
}

#[test]
fn a_default_directory_is_never_emitted_and_static_is_static() {
    require!("pkg-config", "/usr/include/zlib.h");
    let sandbox = Sandbox::new();
    let zlib = script! { Library::new("zlib", "1").pkg_config("zlib").libs(["z"]).system_libs(["m", "dl"]).link()?; };
    let program = "unsafe extern \"C\" { safe fn compressBound(n: u64) -> u64; }
        fn main() { print!(\"{} {}\", compressBound(0), std::fs::read_to_string(\"/proc/self/maps\").unwrap().contains(\"libz.so\")) }";
    let dynamic = sandbox.run(&zlib).ok();
    let searched = dynamic
        .directives("rustc-link-search")
        .concat()
        .replace("native=", "");
    assert_eq!(
        (
            sandbox.sh(&format!("ls {searched}")).as_str(),
            dynamic.directives("rustc-link-arg").len()
        ),
        ("libz.so", 0)
    );
    assert_eq!(sandbox.rust(&dynamic, program), "13 true");

    let fixed = sandbox.env("ZLIB_STATIC", "ON").run(&zlib).ok();
    assert_eq!(
        fixed.directives("rustc-link-lib"),
        ["static=z", "dylib=m", "dylib=dl"]
    );
    assert_eq!(
        sandbox.sh(&format!(
            "ls {}",
            fixed
                .directives("rustc-link-search")
                .concat()
                .replace("native=", "")
        )),
        "libz.a"
    );
    assert_eq!(sandbox.rust(&fixed, program), "13 false");
}

#[test]
fn linkage_is_honoured_or_refused() {
    let sandbox = Sandbox::new();
    let prefix = sandbox.env("TINY_DIR", sandbox.install_tiny("prefix", 3, ""));
    assert_eq!(
        prefix.run(&tiny()).ok().directives("rustc-link-lib"),
        ["dylib=tiny"]
    );
    sandbox.sh("rm prefix/lib/libtiny.a");
    prefix.env("TINY_STATIC", "1").run(&tiny()).fails(&[
        "no libtiny.a",
        "libtiny.so exists",
        "static link",
    ]);

    let shared = sandbox.env("TINY_STATIC", "no");
    let run = shared.run(&tiny()).ok();
    assert_eq!(
        (run.directives("rustc-link-lib"), shared.value(&run)),
        (vec!["dylib=tiny"], 1)
    );
    shared
        .run(&script! { tiny().builds_static_only("plugins need it").link()?; })
        .fails(&["TINY_STATIC", "plugins need it"]);
}

#[test]
fn a_member_that_only_registers_itself_can_be_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.c",
        "int registered; int tiny_value(void) { return registered; }",
    );
    sandbox.write(
        "crate/tiny/plugin.c",
        "extern int registered; __attribute__((constructor)) static void init(void) { registered = 9; }",
    );
    let recipe = script! {
        let lib = if arg("WHOLE") == "1" { Lib::new("tiny").whole_archive() } else { Lib::new("tiny") };
        Library::new("tiny", "1").source(Directory::new("tiny")).build_with(Cc::new().files(["*.c"])).libs([lib]).link()?.link()?;
    };
    assert_eq!(sandbox.outcome(&recipe).1, 0);
    assert_eq!(sandbox.env("WHOLE", "1").outcome(&recipe).1, 9);
}

#[test]
fn a_shim_that_is_the_only_user_links_with_gnu_ld() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/shim.c",
        "#include <tiny.h>\n#include \"factor.h\"\nint doubled(void) { return FACTOR * tiny_value(); }",
    );
    sandbox.write("crate/factor.h", "#define FACTOR TWO");
    let recipe = script! {
        let shim = Cc::new().files(["shim.c"]).flag_if_supported("-DTWO=2").flag_if_supported("-fno-such-flag");
        tiny().link()?.link_shim("shim", shim)?;
    };
    for is_static in ["0", "1"] {
        let run = sandbox.env("TINY_STATIC", is_static).run(&recipe).ok();
        assert_eq!(
            sandbox.rust(
                &run,
                "unsafe extern \"C\" { safe fn doubled() -> i32; } fn main() { print!(\"{}\", doubled()) }"
            ),
            "2"
        );
        assert!(
            run.directives("rerun-if-changed")
                .iter()
                .any(|path| path.ends_with("factor.h"))
        );
    }
}

#[test]
fn private_libraries_linker_flags_and_verbatim_names() {
    require!("pkg-config");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.c",
        "int helper(void); double cbrt(double); int tiny_value(void) { return cbrt(helper()) + 0.5; }",
    );
    let prefix = sandbox.install_tiny("prefix", 0, "");
    sandbox.write("helper.c", "int helper(void) { return 27; }");
    sandbox.sh("cc -c -fPIC helper.c && ar rcs prefix/lib/libhelper.a helper.o");
    sandbox.sh("echo 'Libs.private: -lhelper -lm -Wl,-z,now' >>prefix/lib/pkgconfig/tiny.pc");
    for with in [
        sandbox.env("TINY_DIR", &prefix),
        sandbox.env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig")),
    ] {
        let run = with.env("TINY_STATIC", "1").run(&tiny()).ok();
        assert_eq!(
            run.directives("rustc-link-lib"),
            ["static=tiny", "static=helper", "dylib=m"]
        );
        assert!(
            run.warnings().contains("-Wl,-z,now")
                && run.directives("rustc-link-arg") == ["-Wl,-z,now"]
        );
        assert_eq!(with.value(&run), 3);
    }

    let other = Sandbox::new();
    let runtime_only = other.env("TINY_DIR", other.install_tiny("prefix", 4, ""));
    other.sh("rm prefix/lib/libtiny.so prefix/lib/libtiny.a");
    assert_eq!(
        runtime_only.outcome(&script! { Library::new("tiny", "1").libs([Lib::verbatim("libtiny.so.1")]).link()?; }).1,
        4
    );
}

#[test]
fn a_library_can_be_named_by_its_path() {
    let sandbox = Sandbox::new();
    let file = format!("{}/lib/libtiny.a", sandbox.install_tiny("prefix", 4, ""));
    let recipe = script! { Library::new("tiny", "1").search_system().libs([Lib::verbatim(arg("FILE"))]).link()?; };
    assert_eq!(sandbox.env("FILE", file).outcome(&recipe), got("system", 4));
}

#[test]
fn an_install_without_the_right_library_is_an_error() {
    require!("aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new();
    let foreign = script! { tiny().build_with(Make::new().var("CC", "aarch64-linux-gnu-gcc -fPIC")).link()?; };
    sandbox
        .run(&foreign)
        .fails(&["libtiny.a is for aarch64", "It installed: lib/libtiny.a"]);
    sandbox.sh("sed -i '/cp libtiny/d; /ln -sf/d' crate/tiny/Makefile");
    sandbox
        .run(&tiny())
        .fails(&["no libtiny.a", "It installed: ", "include/tiny.h"]);
    assert!(sandbox.stored("builds").is_empty());
}

#[test]
fn the_trial_link_of_a_stored_build_is_made_once() {
    let sandbox = Sandbox::new();
    sandbox.spy("cc");
    let trials = || {
        sandbox.write("cc.calls", "").sh("rm -rf out/sysforge");
        sandbox.run(&tiny()).ok();
        sandbox
            .read("cc.calls")
            .lines()
            .filter(|call| call.contains("/words"))
            .count()
    };
    assert_eq!([trials(), trials()], [1, 0]);
    sandbox.sh("echo 'int more;' >>crate/tiny/tiny.c");
    assert_eq!(trials(), 1);
}

#[test]
fn a_whole_archive_finds_the_plain_one_behind_it_under_gnu_ld() {
    let sandbox = Sandbox::new();
    sandbox.archive(
        "site/lib/libtiny.a",
        &["int below(void); int tiny_value(void) { return below(); }"],
        "",
    );
    sandbox.archive(
        "site/lib/libbelow.a",
        &["int below(void) { return 7; }"],
        "",
    );
    let recipe = script! {
        let below = Library::new("below", "1.0").search_prefix(arg("TINY_DIR")).libs(["below"]);
        Library::new("tiny", "1.0").libs([Lib::new("tiny").whole_archive()]).depends_on(below).link()?;
    };
    let sandbox = sandbox.env("TINY_DIR", sandbox.path("site"));
    assert_eq!(sandbox.value_one_crate_down(&sandbox.run(&recipe).ok()), 7);
}

#[test]
fn prelinked_archives_keep_their_constructors_in_a_staticlib() {
    let sandbox = Sandbox::new();
    let driver =
        "extern int drivers; __attribute__((constructor)) static void add(void) { drivers += 1; }";
    sandbox.archive("site/lib/libdrivers.a", &[driver, driver], "");
    sandbox.archive(
        "site/lib/libcore.a",
        &["int drivers; int core_count(void) { return drivers; }"],
        "",
    );
    sandbox.write(
        "main.c",
        "#include <stdio.h>\nint yours(void); int main(void) { printf(\"%d\", yours()); }",
    );
    let recipe = script! {
        let libs = ["drivers", "core"].map(|name| Lib::new(name).whole_archive());
        Library::new("core", "1.0").libs(libs).when(arg("PRELINK") == "1", Library::prelink).link()?;
    };
    let yours = "unsafe extern \"C\" { safe fn core_count() -> i32; } #[unsafe(no_mangle)] extern \"C\" fn yours() -> i32 { core_count() }";
    for (prelink, drivers) in [("0", "0"), ("1", "2")] {
        let run = sandbox
            .env("CORE_DIR", sandbox.path("site"))
            .env("PRELINK", prelink)
            .run(&recipe)
            .ok();
        assert_eq!(
            sandbox
                .staticlib(&run, yours)
                .sh("cc main.c libyours.a; ./a.out"),
            drivers
        );
    }
}
