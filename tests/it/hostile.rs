//! Concurrency, crashes and stores that misbehave.

use crate::{from_archive, got, patch_to, tiny};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::thread;
use std::time::Instant;
use testkit::{Rng, Sandbox, Server, require_namespaces, script};

/// Adds a shell command to the rule that compiles `tiny`.
fn while_compiling(sandbox: &Sandbox, command: &str) {
    let makefile = sandbox
        .read("crate/tiny/Makefile")
        .replace("tiny.c tiny.h\n", &format!("tiny.c tiny.h\n\t{command}\n"));
    sandbox.write("crate/tiny/Makefile", makefile);
}

/// A shell command that waits for a file, and fails after a minute.
fn wait_for(file: &str) -> String {
    format!("timeout 60 sh -c 'until test -e {file}; do sleep 0.05; done'")
}

fn in_projects(sandbox: &Sandbox, count: usize) -> Vec<(String, i32)> {
    let script = tiny();
    thread::scope(|scope| {
        let start = |number| {
            let (project, script) = (
                sandbox.env("OUT_DIR", sandbox.path(&format!("out{number}"))),
                &script,
            );
            scope.spawn(move || project.outcome(script))
        };
        (0..count)
            .map(start)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|build| build.join().unwrap())
            .collect()
    })
}

#[test]
fn sixteen_projects_compile_once_and_all_link() {
    let sandbox = Sandbox::new();
    while_compiling(
        &sandbox,
        &format!("echo compiled >>{}; sleep 1", sandbox.at("count")),
    );
    assert!(
        in_projects(&sandbox, 16)
            .iter()
            .all(|(_, value)| *value == 1)
    );
    assert_eq!(sandbox.read("count"), "compiled\n");
}

#[test]
fn without_locks_every_build_is_still_right() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "nolock.c",
        "#include <errno.h>\nint flock(int fd, int how) { errno = ENOLCK; return -1; }",
    );
    sandbox.sh("cc -shared -fPIC nolock.c -o nolock.so");
    // No build goes on until all four have started, which a lock would prevent.
    let arrived = sandbox.at("arrived");
    let wait =
        format!("timeout 60 sh -c 'until sed -n 4p {arrived} | grep -q here; do sleep 0.05; done'");
    while_compiling(&sandbox, &format!("echo here >>{arrived}; {wait}"));
    assert_eq!(
        in_projects(&sandbox.env("LD_PRELOAD", sandbox.path("nolock.so")), 4),
        vec![got("built", 1); 4]
    );
    assert_eq!(
        (sandbox.outcome(&tiny()), sandbox.stored("builds").len()),
        (got("store", 1), 1)
    );
}

#[test]
fn a_running_build_holds_up_no_other_and_survives_a_clean_up() {
    let sandbox = Sandbox::new();
    while_compiling(
        &sandbox,
        &format!(
            "touch {}; {}",
            sandbox.at("started"),
            wait_for(&sandbox.at("go"))
        ),
    );
    let slow = sandbox.with_archive();
    thread::scope(|scope| {
        let build = scope.spawn(|| slow.outcome(&from_archive()));
        sandbox.sh(&wait_for("started"));
        let other = script! { Library::new("other", "1").source(Directory::new("tiny")).link()?; };
        sandbox
            .env("OUT_DIR", sandbox.path("out2"))
            .run(&other)
            .ok();
        sandbox.sh("rm -r store; touch go");
        assert_eq!(build.join().unwrap(), got("built", 1));
    });
}

#[test]
fn a_waiting_build_lends_its_job_slot_to_the_holder() {
    let sandbox = Sandbox::new();
    // The two jobs can only end together, and the jobserver starts with no token to spare.
    let meet = |own: &str, other: &str| {
        format!(
            "touch {}; {}",
            sandbox.at(own),
            wait_for(&sandbox.at(other))
        )
    };
    let rules = format!(
        "\nall: one two\none:\n\t{}\ntwo:\n\t{}\n",
        meet("one", "two"),
        meet("two", "one")
    );
    sandbox
        .write(
            "crate/tiny/Makefile",
            sandbox.read("crate/tiny/Makefile") + &rules,
        )
        .sh("mkfifo jobs");
    let _open = std::fs::File::options()
        .read(true)
        .write(true)
        .open(sandbox.path("jobs"))
        .unwrap();
    let attach = format!("exec 7<>{0} 8<>{0}; exec \"$0\"", sandbox.at("jobs"));
    let under_cargo = sandbox
        .env("CARGO_MAKEFLAGS", "-j --jobserver-auth=7,8")
        .under(&["sh", "-c", &attach]);
    let mut outcomes = in_projects(&under_cargo, 2);
    outcomes.sort();
    assert_eq!(outcomes, [got("built", 1), got("store", 1)]);
}

