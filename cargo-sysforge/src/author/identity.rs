//! A library's name and version.

use super::source::Source;
use super::{pattern, tree};
use anyhow::{Result, ensure};
use std::path::Path;

/// Each is `None` where nothing says.
pub struct Identity {
    pub name: Option<String>,
    pub version: Option<String>,
}

impl Identity {
    /// What the source's address says, and otherwise what the project in `root` declares.
    pub fn of(source: &Source, root: &Path) -> Self {
        let (addressed, declared) = (addressed(source), declared(root));
        // A directory's name is often only its owner's choice.
        let (first, second) = if let Source::Directory(_) = source {
            (declared, addressed)
        } else {
            (addressed, declared)
        };
        let name = [first.name, second.name]
            .into_iter()
            .flatten()
            .map(|name| plain(&name))
            .find(|name| is_name(name));
        Self {
            name,
            version: first.version.or(second.version),
        }
    }
}

/// The library's name from `--name`, which may be the crate's.
pub fn typed_name(typed: &str) -> Result<String> {
    let name = typed.trim();
    let name = name
        .strip_suffix("-sys")
        .or(name.strip_suffix("_sys"))
        .unwrap_or(name);
    ensure!(
        is_name(name),
        "{typed:?} cannot name a crate; use letters, digits, `-` and `_`, starting with a letter"
    );
    Ok(name.to_owned())
}

fn is_name(name: &str) -> bool {
    pattern!("^[A-Za-z][A-Za-z0-9_-]*$").is_match(name)
}

/// Without a series, as in `libpng1.6`, and without what Cargo refuses.
fn plain(name: &str) -> String {
    let name = pattern!(r"[-_]?\d+(\.\d+)+$")
        .replace(name, "")
        .to_lowercase()
        .replace("++", "pp");
    pattern!("[^a-z0-9_]+")
        .replace_all(&name, "-")
        .trim_matches('-')
        .to_owned()
}

/// The letters of a name, for comparing a library's with its files'.
pub fn essence(name: &str) -> String {
    let name = name.to_lowercase();
    pattern!(r"^lib|lib$|[^a-z0-9]|[\d.]+$")
        .replace_all(&name, "")
        .into_owned()
}

/// Splits `foo-1.2.3`, `foo_1.2.3+dfsg` or `v1.2.3`.
fn split(label: &str) -> Identity {
    let form = pattern!(
        r"(?i)^(?:(.+?)[-_])??v?(\d+(?:[._]\d+)+[a-z]?(?:-?(?:rc|beta|alpha)\d*)?|\d{4,})(?:$|[-+~.])"
    );
    match form.captures(label) {
        Some(found) => Identity {
            name: found.get(1).map(|name| name.as_str().to_owned()),
            version: Some(found[2].replace('_', ".")),
        },
        None => Identity {
            name: Some(label.to_owned()),
            version: None,
        },
    }
}

fn addressed(source: &Source) -> Identity {
    let last = |location: &str| {
        let path = location
            .split(['?', '#'])
            .next()
            .unwrap_or("")
            .trim_end_matches(['/', '\\']);
        path.rsplit(['/', '\\', ':'])
            .next()
            .unwrap_or("")
            .to_owned()
    };
    match source {
        Source::Archive {
            location, debian, ..
        } => {
            let file = last(location);
            let label = pattern!(r"(\.orig)?\.(tar(\.\w+)?|t[gx]z|tbz2?|zip)$").replace(&file, "");
            if let Some(debian) = debian {
                let version = label
                    .split_once('_')
                    .and_then(|(_, version)| split(version).version);
                return Identity {
                    name: Some(debian.package.clone()),
                    version,
                };
            }
            // Forges name an archive after its tag or commit alone.
            let repository = pattern!("/([^/]+)/(?:-/)?archive/")
                .captures(location)
                .map(|found| found[1].to_owned());
            let in_file = split(&label);
            Identity {
                name: repository.or(in_file.name),
                version: in_file.version,
            }
        }
        Source::Git { url, tag, .. } => Identity {
            name: Some(last(url).trim_end_matches(".git").to_owned()),
            version: tag.as_deref().and_then(|tag| split(tag).version),
        },
        Source::Directory(_) => {
            let path = source
                .local_path()
                .and_then(|path| path.canonicalize().ok())
                .unwrap_or_default();
            split(&last(&path.to_string_lossy()))
        }
    }
}

fn declared(root: &Path) -> Identity {
    let declarations = [
        (
            "CMakeLists.txt",
            pattern!(r#"(?im)^\s*project\s*\(\s*"?([\w.+-]+)(?:[^)]*?\bVERSION\s+"?(\d[\d.]*))?"#),
        ),
        (
            "meson.build",
            pattern!(r"(?m)^project\s*\(\s*'([^']+)'(?:[^)]*?\bversion\s*:\s*'(\d[^']*))?"),
        ),
        (
            "configure.ac",
            pattern!(r"(?m)^AC_INIT\(\s*\[?([\w.+ -]+)\]?\s*,\s*\[?(\d[\w.]*)?"),
        ),
    ];
    let mut identity = Identity {
        name: None,
        version: None,
    };
    for (file, declaration) in declarations {
        if let Some(found) = declaration.captures(&tree::text(&root.join(file))) {
            identity.name.get_or_insert(found[1].to_owned());
            identity.version = identity
                .version
                .or(found.get(2).map(|version| version.as_str().to_owned()));
        }
    }
    identity.version = identity
        .version
        .or_else(|| split(tree::text(&root.join("VERSION")).trim()).version);
    identity
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_the_name_and_the_version() {
        for (location, name, version) in [
            (
                "https://example.org/dl/foo-bar-1.2.3.tar.gz",
                "foo-bar",
                Some("1.2.3"),
            ),
            (
                "https://example.org/o/Foo/archive/refs/tags/v2.0.tar.gz",
                "foo",
                Some("2.0"),
            ),
            (
                "https://example.org/o/foo/archive/foo-1_19_0.zip",
                "foo",
                Some("1.19.0"),
            ),
            (
                "libx264-9.1-rc2.tar.xz?mirror=1",
                "libx264",
                Some("9.1-rc2"),
            ),
            ("/sources/foo++-20230101.tgz", "foopp", Some("20230101")),
            ("foo.tar", "foo", None),
        ] {
            let source = Source::Archive {
                location: location.to_owned(),
                sha256: String::new(),
                debian: None,
            };
            let found = Identity::of(&source, Path::new("/nonexistent"));
            assert_eq!(
                (found.name.as_deref(), found.version.as_deref()),
                (Some(name), version),
                "{location}"
            );
        }
    }
}
