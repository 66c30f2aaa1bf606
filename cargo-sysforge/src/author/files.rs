//! The files of a new crate, apart from its recipe.

use super::draft::Draft;
use super::libraries::Archive;
use super::pattern;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use sysforge::internal::typed_path;
use toml::Value;

pub const RUSTFMT: &str = "max_width = 120\nuse_small_heuristics = \"Max\"\n";

/// What `new` may write, besides a local source's copy in `vendor`.
pub const ALL: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "README.md",
    "rustfmt.toml",
    "build.rs",
    "wrapper.h",
    "bindings",
    "src/lib.rs",
    "src/shim.h",
    "src/shim.cc",
    "tests/link.rs",
];

/// Where a crate gets sysforge.
pub enum Helper {
    Path(PathBuf),
    Git {
        url: String,
        revision: Option<String>,
    },
}

impl Helper {
    /// Without a word from the user, it is the checkout that this command was compiled from.
    pub fn new(typed: Option<&str>) -> Result<Self> {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let path = match typed.map(str::trim) {
            Some(url)
                if url.starts_with("git+") || url.starts_with("git@") || url.contains("://") =>
            {
                let url = url.trim_start_matches("git+");
                let (url, revision) = url
                    .split_once('#')
                    .map_or((url, None), |(url, name)| (url, Some(name.to_owned())));
                // Cargo takes no address in scp's form.
                let url = if url.contains("://") {
                    url.to_owned()
                } else {
                    format!("ssh://{}", url.replacen(':', "/", 1))
                };
                return Ok(Self::Git { url, revision });
            }
            Some(path) => typed_path(path),
            None => own,
        };
        let advice = "give `--sysforge` the directory or the git URL of sysforge's repository";
        let path = dunce::canonicalize(&path)
            .with_context(|| format!("there is no {}; {advice}", path.display()))?;
        ensure!(
            path.join("cargo-sysforge").is_dir(),
            "{} does not hold sysforge; {advice}",
            path.display()
        );
        Ok(Self::Path(path))
    }

    fn keys(&self) -> String {
        match self {
            Self::Path(path) => format!("path = {}", quoted(&path.to_string_lossy())),
            Self::Git {
                url,
                revision: None,
            } => format!("git = {}", quoted(url)),
            Self::Git {
                url,
                revision: Some(name),
            } => format!("git = {}, rev = {}", quoted(url), quoted(name)),
        }
    }
}

/// A TOML string, whose escapes are JSON's.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub struct Manifest {
    pub helper: Helper,
    /// The features of sysforge that the source needs.
    pub features: Vec<&'static str>,
    pub uses_libc: bool,
}

impl Manifest {
    pub fn text(&self, draft: &Draft) -> String {
        let name = &draft.name;
        let licence = draft.licence.as_ref().map_or(String::new(), |licence| {
            format!("license = {}\n", quoted(licence))
        });
        let features: Vec<String> = self
            .features
            .iter()
            .map(|feature| format!("sysforge/{feature}"))
            .collect();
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
source = {features:?}
vendored = ["source"]
static = []
bindgen = ["sysforge/bindgen"]

{libc}[build-dependencies]
sysforge = {{ version = "{}", {}, default-features = false }}
"#,
            // Cargo packages a crate only if its dependencies have versions.
            env!("CARGO_PKG_VERSION"),
            self.helper.keys()
        )
    }
}

/// Whether a crate in `dir` would lie in a workspace that does not list it, which Cargo refuses.
pub fn is_stray(dir: &Path) -> bool {
    let has_workspace = |above: &Path| {
        let manifest = super::tree::text(&above.join("Cargo.toml"))
            .parse::<toml::Table>()
            .unwrap_or_default();
        manifest.get("workspace").is_some_and(Value::is_table)
    };
    let mut locate = crate::project::cargo();
    locate
        .args(["locate-project", "--workspace", "--manifest-path"])
        .arg(dir.join("Cargo.toml"));
    dir.ancestors().skip(1).any(has_workspace) && super::tools::read(&mut locate).is_none()
}

