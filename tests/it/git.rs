//! Git sources, from local repositories and a real server.

use crate::{got, tiny};
use std::net::TcpListener;
use testkit::{Daemon, Sandbox, Script, require, script};

fn from_git() -> Script {
    script! {
        let git = Git::new(arg("URL"), arg("COMMIT"));
        tiny().source(if arg("TAG").is_empty() { git } else { git.tag(arg("TAG")) }).link()?;
    }
}

/// Repositories `origin/main` and `origin/sub`. The returned commit is not a tip, and its
/// submodule makes `tiny` return 5.
fn repositories(sandbox: &Sandbox) -> String {
    sandbox.sh("cd origin; git init -q sub; cp -r ../crate/tiny main
        cd sub; echo '#define V 5' >v.h; git add .; git commit -qm pinned
        cd ../main; git init -q; sed -i '1i #include \"third party/v.h\"' tiny.c
        git -c protocol.file.allow=always submodule -q add ../sub 'third party'; git add .; git commit -qm pinned; git tag -am x v1
        git rev-parse HEAD; git rm -q tiny.c; git commit -qm later; git tag v2; git update-server-info
        cd ../sub; echo '#define V 6' >v.h; git commit -qam later; git update-server-info")
}

#[test]
fn a_password_reaches_the_server_and_not_gits_arguments() {
    require!("git", "nginx", "openssl");
    let sandbox = Sandbox::new();
    let commit = repositories(&sandbox);
    sandbox
        .spy("git")
        .sh("echo \"me:$(openssl passwd -apr1 'se/cret $x')\" >users");
    let nginx = Daemon::nginx(
        &sandbox,
        "",
        &format!(
            "auth_basic x; auth_basic_user_file {};",
            sandbox.at("users")
        ),
    );
    sandbox.sh("cd origin; ln -s main/.git main.git; mv sub sub-tree; ln -s sub-tree/.git sub");
    let url = format!("http://me:se%2Fcret%20$x@127.0.0.1:{}/main.git", nginx.port);
    let with = sandbox.env("SYSFORGE_TINY_SOURCE", format!("git+{url}#{commit}"));
    assert_eq!(with.outcome(&tiny()), got("built", 5));
    let calls = sandbox.read("git.calls");
    assert!(
        calls.contains("main.git") && !calls.contains("cret"),
        "{calls}"
    );
}

#[test]
fn a_commit_and_its_submodules_are_cached_verified_and_usable_offline() {
    require!("git");
    let sandbox = Sandbox::new();
    let commit = repositories(&sandbox);
    let with = sandbox
        .env("URL", format!("file://{}", sandbox.at("origin/main")))
        .env("COMMIT", commit.to_uppercase());
    sandbox.spy("git");
    assert_eq!(with.outcome(&from_git()), got("built", 5));
    assert!(
        sandbox
            .read("git.calls")
            .lines()
            .filter(|call| call.contains(" fetch "))
            .all(|call| call.contains("--depth=1"))
    );

    // A pack of another commit under this one's name is noticed.
    sandbox.sh(&format!(
        "cd store/v1/downloads; cp $(ls | grep -v {commit}) git-{commit}.pack"
    ));
    let again = with.env("SYSFORGE_REBUILD", "tiny");
    assert_eq!(again.outcome(&from_git()), got("built", 5));
    sandbox.sh("rm -rf origin/*");
    assert_eq!(
        again.env("SYSFORGE_OFFLINE", "1").outcome(&from_git()),
        got("built", 5)
    );
}

#[test]
fn a_server_without_shallow_fetches_gets_a_full_one() {
    require!("git", "nginx");
    let sandbox = Sandbox::new();
    let commit = repositories(&sandbox);
    // Plain files: git's "dumb" protocol.
    sandbox.sh("cd origin; for r in main sub; do mv $r/.git $r.git; rm -rf $r; mv $r.git $r; done");
    let nginx = Daemon::nginx(&sandbox, "", "");
    let source = |commit: &str| {
        sandbox.env(
            "SYSFORGE_TINY_SOURCE",
            format!("git+http://127.0.0.1:{}/main#{commit}", nginx.port),
        )
    };
    assert_eq!(source(&commit).outcome(&tiny()), got("built", 5));
    source(&"1".repeat(40))
        .run(&tiny())
        .fails(&["has no such commit"]);
}

#[test]
fn a_tag_must_name_the_commit_and_a_url_is_no_option() {
    require!("git");
    let sandbox = Sandbox::new();
    let with = sandbox
        .env("COMMIT", repositories(&sandbox))
        .env("URL", sandbox.path("origin/main"));
    with.env("TAG", "v2")
        .run(&from_git())
        .fails(&["refs/tags/v2 is at", "not at the pinned commit"]);
    with.env("COMMIT", "v1")
        .run(&from_git())
        .fails(&["40 or 64 hex digits"]);
    for url in [
        format!("--upload-pack=touch {}", sandbox.at("ran")),
        format!("ext::sh -c touch% {}", sandbox.at("ran")),
    ] {
        sandbox
            .env(
                "SYSFORGE_TINY_SOURCE",
                format!("git+{url}#{}", "1".repeat(40)),
            )
            .run(&tiny())
            .fails(&["not a repository's URL"]);
    }
    assert!(!sandbox.path("ran").exists());
    assert_eq!(with.env("TAG", "v1").outcome(&from_git()), got("built", 5));
}

#[test]
fn a_git_hooks_repository_and_the_users_settings_play_no_part() {
    require!("git");
    let sandbox = Sandbox::new();
    let with = sandbox
        .env("COMMIT", repositories(&sandbox))
        .env("URL", sandbox.path("origin/main"));
    sandbox
        .write("home/.gitconfig", "[core]\nautocrlf = true\n")
        .sh("git init -q user; cp -a user before");
    let hook = with
        .env("GIT_DIR", sandbox.path("user/.git"))
        .env("GIT_INDEX_FILE", sandbox.path("user/.git/index"))
        .env("GIT_WORK_TREE", sandbox.path("user"));
    assert_eq!(hook.outcome(&from_git()), got("built", 5));
    assert_eq!(sandbox.sh("diff -r before user"), "");
}

#[test]
fn an_empty_submodule_is_initialised() {
    require!("git");
    let sandbox = Sandbox::new();
    sandbox.sh("cd crate/tiny; git init -q; git add .; git commit -qm x; cd ../..; git init -q up; cd up
        git -c protocol.file.allow=always submodule -q add ../crate/tiny vendor/tiny; git commit -qm x; cd ..; git clone -q up clone");
    let clone = sandbox.env("CARGO_MANIFEST_DIR", sandbox.path("clone"));
    clone
        .run(&script! { tiny().source(Directory::new("vendor/tiny")).link()?; })
        .fails(&["missing or empty"]);
    assert_eq!(
        clone.outcome(&script! { tiny().source(Directory::submodule("vendor/tiny")).link()?; }),
        got("built", 1)
    );
}

#[test]
fn a_silent_git_server_times_out() {
    require!("git");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!(
        "git+git://{}/main#{}",
        silent.local_addr().unwrap(),
        "1".repeat(40)
    );
    let sandbox = Sandbox::new()
        .env("SYSFORGE_TIMEOUT", "1")
        .env("SYSFORGE_RETRIES", "0");
    sandbox
        .env("SYSFORGE_TINY_SOURCE", source)
        .run(&tiny())
        .fails(&["no answer for 1 s", "SYSFORGE_TIMEOUT"]);
}

#[test]
fn a_submodule_that_is_not_to_be_updated_is_left_empty() {
    require!("git");
    let sandbox = Sandbox::new();
    let commit = sandbox.sh("cd crate/tiny; git init -q; git add .
        printf '[submodule \"a.b\"]\npath = private\nurl = ../no-access\nupdate = none\n' >.gitmodules; git add .gitmodules
        git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,private; git commit -qm x; git rev-parse HEAD");
    assert_eq!(
        sandbox
            .env("URL", sandbox.path("crate/tiny"))
            .env("COMMIT", commit)
            .outcome(&from_git()),
        got("built", 1)
    );
}

#[test]
fn lfs_pointers_are_named_and_never_installed() {
    require!("git");
    let sandbox = Sandbox::new();
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "1".repeat(64)
    );
    sandbox.sh("git init -q crate/tiny");
    let with_pointer = |file: &str| {
        sandbox.write(&format!("crate/tiny/{file}"), &pointer);
        let commit = sandbox.sh("cd crate/tiny; git add .; git commit -qm x; git rev-parse HEAD");
        sandbox
            .env("URL", sandbox.path("crate/tiny"))
            .env("COMMIT", commit)
            .run(&from_git())
    };
    assert!(
        with_pointer("logo.png")
            .ok()
            .warnings()
            .contains("Git LFS pointers in place of logo.png")
    );
    with_pointer("tiny.pc.in").fails(&[
        "installs Git LFS pointers in place of lib/pkgconfig/tiny.pc",
        "git lfs pull",
    ]);
    with_pointer("tiny.c").fails(&["error:", "Git LFS pointers"]);
}
