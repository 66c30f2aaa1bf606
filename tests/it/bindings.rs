//! What the header offers, Rust gets, with C's layout.

use crate::AARCH64;
use testkit::{Sandbox, Script, require, script};

const HEADER: &str = r#"
#include <stdint.h>
#define TINY_MK(a, b) ((a) << 8 | (b))
#define TINY_VERSION TINY_MK(7, 2)
#define TINY_CAST ((int)1)
#define TINY_ALL (~0ULL)
#define TINY_NAME "tiny"
enum tiny_bit { TINY_BIT = 4 };
#define TINY_FLAG (1u << TINY_BIT)
struct tiny_point { char tag; union { int type; struct { short low; uint64_t high; }; }; struct { char x, y; } inner; };
typedef struct __attribute__((packed)) { char a; int b; unsigned bits : 3; int rest[]; } tiny_packed;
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
    let run =
        sandbox.env("GENERATE", "1").env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings")).run(&recipe()).ok();
    assert_eq!(sandbox.rust(&run, PROGRAM), OUTPUT);
    sandbox.sh("rm -r out");
    sandbox.env("LIBCLANG_PATH", "/nonexistent")
}

#[test]
fn a_shipped_set_needs_no_libclang_under_either_compiler() {
    require!("clang");
    let sandbox = with_shipped_set();
    for with in [sandbox.env("CC", "clang").env("CFLAGS", "-Wall -Wextra -Werror"), sandbox.env("TINY_STATIC", "0")] {
        let run = with.run(&recipe()).ok();
        assert_eq!(with.rust(&run, PROGRAM), OUTPUT);
        assert!(run.directives("rerun-if-changed").iter().all(|path| !path.starts_with(&sandbox.at("out"))));
    }
    sandbox.env("GENERATE", "1").run(&recipe()).fails(&["needs libclang", "libclang-dev"]);
    sandbox.sh("rm -r out crate/tiny");
    sandbox.env("DOCS_RS", "1").with_only(&[]).run(&recipe()).ok();
    assert_eq!(sandbox.read("out/tiny.rs"), sandbox.read("crate/bindings/1.0/tiny.rs"));
}

#[test]
fn any_disagreement_with_the_header_is_an_error() {
    require!("clang", "aarch64-linux-gnu-gcc");
    let sandbox = with_shipped_set();
    let edited = |from: &str, to: &str| sandbox.write("crate/tiny/tiny.h", HEADER.replace(from, to)).clone();
    for (from, to, message) in [
        ("char x, y", "char y, x", "field `inner.x` of `struct tiny_point` differs"),
        ("short low", "int low", "field `low`"),
        ("} inner;", "} inner; long more;", "size of `struct tiny_point`"),
        ("__attribute__((packed))", "", "size of `tiny_packed`"),
        ("TINY_MK(7, 2)", "TINY_MK(7, 3)", "`TINY_VERSION` differs"),
        ("#define TINY_CAST", "#define TINY_OTHER", "`TINY_CAST` is missing"),
        ("int a, const char *b", "int a", "function `tiny_add` differs"),
        ("int a, const char *b", "const char *b, int a", "function `tiny_add`"),
        ("int tiny_add", "long tiny_add", "function `tiny_add`"),
    ] {
        edited(from, to).run(&recipe()).fails(&["no shipped bindings fit", message, "`bindgen` feature"]);
    }
    edited("short low", "int low").env("CC", "clang").run(&recipe()).fails(&["field `low`"]);
    let on_arm = edited("short low;", "\n#ifdef __aarch64__\nint low;\n#else\nshort low;\n#endif\n");
    on_arm.run(&recipe()).ok();
    on_arm.target(AARCH64).run(&recipe()).fails(&["field `low`"]);
}

#[test]
fn a_stable_abi_may_lack_or_add_but_not_move() {
    require!("clang");
    let sandbox = with_shipped_set().env("STABLE", "1");
    let older =
        HEADER.replace("#define TINY_CAST", "#define X").replace("tiny_twice", "gone").replace(" int rest[];", "");
    for compiler in ["gcc", "clang"] {
        let with = sandbox.env("CC", compiler);
        for compatible in [older.clone(), HEADER.replace("} inner;", "} inner; long more;")] {
            with.write("crate/tiny/tiny.h", compatible).run(&recipe()).ok();
        }
        with.write("crate/tiny/tiny.h", older.replace("char tag;", "long first; char tag;"))
            .run(&recipe())
            .fails(&["field `tag`"]);
    }
}

#[test]
fn a_header_without_inline_functions_generates_in_a_read_only_crate() {
    require!("clang");
    let sandbox = Sandbox::new().env("GENERATE", "1").env("SYSFORGE_CACHE_DIR", "off").unprivileged();
    let run = sandbox.run(&recipe()).ok();
    assert_eq!(run.directives("rustc-link-lib"), ["static=tiny"]);
    assert!(sandbox.read("out/tiny.rs").contains("pub fn tiny_value"));
    sandbox.env("GENERATE", "").run(&recipe()).fails(&["ships no bindings/*/tiny.rs", "SYSFORGE_SHIP_BINDINGS"]);
}
