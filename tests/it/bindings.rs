//! What the header offers, Rust gets, with C's layout.

use crate::{AARCH64, got};
use testkit::{Sandbox, Script, require, script};

const HEADER: &str = r#"
#include <stdint.h>
#define TINY_MK(a, b) ((a) << 8 | (b))
#define TINY_VERSION TINY_MK(7, 2)
#define TINY_CAST ((int)1)
#define TINY_ALL (~0ULL)
#define TINY_NAME "tiny"
enum tiny_bit { TINY_BIT = 4, TINY_OPTION_VERSION = 1 };
#define TINY_FLAG (1u << TINY_BIT)
struct tiny_point { char tag; union { int type; struct { short low; uint64_t high; }; }; struct { char x, y; } inner; };
typedef struct __attribute__((packed)) { char a; int b; unsigned bits : 3; int rest[]; } tiny_packed;
typedef float tiny_vector __attribute__((vector_size(16)));
struct tiny_numbers { int count; int row[2]; int grid[2][2]; long double wide; tiny_vector lanes; };
static inline int opens(char c) { return c == '{'; }
extern int tiny_level;
extern const char tiny_names[][4];
long tiny_scale(long factor, enum tiny_bit, void (*done)(int, int), unsigned short width);
int tiny_value(void);
int tiny_add(int a, const char *b);
static inline int tiny_twice(struct tiny_point *p) { return 2 * tiny_value() + p->inner.y + (int)sizeof *p; }
"#;

const PROGRAM: &str = r#"include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
fn main() {
    let mut point = tiny_point::default();
    point.inner.y = 100;
    let (flag, all): (u32, u64) = (TINY_FLAG, TINY_ALL);
    print!("{TINY_VERSION} {TINY_CAST} {flag} {all} {} {}", size_of::<tiny_point>(), unsafe { tiny_twice(&mut point) });
}"#;

const OUTPUT: &str = "1794 1 16 18446744073709551615 32 134";

fn recipe() -> Script {
    script! {
        let bindings = Bindings::new(&tiny().link()?).header("tiny.h").allow("tiny_.*|TINY_.*").generate(arg("GENERATE") == "1");
        if arg("STABLE") == "1" { bindings.stable_abi() } else { bindings }.write("tiny.rs")?;
    }
}

/// A sandbox whose crate ships bindings for `HEADER`, and that has no libclang from then on.
fn with_shipped_set() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("crate/tiny/tiny.h", HEADER);
    let run = sandbox
        .env("GENERATE", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"))
        .run(&recipe())
        .ok();
    assert_eq!(sandbox.rust(&run, PROGRAM), OUTPUT);
    sandbox.sh("rm -r out");
    sandbox.env("LIBCLANG_PATH", "/nonexistent")
}

#[test]
fn a_shipped_set_needs_no_libclang_under_either_compiler() {
    require!("clang");
    let sandbox = with_shipped_set();
    for with in [
        sandbox
            .env("CC", "clang")
            .env("CFLAGS", "-Wall -Wextra -Werror"),
        sandbox.env("TINY_STATIC", "0"),
    ] {
        let run = with.run(&recipe()).ok();
        assert_eq!(with.rust(&run, PROGRAM), OUTPUT);
        assert!(
            run.directives("rerun-if-changed")
                .iter()
                .all(|path| !path.starts_with(&sandbox.at("out")))
        );
    }
    sandbox
        .env("GENERATE", "1")
        .run(&recipe())
        .fails(&["needs libclang", "libclang-dev"]);
    sandbox.sh("rm -r out crate/tiny");
    sandbox
        .env("DOCS_RS", "1")
        .with_only(&[])
        .run(&recipe())
        .ok();
    assert_eq!(
        sandbox.read("out/tiny.rs"),
        sandbox.read("crate/bindings/1.0/tiny.rs")
    );
}

