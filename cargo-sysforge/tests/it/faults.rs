//! Exit status 0 means that all was done, and a failed write leaves what was there.

use crate::{App, sysforge};
use serde_json::Value;
use std::fs::File;
use std::process::Stdio;
use testkit::{Run, Sandbox, Server, cargo_lock, require_namespaces, respond, script};

const COMMAND: &str = env!("CARGO_BIN_EXE_cargo-sysforge");

/// Writes the crate `name` in `dir`, whose script has `body`.
fn sys_crate(sandbox: &Sandbox, dir: &str, name: &str, body: &str, tail: &str) {
    let script = format!("use sysforge::*;\nfn main() -> Result<()> {{ {body}; Ok(()) }}");
    let lib = "unsafe extern \"C\" { pub safe fn tiny_value() -> i32; }";
    let tail = format!("[build-dependencies]\nsysforge.path = '{{checkout}}'\n{tail}");
    sandbox.package(name, &tail, &[("build.rs", &script), ("src/lib.rs", lib)]);
    sandbox.sh(&format!("mv {name} made; mv made {dir}"));
}

fn in_project(sandbox: &Sandbox, dir: &str, arguments: &[&str]) -> Run {
    let _lock = cargo_lock();
    Run::of(
        sysforge(&sandbox.path(dir), arguments).env("SYSFORGE_CACHE_DIR", sandbox.path("store")),
    )
}

const TINY: &str = r#"Library::new("tiny", "1.0").source(Directory::new("../crate/tiny")).build_with(Make::new()).libs(["tiny"])"#;

#[test]
fn two_versions_of_a_crate_are_both_seen() {
    let sandbox = Sandbox::new();
    for version in ["1", "2"] {
        sandbox
            .sh(&format!("mkdir foo; echo {version} >foo/LICENSE; tar -czf origin/foo-{version}.tgz foo; rm -r foo"));
        let file = format!("origin/foo-{version}.tgz");
        let source = format!(
            "Archive::new({:?}, {:?})",
            sandbox.at(&file),
            sandbox.sha256(&file)
        );
        sys_crate(
            &sandbox,
            &format!("v{version}"),
            "twice-sys",
            &format!("Library::new(\"foo\", \"{version}\").source({source}).link()?"),
            "",
        );
        sandbox.sh(&format!(
            "sed -i '3s/0.1.0/{version}.0.0/' v{version}/Cargo.toml"
        ));
    }
    let tail = "[dependencies]\none = { package = 'twice-sys', path = '../v1' }\ntwo = { package = 'twice-sys', path = '../v2' }";
    sandbox.package("uses-twice", tail, &[("src/lib.rs", "")]);
    let run = |arguments: &[&str]| in_project(&sandbox, "uses-twice", arguments);
    let bom: Value =
        serde_json::from_str(&run(&["sbom", "--licenses", "../texts"]).ok().stdout).unwrap();
    assert_ne!(
        bom["components"][0]["bom-ref"],
        bom["components"][1]["bom-ref"]
    );
    run(&["vendor", "../vendor"]).ok();
    assert_eq!(
        sandbox.sh("cat texts/foo-[12]/LICENSE; ls vendor/foo"),
        "1\n2\nfoo-1.tgz\nfoo-2.tgz"
    );
    assert!(
        run(&["doctor"])
            .ok()
            .stdout
            .contains("foo 2 (for twice-sys@2.0.0)")
    );
    assert_eq!(
        run(&["explain", "foo"])
            .ok()
            .stdout
            .matches("is not in the store")
            .count(),
        2
    );
    run(&["package", "--out", "../dist"]).fails(&["two builds of foo", "--package"]);
}

#[test]
fn a_library_that_a_build_script_links_is_built_and_no_other() {
    let sandbox = Sandbox::new();
    sys_crate(&sandbox, "tool", "tool-sys", &format!("{TINY}.link()?"), "");
    let body = r#"assert_eq!(tool_sys::tiny_value(), 1); Library::new("late", "1").source(Directory::new("../crate")).link()?"#;
    sys_crate(
        &sandbox,
        "user",
        "uses-tool",
        body,
        "tool-sys.path = '../tool'",
    );
    let report = in_project(&sandbox, "user", &["doctor"]).ok().stdout;
    assert!(
        report.contains("tiny 1.0 (for tool-sys)") && report.contains("late 1 (for uses-tool)"),
        "{report}"
    );
    assert_eq!(sandbox.sh("ls store/v3/builds | cut -d- -f1"), "tiny");
}

