//! key, exec and env.

use crate::{App, sysforge};
use testkit::{Run, cargo_lock, checkout, require};

#[test]
fn the_key_follows_the_builds_and_not_the_store() {
    let app = App::new();
    let key = |app: &App| app.run(&["key"]).ok().stdout;
    let before = key(&app);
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