/// `CRASH_RUNS` sets how many builds are killed.
#[test]
fn after_a_kill_at_any_point_the_next_build_is_right() {
    let sandbox = Sandbox::new();
    sandbox.write("crate/fix.patch", patch_to(2)).sh("mkdir crate/tiny/data; cd crate/tiny/data; seq 150 | xargs -I{} cp ../tiny.c {}; printf '\\tcp -r data $(PREFIX)\\n' >>../Makefile");
    let sandbox = sandbox.with_archive();
    let server = Server::serving(std::fs::read(sandbox.path("origin/tiny.tar.gz")).unwrap());
    let sandbox = sandbox.env("SYSFORGE_ORIGINS", &server.url);
    let recipe = script! { tiny().source(archive()).patch("fix.patch").link()?; };
    let started = Instant::now();
    let expected = crate::archives::describe(&sandbox, sandbox.run(&recipe).ok().meta("root"));
    let whole = started.elapsed();

    let runs: u32 = std::env::var("CRASH_RUNS").map_or(10, |runs| runs.parse().unwrap());
    let mut rng = Rng(7);
    for run in 0..runs {
        // One moment from each slice of the build. Only the script is killed: its make runs on.
        let mut delay = whole * (run * 100 + rng.below(100) as u32) / (runs * 100);
        loop {
            sandbox.sh("rm -rf store");
            let mut victim = sandbox
                .command(&recipe)
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            thread::sleep(delay);
            let status = victim.kill().and_then(|()| victim.wait()).unwrap();
            if status.signal() == Some(9) {
                break;
            }
            // It had ended, and so was not killed at all.
            assert!(status.success() && !delay.is_zero(), "{status}");
            delay = delay * 3 / 4;
        }
        let next = sandbox.run(&recipe).ok();
        assert_eq!(
            crate::archives::describe(&sandbox, next.meta("root")),
            expected,
            "run {run}"
        );
    }
    assert_eq!(sandbox.outcome(&recipe), got("store", 2));
}

#[test]
fn damage_in_the_store_is_noticed_and_replaced() {
    let sandbox = Sandbox::new().with_archive();
    sandbox.run(&from_archive()).ok();
    for damage in [
        "echo x >>prefix/lib/libtiny.a",
        "rm prefix/include/tiny.h",
        "touch prefix/lib/libz.a",
        ": >manifest.txt",
        "rm inputs.txt",
        "rm -r prefix",
    ] {
        sandbox.sh(&format!(
            "for f in store/v1/downloads/*; do echo x >$f; done; cd store/v3/builds/*; {damage}"
        ));
        assert_eq!(
            sandbox.outcome(&from_archive()),
            got("built", 1),
            "{damage}"
        );
        assert_eq!(
            sandbox.run(&from_archive()).ok().meta("obtained"),
            "store",
            "{damage}"
        );
    }
    assert_eq!(
        sandbox.sh("cmp store/v1/downloads/* origin/tiny.tar.gz"),
        ""
    );
}

#[test]
fn a_read_only_home_falls_back_to_out_dir() {
    let sandbox = Sandbox::new()
        .with_archive()
        .env("SYSFORGE_CACHE_DIR", "")
        .unprivileged();
    sandbox.sh("chmod a-w home");
    assert!(
        sandbox
            .run(&from_archive())
            .ok()
            .warnings()
            .contains("SYSFORGE_CACHE_DIR")
    );
    assert_eq!(sandbox.outcome(&from_archive()), got("store", 1));
    sandbox
        .env("SYSFORGE_CACHE_DIR", "cache")
        .run(&tiny())
        .fails(&["SYSFORGE_CACHE_DIR=cache", "absolute"]);
}

#[test]
fn a_store_on_another_file_system_or_a_full_one_still_gives_the_build() {
    require_namespaces!();
    let sandbox = Sandbox::new().with_archive();
    let on_tmpfs = |dir: &str, size: &str, then: &str| {
        sandbox.sh("rm -rf out store; mkdir out store");
        let mount = format!(
            "mount -t tmpfs -o size={size} none {}; \"$0\" {then}",
            sandbox.at(dir)
        );
        sandbox
            .under(&["unshare", "-rm", "sh", "-c", &mount])
            .run(&from_archive())
    };
    let roomy = on_tmpfs("store", "10m", ">/dev/null && \"$0\"").ok();
    assert_eq!(
        (roomy.meta("obtained"), sandbox.value(&roomy)),
        ("store", 1)
    );
    let full = on_tmpfs("store", "12k", "").ok();
    assert!(
        full.warnings().contains("No space left"),
        "{}",
        full.warnings()
    );
    assert_eq!(sandbox.value(&full), 1);
    on_tmpfs("out", "24k", "").fails(&["No space left"]);
    assert_eq!(sandbox.outcome(&from_archive()), got("built", 1));
}
