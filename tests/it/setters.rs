//! What a recipe can say and ask without code of its own.

use crate::{AARCH64, got};
use testkit::{Sandbox, require, script};

#[test]
fn plural_and_conditional_setters_equal_the_single_ones() {
    let recipe = script! {
        let library = || Library::new("a", "1");
        assert_eq!(
            library().patches(["p", "q"]).require_headers(["h"]).require_symbols(["s"]).needs_all([Need::tool("t")]),
            library().patch("p").patch("q").require_header("h").require_symbol("s").needs(Need::tool("t"))
        );
        assert_eq!(
            CMake::new().defines([("A", "1")]).switches([("B", true)]).build_targets(["t", "u"]).envs([("E", "2")]),
            CMake::new().define("A", "1").switch("B", true).build_target("t").build_target("u").env("E", "2")
        );
        assert_eq!(
            Autotools::new().vars([("A", "1")]).build_targets(["t"]).collect_all(["x", "y"], "lib"),
            Autotools::new().var("A", "1").build_target("t").collect("x", "lib").collect("y", "lib")
        );
        assert_eq!(Make::new().vars([("A", "1")]).build_targets(["t"]), Make::new().var("A", "1").build_target("t"));
        assert_eq!(Meson::new().defines([("a", "1")]).build_targets(["t"]), Meson::new().define("a", "1").build_target("t"));
        assert_eq!(
            Cc::new().includes(["i"]).defines([("A", "1")]).flags(["-w"]),
            Cc::new().include("i").define("A", "1").flag("-w")
        );
        assert_eq!(library().when(true, Library::cxx).when(false, Library::static_first), library().cxx());
        assert_eq!(library().when_some(Some("MIT"), Library::license).when_some(None::<&str>, Library::patch), library().license("MIT"));
    };
    Sandbox::new().run(&recipe).ok();
}

#[test]
fn a_path_reaches_the_build_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("crate/tiny/Makefile", "$(file >seen,$(A) $(value B))\nall:");
    let recipe = script! {
        let dir = std::path::Path::new("é {prefix} $x %41");
        let build = Make::new().var_path("A", dir).env_path("B", dir).build_target("all").collect("seen", ".");
        let seen = Library::new("a", "1").source(Directory::new("tiny")).build_with(build).resolve()?.read("seen")?;
        metadata("seen", seen.trim())?;
    };
    let path = sandbox.at("crate/é {prefix} $x %41");
    assert_eq!(
        sandbox.run(&recipe).ok().meta("seen"),
        format!("{path} {path}")
    );

    let not_text = script! {
        let dir: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"/caf\xe9");
        tiny().include_paths([dir]).link()?;
    };
    sandbox
        .run(&not_text)
        .fails(&["the path /caf", "is not UTF-8"]);
}

#[test]
fn a_shim_takes_paths_too() {
    let sandbox = Sandbox::new();
    sandbox.write("crate/my {source}/v.h", "#define V 8");
    sandbox.write(
        "crate/my {source}/shim.c",
        "#include <v.h>\nint tiny_value(void) { return V; }",
    );
    let recipe = script! {
        let data = Library::new("data", "1").source(Directory::new("tiny")).link()?;
        data.link_shim("shim", Cc::new().file_path("my {source}/shim.c").include_path("my {source}"))?;
    };
    assert_eq!(sandbox.outcome(&recipe), got("built", 8));
}

#[test]
fn linker_flags_reach_only_their_own_library() {
    let sandbox = Sandbox::new().env("SYSFORGE_TINY_LDFLAGS", "-Wl,--defsym=from_user=2");
    let recipe = script! { tiny().ldflags(["-Wl,--defsym=from_recipe=1"]).link()?; };
    let run = sandbox
        .env("SYSFORGE_OTHER_LDFLAGS", "-Wl,--no-such-option")
        .run(&recipe)
        .ok();
    let symbols = sandbox.sh(&format!("nm -D {}/libtiny.so", run.meta("lib")));
    assert!(
        symbols.contains("from_recipe") && symbols.contains("from_user"),
        "{symbols}"
    );
    assert_eq!(run.directives("rustc-link-arg"), [""; 0]);
}

#[test]
fn integer_constants_are_the_targets_own() {
    require!("aarch64-linux-gnu-gcc", "clang");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/numbers.h",
        "#define PACK(a, b) ((a) << 8 | (b))\n#define VERSION PACK(7, 2) /* 7.2 */\nenum { BIT = 3, MINUS = -5 };\n\
         #define FLAG (1u << BIT)\n#define ALL (~0ULL)\n#define HALF 0.5\n#define NAME \"x\"\nextern int variable;\n\
         #if 0\n#define HIDDEN 1\n#endif\n",
    );
    sandbox.write(
        "crate/tiny/class.h",
        "namespace n { constexpr int four = 4; }",
    );
    let recipe = script! {
        let library = Library::new("tiny", "1").source(Directory::new("tiny")).resolve()?;
        let all = ["VERSION", "MINUS", "FLAG", "ALL", "(char)-1", "HALF", "NAME", "variable", "HIDDEN"];
        let values = all.iter().map(|name| library.integer("numbers.h", name)).collect::<Result<Vec<Option<i128>>>>()?;
        metadata("values", format!("{values:?} {:?}", library.integer::<u8>("class.h", "n::four")?))?;
        let target = target()?;
        metadata("target", format!("{} {} {} {}", target.arch(), target.os(), target.is_cross(), target.matches("aarch64-*")))?;
        metadata("features", format!("{} {}", feature("io-uring"), feature("epoll")))?;
        if !arg("HEADER").is_empty() {
            library.integer::<u8>(&arg("HEADER"), "VERSION")?;
        }
    };
    let expected = |char: i32| {
        format!(
            "[Some(1794), Some(-5), Some(8), Some({}), Some({char}), None, None, None, None] Some(4)",
            u64::MAX
        )
    };
    let cross = sandbox
        .target(AARCH64)
        .env("CARGO_FEATURE_IO_URING", "1")
        .run(&recipe)
        .ok();
    assert_eq!(cross.meta("values"), expected(255));
    assert_eq!(
        [cross.meta("target"), cross.meta("features")],
        ["aarch64 linux true true", "true false"]
    );
    let clang = sandbox
        .env("CC", "clang")
        .env("CFLAGS", "-flto -Werror -Wall -fsigned-char");
    assert_eq!(clang.run(&recipe).ok().meta("values"), expected(-1));
    let no_assembler = sandbox
        .with_only(&["cc", "c++", "ar"])
        .env("CFLAGS", "-O0 -g3 -fverbose-asm -fsigned-char");
    assert_eq!(no_assembler.run(&recipe).ok().meta("values"), expected(-1));
    sandbox
        .env("HEADER", "numbers.h")
        .run(&recipe)
        .fails(&["VERSION in numbers.h is 1794, which u8 cannot hold"]);
    sandbox
        .env("HEADER", "absent.h")
        .run(&recipe)
        .fails(&["cannot read VERSION from absent.h of tiny"]);
}
