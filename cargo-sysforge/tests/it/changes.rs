//! What Cargo hides or cannot see, and the command shows.

use crate::{App, sysforge};
use testkit::{Run, Sandbox, cargo, cargo_lock, checkout};

#[test]
fn explain_names_the_file_that_caused_a_miss() {
    let app = App::new();
    let header = app.sandbox.write("extra.h", "").at("extra.h");
    let app = app.env("APP_CFLAGS", &format!("-include {header}"));
    app.build().ok();
    app.sandbox.write("extra.h", "int extra;");
    let report = app.run(&["explain", "tiny"]).ok().stdout;
    assert!(
        report.contains("is not in the store") && report.contains(&format!("{header} has changed")),
        "{report}"
    );
}

const RECIPE: &str = r#"use sysforge::*;
fn main() -> Result<()> {
    warn("going without\nthe extras");
    let build = Cc::new().files(["*.c"]).then_run(["sh", "-c", "test -x tiny.c && echo executable >{prefix}/mode; true"]);
    let tiny = Library::new("tiny", "1.0").source(Directory::new(".")).build_with(build).libs(["tiny"]).link()?;
    rustc_env("MODE", tiny.read("mode").unwrap_or_default().trim())
}"#;

#[test]
fn build_and_doctor_notice_a_mode_a_new_file_and_another_compiler() {
    let sandbox = Sandbox::new();
    let tail = "[build-dependencies]\nsysforge = { path = '{checkout}', default-features = false, features = ['source'] }";
    let main = "unsafe extern \"C\" { safe fn tiny_value() -> i32; } fn main() { print!(\"{} {}\", tiny_value(), env!(\"MODE\")) }";
    let code = "#if __has_include(\"v.h\")\n#include \"v.h\"\n#else\n#define V 1\n#endif\n#ifndef W\n#define W 0\n#endif\n\
                int tiny_value(void) { return V + W; }";
    let dir = sandbox.package(
        "unnoticed",
        tail,
        &[
            ("build.rs", RECIPE),
            ("src/main.rs", main),
            ("tiny.c", code),
        ],
    );
    let _lock = cargo_lock();
    Run::of(
        cargo(&dir)
            .arg("build")
            .env("SYSFORGE_CACHE_DIR", sandbox.path("store")),
    )
    .ok();
    let path = format!("{}:{}", sandbox.at("bin"), std::env::var("PATH").unwrap());
    let command = |arguments: &[&str]| {
        Run::of(
            sysforge(&dir, arguments)
                .env("PATH", &path)
                .env("SYSFORGE_CACHE_DIR", sandbox.path("store")),
        )
        .ok()
    };
    let program = || {
        sandbox.sh(testkit::checkout()
            .join("target/nested/debug/unnoticed")
            .to_str()
            .unwrap())
    };
    assert!(!command(&["build"]).stderr.contains("Outdated"));

    sandbox.sh("chmod +x unnoticed/tiny.c");
    let report = command(&["doctor"]).stdout;
    assert!(
        report.contains("its last build is out of date")
            && report.contains("unnoticed: going without"),
        "{report}"
    );
    command(&["build"]);
    assert_eq!(program(), "1 executable");
    sandbox
        .write("v.h", "#define V 2")
        .sh("mv v.h unnoticed; touch -d @1 unnoticed unnoticed/v.h");
    assert!(command(&["build"]).stderr.contains("Outdated unnoticed"));
    assert_eq!(program(), "2 executable");
    sandbox.tool("cc", "exec /usr/bin/cc -DW=10 \"$@\"");
    assert!(
        command(&["build"])
            .stderr
            .contains(&format!("`cc` is now {}", sandbox.at("bin/cc")))
    );
    assert_eq!(program(), "12 executable");
    assert!(!command(&["doctor"]).stdout.contains("out of date"));
}

#[test]
fn build_shows_the_warnings_of_a_git_dependency() {
    let sandbox = Sandbox::new();
    let script = testkit::script! { warn("going without the extras"); };
    let runs_it = format!(
        "fn main() {{ assert!(std::process::Command::new({:?}).status().unwrap().success()) }}",
        script.program
    );
    sandbox.package(
        "hidden-sys",
        "",
        &[("build.rs", &runs_it), ("src/lib.rs", "")],
    );
    sandbox.sh("cd hidden-sys; rm Cargo.lock; git init -q; git add .; git commit -qm x");
    let tail = format!(
        "[dependencies]\nhidden-sys.git = 'file://{}'",
        sandbox.at("hidden-sys")
    );
    let dir = sandbox.package("shown", &tail, &[("src/lib.rs", "")]);
    sandbox.sh("rm shown/Cargo.lock");
    // The second time, Cargo has nothing to do.
    for format in ["--message-format=short", "--message-format=json"] {
        let mut build = sysforge(&dir, &["build", format]);
        let run = Run::of(
            build
                .env("CARGO_HOME", sandbox.path("home"))
                .env("CARGO_TARGET_DIR", sandbox.path("out")),
        )
        .ok();
        assert_eq!(
            run.stderr
                .matches("warning: hidden-sys: going without the extras")
                .count(),
            1,
            "{}",
            run.stderr
        );
        assert_eq!(
            run.stdout.contains("build-finished"),
            format.ends_with("json")
        );
    }
}

#[test]
fn a_build_ends_with_each_librarys_origin_and_doctor_finds_it_in_cargos_new_layout() {
    let app = App::new();
    let told = app.build().ok().stderr;
    let last = Vec::from_iter(told.lines().rev().take(2));
    let expected = [
        "tiny 1.0 was built from source, because no installed copy will do (pkg-config",
        "headers 2.0 was built from source, because the recipe looks for no installed copy",
    ];
    assert!(
        last[0].contains(expected[0]) && last[1].contains(expected[1]),
        "{told}"
    );

    let out = app.sandbox.sh(&format!(
        "dirname $(grep -l '{}' '{}'/debug/build/app*/out/sysforge/journal.txt)",
        app.sandbox.at("app"),
        checkout().join("target/nested").display()
    ));
    // Only a nightly Cargo writes this layout, and it would compile everything again.
    app.sandbox.sh(&format!(
        "mkdir -p new/debug/build/app/0123/out; cp -r '{out}' new/debug/build/app/0123/out"
    ));
    let report = app
        .env("CARGO_TARGET_DIR", &app.sandbox.at("new"))
        .run(&["doctor"])
        .ok()
        .stdout;
    assert!(
        report.contains("its last build is out of date, as its directory has moved"),
        "{report}"
    );
}
