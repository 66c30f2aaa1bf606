//! The examples, and the crate as a dependency.

use crate::{archive, default_version, example, from_source, may_use_perf_events, script};
use std::path::PathBuf;
use testkit::{Run, Sandbox, cargo, cargo_lock, checkout, executable, require};

/// The number in the row that starts with `name`.
fn count(table: &str, name: &str) -> i64 {
    let row = table
        .lines()
        .find(|row| row.starts_with(&format!("{name} ")))
        .unwrap_or_else(|| panic!("no {name}:\n{table}"));
    row.split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap_or_else(|_| panic!("{row}"))
}

fn components(table: &str) -> Vec<&str> {
    let rows = table
        .lines()
        .skip_while(|row| !row.starts_with("component"))
        .skip(1)
        .take_while(|row| !row.is_empty());
    rows.map(|row| row.split(' ').next().unwrap()).collect()
}

#[test]
fn the_example_counts_what_its_workload_did() {
    let table = Run::of(&mut example(
        "counters",
        &Sandbox::new(),
        &[("SYSFORGE_PAPI_VERSION", default_version())],
    ))
    .ok()
    .stdout;
    assert!(
        table.starts_with(&format!("PAPI {}", &default_version()[..3])),
        "{table}"
    );
    assert_eq!(
        components(&table),
        [
            "perf_event",
            "perf_event_uncore",
            "appio",
            "coretemp",
            "infiniband",
            "io",
            "net",
            "sysdetect"
        ]
    );
    assert_eq!(
        [
            count(&table, "io:::wchar"),
            count(&table, "appio:::READ_BYTES")
        ],
        [1 << 20, 1 << 20]
    );
    // 100 datagrams of 1000 bytes and 28 of headers. Other tests use loopback too.
    assert!(count(&table, "net:::lo:rx:bytes") >= 102_800);
    if may_use_perf_events() {
        assert!(count(&table, "perf::TASK-CLOCK") > 0);
    }
}

#[test]
fn the_regions_example_reports_each_threads_own_work() {
    let sandbox = Sandbox::new();
    let mut regions = example(
        "regions",
        &sandbox,
        &[("SYSFORGE_PAPI_VERSION", default_version())],
    );
    Run::of(regions.env("PAPI_EVENTS", "appio:::WRITE_BYTES")).ok();
    let written = sandbox
        .sh("grep -h WRITE_BYTES'\":\"' papi_hl_output/*.json | tr -dc '0-9\\n' | sort -n | xargs");
    assert_eq!(written, "0 0 0 0 1000 2000 3000 4000");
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
#[ignore = "scripts/test-long runs it"]
fn a_crate_elsewhere_builds_from_git_and_never_starts_make_again() {
    require!("git");
    let sandbox = Sandbox::new();
    from_source().run(&script()).ok();
    sandbox.sh(&format!(
        "mkdir -p store/v3/builds; cp -a {}/v3/builds/papi-* store/v3/builds",
        testkit::shared_store().display()
    ));
    sandbox.spy("make");
    let tail = format!(
        "[dependencies]\npapi-sys = {{ git = 'file://{}', features = ['vendored'] }}",
        snapshot(&sandbox).display()
    );
    let in_project = |name: &str, arguments: &[&str]| {
        let mut command = cargo(&sandbox.path(name));
        command
            .args(arguments)
            .env("SYSFORGE_CACHE_DIR", sandbox.path("store"))
            .env("SYSFORGE_OFFLINE", "1");
        command.env(
            "PATH",
            format!("{}:{}", sandbox.at("bin"), std::env::var("PATH").unwrap()),
        );
        command
    };
    for name in ["first", "second"] {
        sandbox.package(name, &tail, &[("src/main.rs", HIGH_DESCRIPTORS)]);
    }
    executable(&mut in_project("first", &["build"]), &sandbox.path("debug"));
    let lock = cargo_lock();
    let again = Run::of(&mut in_project("first", &["build", "-v"]))
        .ok()
        .stderr;
    assert!(
        again.contains("Fresh papi-sys") && !again.contains("Compiling"),
        "{again}"
    );
    Run::of(&mut in_project(
        "first",
        &["clean", "--package", "papi-sys"],
    ))
    .ok();
    assert!(
        Run::of(&mut in_project("first", &["build"]))
            .ok()
            .stderr
            .contains("Compiling papi-sys")
    );
    drop(lock);
    executable(
        &mut in_project("second", &["build", "--release"]),
        &sandbox.path("release"),
    );
    assert_eq!(sandbox.read("make.calls"), "");

    for program in ["debug", "release"] {
        assert_eq!(
            sandbox.sh(&format!("rm -rf store; ulimit -n 4096; ./{program}")),
            format!("40000 80000032 true 70{}0000", &default_version()[2..3])
        );
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_build_with_only_gcc_and_make_in_another_directory_gives_the_same_bytes() {
    let first = from_source();
    let library = |run: &Run| {
        first.sh(&format!(
            "cd '{}'; cat libpapi.a libpfm.a | sha256sum",
            run.meta("lib")
        ))
    };
    let expected = library(&first.run(&script()).ok());
    let second = Sandbox::new();
    second.sh(&format!(
        "mkdir origin/papi; cp {} origin/papi",
        archive(default_version()).display()
    ));
    second.sh("mkdir bare; cd /usr/bin; ls | grep -vE 'pkg-?conf|cmake|clang|python|\\+\\+|^git' | xargs -I{} ln -s /usr/bin/{} $OLDPWD/bare");
    let run = second
        .env("PATH", second.path("bare"))
        .env("OUT_DIR", second.path("other [place]"))
        .run(&script())
        .ok();
    assert_eq!((run.meta("obtained"), library(&run)), ("built", expected));
}

#[test]
fn every_function_has_a_line_of_documentation() {
    let undocumented = testkit::sh(
        &checkout().join("papi-sys"),
        "grep -rhoiE 'pub fn papi_\\w+' bindings | cut -c8- | sort -u | while read -r name; do
            grep -q \"^    $name: \\\"[A-Z]\" src/summaries.rs && echo ok || echo \"$name\"
        done | sort -u",
    );
    assert_eq!(undocumented, "ok");
}
