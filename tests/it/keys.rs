//! Whatever changes the result changes the key, and nothing else does.

use crate::{from_archive, got, patch_to, tiny};
use std::collections::HashSet;
use testkit::{Rng, Sandbox, require, script};

#[test]
fn each_change_changes_what_the_program_prints() {
    let sandbox = Sandbox::new();
    let recipe = script! {
        let make = if arg("DEFINES").is_empty() { Make::new() } else { Make::new().var("DEFINES", arg("DEFINES")) };
        arg("PATCHES").split_whitespace().fold(tiny().build_with(make), Library::patch).link()?;
    };
    assert_eq!(
        sandbox.env("CFLAGS", "-DV=2").outcome(&recipe),
        got("built", 2)
    );
    assert_eq!(
        sandbox.env("CFLAGS", "-DV=3").outcome(&recipe),
        got("built", 3)
    );
    assert_eq!(
        sandbox.env("DEFINES", "-DV=4").outcome(&recipe),
        got("built", 4)
    );
    assert_eq!(sandbox.outcome(&recipe), got("built", 1));
    for value in [5, 6] {
        sandbox
            .write("crate/p.patch", patch_to(value))
            .sh("touch -d @1 crate/p.patch");
        assert_eq!(
            sandbox.env("PATCHES", "p.patch").outcome(&recipe),
            got("built", value)
        );
    }
    assert_eq!(sandbox.outcome(&recipe), got("store", 1));
    for value in [7, 8] {
        sandbox.sh(&format!(
            "sed -i 's/define V ./define V {value}/' crate/tiny/tiny.c; touch -d @1 crate/tiny/*"
        ));
        assert_eq!(sandbox.outcome(&recipe), got("built", value));
        assert_eq!(
            sandbox.with_archive().outcome(&from_archive()),
            got("built", value)
        );
    }
}

#[test]
fn overlays_and_files_behind_outward_links_count() {
    let sandbox = Sandbox::new();
    let recipe = script! { tiny().source(Directory::new("tiny").overlay("extra", ".").overlay("own.h", "tiny.h")).link()?; };
    sandbox.write(
        "crate/extra/tiny.c",
        "#include \"tiny.h\"\n#include \"linked.h\"\nint tiny_value(void) { return A + B; }",
    );
    sandbox
        .write("crate/own.h", "#define A 10")
        .write("crate/outside.h", "#define B 1")
        .sh("ln -s ../outside.h crate/tiny/linked.h");
    assert_eq!(sandbox.outcome(&recipe), got("built", 11));
    assert_eq!(
        sandbox
            .write("crate/own.h", "#define A 20")
            .outcome(&recipe),
        got("built", 21)
    );
    assert_eq!(
        sandbox
            .write("crate/outside.h", "#define B 2")
            .outcome(&recipe),
        got("built", 22)
    );
}

#[test]
fn a_key_follows_its_inputs_and_nothing_else() {
    require!("clang");
    let sandbox = Sandbox::new();
    sandbox.sh("cp -r crate 'moved (é)'; ln -s crate link; mkdir empty");
    let recipe = script! {
        let build = Script::new().run(["touch", "{prefix}/made", &format!("x{}", arg("ARGUMENT"))]).env("E", arg("BUILD_ENV"));
        let library = Library::new("k", format!("1{}", arg("VERSION"))).source(Directory::new("tiny"));
        metadata("obtained", library.key_input("page", arg("INPUT")).build_with(build).resolve()?.obtained().to_string())?;
    };
    let relevant = [
        ("ARGUMENT", "a"),
        ("BUILD_ENV", "b"),
        ("VERSION", ".1"),
        ("INPUT", "4096"),
        ("CFLAGS", "-DX"),
        ("CPPFLAGS", "-DY"),
        ("CXXFLAGS", "-DZ"),
        ("LDFLAGS", "-s"),
        ("CC", "clang"),
        ("CPATH", "/a"),
        ("LIBRARY_PATH", "/b"),
        ("CMAKE_PREFIX_PATH", "/usr/local"),
        ("PKG_CONFIG_PATH", "/usr/share"),
        ("NIX_CFLAGS_COMPILE", "-e"),
        ("NIX_LDFLAGS", "-f"),
        ("SOURCE_DATE_EPOCH", "5"),
        ("SYSFORGE_KEEP_ENV", "NUM_JOBS_X"),
        ("SYSFORGE_OPT_LEVEL", "3"),
        ("SYSFORGE_DEBUG", "1"),
        ("SYSFORGE_STRIP", "1"),
        ("SYSFORGE_K_SANITIZE", "undefined"),
        ("SYSFORGE_HIDDEN_VISIBILITY", "1"),
        ("SYSFORGE_STATIC_RUNTIME", "1"),
        ("CRAY_CPU_TARGET", "x"),
    ];
    let (moved, linked, path) = (
        sandbox.at("moved (é)"),
        sandbox.at("empty/../link"),
        format!("{}:/usr/bin:/bin", sandbox.at("empty")),
    );
    let irrelevant = [
        ("CARGO_MANIFEST_DIR", moved.as_str()),
        ("CARGO_MANIFEST_DIR", &linked),
        ("PATH", &path),
        ("OUT_DIR", &sandbox.at("out2")),
        ("NUM_JOBS", "7"),
        ("SYSFORGE_JOBS", "1"),
        ("OPT_LEVEL", "3"),
        ("DEBUG", "false"),
        ("PROFILE", "release"),
        ("SYSFORGE_LAUNCHER", "env"),
        ("LD_LIBRARY_PATH", "/g"),
        ("ACLOCAL_PATH", "/nonexistent"),
        ("MAKEFLAGS", "s"),
        ("CARGO_ENCODED_RUSTFLAGS", "-Cforce-frame-pointers"),
        ("HOME", "/h"),
    ];
    let (mut rng, mut seen) = (Rng(1), HashSet::new());
    let singles = (0..relevant.len()).map(|bit| 1 << bit);
    for mask in [0]
        .into_iter()
        .chain(singles)
        .chain((0..10).map(|seed| Rng(seed).below(1 << relevant.len())))
    {
        let chosen = relevant
            .iter()
            .enumerate()
            .filter(|(bit, _)| mask >> bit & 1 == 1);
        let with = chosen.fold(
            sandbox.env("NUM_JOBS_X", "1"),
            |with, (_, (name, value))| with.env(name, value),
        );
        assert_eq!(
            with.run(&recipe).ok().meta("obtained") == "built",
            seen.insert(mask),
            "{mask:b}"
        );
        let noise = [
            rng.pick(&irrelevant),
            rng.pick(&irrelevant),
            rng.pick(&irrelevant),
        ];
        let noisy = noise
            .iter()
            .fold(with, |with, (name, value)| with.env(name, value));
        assert_eq!(
            noisy.run(&recipe).ok().meta("obtained"),
            "store",
            "{noise:?}"
        );
    }
}

