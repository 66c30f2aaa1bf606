//! After any changes, a build that may reuse earlier ones gives the same program as one from nothing.

use std::collections::BTreeSet;
use testkit::{Rng, Run, Sandbox, Script, require, script};

/// `tiny`, built with make, on `middle`, which is installed, on `base`, which is built with `Cc` or CMake.
fn recipe() -> Script {
    script! {
        let build: Build = if arg("CMAKE_FOR_BASE") == "1" {
            CMake::new().into()
        } else {
            Cc::new().files(["base.c"]).collect("base.h", "include").into()
        };
        let base = Library::new("base", "1").source(Directory::new("base")).build_with(build).libs(["base"]);
        let middle = Library::new("middle", "1").libs(["middle"]).require_header("middle.h").depends_on(base);
        tiny().include_paths(["config"]).depends_on(middle).link()?;
    }
}

/// Each file that a step may change, and its text, in which `N` is a digit. Every digit shows in the program.
const FILES: &[(&str, &str)] = &[
    ("crate/tiny/own.h", "#define OWN N"),
    ("crate/config/config.h", "#define CONFIG N"),
    ("crate/base/base.h", "#define BASE N\nint base(void);"),
    ("crate/base/inner.h", "#define INNER N"),
    ("middle/include/detail.h", "#define DETAIL N"),
    ("late/shared.h", "#define SHARED N"),
    ("late/below.h", "#define BELOW N"),
    ("flags.txt", "-DRESPONSE=N"),
    ("toolchain.cmake", "add_compile_definitions(TOOLCHAIN=N)"),
    (
        "bin/cc",
        "#!/bin/sh\ncase $* in *tiny.c* | *base.c*) echo \"$*\" >>\"$HOME/compiled\"; set -- -DWRAPPER=N \"$@\";; esac\nexec /usr/bin/cc \"$@\"",
    ),
];

const TINY: &str = r#"#include "own.h"
#include <config.h>
#include <middle.h>
#include <shared.h>
#include <stdio.h>
void report(void) { printf("%d %d %d %d %d %d %d %d %d", OWN, CONFIG, BASE, DETAIL, SHARED, RESPONSE, WRAPPER, FLAG, middle()); }"#;

const BASE: &str = r#"#include "inner.h"
#include <below.h>
#ifndef TOOLCHAIN
#define TOOLCHAIN 0
#endif
int base(void) { return 10000 * INNER + 1000 * BELOW + 100 * WRAPPER + 10 * TOOLCHAIN; }"#;

struct World {
    sandbox: Sandbox,
    rng: Rng,
}

impl World {
    fn new(seed: u64) -> Self {
        let sandbox = Sandbox::new();
        let variables = [
            ("MIDDLE_DIR", sandbox.at("middle")),
            ("CPATH", format!("{}:{}", sandbox.at("early"), sandbox.at("late"))),
            ("CMAKE_TOOLCHAIN_FILE", sandbox.at("toolchain.cmake")),
            ("SYSFORGE_TINY_CFLAGS", format!("-DFLAG=1 @{}", sandbox.at("flags.txt"))),
            ("SYSFORGE_REMOTE_CACHE", sandbox.at("remote")),
        ];
        let sandbox = variables.iter().fold(sandbox.clone(), |with, (name, value)| with.env(name, value));
        sandbox.write("crate/tiny/tiny.c", TINY).write("crate/base/base.c", BASE);
        sandbox.write("crate/base/CMakeLists.txt", sandbox.read("crate/tiny/CMakeLists.txt").replace("tiny", "base"));
        sandbox.write("middle/include/middle.h", "#include <base.h>\n#include \"detail.h\"\nint middle(void);");
        sandbox.write("main.c", "void report(void); int main(void) { report(); }");
        sandbox.sh("mkdir early remote; /usr/bin/cc -c main.c");
        let world = Self { sandbox, rng: Rng(seed) };
        FILES.iter().for_each(|(file, text)| world.set(file, text, 1));
        world.install_middle(1);
        world
    }

    /// Replaces the file as a package manager would, with the same size and time.
    fn set(&self, file: &str, text: &str, digit: usize) {
        let text = text.replace(" N", &format!(" {digit}")).replace("=N", &format!("={digit}"));
        self.sandbox
            .write("new", text)
            .sh(&format!("chmod +x new; touch -d @1 new; mkdir -p $(dirname {file}); mv new {file}"));
    }

    fn install_middle(&self, digit: usize) {
        let code = format!("int base(void); int middle(void) {{ return base() + {digit}; }}");
        self.sandbox.archive("middle/lib/libmiddle.a", &[&code], "");
    }

