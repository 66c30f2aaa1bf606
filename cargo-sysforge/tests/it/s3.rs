//! Buckets, on a real S3 server.

use crate::App;
use crate::signatures::make_key;
use testkit::{Daemon, Run, Sandbox, cargo, cargo_lock, require, toolchain};

pub const SECRET: &str = "s3cr/et+";

const IDENTITIES: &str = r#"[
    {"name": "ci", "credentials": [{"accessKey": "writer", "secretKey": "s3cr/et+"}], "actions": ["Admin", "Read", "Write"]},
    {"name": "dev", "credentials": [{"accessKey": "reader", "secretKey": "s3cr/et+"}], "actions": ["Read"]},
    {"name": "drop", "credentials": [{"accessKey": "blind", "secretKey": "s3cr/et+"}], "actions": ["Write"]},
    {"name": "anonymous", "actions": ["Read:public"]}]"#;

/// A server with the buckets `private` and `public`.
pub fn server_with_buckets(sandbox: &Sandbox) -> Daemon {
    let server = Daemon::s3(sandbox, IDENTITIES);
    sandbox.sh(&format!(
        "for name in private public; do
            curl -fsS --retry 30 --retry-delay 1 --retry-all-errors -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u writer:{SECRET} http://127.0.0.1:{}/$name
        done",
        server.port
    ));
    server
}

#[test]
fn builds_travel_through_private_and_public_buckets() {
    require!(toolchain("seaweedfs/bin/weed"), "minisign", "curl");
    let app = App::new();
    let server = server_with_buckets(&app.sandbox);
    let endpoint = format!("http://127.0.0.1:{}", server.port);
    let key = make_key(&app.sandbox, "team");
    let app = app
        .env("AWS_ENDPOINT_URL", &endpoint)
        .env("AWS_SHARED_CREDENTIALS_FILE", &app.sandbox.at("absent"))
        .env("SYSFORGE_REMOTE_CACHE_KEYS", &key);
    let private = app.env("SYSFORGE_REMOTE_CACHE", "s3://private/our team/native/");
    let with_id = |id: &str| {
        private
            .env("AWS_ACCESS_KEY_ID", id)
            .env("AWS_SECRET_ACCESS_KEY", SECRET)
    };
    let (writer, reader) = (with_id("writer"), with_id("reader"));
    let cargo_build = |app: &App| {
        app.forget_builds().sandbox.sh("touch app/local.patch");
        let _lock = cargo_lock();
        Run::of(
            cargo(&app.sandbox.path("app"))
                .args(["build", "-vv"])
                .envs(app.variables.clone()),
        )
        .ok()
    };

    reader
        .run(&["pull"])
        .fails(&["no remote cache has a build of headers, tiny"]);
    reader.run(&["pull", "--allow-missing"]).ok();
    app.build().ok();
    reader
        .run(&["push", "--sign", "../team.key"])
        .fails(&["HTTP 403", "AccessDenied"]);
    writer.run(&["push", "--sign", "../team.key"]).ok();
    // This one cannot see that the builds are there, and signed.
    with_id("blind").run(&["push"]).ok();
    with_id("blind")
        .run(&["push", "--force"])
        .fails(&["credentials that can read"]);
    writer
        .run(&["push", "--sign", "../team.key", "--to", "s3://public"])
        .ok();

    assert!(
        reader
            .forget_builds()
            .run(&["pull"])
            .ok()
            .stderr
            .contains("pulling 2 builds")
    );
    assert!(
        app.build()
            .ok()
            .stderr
            .contains("Reused tiny from the store")
    );
    assert!(
        reader
            .forget_builds()
            .build()
            .ok()
            .stderr
            .contains("Reused tiny from the remote cache")
    );
    assert!(
        cargo_build(&app.env("SYSFORGE_REMOTE_CACHE", "s3://public"))
            .stdout
            .contains("obtained=remote-cache")
    );
    let plain = cargo_build(&reader);
    assert!(
        plain.stdout.contains("obtained=built") && plain.stderr.contains("`cargo sysforge pull`"),
        "{}",
        plain.stderr
    );

    private
        .forget_builds()
        .run(&["pull"])
        .fails(&["HTTP 403", "no credentials were sent"]);
    let config = format!(
        "[profile team]\r\nendpoint_url = {endpoint}\r\ns3 =\r\n  addressing_style = path\r\n[profile sso]\r\nsso_session = x"
    );
    let keys = format!(
        "\u{feff}# ours\n[team]\naws_access_key_id=reader ; mine\nAWS_SECRET_ACCESS_KEY = {SECRET}"
    );
    app.sandbox
        .write("aws/config", config)
        .write("aws/keys", keys);
    let with_profile = |name: &str| {
        private
            // Quotes survive in a file of variables.
            .env(
                "AWS_CONFIG_FILE",
                &format!("'{}' ", app.sandbox.at("aws/config")),
            )
            .env("AWS_SHARED_CREDENTIALS_FILE", &app.sandbox.at("aws/keys"))
            .env("AWS_PROFILE", name)
    };
    with_profile("sso")
        .run(&["pull"])
        .fails(&["export-credentials"]);
    with_profile("other")
        .run(&["pull"])
        .fails(&["AWS_PROFILE names `other`"]);
    with_profile("team")
        .env("AWS_ENDPOINT_URL", "")
        .run(&["pull"])
        .ok();
    // A request for another server would end at this closed port.
    let nowhere = format!("http://127.0.0.1:{}", testkit::free_port());
    with_profile("team")
        .env("AWS_ENDPOINT_URL", &nowhere)
        .forget_builds()
        .run(&["pull"])
        .fails(&["refused"]);
    let plain = cargo_build(
        &with_profile("team")
            .env("AWS_ENDPOINT_URL", "")
            .env("https_proxy", &nowhere)
            .env("no_proxy", "127.0.0.1"),
    );
    assert!(
        plain.stderr.contains("only the command reads that"),
        "{}",
        plain.stderr
    );
    app.forget_builds();
    let wrong = reader
        .env("AWS_SECRET_ACCESS_KEY", "wrong")
        .run(&["pull", "--allow-missing"]);
    assert!(
        !wrong
            .fails(&["SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY"])
            .stderr
            .contains("X-Amz")
    );
    private
        .env("AWS_ACCESS_KEY_ID", "reader")
        .run(&["pull"])
        .fails(&["set both"]);
}
