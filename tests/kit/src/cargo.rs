//! Cargo runs inside tests. They share one target directory and one store, apart from the outer
//! run's.

use crate::{Run, checkout};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// sysforge and its dependencies as one shared library. The tests compile hundreds of scripts, and
/// most of the time for each would go into linking it statically.
const SHARED: &str = "liblinked.so";

/// A compiled build script.
#[derive(Clone)]
pub struct Script {
    pub program: PathBuf,
    /// The directory of its crate, unless that is the sandbox's.
    pub crate_dir: Option<PathBuf>,
}

impl Script {
    /// Copies a script from [`compile_script`] and its shared libraries into `dir`, for a user who
    /// may read neither the checkout nor Rust's own directory. Returns the copy's path.
    pub fn copy_into(&self, dir: &Path) -> PathBuf {
        let copy = dir.join(self.program.file_name().unwrap());
        if !copy.exists() {
            // A file that this process has written may still be open in another thread's child, and
            // could then not be run.
            let (kept, program) = (self.program.parent().unwrap(), &self.program);
            let words = format!(r#"mkdir -p "$0"; cp -n "$1"/{SHARED} "$1"/libstd-*.so "$2" "$0""#);
            Run::of(
                Command::new("sh")
                    .args(["-c", &words])
                    .args([dir, kept, program]),
            )
            .ok();
        }
        copy
    }
}

fn target_dir() -> PathBuf {
    let dir = checkout().join("target/nested");
    fs::create_dir_all(dir.join("kept")).unwrap();
    dir
}

/// The store that tests of real libraries share.
pub fn shared_store() -> PathBuf {
    checkout().join("target/test-store")
}

/// Cargo, without the outer run's variables. Hold [`cargo_lock`] until its outputs have been used.
pub fn cargo(dir: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    let kept = [
        "PATH",
        "HOME",
        "CARGO_HOME",
        "RUSTUP_",
        "SSL_CERT_",
        "http_proxy",
        "https_proxy",
        "no_proxy",
    ];
    cargo.env_clear().envs(
        std::env::vars().filter(|(name, _)| kept.iter().any(|start| name.starts_with(start))),
    );
    cargo
        .current_dir(dir)
        .env("CARGO_TARGET_DIR", target_dir())
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "0");
    cargo
        .env("SYSFORGE_ORIGINS", "apt")
        .env("SYSFORGE_CACHE_DIR", shared_store());
    cargo
}

/// Keeps other tests from replacing what is in the shared target directory.
pub fn cargo_lock() -> File {
    let file = File::create(target_dir().join("tests.lock")).unwrap();
    file.lock().unwrap();
    file
}

fn artifacts(cargo: &mut Command) -> Vec<Value> {
    let run = Run::of(cargo.arg("--message-format=json-render-diagnostics")).ok();
    let messages = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages
        .filter(|message| message["reason"] == "compiler-artifact")
        .collect()
}

/// Runs a `cargo build`, and copies the one program that it makes to `to`.
pub fn executable(cargo: &mut Command, to: &Path) -> PathBuf {
    let _lock = cargo_lock();
    let built = artifacts(cargo)
        .iter()
        .rev()
        .find_map(|artifact| artifact["executable"].as_str().map(PathBuf::from));
    copy_program(&built.unwrap(), to);
    to.to_owned()
}

