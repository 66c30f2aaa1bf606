//! Signed builds, against Debian's minisign.

use crate::App;
use testkit::{Daemon, Run, Sandbox, cargo_lock, require};

/// Makes `NAME.key`, which has no password, and returns its public key.
pub fn make_key(sandbox: &Sandbox, name: &str) -> String {
    sandbox.sh(&format!(
        "minisign -GW -p {name}.pub -s {name}.key >/dev/null; tail -n 1 {name}.pub"
    ))
}

/// An app that has been built, with a remote in the directory `good` and the keys `team` and
/// `other`.
fn team() -> (App, String) {
    let app = App::new();
    let key = make_key(&app.sandbox, "team");
    make_key(&app.sandbox, "other");
    app.build().ok();
    (
        app.env("SYSFORGE_REMOTE_CACHE", &app.sandbox.at("good")),
        key,
    )
}

#[test]
fn only_an_entry_that_a_listed_key_has_signed_under_its_id_is_used() {
    require!("minisign");
    let (app, key) = team();
    app.run(&["push", "--sign", "../team.key"]).ok();
    app.sandbox.sh(r#"for file in good/v3/*.gz; do minisign -Vqm $file -p team.pub; done
        for copy in resigned altered swapped unsigned foreign garbled; do cp -r good $copy; done
        tiny=$(basename good/v3/tiny-*.gz); headers=$(basename good/v3/headers-*.gz)
        minisign -Sm resigned/v3/$tiny -s team.key; minisign -Sm foreign/v3/$tiny -s other.key
        echo 'no archive' >altered/v3/$tiny; rm unsigned/v3/$tiny.minisig; echo '<html>' >garbled/v3/$tiny.minisig
        cp good/v3/$headers swapped/v3/$tiny; cp good/v3/$headers.minisig swapped/v3/$tiny.minisig"#);
    let keyed = |remotes: &[&str]| {
        let remotes: Vec<String> = remotes.iter().map(|name| app.sandbox.at(name)).collect();
        app.forget_builds()
            .env("SYSFORGE_REMOTE_CACHE_KEYS", &key)
            .env("SYSFORGE_REMOTE_CACHE", &remotes.join(", "))
    };
    let faults = [
        ("altered", "does not match its signature"),
        ("swapped", "was signed as another entry"),
        ("unsigned", "is not signed"),
        ("foreign", "is signed by a key that is not in"),
        ("garbled", "has a damaged signature"),
    ];
    let bad = faults.map(|(remote, _)| remote);
    let with_bad = keyed(&bad);
    let (doctor, explain) = (
        with_bad.run(&["doctor"]).ok().stdout,
        with_bad.run(&["explain", "tiny"]).ok().stdout,
    );
    let build = with_bad.build().ok().stderr;
    assert!(
        build.contains("Built tiny") && build.contains("Reused headers from the remote cache"),
        "{build}"
    );
    for (remote, fault) in faults {
        let told = format!("{remote}, which {fault}");
        assert!(
            [&doctor, &explain, &build]
                .iter()
                .all(|text| text.contains(&told)),
            "{told}:\n{doctor}{explain}{build}"
        );
    }
    for remotes in [&["good"][..], &["altered", "resigned"]] {
        let with = keyed(remotes);
        assert!(
            with.run(&["doctor"])
                .ok()
                .stdout
                .contains("a build in a remote cache")
        );
        assert!(
            with.build()
                .ok()
                .stderr
                .contains("Reused tiny from the remote cache")
        );
        assert!(
            with.build()
                .ok()
                .stderr
                .contains("Reused tiny from the store")
        );
    }
}

#[test]
fn what_reached_the_store_unverified_is_neither_used_nor_signed() {
    require!("minisign");
    let (app, key) = team();
    let keyed = app.env("SYSFORGE_REMOTE_CACHE_KEYS", &key);
    assert!(
        keyed
            .build()
            .ok()
            .stderr
            .contains("Reused tiny from the store"),
        "a local build needs no signature"
    );
    app.run(&["push"]).ok();
    assert!(
        app.forget_builds()
            .build()
            .ok()
            .stderr
            .contains("Reused tiny from the remote cache")
    );
    app.run(&["push", "--sign", "../team.key"])
        .fails(&["came unverified", "SYSFORGE_REBUILD="]);
    assert_eq!(app.sandbox.sh("find good -name '*.minisig'"), "");
    assert!(
        keyed
            .run(&["doctor"])
            .ok()
            .stdout
            .contains("passed over a stored build: it came unverified")
    );
    assert!(
        keyed
            .run(&["explain", "headers"])
            .ok()
            .stdout
            .contains("has this key, but it came unverified")
    );

    // Setting the keys is enough for Cargo to run the script again.
    app.build().ok();
    assert!(keyed.run(&["build"]).ok().stderr.contains("Built tiny"));

    app.run(&["push", "--sign", "../team.key"]).ok();
    keyed.forget_builds().run(&["pull"]).ok();
    let revoked = app.env("SYSFORGE_REMOTE_CACHE_KEYS", &app.sandbox.at("other.pub"));
    assert!(revoked.build().ok().stderr.contains("Built tiny"));
}

#[test]
fn a_build_from_elsewhere_is_signed_only_on_the_word_of_a_trusted_key() {
    require!("minisign");
    let (app, key) = team();
    app.env("SYSFORGE_REBUILD", "all")
        .run(&["push", "--sign", "../team.key"])
        .ok();
    let both = app.env(
        "SYSFORGE_REMOTE_CACHE",
        &format!("{}, {}", app.sandbox.at("absent"), app.sandbox.at("good")),
    );
    assert!(
        both.forget_builds()
            .run(&["pull"])
            .ok()
            .stderr
            .contains("absent, which failed")
    );
    assert!(
        app.run(&["push", "--sign", "../team.key"])
            .ok()
            .stderr
            .contains("Kept")
    );

    let keyed = app.env("SYSFORGE_REMOTE_CACHE_KEYS", &key);
    keyed.forget_builds().run(&["pull"]).ok();
    app.run(&["push", "--sign", "../other.key"])
        .fails(&["a key that is not in SYSFORGE_REMOTE_CACHE_KEYS"]);
    keyed.run(&["push", "--sign", "../other.key"]).ok();
}

#[test]
fn a_push_notices_that_the_remote_holds_something_else() {
    require!("minisign", "nginx");
    let (app, key) = team();
    let app = app.env("SYSFORGE_REMOTE_CACHE_KEYS", &key);
    let sandbox = &app.sandbox;
    // This build differs each time.
    sandbox
        .write(
            "stamping-cc",
            "#!/bin/sh\nexec cc -frecord-gcc-switches -frandom-seed=$$ \"$@\"",
        )
        .sh("chmod +x stamping-cc");
    let stamped = app.env("APP_CC", &sandbox.at("stamping-cc"));
    for expected in ["Pushed", "`--force` replaces it"] {
        stamped
            .forget_builds()
            .env("SYSFORGE_REMOTE_CACHE", "")
            .build()
            .ok();
        let told = stamped.run(&["push", "--sign", "../team.key"]).ok().stderr;
        assert!(told.contains(expected), "{told}");
    }
    let files = || sandbox.sh("cat store/v3/builds/tiny-*/files.txt");
    let own = files();
    stamped.run(&["push", "--force"]).ok();
    assert_eq!(
        sandbox.sh("grep -l 'replaced by' good/v3/* | wc -l"),
        "0",
        "only its signer replaces a signed build"
    );
    stamped
        .run(&["push", "--sign", "../team.key", "--force"])
        .ok();
    // Those are the first tiny, and the unsigned copies of both libraries.
    assert_eq!(sandbox.sh("grep -l 'replaced by' good/v3/* | wc -l"), "3");
    stamped.forget_builds().run(&["pull"]).ok();
    assert_eq!(files(), own);

    let overwritten = "location ~ gz$ { if ($request_method = GET) { return 200 other; } }";
    let nginx = Daemon::nginx(
        sandbox,
        "",
        &format!("dav_methods PUT; create_full_put_path on; {overwritten}"),
    );
    let url = format!("http://127.0.0.1:{}", nginx.port);
    stamped
        .run(&["push", "--sign", "../team.key", "--to", &url])
        .fails(&["answered with something else"]);
}

#[test]
fn keys_are_read_as_people_paste_them() {
    require!("minisign");
    let (app, key) = team();
    let sandbox = &app.sandbox;
    sandbox.sh(
        "printf 'pass word\\npass word\\n' | minisign -G -p locked.pub -s locked.key >/dev/null",
    );
    let is_signed_by = |name: &str| {
        sandbox.sh(&format!(
            "for file in good/v3/tiny-*.gz; do minisign -Vqm $file -p {name}.pub 2>/dev/null && echo y || :; done"
        )) == "y"
    };
    app.run(&["push", "--sign", "../locked.key"])
        .fails(&["SYSFORGE_SIGNING_PASSWORD"]);
    app.env("SYSFORGE_SIGNING_PASSWORD", "pass word")
        .run(&["push", "--sign", "../locked.key"])
        .ok();
    assert!(is_signed_by("locked"));

    let secret = sandbox.read("team.key");
    app.env("SYSFORGE_SIGNING_KEY", &secret.replace('\n', "\\n"))
        .run(&["push"])
        .ok();
    assert!(is_signed_by("team") && is_signed_by("locked"));
    assert!(app.run(&["push"]).ok().stderr.contains("Kept") && is_signed_by("team"));
    app.run(&["push", "--sign"])
        .fails(&["SYSFORGE_SIGNING_KEY"]);
    app.run(&["push", "--sign", "../team.pub"])
        .fails(&["not a secret key"]);

    let other = sandbox.read("other.pub");
    let file = sandbox.read("team.pub");
    for keys in [
        format!("{other}{file}").replace('\n', "\r\n"),
        file.replace('\n', " "),
        format!("{},{key}", sandbox.at("other.pub")),
    ] {
        app.forget_builds()
            .env("SYSFORGE_REMOTE_CACHE_KEYS", &keys)
            .run(&["pull"])
            .ok();
    }
    app.env("SYSFORGE_REMOTE_CACHE_KEYS", &key[1..])
        .build()
        .fails(&["is no public key"]);
    let slip = app
        .env("SYSFORGE_REMOTE_CACHE_KEYS", &secret)
        .build()
        .fails(&["holds a secret key"]);
    assert!(!slip.stderr.contains(secret.lines().last().unwrap()));

    sandbox.sh(r#"sed -i 's/^    let arg =/assert!(std::env::var("SYSFORGE_SIGNING_KEY").is_err());&/' app/build.rs"#);
    let _lock = cargo_lock();
    Run::of(app.command(&["push"]).env("SYSFORGE_SIGNING_KEY", &secret)).ok();
}

#[test]
fn a_feature_set_that_cannot_verify_uses_nothing_unverified() {
    require!("minisign");
    let body = r#"Library::new("tiny", "1.0").source(Directory::new("tiny")).link()?;"#;
    let sandbox = Sandbox::new();
    let (light, key) = (
        testkit::compile_script_on("bundled", body),
        make_key(&sandbox, "team"),
    );
    sandbox.run(&light).ok();
    sandbox.copy_builds_to_remote().sh("rm -r store/v3/trust");
    let sharing = sandbox.env("SYSFORGE_REMOTE_CACHE", sandbox.path("remote"));
    let keyed = sharing.env("SYSFORGE_REMOTE_CACHE_KEYS", &key);
    assert_eq!(
        [&sharing, &keyed].map(|with| with.run(&light).ok().meta("obtained").to_owned()),
        ["store", "built"]
    );

    let with_curl = testkit::compile_script_on("curl", body);
    for (with, obtained) in [(&sharing, "remote-cache"), (&keyed, "built")] {
        sandbox.sh("rm -r store");
        assert_eq!(with.run(&with_curl).ok().meta("obtained"), obtained);
    }
}
