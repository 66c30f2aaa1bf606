//! Sixteen machines push at the same moment.

use crate::App;
use crate::s3::{SECRET, server_with_buckets};
use crate::signatures::make_key;
use testkit::{Daemon, Run, cargo_lock, require, toolchain};

const MACHINES: usize = 16;

/// Machines whose numbers differ by this have the same header, and so the same build.
const BUILDS: usize = 12;

/// Stands in for Cargo. It gives each machine its header, and holds all until they are ready to upload.
const GATE: &str = r#"[ "$1" = check ] || exec cargo "$@"
    flock ../turn sh -c 'echo "int w = $HEADER;" >../w.h; exec cargo "$@"' - "$@" || status=$?
    touch ../ready/$$
    until [ "$(ls ../ready | wc -l)" -ge 16 ]; do sleep 0.02; done
    exit ${status:-0}"#;

#[test]
#[ignore = "scripts/test-long runs it"]
fn every_push_succeeds_and_every_build_stays_signed() {
    require!(
        toolchain("seaweedfs/bin/weed"),
        "nginx",
        "minisign",
        "curl",
        "flock"
    );
    let app = App::new();
    let sandbox = &app.sandbox;
    sandbox.tool("gate", GATE);
    let key = make_key(sandbox, "team");
    let nginx = Daemon::nginx(sandbox, "", "dav_methods PUT; create_full_put_path on;");
    let s3 = server_with_buckets(sandbox);
    let app = app
        .env("APP_CFLAGS", &format!("-include {}", sandbox.at("w.h")))
        .env("AWS_ENDPOINT_URL", &format!("http://127.0.0.1:{}", s3.port))
        .env("AWS_SECRET_ACCESS_KEY", SECRET);
    let machine = |number: usize, store: &str| {
        sandbox.write("w.h", format!("int w = {};\n", number % BUILDS));
        app.env("HEADER", &(number % BUILDS).to_string()).env(
            "SYSFORGE_CACHE_DIR",
            &sandbox.at(&format!("{store}/{number}")),
        )
    };
    for number in 0..MACHINES {
        machine(number, "pushers").build().ok();
    }

    for (remote, user, flag) in [
        (sandbox.at("directory"), "writer", None),
        (sandbox.at("directory"), "writer", Some("--force")),
        (format!("http://127.0.0.1:{}", nginx.port), "writer", None),
        ("s3://private/seeing".to_owned(), "writer", None),
        ("s3://private/blind".to_owned(), "blind", None),
    ] {
        sandbox.sh("rm -rf ready pullers; mkdir ready");
        let mut pushes = Vec::new();
        for number in 0..MACHINES {
            let mut push = machine(number, "pushers").command(&["push", "--to", &remote]);
            // The last ones push without a key what the first ones sign.
            if number < MACHINES - 2 {
                push.args(["--sign", "../team.key"]);
            }
            push.args(flag)
                .env("CARGO", sandbox.at("bin/gate"))
                .env("AWS_ACCESS_KEY_ID", user);
            pushes.push(push);
        }
        let lock = cargo_lock();
        std::thread::scope(|scope| {
            for push in &mut pushes {
                scope.spawn(|| Run::of(push).ok());
            }
        });
        drop(lock);
        for number in 0..BUILDS {
            let pulled = machine(number, "pullers")
                .env("SYSFORGE_REMOTE_CACHE", &remote)
                .env("SYSFORGE_REMOTE_CACHE_KEYS", &key)
                .env("AWS_ACCESS_KEY_ID", "reader")
                .run(&["pull"])
                .ok()
                .stderr;
            assert!(
                pulled.contains("pulling 2 builds") && !pulled.contains("warning"),
                "{remote}: {pulled}"
            );
        }
    }
}
