//! What GNU tar unpacks, sysforge unpacks, and never outside the tree.

use crate::{got, tiny};
use testkit::{Rng, Run, Sandbox, require, script};

/// Installs the archive `file` as it is.
fn unpack(sandbox: &Sandbox, file: &str) -> Run {
    let recipe = script! { Library::new("data", "1").source(Archive::new(arg("FILE"), arg("SHA"))).link()?; };
    sandbox
        .env("FILE", sandbox.path(file))
        .env("SHA", sandbox.sha256(file))
        .env("SYSFORGE_CACHE_DIR", "off")
        .run(&recipe)
}

/// Each entry's name, kind, link target, execute bit and content, by find and sha256sum.
pub fn describe(sandbox: &Sandbox, dir: &str) -> String {
    let list = "find . -path ./share -prune -o -path ./.git -prune -o";
    sandbox.sh(&format!(
        "cd '{dir}'; ({list} -printf '%p %y %l\\n'; {list} -type f -perm -100 -print; {list} -type f -exec sha256sum {{}} +) | LC_ALL=C sort | od -An -c -w200 -v | tr -d ' '"
    ))
}

/// Fills `dir` with files, directories and links that have awkward names and contents.
pub fn generate_tree(sandbox: &Sandbox, dir: &str, rng: &mut Rng) {
    let long = "long-name-".repeat(12);
    let names = [
        "a",
        "b.c",
        "with space",
        "é ü",
        "-dash",
        "q\"uote",
        "back\\slash",
        "tab\tbed",
        &long,
    ];
    let lines: [&[u8]; 8] = [
        b"alpha\n",
        b"beta\n",
        b"\n",
        b"-- x\n",
        b"++ y\n",
        b"dos\r\n",
        b"caf\xe9\n",
        b"@@ -1 +1 @@\n",
    ];
    for _ in 0..12 {
        let path: Vec<&str> = (0..=rng.below(3)).map(|_| rng.pick(&names)).collect();
        let path = sandbox.path(&format!("{dir}/{}", path.join("/")));
        if path.ancestors().any(|part| part.is_symlink())
            || std::fs::create_dir_all(path.parent().unwrap()).is_err()
            || path.is_dir()
        {
            continue;
        }
        let _ = std::fs::remove_file(&path);
        let mut content: Vec<u8> = (0..rng.below(30))
            .flat_map(|_| rng.pick(&lines))
            .copied()
            .collect();
        match rng.below(8) {
            0 => std::os::unix::fs::symlink(rng.pick(&names), &path).unwrap(),
            kind => {
                content.extend([&b""[..], b"", b"no newline", b"\0binary"][kind % 4]);
                std::fs::write(&path, content).unwrap();
                std::fs::set_permissions(
                    &path,
                    std::os::unix::fs::PermissionsExt::from_mode(rng.pick(&[0o644, 0o755])),
                )
                .unwrap();
            }
        }
    }
}

#[test]
fn any_tree_survives_as_it_does_with_gnu_tar() {
    for seed in 0..12 {
        let (sandbox, mut rng) = (Sandbox::new(), Rng(seed));
        generate_tree(&sandbox, "top", &mut rng);
        let (format, members) = (
            rng.pick(&["gnu", "pax", "oldgnu"]),
            rng.pick(&["top", "./top", "-C top ."]),
        );
        sandbox.sh(&format!(
            "echo x >top/one; ln top/one top/hard; mkdir top/empty gnu; truncate -s 100k top/sparse; chmod 444 top/one
             tar -czf a.tgz --format={format} {} {members}; tar -xf a.tgz -C gnu; test -d gnu/top || (mv gnu top2; mkdir gnu; mv top2 gnu/top)",
            if format == "pax" { "" } else { "--sparse" }
        ));
        assert_eq!(
            describe(&sandbox, unpack(&sandbox, "a.tgz").ok().meta("root")),
            describe(&sandbox, "gnu/top"),
            "seed {seed}"
        );
    }
}

