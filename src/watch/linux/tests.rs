//! Tests of the watcher against the running kernel.
//!
//! They need only a shell, so `scripts/check-kernels` can run them in virtual machines.

use super::*;
use crate::host::fs::{self, Scratch};
use crate::host::paths;
use crate::watch::{Accident, Question};

/// A workspace, and beside it a directory `outside` with a file `present`.
struct Site {
    top: String,
    watcher: Watcher,
    _scratch: Scratch,
}

impl Site {
    fn new() -> Self {
        let scratch = Scratch::new(&std::env::temp_dir()).unwrap();
        let top = paths::resolved(scratch.path());
        fs::create_dir(&top.join("work")).unwrap();
        fs::write(&top.join("outside/present"), "text").unwrap();
        let rules = Rules {
            workspace: top.join("work"),
            protected: vec![top.clone()],
            ..Rules::default()
        };
        let watcher = Watcher::new(rules).unwrap_or_else(|| panic!("{:?}", obstacle()));
        Self {
            top: paths::text(&top),
            watcher,
            _scratch: scratch,
        }
    }

    /// Runs `script` under watch in the workspace. `$O` is the directory `outside`.
    fn sh(&self, script: &str) -> ExitStatus {
        let mut shell = crate::host::program::bare("/bin/sh");
        shell
            .args(["-ec", script])
            .env("PATH", "/usr/bin:/bin")
            .current_dir(format!("{}/work", self.top));
        self.watcher
            .run(shell.env("O", format!("{}/outside", self.top)))
            .unwrap()
    }

    fn outside(&self, name: &str) -> String {
        format!("{}/outside{name}", self.top)
    }
}

#[test]
fn every_way_out_of_the_workspace_is_seen() {
    let site = Site::new();
    let script = "cat $O/present; test ! -e ../outside/absent; ln -s $O way; ! cat way/linked
        ls $O; echo own >own
        exec 5<$O; test ! -e /proc/self/fd/5/held; cd $O; test ! -e relative";
    assert!(site.sh(script).success());
    let observed = site.watcher.finish();
    for (question, name) in [
        (Question::Content, "/present"),
        (Question::Kind, "/absent"),
        (Question::Content, "/linked"),
        (Question::Listing, ""),
        (Question::Kind, "/held"),
        (Question::Kind, "/relative"),
    ] {
        assert!(
            observed.questions.contains(&(question, site.outside(name))),
            "{name}: {observed:#?}"
        );
    }
    assert!(
        observed
            .questions
            .iter()
            .all(|(_, path)| !path.contains("/work")),
        "{observed:#?}"
    );
    assert_eq!((observed.accident, observed.blindness), (None, None));
}

#[test]
fn nothing_outside_is_changed() {
    let site = Site::new();
    for script in [
        "echo x >$O/new",
        "echo x >>$O/present",
        "rm $O/present",
        "mv $O/present here",
        "echo x >own; mv own $O/present",
        "mkdir $O/new",
        "chmod 0 $O/present",
        "touch $O/present",
        "ln -s own $O/new",
        "ln -s $O/new dangling; echo x >dangling",
        "echo x >../outside/new",
    ] {
        assert!(!site.sh(script).success(), "{script}");
    }
    assert!(
        site.sh("mkdir -p $O; rm -f $O/absent; echo x >/dev/null; echo x >/dev/stderr")
            .success()
    );
    assert_eq!(fs::list(site.outside("").as_ref()).unwrap().len(), 1);
    assert_eq!(
        fs::read_text(site.outside("/present").as_ref()).unwrap(),
        "text"
    );
    assert_eq!(
        site.watcher.refusals(),
        ["/new", "/present"].map(|name| Refusal::Write {
            path: site.outside(name)
        })
    );
}

#[test]
fn a_builds_temporary_files_do_not_count_and_are_removed() {
    let site = Site::new();
    let dir = format!("/tmp/{}", fs::random_name());
    assert!(
        site.sh(&format!(
            "test ! -e {dir}; mkdir {dir}; echo x >{dir}/file; cat {dir}/file"
        ))
        .success()
    );
    let observed = site.watcher.finish();
    assert!(
        observed.accident.is_none()
            && observed
                .questions
                .iter()
                .all(|(_, path)| !path.starts_with(&dir))
    );
    drop(site);
    assert!(!Path::new(&dir).exists());
}

#[test]
fn only_a_signal_from_outside_is_an_accident() {
    let site = Site::new();
    assert!(
        site.sh("sleep 100 & kill $!; sleep 100 & kill -9 $!; wait; yes | head -n 1; sleep 100 &")
            .success()
    );
    assert!(site.sh("sh -c 'kill -SEGV $$' || true").success());
    assert_eq!(site.watcher.finish().accident, None);

    for signal in [libc::SIGKILL, libc::SIGTERM] {
        let site = Site::new();
        std::thread::scope(|scope| {
            scope.spawn(|| site.sh("sleep 100 & echo $! >id; mv id victim; wait"));
            let victim = loop {
                match fs::read_text(format!("{}/work/victim", site.top).as_ref()) {
                    Ok(id) => break Thread(id.trim().parse().unwrap()),
                    Err(_) => std::thread::yield_now(),
                }
            };
            victim.signal(signal);
        });
        let accident = site.watcher.finish().accident;
        assert!(matches!(accident, Some(Accident::Killed { signal: seen, .. }) if seen == signal));
    }
}

#[test]
fn a_signal_makes_no_lookup_fail() {
    let script = "trap : USR1; while kill -USR1 $$; do :; done & n=0
        while [ $n -lt 2000 ]; do test -e $O/present; n=$((n + 1)); done";
    assert!(Site::new().sh(script).success());
}

#[test]
fn a_stopped_process_stays_stopped_until_it_is_continued() {
    let script = "sh -c 'kill -STOP $$; echo x >done' & sleep 1; test ! -e done
        until [ -e done ]; do kill -CONT $! || true; done";
    assert!(Site::new().sh(script).success());
}

#[test]
fn a_missing_program_is_an_error() {
    let error = Site::new()
        .watcher
        .run(&mut crate::host::program::bare("/nonexistent/program"))
        .unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
}
