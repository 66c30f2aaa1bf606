//! This file turns a source, as a user names it, into one that is pinned by a hash or a commit.

use super::dependency::{is_related, is_same_library};
use super::identity::essence;
use super::{pattern, tree};
use crate::files::{replace, take_back};
use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use sysforge::internal::{Agent, Store, redact, typed_path};
use sysforge::{Archive, Directory, Git};

/// The forms in which a user can name a source.
pub const FORMS: &str =
    "An archive's URL or path, a directory, git+URL#TAG-OR-COMMIT, or debian:PACKAGE[/SUITE]";

/// A source with all that a recipe says about it.
pub enum PinnedSource {
    Archive {
        /// A URL or a path.
        location: String,
        sha256: String,
        debian: Option<DebianPackage>,
    },
    Git {
        url: String,
        commit: String,
        tag: Option<String>,
    },
    Directory(String),
}

/// The source package from which an archive comes.
pub struct DebianPackage {
    pub package: String,
    pub suite: String,
    pub homepage: Option<String>,
    /// The development packages that Debian builds it with.
    pub(super) build_depends: Vec<String>,
}

impl DebianPackage {
    /// The libraries that Debian builds it with.
    pub fn libraries(&self) -> Vec<String> {
        self.build_depends
            .iter()
            .map(|package| library_in(package))
            .collect()
    }

    /// The one of its development packages that probably has the library `name`.
    pub fn package_with(&self, name: &str) -> Option<&String> {
        let ends_alike = |library: &str, name: &str| {
            essence(library).len() > 2 && essence(name).ends_with(&essence(library))
        };
        let tests = [is_same_library, is_related, ends_alike];
        tests.iter().find_map(|test| {
            self.build_depends
                .iter()
                .find(|package| test(&library_in(package), name))
        })
    }

    /// Where Debian has the source of the library `name`.
    pub fn source_of(&self, name: &str) -> Option<DebianLibrary> {
        let usual = format!("lib{}-dev", name.to_lowercase().trim_start_matches("lib"));
        let package = self.package_with(name).unwrap_or(&usual);
        let records = with_agent(|agent| agent.debian_records(package, &self.suite)).ok()?;
        Some(DebianLibrary {
            name: library_in(package),
            source: format!("debian:{}/{}", field(&records, "Package")?, self.suite),
            dependency_count: development_packages(&records).len(),
        })
    }
}

/// A library that a Debian package is built with.
pub struct DebianLibrary {
    pub name: String,
    /// In the form `debian:PACKAGE/SUITE`.
    pub source: String,
    /// How many libraries that source is itself built with.
    pub dependency_count: usize,
}

/// `libfoo` for `libfoo-dev` and `libfoo-1.0-dev`.
fn library_in(package: &str) -> String {
    pattern!(r"(-?\d+\.\d+|-\d+)?-dev$")
        .replace(package, "")
        .into_owned()
}

/// The packages in a record's build dependencies whose names end in `-dev`.
fn development_packages(record: &str) -> Vec<String> {
    let mut packages = Vec::new();
    for name in ["Build-Depends", "Build-Depends-Arch"] {
        for entry in field(record, name).unwrap_or_default().split([',', '|']) {
            let package = entry
                .trim()
                .split([' ', ':', '('])
                .next()
                .unwrap_or_default();
            if package.ends_with("-dev") {
                packages.push(package.to_owned());
            }
        }
    }
    packages
}

impl PinnedSource {
    /// Learns the hash or the commit of a source in one of the [`FORMS`]. An archive is then in the
    /// store.
    pub fn pin(typed: &str) -> Result<Self> {
        let typed = typed.trim();
        ensure!(!typed.is_empty(), "the source is empty. It can be: {FORMS}");
        if let Some(repository) = typed.strip_prefix("git+") {
            return pin_git(repository);
        }
        if let Some(package) = typed.strip_prefix("debian:") {
            return pin_debian(package.trim());
        }
        if !is_remote(typed) && typed_path(typed).is_dir() {
            return Ok(Self::Directory(typed.to_owned()));
        }
        ensure!(
            !typed.ends_with(".git"),
            "{typed} is a git repository; write git+{typed}#TAG"
        );
        Ok(Self::Archive {
            location: typed.to_owned(),
            sha256: with_agent(|agent| agent.hash(typed))?,
            debian: None,
        })
    }

    pub fn debian(&self) -> Option<&DebianPackage> {
        match self {
            Self::Archive { debian, .. } => debian.as_ref(),
            Self::Git { .. } | Self::Directory(_) => None,
        }
    }

    /// The source's file or directory, if that is on this machine.
    pub fn local_path(&self) -> Option<PathBuf> {
        match self {
            Self::Archive { location, .. } | Self::Directory(location) if !is_remote(location) => {
                Some(typed_path(location))
            }
            _ => None,
        }
    }

