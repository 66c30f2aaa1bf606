//! The recipe on PAPI's real source and on real installations.

use std::path::PathBuf;
use std::process::Command;
use testkit::{Run, Sandbox, Script, build_script, cargo, cargo_lock, checkout, data, executable, require};

fn script() -> Script {
    build_script("papi-sys", &[])
}

fn from_source() -> Sandbox {
    Sandbox::with_shared_store().env("SYSFORGE_PAPI_USE", "source")
}

/// The `counters` example, built with these variables.
fn counters(sandbox: &Sandbox, variables: &[(&str, &str)]) -> String {
    let mut build = cargo(&checkout());
    build.args(["build", "--package", "papi-sys", "--example", "counters"]).envs(variables.iter().copied());
    Run::of(Command::new(executable(&mut build, &sandbox.path("counters"))).env_clear()).ok().stdout
}

/// The number in the row that starts with `name`.
fn count(table: &str, name: &str) -> i64 {
    let row =
        table.lines().find(|row| row.starts_with(&format!("{name} "))).unwrap_or_else(|| panic!("no {name}:\n{table}"));
    row.split_whitespace().nth(1).unwrap().parse().unwrap_or_else(|_| panic!("{row}"))
}

fn components(table: &str) -> Vec<&str> {
    let rows = table.lines().skip_while(|row| !row.starts_with("component")).skip(1).take_while(|row| !row.is_empty());
    rows.map(|row| row.split(' ').next().unwrap()).collect()
}

#[test]
fn the_example_counts_what_its_workload_did() {
    let table = counters(&Sandbox::new(), &[("SYSFORGE_PAPI_USE", "source")]);
    assert_eq!(
        components(&table),
        ["perf_event", "perf_event_uncore", "appio", "coretemp", "infiniband", "io", "net", "sysdetect"]
    );
    assert_eq!([count(&table, "io:::wchar"), count(&table, "appio:::READ_BYTES")], [1 << 20, 1 << 20]);
    // 100 datagrams of 1000 bytes and 28 of headers. Other tests use loopback too.
    assert!(count(&table, "net:::lo:rx:bytes") >= 102_800);
    if std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid")
        .is_ok_and(|level| level.trim().parse::<i32>().unwrap() <= 2)
    {
        assert!(count(&table, "perf::TASK-CLOCK") > 0);
    }
}

#[test]
fn installed_versions_get_their_own_bindings() {
    let conda = data("papi-7.2");
    require!("/usr/include/papi.h", data("papi-7.1"), conda);
    let sandbox = Sandbox::new();
    let set = |with: Sandbox| {
        let run = with.run(&script()).ok();
        let is_written = |series: &&str| {
            sandbox.read("out/papi.rs")
                == std::fs::read_to_string(checkout().join(format!("papi-sys/bindings/{series}/papi.rs"))).unwrap()
        };
        (run.meta("obtained").to_owned(), ["7.0", "7.1", "7.2"].into_iter().find(is_written).unwrap())
    };
    assert_eq!(set(sandbox.clone()), ("system".into(), "7.0"));
    assert_eq!(set(sandbox.env("PAPI_DIR", data("papi-7.1/usr"))), ("prefix".into(), "7.1"));
    // Without a .pc file the version is unknown, and the proof alone picks the set.
    sandbox.sh(&format!("mkdir bare bare/lib; cp -r {conda}/include bare; cp {conda}/lib/libpapi.so bare/lib"));
    assert_eq!(set(sandbox.env("PAPI_PREFIX", sandbox.path("bare"))), ("prefix".into(), "7.2"));
    sandbox.sh("sed -i 's/PAPI_VERSION_NUMBER(7,2,0,0)/PAPI_VERSION_NUMBER(7,3,0,0)/' bare/include/papi.h");
    sandbox
        .env("PAPI_DIR", sandbox.path("bare"))
        .run(&script())
        .fails(&["set 7.2: `PAPI_VER_CURRENT` differs", "`bindgen` feature"]);

    assert!(counters(&sandbox, &[]).starts_with("PAPI 7.0"));
    assert!(counters(&sandbox, &[("PAPI_DIR", &conda)]).starts_with("PAPI 7.2"));
}

