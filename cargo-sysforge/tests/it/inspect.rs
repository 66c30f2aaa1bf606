//! doctor, build, explain, sbom and pin.

use crate::{App, sysforge};
use cyclonedx_bom::prelude::{Bom, SpecVersion, Validate};
use serde_json::json;
use testkit::{Run, Server, cargo_lock, checkout, require};

#[test]
fn doctor_says_where_and_why_and_builds_nothing() {
    let app = App::new();
    let lock = cargo_lock();
    let report = Run::of(
        app.env("SYSFORGE_ORIGINS", "apt")
            .command(&["doctor"])
            .env_remove("CARGO_TARGET_DIR"),
    )
    .ok()
    .stdout;
    drop(lock);
    assert!(
        report.contains("tiny 1.0 (for app")
            && report.contains("a build from source")
            && report.contains("passed over pkg-config: no tiny.pc"),
        "{report}"
    );
    assert!(!report.contains('\x1b'));
    assert_eq!(
        app.sandbox.sh("test ! -e store; ls app | xargs"),
        "Cargo.lock Cargo.toml build.rs local.patch src"
    );

    let needy = app
        .run(&["doctor", "-F", "needy"])
        .fails(&["because of tiny"]);
    assert!(
        needy
            .stdout
            .ends_with("  sudo apt-get install absent-tool libabsent-dev\n"),
        "{}",
        needy.stdout
    );

    let installed = app
        .env("TINY_DIR", &app.sandbox.install_tiny("prefix", 2, ""))
        .json(&["doctor", "--json"]);
    let from: Vec<_> = installed["libraries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|library| (library["name"].clone(), library["from"].clone()))
        .collect();
    assert_eq!(
        from,
        [
            (json!("headers"), json!("unused")),
            (json!("tiny"), json!("prefix"))
        ]
    );
    app.env("SYSFORGE_USE", "system")
        .run(&["doctor"])
        .fails(&["because of tiny"]);
    app.run(&["doctor", "-F", "absent"])
        .fails(&["Cargo failed", "absent"]);
}

#[test]
fn doctor_fails_where_the_source_is_certain_to_be_missing() {
    let app = App::new();
    let offline = app
        .env("SYSFORGE_ORIGINS", "apt")
        .env("SYSFORGE_OFFLINE", "1");
    for lacking in [
        &offline,
        &app.env("SYSFORGE_ORIGINS", &app.sandbox.at("sub")),
    ] {
        let report = lacking
            .run(&["doctor"])
            .fails(&["cannot be built here"])
            .stdout;
        assert!(
            report.contains("problem: cannot obtain tiny.tar.gz"),
            "{report}"
        );
    }
    app.build().ok();
    app.forget_builds();
    offline.run(&["doctor"]).ok();
}

#[test]
fn build_shows_the_work_and_explain_shows_the_difference() {
    let app = App::new();
    let first = app.build().ok().stderr;
    assert!(
        [
            "Native tiny: fetching tiny.tar.gz",
            "Native tiny: running make",
            "Built tiny in"
        ]
        .iter()
        .all(|step| first.contains(step)),
        "{first}"
    );
    let second = app.build().ok().stderr;
    assert!(
        second.contains("Reused tiny from the store")
            && second.contains("Saved")
            && !second.contains("Native"),
        "{second}"
    );

    let same = app.json(&["explain", "tiny", "--json"]);
    assert!(
        same["stored"] == true
            && std::fs::read_to_string(same["nearest"]["log"].as_str().unwrap())
                .unwrap()
                .contains("$ make")
    );
    let changed = app
        .env("LDFLAGS", "-s")
        .run(&["explain", "TINY"])
        .ok()
        .stdout;
    assert!(
        changed.contains("is not in the store") && changed.contains(":\n  + ldflag: -s\nIts log: "),
        "{changed}"
    );
    app.run(&["explain", "tinny"])
        .fails(&["it has: headers, tiny"]);
    app.env("APP_CFLAGS", "-Dtiny_value=(")
        .build()
        .fails(&["build.log", "cargo build failed"]);
}

#[test]
fn the_bill_of_materials_is_valid_and_complete() {
    let app = App::new();
    let text = app.run(&["sbom", "--licenses", "../texts"]).ok().stdout;
    let validation = Bom::parse_from_json_v1_5(text.as_bytes())
        .unwrap()
        .validate_version(SpecVersion::V1_5);
    assert!(validation.passed(), "{validation:?}");

    let bom: serde_json::Value = serde_json::from_str(&text).unwrap();
    let serial = |app: &App| {
        app.json(&["sbom"])["serialNumber"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(bom["serialNumber"], serial(&app));
    assert_ne!(
        bom["serialNumber"],
        serial(&app.env("PATCH_SHA", &"0".repeat(64)))
    );
    let (headers, tiny) = (&bom["components"][0], &bom["components"][1]);
    assert_eq!(
        [&tiny["version"], &tiny["licenses"][0]["expression"]],
        ["1.0", "MIT"]
    );
    assert_eq!(
        tiny["hashes"][0]["content"],
        app.sandbox.sha256("origin/tiny.tar.gz")
    );
    assert_eq!(
        tiny["externalReferences"][0]["url"],
        "https://upstream.invalid/tiny.tar.gz"
    );
    assert!(
        tiny["pedigree"]["patches"][0]["diff"]["url"]
            .as_str()
            .unwrap()
            .ends_with(&app.sandbox.sha256("origin/use-header.patch"))
    );
    assert_eq!(
        tiny["pedigree"]["patches"][1]["diff"]["text"]["content"],
        app.sandbox.read("app/local.patch")
    );
    assert_eq!(
        headers["properties"][2]["value"],
        app.sandbox.sh("git -C headers rev-parse HEAD")
    );
    let (hash, url) = (
        app.sandbox.sha256("origin/tiny.tar.gz"),
        "https:%2F%2Fupstream.invalid%2Ftiny.tar.gz",
    );
    assert_eq!(
        tiny["purl"],
        format!("pkg:generic/tiny@1.0?checksum=sha256:{hash}&download_url={url}")
    );
    assert_eq!(
        tiny["cpe"],
        r"cpe:2.3:a:tiny_makers:tiny\+\+:1.0:*:*:*:*:*:*:*"
    );
    assert_eq!(
        (&headers["purl"], headers.get("cpe")),
        (&json!("pkg:generic/headers@2.0"), None)
    );
    assert_eq!(
        bom["dependencies"][1]["dependsOn"],
        json!([headers["bom-ref"]])
    );
    assert_eq!(
        app.sandbox.read("texts/tiny/LICENSE"),
        app.sandbox.read("crate/tiny/LICENSE")
    );
}

#[test]
fn pin_fills_in_the_hash_or_the_commit() {
    let app = App::new();
    let server = Server::serving(b"abc".to_vec());
    let printed = app
        .run(&[
            "pin",
            &format!("{}/f.tgz", server.url.replace("//", "//me:secret@")),
        ])
        .ok()
        .stdout;
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(
        printed,
        format!(
            ".source(Archive::new(\"{}/f.tgz\", \"{abc}\"))\n",
            server.url
        )
    );

    let (repository, commit) = (
        app.sandbox.at("headers"),
        app.sandbox.sh("git -C headers rev-parse HEAD"),
    );
    assert_eq!(
        app.run(&["pin", &format!("git+{repository}#v2")])
            .ok()
            .stdout,
        format!(".source(Git::new({repository:?}, {commit:?}).tag(\"v2\"))\n")
    );
    app.run(&["pin", &format!("git+{repository}#v3")])
        .fails(&["no tag or branch `v3`"]);
}

#[test]
fn doctor_and_the_sbom_show_whether_rdma_core_has_libnl() {
    require!("cmake");
    let report = |libnl: &str, arguments: &[&str]| {
        let _lock = cargo_lock();
        let mut command = sysforge(&checkout(), arguments);
        command
            .args(["-p", "rdma-core-sys"])
            .env("SYSFORGE_RDMA_CORE_USE", "source");
        Run::of(command.env("SYSFORGE_LIBNL_USE", libnl))
            .ok()
            .stdout
    };
    assert!(
        report("auto", &["sbom"]).contains("LGPL-2.1-only")
            && !report("none", &["sbom"]).contains("LGPL")
    );
    let doctor = report("none", &["doctor"]);
    assert!(
        doctor.contains("without netlink, because of SYSFORGE_LIBNL_USE=none"),
        "{doctor}"
    );
}
