//! The proof of shipped bindings fails exactly when Rust would pass or read a wrong value.

use testkit::{Run, Sandbox, Script, require, script};

fn recipe() -> Script {
    script! {
        let library = Library::new("tiny", "1.0").require_header("tiny.h").link()?;
        Bindings::new(&library).header("tiny.h").allow("tiny.*").opaque("tiny_hidden.*")
            .generate(arg("GENERATE") == "1").when(arg("PORTABLE") == "1", Bindings::portable).write("tiny.rs")?;
    }
}

/// A sandbox whose crate ships a set for `header`.
fn shipping(header: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.env("TINY_DIR", sandbox.path("prefix"));
    let shipping = sandbox.env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"));
    on_header(&shipping.env("GENERATE", "1"), header).ok();
    sandbox
}

fn on_header(sandbox: &Sandbox, header: &str) -> Run {
    sandbox
        .write("prefix/include/tiny.h", header)
        .run(&recipe())
}

/// Each case is a shipped declaration and an installed one, with `@` for a name of its own.
fn headers(cases: &[[&str; 2]]) -> [String; 2] {
    [0, 1].map(|side| {
        let mut header = "#include <stddef.h>\n#include <stdint.h>\n".to_owned();
        for (number, case) in cases.iter().enumerate() {
            header += &case[side].replace('@', &format!("tiny{number}"));
            header.push('\n');
        }
        header
    })
}

/// Each of these differs in exactly one check.
#[rustfmt::skip]
const WRONG: &[[&str; 2]] = &[
    ["signed char @(void);", "unsigned char @(void);"],
    ["void @(int);", "void @(unsigned);"],
    ["void @(_Bool);", "void @(unsigned char);"],
    ["extern short @;", "extern unsigned short @;"],
    ["typedef long @;", "typedef unsigned long @;"],
    ["struct @ { int a[2][2]; };", "struct @ { unsigned a[2][2]; };"],
    ["struct @ { struct { int a; } b[2]; };", "struct @ { struct { float a; } b[2]; };"],
    ["unsigned @(void);", "enum @e { @v = -1 } @(void);"],
    ["struct @ { unsigned a; };", "struct @ { enum { @v, @w = -1 } a; };"],
    ["struct @ { unsigned a : 3; };", "struct @ { unsigned a : 4; };"],
    ["struct @ { unsigned a : 3; };", "struct @ { unsigned : 2, a : 3; };"],
    ["struct @ { unsigned a : 3; };", "struct @ { int a : 3; };"],
    ["struct @ { int z; struct { int a : 3; } b; };", "struct @ { int z; struct { int : 8, a : 3; } b; };"],
    ["void @(int *);", "void @(long *);"],
    ["void @(float *);", "void @(int *);"],
    ["void @(char **);", "void @(char *);"],
    ["void @(int (*)[4]);", "void @(int (*)[1 << 3]);"],
    ["uint16_t *@(void);", "int16_t *@(void);"],
    ["struct @ { size_t *a; };", "struct @ { uint32_t *a; };"],
    ["struct @a; struct @b; void @(struct @a *);", "struct @a; struct @b; void @(struct @b *);"],
    ["struct @a; void @(struct @a *);", "void @(int *);"],
    ["struct @a { int a; }; struct @ { struct @a a; };",
     "struct @a { int a; }; struct @b { float a; }; struct @ { struct @b a; };"],
    ["void @(void (*)(int, void *));", "void @(void (*)(void *, int));"],
    ["void @(void (*)(int));", "void @(void (*)(int, int));"],
    ["void @(void (*)(int));", "void @(int (*)(int));"],
    ["void @(void (*)(void (*)(short *)));", "void @(void (*)(void (*)(int *)));"],
    ["typedef int @(double);", "typedef int @(float);"],
    ["struct @ { int (*a)(int); };", "struct @ { int (*a)(unsigned); };"],
    ["void (*@(void))(int);", "void (*@(void))(long);"],
    ["double @(double);", "long double @(double);"],
    ["void @(void);", "struct @r { long a[9]; } @(void);"],
    ["void @(int, int);", "void @(int, ...);"],
    ["#define @ 1", "#define @ 0x100000001"],
];

#[rustfmt::skip]
const HARMLESS: &[[&str; 2]] = &[
    ["void @(char *, const int *);", "void @(const char *restrict a, volatile int b[]);"],
    ["long @(unsigned long *);", "long long @(size_t *);"],
    ["void @(uint64_t (*)(int32_t));", "typedef unsigned long long @f(int); void @(@f f);"],
    ["struct @s; void @(struct @s *);", "typedef struct @s *@t; void @(const @t);"],
    ["typedef struct @s @t; @t *@(void);", "typedef struct @new @t; @t *@(void);"],
    ["void *@(char *);", "struct @s *@(void *);"],
    ["enum @e { @v }; void @(enum @e);", "enum @e { @v }; void @(int);"],
    ["void @(int *);", "enum @e { @v }; void @(enum @e *);"],
    ["struct @ { unsigned a; };", "struct @ { enum { @v = (1 + 2), @w, } a; };"],
    ["void @(int);", "int @(int);"],
    ["struct @ { unsigned a : 3, b : 5; };", "struct @ { unsigned char a : 3; uint32_t b : 5; };"],
    ["struct @ { int a; };", "struct @ { union { int32_t a; float b; }; };"],
    ["struct @ { long double a, *b; double _Complex c; };", "struct @ { long double a, *b; double _Complex c; };"],
    ["typedef float tiny_hidden[2]; struct @ { tiny_hidden a, *b; };",
     "typedef int tiny_hidden[2]; struct @ { tiny_hidden a, *b; };"],
    ["int @(const char *, ...);", "int (@)(const char *f, ...) __attribute__((format(printf, 1, 2)));"],
];

