//! This file writes the files of a new crate, apart from its recipe, manifest and README.

use super::archives::{self, StaticLib};
use super::build_draft::BuildSystem;
use super::draft::Draft;
use super::pattern;
use super::targets::{cargo_variable, machine};
use super::workbench::Selection;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use sysforge::internal::typed_path;
use toml_edit::InlineTable;

/// Where a crate gets sysforge.
#[derive(Clone)]
pub enum HelperLocation {
    Path(PathBuf),
    Git {
        url: String,
        revision: Option<String>,
    },
}

impl HelperLocation {
    /// Reads the value of `--sysforge`. The default is the checkout that this command was compiled
    /// from.
    pub fn new(typed: Option<&str>) -> Result<Self> {
        let Some(typed) = typed.map(str::trim) else {
            return Self::checkout(&Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
        };
        if typed.starts_with("git+") || typed.starts_with("git@") || typed.contains("://") {
            return Ok(Self::git(typed.trim_start_matches("git+")));
        }
        Self::checkout(&typed_path(typed))
    }

    fn checkout(path: &Path) -> Result<Self> {
        let advice = "give `--sysforge` the directory or the git URL of sysforge's repository";
        let path = dunce::canonicalize(path)
            .with_context(|| format!("there is no {}; {advice}", path.display()))?;
        ensure!(
            path.join("cargo-sysforge").is_dir(),
            "{} does not hold sysforge; {advice}",
            path.display()
        );
        Ok(Self::Path(path))
    }

    fn git(typed: &str) -> Self {
        let mut parts = typed.splitn(2, '#');
        let mut url = parts.next().unwrap_or(typed).to_owned();
        // Cargo takes no address in scp's form.
        if !url.contains("://") {
            url = format!("ssh://{}", url.replacen(':', "/", 1));
        }
        let revision = parts.next().map(str::to_owned);
        Self::Git { url, revision }
    }

    /// The entry for sysforge among a manifest's dependencies.
    pub fn dependency(&self) -> InlineTable {
        let mut entry = InlineTable::new();
        // Cargo packages a crate only if its dependencies have versions.
        entry.insert("version", env!("CARGO_PKG_VERSION").into());
        match self {
            Self::Path(path) => {
                entry.insert("path", path.display().to_string().into());
            }
            Self::Git { url, revision } => {
                entry.insert("git", url.into());
                if let Some(revision) = revision {
                    entry.insert("rev", revision.into());
                }
            }
        }
        entry.insert("default-features", false.into());
        entry
    }
}

/// The text of `src/lib.rs`.
pub fn lib(draft: &Draft) -> String {
    let name = &draft.name;
    let mut crates = String::new();
    // This is rustfmt's order.
    let mut dependencies = Vec::from_iter(&draft.dependencies);
    dependencies.sort_by_key(|dependency| dependency.package().map(|name| name.replace('-', "_")));
    for dependency in dependencies {
        if let Some(package) = dependency.package() {
            if let Some(condition) = draft.condition_for(dependency) {
                crates += &format!("#[cfg({condition})]\n");
            }
            crates += &format!("extern crate {};\n", package.replace('-', "_"));
        }
    }
    if !crates.is_empty() {
        crates = format!("// Rust links a crate's library only if the crate is named.\n{crates}\n");
    }
    let mut imports = String::new();
    let roots = draft
        .shared_types
        .iter()
        .map(|types| types.package.replace('-', "_"));
    for root in BTreeSet::from_iter(roots) {
        imports += &format!("    #[allow(unused_imports)]\n    use {root}::*;\n");
    }
    format!(
        r#"//! Bindings to {name}, under their C names.

#![no_std]

{crates}#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
#[allow(clippy::all, unnecessary_transmutes)]
mod bindings {{
{imports}    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}}

pub use bindings::*;
"#
    )
}

/// The text of `tests/link.rs`, for rustfmt to lay out.
pub fn test(body: &str) -> String {
    format!(
        "//! Shows that the library links, and that a program with it starts.

#[test]
fn links() {{
{body}
}}
"
    )
}

/// The body of the test for a C library, given the text of its `bindings`. It takes the address of
/// a function from each archive. It also calls a function that gives the version, as that is
/// harmless.
pub fn c_test_body(draft: &Draft, archives: &[StaticLib], bindings: &str) -> String {
    let root = draft.crate_root();
    let mut statements = Vec::new();
    for name in sample_functions(archives, bindings) {
        statements.push(format!(
            "assert!(!std::hint::black_box({root}::{name} as *const ()).is_null());"
        ));
    }
    if let Some(name) = version_function(archives, bindings) {
        statements.push(format!(
            "// SAFETY: the function takes nothing, and only reports.\n\
             std::hint::black_box(unsafe {{ {root}::{name}() }});"
        ));
    }
    if statements.is_empty() {
        return format!("#[allow(unused_imports)]\nuse {root}::*;");
    }
    statements.join("\n")
}

/// One function in `bindings` for each archive, or the first of all if there is no archive.
fn sample_functions<'a>(archives: &[StaticLib], bindings: &'a str) -> Vec<&'a str> {
    // A first parameter that starts with `&` or `s` may be the `self` of a bit field's method.
    let mut declared = Vec::new();
    for found in pattern!(r"(?m)^    pub fn (\w+)\([^&s]").captures_iter(bindings) {
        let (_, [name]) = found.extract();
        declared.push(name);
    }
    if archives.is_empty() {
        declared.truncate(1);
        return declared;
    }
    // A name with a leading underscore is often private, so it is the last choice.
    declared.sort_by_key(|name| name.starts_with('_'));
    let mut samples = Vec::new();
    for archive in archives {
        if let Some(name) = declared.iter().find(|name| archive.defines(name)) {
            samples.push(*name);
        }
    }
    samples
}