#[test]
fn the_same_flags_on_another_cpu_are_another_build() {
    let sandbox = Sandbox::new().env("CFLAGS", "-march=native");
    for value in [2, 3] {
        // A node's compiler differs only in what it predefines.
        sandbox.tool("cc", &format!("exec /usr/bin/cc -DV={value} \"$@\""));
        assert_eq!(sandbox.outcome(&tiny()), got("built", value));
    }
}

#[test]
fn a_hit_starts_no_build_tool_and_watches_nothing_of_its_own() {
    let sandbox = Sandbox::new().with_archive();
    sandbox.run(&from_archive()).ok();
    sandbox.spy("make").sh("rm -r out origin/*");
    let run = sandbox.run(&from_archive()).ok();
    assert_eq!(
        (sandbox.value(&run), sandbox.read("make.calls")),
        (1, String::new())
    );
    assert!(
        run.directives("rerun-if-changed")
            .iter()
            .all(|path| !path.starts_with(&sandbox.at("")))
    );
    assert_eq!(
        sandbox
            .env("SYSFORGE_REBUILD", "other, TINY")
            .outcome(&from_archive()),
        got("built", 1)
    );
    // It builds, and installs.
    assert_eq!(
        (
            sandbox.read("make.calls").lines().count(),
            sandbox.stored("builds").len()
        ),
        (2, 1)
    );
}

#[test]
fn the_least_recently_used_entries_go_first() {
    let sandbox = Sandbox::new();
    let with = |value: i32| sandbox.env("CFLAGS", format!("-DV={value}"));
    for value in [1, 2, 1] {
        with(value).run(&tiny()).ok();
    }
    let bytes: u64 = sandbox
        .sh("cat store/v3/builds/*/manifest.txt | sed -n 's/^bytes: //p' | head -1")
        .parse()
        .unwrap();
    let oversized = sandbox
        .write("big.h", "char big[1000000] = {1};")
        .env("CFLAGS", format!("-include {}", sandbox.at("big.h")));
    oversized
        .env("SYSFORGE_CACHE_SIZE", (bytes * 5 / 2).to_string())
        .run(&tiny())
        .ok();
    // It pushes nothing out, and stays until the next build, since others may be waiting for it.
    assert_eq!(sandbox.stored("builds").len(), 3);
    with(3)
        .env("SYSFORGE_CACHE_SIZE", (bytes * 5 / 2).to_string())
        .run(&tiny())
        .ok();
    assert_eq!(sandbox.stored("builds").len(), 2);
    assert_eq!(
        [1, 3, 2].map(|value| with(value).run(&tiny()).ok().meta("obtained").to_owned()),
        ["store", "store", "built"]
    );
}

#[test]
fn wrappers_of_one_name_and_a_recipes_native_flag_count() {
    let sandbox = Sandbox::new();
    sandbox.sh("sed -i '1i #include <v.h>' crate/tiny/tiny.c");
    let recipe =
        script! { tiny().build_with(Make::new().var("DEFINES", "-march=native")).link()?; };
    for (mpi, cpu) in [(10, 1), (20, 1), (20, 2)] {
        sandbox.write(&format!("mpi{mpi}/v.h"), format!("#define V {mpi} + CPU"));
        sandbox.tool(
            "cc",
            &format!(
                "case $* in *=native*) set -- -DCPU={cpu} \"$@\";; esac; exec /usr/bin/cc -I{} \"$@\"",
                sandbox.at(&format!("mpi{mpi}"))
            ),
        );
        assert_eq!(sandbox.outcome(&recipe), got("built", mpi + cpu));
    }
}

#[test]
fn a_projects_own_native_flag_ties_its_build_to_the_processor() {
    let sandbox = Sandbox::new();
    sandbox.sh("sed -i '1i override CC += -march=native' crate/tiny/Makefile");
    // The compiler is the same file on every node.
    let processor = sandbox.at("processor");
    sandbox.tool(
        "cc",
        &format!("case $* in *=native*) set -- -DV=$(cat '{processor}') \"$@\";; esac; exec /usr/bin/cc \"$@\""),
    );
    for (value, how) in [(2, "built"), (3, "built"), (2, "store")] {
        sandbox.write("processor", value.to_string());
        assert_eq!(sandbox.outcome(&tiny()), got(how, value));
    }
}
