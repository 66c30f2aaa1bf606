//! Sets without the C library, Rust enums, and other names.

use crate::AARCH64;
use testkit::{Sandbox, require, script};

#[test]
fn a_portable_set_has_no_layout_of_the_c_librarys_and_fits_another_target() {
    require!("clang", "aarch64-linux-gnu-gcc");
    let sandbox = Sandbox::new();
    let header =
        "#include <setjmp.h>\n#include <stdarg.h>\n#include <stdio.h>\n#include <sys/stat.h>
        #define TINY_LIMIT 3
        struct tiny_file { FILE *stream; struct stat facts; };
        typedef struct { jmp_buf back; int code; } tiny_trap;
        typedef void (*tiny_log)(const char *, va_list);
        void tiny_catch(tiny_trap *, jmp_buf *, tiny_log);
        tiny_trap tiny_by_value(void);
        int tiny_vprint(const char *, va_list);
        long double tiny_precise(int);
        int tiny_value(void);";
    sandbox.write("crate/tiny/tiny.h", header);
    let recipe = script! { Bindings::new(&tiny().follow_features().link()?).header("tiny.h").portable().follow_features().write("tiny.rs")?; };
    let shipping = sandbox
        .env("CARGO_FEATURE_BINDGEN", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"));
    assert_eq!(shipping.run(&recipe).ok().warnings(), "");
    let set = sandbox.read("crate/bindings/1.0/tiny.rs");
    for kept in [
        "use ::libc::{FILE, stat}",
        "TINY_LIMIT",
        "pub facts: stat",
        "fn tiny_catch",
        "pub struct tiny_trap {\n    _unused",
    ] {
        assert!(set.contains(kept), "no {kept} in {set}");
    }
    for gone in ["printf", "EOF", "st_size", "va_list", "__jmpbuf"] {
        assert!(!set.contains(gone), "{gone} in {set}");
    }
    for listed in ["tiny_vprint", "tiny_by_value", "tiny_precise"] {
        assert!(set.contains(&format!("//   {listed}\n")) && set.matches(listed).count() == 1);
    }
    sandbox.target(AARCH64).run(&recipe).ok();
}

#[test]
fn a_rust_enum_is_proven_and_renamed_items_still_link() {
    require!("clang");
    let sandbox = Sandbox::new();
    let header = "#define TINY_LIMIT 3\nenum tiny_color { RED = 1, BLUE = -4 };
        typedef struct tiny_pen { enum tiny_color tiny_color; } tiny_pen_t;
        int tiny_value(void);\nstatic inline int tiny_ink(tiny_pen_t pen) { return pen.tiny_color; }";
    sandbox.write("crate/tiny/tiny.h", header);
    let recipe = script! {
        let bindings = Bindings::new(&tiny().link()?).header("tiny.h").enum_style("tiny_color", EnumStyle::Rust);
        let bindings = bindings.rename("tiny_color", arg("COLOR")).rename("tiny_*", "*").rename("TINY_*", "*");
        bindings.generate(arg("GENERATE") == "1").write("tiny.rs")?;
    };
    let sandbox = sandbox.env("COLOR", "Color");
    sandbox
        .env("GENERATE", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"))
        .run(&recipe)
        .ok();
    let program = r#"include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
        fn main() {
            let pen = pen_t { tiny_color: Color::BLUE };
            let name = match pen.tiny_color { Color::RED => "red", Color::BLUE => "blue" };
            print!("{name} {LIMIT} {} {}", unsafe { value() }, unsafe { ink(pen) });
        }"#;
    assert_eq!(
        sandbox.rust(&sandbox.run(&recipe).ok(), program),
        "blue 3 1 -4"
    );
    sandbox
        .env("COLOR", "type")
        .run(&recipe)
        .fails(&["`tiny_color` cannot be renamed to `type`"]);
    sandbox
        .env("COLOR", "pen")
        .run(&recipe)
        .fails(&["two items would be called `pen`"]);
    sandbox
        .write("crate/tiny/tiny.h", header.replace("-4", "-5"))
        .run(&recipe)
        .fails(&["`BLUE` differs"]);
}

#[test]
fn macros_attributes_and_atomics_as_real_headers_have_them_are_bound() {
    require!("clang");
    let sandbox = Sandbox::new();
    let header = "#include <stdatomic.h>\nextern int tiny_mode;\n#define TINY_MODE tiny_mode
        enum { TINY_TIMER = 4, TINY_TIMEOUT = 5 };\n#define TINY_TIMEOUT TINY_TIMER\n#define TINY_COMPILER __GNUC__
        struct __attribute__((packed)) tiny_record { char tag; int size; };
        static inline int tiny_peek(int *at) { return atomic_load_explicit((_Atomic int *)at, memory_order_relaxed); }";
    sandbox.write("crate/tiny/tiny.h", header);
    let recipe = script! { Bindings::new(&tiny().follow_features().link()?).header("tiny.h").portable().follow_features().write("tiny.rs")?; };
    sandbox
        .env("CARGO_FEATURE_BINDGEN", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"))
        .run(&recipe)
        .ok();
    let program = r#"include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
        fn main() { print!("{TINY_TIMEOUT} {} {}", size_of::<tiny_record>(), unsafe { tiny_peek(&mut 7) }); }"#;
    assert_eq!(sandbox.rust(&sandbox.run(&recipe).ok(), program), "4 5 7");
    assert!(
        !sandbox
            .read("crate/bindings/1.0/tiny.rs")
            .contains("TINY_MODE")
    );
    sandbox
        .write("crate/tiny/tiny.h", header.replace("char tag", "short tag"))
        .run(&recipe)
        .fails(&["tiny_record"]);
}

#[test]
fn macros_that_stand_for_a_call_become_functions_and_vectors_keep_their_layout() {
    require!("clang");
    let sandbox = Sandbox::new();
    let header = "#include <stdarg.h>\n#include <string.h>
        typedef float tiny_lanes __attribute__((vector_size(16)));
        typedef struct { char tag; tiny_lanes lanes; } tiny_point;
        tiny_lanes tiny_splat(float);
        int tiny_value(void);
        int tiny_vlog(va_list);
        static inline int tiny_sum(const char *text, size_t length, int (*more)(void)) {
            return text[0] + length + (more ? more() : 0);
        }
        #define tiny_text(text, more) tiny_sum((text), (size_t)strlen(text), more)
        #define tiny_plain(text) (tiny_text(text, NULL))
        #define tiny_again() tiny_value()
        #define tiny_size(text) tiny_sum(text, sizeof(text), 0)
        #define tiny_log(list) tiny_vlog(list)
        #define TINY_MAX(a, b) ((a) > (b) ? (a) : (b))\n";
    sandbox.write("crate/tiny/tiny.h", header);
    let recipe = script! { Bindings::new(&tiny().link()?).header("tiny.h").portable().wrap_macros().follow_features().write("tiny.rs")?; };
    let shipping = sandbox
        .env("CARGO_FEATURE_BINDGEN", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"));
    shipping.run(&recipe).ok();
    let set = sandbox.read("crate/bindings/1.0/tiny.rs");
    for listed in ["tiny_size", "tiny_log", "TINY_MAX", "tiny_splat"] {
        assert!(set.contains(&format!("//   {listed}\n")) && set.matches(listed).count() == 1);
    }
    let program = r#"include!("tiny.rs");
        extern "C" fn thousand() -> i32 { 1000 }
        fn main() { unsafe {
            let text = c"abc".as_ptr();
            let layout = (size_of::<tiny_point>(), std::mem::offset_of!(tiny_point, lanes));
            print!("{} {} {} {layout:?}", tiny_text(text, Some(thousand)), tiny_plain(text), tiny_again());
        } }"#;
    let run = sandbox.run(&recipe).ok();
    assert_eq!(sandbox.rust(&run, program), "1100 100 1 (32, 16)");

    sandbox.sh("sed -i /tiny_again/d crate/tiny/tiny.h");
    sandbox.run(&recipe).fails(&["`tiny_again` is missing"]);
}

#[test]
fn each_combination_of_features_has_a_set_of_its_own() {
    require!("clang", "pkg-config");
    let sandbox = Sandbox::new();
    sandbox.install_tiny("system", 2, "");
    let recipe = script! {
        let header = format!("echo '{}' >>{{prefix}}/include/tiny.h", if feature("more") { "int tiny_more(void);" } else { "" });
        let lib = tiny().build_with(Make::new().then_run(["sh", "-c", &header])).link()?;
        Bindings::new(&lib).header("tiny.h").by_features(["more"]).follow_features().write("tiny.rs")?;
    };
    let more = sandbox.env("CARGO_FEATURE_MORE", "1");
    for with in [&sandbox, &more] {
        let shipping = with.env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"));
        shipping.env("CARGO_FEATURE_BINDGEN", "1").run(&recipe).ok();
    }
    // The system's library lacks the feature's function.
    for (with, obtained, has_more) in [(&sandbox, "system", false), (&more, "built", true)] {
        let with = with.env("PKG_CONFIG_PATH", sandbox.path("system/lib/pkgconfig"));
        assert_eq!(with.run(&recipe).ok().meta("obtained"), obtained);
        assert_eq!(sandbox.read("out/tiny.rs").contains("tiny_more"), has_more);
    }
}
