//! The Rust versions of the headers' inline functions, against the headers themselves.

use std::process::Command;
use testkit::{Run, Sandbox, build_script, cargo, executable, require};

const HEADERS: [&str; 12] = [
    "infiniband/verbs.h",
    "rdma/rdma_cma.h",
    "rdma/rdma_verbs.h",
    "rdma/rsocket.h",
    "infiniband/ib.h",
    "infiniband/mlx5dv.h",
    "infiniband/efadv.h",
    "infiniband/umad.h",
    "infiniband/umad_types.h",
    "infiniband/umad_sa.h",
    "infiniband/umad_sa_mcm.h",
    "infiniband/umad_str.h",
];

/// A function that gcc found in the headers.
struct Function {
    header: String,
    name: String,
    is_inline: bool,
    returns: bool,
    parameters: Vec<String>,
}

fn functions(sandbox: &Sandbox, include: &str) -> Vec<Function> {
    sandbox.write(
        "all.c",
        HEADERS
            .map(|header| format!("#include <{header}>\n"))
            .concat(),
    );
    let listing = sandbox.sh(&format!(
        "gcc -I{include} -aux-info list -fsyntax-only all.c; cat list"
    ));
    let parse = |line: &str| {
        let (place, declaration) = line.strip_prefix("/* ")?.split_once(" */ ")?;
        let header = HEADERS
            .iter()
            .find(|header| place.starts_with(&format!("{include}/{header}")))?;
        let (before, rest) = declaration.split_once(" (")?;
        let name = before.rsplit([' ', '*']).next()?.to_owned();
        let parameters = rest
            .split_once(");")?
            .0
            .split(", ")
            .filter(|parameter| *parameter != "void")
            .map(str::to_owned)
            .collect();
        let returns = before != format!("static void {name}");
        Some(Function {
            header: (*header).to_owned(),
            is_inline: before.starts_with("static"),
            returns,
            parameters,
            name,
        })
    };
    listing
        .lines()
        .filter_map(parse)
        .filter(|function| !function.name.starts_with('_') && !function.name.contains("_x86_"))
        .filter(|function| !["ntohll", "htonll", "umad_set_grh_net"].contains(&&*function.name))
        .collect()
}

/// Objects whose every table slot holds a stub that prints which slot it is and what it was given.
const MOCKS: &str = r#"
#include <errno.h>
#include <stdio.h>
#include <string.h>
static int shown, gives_bool;
static _Alignas(16) char scratch[4096];
static long record(int slot, long *arguments) {
    printf("slot %d:", slot);
    for (int i = 0; i < shown; i++) printf(" %x", (unsigned)arguments[i] & (i < 4 ? 0xffff : 0xff));
    printf("\n");
    return gives_bool ? 1 : (long)scratch;
}
#define STUB(n) static long stub##n(long a, long b, long c, long d, long e, long f) { return record(n, (long[]){a, b, c, d, e, f}); }
#define NAME(n) stub##n,
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define ALL(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7) TEN(X, 8) TEN(X, 9) TEN(X, 10) TEN(X, 11) TEN(X, 12)
ALL(STUB)
static void *const stubs[] = { ALL(NAME) };
static struct verbs_context table;
static struct { _Alignas(256) void *words[120]; } objects[9];

/* Modes: 0, a whole table; 1, an older library's, which ends before most slots; 2, no table. */
void prepare(int mode, int arguments, int is_predicate) {
    gives_bool = is_predicate;
    shown = arguments;
    errno = 0;
    memcpy(&table, stubs, sizeof table);
    table.sz = mode == 0 ? sizeof table : sizeof table - offsetof(struct verbs_context, create_qp_ex);
    table.context.abi_compat = mode == 2 ? NULL : __VERBS_ABI_IS_EXTENDED;
}

/* An object of stubs. `context` is the word that holds its context; -1 for the context itself, -2 for zeroes. */
void *object(int number, int context) {
    if (context == -1) return &table.context;
    memcpy(objects[number].words, stubs, sizeof stubs);
    if (context == -2) memset(objects[number].words, 0, sizeof stubs);
    else objects[number].words[context] = &table.context;
    return objects[number].words;
}

void report(const char *name, long result) { printf("%s = %x, errno %d\n", name, (unsigned)result & 0xff, errno); }

/* For the functions that only read and write memory. The first seeds give the addresses :: and ::1. */
static uint64_t words[12][16];
void scramble(int seed) {
    uint64_t state = seed;
    for (int i = 0; i < 12 * 16; i++) words[i / 16][i % 16] = seed < 2 ? 0 : (state = state * 6364136223846793005u + 1442695040888963407u);
    if (seed == 1) ((char *)words)[15] = 1;
    /* The device never gives a clock a wider shift. */
    ((struct mlx5dv_clock_info *)words)->shift %= 32;
}
void *memory(int place) { return words[place]; }
uint64_t number(int place) { return words[place][15]; }
void dump(const char *name, long result) {
    printf("%s = %lx:", name, result);
    for (int i = 0; i < 16; i++) printf(" %lx", words[0][i]);
    for (int i = 1; i < 4; i++) printf(" %lx", words[i][0]);
    printf("\n");
}
"#;

