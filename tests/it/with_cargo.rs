//! What only shows under Cargo itself.

use std::process::Command;
use testkit::{Run, Sandbox, Server, cargo, cargo_lock, require};

const RECIPE: &str = r#"use sysforge::*;
fn main() -> Result<()> {
    Library::new("tiny", "1.0").source(Directory::new("tiny")).build_with(Make::new()).libs(["tiny"]).link().map(drop)
}"#;

fn sys_crate(sandbox: &Sandbox, dir: &str, features: &str) {
    let tail = format!(
        "links = 'tiny'\n[build-dependencies]\nsysforge = {{ path = '{{checkout}}', default-features = false, features = [{features}] }}"
    );
    let files = [
        ("build.rs", RECIPE),
        (
            "src/lib.rs",
            "unsafe extern \"C\" { pub safe fn tiny_value() -> i32; }",
        ),
    ];
    sandbox.package(dir, &tail, &files);
    sandbox.sh(&format!("cp -r crate/tiny {dir}"));
}

#[test]
fn a_shared_library_two_crates_down_runs_with_and_without_cargo() {
    let sandbox = Sandbox::new();
    sys_crate(&sandbox, "tiny-sys", "'source'");
    let safe = "pub fn value() -> i32 { tiny_sys::tiny_value() }";
    sandbox.package(
        "safe",
        "[dependencies]\ntiny-sys.path = '../tiny-sys'",
        &[("src/lib.rs", safe)],
    );
    let main = "fn main() { print!(\"{}\", safe::value()) } #[test] fn t() { assert_eq!(safe::value(), 1) }";
    let app = sandbox.package(
        "tiny-app",
        "[dependencies]\nsafe.path = '../safe'",
        &[("src/main.rs", main)],
    );
    let shared = |arguments: &[&str]| {
        let mut command = cargo(&app);
        command
            .args(arguments)
            .env("TINY_STATIC", "0")
            .env("SYSFORGE_CACHE_DIR", sandbox.path("store"));
        command
    };
    let lock = cargo_lock();
    assert_eq!(Run::of(&mut shared(&["run"])).ok().stdout, "1");
    assert!(
        Run::of(&mut shared(&["test"]))
            .ok()
            .stdout
            .contains("1 passed")
    );

    let fresh = Run::of(&mut shared(&["build", "-v"])).ok().stderr;
    assert!(
        fresh.contains("Fresh tiny-sys") && !fresh.contains("Compiling"),
        "{fresh}"
    );
    sandbox.sh("sed -i 's/V 1/V 2/' tiny-sys/tiny/tiny.c");
    assert_eq!(Run::of(&mut shared(&["run"])).ok().stdout, "2");
    sandbox.sh("touch tiny-sys/build.rs; echo >>tiny-sys/src/lib.rs; rm -r store/v1/locks");
    assert_eq!(Run::of(shared(&["run"]).env("CFLAGS", "")).ok().stdout, "2");
    assert!(sandbox.stored("locks").is_empty(), "a native build started");
    drop(lock);

    let tail = "[dependencies]\nsafe.path = '../safe'\ntiny-sys.path = '../tiny-sys'
        [build-dependencies]\nsysforge = { path = '{checkout}', default-features = false }";
    sandbox.package(
        "tiny-app",
        tail,
        &[(
            "build.rs",
            "fn main() -> sysforge::Result<()> { sysforge::rpath(\"tiny\") }",
        )],
    );
    let program = testkit::executable(&mut shared(&["build"]), &sandbox.path("program"));
    assert_eq!(Run::of(Command::new(program).env_clear()).ok().stdout, "2");
}