    /// Makes a random change and describes it. `None` stands for one that can change no result.
    fn change(&mut self) -> Option<String> {
        let (digit, sandbox) = (1 + self.rng.below(2), self.sandbox.clone());
        let entries = sandbox.stored("builds");
        let entry = entries.get(self.rng.below(entries.len().max(1))).map(|path| path.display().to_string());
        let command = match self.rng.below(20) {
            0..=7 => {
                let (file, text) = self.rng.pick(FILES);
                self.set(file, text, digit);
                return Some(format!("{file} has {digit}"));
            }
            8 => {
                self.install_middle(digit);
                return Some(format!("libmiddle.a has {digit}"));
            }
            9 => {
                let flags = format!("-DFLAG={digit} @{}", sandbox.at("flags.txt"));
                self.sandbox =
                    sandbox.env("SYSFORGE_TINY_CFLAGS", &flags).env("CMAKE_FOR_BASE", self.rng.pick(&["0", "0", "1"]));
                return Some(flags);
            }
            10 => self
                .rng
                .pick(&[
                    "echo '#define SHARED 7' >early/shared.h",
                    "echo '#define BELOW 7' >early/below.h",
                    "rm -f early/*",
                ])
                .to_owned(),
            11 => format!("rm -rf {}", entry?),
            12 => format!(
                "for file in {}/{}; do echo x >>$file; done",
                entry?,
                self.rng.pick(&["prefix/lib/*.a", "read.txt"])
            ),
            13 | 14 => PUSH_AND_FORGET.to_owned(),
            15 => "for file in remote/v2/tiny-*.gz; do [ ! -e $file ] || truncate -s 200 $file; done".to_owned(),
            16 => {
                sandbox.sh("rm -rf out");
                return None;
            }
            17 => {
                sandbox.sh("find crate middle early late bin flags.txt toolchain.cmake -type f -exec touch {} +");
                return None;
            }
            _ => return None,
        };
        sandbox.sh(&command);
        Some(command)
    }

    /// Runs the recipe, and then the program.
    fn program(sandbox: &Sandbox) -> (Run, String) {
        let run = sandbox.run(&recipe()).ok();
        let flags = run.rustc_flags().join(" ").replace("native=", "").replace("static=", "");
        let printed = sandbox.sh(&format!("/usr/bin/cc main.o {flags} -o program; ./program"));
        (run, printed)
    }
}

/// Moves the store's builds to the remote cache, in its documented layout.
const PUSH_AND_FORGET: &str = r#"mkdir -p remote/v2
    for entry in store/v2/builds/*; do
        id=${entry##*/}; index=remote/v2/${id%.*}.txt
        tar -czf remote/v2/$id.tar.gz -C $entry .
        [ -e $index ] || echo "key: ${id%.*}" >$index
        printf 'read set: %s\n' "$(sed 's/$/\\n/' $entry/read.txt | tr -d '\n')" >>$index
    done
    rm -r store"#;

fn compare(seed: u64, steps: usize) {
    require!("cmake");
    let mut world = World::new(seed);
    World::program(&world.sandbox);
    let (mut history, mut origins, mut programs) = (Vec::new(), Vec::new(), BTreeSet::new());
    for step in 0..steps {
        let change = world.change();
        let sandbox = &world.sandbox;
        sandbox.write("home/compiled", "");
        let (run, warm) = World::program(sandbox);
        assert!(change.is_some() || sandbox.read("home/compiled").is_empty(), "step {step} compiled: {history:#?}");
        history.extend(change);

        sandbox.sh("rm -rf cold");
        let cold = sandbox
            .env("OUT_DIR", sandbox.path("cold"))
            .env("SYSFORGE_CACHE_DIR", "off")
            .env("SYSFORGE_REMOTE_CACHE", "");
        assert_eq!(warm, World::program(&cold).1, "step {step} of seed {seed}: {history:#?}");
        origins.push(run.meta("obtained").to_owned());
        programs.insert(warm);
    }
    let counts = ["built", "store", "remote-cache"].map(|how| origins.iter().filter(|origin| *origin == how).count());
    println!("{steps} steps, {} programs; built, from the store, from the remote cache: {counts:?}", programs.len());
    assert!(!counts.contains(&0) && programs.len() > 3, "the seed does not reach every case: {counts:?}");
}

#[test]
fn a_warm_build_gives_a_cold_builds_program() {
    compare(1, 30);
}

/// `DIFFERENTIAL_SEED` chooses other steps.
#[test]
#[ignore = "scripts/test-long runs it"]
fn a_warm_build_gives_a_cold_builds_program_for_a_thousand_steps() {
    compare(std::env::var("DIFFERENTIAL_SEED").map_or(2, |seed| seed.parse().unwrap()), 1000);
}