#[test]
fn component_lists_are_checked_before_anything_is_fetched() {
    let sandbox = Sandbox::new();
    let with = |list: &str| sandbox.env("PAPI_COMPONENTS", list);
    with("io, lmsensor").run(&script()).fails(&["did you mean `lmsensors`", "Known: appio, bgpm"]);
    with("perf_event_uncore").run(&script()).fails(&["perf_event_uncore needs perf_event"]);
    with("io")
        .env("SYSFORGE_USE", "system")
        .run(&script())
        .fails(&["PAPI_COMPONENTS needs papi to be built from source"]);
    sandbox
        .env("CARGO_FEATURE_RAPL", "1")
        .env("PAPI_NO_VENDOR", "1")
        .run(&script())
        .fails(&["the `rapl` feature needs"]);
    let missing = with("cuda;ROCM").env("ROCM_PATH", sandbox.path("home")).run(&script());
    assert!(
        !missing
            .fails(&["cupti.h is missing", "PAPI_CUDA_ROOT", "rocprofiler.h is missing"])
            .stderr
            .contains("cannot obtain")
    );

    sandbox.write(
        "own/src/configure",
        format!("#!/bin/sh\necho \"$* $PAPI_CUDA_ROOT\" >{}; exit 1", sandbox.at("arguments")),
    );
    let own =
        with("topdown perf_event sysdetect").env("CARGO_FEATURE_RAPL", "1").env("PAPI_CUDA_ROOT", sandbox.path("home"));
    let run = own.env("SYSFORGE_PAPI_SOURCE", sandbox.path("own")).run(&script());
    assert!(run.warnings().contains("`topdown` is unknown"));
    let expected = format!("--with-components=rapl topdown --disable-perf-event-uncore {}\n", sandbox.at("home"));
    assert!(sandbox.read("arguments").ends_with(&expected), "{}", sandbox.read("arguments"));
}

#[test]
fn the_utilities_list_lmsensors_and_every_other_component_that_needs_no_sdk() {
    require!("/usr/include/sensors/sensors.h", "python3");
    let named = ["example", "lustre", "micpower", "mx", "powercap", "rapl", "sde", "stealtime"];
    let sandbox = from_source().env("PAPI_COMPONENTS", format!("auto {}", named.join(" ")));
    let run = sandbox.run(&build_script("papi-sys", &["--features", "utils"])).ok();
    let bin = run.meta("bin");
    let listed = sandbox.sh(&format!("{bin}/papi_component_avail | sed '/^Active/q' | awk '/^Name:/ {{ print $2 }}'"));
    for name in named.iter().chain(&["lmsensors", "appio", "perf_event"]) {
        assert_eq!(listed.lines().filter(|line| line == name).count(), 1, "{name} in:\n{listed}");
    }
    assert!(sandbox.sh(&format!("{bin}/papi_native_avail")).contains("io:::wchar"));
    assert!(sandbox.sh(&format!("test -x {bin}/papi_avail; {bin}/papi_hl_output_writer.py --help")).contains("usage:"));
}