#[test]
fn any_disagreement_with_the_header_is_an_error() {
    require!("clang", "aarch64-linux-gnu-gcc");
    let sandbox = with_shipped_set();
    let edited = |from: &str, to: &str| {
        sandbox
            .write("crate/tiny/tiny.h", HEADER.replace(from, to))
            .clone()
    };
    for (from, to, message) in [
        (
            "char x, y",
            "char y, x",
            "field `inner.x` of `struct tiny_point` differs",
        ),
        ("short low", "int low", "field `low`"),
        (
            "} inner;",
            "} inner; long more;",
            "size of `struct tiny_point`",
        ),
        ("__attribute__((packed))", "", "size of `tiny_packed`"),
        ("(~0ULL)", "(~1ULL)", "`TINY_ALL` differs"),
        (
            "TINY_OPTION_VERSION = 1",
            "TINY_OPTION_VERSION = 2",
            "`TINY_OPTION_VERSION` differs",
        ),
        (
            "#define TINY_CAST",
            "#define TINY_OTHER",
            "`TINY_CAST` is missing",
        ),
        (
            "int a, const char *b",
            "int a",
            "function `tiny_add` differs",
        ),
        (
            "int a, const char *b",
            "const char *b, int a",
            "function `tiny_add`",
        ),
        ("int tiny_add", "long tiny_add", "function `tiny_add`"),
    ] {
        edited(from, to).run(&recipe()).fails(&[
            "no shipped bindings fit",
            message,
            "`bindgen` feature",
        ]);
    }
    edited("short low", "int low")
        .env("CC", "clang")
        .run(&recipe())
        .fails(&["field `low`"]);
    let on_arm = edited(
        "short low;",
        "\n#ifdef __aarch64__\nint low;\n#else\nshort low;\n#endif\n",
    );
    on_arm.run(&recipe()).ok();
    on_arm
        .target(AARCH64)
        .run(&recipe())
        .fails(&["field `low`"]);
}

#[test]
fn a_stable_abi_may_lack_or_add_but_not_move() {
    require!("clang");
    let sandbox = with_shipped_set().env("STABLE", "1");
    let older = HEADER
        .replace("#define TINY_CAST", "#define X")
        .replace("tiny_twice", "gone")
        .replace(" int rest[];", "");
    for compiler in ["gcc", "clang"] {
        let with = sandbox.env("CC", compiler);
        for compatible in [
            older.clone(),
            HEADER.replace("} inner;", "} inner; long more;"),
        ] {
            with.write("crate/tiny/tiny.h", compatible)
                .run(&recipe())
                .ok();
        }
        with.write(
            "crate/tiny/tiny.h",
            older.replace("char tag;", "long first; char tag;"),
        )
        .run(&recipe())
        .fails(&["field `tag`"]);
    }
}

#[test]
fn a_header_without_inline_functions_generates_in_a_read_only_crate() {
    require!("clang");
    let sandbox = Sandbox::new()
        .env("GENERATE", "1")
        .env("SYSFORGE_CACHE_DIR", "off")
        .unprivileged();
    let run = sandbox.run(&recipe()).ok();
    assert_eq!(run.directives("rustc-link-lib"), ["static=tiny"]);
    assert!(sandbox.read("out/tiny.rs").contains("pub fn tiny_value"));
    sandbox
        .env("GENERATE", "")
        .run(&recipe())
        .fails(&["ships no bindings/*/tiny.rs", "SYSFORGE_SHIP_BINDINGS"]);
}