/// A function in `bindings` that takes nothing and seems to return the library's version.
fn version_function<'a>(archives: &[StaticLib], bindings: &'a str) -> Option<&'a str> {
    for found in pattern!(r"(?m)^    pub fn (\w+)\(\) ->").captures_iter(bindings) {
        let (_, [name]) = found.extract();
        if name.to_lowercase().contains("version") && archives::any_defines(archives, name) {
            return Some(name);
        }
    }
    None
}

/// The text of a workflow for GitHub Actions.
pub fn workflow(draft: &Draft) -> String {
    let mut packages = match draft.build.as_ref().map(|build| build.system) {
        Some(BuildSystem::CMake) => "cmake",
        Some(BuildSystem::Meson) => "meson ninja-build",
        Some(BuildSystem::Autotools) => "autoconf automake libtool",
        _ => "make",
    }
    .to_owned();
    let features = Selection::self_contained(draft).features;
    let mut cross = String::new();
    for tried in &draft.targets {
        // The runner has cross compilers and an emulator for other processors' Linux.
        if tried.failure.is_some()
            || !tried.triple.ends_with("-unknown-linux-gnu")
            || tried.triple.starts_with("i686")
        {
            continue;
        }
        let (triple, variable) = (&tried.triple, cargo_variable(&tried.triple));
        let machine = machine(triple);
        let gnu = format!("{}-linux-gnu", machine.replace("ppc", "powerpc"));
        packages += &format!(" g++-{} qemu-user", gnu.replace('_', "-"));
        cross += &format!(
            "      - run: rustup target add {triple}
      - run: cargo test --features {features} --target {triple}
        env:
          {variable}_LINKER: {gnu}-gcc
          {variable}_RUNNER: qemu-{machine} -L /usr/{gnu}
"
        );
    }
    format!(
        "name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y {packages}
      - run: cargo fmt --check
      - run: cargo clippy --all-targets -- -D warnings
      - run: cargo test
      - run: cargo test --features {features}
{cross}"
    )
}
