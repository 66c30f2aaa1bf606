//! The command, on a small project with every kind of source, and on the real crates.

mod at_once;
mod changes;
mod faults;
mod formats;
mod inspect;
mod new;
mod new_with_dependencies;
mod outside;
mod package;
mod remote;
mod s3;
mod signatures;
mod store;
mod vendor;

use std::process::Command;
use testkit::{Run, Sandbox, cargo, cargo_lock, checkout};

// Setting CC or CFLAGS for Cargo would compile ring and all above it again, so tests use APP_CC and
// APP_CFLAGS.
const RECIPE: &str = r#"use sysforge::*;
fn main() -> Result<()> {
    for name in ["CC", "CFLAGS"] {
        if let Ok(value) = std::env::var(format!("APP_{name}")) {
            // SAFETY: no other thread has started.
            unsafe { std::env::set_var(name, value) };
        }
    }
    let arg = |name| std::env::var(name).unwrap();
    let headers = Library::new("headers", "2.0").source(Git::new(arg("REPOSITORY"), arg("COMMIT")));
    let mut tiny = Library::new("tiny", "1.0")
        .license("MIT")
        .cpe("Tiny Makers", "tiny++")
        .pkg_config("tiny")
        .source(Archive::new("https://upstream.invalid/tiny.tar.gz", arg("SHA")))
        .patch(Patch::download("https://upstream.invalid/use-header.patch", arg("PATCH_SHA")))
        .patch("local.patch")
        .depends_on(headers)
        .build_with(Make::new())
        .libs(["tiny"]);
    if cfg!(feature = "needy") {
        tiny = tiny.needs(Need::tool("absent-tool")).needs(Need::header("absent.h").package("libabsent-dev", "absent-devel"));
    }
    if let Ok(hash) = std::env::var("NEWER_SHA") {
        let earlier = Pin::new("1.0").source(Archive::new("https://upstream.invalid/tiny.tar.gz", arg("SHA")));
        let newer = Library::new("tiny", "2.0").source(Archive::new("https://upstream.invalid/tiny-2.tar.gz", hash));
        tiny = newer.earlier(earlier).pkg_config("tiny").build_with(Make::new()).libs(["tiny"]);
    }
    tiny.link().map(drop)
}"#;

/// A crate whose program prints 5. Its library has an archive, both kinds of patch, and a
/// dependency from git with a submodule.
struct App {
    sandbox: Sandbox,
    variables: Vec<(String, String)>,
}

impl App {
    fn new() -> Self {
        let sandbox = Sandbox::new().with_archive();
        sandbox.write(
            "origin/use-header.patch",
            "--- a/tiny.c\n+++ b/tiny.c\n@@ -1,2 +1,3 @@\n #include \"tiny.h\"\n+#include <sub/v.h>\n \n",
        );
        let commit = sandbox.sh("git init -q sub; git init -q headers; cd sub; echo '#define V 5' >v.h; git add .; git commit -qm x
            cd ../headers; git -c protocol.file.allow=always submodule -q add ../sub; git commit -qm x; git tag -am x v2; git rev-parse HEAD");
        let tail = "[features]\nneedy = []\n[build-dependencies]\nsysforge.path = '{checkout}'";
        let main = "unsafe extern \"C\" { safe fn tiny_value() -> i32; } fn main() { print!(\"{}\", tiny_value()) }";
        let local = "--- /dev/null\n+++ b/NOTICE\n@@ -0,0 +1 @@\n+patched\n";
        // Packages of one name would share their outputs in the common target directory.
        let name = format!(
            "app{}",
            sandbox
                .path("")
                .components()
                .next_back()
                .unwrap()
                .as_os_str()
                .to_str()
                .unwrap()
                .trim_start_matches("sysforge-test")
        );
        sandbox.package(
            &name,
            tail,
            &[
                ("build.rs", RECIPE),
                ("src/main.rs", main),
                ("local.patch", local),
            ],
        );
        sandbox.sh(&format!("mv {name} app"));
        let variables = [
            ("REPOSITORY", sandbox.at("headers")),
            ("COMMIT", commit),
            ("SHA", sandbox.sha256("origin/tiny.tar.gz")),
            ("PATCH_SHA", sandbox.sha256("origin/use-header.patch")),
            ("SYSFORGE_ORIGINS", sandbox.at("origin")),
            ("SYSFORGE_CACHE_DIR", sandbox.at("store")),
        ];
        Self {
            sandbox,
            variables: variables
                .map(|(name, value)| (name.to_owned(), value))
                .into(),
        }
    }

    fn env(&self, name: &str, value: &str) -> Self {
        Self {
            sandbox: self.sandbox.clone(),
            variables: [self.variables.clone(), vec![(name.into(), value.into())]].concat(),
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = sysforge(&self.sandbox.path("app"), arguments);
        command.envs(self.variables.clone());
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        let _lock = cargo_lock();
        Run::of(&mut self.command(arguments))
    }

    /// `cargo sysforge build`, with the build script run again.
    fn build(&self) -> Run {
        self.sandbox.sh("touch app/local.patch");
        self.run(&["build"])
    }

    /// Makes the store that of a new machine, which has only the sources.
    fn forget_builds(&self) -> &Self {
        self.sandbox.sh("rm -rf store/v3");
        self
    }

    fn json(&self, arguments: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.run(arguments).stdout).unwrap()
    }
}

/// The command as Cargo starts it, in the tests' shared target directory.
fn sysforge(dir: &std::path::Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-sysforge"));
    command.env_clear().envs(
        cargo(dir)
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    command
        .current_dir(dir)
        .env("SYSFORGE_TARGET_DIR", checkout().join("target/nested"))
        .arg("sysforge")
        .args(arguments);
    command
}