#[test]
fn a_number_that_differs_is_named() {
    require!("clang");
    let sandbox = with_shipped_set();
    for compiler in ["gcc", "clang"] {
        // An installation spares a build for each header.
        let with = sandbox
            .env("CC", compiler)
            .env("TINY_DIR", sandbox.install_tiny("prefix", 1, ""));
        let edited = |from: &str, to: &str| {
            with.write("prefix/include/tiny.h", HEADER.replace(from, to))
                .run(&recipe())
        };
        for (from, to, message) in [
            (
                "long tiny_scale",
                "double tiny_scale",
                "the function `tiny_scale` differs",
            ),
            (
                "long factor",
                "double factor",
                "parameter 1 of the function `tiny_scale` differs",
            ),
            ("long factor", "int factor", "parameter 1 of"),
            ("unsigned short width", "uint64_t", "parameter 4 of"),
            ("int count", "float count", "field `count`"),
            ("int row", "float row", "field `row`"),
            ("int grid", "float grid", "field `grid`"),
            (
                "int tiny_level",
                "char tiny_level",
                "the variable `tiny_level` differs",
            ),
            (
                "int tiny_level",
                "float tiny_level",
                "the variable `tiny_level`",
            ),
            (
                "char tiny_names",
                "short tiny_names",
                "the variable `tiny_names`",
            ),
        ] {
            edited(from, to).fails(&[message]);
        }
        edited("long factor, enum tiny_bit", "const int64_t by, int").ok();
        edited("tiny_names[]", "tiny_names[9]").ok();
    }
}

#[test]
fn a_version_macro_may_differ_and_gets_the_headers_value() {
    require!("clang");
    let sandbox = with_shipped_set();
    let run = sandbox
        .write(
            "crate/tiny/tiny.h",
            HEADER.replace("TINY_MK(7, 2)", "TINY_MK(7, 3)"),
        )
        .run(&recipe())
        .ok();
    assert_eq!(sandbox.rust(&run, PROGRAM), OUTPUT.replace("1794", "1795"));
}

#[test]
fn the_source_is_next_when_no_set_fits_the_systems_library() {
    require!("clang", "pkg-config");
    let sandbox = with_shipped_set();
    let prefix = sandbox.install_tiny("prefix", 50, "");
    let system = sandbox
        .env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig"))
        .under(&["timeout", "120"]);
    let recipe = script! {
        // A second run of `main` would wait for this lock, and would add a second line.
        let mut runs = std::fs::File::options().create(true).append(true).open(arg("OUT_DIR") + "/runs").unwrap();
        runs.lock().unwrap();
        std::io::Write::write_all(&mut runs, b"run\n").unwrap();
        println!("cargo::rustc-cfg=before");
        let library = tiny().link()?;
        println!("cargo::rustc-cfg={}", library.obtained());
        Bindings::new(&library).header("tiny.h").write("tiny.rs")?;
    };
    assert_eq!(
        system.run(&recipe).ok().directives("rustc-cfg"),
        ["before", "system"]
    );

    sandbox.write(
        "prefix/include/tiny.h",
        HEADER.replace("short low", "int low"),
    );
    let run = system.run(&recipe).ok();
    assert_eq!(run.directives("rustc-cfg"), ["before", "built"]);
    assert_eq!(sandbox.read("out/runs"), "run\nrun\n");
    assert!(
        run.directives("rustc-link-lib")
            .iter()
            .all(|library| library.starts_with("static="))
    );
    assert!(
        run.directives("rerun-if-changed")
            .contains(&sandbox.at("prefix/include/tiny.h").as_str())
    );
    assert_eq!(sandbox.rust(&run, PROGRAM), OUTPUT);

    system
        .env("TINY_DIR", &prefix)
        .run(&recipe)
        .fails(&["no shipped bindings fit"]);
    system
        .env("SYSFORGE_USE", "system")
        .run(&recipe)
        .fails(&["no shipped bindings fit"]);
    sandbox.sh("rm -r crate/tiny");
    system.run(&recipe).fails(&[
        "no shipped bindings fit",
        "field `low`",
        "source: the source directory",
    ]);
}

