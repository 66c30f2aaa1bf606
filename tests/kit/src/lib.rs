//! What the workspace's tests share: sandboxes that run real build scripts, nested Cargo runs, and
//! servers on loopback.

mod cargo;
mod platforms;
mod remote;
mod sandbox;
mod servers;

pub use cargo::{
    Script, build_script, cargo, cargo_lock, compile_script, compile_script_on,
    compile_windows_script, compiled_libraries, executable, loader_flags, shared_store,
};
pub use platforms::{in_wine, toolchain, windows_path};
pub use sandbox::{Run, Sandbox};
pub use servers::{Daemon, Server, free_port, respond};

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The root of the checkout.
pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned()
}

/// The first block of code in this `language` on a page of the manual.
pub fn manual_block(page: &str, language: &str) -> String {
    let text = std::fs::read_to_string(checkout().join("docs").join(page)).unwrap();
    let (_, rest) = text.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}

/// A directory that `scripts/test-data` fills.
pub fn data(name: &str) -> String {
    checkout()
        .join("target/test-data")
        .join(name)
        .display()
        .to_string()
}

/// A program's path.
pub fn which(program: &str) -> Option<PathBuf> {
    let path = std::env::var("PATH").unwrap() + ":/usr/sbin:/sbin";
    std::env::split_paths(&path)
        .map(|dir| dir.join(program))
        .find(|path| path.exists())
}

/// Reports a skipped test where the harness cannot hide it, and fails it in CI.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "it cannot run: {reason}");
    report_skipped(reason);
}

/// Reports a test, or a part of one, that a registry's refusal rules out. That is no failure in CI.
pub fn report_skipped(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::io::stderr()
        .write_all(format!("SKIPPED {test}: {reason}\n").as_bytes())
        .unwrap();
}

/// Skips the test unless these programs or absolute paths exist.
#[macro_export]
macro_rules! require {
    ($($needed:expr),*) => {$(
        if $crate::which(&$needed).is_none() {
            return $crate::skip(&format!("{} is missing; scripts/test installs it", $needed));
        }
    )*};
}

/// Skips the test unless it may create user, mount and network namespaces.
#[macro_export]
macro_rules! require_namespaces {
    () => {
        if !$crate::Run::of(std::process::Command::new("unshare").args(["-rmn", "true"])).success {
            return $crate::skip("namespaces are not available");
        }
    };
}

/// Compiles the statements as the `main` of a build script, with `prelude.rs` in scope.
#[macro_export]
macro_rules! script {
    ($($body:tt)*) => {
        $crate::compile_script(stringify!($($body)*))
    };
}

/// Runs a shell command that must succeed, and returns its output.
#[track_caller]
pub fn sh(dir: &Path, command: &str) -> String {
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", command])
        .current_dir(dir)
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    let run = Run::of(&mut shell);
    assert!(
        run.success,
        "`{command}` failed:\n{}{}",
        run.stdout, run.stderr
    );
    run.stdout.trim().to_owned()
}

/// A small seeded generator, so that a failing case can be run again.
pub struct Rng(pub u64);

impl Rng {
    /// A number below `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}