pub fn lib(name: &str) -> String {
    format!(
        r#"//! Bindings to {name}, under their C names.

#![no_std]

#[allow(clippy::all, non_camel_case_types, non_snake_case, non_upper_case_globals, unnecessary_transmutes)]
mod bindings {{
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}}

pub use bindings::*;
"#
    )
}

pub fn test(body: &str) -> String {
    format!(
        "//! Shows that the library links, and that a program with it starts.\n\n#[test]\nfn links() {{\n{body}\n}}\n"
    )
}

/// Uses a function of each archive, and calls one that gives the version, as that is harmless. `bindings` is their text.
pub fn c_test(draft: &Draft, archives: &[Archive], bindings: &str) -> String {
    let root = draft.crate_root();
    let declared: Vec<regex::Captures<'_>> = pattern!(r"(?m)^    pub fn (\w+)\((\) ->|[^&s])")
        .captures_iter(bindings)
        .collect();
    let is_defined = |name: &str, archive: &Archive| archive.symbols.defined.contains(name);
    let mut used: Vec<&str> = Vec::new();
    for archive in archives {
        let mut own = declared
            .iter()
            .map(|found| found.get(1).map_or("", |name| name.as_str()))
            .filter(|name| is_defined(name, archive));
        used.extend(
            own.clone()
                .find(|name| !name.starts_with('_'))
                .or(own.next()),
        );
    }
    if archives.is_empty() {
        used.extend(
            declared
                .first()
                .and_then(|found| found.get(1))
                .map(|name| name.as_str()),
        );
    }
    let mut body: Vec<String> = used
        .iter()
        .map(|name| {
            format!("assert!(!std::hint::black_box({root}::{name} as *const ()).is_null());")
        })
        .collect();
    let gives_version = |found: &&regex::Captures<'_>| {
        &found[2] == ") ->"
            && found[1].to_lowercase().contains("version")
            && archives
                .iter()
                .any(|archive| is_defined(&found[1], archive))
    };
    if let Some(found) = declared.iter().find(gives_version) {
        body.push(format!("// SAFETY: the function takes nothing, and only reports.\nstd::hint::black_box(unsafe {{ {root}::{}() }});", &found[1]));
    }
    if body.is_empty() {
        body.push(format!("#[allow(unused_imports)]\nuse {root}::*;"));
    }
    body.join("\n")
}

pub fn readme(draft: &Draft) -> String {
    let (name, variable) = (&draft.name, draft.identifier().to_uppercase());
    let shim = if draft.has_shim {
        "\n\nThe library is C++, so Rust calls it through the C functions in `src/shim.h`."
    } else {
        ""
    };
    let system = match &draft.modules[..] {
        [] if draft.required_header.is_none() => String::new(),
        [] => "the system's, if it fits the bindings; then ".to_owned(),
        modules => format!(
            "the system's, through pkg-config (`{}`); then ",
            modules.join("`, `")
        ),
    };
    let mut needs = String::new();
    for dependency in &draft.dependencies {
        needs += &format!(" That build needs the system's `{}`.", dependency.module);
    }
    format!(
        r#"# {name}-sys

Bindings to {name}. They are shipped with the crate and checked against the header in use, so no libclang is needed.{shim}

The library is the one in `{variable}_DIR`, if that is set; then {system}a static build from source, which is made once per machine.{needs}

| Feature | Meaning |
|---|---|
| `curl` (default), `download`, `source` | may build from source, and downloads it with the system's curl, with its own HTTP client, or not at all |
| `vendored` | builds from source although the library is installed |
| `static` | links statically, or fails |
| `bindgen` | generates the bindings, with libclang |

`{variable}_STATIC` chooses how to link, `SYSFORGE_USE=system` forbids building, and `SYSFORGE_ORIGINS` names a directory of sources
for a machine without internet.

## Maintaining it

`cargo sysforge update SOURCE` moves the crate to a new version of the library. This ships the bindings again:

```sh
SYSFORGE_SHIP_BINDINGS=$PWD/bindings cargo check --features bindgen,vendored
```
"#
    )
}
