//! Exact context, offsets allowed, no guessing.

use crate::archives::{describe, generate_tree};
use crate::{got, patch_to};
use testkit::{Rng, Run, Sandbox, require, script};

/// Applies `patch` to the directory `a`, and installs the result as it is.
fn apply(sandbox: &Sandbox, patch: impl AsRef<[u8]>) -> Run {
    sandbox.write("the.patch", patch);
    let recipe = script! { Library::new("data", "1").source(Directory::new("../a")).patch("../the.patch").link()?; };
    sandbox.run(&recipe)
}

fn patched(sandbox: &Sandbox, patch: impl AsRef<[u8]>, file: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/{file}",
        apply(sandbox, patch).ok().meta("root")
    ))
    .unwrap()
}

fn applies_as_b(sandbox: &Sandbox, note: &str) {
    let run = apply(sandbox, std::fs::read(sandbox.path("made.patch")).unwrap());
    assert!(run.success, "{note}: {}", run.stderr);
    assert_eq!(
        describe(sandbox, run.meta("root")),
        describe(sandbox, "b"),
        "{note}"
    );
}

#[test]
fn any_git_diff_turns_one_tree_into_the_other() {
    require!("git");
    for seed in 0..20 {
        let (sandbox, mut rng) = (Sandbox::new(), Rng(seed));
        generate_tree(&sandbox, "b", &mut rng);
        sandbox.sh("seq 40 >b/moved; seq 50 90 >b/gone; cp -a b a; cd b; git init -q; git add -A; git commit -qm a; rm gone; mv moved 'new name'; sed -i 's/^7$/x/' new*");
        generate_tree(&sandbox, "b", &mut rng);
        sandbox.sh("cd b; git add -A; git commit -qm 'b\n\n--- not a diff\n+ nor this'");
        generate_tree(&sandbox, "b", &mut rng);
        let command = rng.pick(&[
            "diff --binary -M -C HEAD~2",
            "diff --binary --no-renames -U1 HEAD~2",
            "format-patch --stdout -2",
        ]);
        sandbox.sh(&format!("cd b; git add -A; git commit -qm c; git {command} >../made.patch; rm -rf .git; find . -type d -empty -delete"));
        applies_as_b(&sandbox, &format!("seed {seed}, {command}"));
    }
}

#[test]
fn a_binary_delta_applies_to_its_own_file_only() {
    require!("git");
    let (sandbox, mut rng) = (Sandbox::new(), Rng(1));
    let mut bytes: Vec<u8> = (0..300_000).map(|_| rng.below(256) as u8).collect();
    sandbox.write("a/data.bin", &bytes);
    bytes.splice(200_000..200_010, *b"\0 some other bytes");
    sandbox
        .write("b/data.bin", &bytes)
        .sh("git diff --binary --no-index --no-prefix a b >made.patch || true");
    let patch = sandbox.read("made.patch");
    assert!(patch.contains("\ndelta "), "{patch}");
    applies_as_b(&sandbox, "delta");
    apply(&sandbox, patch.replacen("\ndelta ", "\ndelta 9", 1)).fails(&["the patch is damaged"]);
    sandbox.sh("echo >>a/data.bin");
    apply(&sandbox, patch).fails(&["data.bin is not the binary file"]);
}

#[test]
fn a_recursive_diff_creates_and_deletes_under_a_quilt_header() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p a/old b/new; seq 9 >a/old/gone; seq 5 >'b/new/a b'; seq 20 >a/kept; seq 2 21 >b/kept; echo x >a/emptied; : >b/emptied
        (printf 'Description: x\n--- a dash\nIndex: y\n=====\n'; diff -ruN a b || true) >made.patch");
    applies_as_b(&sandbox, "diff -ruN");
}

#[test]
fn git_and_plain_diffs_can_share_a_file() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir a b; echo 1 >a/x; echo 1 >a/y; echo 2 >b/x; echo 3 >b/y");
    let hunk = |name, to| format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-1\n+{to}\n");
    sandbox.write(
        "made.patch",
        format!("diff --git a/x b/x\n{}{}", hunk("x", 2), hunk("y", 3)),
    );
    applies_as_b(&sandbox, "mixed");
}

