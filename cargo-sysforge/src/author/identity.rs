//! This file works out a library's name and version.

use super::source::PinnedSource;
use super::{pattern, tree};
use anyhow::{Result, ensure};
use std::path::Path;

/// Each field is `None` if it is unknown.
#[derive(Default)]
pub struct NameAndVersion {
    pub name: Option<String>,
    pub version: Option<String>,
}

impl NameAndVersion {
    /// What the source's address says, and otherwise what the project in `root` declares.
    pub fn of(source: &PinnedSource, root: &Path) -> Self {
        let mut answers = [in_address(source), declared(root)];
        // A directory's name is often only its owner's choice.
        if let PinnedSource::Directory(_) = source {
            answers.reverse();
        }
        let mut best = Self::default();
        for answer in answers {
            let name = answer.name.as_deref().map(normalized);
            best.name = best.name.or(name.filter(|name| is_crate_name(name)));
            best.version = best.version.or(answer.version);
        }
        best
    }
}

/// The library's name from `--name`, where the user may have typed the crate's name.
pub fn typed_name(typed: &str) -> Result<String> {
    let name = typed.trim();
    let name = name
        .strip_suffix("-sys")
        .or(name.strip_suffix("_sys"))
        .unwrap_or(name);
    ensure!(
        is_crate_name(name),
        "{typed:?} cannot name a crate; use letters, digits, `-` and `_`, starting with a letter"
    );
    Ok(name.to_owned())
}

fn is_crate_name(name: &str) -> bool {
    pattern!("^[A-Za-z][A-Za-z0-9_-]*$").is_match(name)
}

/// A name without a version at its end, as in `libpng1.6`, and without what Cargo refuses.
pub fn normalized(name: &str) -> String {
    let name = pattern!(r"[-_]?\d+(\.\d+)+$")
        .replace(name, "")
        .to_lowercase()
        .replace("++", "pp");
    pattern!("[^a-z0-9_]+")
        .replace_all(&name, "-")
        .trim_matches('-')
        .to_owned()
}

/// A name without its case, punctuation, `lib` and version, so that `libFoo-2` and `foo` are equal.
pub fn essence(name: &str) -> String {
    let name = name.to_lowercase();
    pattern!(r"^lib|lib$|[^a-z0-9]|[\d.]+$")
        .replace_all(&name, "")
        .into_owned()
}

/// Whether `project` has its name from the library `lib`, and so is not one of several libraries.
pub fn is_named_after(project: &str, lib: &str) -> bool {
    essence(lib).starts_with(&essence(project))
}

/// The usual name of the library `name`, whose first archive is `lib`. That is what follows `-l`,
/// without a version that the one has and the other lacks.
pub fn links(name: &str, lib: Option<&String>) -> String {
    let plain = name
        .strip_prefix("lib")
        .filter(|rest| !rest.is_empty())
        .unwrap_or(name);
    let plain = plain.trim_start_matches(['-', '_']);
    match lib {
        Some(lib) if essence(lib) == essence(name) && lib.len() < plain.len() => lib.clone(),
        _ => plain.to_owned(),
    }
}

/// Splits `foo-1.2.3`, `foo_1.2.3+dfsg` or `v1.2.3`.
fn in_label(label: &str) -> NameAndVersion {
    let form = pattern!(
        r"(?ix) ^ (?: (.+?) [-_] )?? v?
        ( \d+ (?:[._]\d+)+ [a-z]? (?: -? (?:rc|beta|alpha) \d* )? | \d{4,} )
        (?: $ | [-+~.] )"
    );
    match form.captures(label) {
        Some(found) => NameAndVersion {
            name: found.get(1).map(|name| name.as_str().to_owned()),
            version: Some(found[2].replace('_', ".")),
        },
        None => NameAndVersion {
            name: Some(label.to_owned()),
            version: None,
        },
    }
}

fn in_address(source: &PinnedSource) -> NameAndVersion {
    match source {
        PinnedSource::Archive {
            location,
            debian: Some(debian),
            ..
        } => {
            let label = archive_label(location);
            let (_, version) = label.split_once('_').unwrap_or_default();
            NameAndVersion {
                name: Some(debian.package.clone()),
                version: in_label(version).version,
            }
        }
        PinnedSource::Archive { location, .. } => {
            let mut found = in_label(&archive_label(location));
            // Forges name an archive after its tag or commit alone.
            if let Some(repository) = pattern!("/([^/]+)/(?:-/)?archive/").captures(location) {
                found.name = Some(repository[1].to_owned());
            }
            found
        }
        PinnedSource::Git { url, tag, .. } => NameAndVersion {
            name: Some(last_component(url).trim_end_matches(".git").to_owned()),
            version: tag.as_deref().and_then(|tag| in_label(tag).version),
        },
        PinnedSource::Directory(_) => {
            let path = source.local_path().unwrap_or_default();
            let path = path.canonicalize().unwrap_or_default();
            in_label(last_component(&path.to_string_lossy()))
        }
    }
}

/// The name of an archive's file, without its extensions.
fn archive_label(location: &str) -> String {
    let extensions = pattern!(r"(\.orig)?\.(tar(\.\w+)?|t[gx]z|tbz2?|zip)$");
    extensions
        .replace(last_component(location), "")
        .into_owned()
}

/// The last name in a path or a URL.
fn last_component(location: &str) -> &str {
    let path = location.split(['?', '#']).next().unwrap_or("");
    let path = path.trim_end_matches(['/', '\\']);
    path.rsplit(['/', '\\', ':']).next().unwrap_or("")
}

/// What the files of the project's build systems say.
fn declared(root: &Path) -> NameAndVersion {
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
    let mut declared = NameAndVersion::default();
    for (file, declaration) in declarations {
        if let Some(found) = declaration.captures(&tree::text(&root.join(file))) {
            declared.name.get_or_insert(found[1].to_owned());
            if let Some(version) = found.get(2) {
                declared.version.get_or_insert(version.as_str().to_owned());
            }
        }
    }
    if declared.version.is_none() {
        declared.version = in_label(tree::text(&root.join("VERSION")).trim()).version;
    }
    declared
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_is_the_usual_name() {
        for (name, lib, expected) in [
            ("libssh2", "ssh2", "ssh2"),
            ("libpng", "png16", "png"),
            ("libuv1", "uv", "uv"),
            ("zlib", "z", "z"),
            ("brotli", "brotlienc", "brotli"),
        ] {
            assert_eq!(links(name, Some(&lib.to_owned())), expected);
        }
    }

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
            let source = PinnedSource::Archive {
                location: location.to_owned(),
                sha256: String::new(),
                debian: None,
            };
            let found = NameAndVersion::of(&source, Path::new("/nonexistent"));
            assert_eq!(
                (found.name.as_deref(), found.version.as_deref()),
                (Some(name), version),
                "{location}"
            );
        }
    }
}
