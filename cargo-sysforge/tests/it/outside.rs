//! key, exec and env.

use crate::{App, sysforge};
use std::process::Command;
use testkit::{Run, cargo_lock, checkout, require, toolchain};

#[test]
fn the_key_follows_the_builds_and_not_the_store() {
    let app = App::new();
    let key = |app: &App| app.run(&["key"]).ok().stdout;
    let before = key(&app);
    app.run(&["key", "--built"]).fails(&["is not built yet"]);
    app.build().ok();
    assert_eq!((before.len(), &key(&app)), (65, &before));
    assert_ne!(key(&app.env("APP_CFLAGS", "-O1")), before);
    app.sandbox
        .sh("mv app moved; mkdir app; cp -r moved/. app; echo '// other' >>app/src/main.rs");
    assert_eq!(key(&app), before);
    app.sandbox.sh("sed -i s/patched/changed/ app/local.patch");
    assert_ne!(key(&app), before);
}

#[test]
fn the_manuals_workflow_names_another_cache_after_an_update_and_fails_with_the_command() {
    require!(toolchain("actionlint/bin/actionlint"));
    let app = App::new();
    let sandbox = &app.sandbox;
    let app = app.env(
        "APP_CFLAGS",
        &format!("-include {}", sandbox.at("runner.h")),
    );
    let key_with = |header: &str| {
        sandbox.write("runner.h", header);
        app.build().ok();
        app.run(&["key", "--built"]).ok().stdout
    };
    let first = key_with("/* 1 */");
    assert_ne!(key_with("/* 2 */"), first);
    assert_eq!(key_with("/* 1 */"), first);

    let steps = testkit::manual_block("teams.md", "yaml");
    let job = "on: push\njobs:\n  build:\n    runs-on: ubuntu-latest\n    steps:\n";
    let indented: String = steps
        .lines()
        .map(|line| format!("      {line}\n"))
        .collect();
    sandbox.write("ci.yml", format!("{job}{indented}"));
    Run::of(Command::new(toolchain("actionlint/bin/actionlint")).arg(sandbox.path("ci.yml"))).ok();
    let script = steps
        .split("run: |\n")
        .nth(1)
        .unwrap()
        .split("\n- ")
        .next()
        .unwrap();
    let script = format!("cargo() {{ return 1; }}\n{script}");
    let mut step = Command::new("bash");
    step.args(["-ec", &script])
        .env("GITHUB_OUTPUT", sandbox.path("output"));
    assert!(!Run::of(&mut step).success && !sandbox.path("output").exists());
}

#[test]
fn a_c_program_uses_the_very_same_build() {
    require!("pkg-config");
    let app = App::new().env("TINY_STATIC", "0");
    app.sandbox.write(
        "app/half.c",
        "#include <tiny.h>\nint main(void) { return tiny_value(); }",
    );
    let app = app.env("CARGO_TARGET_DIR", &app.sandbox.at("it's a target"));
    let run = app.run(&[
        "exec",
        "--",
        "sh",
        "-c",
        "cc half.c -ltiny -o half && ./half; echo $?; exit 1",
    ]);
    assert_eq!(
        (run.success, run.stdout.as_str()),
        (false, "5\n"),
        "{}",
        run.stderr
    );

    app.sandbox.write("env.sh", app.run(&["env"]).ok().stdout);
    let script = ". ./env.sh; rm -r store; eval cc app/half.c $(pkg-config --cflags --libs tiny) -o again; ./again || echo $?";
    assert_eq!(app.sandbox.sh(script), "5");
    app.run(&["exec", "absent-program"])
        .fails(&["cannot run `absent-program`"]);

    let prefix = app.sandbox.install_tiny("prefix", 2, "");
    assert_eq!(
        app.env("TINY_DIR", &prefix).json(&["env", "--json"])["CPATH"],
        format!("{prefix}/include")
    );
}

#[test]
#[ignore = "with CPATH set, Cargo compiles ring again; scripts/test-long runs it"]
fn a_build_among_the_exported_variables_is_the_same_build() {
    require!("pkg-config");
    let app = App::new();
    let app = app.env("CPATH", &app.sandbox.at("origin"));
    let exported = app.json(&["env", "--json"]);
    let variables = exported.as_object().unwrap().iter();
    let inside = variables.fold(app.env("SYSFORGE_REBUILD", ""), |app, (name, value)| {
        app.env(name, value.as_str().unwrap())
    });
    assert!(
        inside
            .build()
            .ok()
            .stderr
            .contains("Reused tiny from the store")
    );
    assert_eq!(
        inside
            .env("SYSFORGE_REBUILD", "all")
            .json(&["env", "--json"]),
        exported
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn papis_own_tools_run() {
    let _lock = cargo_lock();
    let mut command = sysforge(
        &checkout(),
        &[
            "exec",
            "-p",
            "papi-sys",
            "-F",
            "utils,vendored",
            "--",
            "papi_version",
        ],
    );
    assert!(
        Run::of(&mut command)
            .ok()
            .stdout
            .starts_with("PAPI Version: 7.")
    );
}