#[test]
fn a_patch_survives_editors_and_checkouts() {
    let sandbox = Sandbox::new();
    sandbox.sh("cp -r crate/tiny a");
    let (clean, expected) = (patch_to(2), sandbox.read("a/tiny.c").replace("V 1", "V 2"));
    let utf16: Vec<u8> = format!("\u{feff}{}", clean.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let blank_context = clean.replace("-3,3 +3,3 @@\n", "-2,4 +2,4 @@\n\n");
    let offset = clean.replace("-3,3 +3,3", "-40,3 +40,3");
    for variant in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.trim_end().into(),
        blank_context,
        offset,
    ] {
        assert_eq!(
            patched(&sandbox, &variant, "tiny.c"),
            expected.as_bytes(),
            "{variant:?}"
        );
    }
    assert_eq!(patched(&sandbox, utf16, "tiny.c"), expected.as_bytes());

    sandbox.sh("sed -i 's/$/\\r/' a/tiny.c");
    let of_crlf_file = clean
        .replace("V\n", "V\r\n")
        .replace("1\n", "1\r\n")
        .replace("2\n", "2\r\n")
        .replace("if\n", "if\r\n");
    for variant in [of_crlf_file, clean.replace('\n', "\r\n"), clean] {
        assert_eq!(
            patched(&sandbox, &variant, "tiny.c"),
            expected.replace('\n', "\r\n").as_bytes(),
            "{variant:?}"
        );
    }
}

#[test]
fn a_patch_that_does_not_fit_says_where_and_why() {
    let sandbox = Sandbox::new();
    sandbox.sh("cp -r crate/tiny a; ln -s /nonexistent a/door");
    let good = patch_to(2);
    let create = |name: &str| format!("--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+x\n");
    for (patch, message) in [
        (
            good.replace(" #endif", " #endif /* V */"),
            "tiny.c:5: hunk 1 does not fit",
        ),
        (
            good.replace("-#define V 1\n+#define V 2", "-#define V 0\n+#define V 1"),
            "applied already",
        ),
        (patch_to(1), "changes nothing"),
        (String::new(), "changes nothing"),
        ("<html>Sign in</html>".into(), "unified diff"),
        (good.replace("tiny.c", "other.c"), "there is no other.c"),
        (
            good.replace("a/tiny", "tiny").replace("b/tiny", "tiny"),
            "strip(0)",
        ),
        (good.replace(" #endif\n", ""), "does not have the length"),
        (
            good.clone() + "+added by hand\n",
            "does not have the length",
        ),
        (
            good.clone() + "prose\n@@ -9 +9 @@\n-a\n+b\n",
            "belongs to no file",
        ),
        (
            good.replace("-3,3", "-3,18446744073709551615"),
            "does not have the length",
        ),
        (create("tiny.h"), "creates tiny.h, which exists"),
        (create("../escape"), "outside the source tree"),
        (create("door/escape"), "outside the source tree"),
        (
            "diff --git a/tiny.h b/tiny.h\nBinary files a/tiny.h and b/tiny.h differ\n".into(),
            "--binary",
        ),
    ] {
        apply(&sandbox, patch).fails(&["the.patch", message]);
    }
    assert!(sandbox.stored("builds").is_empty());
}

#[test]
fn debians_patch_series_give_the_same_trees_as_gnu_patch() {
    let series = testkit::data("debian-sources");
    require!(series, "patch");
    let recipe = script! {
        let patches = arg("PATCHES");
        patches.lines().fold(Library::new("data", "1").source(Directory::new("../a")), Library::patch).link()?;
    };
    let mut applied = 0;
    for package in [
        "gflags",
        "google-glog",
        "snappy",
        "leveldb",
        "xxhash",
        "utf8proc",
        "jemalloc",
        "zlib",
    ] {
        let sandbox = Sandbox::new();
        let patches = sandbox.sh(&format!(
            "mkdir a; tar -xf {series}/{package}_*.orig.tar.* -C a --strip-components=1; rm -rf a/share; tar -xf {series}/{package}_*.debian.tar.*; cp -a a b
             touch series; cat debian/patches/series >series || true
             for p in $(grep -v '^#' series); do patch -s -d b -p1 -F0 --no-backup-if-mismatch <debian/patches/$p; echo $PWD/debian/patches/$p; done"
        ));
        applied += patches.lines().count();
        assert_eq!(
            describe(
                &sandbox,
                sandbox
                    .env("PATCHES", patches)
                    .run(&recipe)
                    .ok()
                    .meta("root")
            ),
            describe(&sandbox, "b"),
            "{package}"
        );
    }
    assert!(applied > 10, "only {applied} patches were found");
}

#[test]
fn a_patch_for_any_source_is_tried_on_the_users_own() {
    let sandbox = Sandbox::new();
    sandbox
        .write("crate/fix.patch", patch_to(2))
        .sh("cp -r crate/tiny fits; touch fits/new; cp -r fits other");
    sandbox.sh("sed -i 's/define V 1/define V 7/' other/tiny.c");
    let recipe = script! { tiny().patch(Patch::new("fix.patch").for_any_source()).link()?; };
    for (source, value) in [("fits", 2), ("other", 7)] {
        assert_eq!(
            sandbox
                .env("SYSFORGE_TINY_SOURCE", sandbox.path(source))
                .outcome(&recipe),
            got("built", value)
        );
    }
    // On the recipe's own source it must fit.
    sandbox.sh("cp other/tiny.c crate/tiny");
    sandbox.run(&recipe).fails(&["fix.patch"]);
}
