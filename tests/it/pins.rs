//! Earlier pins: when one is used, and what users can say.

use crate::patch_to;
use testkit::{Run, Sandbox, Script, Server, respond, script};

/// `tiny` 3.0, 2.0 and 1.0, which return 3, 2 and, through a patch, 10.
fn recipe() -> Script {
    script! {
        let source = |version: &str| {
            let url = format!("https://upstream.invalid/tiny-{version}.tar.gz");
            Archive::new(url, arg(&format!("SHA_{version}"))).debian("tiny", format!("suite{version}"))
        };
        let pinned = |name: &str| {
            Library::new(name, "3.0")
                .source(source("3"))
                .earlier(Pin::new("2.0").source(source("2")).when(!arg("TOO_OLD").is_empty(), |pin| pin.refuse("it is too old")))
                .earlier(Pin::new("1.0").source(source("1")).patch("ten.patch"))
        };
        pinned("tiny").build_with(Make::new()).libs(["tiny"]).prefer_source(arg("VENDORED") == "1").link()?;
        if !arg("SECOND").is_empty() {
            metadata("second", pinned("tiny-headers").shares_source_with("tiny").resolve()?.version().unwrap())?;
        }
    }
}

/// A sandbox with the three archives in `all`, and none at its origin.
fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new()
        .env("SYSFORGE_RETRIES", "0")
        .env("SYSFORGE_TIMEOUT", "1");
    sandbox.write("crate/ten.patch", patch_to(10));
    for version in 1..=3 {
        sandbox.sh(&format!(
            "mkdir -p all v{version}; cp -r crate/tiny v{version}; sed -i 's/V 1/V {version}/' v{version}/tiny/tiny.c
            tar -czf all/tiny-{version}.tar.gz -C v{version} tiny"
        ));
        sandbox = sandbox.env(
            &format!("SHA_{version}"),
            sandbox.sha256(&format!("all/tiny-{version}.tar.gz")),
        );
    }
    sandbox
}

/// Serves 2.0 and 1.0, and answers a request for 3.0 with `status`, or never if that is empty.
fn server(sandbox: &Sandbox, status: &'static str) -> Server {
    let (all, newest) = (sandbox.path("all"), sandbox.sha256("all/tiny-3.tar.gz"));
    Server::start(
        move |target, _, stream| match std::fs::read(all.join(&target[1..])) {
            _ if (target.contains("tiny-3") || target.contains(&newest)) && status.is_empty() => {
                drop(std::io::Read::read(stream, &mut [0]));
            }
            _ if target.contains("tiny-3") || target.contains(&newest) => {
                respond(stream, status, "", b"a page")
            }
            Ok(archive) => respond(stream, "200 OK", "", &archive),
            Err(_) => respond(stream, "404 Not Found", "", b""),
        },
    )
}

#[track_caller]
fn assert_uses(sandbox: &Sandbox, version: &str, value: i32) -> Run {
    let run = sandbox.run(&recipe()).ok();
    assert_eq!((run.meta("version"), sandbox.value(&run)), (version, value));
    run
}

#[test]
fn the_newest_that_a_directory_has_is_used() {
    let sandbox = sandbox().env("SYSFORGE_OFFLINE", "1");
    sandbox.run(&recipe()).fails(&[
        "cannot obtain tiny-3.tar.gz",
        "The earlier 2.0 cannot be had either",
        "tiny-1.tar.gz",
    ]);

    sandbox.sh("mkdir origin/tiny; cp all/tiny-1.tar.gz origin/tiny");
    let run = assert_uses(&sandbox, "1.0", 10);
    let reason = run.meta("version_reason");
    assert!(
        reason.starts_with("3.0 cannot be had: cannot obtain tiny-3.tar.gz")
            && reason.contains("2.0 cannot be had")
    );
    assert!(
        run.warnings()
            .starts_with("using tiny 1.0, as 3.0 cannot be had")
    );
    assert!(
        run.directives("rerun-if-changed")
            .contains(&sandbox.at("origin/tiny").as_str())
    );

    sandbox.sh("cp all/tiny-2.tar.gz origin");
    assert_uses(&sandbox, "2.0", 2);
    sandbox.sh("cp all/tiny-3.tar.gz origin");
    let run = assert_uses(&sandbox, "3.0", 3);
    assert_eq!(
        [run.meta("version_reason"), &run.warnings()],
        ["it is the newest pin", ""]
    );
}

