//! Building without a network.

use crate::App;
use std::process::Command;
use testkit::{Daemon, Run, cargo, cargo_lock, require, require_namespaces};

#[test]
fn a_vendored_project_builds_with_no_store_and_no_network() {
    require!("nginx");
    require_namespaces!();
    let app = App::new();
    // What is installed here is vendored too.
    let config = app
        .env("TINY_DIR", &app.sandbox.install_tiny("prefix", 2, ""))
        .run(&["vendor", "third party"])
        .ok()
        .stdout;
    assert_eq!(
        config,
        "[env]\nSYSFORGE_ORIGINS = { value = \"third party\", relative = true }\n"
    );
    app.sandbox
        .write("app/.cargo/config.toml", config)
        .sh("rm -rf store origin headers sub");

    let mut isolated = Command::new("unshare");
    isolated.env_clear().envs(
        cargo(&app.sandbox.path("app"))
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    isolated
        .envs(app.variables.clone())
        .env_remove("SYSFORGE_ORIGINS")
        .current_dir(app.sandbox.path("app"));
    let lock = cargo_lock();
    assert_eq!(
        Run::of(isolated.args(["-rn", "cargo", "run", "--offline"]))
            .ok()
            .stdout,
        "5"
    );
    drop(lock);

    app.sandbox.sh("rm -r store; mv 'app/third party' origin");
    let nginx = Daemon::nginx(&app.sandbox, "", "");
    let served = app.env(
        "SYSFORGE_ORIGINS",
        &format!("http://127.0.0.1:{}", nginx.port),
    );
    assert!(served.build().ok().stderr.contains("Built tiny"));

    // Cargo's own setting stops a build from downloading, and not the command that is run for that.
    app.sandbox
        .write("app/.cargo/config.toml", "net.offline = true")
        .sh("rm -r store");
    served.build().fails(&["SYSFORGE_OFFLINE=0"]);
    let explicit = served.env("SYSFORGE_OFFLINE", "1");
    explicit.run(&["vendor", "again"]).fails(&["not asked"]);
    served.run(&["vendor", "again"]).ok();
}

#[test]
fn nothing_unverified_is_vendored_and_nothing_is_overwritten() {
    let app = App::new();
    app.sandbox
        .write("app/v/tiny/tiny.tar.gz", "another version");
    app.run(&["vendor", "v"]).ok();
    assert_eq!(
        app.sandbox.read("app/v/tiny/tiny.tar.gz"),
        "another version"
    );
    app.sandbox.sh("rm -r store");
    app.env("SYSFORGE_ORIGINS", &app.sandbox.at("app/v"))
        .build()
        .ok();

    app.sandbox.sh("rm -r store; echo >>origin/tiny.tar.gz");
    app.run(&["vendor", "w"])
        .fails(&["cannot vendor tiny", "wrong content"]);
    assert!(!app.sandbox.path("app/w/tiny").exists());
}

#[test]
fn an_earlier_pin_is_reported_by_doctor_vendor_and_sbom() {
    let app = App::new();
    app.sandbox.sh("tar -cf tiny-2.tar.gz -C crate tiny");
    let app = app.env("NEWER_SHA", &app.sandbox.sha256("tiny-2.tar.gz"));
    let report = app.run(&["doctor"]).ok().stdout;
    assert!(
        report.contains("tiny 1.0 (for app")
            && report.contains("this version, as 2.0 cannot be had"),
        "{report}"
    );
    assert_eq!(
        app.json(&["sbom"])["components"][0]["hashes"][0]["content"],
        app.sandbox.sha256("origin/tiny.tar.gz")
    );

    // An installed library has no pin chosen for it, so the command makes the choice.
    let installed = app.env("TINY_DIR", &app.sandbox.install_tiny("prefix", 2, ""));
    let said = installed.run(&["vendor", "v"]).ok().stderr;
    assert!(
        said.contains("warning: saved the earlier tiny 1.0, as 2.0 cannot be had"),
        "{said}"
    );
    assert_eq!(app.sandbox.sh("ls app/v/tiny"), "tiny.tar.gz");

    app.sandbox.sh("mv tiny-2.tar.gz origin");
    assert!(
        !installed
            .run(&["vendor", "w"])
            .ok()
            .stderr
            .contains("warning")
    );
    assert_eq!(app.sandbox.sh("ls app/w/tiny"), "tiny-2.tar.gz");
    let library = &app.json(&["doctor", "--json"])["libraries"][0];
    assert_eq!(
        [&library["version"], &library["version_because"]],
        ["2.0", "it is the newest pin"]
    );
}
