//! This file prepares Cargo for another target, and knows what projects need to be told about one.

use super::build_draft::{BuildDraft, BuildSystem, Setter};
use super::options::{ConfigureScript, ProjectOptions};
use super::tools::{program, stdout_of};
use super::{pattern, sought};
use crate::config::CargoConfig;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

/// A target for which the crate is tried.
#[derive(Clone)]
pub struct CrossTarget {
    pub triple: String,
    /// The C compiler, where the user has named no linker. Cargo would link with the host's `cc`.
    pub linker: Option<PathBuf>,
    /// Whether Cargo has been told how to run the target's programs.
    pub has_runner: bool,
}

impl CrossTarget {
    /// Fails if Rust cannot build for the target here. It is `None` if it is the host.
    pub fn new(typed: &str) -> Result<Option<Self>> {
        let triple = typed.trim();
        let config = CargoConfig::read()?;
        let ask_rustc = |arguments: &[&str]| stdout_of(program(config.rustc()).args(arguments));
        let Some(libraries) = ask_rustc(&["--print=target-libdir", "--target", triple]) else {
            anyhow::bail!(
                "rustc knows no target {triple:?}; `rustc --print target-list` has the names"
            );
        };
        ensure!(
            Path::new(libraries.trim()).is_dir(),
            "Rust's standard library for {triple} is not installed; run `rustup target add {triple}`"
        );
        let host = ask_rustc(&["--print=host-tuple"]).context("cannot run rustc")?;
        let host = host.trim();
        if host == triple {
            return Ok(None);
        }
        let cfgs = ask_rustc(&["--print=cfg", "--target", triple]).unwrap_or_default();
        let cfgs = Vec::from_iter(cfgs.lines().filter_map(|line| line.parse().ok()));
        let is_set = |key: &str| {
            let variable = format!("{}_{}", cargo_variable(triple), key.to_uppercase());
            std::env::var_os(variable).is_some() || config.target_has(triple, &cfgs, key)
        };
        let mut linker = None;
        if !is_set("linker") && triple.contains("-linux-gnu") {
            let mut build = cc::Build::new();
            build.target(triple).host(host).opt_level(0).debug(false);
            let compiler = build
                .cargo_metadata(false)
                .cargo_warnings(false)
                .try_get_compiler();
            linker = compiler.ok().map(|compiler| compiler.path().to_owned());
        }
        Ok(Some(Self {
            triple: triple.to_owned(),
            linker,
            has_runner: is_set("runner"),
        }))
    }
}

/// The start of the names of Cargo's variables for a target.
pub fn cargo_variable(triple: &str) -> String {
    format!(
        "CARGO_TARGET_{}",
        triple.to_uppercase().replace(['-', '.'], "_")
    )
}

/// The target's processor, as `uname -m` names it there.
pub fn machine(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or(triple) {
        "powerpc64le" => "ppc64le",
        "powerpc64" => "ppc64",
        "powerpc" => "ppc",
        "armv7" => "armv7l",
        name if name.starts_with("riscv64") => "riscv64",
        name => name,
    }
}

/// The setters for a hand-written `configure` that runs what it compiles. It gets this machine's
/// compiler, and only make gets the target's.
pub fn configuring_with_host_compiler() -> Vec<Setter> {
    vec![
        Setter::call("env", &["CC", "cc"]),
        Setter::call("var", &["CC", "{cc} {cflags}"]),
        Setter::call("var", &["LD", "{cc} {cflags}"]),
    ]
}

/// The setters for a project that would ask this machine which processor it is built for.
pub fn naming_processor(
    build: &BuildDraft,
    options: &ProjectOptions,
    root: &Path,
    triple: &str,
) -> Vec<Setter> {
    let mut setters = Vec::new();
    if options.configure == Some(ConfigureScript::HandWritten)
        && let Some(found) = pattern!(r"--(?:platform|arch|cpu|machine)=").find(&options.help)
    {
        setters.push(Setter::Arg(format!(
            "{}{}",
            found.as_str(),
            machine(triple)
        )));
    }
    if build.system == BuildSystem::Make {
        let assignment = pattern!(r"(?m)^(\w+)\s*[:?]?=\s*\$\(shell uname -[mp]\s*\)");
        for found in assignment.captures_iter(&sought::build_files(root, BuildSystem::Make)) {
            let setter = Setter::call("var", &[&found[1], machine(triple)]);
            if !setters.contains(&setter) {
                setters.push(setter);
            }
        }
    }
    setters
}