#[test]
fn a_step_whose_feature_is_off_names_the_feature() {
    let sandbox = Sandbox::new();
    let _lock = cargo_lock();
    sys_crate(&sandbox, "bare-sys", "");
    Run::of(cargo(&sandbox.path("bare-sys")).arg("build"))
        .fails(&["needs the `source` or `download` feature"]);

    sys_crate(&sandbox, "source-sys", "'source'");
    let source = format!(
        "{}#sha256={}",
        sandbox.with_archive().at("origin/tiny.tar.gz"),
        sandbox.sha256("origin/tiny.tar.gz")
    );
    let mut build = cargo(&sandbox.path("source-sys"));
    build
        .arg("build")
        .env("SYSFORGE_TINY_SOURCE", source)
        .env("SYSFORGE_CACHE_DIR", "off");
    Run::of(&mut build).fails(&["needs the `archive` feature"]);
}

#[test]
fn a_password_stays_out_of_cargos_files_and_its_variable_still_counts() {
    require!("curl");
    let sandbox = Sandbox::new().with_archive();
    sys_crate(&sandbox, "login-sys", "'curl'");
    let server = Server::serving(std::fs::read(sandbox.path("origin/tiny.tar.gz")).unwrap());
    let hash = sandbox.sha256("origin/tiny.tar.gz");
    let plain = format!("{}/tiny.tar.gz#sha256={hash}", server.url);
    let with_login = plain.replace("://", "://me:made-up-secret@");
    let build = |source: &str| {
        let mut command = cargo(&sandbox.path("login-sys"));
        command
            .args(["check", "-v"])
            .env("SYSFORGE_TINY_SOURCE", source)
            .env("SYSFORGE_CACHE_DIR", sandbox.path("store"));
        Run::of(&mut command)
    };
    let files_with = |text: &str| {
        sandbox.sh(&format!(
            "cd '{}/target/nested/debug'
            grep -rlF '{text}' .fingerprint/login-sys-* build/login-sys-*/ \"$OLDPWD/store\" || true",
            testkit::checkout().display()
        ))
    };
    let _lock = cargo_lock();
    build(&plain).ok();
    assert!(files_with(&plain).contains(".fingerprint"));
    assert!(build(&with_login).ok().stderr.contains("~/.netrc"));
    assert_eq!(files_with("made-up-secret"), "");
    build(&with_login.replace(&hash, &"0".repeat(64))).fails(&["wrong content"]);
    assert_eq!(files_with("made-up-secret"), "");

    build(&plain).ok();
    assert!(build(&plain).ok().stderr.contains("Fresh login-sys"));
}

/// `cargo run` in the sandbox's directory `dir`, with the shared target directory reached through a
/// link in it.
fn run_in(sandbox: &Sandbox, dir: &str) -> Run {
    let mut command = cargo(&sandbox.path(dir));
    command
        .args(["run", "-v", "--target-dir=target"])
        .env("SYSFORGE_CACHE_DIR", sandbox.path("store"));
    Run::of(command.env("PKG_CONFIG_PATH", sandbox.path("current/lib/pkgconfig"))).ok()
}

/// A program over a -sys crate with this recipe. Packages of one name would share their outputs.
fn project(sandbox: &Sandbox, name: &str, recipe: &str) {
    let sys = format!("{name}/{name}-sys");
    let tail = format!(
        "[workspace]\n[dependencies]\nsys = {{ path = '{name}-sys', package = '{name}-sys' }}"
    );
    sandbox.package(
        name,
        &tail,
        &[(
            "src/main.rs",
            "fn main() { print!(\"{}\", sys::tiny_value()) }",
        )],
    );
    sys_crate(sandbox, &sys, "'source'");
    sandbox.write(&format!("{sys}/build.rs"), recipe);
    sandbox.sh(&format!(
        "ln -s '{}/target/nested' {name}/target",
        testkit::checkout().display()
    ));
}

#[test]
fn a_project_stays_fresh_behind_a_link_and_builds_after_a_move() {
    let sandbox = Sandbox::new();
    project(&sandbox, "moved", RECIPE);
    let _lock = cargo_lock();
    assert_eq!(run_in(&sandbox, "moved").stdout, "1");
    let second = run_in(&sandbox, "moved").stderr;
    assert!(!second.contains("Dirty"), "{second}");
    sandbox.sh("mv moved renamed; echo >>renamed/moved-sys/src/lib.rs");
    assert_eq!(run_in(&sandbox, "renamed").stdout, "1");
}

