use super::*;
use testkit::Rng;

/// A type in words that are read from left to right.
fn shown(c_type: &Type) -> String {
    match c_type {
        Type::Void => "void".to_owned(),
        Type::Number(number) => number.spelling.to_string(),
        Type::Pointer(pointee) => format!("*{}", shown(pointee)),
        Type::Array { element, length } => format!("[{length}]{}", shown(element)),
        Type::Function(signature) => {
            let parameters = signature.parameters.as_ref().unwrap();
            let parameters: Vec<String> = parameters.iter().map(shown).collect();
            format!("({}){}", parameters.join(","), shown(&signature.result))
        }
        Type::Record(index) => format!("#{index}"),
        Type::Unknown => "?".to_owned(),
    }
}

/// A random declaration of `declarator`, and its type as [`shown`] gives it.
fn declare(rng: &mut Rng, declarator: &str, depth: usize) -> (String, String) {
    let mut declarator = declarator.to_owned();
    let mut words = String::new();
    for _ in 0..rng.below(depth + 1) {
        match rng.below(3) {
            0 => {
                let qualifier = rng.pick(&["", "const ", "__restrict "]);
                declarator = format!("* {qualifier}{declarator}");
                words += "*";
            }
            1 => {
                declarator = format!("( * {declarator} ) [ 1 << 2 ]");
                words += "*[1<<2]";
            }
            _ => {
                let name = rng.pick(&["", "p"]);
                let (parameter, its_words) = declare(rng, name, depth - 1);
                let more = rng.pick(&["", ", ..."]);
                let convention = rng.pick(&["", "__cdecl "]);
                declarator = format!("( {convention}* {declarator} ) ( {parameter}{more} )");
                words += &format!("*({its_words})");
            }
        }
    }
    let (specifiers, base) = rng.pick(&[
        ("unsigned const long", "unsigned long"),
        ("const word", "word"),
        ("struct __attribute__ ( ( packed ) ) s", "#0"),
        ("handle", "*#0"),
        ("enum e", "enum e"),
        ("_Atomic ( int )", "int"),
        ("__typeof__ ( g ( 1 , 2 ) )", "?"),
    ]);
    (format!("{specifiers} {declarator}"), words + base)
}

#[test]
fn a_declaration_is_read_whatever_surrounds_it() {
    let noise = [
        "",
        "static int g(void) { return x(1, '}', \"\\\"{(é\"); }",
        "struct other { int (*x)(char); _Static_assert(1, \";\"); int : 3; };",
        "\n# 1 \"x(y)\"\n",
        "char c = '(', d[2] = {1, 2};",
        "_Complex _Float32 odd(int x);",
        "[[deprecated]] enum fixed : short { A = (1, 2) };",
        ";",
    ];
    let mut rng = Rng(1);
    for _ in 0..500 {
        let (declaration, expected) = declare(&mut rng, "x", 3);
        let mut spaced = String::new();
        for token in declaration.split(' ') {
            spaced += token;
            spaced += rng.pick(&[" ", "\t", "\r\n", "\n#pragma once\n"]);
        }
        let code = format!(
            "typedef struct s *handle; typedef unsigned word; {} extern {spaced} __asm__(\"y\"); {}
             struct r {{ int a : 1, b; union {{ struct {{ {spaced}; }} inner[2]; }}; }};",
            rng.pick(&noise),
            rng.pick(&noise)
        );
        let mut declarations = Declarations::default();
        declarations.read(&code);
        let variable = &declarations.functions_and_variables["x"];
        assert_eq!(shown(variable), expected, "{code}");
        let member = declarations.member_at(&declarations.tags["r"], "inner[0].x");
        assert_eq!(member.as_ref(), Some(variable), "{code}");

        let cut: String = code.chars().take(rng.below(code.len())).collect();
        Declarations::default().read(&cut);
    }
}

#[test]
fn parameters_are_what_a_caller_passes() {
    let mut declarations = Declarations::default();
    declarations.read("typedef int row[4]; int (f)(row a, long b[], void c(void)); int f();");
    let function = &declarations.functions_and_variables["f"];
    assert_eq!(shown(function), "(*int,*long,*()void)int");
}

#[test]
fn endless_nesting_is_passed_over() {
    for piece in ["(", "*", "struct {", "[1]", "_Atomic("] {
        let code = format!("int y; int x{}", piece.repeat(2000));
        let mut declarations = Declarations::default();
        declarations.read(&code);
        assert!(declarations.functions_and_variables.contains_key("y"));
    }
}