    /// Makes a copy of the source's tree in the new directory `root`.
    pub fn unpack(&self, root: &Path) -> Result<()> {
        let source: sysforge::Source = match self {
            Self::Archive {
                location, sha256, ..
            } => Archive::new(location, sha256).into(),
            Self::Git { url, commit, tag } => {
                let mut git = Git::new(url, commit);
                if let Some(tag) = tag {
                    git = git.tag(tag);
                }
                git.into()
            }
            Self::Directory(path) => Directory::new(typed_path(path)).into(),
        };
        with_agent(|agent| agent.unpack_named(&source, root))
    }

    /// Copies a local source into the crate at `root`, so that the crate works on other machines,
    /// and returns the copy's path. The copy of a directory is called `dir_name`.
    pub fn copy_into_crate(&mut self, root: &Path, dir_name: &str) -> Result<Option<PathBuf>> {
        let Some(path) = self.local_path() else {
            return Ok(None);
        };
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = if path.is_dir() { dir_name } else { &own_name };
        let relative = format!("vendor/{name}");
        let copy = root.join(&relative);
        ensure!(
            !copy.exists(),
            "{} exists already, and is not overwritten; move it away",
            copy.display()
        );
        fs::create_dir_all(root.join("vendor"))?;
        if path.is_dir() {
            self.unpack(&copy).inspect_err(|_| take_back(&copy))?;
        } else {
            replace(&copy, File::open(&path)?)?;
        }
        if let Self::Archive { location, .. } | Self::Directory(location) = self {
            *location = relative;
        }
        Ok(Some(copy))
    }

    /// The Cargo features of sysforge that the source needs.
    pub fn features(&self) -> Result<Vec<&'static str>> {
        let mut features = match self {
            Self::Archive { .. } => vec!["archive"],
            Self::Git { .. } | Self::Directory(_) => vec!["source"],
        };
        features.extend(self.format_feature()?);
        Ok(features)
    }

    /// The Cargo feature of sysforge that unpacks this archive, if its format needs one.
    pub fn format_feature(&self) -> Result<Option<&'static str>> {
        match self {
            Self::Archive {
                location, sha256, ..
            } => with_agent(|agent| agent.format_feature(&Archive::new(location, sha256))),
            Self::Git { .. } | Self::Directory(_) => Ok(None),
        }
    }

    /// The name of sysforge's type for this kind of source.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Archive { .. } => "Archive",
            Self::Git { .. } => "Git",
            Self::Directory(_) => "Directory",
        }
    }

    /// The arguments of that type's `new`, without any password.
    pub fn arguments(&self) -> Vec<String> {
        match self {
            Self::Archive {
                location, sha256, ..
            } => vec![redact(location), sha256.clone()],
            Self::Git { url, commit, .. } => vec![redact(url), commit.clone()],
            Self::Directory(path) => vec![path.clone()],
        }
    }

    /// The calls that follow `new`, as Rust code.
    pub fn setters(&self) -> String {
        match self {
            Self::Archive {
                debian: Some(debian),
                ..
            } => format!(".debian({:?}, {:?})", debian.package, debian.suite),
            Self::Git { tag: Some(tag), .. } => format!(".tag({tag:?})"),
            _ => String::new(),
        }
    }

    /// The source as a Rust expression that needs no constants.
    pub fn expression(&self) -> String {
        let mut literals = Vec::new();
        for argument in self.arguments() {
            literals.push(format!("{argument:?}"));
        }
        self.expression_with(&literals.join(", "))
    }

    /// The source as a Rust expression, with this code as the `arguments` of `new`.
    pub fn expression_with(&self, arguments: &str) -> String {
        format!("{}::new({arguments}){}", self.type_name(), self.setters())
    }

    /// What the author of a recipe with this source should know.
    pub fn caveat(&self) -> Option<String> {
        let debian = self.debian()?;
        let mut caveat = String::from(
            "the archive is from this machine's Debian mirror, which may be private and drops old \
             versions. Add upstream's URL of the same file with `.mirror(URL)`.",
        );
        if let Some(homepage) = &debian.homepage {
            caveat += &format!(" Look for it at {homepage}.");
        }
        Some(caveat)
    }
}

/// Runs `job` with an agent that has a temporary directory.
fn with_agent<T>(job: impl FnOnce(&Agent) -> sysforge::Result<T>) -> Result<T> {
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let agent = Agent::new(&Store::open()?, "source", scratch.path())?;
    Ok(job(&agent)?)
}

fn is_remote(location: &str) -> bool {
    location.contains("://") && !location.starts_with("file://")
}