#[test]
fn each_difference_that_gives_a_wrong_value_is_seen() {
    require!("clang");
    let [shipped, installed] = headers(WRONG);
    let sandbox = shipping(&shipped);
    for compiler in ["gcc", "clang"] {
        let with = sandbox.env("CC", compiler).env("CFLAGS", "-flto");
        on_header(&with, &shipped).ok();
        let all = format!(" differs, and {} more\n", WRONG.len() - 1);
        on_header(&with, &installed).fails(&[&all]);
    }
}

#[test]
fn harmless_differences_pass() {
    require!("clang");
    let [shipped, installed] = headers(HARMLESS);
    let sandbox = shipping(&shipped);
    for compiler in ["gcc", "clang"] {
        on_header(&sandbox.env("CC", compiler), &installed).ok();
    }
}

#[test]
fn bit_fields_are_found_where_each_target_puts_them() {
    require!("clang", "x86_64-w64-mingw32-gcc", "aarch64-linux-gnu-gcc");
    // Windows starts a new unit where the type changes.
    let sandbox = shipping("struct tiny { char a : 3; int b : 3; int c; };");
    sandbox.target(crate::AARCH64).run(&recipe()).ok();
    let windows = sandbox.target("x86_64-pc-windows-gnu");
    windows.run(&recipe()).fails(&["`struct tiny` differs"]);
    shipping("struct tiny { int a : 3, b : 3; };")
        .target("x86_64-pc-windows-gnu")
        .run(&recipe())
        .ok();
}

#[test]
fn a_signed_bit_field_is_read_with_its_sign() {
    require!("clang");
    let sandbox = shipping("struct tiny { int a : 3; unsigned b : 3; };");
    let program = r#"include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
        fn main() {
            let mut bits = tiny::default();
            bits.set_a(-2);
            bits.set_b(6);
            print!("{} {} {}", bits.a(), unsafe { tiny::a_raw(&bits) }, bits.b());
        }"#;
    let run = sandbox.run(&recipe()).ok();
    assert_eq!(sandbox.rust(&run, program), "-2 -2 6");
}

#[test]
fn strings_and_floats_get_the_headers_values() {
    require!("clang", "aarch64-linux-gnu-gcc", "x86_64-w64-mingw32-gcc");
    let long = "x".repeat(300);
    let sandbox = shipping(&format!(
        "#define tiny_version \"1.9\"\n#define tiny_long \"{long}\"\n#define tiny_gone \"old\"
        #define tiny_number \"old\"\n#define tiny_ratio 1.5\n#define tiny_tenth 0.1f
        #define tiny_null \"old\"\n#define tiny_empty 1.5\n#define tiny_huge 1.0\n"
    ));
    let installed = format!(
        "#define tiny_minor \"10\"\n#define tiny_version (\"1.\" tiny_minor \"\\\"\\n\\xe9\")
        #define tiny_long \"{long}y\"\n#define tiny_number 5\n#define tiny_ratio (-1 / 4.0)
        #define tiny_null ((char *)0)\n#define tiny_empty\n#define size 3
        #define tiny_tenth 0.1f\n#define tiny_huge __builtin_inf()\n"
    );
    let program = r#"include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
        fn main() {
            print!("{} {} ", tiny_version.escape_ascii(), tiny_long.len());
            print!("{} {} ", tiny_gone.escape_ascii(), tiny_number.escape_ascii());
            print!("{} {tiny_empty} ", tiny_null.escape_ascii());
            print!("{tiny_ratio} {tiny_tenth} {tiny_huge}");
        }"#;
    let expected = r#"1.10\"\n\xe9\x00 302 old\x00 old\x00 old\x00 1.5 -0.25 0.1 inf"#;
    for (compiler, flags, rustflags) in [
        ("gcc", "-flto -Werror", ""),
        (
            "clang",
            "-flto -fwhole-program-vtables",
            "-Clinker-plugin-lto",
        ),
    ] {
        let with = sandbox.env("CC", compiler).env("CFLAGS", flags);
        let with = with.env("CARGO_ENCODED_RUSTFLAGS", rustflags);
        let run = on_header(&with, &installed).ok();
        assert_eq!(sandbox.rust(&run, program), expected, "{compiler}");
    }
    let native = sandbox.read("out/tiny.rs");
    for target in [crate::AARCH64, "x86_64-pc-windows-gnu"] {
        sandbox.target(target).run(&recipe()).ok();
        assert_eq!(sandbox.read("out/tiny.rs"), native, "{target}");
    }
}