/// Functions that need no table, with a letter for each argument: a pointer, any number, or a small
/// one.
const ON_MEMORY: [(&str, &str); 25] = [
    ("ibv_wr_opcode_str", "s"),
    ("ib_addr_any", "p"),
    ("ib_addr_loopback", "p"),
    ("ib_addr_cmp", "pp"),
    ("ib_addr_set", "pnnnn"),
    ("mlx5dv_get_cqe_owner", "p"),
    ("mlx5dv_get_cqe_se", "p"),
    ("mlx5dv_get_cqe_format", "p"),
    ("mlx5dv_get_cqe_opcode", "p"),
    ("mlx5dv_set_cqe_owner", "pn"),
    ("mlx5dv_set_ctrl_seg", "pnnnnnnnn"),
    ("mlx5dv_set_dgram_seg", "pnnnnnnpnnnp"),
    ("mlx5dv_set_data_seg", "pnnn"),
    ("mlx5dv_set_eth_seg", "pnnsp"),
    ("mlx5dv_ts_to_ns", "pn"),
    ("umad_class_cap_mask2", "p"),
    ("umad_class_resp_time", "p"),
    ("umad_sa_get_rate_mtu_or_life", "n"),
    ("umad_sa_set_rate_mtu_or_life", "nn"),
    ("umad_sa_mcm_get_sl_flow_hop", "nppp"),
    ("umad_sa_mcm_set_sl_flow_hop", "nnn"),
    ("umad_sa_mcm_get_scope_state", "npp"),
    ("umad_sa_mcm_set_scope_state", "nn"),
    ("umad_sa_mcm_set_join_state", "pn"),
    ("umad_sa_mcm_get_proxy_join", "p"),
];

fn memory_argument(seed: usize, place: usize, kind: char) -> String {
    match kind {
        'p' => format!("memory({place})"),
        'n' => format!("number({place})"),
        _ => seed.to_string(),
    }
}

