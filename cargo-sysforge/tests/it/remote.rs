//! Sharing builds between machines.

use crate::{App, sysforge};
use std::io::Write;
use testkit::{Daemon, Run, Sandbox, Server, build_script, cargo_lock, checkout, require};

const WEBDAV: &str = "dav_methods PUT; create_full_put_path on; client_max_body_size 0;";

#[test]
fn papi_and_rdma_core_link_on_a_second_machine_without_make_or_cmake() {
    require!("nginx", "cmake");
    let server = Sandbox::new();
    let nginx = Daemon::nginx(
        &server,
        "",
        &format!("{WEBDAV} if ($http_authorization != 'Bearer t0ken') {{ return 401; }}"),
    );
    let url = format!("http://127.0.0.1:{}/cache", nginx.port);
    let variables = [
        ("SYSFORGE_USE", "source"),
        ("SYSFORGE_REMOTE_CACHE", &url),
        ("SYSFORGE_REMOTE_CACHE_TOKEN", "t0ken"),
    ];
    for (package, call, expected) in [
        ("papi-sys", "PAPI_is_initialized()", "0"),
        ("rdma-core-sys", "ibv_rate_to_mbps(3)", "10000"),
    ] {
        let script = build_script(package, &[]);
        Sandbox::with_shared_store()
            .env("SYSFORGE_USE", "source")
            .run(&script)
            .ok();
        let lock = cargo_lock();
        Run::of(sysforge(&checkout(), &["push", "-p", package]).envs(variables)).ok();
        drop(lock);

        let second = variables.iter().fold(
            Sandbox::new().with_only(&["cc", "c++", "as", "ar", "gzip", "curl"]),
            |with, (name, value)| with.env(name, value),
        );
        let run = second.run(&script).ok();
        let (name, argument) = call.trim_end_matches(')').split_once('(').unwrap();
        let parameter = if argument.is_empty() { "" } else { "_: i32" };
        let program = format!(
            "unsafe extern \"C\" {{ safe fn {name}({parameter}) -> i32; }} fn main() {{ print!(\"{{}}\", {call}) }}"
        );
        assert_eq!(
            (run.meta("obtained"), second.rust(&run, &program).as_str()),
            ("remote-cache", expected)
        );
        assert_eq!(second.run(&script).ok().meta("obtained"), "store");
    }
    assert_eq!(
        server.sh("grep -c 'PUT .*tar.gz' access.log"),
        "3",
        "only `push` may write"
    );
}

#[test]
fn a_directory_or_a_server_with_a_password_shares_only_what_fits() {
    require!("nginx", "openssl", "clang");
    let app = App::new();
    app.sandbox
        .sh("echo \"me:$(openssl passwd -apr1 secret)\" >users");
    let nginx = Daemon::nginx(
        &app.sandbox,
        "",
        &format!(
            "{WEBDAV} auth_basic x; auth_basic_user_file {};",
            app.sandbox.at("users")
        ),
    );
    let url = |password: &str| format!("http://me:{password}@127.0.0.1:{}/cache/", nginx.port);
    app.run(&["push"]).fails(&["set SYSFORGE_REMOTE_CACHE"]);
    app.env("SYSFORGE_REMOTE_CACHE", &url("secret"))
        .run(&["push"])
        .fails(&["not built yet: headers, tiny"]);
    app.build().ok();
    assert!(
        !app.env("SYSFORGE_REMOTE_CACHE", &url("wrong"))
            .run(&["push"])
            .fails(&["HTTP 401"])
            .stderr
            .contains("wrong")
    );

    for remote in [url("secret"), app.sandbox.at("shared directory")] {
        let sharing = app.env("SYSFORGE_REMOTE_CACHE", &remote);
        sharing.run(&["push"]).ok();
        app.sandbox.sh("rm -rf other");
        let other = sharing.env("SYSFORGE_CACHE_DIR", &app.sandbox.at("other"));
        assert!(
            other
                .build()
                .ok()
                .stderr
                .contains("Reused tiny from the remote cache")
        );
        assert!(
            other
                .env("APP_CC", "clang")
                .build()
                .ok()
                .stderr
                .contains("Built tiny")
        );
    }
}

