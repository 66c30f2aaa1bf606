//! This file writes the files of a new crate, apart from its recipe.

use super::archives::{self, StaticLib};
use super::draft::Draft;
use super::tools::succeeds;
use super::{pattern, tree};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use sysforge::internal::typed_path;
use toml_edit::{Array, InlineTable, Value};

/// What `new` may write, besides a local source's copy in `vendor`.
pub const ALL: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "README.md",
    "build.rs",
    "wrapper.h",
    "bindings",
    "src/lib.rs",
    "src/shim.h",
    "src/shim.cc",
    "tests/link.rs",
];

/// Where a crate gets sysforge.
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
    fn dependency(&self) -> InlineTable {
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

/// What a new crate's `Cargo.toml` needs beyond the draft.
pub struct CrateManifest {
    pub helper: HelperLocation,
    /// The features of sysforge that the source needs.
    pub features: Vec<&'static str>,
    pub uses_libc: bool,
}

impl CrateManifest {
    pub fn text(&self, draft: &Draft) -> String {
        let name = &draft.name;
        let helper = self.helper.dependency();
        let licence = match &draft.licence {
            Some(licence) => format!("license = {}\n", Value::from(licence)),
            None => String::new(),
        };
        let mut features = Array::new();
        for feature in &self.features {
            features.push(format!("sysforge/{feature}"));
        }
        let libc = if self.uses_libc {
            "[dependencies]\nlibc = { version = \"0.2\", default-features = false }\n\n"
        } else {
            ""
        };
        format!(
            r#"[package]
name = "{name}-sys"
version = "0.1.0"
edition = "2024"
description = "Bindings to {name}, from the system or built from source"
{licence}categories = ["external-ffi-bindings"]
links = "{name}"

[package.metadata.docs.rs]
no-default-features = true

[features]
default = ["curl"]
curl = ["source", "sysforge/curl"]
download = ["source", "sysforge/download"]
source = {features}
vendored = ["source"]
static = []
bindgen = ["sysforge/bindgen"]

{libc}[build-dependencies]
sysforge = {helper}
"#
        )
    }

    /// The text for a crate that belongs to no workspace above it.
    pub fn text_as_own_workspace(&self, draft: &Draft) -> String {
        self.text(draft) + "\n[workspace]\n"
    }
}

/// Whether the crate in `dir` lies in a workspace that does not list it, which Cargo refuses.
pub fn is_unlisted_in_workspace(dir: &Path) -> bool {
    let mut locate = crate::project::cargo();
    locate
        .args(["locate-project", "--workspace", "--manifest-path"])
        .arg(dir.join("Cargo.toml"));
    dir.ancestors().skip(1).any(is_workspace_root) && !succeeds(&mut locate)
}

fn is_workspace_root(dir: &Path) -> bool {
    let manifest = tree::text(&dir.join("Cargo.toml")).parse::<toml::Table>();
    manifest.is_ok_and(|manifest| manifest.contains_key("workspace"))
}

/// The text of `src/lib.rs`.
pub fn lib(name: &str) -> String {
    format!(
        r#"//! Bindings to {name}, under their C names.

#![no_std]

#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
#[allow(clippy::all, unnecessary_transmutes)]
mod bindings {{
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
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

/// The text of `README.md`.
pub fn readme(draft: &Draft) -> String {
    let name = &draft.name;
    let variable = draft.identifier().to_uppercase();
    let shim = if draft.has_shim {
        "\n\nThe library is C++, so Rust calls it through the C functions in `src/shim.h`."
    } else {
        ""
    };
    let system = if !draft.modules.is_empty() {
        let modules = draft.modules.join("`, `");
        format!("the system's, through pkg-config (`{modules}`); then\n")
    } else if draft.required_header.is_some() {
        "the system's, if it fits the bindings; then\n".to_owned()
    } else {
        String::new()
    };
    let mut needs = String::new();
    for dependency in &draft.dependencies {
        needs += &format!("\nThat build needs the system's `{}`.", dependency.module);
    }
    format!(
        "# {name}-sys

Bindings to {name}. They are shipped with the crate and checked against the header in use, so no
libclang is needed.{shim}

The library is the one in `{variable}_DIR`, if that is set; then
{system}a static build from source, which is made once per machine.{needs}

| Feature | Meaning |
|---|---|
| `curl` (default), `download`, `source` | may build from source, and downloads it with the \
system's curl, with its own HTTP client, or not at all |
| `vendored` | builds from source although the library is installed |
| `static` | links statically, or fails |
| `bindgen` | generates the bindings, with libclang |

`{variable}_STATIC` chooses how to link, `SYSFORGE_USE=system` forbids building, and
`SYSFORGE_ORIGINS` names a directory of sources for a machine without internet.

## Maintaining it

`cargo sysforge update SOURCE` moves the crate to a new version of the library. This ships the
bindings again:

```sh
SYSFORGE_SHIP_BINDINGS=$PWD/bindings cargo check --features bindgen,vendored
```
"
    )
}
