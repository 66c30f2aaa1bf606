//! The recipe on PAPI's real sources and on real installations.

mod components;
mod counts;
mod dlopen;
mod installed;
mod machines;
mod pins;
mod recipe;
mod sde;

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use testkit::{
    Run, Sandbox, Script, build_script, cargo, checkout, executable, report_skipped, shared_store,
};

const NEWEST: &str = "7.2.0";
const EARLIER: &str = "7.0.0";

fn script() -> Script {
    static SCRIPT: OnceLock<Script> = OnceLock::new();
    SCRIPT.get_or_init(|| build_script("papi-sys", &[])).clone()
}

fn from_source() -> Sandbox {
    pinned(default_version())
}

fn pinned(version: &str) -> Sandbox {
    Sandbox::with_shared_store().env("SYSFORGE_PAPI_VERSION", version)
}

/// The version that a build gets here, which is the earlier one where apt refuses Debian's forky.
fn default_version() -> &'static str {
    static VERSION: OnceLock<String> = OnceLock::new();
    // A named component passes over the system's PAPI, and leaves the choice of a pin open.
    let sandbox = Sandbox::with_shared_store().env("CARGO_FEATURE_IO", "1");
    VERSION.get_or_init(|| sandbox.run(&script()).ok().meta("version").to_owned())
}

/// Whether the newest pin can be tested. If not, the test is reported as skipped.
fn has_newest() -> bool {
    if default_version() != NEWEST {
        report_skipped("apt does not provide PAPI 7.2.0 here");
    }
    default_version() == NEWEST
}

fn versions() -> Vec<&'static str> {
    if has_newest() {
        vec![NEWEST, EARLIER]
    } else {
        vec![EARLIER]
    }
}

fn may_use_perf_events() -> bool {
    let level = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
    level.is_ok_and(|level| level.trim().parse::<i32>().unwrap() <= 2)
}

/// The series of the shipped set that the script wrote. The sets differ in their constants.
fn written_series(sandbox: &Sandbox) -> &'static str {
    let constants = |file: &str| sandbox.sh(&format!("grep '^pub const' '{file}'"));
    let is_written = |series: &&str| {
        let shipped = checkout().join(format!("papi-sys/bindings/{series}/papi.rs"));
        constants(shipped.to_str().unwrap()) == constants("out/papi.rs")
    };
    ["7.0", "7.1", "7.2"].into_iter().find(is_written).unwrap()
}

/// The archive of a pin, in the shared store.
fn archive(version: &str) -> PathBuf {
    pinned(version).run(&script()).ok();
    shared_store().join("v1/downloads").join(match version {
        NEWEST => "f806e77e8cd08a0d3e4c002d8a8d3fefc64840ff663c2ac46bd66398c779c6db",
        _ => "799dcc317a47da96beaeed445812ecb6ae49df7c0504a4569797c1f7d74c4fd2",
    })
}

/// One of the crate's examples, built by Cargo with these variables.
fn example(name: &str, sandbox: &Sandbox, variables: &[(&str, &str)]) -> Command {
    let mut build = cargo(&checkout());
    build
        .args(["build", "--package", "papi-sys", "--example", name])
        .envs(variables.iter().copied());
    let mut example = Command::new(executable(&mut build, &sandbox.path(name)));
    example.env_clear().current_dir(sandbox.path(""));
    example
}

/// Compiles the crate as `run` says, and `tests/programs/NAME.rs` on it into the sandbox as `NAME`.
fn compile(sandbox: &Sandbox, run: &Run, name: &str, flags: &[&str]) {
    let rustc = |source: &str| {
        let mut rustc = Command::new("rustc");
        rustc.current_dir(sandbox.path(""));
        rustc.args(["--edition=2024", "-Dwarnings"]);
        rustc.arg(checkout().join("papi-sys").join(source));
        rustc
    };
    let mut library = rustc("src/lib.rs");
    library
        .args(["--crate-type=rlib", "--crate-name=papi_sys"])
        .args(flags.iter().filter(|flag| !flag.starts_with("--crate-")))
        .args(run.rustc_flags())
        .env("OUT_DIR", sandbox.path("out"));
    for pair in run.directives("rustc-env") {
        library.envs(pair.split_once('='));
    }
    Run::of(&mut library).ok();

    let mut for_program = run.rustc_flags();
    for_program.retain(|flag| !flag.starts_with("-l"));
    let mut program = rustc(&format!("tests/programs/{name}.rs"));
    program
        .arg("--extern=papi_sys=libpapi_sys.rlib")
        .args(flags)
        .args(for_program)
        .arg(sandbox.linker_choice());
    Run::of(&mut program).ok();
}

/// The sandbox, with `tests/programs/NAME.rs` built on what its variables choose.
fn with_program(sandbox: Sandbox, name: &str) -> Sandbox {
    compile(&sandbox, &sandbox.run(&script()).ok(), name, &[]);
    sandbox
}
