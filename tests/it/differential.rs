//! After any changes, a build that may reuse earlier ones gives the same program as one from
//! nothing.

use std::collections::BTreeSet;
use testkit::{Rng, Run, Sandbox, Script, require, script};

/// `tiny`, built with make, on `middle`, which is installed, on `base`, which is built with `Cc` or
/// CMake.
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

/// Each file that a step may change, and its text, in which `N` is a digit. Every digit shows in
/// the program.
const FILES: &[(&str, &str)] = &[
    ("crate/tiny/own.h", "#define OWN N"),
    ("crate/config/config.h", "#define CONFIG N"),
    ("crate/base/base.h", "#define BASE N\nint base(void);"),
    ("crate/base/inner.h", "#define INNER N"),
    ("middle/include/detail.h", "#define DETAIL N"),
    ("late/shared.h", "#define SHARED N"),
    ("late/below.h", "#define BELOW N"),
    ("site.mk", "DEFINES += -DINCLUDED=N"),
    ("setting.txt", "READ=N"),
    ("sdk-1/value", "-DLINKED=N"),
    ("sdk-2/value", "-DLINKED=N"),
    ("tools-1/generate", "#!/bin/sh\necho -DGENERATED=N"),
    ("tools-2/generate", "#!/bin/sh\necho -DGENERATED=N"),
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
#if __has_include(<optional.h>)
#define OPTIONAL 1
#else
#define OPTIONAL 0
#endif
void report(void) {
    printf("%d %d %d %d %d %d %d %d %d", OWN, CONFIG, BASE, DETAIL, SHARED, RESPONSE, WRAPPER, FLAG, middle());
    printf(" %d %d %d %d %d", INCLUDED, LINKED, GENERATED, OPTIONAL, HAS_LIBRARY);
}"#;

/// What `tiny`'s Makefile learns from outside, where `@` is the sandbox.
const MAKE_LINES: &str = "DEFINES := $(shell cat @sdk/value) $(shell generate)
DEFINES += -DHAS_LIBRARY=$(shell /usr/bin/cc -shared -L@libs -loptional -o probe.so 2>/dev/null && echo 1 || echo 0)
include @site.mk";

/// The same for `base`'s CMakeLists.txt.
const CMAKE_LINES: &str = "file(READ @setting.txt SETTING)
find_library(OPTIONAL optional PATHS @libs)
if(OPTIONAL)
    set(SETTING READ=7)
endif()
target_compile_definitions(base PRIVATE ${SETTING})";

const BASE: &str = r#"#include "inner.h"
#include <below.h>
#ifndef TOOLCHAIN
#define TOOLCHAIN 0
#define READ 0
#endif
int base(void) { return 100000 * READ + 10000 * INNER + 1000 * BELOW + 100 * WRAPPER + 10 * TOOLCHAIN; }"#;

struct World {
    sandbox: Sandbox,
    rng: Rng,
}

impl World {
    fn new(seed: u64) -> Self {
        let sandbox = Sandbox::new();
        let variables = [
            ("MIDDLE_DIR", sandbox.at("middle")),
            (
                "CPATH",
                format!("{}:{}", sandbox.at("early"), sandbox.at("late")),
            ),
            ("CMAKE_TOOLCHAIN_FILE", sandbox.at("toolchain.cmake")),
            (
                "SYSFORGE_TINY_CFLAGS",
                format!("-DFLAG=1 @{}", sandbox.at("flags.txt")),
            ),
            ("SYSFORGE_REMOTE_CACHE", sandbox.at("remote")),
            ("PATH", Self::path_with(&sandbox, 1)),
        ];
        let sandbox = variables
            .iter()
            .fold(sandbox.clone(), |with, (name, value)| with.env(name, value));
        sandbox
            .write("crate/tiny/tiny.c", TINY)
            .write("crate/base/base.c", BASE);
        let here = |lines: &str| lines.replace('@', &sandbox.at(""));
        let project = sandbox
            .read("crate/tiny/CMakeLists.txt")
            .replace("tiny", "base");
        sandbox.write(
            "crate/base/CMakeLists.txt",
            format!("{project}\n{}", here(CMAKE_LINES)),
        );
        sandbox.write(
            "crate/tiny/Makefile",
            format!(
                "{}\n{}",
                here(MAKE_LINES),
                sandbox.read("crate/tiny/Makefile")
            ),
        );
        sandbox.write(
            "middle/include/middle.h",
            "#include <base.h>\n#include \"detail.h\"\nint middle(void);",
        );
        sandbox.write("main.c", "void report(void); int main(void) { report(); }");
        sandbox.sh("mkdir early remote libs; ln -s sdk-1 sdk; /usr/bin/cc -c main.c");
        let world = Self {
            sandbox,
            rng: Rng(seed),
        };
        FILES
            .iter()
            .for_each(|(file, text)| world.set(file, text, 1));
        world.install_middle(1);
        world
    }

    fn path_with(sandbox: &Sandbox, tools: usize) -> String {
        format!(
            "{}:{}:/usr/bin:/bin",
            sandbox.at(&format!("tools-{tools}")),
            sandbox.at("bin")
        )
    }

    /// Replaces the file as a package manager would, with the same size and time.
    fn set(&self, file: &str, text: &str, digit: usize) {
        let text = text
            .replace(" N", &format!(" {digit}"))
            .replace("=N", &format!("={digit}"));
        self.sandbox.write("new", text).sh(&format!(
            "chmod +x new; touch -d @1 new; mkdir -p $(dirname {file}); mv new {file}"
        ));
    }

    fn install_middle(&self, digit: usize) {
        let code = format!("int base(void); int middle(void) {{ return base() + {digit}; }}");
        self.sandbox.archive("middle/lib/libmiddle.a", &[&code], "");
    }

    /// Makes a random change and describes it. `None` stands for one that can change no result.
    fn change(&mut self) -> Option<String> {
        let (digit, sandbox) = (1 + self.rng.below(2), self.sandbox.clone());
        let entries = sandbox.stored("builds");
        let entry = entries
            .get(self.rng.below(entries.len().max(1)))
            .map(|path| path.display().to_string());
        let command = match self.rng.below(26) {
            0..=7 | 20 => {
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
                self.sandbox = sandbox
                    .env("SYSFORGE_TINY_CFLAGS", &flags)
                    .env("CMAKE_FOR_BASE", self.rng.pick(&["0", "0", "1"]));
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
            13 | 14 => {
                sandbox.copy_builds_to_remote();
                "rm -r store".to_owned()
            }
            15 => {
                "for file in remote/v3/tiny-*.gz; do [ ! -e $file ] || truncate -s 200 $file; done"
                    .to_owned()
            }
            16 => {
                sandbox.sh("rm -rf out");
                return None;
            }
            17 => {
                sandbox.sh("find crate middle early late bin flags.txt toolchain.cmake -type f -exec touch {} +");
                return None;
            }
            21 => format!("ln -sfn sdk-{digit} sdk"),
            22 => {
                self.sandbox = sandbox.env("PATH", Self::path_with(&sandbox, digit));
                return Some(format!("PATH has tools-{digit}"));
            }
            23 => self
                .rng
                .pick(&["touch late/optional.h", "rm -f late/optional.h"])
                .to_owned(),
            24 => self
                .rng
                .pick(&[
                    "echo '!<arch>' >libs/liboptional.a",
                    "rm -f libs/liboptional.a",
                ])
                .to_owned(),
            25 => {
                sandbox
                    .sh(&format!("touch libs/libunrelated{digit}.a late/unrelated{digit}.h tools-1/unrelated{digit}"));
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
        let mut flags = run.rustc_flags();
        // The markers of the builds are whole archives, which only rustc is told in this way.
        flags.retain(|flag| !flag.ends_with("-only-copy"));
        let flags = flags
            .join(" ")
            .replace("native=", "")
            .replace("static=", "");
        let printed = sandbox.sh(&format!("/usr/bin/cc main.o {flags} -o program; ./program"));
        (run, printed)
    }
}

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
        assert!(
            change.is_some() || sandbox.read("home/compiled").is_empty(),
            "step {step} compiled: {history:#?}"
        );
        history.extend(change);

        sandbox.sh("rm -rf cold");
        let cold = sandbox
            .env("OUT_DIR", sandbox.path("cold"))
            .env("SYSFORGE_CACHE_DIR", "off")
            .env("SYSFORGE_REMOTE_CACHE", "");
        assert_eq!(
            warm,
            World::program(&cold).1,
            "step {step} of seed {seed}: {history:#?}"
        );
        origins.push(run.meta("obtained").to_owned());
        programs.insert(warm);
    }
    let counts = ["built", "store", "remote-cache"]
        .map(|how| origins.iter().filter(|origin| *origin == how).count());
    println!(
        "{steps} steps, {} programs; built, from the store, from the remote cache: {counts:?}",
        programs.len()
    );
    assert!(
        !counts.contains(&0) && programs.len() > 3,
        "the seed does not reach every case: {counts:?}"
    );
}

#[test]
fn a_warm_build_gives_a_cold_builds_program() {
    compare(1, 30);
}

/// `DIFFERENTIAL_SEED` chooses other steps.
#[test]
#[ignore = "scripts/test-long runs it"]
fn a_warm_build_gives_a_cold_builds_program_for_a_thousand_steps() {
    compare(
        std::env::var("DIFFERENTIAL_SEED").map_or(2, |seed| seed.parse().unwrap()),
        1000,
    );
}
