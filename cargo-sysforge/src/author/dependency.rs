//! This file describes a library that the new crate's library uses, and where that comes from.

use super::identity::essence;
use super::tree;
use std::path::{Path, PathBuf};

/// A -sys crate on crates.io, for a library that nearly every program has.
pub struct Published {
    pub name: &'static str,
    /// The other names that projects have for the library.
    aliases: &'static [&'static str],
    /// How the name of one of its headers starts.
    pub header: &'static str,
    package: &'static str,
    version: &'static str,
    links: &'static str,
    /// The crate's feature that builds a static library of its own.
    own_copy: &'static str,
    modules: &'static [&'static str],
    pub libs: &'static [&'static str],
    /// The call by which a recipe learns the version, where the crate writes no `.pc` file.
    version_macros: &'static str,
}

pub const PUBLISHED: &[Published] = &[
    Published {
        name: "zlib",
        aliases: &[],
        header: "zlib.h",
        package: "libz-sys",
        version: "1.1",
        links: "z",
        own_copy: "static",
        modules: &["zlib"],
        libs: &["z"],
        version_macros: "",
    },
    Published {
        name: "openssl",
        aliases: &["ssl", "crypto"],
        header: "openssl/",
        package: "openssl-sys",
        version: "0.9",
        links: "openssl",
        own_copy: "vendored",
        modules: &["openssl", "libssl", "libcrypto"],
        libs: &["ssl", "crypto"],
        version_macros: "",
    },
    Published {
        name: "bzip2",
        aliases: &["bz2"],
        header: "bzlib.h",
        package: "bzip2-sys",
        version: "0.1.13",
        links: "bzip2",
        own_copy: "static",
        modules: &["bzip2"],
        libs: &["bz2"],
        version_macros: "",
    },
    Published {
        name: "lzma",
        aliases: &["xz"],
        header: "lzma.h",
        package: "liblzma-sys",
        version: "0.4",
        links: "lzma",
        own_copy: "static",
        modules: &["liblzma"],
        libs: &["lzma"],
        version_macros: r#".version_macros("lzma/version.h", ["LZMA_VERSION_MAJOR", "LZMA_VERSION_MINOR"])"#,
    },
    Published {
        name: "zstd",
        aliases: &["zstandard"],
        header: "zstd.h",
        package: "zstd-sys",
        version: "2.2",
        links: "zstd",
        own_copy: "vendored",
        modules: &["libzstd"],
        libs: &["zstd"],
        version_macros: r#".version_macros("zstd.h", ["ZSTD_VERSION_MAJOR", "ZSTD_VERSION_MINOR", "ZSTD_VERSION_RELEASE"])"#,
    },
];

impl Published {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = essence(name);
        PUBLISHED.iter().find(|published| {
            let is_alias = published.aliases.iter().any(|alias| essence(alias) == name);
            is_alias || essence(published.name) == name
        })
    }
}

/// Whether two names are those of one library, as `Ogg` and `libogg` are, or `bz2` and `BZip2`.
pub fn is_same_library(first: &str, second: &str) -> bool {
    let usual = |name: &str| essence(Published::named(name).map_or(name, |found| found.name));
    usual(first) == usual(second)
}

/// Whether two names may well be those of one project, as `brotli` and `BrotliDec` are.
pub fn is_related(first: &str, second: &str) -> bool {
    const SHORTEST: usize = 3;
    let [one, other] = [first, second].map(essence);
    is_same_library(first, second)
        || one.len().min(other.len()) >= SHORTEST
            && (one.starts_with(&other) || other.starts_with(&one))
}

/// A crate like the new one, in a directory beside it.
#[derive(Clone)]
pub struct Sibling {
    pub dir: PathBuf,
    pub package: String,
    version: String,
    pub links: String,
    features: Vec<String>,
    /// Its default features, without the choice of how to download.
    default_parts: Vec<String>,
}