#[test]
fn an_absent_optional_library_fails_nothing() {
    let sandbox = Sandbox::new();
    let body = format!(
        r#"assert!(Library::new("absent", "1").pkg_config("absent").link_optional()?.is_none());
        assert!({TINY}.needs(Need::tool("absent-tool")).link_optional()?.is_none())"#
    );
    sys_crate(&sandbox, "user", "goes-without", &body, "");
    let run = |arguments: &[&str]| in_project(&sandbox, "user", arguments).ok().stdout;
    assert_eq!(
        run(&["doctor"])
            .matches("absent, and the crate builds without it")
            .count(),
        2
    );
    assert!(run(&["sbom"]).contains("\"components\": []"));
    for command in ["push --to ./remote", "key", "env", "vendor ../vendor"] {
        run(&command.split(' ').collect::<Vec<&str>>());
    }
}

#[test]
fn push_fails_unless_every_remote_has_every_build() {
    let app = App::new();
    app.build().ok();
    for typed in [
        "ftp://127.0.0.1:1/native",
        "gs://bucket",
        "cache.invalid/native",
        "me:secret@cache.invalid:80",
    ] {
        let run = app
            .env("SYSFORGE_REMOTE_CACHE", typed)
            .run(&["push"])
            .fails(&["https://, http:// or s3://"]);
        assert!(!run.stderr.contains("secret"));
    }
    assert_eq!(
        app.sandbox.sh("ls app | xargs"),
        "Cargo.lock Cargo.toml build.rs local.patch src"
    );
    let agreeable = Server::start(|_, _, stream| {
        respond(stream, "200 OK", "", b"<html>Sign in</html>");
        let _ = std::io::copy(stream, &mut std::io::sink());
    });
    let both = format!("{} {}", agreeable.url, app.sandbox.at("directory"));
    app.env("SYSFORGE_REMOTE_CACHE", &both)
        .run(&["push"])
        .fails(&["answered with something else", "not every build"]);
    assert_eq!(
        app.sandbox
            .sh("ls -A directory directory/v3 | grep -v 'latest' | grep -c '^[th.]'"),
        "4"
    );
}

#[test]
fn a_remote_that_is_slow_in_any_way_is_given_up() {
    let sandbox = Sandbox::new().env("SYSFORGE_TIMEOUT", "1");
    let recipe = script! { link_all((0..9).map(|n| Library::new(format!("l{n}"), "1").source(Directory::new("tiny"))))?; };
    let pause = || std::thread::sleep(std::time::Duration::from_millis(800));
    let endless_head = Server::start(move |_, _, stream| {
        let mut lines = ["HTTP/1.1 200 OK\r\n"].into_iter().chain(["A: b\r\n"; 100]);
        let _ = lines.try_for_each(|line| {
            std::io::Write::write_all(stream, line.as_bytes()).map(|()| pause())
        });
    });
    let run = sandbox
        .env("SYSFORGE_REMOTE_CACHE", &endless_head.url)
        .run(&recipe)
        .ok();
    assert!(
        run.warnings().contains("is not asked again"),
        "{}",
        run.warnings()
    );
    assert_eq!(endless_head.requests().len(), 1);
    // Opening a pipe hangs as a dead mount does.
    sandbox.sh("mkdir -p hung/v3; for id in $(ls store/v3/builds); do mkfifo hung/v3/${id%.*}.latest.txt; done; rm -r store");
    assert!(
        sandbox
            .env("SYSFORGE_REMOTE_CACHE", sandbox.path("hung"))
            .run(&recipe)
            .ok()
            .warnings()
            .contains("no answer")
    );
}