#[test]
fn an_earlier_pin_is_the_last_resort_unless_the_source_is_asked_for() {
    let sandbox = sandbox();
    for status in ["404 Not Found", "503 Service Unavailable", "200 OK", ""] {
        let server = server(&sandbox, status);
        let online = sandbox.env("SYSFORGE_ORIGINS", &server.url);
        sandbox.sh("rm -rf store");
        assert_uses(&online, "2.0", 2);

        for (name, value) in [("VENDORED", "1"), ("SYSFORGE_USE", "source")] {
            let asking = online.env(name, value);
            asking.run(&recipe()).fails(&[
                "cannot obtain tiny-3.tar.gz",
                "SYSFORGE_TINY_VERSION chooses among the pins: 3.0, 2.0, 1.0",
            ]);
            assert_uses(&asking.env("SYSFORGE_TINY_VERSION", "2.0"), "2.0", 2);
        }
    }
}

#[test]
fn an_earlier_pin_on_this_machine_serves_while_an_origin_is_down() {
    let sandbox = sandbox();
    let down = Server::start(|_, _, stream| respond(stream, "503 Busy", "", b""));
    sandbox.sh("cp all/tiny-1.tar.gz origin");
    let run = assert_uses(
        &sandbox.env(
            "SYSFORGE_ORIGINS",
            format!("{},{}", down.url, sandbox.at("origin")),
        ),
        "1.0",
        10,
    );
    assert!(run.meta("version_reason").contains("HTTP 503"));

    let sandbox = sandbox.env("SYSFORGE_ORIGINS", &down.url);
    sandbox.sh("rm -r store/v3/builds");
    assert_eq!(assert_uses(&sandbox, "1.0", 10).meta("obtained"), "built");
    // A stored build needs neither its source nor make.
    sandbox.sh("rm -r store/v1/downloads");
    let run = sandbox
        .with_only(&["cc", "c++", "as", "ar"])
        .run(&recipe())
        .ok();
    assert_eq!(
        [run.meta("version"), run.meta("obtained")],
        ["1.0", "store"]
    );
}

#[test]
fn a_stored_build_of_the_newest_asks_no_origin_and_missing_tools_come_before_any_download() {
    let sandbox = sandbox();
    let lacking = server(&sandbox, "404 Not Found");
    let online = sandbox.env("SYSFORGE_ORIGINS", &lacking.url);
    online
        .with_only(&["cc", "ar"])
        .run(&recipe())
        .fails(&["`make` is not installed"]);
    assert_uses(
        &sandbox.env("SYSFORGE_ORIGINS", sandbox.path("all")),
        "3.0",
        3,
    );
    sandbox.sh("rm -r store/v1/downloads");
    assert_eq!(assert_uses(&online, "3.0", 3).meta("obtained"), "store");
    assert_eq!(lacking.requests(), [""; 0]);
}

#[test]
fn a_failed_build_of_the_newest_is_an_error_and_a_refused_pin_is_passed_over() {
    let sandbox = sandbox();
    let all = sandbox.env("SYSFORGE_ORIGINS", sandbox.path("all"));
    // This patch fits only 1.0.
    sandbox.write("old.patch", patch_to(5));
    let run = all
        .env("SYSFORGE_TINY_PATCHES", sandbox.path("old.patch"))
        .run(&recipe());
    run.fails(&[
        "cannot find or build tiny 3.0",
        "cannot apply",
        "SYSFORGE_TINY_VERSION chooses among the pins: 3.0, 2.0, 1.0",
    ]);

    sandbox.sh("rm -r all/tiny-3.tar.gz store");
    let picky = all.env("TOO_OLD", "1");
    assert!(
        assert_uses(&picky, "1.0", 10)
            .meta("version_reason")
            .ends_with("2.0 will not do: it is too old")
    );
    picky
        .env("SYSFORGE_TINY_VERSION", "2.0")
        .run(&recipe())
        .fails(&["2.0 will not do: it is too old"]);
}

