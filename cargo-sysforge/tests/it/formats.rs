//! What earlier releases stored must still be read. The samples are never regenerated: a new format
//! adds a directory beside them.

use crate::sysforge;
use testkit::{Run, Sandbox, Script, checkout, script};

fn copy_samples(format: &str) -> Sandbox {
    let sandbox = Sandbox::new().target("x86_64-unknown-linux-gnu");
    sandbox.sh(&format!(
        "cp -r '{}/cargo-sysforge/tests/formats/{format}' samples",
        checkout().display()
    ));
    let archive = "cargo-sysforge/tests/formats/1/vendor/sample/sample-1.0.tar.gz";
    sandbox.env(
        "SHA",
        sandbox.sha256(checkout().join(archive).to_str().unwrap()),
    )
}

fn on_the_samples_store(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let mut command = sysforge(&sandbox.path(""), arguments);
    Run::of(command.env("SYSFORGE_CACHE_DIR", sandbox.path("samples/store")))
        .ok()
        .stdout
}

/// The recipe of format 1's samples.
fn plain_copy() -> Script {
    script! {
        let archive = Archive::new("https://upstream.invalid/sample-1.0.tar.gz", arg("SHA"));
        let sample = Library::new("sample", "1.0").source(archive).pkg_config("sample").link()?;
        assert_eq!(sample.define("sample.h", "SAMPLE")?.unwrap(), "1");
    }
}

/// The recipe of the later samples. It compiles nothing, so that it is the same on every machine,
/// and reads one file of the crate's.
fn copy_with_a_setting() -> Script {
    script! {
        let archive = Archive::new("https://upstream.invalid/sample-1.0.tar.gz", arg("SHA"));
        let setting = format!("{}/setting.h", arg("CARGO_MANIFEST_DIR"));
        let build = Script::new().collect_all(["include/sample.h", &setting], "include");
        metadata("setting", Library::new("sample", "1.0").source(archive).build_with(build).link()?.read("setting.h")?)?;
    }
}

#[test]
fn the_downloads_of_an_old_store_and_vendor_directory_serve_and_their_builds_are_made_once_more() {
    for (variable, directory) in [
        ("SYSFORGE_CACHE_DIR", "store"),
        ("SYSFORGE_ORIGINS", "vendor"),
    ] {
        let sandbox = copy_samples("1");
        let with = sandbox.env(variable, sandbox.path("samples").join(directory));
        let with = with.env("SYSFORGE_REMOTE_CACHE", sandbox.path("samples/remote"));
        for obtained in ["built", "store"] {
            let run = with.run(&plain_copy()).ok();
            assert_eq!(
                (run.meta("obtained"), run.warnings().as_str()),
                (obtained, "")
            );
        }
    }

    let sandbox = copy_samples("2");
    let with = sandbox.env("SYSFORGE_CACHE_DIR", sandbox.path("samples/store"));
    let with = with.env("SYSFORGE_REMOTE_CACHE", sandbox.path("samples/remote"));
    let with = with.env(
        "SYSFORGE_ORIGINS",
        checkout().join("cargo-sysforge/tests/formats/1/vendor"),
    );
    for obtained in ["built", "store"] {
        let run = with
            .write("crate/setting.h", "one")
            .run(&copy_with_a_setting())
            .ok();
        assert_eq!(
            (run.meta("obtained"), run.warnings().as_str()),
            (obtained, "")
        );
    }
    assert_eq!(
        on_the_samples_store(&sandbox, &["verify"]),
        "4 checked, 0 damaged\n"
    );
}

#[test]
fn the_builds_of_every_format_are_listed_verified_and_evicted() {
    for (format, builds, items) in [("1", 1, 2), ("2", 2, 2), ("2-signed", 1, 1), ("3", 2, 2)] {
        let sandbox = copy_samples(format);
        let listed = on_the_samples_store(&sandbox, &["list"]);
        assert_eq!(listed.matches("1.0 for x86_64").count(), builds, "{listed}");
        assert_eq!(
            on_the_samples_store(&sandbox, &["verify"]),
            format!("{items} checked, 0 damaged\n")
        );
        on_the_samples_store(&sandbox, &["gc", "--max-size", "1"]);
        assert_eq!(
            sandbox.sh("find samples/store -path '*/builds/*' -o -path '*/trust/*'"),
            "",
            "{format}"
        );
    }
}

#[test]
fn a_store_and_a_signed_remote_cache_of_format_3_serve() {
    for (variable, directory, obtained) in [
        ("SYSFORGE_CACHE_DIR", "store", "store"),
        ("SYSFORGE_REMOTE_CACHE", "remote", "remote-cache"),
    ] {
        let sandbox = copy_samples("3");
        let with = sandbox.env(variable, sandbox.path("samples").join(directory));
        let with = with.env(
            "SYSFORGE_REMOTE_CACHE_KEYS",
            sandbox.path("samples/team.pub"),
        );
        for setting in ["one", "two"] {
            let run = with
                .write("crate/setting.h", setting)
                .run(&copy_with_a_setting())
                .ok();
            assert_eq!(
                (run.meta("obtained"), run.meta("setting")),
                (obtained, setting)
            );
        }
        with.write("crate/setting.h", "three")
            .run(&copy_with_a_setting())
            .fails(&["cannot obtain"]);
    }
}
