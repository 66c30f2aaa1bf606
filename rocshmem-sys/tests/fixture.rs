//! The real recipe, run on a fixture with Debian's HIP compiler. rocSHMEM itself is not built here.

use std::process::Command;
use testkit::{Run, Sandbox, Script, build_script, cargo, checkout, executable, require};

const TARGETS: [&str; 2] = ["gfx90a:xnack-", "gfx908"];

fn script() -> Script {
    build_script("rocshmem-sys", &[])
}

/// Debian's HIP, laid out as a ROCm release in `rocm`, with this clang and these flags.
fn with_rocm(sandbox: &Sandbox, clang: &str, flags: &str) -> Sandbox {
    sandbox.sh(&format!(
        r#"mkdir -p rocm/bin rocm/.info rocm/include rocm/lib rocm/llvm/bin; cd rocm; echo 7.2.1-81 >.info/version
        ln -s /usr/include/hip include; ln -s /usr/lib/*/amdgcn .; ln -s /usr/lib/*/libamdhip64.so* /usr/lib/*/libhsa-runtime64.so* lib
        printf '#!/bin/sh\nexec {clang} {flags} "$@"\n' >llvm/bin/clang++
        printf '#!/bin/sh\nexec %s --rocm-path=%s --hip-version=5.2.21153 "$@"\n' $PWD/llvm/bin/clang++ $PWD >bin/hipcc
        chmod +x bin/hipcc llvm/bin/clang++; cp -r '{}/rocshmem-sys/tests/fixture' ../fixture"#,
        checkout().display()
    ));
    sandbox.env("ROCM_PATH", sandbox.path("rocm"))
}

/// The same as a distribution installs it: with no version file, and the device libraries in
/// clang's resource directory.
fn with_distributions_rocm(sandbox: &Sandbox) -> Sandbox {
    let with = with_rocm(
        sandbox,
        "clang++-15",
        &format!(
            "-Qunused-arguments -resource-dir {}",
            sandbox.at("resources")
        ),
    );
    sandbox.sh(
        r#"mkdir resources; ln -s "$(clang++-15 -print-resource-dir)"/* resources; mv rocm/amdgcn resources; cd rocm
        rm -r .info include/hip; cp -r /usr/include/hip include; sed -i 's/\(VERSION_MAJOR\) 5/\1 6/; s/\(VERSION_MINOR\) 2/\1 4/' include/hip/hip_version.h
        sed -i 's/--rocm-path=[^ ]*/--rocm-path="$ROCM_PATH"/' bin/hipcc"#,
    );
    with
}

/// Builds and installs the fixture without sysforge.
fn prebuild(sandbox: &Sandbox, prefix: &str, options: &str) -> String {
    sandbox.sh(&format!(
        "cmake -S fixture -B built -DROCM_PATH=$PWD/rocm -DCMAKE_INSTALL_PREFIX=$PWD/{prefix} -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
         -DUSE_IPC=ON -DUSE_GDA=ON -DGDA_BNXT=ON -DCMAKE_CXX_COMPILER=$PWD/rocm/bin/hipcc {options}; make -j2 -C built install; rm -r built"
    ));
    sandbox.at(prefix)
}

/// The kernels that a program holds for `target`, by clang's and binutils' tools.
fn kernels(sandbox: &Sandbox, program: &str, target: &str) -> String {
    sandbox.sh(&format!(
        "objcopy -O binary -j .hip_fatbin {program} fatbin; id=$(clang-offload-bundler-15 --list --type=o --input=fatbin | grep -e '-{target}$')
         clang-offload-bundler-15 --unbundle --type=o --input=fatbin --targets=$id --output=code
         readelf --dyn-syms -W code | grep -o '[a-z_]*\\.kd' | sort | xargs"
    ))
}

/// A program that calls every declared function with the arguments 1, 2, 3..., and what the fixture
/// must print.
fn call_everything(declarations: &str) -> (String, String) {
    let (mut program, mut expected) = (String::new(), String::new());
    for (name, rest) in declarations
        .lines()
        .filter_map(|line| line.split_once("pub fn ")?.1.split_once('('))
    {
        if name == "ROCSHMEM_TEAM_SHARED" {
            continue;
        }
        let (parameters, result) = rest.split_once(')').unwrap();
        expected += name.trim_end_matches("_active_set");
        let mut arguments = Vec::new();
        for (number, parameter) in (1..).zip(
            parameters
                .split(", ")
                .filter(|parameter| !parameter.is_empty()),
        ) {
            let is_context = parameter.ends_with(": rocshmem_ctx_t");
            arguments.push(if is_context {
                format!("rocshmem_ctx_t {{ ctx_opaque: {number} as _, team_opaque: 99 as _ }}")
            } else {
                format!("{number} as _")
            });
            expected += &format!(" {number}{}", if is_context { "+99" } else { "" });
        }
        let call = format!("{name}({})", arguments.join(", "));
        program += &if result == ";" {
            format!("{call};\n")
        } else {
            format!("assert_eq!({call} as i64, 42);\n")
        };
        expected.push('\n');
    }
    (program, expected)
}

#[test]
fn from_git_through_two_crates_with_the_users_kernel() {
    require!(
        "clang++-15",
        "hipcc",
        "cmake",
        "git",
        "/usr/include/numa.h",
        "/usr/include/infiniband/verbs.h"
    );
    let sandbox = with_rocm(&Sandbox::new(), "clang++-15", "-Qunused-arguments");
    let commit = sandbox.sh(
        "mkdir -p systems/projects; mv fixture systems/projects/rocshmem; cd systems
        sed -i '2a #define FIXTURE_LATER_RELEASE' projects/rocshmem/include/rocshmem/rocshmem.hpp
        git init -q; git add .; git commit -qm x; git rev-parse HEAD",
    );
    let variables = [
        ("ROCM_PATH", sandbox.at("rocm")),
        ("SYSFORGE_CACHE_DIR", sandbox.at("store")),
        (
            "SYSFORGE_ROCSHMEM_SOURCE",
            format!("git+file://{}#{commit}", sandbox.at("systems")),
        ),
        ("ROCSHMEM_GPU_TARGETS", TARGETS.join(", ")),
        ("GPU_TARGETS", "gfx803".into()),
        // Cargo's runs have this one. CMake seeks packages beside each directory on it, and `rocm`
        // is beside the sandbox's.
        ("PATH", std::env::var("PATH").unwrap()),
    ];
    let run = variables
        .iter()
        .fold(sandbox.clone(), |with, (name, value)| with.env(name, value))
        .run(&script())
        .ok();
    assert_eq!(sandbox.sh("ls -A home"), "");

    let received = sandbox.sh(&format!(
        "grep -v ^CMAKE_ {}/share/received.txt | xargs",
        run.meta("root")
    ));
    let options = format!(
        "BUILD_EXAMPLES=OFF BUILD_FUNCTIONAL_TESTS=OFF BUILD_SHARED_LIBS=OFF BUILD_TESTING=OFF BUILD_TOOLS=OFF BUILD_UNIT_TESTS=OFF \
         DEBUG=OFF GDA_BNXT=ON GDA_IONIC=OFF GDA_MLX5=OFF GPU_TARGETS=gfx90a:xnack-;gfx908 PROFILE=OFF ROCM_PATH={} \
         USE_EXTERNAL_MPI=OFF USE_GDA=ON USE_HDP_FLUSH=OFF USE_HDP_FLUSH_HOST_SIDE=OFF USE_IPC=ON USE_RO=OFF USE_THREADS=OFF USE_WF_COAL=OFF",
        sandbox.at("rocm")
    );
    assert_eq!(received, options);
    assert_eq!(
        sandbox.sh(&format!(
            "grep -cE 'CXX_COMPILER=.*/bin/hipcc|INDEPENDENT_CODE=ON' {}/share/received.txt",
            run.meta("root")
        )),
        "2"
    );

    let (calls, expected) = call_everything(&sandbox.read("out/api.rs"));
    let defined = sandbox.sh(&format!(
        "nm -C {}/librocshmem.a | grep -c ' T rocshmem::rocshmem_'",
        run.meta("lib")
    ));
    assert_eq!(expected.lines().count().to_string(), defined);

    let example = |file: &str| {
        std::fs::read_to_string(checkout().join("examples/rocshmem-ring").join(file)).unwrap()
    };
    let tail = "[dependencies]\nrocshmem-sys.path = '{checkout}/rocshmem-sys'
        [build-dependencies]\nsysforge = { path = '{checkout}', default-features = false, features = ['hip'] }";
    let lib = "pub use rocshmem_sys::*; unsafe extern \"C\" { pub fn ring_send(inbox: *mut i32) -> i32; }";
    sandbox.package(
        "kernels",
        tail,
        &[
            ("build.rs", &example("build.rs")),
            ("src/ring.hip", &example("src/ring.hip")),
            ("src/lib.rs", lib),
        ],
    );
    let main = format!(
        "use kernels::*; fn main() {{ unsafe {{
            if std::env::var_os(\"FIXTURE_THROW\").is_some() {{ eprintln!(\"status {{}}\", rocshmem_get_uniqueid(0 as _)); rocshmem_init(); }}
            assert_eq!([ROCSHMEM_TEAM_WORLD() as i64, ROCSHMEM_TEAM_SHARED() as i64], [77, 78]); {calls} eprint!(\"HIP status {{}}\", ring_send(0 as _)); }} }}"
    );
    let profile = "[dependencies]\nkernels.path = '../kernels'\n[profile.release]\nlto = true";
    let app = sandbox.package("ring-app", profile, &[("src/main.rs", &main)]);
    for profile in ["dev", "release"] {
        let program = executable(
            cargo(&app)
                .args(["build", "--profile", profile])
                .envs(variables.clone()),
            &sandbox.path("program"),
        );
        let ran = Run::of(Command::new(&program).env_clear()).ok();
        assert_eq!(ran.stdout, expected);
        assert!(ran.stderr.contains("HIP status "));
        for target in TARGETS {
            assert_eq!(
                kernels(&sandbox, "program", target),
                "fixture_library_kernel.kd put_to_neighbour.kd"
            );
        }
        Run::of(Command::new(&program).env("FIXTURE_THROW", "1"))
            .fails(&["status 1\n", "rocshmem_init threw: as asked"]);
    }
    // The library and two device links, each once for three target directories.
    assert_eq!(sandbox.stored("builds").len(), 3);
}

#[test]
fn a_prebuilt_library_is_checked_and_gives_the_targets() {
    require!("clang++-15", "hipcc", "cmake");
    let sandbox = with_rocm(&Sandbox::new(), "clang++-15", "-Qunused-arguments");
    let prefix = prebuild(&sandbox, "prefix", "-DGPU_TARGETS=gfx906:xnack-");
    let prebuilt = sandbox.env("ROCSHMEM_INSTALL_DIR", &prefix);
    let run = prebuilt
        .env("SYSFORGE_USE", "system")
        .env("GPU_TARGETS", "gfx906")
        .run(&script())
        .ok();
    assert_eq!(
        [run.meta("obtained"), run.meta("hip_targets")],
        ["prefix", "gfx906:xnack-"]
    );
    assert!(!sandbox.path("store").exists());
    // This release lacks the later stream functions.
    let declared = sandbox.read("out/api.rs");
    assert!(
        declared.contains("rocshmem_barrier_all_on_stream")
            && !declared.contains("rocshmem_putmem_on_stream")
    );
    prebuilt
        .env("GPU_TARGETS", "gfx90a")
        .run(&script())
        .fails(&["no GPU code for gfx90a, only for gfx906"]);

    // As 2.0.0, which has no backend macros either.
    sandbox.sh("cp -r prefix/* rocm; : >rocm/include/rocshmem/rocshmem_config.h");
    sandbox.archive(
        "rocm/lib/librocshmem.a",
        &["void _ZN8rocshmem13rocshmem_initEv(void) {}"],
        "",
    );
    sandbox.run(&script()).fails(&[
        "rocm: it is too old for these bindings",
        "cannot obtain rocm-7.2.1.tar.gz",
    ]);

    sandbox.sh("cp -r prefix/* rocm; sed -i 's/ROCSHMEM_CTX_SHARED = 8/ROCSHMEM_CTX_SHARED = 16/' rocm/include/rocshmem/rocshmem.hpp");
    sandbox.run(&script()).fails(&["ROCSHMEM_CTX_SHARED == 8"]);
    sandbox.sh("sed -i /GDA_BNXT/d */include/rocshmem/rocshmem_config.h");
    prebuilt
        .run(&script())
        .fails(&["ROCSHMEM_INSTALL_DIR", "does not define GDA_BNXT"]);
    sandbox.run(&script()).fails(&[
        "rocm: its rocshmem/rocshmem_config.h does not define GDA_BNXT",
        "cannot obtain rocm-7.2.1.tar.gz",
    ]);
}

const CALL_ONE: &str = "unsafe extern \"C\" { safe fn shim_rocshmem_n_pes() -> i32; } fn main() { print!(\"{}\", shim_rocshmem_n_pes()) }";

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_shared_library_in_rocm_gives_the_host_api() {
    require!("clang++-15", "hipcc", "cmake");
    let sandbox = with_rocm(&Sandbox::new(), "clang++-15", "-Qunused-arguments");
    prebuild(
        &sandbox,
        "rocm",
        "-DBUILD_SHARED_LIBS=ON -DCMAKE_SHARED_LINKER_FLAGS=-L$PWD/rocm/lib",
    );
    let run = sandbox.run(&script()).ok();
    assert!(
        run.meta("obtained") == "system"
            && run.directives("rustc-link-lib").contains(&"dylib=rocshmem")
    );
    assert_eq!(sandbox.rust(&run, CALL_ONE), "rocshmem_n_pes\n42");

    let mut below = sandbox.env("OUT_DIR", sandbox.path("out-below"));
    for (key, value) in run
        .directives("metadata")
        .iter()
        .filter_map(|pair| pair.split_once('='))
    {
        below = below.env(&format!("DEP_ROCSHMEM_{}", key.to_uppercase()), value);
    }
    let kernels = testkit::script! { hip::Kernels::new("k").files(["*.hip"]).against_crate("rocshmem").link()?; };
    let with_body = |body: &str| {
        sandbox.write(
            "crate/k.hip",
            format!("#include <rocshmem/rocshmem.hpp>\n__global__ void k() {{ {body} }}"),
        );
        below.run(&kernels)
    };
    with_body("").ok();
    let refused = with_body("rocshmem::rocshmem_quiet();").fails(&[
        "rocshmem_quiet()",
        "is a shared library",
        "`static`",
    ]);
    assert_eq!(refused.stderr.lines().count(), 1, "{}", refused.stderr);
}

const CALL_OPTIONS: &str = "unsafe extern \"C\" { safe fn fixture_call_options() -> i32; } fn main() { print!(\"{}\", fixture_call_options()) }";

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_distributions_rocm_builds_it_with_mpi_and_twice_the_same() {
    require!("clang++-15", "hipcc", "cmake", "mpicxx");
    let sandbox = with_distributions_rocm(&Sandbox::new());
    let sandbox = sandbox.env("SYSFORGE_ROCSHMEM_SOURCE", sandbox.path("fixture"));
    let script = build_script("rocshmem-sys", &["--features", "mpi,ro"]);
    let mut digests = Vec::new();
    for (out, store) in [("another/out", "another/store"), ("out", "store")] {
        let with = sandbox
            .env("OUT_DIR", sandbox.path(out))
            .env("SYSFORGE_CACHE_DIR", sandbox.path(store));
        let run = with.run(&script).ok();
        assert_eq!(
            with.rust(&run, CALL_OPTIONS),
            "3",
            "the version of the standard that Open MPI 4 follows"
        );
        assert_eq!(
            sandbox.sh(&format!(
                "grep -c '^#define USE_RO' {}/include/rocshmem/*.h",
                run.meta("root")
            )),
            "1"
        );
        digests.push(sandbox.sh(&format!(
            "find {out} -name 'librocshmem*.a' | sort | xargs cat | sha256sum"
        )));
    }
    assert_eq!(
        kernels(&sandbox, "out/main", "gfx90a:xnack-"),
        "fixture_library_kernel.kd"
    );
    assert_eq!(digests[0], digests[1]);

    sandbox.write("fixture/CMakeLists.txt", "message(FATAL_ERROR broken)");
    let failed = sandbox
        .run(&script)
        .fails(&["cannot find or build rocshmem from SYSFORGE_ROCSHMEM_SOURCE"]);
    assert!(!failed.stderr.contains("7.2.1"), "{}", failed.stderr);
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_later_commit_links_what_its_options_bring_and_gives_its_version() {
    require!("clang++-15", "hipcc", "cmake");
    let sandbox = with_rocm(&Sandbox::new(), "clang++-15", "-Qunused-arguments");
    sandbox.archive(
        "rocm/lib/libhsakmt.a",
        &["int drmAvailable(); int hsaKmtOpenKFD() { return 20 + drmAvailable() / 2; }"],
        "",
    );
    sandbox.write(
        "register.c",
        "int rocprofiler_register_library_api_table() { return 3; }",
    );
    sandbox.sh("cc -shared -fPIC register.c -o rocm/lib/librocprofiler-register.so");
    let options = "-DUSE_SDMA=ON -DROCSHMEM_ROCPROFILER_REGISTER=ON -DROCSHMEM_VERSION=3.9.0";
    let run = sandbox
        .env("ROCSHMEM_DIR", prebuild(&sandbox, "prefix", options))
        .run(&script())
        .ok();
    assert_eq!(
        [&sandbox.rust(&run, CALL_OPTIONS), run.meta("version")],
        ["23", "3.9.0"]
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn objects_from_the_new_offload_driver_keep_their_kernels() {
    require!("clang++-19", "clang++-15", "hipcc", "cmake");
    let sandbox = with_rocm(
        &Sandbox::new(),
        "clang++-19",
        "-Qunused-arguments -mcode-object-version=4",
    );
    let prefix = prebuild(&sandbox, "prefix", "-DCMAKE_CXX_FLAGS=--offload-new-driver");
    assert!(
        sandbox
            .sh("readelf -SW prefix/lib/librocshmem.a")
            .contains(".llvm.offloading")
    );
    let run = sandbox.env("ROCSHMEM_DIR", prefix).run(&script()).ok();
    for linked_by in [sandbox.clone(), sandbox.env("LINKER", "lld")] {
        assert_eq!(linked_by.rust(&run, CALL_ONE), "rocshmem_n_pes\n42");
        assert_eq!(
            kernels(&sandbox, "out/main", "gfx90a:xnack-"),
            "fixture_library_kernel.kd"
        );
    }
}

#[test]
fn what_is_missing_is_reported_together_before_any_download() {
    require!("hipcc");
    // A compiler that finds only the C library's headers.
    let sandbox = Sandbox::new();
    sandbox
        .tool(
            "cc",
            "exec /usr/bin/cc -nostdinc -isystem \"${0%/*}\" \"$@\"",
        )
        .write("bin/limits.h", "");
    let too_old = [
        "ROCm in /usr is version 5.2",
        "6.4 or later",
        "infiniband/verbs.h is missing",
        "numa.h is missing",
        "libibverbs-dev libnuma-dev",
    ];
    assert!(
        !sandbox
            .run(&script())
            .fails(&too_old)
            .stderr
            .contains("cannot obtain")
    );
    sandbox
        .with_only(&["cc", "c++", "ar", "cmake", "make"])
        .run(&script())
        .fails(&["ROCm is not in /opt/rocm or on PATH; set ROCM_PATH"]);
    sandbox
        .env("HIP_PATH", sandbox.path("home"))
        .run(&script())
        .fails(&["HIP_PATH=", "no bin/hipcc"]);
}

#[test]
fn the_pin_is_refused_for_a_gpu_that_it_has_no_instructions_for() {
    require!(
        "clang++-15",
        "hipcc",
        "cmake",
        "/usr/include/numa.h",
        "/usr/include/infiniband/verbs.h"
    );
    let sandbox = with_rocm(&Sandbox::new(), "clang++-15", "");
    let run = |gpus: &str| sandbox.env("GPU_TARGETS", gpus).run(&script());
    let refused = run("gfx942;gfx1100").fails(&["would store nothing on gfx1100", "gfx950"]);
    assert!(!refused.stderr.contains("cannot obtain"));
    run("gfx90a:xnack-, gfx1201").fails(&["cannot obtain"]);
}

#[test]
fn a_distributions_rocm_links_kernels_without_any_library() {
    require!("hipcc");
    let sandbox = Sandbox::new();
    sandbox.write(
        "crate/k.hip",
        "#include <hip/hip_runtime.h>\n#include \"name.h\"\nextern \"C\" __global__ void NAME() {}",
    );
    let recipe = testkit::script! { hip::Kernels::new("k").files(["*.hip"]).link()?; };
    sandbox.run(&recipe).fails(&["set GPU_TARGETS"]);
    for name in ["first", "second"] {
        let run = sandbox
            .write("crate/name.h", format!("#define NAME {name}"))
            .env("GPU_TARGETS", "gfx908")
            .run(&recipe)
            .ok();
        sandbox.rust(
            &run,
            &format!(
                "unsafe extern \"C\" {{ static {name}: u8; }} fn main() {{ print!(\"{{:p}}\", &raw const {name}) }}"
            ),
        );
        assert_eq!(
            kernels(&sandbox, "out/main", "gfx908"),
            format!("{name}.kd")
        );
    }
}
