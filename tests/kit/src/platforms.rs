//! Programs for other platforms: linking them with Rust, and running them in Wine.

use crate::{Run, Sandbox, checkout, sh};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

/// A path in the directory that `scripts/test-toolchains` fills.
pub fn toolchain(name: &str) -> String {
    checkout()
        .join("target/toolchains")
        .join(name)
        .display()
        .to_string()
}

/// The rustc behind rustup's, which needs no variables.
pub(crate) fn own_rustc() -> &'static str {
    static PATH: OnceLock<String> = OnceLock::new();
    PATH.get_or_init(|| sh(&checkout(), "echo $(rustc --print sysroot)/bin/rustc"))
}

/// The values of `target_NAME`, apart from the features.
pub(crate) fn facts(target: &str) -> Vec<(String, String)> {
    static KNOWN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap();
    let ask = || {
        Run::of(Command::new(own_rustc()).args(["--print=cfg", "--target", target]))
            .ok()
            .stdout
    };
    let report = known.entry(target.to_owned()).or_insert_with(ask);
    let pairs = report
        .lines()
        .filter_map(|line| line.strip_prefix("target_")?.split_once('='));
    pairs
        .filter(|(name, _)| *name != "feature")
        .map(|(name, value)| (name.into(), value.replace('"', "")))
        .collect()
}

/// A path of this machine, as Wine's programs see it.
pub fn windows_path(path: &str) -> String {
    format!("Z:{}", path.replace('/', "\\"))
}

/// A command for Wine, with these directories on its `PATH`.
pub fn in_wine(program: &str, path: &[&str]) -> Command {
    let path: Vec<String> = path.iter().map(|dir| windows_path(dir)).collect();
    let mut wine = Command::new("wine");
    wine.arg(program)
        .env("WINEPREFIX", toolchain("wine"))
        .env("WINEDEBUG", "-all")
        .env("WINEPATH", path.join(";"));
    wine
}

impl Sandbox {
    /// Compiles a Rust program for the sandbox's target, with the run's directives and these
    /// further flags.
    #[track_caller]
    pub fn cross_rust(&self, run: &Run, source: &str, flags: &[&str]) -> PathBuf {
        self.write("program.rs", source);
        let mut rustc = Command::new(toolchain("rust/bin/rustc"));
        rustc
            .current_dir(self.path(""))
            .env("OUT_DIR", self.path("out"))
            .env("PATH", self.variable("PATH").unwrap());
        rustc.args([
            "--edition=2024",
            "-Awarnings",
            "program.rs",
            "-oprogram.exe",
            "--target",
        ]);
        rustc.arg(self.variable("TARGET").unwrap()).args(flags);
        if self
            .variable("CARGO_CFG_TARGET_FEATURE")
            .is_some_and(|features| features.contains("crt-static"))
        {
            rustc.arg("-Ctarget-feature=+crt-static");
        }
        // A script that ran in Wine names its directories as Wine does.
        Run::of(
            rustc.args(
                run.rustc_flags()
                    .iter()
                    .map(|flag| flag.replace("=Z:", "=").replace('\\', "/")),
            ),
        )
        .ok();
        self.path("program.exe")
    }

    /// What a Rust program prints in Wine, with the run's directories on its `PATH` as under Cargo.
    #[track_caller]
    pub fn on_windows(&self, run: &Run, source: &str) -> String {
        let program = self.cross_rust(run, source, &[]);
        let dirs: Vec<String> = run
            .directives("rustc-link-search")
            .iter()
            .map(|dir| dir.replace("native=", "").replace("Z:", ""))
            .collect();
        Run::of(&mut in_wine(
            program.to_str().unwrap(),
            &dirs.iter().map(String::as_str).collect::<Vec<&str>>(),
        ))
        .ok()
        .stdout
    }
}