#[test]
fn every_function_is_there_and_each_inline_one_does_what_cs_does() {
    require!("cmake");
    let sandbox = Sandbox::with_shared_store();
    let run = sandbox
        .env("SYSFORGE_RDMA_CORE_USE", "source")
        .run(&build_script("rdma-core-sys", &[]))
        .ok();
    let all = functions(&sandbox, run.meta("include"));
    assert!(
        all.iter()
            .filter(|function| function.is_inline && function.header.ends_with("/verbs.h"))
            .count()
            > 90
    );
    let mut rust: String = all
        .iter()
        .map(|function| format!("std::hint::black_box({} as *const ());\n", function.name))
        .collect();
    let mut c = String::new();

    let tabled = |function: &&Function| {
        function.header.ends_with("/verbs.h")
            || function.name.starts_with("mlx5dv_wr_")
            || function.name.starts_with("efadv_wc_")
    };
    // These go on to exported functions, which need a real device.
    let needs_device = ["ibv_query_gid_ex", "ibv_query_gid_table"];
    let query_port = Function {
        header: "/verbs.h".into(),
        name: "ibv_query_port".into(),
        is_inline: true,
        returns: true,
        parameters: ["struct ibv_context *", "uint8_t", "struct ibv_port_attr *"]
            .map(String::from)
            .into(),
    };
    for function in all
        .iter()
        .chain([&query_port])
        .filter(|function| function.is_inline && !needs_device.contains(&function.name.as_str()))
        .filter(tabled)
    {
        let name = function.name.as_str();
        let passes_size = ["ibv_query_port", "ibv_query_device_ex"].contains(&name);
        let argument = |(number, parameter): (usize, &String)| match parameter
            .split(" *")
            .next()
            .unwrap()
            .trim_start_matches("const ")
        {
            _ if !parameter.contains('*') => (number + 3).to_string(),
            "struct ibv_context" => "object(0, -1)".to_owned(),
            "struct ibv_flow" => format!("object({number}, 1)"),
            kind if kind.contains("_attr") || kind.ends_with("_input") => {
                format!("object({number}, -2)")
            }
            kind if kind.contains("mlx5dv") || kind.contains("efadv") => {
                format!("object({number}, 119)")
            }
            _ => format!("object({number}, 0)"),
        };
        let arguments: Vec<String> = function
            .parameters
            .iter()
            .enumerate()
            .map(argument)
            .collect();
        let modes = if passes_size {
            0..1
        } else if name == "ibv_close_xrcd" {
            0..2
        } else {
            0..3
        };
        for mode in modes {
            let (count, is_predicate) = (
                arguments.len() + usize::from(passes_size),
                u8::from(name.contains("_is_")),
            );
            let prepare = format!("prepare({mode}, {count}, {is_predicate});");
            let in_rust: Vec<String> = arguments
                .iter()
                .map(|argument| format!("{argument} as _"))
                .collect();
            let (c_call, rust_call) = (
                format!("{name}({})", arguments.join(", ")),
                format!("{name}({})", in_rust.join(", ")),
            );
            let (c_result, rust_result) = match function.returns {
                true => (format!("(long){c_call}"), format!("{rust_call} as i64")),
                false => (format!("({c_call}, 0)"), format!("{{ {rust_call}; 0 }}")),
            };
            c += &format!("{prepare} report(\"{name}\", {c_result});\n");
            rust += &format!("{prepare} report(c\"{name}\".as_ptr(), {rust_result});\n");
        }
    }
    for seed in 0..40 {
        for (name, arguments) in ON_MEMORY {
            let arguments: Vec<String> = arguments
                .chars()
                .enumerate()
                .map(|(place, kind)| memory_argument(seed, place, kind))
                .collect();
            let in_rust: Vec<String> = arguments
                .iter()
                .map(|argument| format!("{argument} as _"))
                .collect();
            let (c_call, rust_call) = (
                format!("{name}({})", arguments.join(", ")),
                format!("{name}({})", in_rust.join(", ")),
            );
            let (c_result, rust_result) = match name {
                // C gives null for the numbers between its opcodes.
                "ibv_wr_opcode_str" => (
                    format!("puts({c_call} ?: \"unknown\")"),
                    format!("puts({rust_call}) as i64"),
                ),
                "ib_addr_cmp" => (format!("{c_call} < 0"), format!("({rust_call} < 0) as i64")),
                _ if !all
                    .iter()
                    .any(|function| function.name == name && function.returns) =>
                {
                    (format!("({c_call}, 0)"), format!("{{ {rust_call}; 0 }}"))
                }
                _ => (c_call, format!("{rust_call} as i64")),
            };
            c += &format!("scramble({seed}); dump(\"{name}\", {c_result});\n");
            rust += &format!("scramble({seed}); dump(c\"{name}\".as_ptr(), {rust_result});\n");
        }
    }
    let includes = sandbox.read("all.c");
    sandbox.write(
        "mocks.c",
        format!("{includes}{MOCKS}\nvoid in_c(void) {{\n{c}}}"),
    );
    // Upstream's archive has this private function under a prefix.
    let private = sandbox.sh(&format!(
        "nm {}/libibverbs.a | sed -n 's/.* T \\(.*ibv_wr_opcode_str\\)$/\\1/p'",
        run.meta("lib")
    ));
    let flags = format!(
        "-w -fPIC -Dibv_wr_opcode_str={private} -I{}",
        run.meta("include")
    );
    sandbox.sh(&format!(
        "gcc {flags} -c mocks.c; ar rcs libmocks.a mocks.o"
    ));
    let main = format!(
        "use rdma_core_sys::*;
        unsafe extern \"C\" {{ fn in_c(); fn prepare(mode: i32, count: i32, is_predicate: i32); fn object(number: i32, context: i32) -> *mut u8; fn report(name: *const std::ffi::c_char, result: i64); }}
        unsafe extern \"C\" {{ fn scramble(seed: i32); fn memory(place: i32) -> *mut u8; fn number(place: i32) -> u64; fn dump(name: *const std::ffi::c_char, result: i64); fn puts(text: *const std::ffi::c_char) -> i32; }}
        fn main() {{ unsafe {{ in_c(); prepare(0, 0, 0); report(c\"now in Rust\".as_ptr(), 0); {rust}
        }} }}"
    );
    let tail = "[dependencies]\nrdma-core-sys = { path = '{checkout}/rdma-core-sys', features = ['vendored', 'mlx5dv', 'efadv', 'umad'] }";
    let build = format!(
        "fn main() {{ println!(\"cargo::rustc-link-search={}\\ncargo::rustc-link-lib=static=mocks\") }}",
        sandbox.at("")
    );
    let package = sandbox.package(
        "inline-check",
        tail,
        &[("src/main.rs", &main), ("build.rs", &build)],
    );
    let printed = Run::of(&mut Command::new(executable(
        cargo(&package).arg("build"),
        &sandbox.path("program"),
    )))
    .ok()
    .stdout;
    let (from_c, from_rust) = printed.split_once("now in Rust = 0, errno 0\n").unwrap();
    assert!(from_c.matches("slot ").count() > 200 && from_c.contains("ibv_alloc_dm = 0, errno 95"));
    from_c
        .lines()
        .zip(from_rust.lines())
        .zip(from_c.lines().skip(1))
        .for_each(|((c, rust), next)| assert_eq!(c, rust, "before {next}"));
    assert_eq!(from_c.lines().count(), from_rust.lines().count());
}
