//! Dependencies that a build from source can do without.

use testkit::{Run, Sandbox, Script, Server, respond, script};

/// `tiny` returns 1 if it was built against `extra`, and 0 if not.
fn recipe() -> Script {
    script! {
        let extra = Library::new("extra", "2.0")
            .source(Archive::new("https://upstream.invalid/extra.tar", arg("EXTRA_SHA")))
            .build_with(Cc::new().files(["extra.c"]))
            .libs(["extra"]);
        let build = Make::new().var("DEFINES", "-DV={has:extra}");
        let tiny = tiny().source(archive()).build_with(build).optional_dependency(extra, "compression").link()?;
        metadata("has_extra", tiny.dependency("extra").is_some().to_string())?;
    }
}

/// The directory `origin` has `tiny`, and `elsewhere` has `extra`.
fn sandbox(code: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_archive();
    sandbox
        .write("extra/extra.c", code)
        .sh("mkdir elsewhere; tar -cf elsewhere/extra.tar extra");
    sandbox.env("EXTRA_SHA", sandbox.sha256("elsewhere/extra.tar"))
}

fn with_both(sandbox: &Sandbox) -> Sandbox {
    sandbox.env(
        "SYSFORGE_ORIGINS",
        format!("{},{}", sandbox.at("origin"), sandbox.at("elsewhere")),
    )
}

#[track_caller]
fn has_extra(sandbox: &Sandbox, run: &Run) -> bool {
    let is_linked = run.directives("rustc-link-lib").contains(&"static=extra");
    assert_eq!(
        (sandbox.value(run) == 1, run.meta("has_extra") == "true"),
        (is_linked, is_linked)
    );
    is_linked
}

#[test]
fn an_optional_dependency_is_left_out_only_when_the_user_says_so() {
    let sandbox = sandbox("int extra;");
    let advice = "To go without compression, set SYSFORGE_EXTRA_USE=none";
    let offline = sandbox.env("SYSFORGE_OFFLINE", "1");
    offline.run(&recipe()).fails(&["extra.tar", advice]);

    let with = with_both(&sandbox).run(&recipe()).ok();
    assert!(has_extra(&sandbox, &with) && with.warnings().is_empty());
    // The store now has its source.
    assert!(has_extra(&sandbox, &sandbox.run(&recipe()).ok()));

    let switched_off = sandbox
        .env("SYSFORGE_EXTRA_USE", "none")
        .run(&recipe())
        .ok();
    assert!(!has_extra(&sandbox, &switched_off));
    assert_eq!(switched_off.warnings(), "");

    // A stored build without it is no reason to go without.
    sandbox.sh("rm -r store/v1/downloads store/v3/builds/extra-*");
    offline.run(&recipe()).fails(&["extra.tar", advice]);
}

#[test]
fn a_server_in_trouble_never_gives_a_lesser_build() {
    let sandbox = sandbox("int extra;");
    sandbox.sh("mv origin/tiny.tar.gz .");
    let tiny = std::fs::read(sandbox.path("tiny.tar.gz")).unwrap();
    let server = Server::start(move |path, _, stream| match path.contains("extra") {
        true => respond(stream, "500 Internal Server Error", "", b""),
        false => respond(stream, "200 OK", "", &tiny),
    });
    let online = sandbox
        .env("SYSFORGE_ORIGINS", &server.url)
        .env("SYSFORGE_RETRIES", "0");
    online
        .run(&recipe())
        .fails(&["extra", "500", "set SYSFORGE_EXTRA_USE=none"]);
    online.env("SYSFORGE_EXTRA_USE", "none").run(&recipe()).ok();
    online.run(&recipe()).fails(&["500"]);
}

#[test]
fn an_offline_error_lists_every_missing_file() {
    let sandbox = sandbox("int extra;").env("SYSFORGE_OFFLINE", "1");
    sandbox.sh("rm origin/tiny.tar.gz");
    let patch = format!(
        "https://upstream.invalid/fix.patch#sha256={}",
        "1".repeat(64)
    );
    let run = sandbox.env("SYSFORGE_TINY_PATCHES", patch).run(&recipe());
    run.fails(&["extra.tar", "tiny.tar.gz", "fix.patch"]);
}

#[test]
fn one_without_a_source_is_left_out_where_it_is_not_installed() {
    let recipe = script! {
        let driver = Library::new("driver", "1").search_system().libs(["no_such_driver"]);
        let tiny = tiny().optional_dependency(driver, "offloading").link()?;
        assert!(tiny.dependency("driver").is_none());
    };
    let sandbox = Sandbox::new();
    let warnings = sandbox.run(&recipe).ok().warnings();
    assert!(warnings.contains("building tiny without offloading"));
    let insisting = sandbox.env("SYSFORGE_DRIVER_USE", "system");
    insisting.run(&recipe).fails(&["no_such_driver"]);
}

#[test]
fn one_that_fails_to_build_is_an_error_that_names_the_switch() {
    with_both(&sandbox("not C")).run(&recipe()).fails(&[
        "extra.c",
        "To go without compression, set SYSFORGE_EXTRA_USE=none",
    ]);
}