/// Pins `URL` or `URL#NAME`, where the name is a commit, a tag or a branch.
fn pin_git(repository: &str) -> Result<PinnedSource> {
    let (url, name) = repository.rsplit_once('#').unwrap_or((repository, "HEAD"));
    if pattern!("^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$").is_match(name) {
        return Ok(PinnedSource::Git {
            url: url.to_owned(),
            commit: name.to_lowercase(),
            tag: None,
        });
    }
    let output = Command::new("git")
        .args(["ls-remote", "--", url, name, &format!("{name}^{{}}")])
        .output()
        .context("cannot run git")?;
    ensure!(
        output.status.success(),
        "git cannot read {url}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    let listing = String::from_utf8_lossy(&output.stdout);
    // An annotated tag is an object of its own, and `^{}` is the commit behind it.
    for (reference, tag) in [
        (format!("refs/tags/{name}^{{}}"), Some(name)),
        (format!("refs/tags/{name}"), Some(name)),
        (format!("refs/heads/{name}"), None),
        (
            name.to_owned(),
            name.strip_prefix("refs/tags/").and(Some(name)),
        ),
    ] {
        let ending = format!("\t{reference}");
        if let Some(commit) = listing.lines().find_map(|line| line.strip_suffix(&ending)) {
            return Ok(PinnedSource::Git {
                url: url.to_owned(),
                commit: commit.to_owned(),
                tag: tag.map(str::to_owned),
            });
        }
    }
    bail!("{url} has no tag or branch `{name}`; a commit must be given in full")
}

/// Pins `PACKAGE` or `PACKAGE/SUITE`.
fn pin_debian(typed: &str) -> Result<PinnedSource> {
    let own_suite = own_suite();
    let (package, suite) = typed.split_once('/').unwrap_or((typed, &own_suite));
    let found = with_agent(|agent| agent.debian_source(package, suite))?;
    let mut records = found.records.split("\n\n");
    let record = records.find(|record| record.contains(&found.sha256));
    let record = record.unwrap_or_default();
    let Some(path) = path_in_pool(record, &found.sha256) else {
        bail!(
            "the index of Debian {suite} does not say where the archive of {package} is; give its \
             URL"
        );
    };
    Ok(PinnedSource::Archive {
        location: format!("{}/{path}", pool_root(&found.mirror)?),
        debian: Some(DebianPackage {
            package: package.to_owned(),
            suite: suite.to_owned(),
            homepage: field(record, "Homepage").map(str::to_owned),
            build_depends: development_packages(record),
        }),
        sha256: found.sha256,
    })
}

/// Where a mirror has the file with this hash, according to a record of Debian's index.
fn path_in_pool(record: &str, sha256: &str) -> Option<String> {
    let dir = field(record, "Directory")?;
    let checksum_line = record.lines().find(|line| line.contains(sha256))?;
    let file = checksum_line.rsplit(' ').next()?;
    Some(format!("{dir}/{file}"))
}

fn field<'a>(record: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("{name}: ");
    record.lines().find_map(|line| line.strip_prefix(&start))
}

/// The URL under which a mirror in apt's notation has `pool/`, for users without apt.
fn pool_root(mirror: &str) -> Result<String> {
    let mirror = mirror.trim_end_matches('/');
    if let Some(path) = mirror.strip_prefix("file:") {
        return Ok(format!("file:///{}", path.trim_start_matches('/')));
    }
    let list = match mirror.strip_prefix("mirror+file:") {
        Some(path) => tree::text(Path::new(path)),
        None => mirror.to_owned(),
    };
    let Some(found) = pattern!(r"(?m)^(?:tor\+)?(https?://\S+)").captures(&list) else {
        bail!(
            "only apt can read this machine's Debian mirror, {}; give the archive's URL",
            redact(mirror)
        );
    };
    Ok(found[1].trim_end_matches('/').to_owned())
}

/// This machine's suite if it runs Debian, and otherwise `stable`.
fn own_suite() -> String {
    let release = tree::text(Path::new("/etc/os-release"));
    if release.lines().any(|line| line == "ID=debian")
        && let Some(codename) = pattern!(r"(?m)^VERSION_CODENAME=(\w+)").captures(&release)
    {
        return codename[1].to_owned();
    }
    "stable".to_owned()
}

#[cfg(test)]
mod tests {
    use super::pool_root;

    #[test]
    fn the_pool_is_where_the_machines_mirror_is() {
        let list = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &list,
            "# nearest first\nfile:/srv/debian\nhttps://b.example/debian/\tpriority:1\n",
        )
        .unwrap();
        for (mirror, root) in [
            ("http://a.example/debian/", "http://a.example/debian"),
            ("tor+https://a.example/debian/", "https://a.example/debian"),
            (
                &format!("mirror+file:{}/", list.path().display()),
                "https://b.example/debian",
            ),
            ("file:/srv/debian/", "file:///srv/debian"),
            ("file:///srv/debian/", "file:///srv/debian"),
        ] {
            assert_eq!(pool_root(mirror).unwrap(), root);
        }
        let error = pool_root("ssh://me:secret@a.example/debian/")
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("give the archive's URL") && !error.contains("secret"),
            "{error}"
        );
    }
}