#[test]
fn a_variable_fixes_the_version() {
    let sandbox = sandbox();
    let with = |version: &str| {
        sandbox
            .env("SYSFORGE_ORIGINS", sandbox.path("all"))
            .env("SYSFORGE_TINY_VERSION", version)
    };
    for typed in ["2.0", "v2.0", " =2.0\n", "2", "2.0.0"] {
        let run = with(typed).env("TINY_DIR", "/absent").run(&recipe()).ok();
        assert_eq!(
            [run.meta("version"), run.meta("version_reason")],
            ["2.0", "SYSFORGE_TINY_VERSION asks for it"]
        );
        assert!(
            run.directives("rerun-if-env-changed")
                .contains(&"SYSFORGE_TINY_VERSION")
        );
    }
    for typed in ["2.1", "latest", "2.0-rc1"] {
        with(typed).run(&recipe()).fails(&[
            "SYSFORGE_TINY_VERSION=",
            "pins only 3.0, 2.0, 1.0",
            "SYSFORGE_TINY_SOURCE",
        ]);
    }
    with("2.0")
        .env("SYSFORGE_USE", "system")
        .run(&recipe())
        .fails(&["SYSFORGE_TINY_VERSION needs tiny to be built"]);
    sandbox.sh("rm all/tiny-3.tar.gz");
    with("3.0")
        .run(&recipe())
        .fails(&["cannot obtain tiny-3.tar.gz"]);
}

#[test]
fn a_users_source_selects_its_pin_and_a_patch_that_it_has_is_applied_once() {
    let sandbox = sandbox();
    let source = format!(
        "{}#sha256={}",
        sandbox.at("all/tiny-1.tar.gz"),
        sandbox.sha256("all/tiny-1.tar.gz").to_uppercase()
    );
    let named = sandbox.env("SYSFORGE_TINY_SOURCE", source);
    assert_eq!(assert_uses(&named, "1.0", 10).warnings(), "");

    sandbox
        .write("copy.diff", patch_to(10))
        .write("windows.patch", patch_to(10).replace('\n', "\r\n"));
    sandbox.write("pasted.patch", patch_to(10).replace('\n', " \n") + "\n\n");
    let by_url = format!(
        "https://upstream.invalid/p#sha256={}",
        sandbox.sha256("copy.diff")
    );
    let copies = ["copy.diff", "windows.patch", "pasted.patch"].map(|name| sandbox.at(name));
    for patches in copies.into_iter().chain(["ten.patch".to_owned(), by_url]) {
        assert_eq!(
            named
                .env("SYSFORGE_TINY_PATCHES", patches)
                .run(&recipe())
                .ok()
                .meta("obtained"),
            "store"
        );
    }
    sandbox.write(
        "more.patch",
        patch_to(11).replace("-#define V 1\n", "-#define V 10\n"),
    );
    assert_uses(
        &named.env(
            "SYSFORGE_TINY_PATCHES",
            format!("{},ten.patch", sandbox.at("more.patch")),
        ),
        "1.0",
        11,
    );
    named
        .env("SYSFORGE_TINY_VERSION", "3.0")
        .run(&recipe())
        .fails(&["SYSFORGE_TINY_SOURCE names the source of 1.0"]);
}

#[test]
fn two_recipes_over_one_source_take_one_version() {
    let sandbox = sandbox();
    let all = sandbox.env("SYSFORGE_ORIGINS", sandbox.path("all"));
    assert_uses(&all, "3.0", 3);
    sandbox.sh("rm -r all/tiny-3.tar.gz store/v1/downloads");
    all.env("SECOND", "1").run(&recipe()).fails(&[
        "cannot find or build tiny-headers 3.0",
        "cannot obtain tiny-3.tar.gz",
    ]);
}