#[test]
fn lost_output_is_an_error_and_a_closed_pipe_is_none() {
    let sandbox = Sandbox::new();
    let command = |arguments: &[&str]| {
        let mut command = sysforge(&sandbox.path(""), arguments);
        command.env("SYSFORGE_CACHE_DIR", sandbox.path("store"));
        command
    };
    for arguments in [&["list"][..], &["verify", "--json"], &["--help"]] {
        Run::of(command(arguments).stdout(File::create("/dev/full").unwrap()))
            .fails(&["cannot write to standard output"]);
    }
    sandbox.sh("mkdir -p store/v1/downloads; cd store/v1/downloads; seq 50 | xargs touch");
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    assert!(
        command(&["clean", "--all"])
            .stdout(closed())
            .stderr(closed())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(sandbox.sh("ls store/v1/downloads"), "");
}

#[test]
fn a_full_disk_can_be_cleaned_and_spoils_no_vendor_directory() {
    require_namespaces!();
    let app = App::new();
    app.build().ok();
    let script = r#"mkdir ../small; mount -t tmpfs -o size=1m,nr_inodes=99 x ../small; cp -a ../store ../small; rm -rf ../small/store/v1/tmp
        "$0" vendor ../small/v; cp -r ../small/v ../before; seq 99 | (cd ../small; xargs touch 2>/dev/null) || :
        if "$0" vendor ../small/v; then exit 1; fi; diff -r ../before ../small/v
        SYSFORGE_CACHE_DIR=$PWD/../small/store "$0" clean --all; "$0" vendor ../small/v"#;
    let (model, mut unshared) = (app.command(&[]), std::process::Command::new("unshare"));
    unshared.env_clear().envs(
        model
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let _lock = cargo_lock();
    Run::of(
        unshared
            .current_dir(app.sandbox.path("app"))
            .args(["-rm", "sh", "-ec", script, COMMAND]),
    )
    .ok();
}

#[test]
fn a_groups_store_records_every_members_use_and_an_unreadable_one_is_an_error() {
    let sandbox = Sandbox::new().with_archive();
    if sandbox.sh("id -u") != "0" {
        return testkit::report_skipped("only root can act as two users");
    }
    let recipe = script! { tiny().source(archive()).link()?; };
    sandbox.sh(&format!(
        "cp '{COMMAND}' command; mkdir -m 2775 store; chgrp 61000 store"
    ));
    let as_user = |id: u32, command: &str| {
        let words =
            format!("umask 002; exec setpriv --reuid={id} --regid=61000 --clear-groups {command}");
        sandbox.sh("rm -rf out; mkdir -m 777 out");
        sandbox.under(&["sh", "-c", &words]).run(&recipe)
    };
    let script = recipe.copy_into(&sandbox.path("scripts"));
    let (script, command) = (script.display().to_string(), sandbox.at("command"));
    as_user(61001, &script).ok();
    sandbox.sh("touch -d '40 days ago' store/v3/builds/* store/v1/downloads/*");
    assert_eq!(as_user(61002, &script).ok().meta("obtained"), "store");
    as_user(61002, &format!("env CFLAGS=-DV=2 {script}")).ok();
    assert_eq!(
        as_user(61002, &format!("{command} gc --max-age 30d --json"))
            .ok()
            .stdout,
        "[]\n"
    );

    sandbox.sh("chmod 700 store/v3");
    for arguments in ["list", "verify", "gc", "clean --all"] {
        as_user(61002, &format!("{command} {arguments}")).fails(&["Permission denied"]);
    }
    sandbox.sh("chmod 2775 store/v3; chmod -R g-w store/v3/builds");
    as_user(61002, &format!("{command} clean tiny")).fails(&["could not be removed"]);
}

#[test]
fn locks_and_leftovers_go_unless_they_are_in_use() {
    let sandbox = Sandbox::new();
    sandbox.run(&script! { tiny().link()?; }).ok();
    sandbox.sh("cd store/v1; mkdir tmp/killed tmp/busy tmp/young; touch locks/failed-1; touch -d '2 hours ago' locks/* tmp/killed tmp/busy");
    let busy = File::open(sandbox.path("store/v1/tmp/busy")).unwrap();
    busy.lock_shared().unwrap();
    in_project(&sandbox, "", &["gc"]).ok();
    assert_eq!(
        sandbox.sh("cd store/v1; echo locks/* tmp/* | sed 's/-[0-9a-f]*//'"),
        "locks/tiny tmp/busy tmp/young"
    );
    in_project(&sandbox, "", &["clean", "--all"]).ok();
    assert_eq!(sandbox.sh("find store -mindepth 3"), "store/v1/tmp/busy");
}