const HIGH_DESCRIPTORS: &str = r#"use papi_sys::*;
use std::io::{Read, Write};
fn main() { unsafe {
    assert_eq!(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    let (mut set, mut bytes) = (PAPI_NULL, 0);
    assert_eq!([PAPI_create_eventset(&mut set), PAPI_add_named_event(set, c"appio:::READ_BYTES".as_ptr()), PAPI_start(set)], [PAPI_OK; 3]);
    let files: Vec<_> = (0..4000).map(|_| std::fs::File::options().read(true).write(true).open("/dev/zero").unwrap()).collect();
    for mut file in &files { file.read_exact(&mut [0; 10]).unwrap(); file.write_all(b"x").unwrap(); }
    assert_eq!(PAPI_stop(set, &mut bytes), PAPI_OK);
    let _ = (PAPI_hl_region_begin, PAPI_ENOEVNT);
    print!("{bytes} {:x} {} {:x}", PAPI_TOT_INS, IS_PRESET(PAPI_TOT_INS), PAPI_VERSION);
} }"#;

/// A git repository of the checkout's files as they are now.
fn snapshot(sandbox: &Sandbox) -> PathBuf {
    let list = "git ls-files -z --cached --others --exclude-standard";
    sandbox.sh(&format!(
        "mkdir repo; (cd '{}'; {list} | tar -c --null --ignore-failed-read -T -) | tar -x -C repo",
        checkout().display()
    ));
    sandbox.sh("cd repo; git init -q; git add -A; git commit -qm x");
    sandbox.path("repo")
}

#[test]
fn a_crate_elsewhere_builds_from_git_and_never_starts_make_again() {
    require!("git");
    let sandbox = Sandbox::new();
    from_source().run(&script()).ok();
    sandbox.sh(&format!(
        "mkdir -p store/v1/builds; cp -a {}/v1/builds/papi-* store/v1/builds",
        testkit::shared_store().display()
    ));
    sandbox.spy("make");
    let tail = format!(
        "[dependencies]\npapi-sys = {{ git = 'file://{}', features = ['vendored'] }}",
        snapshot(&sandbox).display()
    );
    let in_project = |name: &str, arguments: &[&str]| {
        let mut command = cargo(&sandbox.path(name));
        command.args(arguments).env("SYSFORGE_CACHE_DIR", sandbox.path("store")).env("SYSFORGE_OFFLINE", "1");
        command.env("PATH", format!("{}:{}", sandbox.at("bin"), std::env::var("PATH").unwrap()));
        command
    };
    for name in ["first", "second"] {
        sandbox.package(name, &tail, &[("src/main.rs", HIGH_DESCRIPTORS)]);
    }
    executable(&mut in_project("first", &["build"]), &sandbox.path("debug"));
    let lock = cargo_lock();
    let again = Run::of(&mut in_project("first", &["build", "-v"])).ok().stderr;
    assert!(again.contains("Fresh papi-sys") && !again.contains("Compiling"), "{again}");
    Run::of(&mut in_project("first", &["clean", "--package", "papi-sys"])).ok();
    assert!(Run::of(&mut in_project("first", &["build"])).ok().stderr.contains("Compiling papi-sys"));
    drop(lock);
    executable(&mut in_project("second", &["build", "--release"]), &sandbox.path("release"));
    assert_eq!(sandbox.read("make.calls"), "");

    for program in ["debug", "release"] {
        assert_eq!(sandbox.sh(&format!("rm -rf store; ulimit -n 4096; ./{program}")), "40000 80000032 true 7000000");
    }
}

#[test]
fn a_build_with_only_gcc_and_make_in_another_folder_gives_the_same_bytes() {
    let first = from_source();
    let library = |run: &Run| first.sh(&format!("cd '{}'; cat libpapi.a libpfm.a | sha256sum", run.meta("lib")));
    let expected = library(&first.run(&script()).ok());
    let second = Sandbox::new();
    let hash = "799dcc317a47da96beaeed445812ecb6ae49df7c0504a4569797c1f7d74c4fd2";
    second.sh(&format!("cp {}/v1/downloads/{hash} origin/papi-7.0.0.tar.gz", testkit::shared_store().display()));
    second.sh("mkdir bare; cd /usr/bin; ls | grep -vE 'pkg-?conf|cmake|clang|python|\\+\\+|^git' | xargs -I{} ln -s /usr/bin/{} $OLDPWD/bare");
    let run = second.env("PATH", second.path("bare")).env("OUT_DIR", second.path("other [place]")).run(&script()).ok();
    assert_eq!((run.meta("obtained"), library(&run)), ("built", expected));
}

#[test]
fn it_cross_compiles_and_counts_on_aarch64() {
    require!("aarch64-linux-gnu-gcc", "qemu-aarch64");
    // The host's libpapi-dev must be passed over without being told to.
    let sandbox = Sandbox::with_shared_store().target("aarch64-unknown-linux-gnu");
    let program = r#"#include <papi.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
            int set = PAPI_NULL, pipes[2]; long long bytes = 0;
            if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) || pipe(pipes)) return 1;
            if (PAPI_add_named_event(set, "appio:::WRITE_BYTES") || PAPI_start(set)) return 2;
            if (write(pipes[1], "12345", 5) != 5 || PAPI_stop(set, &bytes)) return 3;
            printf("%lld", bytes);
        }"#;
    assert_eq!(sandbox.on_aarch64(&sandbox.run(&script()).ok(), "main.c", program), "5");
}