/// In another process, since a descriptor that this one writes can leak into a fork and block
/// `exec`.
fn copy_program(from: &Path, to: &Path) {
    Run::of(
        Command::new("cp")
            .arg("--remove-destination")
            .arg(from)
            .arg(to),
    )
    .ok();
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The build script of a workspace package, compiled with these arguments for `cargo check`.
pub fn build_script(package: &str, arguments: &[&str]) -> Script {
    let _lock = cargo_lock();
    let all = artifacts(
        cargo(&checkout())
            .env("DOCS_RS", "1")
            .args(["check", "--package", package])
            .args(arguments),
    );
    let is_it = |artifact: &&Value| {
        artifact["target"]["kind"][0] == "custom-build"
            && artifact["package_id"]
                .as_str()
                .unwrap()
                .starts_with("path+")
    };
    let artifact = all.iter().rfind(is_it).unwrap();
    let crate_dir = Path::new(artifact["manifest_path"].as_str().unwrap())
        .parent()
        .map(Path::to_owned);
    // Once the lock is gone, another test may run `cargo clean`.
    let original = Path::new(artifact["filenames"][0].as_str().unwrap());
    let program = kept_dir(&digest(original), original).join("build-script");
    if !program.exists() {
        fs::hard_link(original, &program).unwrap();
    }
    Script { program, crate_dir }
}

fn rlib(artifact: &Value) -> PathBuf {
    let mut files = artifact["filenames"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| Path::new(file.as_str().unwrap()));
    files
        .find(|file| file.extension().unwrap() == "rmeta")
        .unwrap()
        .with_extension("rlib")
}

/// The flags that give rustc the crate `sysforge_loader`.
pub fn loader_flags() -> Vec<String> {
    let _lock = cargo_lock();
    let library = rlib(
        artifacts(cargo(&checkout()).args(["build", "--package", "sysforge-loader"]))
            .last()
            .unwrap(),
    );
    vec![
        format!("--extern=sysforge_loader={}", library.display()),
        format!("-L{}", library.parent().unwrap().display()),
    ]
}

fn script_source(body: &str) -> String {
    format!(
        "#![allow(unused)]\n{}\nfn main() -> Result<()> {{ {body}\nOk(()) }}",
        include_str!("../prelude.rs")
    )
}

/// Compiles a build script for a Windows host, as the file `to`.
pub fn compile_windows_script(body: &str, to: &Path) {
    const TARGET: &str = "--target=x86_64-pc-windows-gnu";
    let rustc = crate::toolchain("rust/bin/rustc");
    let mut build = cargo(&checkout());
    build
        .env("RUSTC", &rustc)
        .env("CARGO_TARGET_DIR", checkout().join("target/platforms"));
    let library = rlib(
        artifacts(build.args(["build", "--package", "sysforge", TARGET]))
            .last()
            .unwrap(),
    );
    fs::write(to.with_extension("rs"), script_source(body)).unwrap();
    let mut rustc = Command::new(rustc);
    rustc
        .args(["--edition=2024", "-Cstrip=debuginfo", TARGET, "-o"])
        .arg(to)
        .arg(to.with_extension("rs"));
    Run::of(
        rustc
            .arg(format!("--extern=sysforge={}", library.display()))
            .arg("-L")
            .arg(library.parent().unwrap()),
    )
    .ok();
}

/// sysforge with these features, or with all of them, in a directory with its dependencies.
fn library(features: Option<&'static str>) -> PathBuf {
    static LIBRARIES: Mutex<BTreeMap<Option<&str>, PathBuf>> = Mutex::new(BTreeMap::new());
    let build = || {
        let _lock = cargo_lock();
        let choice = match features {
            Some(features) => ["--no-default-features", "--features", features],
            // ureq inflates bodies when any crate in a build turns on its gzip feature.
            None => ["--all-features", "--features", "ureq/gzip"],
        };
        let built = artifacts(
            cargo(&checkout())
                .args(["build", "--package", "sysforge"])
                .args(choice),
        );
        let library = keep_libraries(features.unwrap_or("all"), &built);
        let shared = library.with_file_name(SHARED);
        if !shared.exists() {
            // A script finds both of its shared libraries beside itself.
            let copy = r#"cp -n "$(rustc --print=target-libdir)"/libstd-*.so "$0""#;
            Run::of(
                Command::new("sh")
                    .args(["-c", copy])
                    .arg(library.parent().unwrap()),
            )
            .ok();
            let flags = ["--crate-name=linked", "--crate-type=dylib"];
            compile_beside(&library, "extern crate sysforge;", &flags, &shared);
        }
        library
    };
    LIBRARIES
        .lock()
        .unwrap()
        .entry(features)
        .or_insert_with(build)
        .clone()
}

/// Links the libraries into a directory of this build's own, since another test's Cargo may replace
/// them once the lock is gone. Returns the last one.
fn keep_libraries(name: &str, built: &[Value]) -> PathBuf {
    let last = rlib(built.last().unwrap());
    let dir = kept_dir(name, &last);
    for artifact in built {
        for file in artifact["filenames"].as_array().unwrap() {
            let file = Path::new(file.as_str().unwrap());
            if artifact["target"]["kind"][0] == "custom-build" {
                continue;
            }
            for file in [file.to_owned(), file.with_extension("rlib")] {
                let link = dir.join(file.file_name().unwrap());
                if file.exists() && !link.exists() {
                    fs::hard_link(file, link).unwrap();
                }
            }
        }
    }
    dir.join(last.file_name().unwrap())
}

/// A directory for this build of `file`, which Cargo does not touch. Those of earlier builds with
/// the same `name` are removed.
fn kept_dir(name: &str, file: &Path) -> PathBuf {
    let builds = target_dir().join("kept").join(name);
    let dir = builds.join(digest(file.metadata().unwrap().modified().unwrap()));
    fs::create_dir_all(&dir).unwrap();
    // A test program that runs beside this one may still be using a recent build.
    for entry in fs::read_dir(builds).unwrap().flatten() {
        let age = entry.metadata().unwrap().modified().unwrap().elapsed();
        if entry.path() != dir && age.is_ok_and(|age| age.as_secs() > 3600) {
            fs::remove_dir_all(entry.path()).unwrap();
        }
    }
    dir
}

/// The libraries that Cargo compiles for sysforge with these features, its own included.
pub fn compiled_libraries(features: &str) -> Vec<PathBuf> {
    let _lock = cargo_lock();
    let mut build = cargo(&checkout());
    build.args(["build", "--package", "sysforge", "--no-default-features"]);
    let mut libraries = Vec::new();
    for artifact in artifacts(build.args(["--features", features])) {
        if artifact["target"]["kind"][0] == "lib" {
            libraries.push(rlib(&artifact));
        }
    }
    libraries
}

/// Compiles a build script on sysforge with every feature.
pub fn compile_script(body: &str) -> Script {
    compile(None, body)
}

/// Compiles a build script on sysforge with only these features.
pub fn compile_script_on(features: &'static str, body: &str) -> Script {
    compile(Some(features), body)
}

fn compile(features: Option<&'static str>, body: &str) -> Script {
    let (source, library) = (script_source(body), library(features));
    let dir = library.parent().unwrap();
    let program = dir.join(digest(&source));
    if !program.exists() {
        let source = format!("{source}\nextern crate linked;");
        compile_beside(&library, &source, &["--crate-name=script"], &program);
    }
    Script {
        program,
        crate_dir: None,
    }
}

/// Compiles `source` on the kept `library`, as the file `to` in the same directory.
fn compile_beside(library: &Path, source: &str, flags: &[&str], to: &Path) {
    let dir = library.parent().unwrap();
    let scratch = tempfile::tempdir_in(dir).unwrap();
    let name = to.file_name().unwrap();
    fs::write(scratch.path().join("source.rs"), source).unwrap();
    let mut rustc = Command::new("rustc");
    rustc
        .current_dir(scratch.path())
        .args(["--edition=2024", "-Cstrip=debuginfo", "-Cprefer-dynamic"])
        .args(flags)
        .args(["source.rs", "-o"])
        .arg(name)
        .arg("-Clink-arg=-Wl,-rpath,$ORIGIN")
        .arg(format!("--extern=sysforge={}", library.display()))
        .arg("-L")
        .arg(dir);
    Run::of(&mut rustc).ok();
    // Another test may have been quicker, and be running its copy, which must stay in place.
    let linked = fs::hard_link(scratch.path().join(name), to);
    assert!(to.exists(), "{linked:?}");
}