#[test]
fn a_shared_library_loads_with_a_build_directory_of_its_own() {
    let sandbox = Sandbox::new();
    project(&sandbox, "apart", RECIPE);
    let _lock = cargo_lock();
    let mut command = cargo(&sandbox.path("apart"));
    command
        .args(["run", "--target-dir=final"])
        .env(
            "CARGO_BUILD_BUILD_DIR",
            testkit::checkout().join("target/nested"),
        )
        .env("TINY_STATIC", "0")
        .env("SYSFORGE_CACHE_DIR", sandbox.path("store"));
    assert_eq!(Run::of(&mut command).ok().stdout, "1");
}

#[test]
#[ignore = "compiles the helper once more; scripts/test-long runs it"]
fn a_shared_library_loads_under_cargos_new_layout() {
    let sandbox = Sandbox::new();
    project(&sandbox, "layout", RECIPE);
    let host = format!("--target={}", sandbox.variable("HOST").unwrap());
    for arguments in [&["--target-dir=build"][..], &["--target-dir=final", &host]] {
        let mut command = cargo(&sandbox.path("layout"));
        command
            .args(["run", "-Zbuild-dir-new-layout"])
            .args(arguments)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_BUILD_BUILD_DIR", sandbox.path("layout/build"))
            .env("TINY_STATIC", "0")
            .env("SYSFORGE_CACHE_DIR", sandbox.path("store"));
        assert_eq!(Run::of(&mut command).ok().stdout, "1");
    }
}

#[test]
fn an_upgrade_with_old_times_and_a_moved_link_are_noticed() {
    testkit::require!("pkg-config");
    let sandbox = Sandbox::new();
    let recipe = RECIPE.replace(".source(Directory::new(\"tiny\"))", ".pkg_config(\"tiny\")");
    project(&sandbox, "upgraded", &recipe);
    for version in ["1", "2", "3"] {
        sandbox.archive(
            &format!("{version}/lib/libtiny.a"),
            &[&format!("int tiny_value(void) {{ return {version}; }}")],
            "",
        );
        sandbox.pc_file(
            version,
            "tiny",
            &format!("Libs: -L{} -ltiny", sandbox.at("current/lib")),
        );
    }
    sandbox.sh("find 1 2 3 -exec touch -d 2001-01-01 {} +; ln -s 1 current");
    let _lock = cargo_lock();
    assert_eq!(run_in(&sandbox, "upgraded").stdout, "1");
    assert!(!run_in(&sandbox, "upgraded").stderr.contains("Dirty"));
    sandbox.sh("mv 2/lib/libtiny.a 1/lib");
    assert_eq!(run_in(&sandbox, "upgraded").stdout, "2");
    sandbox.sh("ln -sfn 3 current");
    assert_eq!(run_in(&sandbox, "upgraded").stdout, "3");
}

#[test]
fn the_lightest_feature_builds_with_cc_and_names_the_feature_for_the_rest() {
    let body = r#"
        let recipe = tiny().build_with(Cc::new().files(["tiny.c"]).collect("{source}/tiny.h", "include"));
        match arg("WITH").as_str() {
            "make" => tiny(),
            "patch" => recipe.patch("tiny/tiny.c"),
            "git" => recipe.source(Git::new("https://upstream.invalid/tiny", "0".repeat(40))),
            _ => recipe,
        }.link()?;"#;
    let (sandbox, script) = (Sandbox::new(), testkit::compile_script_on("bundled", body));
    for obtained in ["built", "store"] {
        assert_eq!(sandbox.outcome(&script), crate::got(obtained, 1));
    }
    for with in ["make", "patch", "git"] {
        sandbox
            .env("WITH", with)
            .run(&script)
            .fails(&["needs the `source` feature"]);
    }
}