#[test]
fn every_format_is_told_by_content() {
    require!("xz", "bzip2", "zstd", "zip", "git");
    let sandbox = Sandbox::new();
    sandbox.sh("cd crate; chmod +x tiny/tiny.c; ln -s tiny.h tiny/link; tar -cf ../plain tiny; zip -qry ../zip.zip tiny; cd ..; mv zip.zip zip.tar.gz
        for z in gzip xz bzip2 zstd; do (head -c 3000 plain | $z; tail -c +3001 plain | $z) >$z.zip; done
        cp -a crate/tiny repo; cd repo; git init -q; git add .; git commit -qm x; git archive --prefix=x/ -o ../git.tgz HEAD");
    let expected = describe(&sandbox, "crate/tiny");
    for file in [
        "plain",
        "zip.tar.gz",
        "gzip.zip",
        "xz.zip",
        "bzip2.zip",
        "zstd.zip",
        "git.tgz",
    ] {
        sandbox.sh("rm -rf out");
        assert_eq!(
            describe(
                &sandbox,
                unpack(&sandbox.with_only(&[]), file).ok().meta("root")
            ),
            expected,
            "{file}"
        );
    }
}

#[test]
fn what_is_no_archive_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.sh(": >empty; yes '<html>' | head -500 >page; head -c 300000 /dev/urandom >r; tar -cz r | head -c 200000 >cut; head -c 1024 /dev/zero >zeros");
    unpack(&sandbox, "empty").fails(&["the file is empty"]);
    unpack(&sandbox, "zeros").fails(&["holds no files"]);
    unpack(&sandbox, "page").fails(&["not a tar or zip archive"]);
    unpack(&sandbox, "cut").fails(&["damaged"]);
}

#[test]
fn nothing_lands_outside_the_tree() {
    let sandbox = Sandbox::new();
    let outside = sandbox.at("home");
    sandbox.sh(&format!(
        "echo secret >home/secret; echo evil >f; ln -s {outside} door; ln f g; ln -s {outside}/secret trap
         tar -cPf up --transform 's|^f|../../../../../../home/f|' f
         tar -cPf absolute --transform 's|^f|{outside}/f|' f
         tar -cf through door; tar -rf through --transform 's|^f|door/f|' f
         tar -cPf hard --transform 's|^f$|door/secret|RSh' door f g
         tar -cf replace trap; tar -rf replace --transform 's|^f|trap|' f"
    ));
    for file in ["up", "absolute", "through", "hard"] {
        unpack(&sandbox, file).fails(&["outside the tree"]);
    }
    unpack(&sandbox, "replace").ok();
    assert_eq!(sandbox.sh("ls home; cat home/secret"), "secret\nsecret");
}

#[test]
fn bombs_are_refused_under_a_memory_cap() {
    require!("python3");
    let sandbox = Sandbox::new().under(&["prlimit", "--data=50000000"]);
    sandbox.sh("truncate -s 40G huge; tar -cSf bomb huge; rm huge; mkdir many; (cd many; seq 200 | xargs touch); tar -czf crowd many
        python3 -c \"import tarfile; t = tarfile.open('name', 'w:gz', compresslevel=1, format=tarfile.GNU_FORMAT); t.addfile(tarfile.TarInfo('x' * 90_000_000)); t.close()\"");
    unpack(&sandbox, "bomb").fails(&["SYSFORGE_MAX_UNPACKED"]);
    unpack(&sandbox.env("SYSFORGE_MAX_ENTRIES", "100"), "crowd").fails(&["more than 100 entries"]);
    unpack(&sandbox, "name").fails(&["implausibly large"]);
}

#[test]
fn an_archive_keeps_its_times_and_a_copied_tree_gets_one() {
    let sandbox = Sandbox::new();
    sandbox.sh("touch -d @1000000000 crate/tiny/tiny.c; touch -d @1100000000 crate/tiny/tiny.h");
    let recipe = script! {
        let source: Source = if arg("SHA").is_empty() { Directory::new("tiny").into() } else { archive().into() };
        let stat = Script::new().run(["sh", "-c", "stat -c %Y tiny.c tiny.h | uniq >{prefix}/times"]);
        metadata("times", Library::new("t", "1").source(source).build_with(stat).resolve()?.read("times")?.replace('\n', " "))?;
    };
    assert_eq!(
        sandbox
            .run(&recipe)
            .ok()
            .meta("times")
            .split_whitespace()
            .count(),
        1
    );
    assert_eq!(
        sandbox.with_archive().run(&recipe).ok().meta("times"),
        "1000000000 1100000000 "
    );
}

#[test]
fn a_read_only_source_builds_twice_without_root() {
    let sandbox = Sandbox::new()
        .env("SYSFORGE_CACHE_DIR", "off")
        .unprivileged();
    sandbox.sh("chmod -R a-w crate");
    assert_eq!(sandbox.outcome(&tiny()), got("built", 1));
    assert_eq!(
        sandbox.env("CFLAGS", "-DV=2").outcome(&tiny()),
        got("built", 2)
    );
    sandbox.sh("chmod -R u+w crate");
}