impl Sibling {
    /// `None` unless `dir` holds a crate with a `links` key.
    pub fn read(dir: &Path) -> Option<Self> {
        let manifest: toml::Table = tree::text(&dir.join("Cargo.toml")).parse().ok()?;
        let package = manifest.get("package")?;
        let field = |name: &str| Some(package.get(name)?.as_str()?.to_owned());
        let mut sibling = Self {
            dir: dir.to_owned(),
            package: field("name")?,
            version: field("version").unwrap_or("*".to_owned()),
            links: field("links")?,
            features: Vec::new(),
            default_parts: Vec::new(),
        };
        if let Some(features) = manifest.get("features").and_then(toml::Value::as_table) {
            sibling.features.extend(features.keys().cloned());
            let defaults = features.get("default").and_then(toml::Value::as_array);
            for name in defaults
                .into_iter()
                .flatten()
                .filter_map(toml::Value::as_str)
            {
                if !matches!(name, "curl" | "download") {
                    sibling.default_parts.push(name.to_owned());
                }
            }
        }
        Some(sibling)
    }
}

#[derive(Clone)]
pub enum Provider {
    Published(&'static Published),
    Sibling(Sibling),
    /// The machine's own library, by its pkg-config module or else by its name after `-l`.
    System {
        module: Option<String>,
        lib: String,
    },
}

#[derive(Clone)]
pub struct Dependency {
    /// The names by which the project asks for it.
    pub names: Vec<String>,
    pub provider: Provider,
    /// Whether a build has failed without it, so that it stays although no archive calls it.
    pub is_needed_to_build: bool,
}

impl Dependency {
    pub fn new(name: &str, provider: Provider) -> Self {
        Self {
            names: vec![name.to_owned()],
            provider,
            is_needed_to_build: false,
        }
    }

    /// The package that provides it, unless the system does.
    pub fn package(&self) -> Option<&str> {
        match &self.provider {
            Provider::Published(published) => Some(published.package),
            Provider::Sibling(sibling) => Some(&sibling.package),
            Provider::System { .. } => None,
        }
    }

    /// The name that it has in the recipe.
    pub fn library_name(&self) -> &str {
        match &self.provider {
            Provider::Published(published) => published.links,
            Provider::Sibling(sibling) => &sibling.links,
            Provider::System { lib, .. } => lib,
        }
    }

    /// The variable that holds its recipe in `build.rs`.
    pub fn variable(&self) -> String {
        let name = self.library_name().to_lowercase();
        format!(
            "lib{}",
            name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        )
    }

    /// Its recipe, as a Rust expression.
    pub fn expression(&self) -> String {
        let name = self.library_name();
        match &self.provider {
            Provider::Published(published) => {
                let mut code = format!("Library::from_crate({name:?})");
                for module in published.modules {
                    code += &format!(".pkg_config({module:?})");
                }
                code + published.version_macros + &format!(".libs({:?})", published.libs)
            }
            Provider::Sibling(_) => format!("Library::from_crate({name:?})"),
            Provider::System {
                module: Some(module),
                ..
            } => {
                format!("Library::new({name:?}, \"0\").pkg_config({module:?})")
            }
            Provider::System { module: None, .. } => {
                format!("Library::new({name:?}, \"0\").search_system().libs([{name:?}])")
            }
        }
    }

    /// The feature of its crate that the new crate's `feature` has to turn on.
    pub fn forwarded(&self, feature: &'static str) -> Option<&'static str> {
        match &self.provider {
            Provider::Published(published) if feature != "source" => Some(published.own_copy),
            Provider::Sibling(sibling) if sibling.features.iter().any(|own| own == feature) => {
                Some(feature)
            }
            _ => None,
        }
    }

    /// Its entry among a manifest's dependencies. `path_to` spells a sibling's directory.
    pub fn manifest_entry(&self, path_to: impl Fn(&Path) -> String) -> toml_edit::InlineTable {
        let mut entry = toml_edit::InlineTable::new();
        match &self.provider {
            Provider::Published(published) => {
                entry.insert("version", published.version.into());
            }
            Provider::Sibling(sibling) => {
                entry.insert("version", sibling.version.as_str().into());
                entry.insert("path", path_to(&sibling.dir).into());
                entry.insert("default-features", false.into());
                if !sibling.default_parts.is_empty() {
                    let parts = toml_edit::Array::from_iter(&sibling.default_parts);
                    entry.insert("features", parts.into());
                }
            }
            Provider::System { .. } => {}
        }
        entry
    }

    /// Where it comes from, for the crate's README.
    pub fn origin(&self) -> String {
        match self.package() {
            Some(package) => format!("the crate `{package}`"),
            None => format!("the system's {}", self.names[0]),
        }
    }
}