#[test]
fn what_rust_cannot_pass_is_left_out_and_listed() {
    require!("clang");
    let header = "#include <math.h>
        typedef long double tiny_real;
        struct tiny_box { tiny_real a[1]; };
        typedef float tiny_lanes __attribute__((vector_size(16)));
        typedef void (*tiny_callback)(tiny_real);
        struct tiny_table { tiny_real (*get)(void); };
        tiny_real tiny_alias(void);
        void tiny_boxed(struct tiny_box);
        void tiny_complex(double _Complex);
        tiny_lanes tiny_vector(void);
        void tiny_calls(tiny_callback);
        extern tiny_real tiny_variable;
        void tiny_pointers(tiny_real *, struct tiny_box *, tiny_lanes *, struct tiny_table *);
        long double_tiny(long); long tiny_double(long double_);";
    for portable in ["", "1"] {
        let sandbox = Sandbox::new()
            .env("GENERATE", "1")
            .env("PORTABLE", portable);
        on_header(&sandbox.env("TINY_DIR", sandbox.path("prefix")), header).ok();
        assert_eq!(
            sandbox.sh("grep -o 'pub \\(fn\\|static mut\\) tiny[a-z_]*' out/tiny.rs"),
            "pub fn tiny_pointers\npub fn tiny_double"
        );
        assert_eq!(
            sandbox.sh("sed -n '2,$s|^// *||p' out/tiny.rs | xargs"),
            "Left out, as Rust cannot pass a complex number as C does: tiny_complex \
             Left out, as Rust cannot pass a long double as C does: \
             tiny_alias tiny_boxed tiny_calls tiny_variable \
             Left out, as Rust cannot pass a vector as C does: tiny_vector \
             Opaque, as Rust cannot pass a long double as C does: tiny_callback tiny_table \
             Opaque, as Rust cannot pass a vector as C does: tiny_lanes"
        );
    }
}

#[test]
fn a_set_that_was_edited_is_refused_and_one_with_other_line_ends_is_not() {
    require!("clang");
    let sandbox = shipping("int tiny(int);");
    sandbox.sh("sed -i 's/$/\\r/' crate/bindings/1.0/*");
    sandbox.run(&recipe()).ok();
    sandbox.sh("sed -i 's/c_int/c_uint/' crate/bindings/1.0/tiny.rs");
    for with in [sandbox.clone(), sandbox.env("DOCS_RS", "1")] {
        with.run(&recipe())
            .fails(&["bindings/1.0/tiny.rs was edited", "SYSFORGE_SHIP_BINDINGS"]);
    }
}

#[test]
fn a_set_whose_checks_have_only_plain_pointers_still_fits() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.env("TINY_DIR", sandbox.path("prefix"));
    let checks = "typedef struct { void * m0; unsigned m1; } sf_tiny_s;
SF_LAYOUT(struct tiny_s, sf_tiny_s)
SF_FIELD(struct tiny_s, call, sf_tiny_s, m0)
SF_FIELD(struct tiny_s, mode, sf_tiny_s, m1)
SF_RETURNS(tiny, (*(void * *)0, *(long *)0), int)
";
    sandbox
        .write("crate/bindings/1.0/tiny.rs", "")
        .write("crate/bindings/1.0/tiny.checks.c", checks);
    let header = "struct tiny_s { int (*call)(int); enum { A } mode; };
                  int tiny(struct tiny_s *, long);";
    on_header(&sandbox, header).ok();
    on_header(&sandbox, &header.replace("long", "short")).fails(&["parameter 2"]);
}

#[test]
fn libclang_finds_the_headers_that_only_the_compilers_wrapper_knows() {
    require!("clang", "clang-19");
    let sandbox = Sandbox::new().env("GENERATE", "1");
    let sandbox = sandbox.env("TINY_DIR", sandbox.path("prefix"));
    // The system has a header of this name too, which the wrapper's must come before.
    sandbox.write("known/zlib.h", "typedef short number;");
    let header = "#include <quadmath.h>\n#include <stdatomic.h>\n#include <zlib.h>\nnumber tiny(atomic_flag *);";
    for compiler in ["gcc", "clang-19"] {
        if compiler != "gcc" {
            sandbox.write("known/quadmath.h", "");
        }
        let known = sandbox.at("known");
        sandbox.tool(
            "wrapper",
            &format!("exec {compiler} -isystem {known} \"$@\""),
        );
        on_header(&sandbox.env("CC", "wrapper"), header).ok();
        assert!(sandbox.read("out/tiny.rs").contains("c_short;"));
    }
}

#[test]
fn a_broken_assembler_is_not_taken_for_a_moved_bit_field() {
    let header = "struct tiny_s { unsigned a : 3; };";
    let sandbox = shipping(header);
    sandbox.tool("as", "echo no assembler here >&2; exit 1");
    on_header(&sandbox, header).fails(&["no assembler here"]);
}