#[test]
fn a_set_with_the_c_librarys_types_warns_unless_it_is_for_one_target() {
    require!("clang", "aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new();
    let header = "#include <stdarg.h>\n#include <stdio.h>\n#include <sys/stat.h>\nint tiny_log(FILE *, va_list, struct stat *);";
    sandbox.write("crate/tiny/tiny.h", header);
    let recipe = script! {
        let bindings = Bindings::new(&tiny().link()?).header("tiny.h").allow("tiny_.*").generate(arg("GENERATE") == "1");
        bindings.when(arg("BY_TARGET") == "1", Bindings::by_target).write("tiny.rs")?;
    };
    let shipping = sandbox
        .env("GENERATE", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"));
    let warnings = shipping.run(&recipe).ok().warnings();
    assert!(
        ["FILE", "stat", "va_list", "libc_types", "by_target"]
            .iter()
            .all(|word| warnings.contains(word)),
        "{warnings}"
    );
    sandbox
        .target(AARCH64)
        .run(&recipe)
        .fails(&["no shipped bindings fit"]);

    sandbox.sh("rm -r crate/bindings");
    for with in [shipping.clone(), shipping.target(AARCH64)] {
        assert_eq!(with.env("BY_TARGET", "1").run(&recipe).ok().warnings(), "");
    }
    for with in [sandbox.clone(), sandbox.target(AARCH64)] {
        with.run(&recipe).ok();
        let own = format!(
            "crate/bindings/1.0/{}/tiny.rs",
            with.variable("TARGET").unwrap()
        );
        assert!(
            sandbox.read("out/tiny.rs").contains("tiny_log")
                && sandbox.read("out/tiny.rs") == sandbox.read(&own)
        );
    }
}

#[test]
fn everything_is_generated_where_nothing_is_allowed_by_name() {
    require!("clang");
    let sandbox = Sandbox::new();
    let includes = ["stddef", "stdio", "stdlib", "string", "limits", "stdbool"]
        .map(|name| format!("#include <{name}.h>\n"));
    sandbox.write("crate/tiny/tiny.h", includes.concat() + HEADER);
    let recipe = script! { Bindings::new(&tiny().link()?).header("tiny.h").generate(true).write("tiny.rs")?; };
    for compiler in ["gcc", "clang"] {
        assert_eq!(
            sandbox.rust(&sandbox.env("CC", compiler).run(&recipe).ok(), PROGRAM),
            OUTPUT
        );
    }
}

#[test]
fn flag_sets_and_unions_have_what_wrappers_need() {
    require!("clang");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/tiny/tiny.h",
        "enum tiny_flags { TINY_A = 1, TINY_B = 4 }; union tiny_id { int number; char bytes[4]; };
         struct tiny_attr { int size; union { int a; float b; }; union tiny_id id; };",
    );
    let recipe = script! {
        Bindings::new(&tiny().link()?).header("tiny.h").allow("tiny_.*").generate(true)
            .enum_style("tiny_flags", EnumStyle::FlagSet).always_debug().own_debug("tiny_id").write("tiny.rs")?;
    };
    let program = r#"include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
        impl std::fmt::Debug for tiny_id { fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { f.write_str("mine") } }
        const BOTH: tiny_flags = tiny_flags::TINY_A.union(tiny_flags::TINY_B);
        fn main() {
            let (signed, wide): (i32, u64) = ((BOTH & !tiny_flags::TINY_A).into(), BOTH.into());
            assert!(BOTH.contains(tiny_flags::TINY_B) && !tiny_flags::TINY_B.contains(BOTH));
            print!("{signed} {wide} {} {:?}", tiny_flags::default().0, tiny_attr::default());
        }"#;
    let printed = sandbox.rust(&sandbox.run(&recipe).ok(), program);
    assert!(
        printed.starts_with("4 5 0 tiny_attr { size: 0, ") && printed.ends_with("id: mine }"),
        "{printed}"
    );
}

/// A sandbox that ships a set made with `-DWIDE=short`, and has an installation of `tiny`.
fn with_set_and_installation(recipe: &Script, shipped: &str) -> Sandbox {
    let sandbox = Sandbox::new().env("SHIPPED", shipped);
    sandbox.write(
        "crate/tiny/tiny.h",
        "int tiny_value(void);\nstruct tiny_pair { WIDE a, b; };",
    );
    sandbox.sh("sed -i '/#include/d' crate/tiny/tiny.c");
    let shipping = sandbox.env(
        "SYSFORGE_SHIP_BINDINGS",
        sandbox.path(&format!("crate/{shipped}")),
    );
    shipping.env("CARGO_FEATURE_BINDGEN", "1").run(recipe).ok();
    let prefix = sandbox.install_tiny("prefix", 50, "");
    sandbox.sh("rm -r out store");
    sandbox.env("PKG_CONFIG_PATH", format!("{prefix}/lib/pkgconfig"))
}

fn recipe_with_flags() -> Script {
    script! {
        let recipe = tiny().when(arg("REQUIRED") != "", |recipe| recipe.require_bindings([arg("REQUIRED")]));
        Bindings::new(&recipe.link()?)
            .header("tiny.h")
            .clang_args(["-DWIDE=short".to_owned(), format!("-I{}/own", arg("CARGO_MANIFEST_DIR")), format!("-I{}", arg("OUT_DIR"))])
            .shipped(arg("SHIPPED"))
            .when(arg("SHIPPED") != "bindings", Bindings::by_target)
            .follow_features()
            .write("tiny.rs")?;
    }
}

const LONGER_PAIR: &str = "int tiny_value(void);\nstruct tiny_pair { WIDE a; long b; };";

#[test]
fn a_set_is_proven_with_its_own_flags_wherever_the_crate_keeps_it() {
    require!("clang", "pkg-config");
    let recipe = recipe_with_flags();
    let sandbox = with_set_and_installation(&recipe, "src/generated");
    let checks = sandbox.sh("cat crate/src/generated/1.0/*/tiny.checks.c");
    assert!(
        checks.contains("// flag: -I./own\n") && !checks.contains(&sandbox.at("")),
        "{checks}"
    );
    assert_eq!(sandbox.outcome(&recipe), got("system", 50));
    sandbox.env("SYSFORGE_USE", "system").run(&recipe).ok();
    assert!(!sandbox.path("store").exists() && sandbox.sh("ls -A home").is_empty());

    sandbox.write("prefix/include/tiny.h", LONGER_PAIR);
    assert_eq!(sandbox.outcome(&recipe), got("built", 1));
    assert_eq!(
        sandbox.env("REQUIRED", "tiny").outcome(&recipe),
        got("store", 1)
    );
    assert_eq!(
        sandbox.env("CARGO_FEATURE_BINDGEN", "1").outcome(&recipe),
        got("system", 50)
    );
    sandbox
        .env("REQUIRED", "other")
        .run(&recipe)
        .fails(&["no shipped bindings fit"]);
}

#[test]
fn a_set_without_a_label_works_where_it_fits_and_its_misfit_says_how_to_write_it_again() {
    require!("clang", "pkg-config");
    let recipe = recipe_with_flags();
    let sandbox = with_set_and_installation(&recipe, "bindings");
    sandbox.sh(r"sed -i '\,^//,d; /^$/d' crate/bindings/1.0/tiny.checks.c");
    assert_eq!(sandbox.outcome(&recipe), got("system", 50));
    sandbox.write("prefix/include/tiny.h", LONGER_PAIR);
    let dir = sandbox.at("crate/bindings");
    let command = format!(
        "SYSFORGE_TINY_USE=source SYSFORGE_SHIP_BINDINGS={dir} cargo build --features bindgen"
    );
    sandbox.run(&recipe).fails(&["tiny_pair", &command]);

    let as_advised = sandbox
        .env("SYSFORGE_TINY_USE", "source")
        .env("SYSFORGE_SHIP_BINDINGS", dir);
    as_advised
        .env("CARGO_FEATURE_BINDGEN", "1")
        .run(&recipe)
        .ok();
    assert_eq!(sandbox.outcome(&recipe), got("store", 1));
}