#[test]
fn a_remote_that_is_down_slow_or_corrupt_costs_a_warning_and_a_build() {
    let app = App::new();
    let push = |app: &App, remote: &str| {
        app.build().ok();
        app.env("SYSFORGE_REMOTE_CACHE", &app.sandbox.at(remote))
            .run(&["push"])
            .ok();
    };
    push(&app, "good");
    push(&app.env("APP_CFLAGS", "-O1"), "other");
    app.sandbox.sh("for copy in altered swapped cut unlisted astray; do cp -r good $copy; done
        cp other/v3/tiny-*.gz swapped/v3/tiny-*.gz; truncate -s 300 cut/v3/tiny-*.gz; echo '<html>' | tee unlisted/v3/tiny-*.latest.txt
        (cd astray/v3; rm tiny-*.gz; top=$(basename tiny-*.latest.txt .txt); printf f%031d 0 >${top}0.txt; printf %032d 0 >${top}1.txt)
        mkdir x; tar -xf good/v3/tiny-*.gz -C x; echo >>x/prefix/include/tiny.h; tar -czf altered/v3/tiny-*.gz -C x .");
    let dripping = Server::start(|_, _, stream| {
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n");
        (0..100)
            .try_for_each(|_| {
                stream
                    .write_all(b"x")
                    .inspect(|()| std::thread::sleep(std::time::Duration::from_millis(200)))
            })
            .ok();
    });
    for (remote, reason) in [
        (app.sandbox.at("altered"), "include/tiny.h was changed"),
        (app.sandbox.at("swapped"), "built from other inputs"),
        (app.sandbox.at("cut"), "damaged"),
        (app.sandbox.at("unlisted"), ".txt is damaged"),
        // Its pointers hold ids that do not start with their bits.
        (app.sandbox.at("astray"), ".txt is damaged"),
        (app.sandbox.at("absent"), "no such directory"),
        (
            format!("http://127.0.0.1:{}", testkit::free_port()),
            "refused",
        ),
        (dripping.url.clone(), "slower than"),
        // Refused before any look-up.
        (
            "http://cache.invalid".into(),
            "SYSFORGE_REMOTE_CACHE_ALLOW_HTTP=1",
        ),
    ] {
        app.sandbox.sh("rm -r store/v3/builds");
        let output = app
            .env("SYSFORGE_REMOTE_CACHE", &remote)
            .env("SYSFORGE_TIMEOUT", "1")
            .build()
            .ok()
            .stderr;
        assert!(
            output.contains(reason) && output.contains("Built tiny"),
            "{remote}:\n{output}"
        );
    }
}

#[test]
fn a_build_with_an_optional_library_is_only_for_machines_that_have_it() {
    let app = App::new();
    let sandbox = &app.sandbox;
    // `sdk` stands for /usr, on every machine.
    let app = app.env(
        "APP_CFLAGS",
        &format!("-I{0} -include {0}/probe.h", sandbox.at("sdk")),
    );
    let app = app.env("SYSFORGE_REMOTE_CACHE", &sandbox.at("remote"));
    sandbox.write(
        "sdk/probe.h",
        "#if __has_include(<optional.h>)\n#include <optional.h>\n#endif",
    );
    let on_a_new_machine = |has_library: bool| {
        sandbox.sh(&format!(
            "rm -rf store/v3/builds sdk/optional.h; mkdir -p remote; {} sdk/optional.h",
            if has_library { "touch" } else { ":" }
        ));
        app.build().ok().stderr
    };
    for has_library in [true, false] {
        assert!(on_a_new_machine(has_library).contains("Built tiny"));
        app.run(&["push"]).ok();
    }
    // Of the pointers that lead to no upload, each is now damaged.
    sandbox.sh(r#"cd remote/v3; for file in tiny-*.latest?*.txt; do
        other=$(echo $file | sed 's/0.txt$/x/; s/1.txt$/0.txt/; s/x$/1.txt/'); [ -e $other ] || echo '<html>' >$other
    done"#);
    for has_library in [true, false] {
        assert!(on_a_new_machine(has_library).contains("Reused tiny from the remote cache"));
        let lacking = format!("file: absent {}", sandbox.at("sdk/optional.h"));
        assert_eq!(
            sandbox
                .sh("cat store/v3/builds/tiny-*/read.txt")
                .contains(&lacking),
            !has_library
        );
    }
    sandbox.sh("rm -r store/v3/builds/tiny-*; echo '/* newer */' >sdk/optional.h");
    let explained = app.run(&["explain", "tiny"]).ok().stdout;
    for difference in ["has changed", "is new"] {
        assert!(
            explained.contains(&format!("as {} {difference}", sandbox.at("sdk/optional.h"))),
            "{explained}"
        );
    }
}

#[test]
fn no_secret_is_pushed_or_explained() {
    let app = App::new();
    let sandbox = &app.sandbox;
    sandbox
        .tool("make", "env; exec /usr/bin/make \"$@\"")
        .sh("mkdir remote unpacked");
    let mut app = app
        .env("SYSFORGE_REMOTE_CACHE", &sandbox.at("remote"))
        .env("MAKE", &sandbox.at("bin/make"));
    for (name, value) in [
        ("SYSFORGE_KEEP_ENV", "TOKEN"),
        ("TOKEN", "made-up-secret"),
        ("SCCACHE_REDIS_PASSWORD", "made-up-secret"),
        ("SYSFORGE_TINY_CONFIGURE_ARGS", "KEY=made-up-secret"),
        (
            "SYSFORGE_TINY_CFLAGS",
            "-DMIRROR=https://me:made-up-secret@mirror.invalid",
        ),
    ] {
        app = app.env(name, value);
    }
    app.build().ok();
    app.run(&["push"]).ok();
    assert!(
        sandbox
            .sh("cat store/v3/builds/tiny-*/build.log")
            .contains("made-up-secret")
    );
    let pushed =
        sandbox.sh("tar -xzf remote/v3/tiny-*.gz -C unpacked; grep -rah . unpacked/*.txt remote/v3/*.txt; ls unpacked");
    let explained = app.run(&["explain", "tiny"]).ok().stdout;
    for text in [pushed, explained] {
        assert!(
            text.contains("TOKEN=")
                && !text.contains("made-up-secret")
                && !text.ends_with("build.log"),
            "{text}"
        );
    }
    assert!(!sandbox.path("unpacked/build.log").exists());
    assert!(
        app.env("TOKEN", "another")
            .build()
            .ok()
            .stderr
            .contains("Built tiny")
    );
}

#[test]
fn an_unwatched_build_is_reported_and_usable_and_is_pushed_only_on_trust() {
    let app = App::new();
    let app = app.env("SYSFORGE_REMOTE_CACHE", &app.sandbox.at("remote"));
    app.sandbox.refusing("ptrace").sh("mkdir remote");
    let unwatched = |app: &App, arguments: &[&str]| {
        let (plain, _lock) = (app.command(arguments), cargo_lock());
        let mut command = std::process::Command::new(app.sandbox.path("refuse"));
        command
            .arg("ptrace")
            .arg(plain.get_program())
            .args(plain.get_args())
            .current_dir(app.sandbox.path("app"));
        Run::of(
            command.env_clear().envs(
                plain
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            ),
        )
    };
    let report = unwatched(&app, &["doctor"]).ok().stdout;
    assert!(
        report.contains("could not be watched") && report.contains("SYSFORGE_TRUST_KEY=1"),
        "{report}"
    );
    assert!(
        unwatched(&app, &["build"])
            .ok()
            .stderr
            .contains("serves only this target directory")
    );
    assert!(
        unwatched(&app, &["env"])
            .ok()
            .stdout
            .contains("PKG_CONFIG_PATH")
    );
    unwatched(&app, &["push"]).fails(&["tiny is not pushed", "SYSFORGE_TRUST_KEY=1"]);
    assert_eq!(
        app.sandbox
            .sh("find remote store -name 'tiny-*.*' -not -path '*/v1/*'"),
        ""
    );

    // With another key, the target directory's own build does not serve.
    let trusting = app.env("SYSFORGE_TRUST_KEY", "1").env("APP_CFLAGS", "-O1");
    unwatched(&trusting, &["build"]).ok();
    unwatched(&trusting, &["push"]).ok();
    trusting.forget_builds().sandbox.sh("touch app/local.patch");
    assert!(
        unwatched(&trusting, &["build"])
            .ok()
            .stderr
            .contains("Reused tiny from the remote cache")
    );
}

#[test]
fn the_manuals_nginx_example_works_as_printed_and_a_put_follows_a_redirect() {
    require!("nginx", "openssl");
    let app = App::new();
    let example = testkit::manual_block("teams.md", "nginx");
    app.sandbox
        .sh("echo \"ci:$(openssl passwd -apr1 secret)\" >native.users");
    let moved = "location ~ ^/moved/(.*) { absolute_redirect off; return 307 /native/$1; }";
    let nginx = Daemon::nginx(&app.sandbox, "", &format!("{example} {moved}"));
    let url = |login: &str, path: &str| format!("http://{login}127.0.0.1:{}/{path}", nginx.port);
    // The token is for some other remote.
    let app = app.env("SYSFORGE_REMOTE_CACHE_TOKEN", "t0ken");
    app.build().ok();
    app.run(&["push", "--to", &url("", "native")])
        .fails(&["HTTP 401"]);
    app.run(&["push", "--to", &url("ci:secret@", "moved")]).ok();
    let reader = app
        .forget_builds()
        .env("SYSFORGE_REMOTE_CACHE", &url("", "native"));
    assert!(
        reader
            .build()
            .ok()
            .stderr
            .contains("Reused tiny from the remote cache")
    );
}
