//! A source as people name it, and pinned.

use super::{pattern, tree};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use sysforge::internal::{Agent, DebianSource, Store, redact, typed_path};
use sysforge::{Archive, Directory, Git};

pub const FORMS: &str =
    "An archive's URL or path, a directory, git+URL#TAG-OR-COMMIT, or debian:PACKAGE[/SUITE]";

pub enum Source {
    Archive {
        location: String,
        sha256: String,
        debian: Option<Debian>,
    },
    Git {
        url: String,
        commit: String,
        tag: Option<String>,
    },
    Directory(String),
}

pub struct Debian {
    pub package: String,
    pub suite: String,
    pub homepage: Option<String>,
}

fn with_agent<T>(job: impl FnOnce(&Agent) -> sysforge::Result<T>) -> Result<T> {
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    Ok(job(&Agent::new(
        &Store::open()?,
        "source",
        scratch.path(),
    )?)?)
}

impl Source {
    /// Learns the hash or the commit. An archive is then in the store.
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

    /// Its file or directory, if it is on this machine.
    pub fn local_path(&self) -> Option<PathBuf> {
        match self {
            Self::Archive { location, .. } | Self::Directory(location) if !is_remote(location) => {
                Some(typed_path(location))
            }
            _ => None,
        }
    }

    /// Makes a copy of its tree in the new directory `root`.
    pub fn unpack(&self, root: &Path) -> Result<()> {
        let source: sysforge::Source = match self {
            Self::Archive {
                location, sha256, ..
            } => Archive::new(location, sha256).into(),
            Self::Git {
                url,
                commit,
                tag: Some(tag),
            } => Git::new(url, commit).tag(tag).into(),
            Self::Git {
                url,
                commit,
                tag: None,
            } => Git::new(url, commit).into(),
            Self::Directory(path) => Directory::new(typed_path(path)).into(),
        };
        with_agent(|agent| agent.unpack_named(&source, root))
    }

    /// Copies a source of this machine into the crate at `root`, so that the crate works elsewhere. A directory gets `name`.
    pub fn copy_into_crate(&mut self, root: &Path, name: &str) -> Result<()> {
        let Some(path) = self.local_path() else {
            return Ok(());
        };
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        let place = format!("vendor/{}", if path.is_dir() { name } else { &own_name });
        let copy = root.join(&place);
        ensure!(
            !copy.exists(),
            "{} exists already, and is not overwritten; move it away",
            copy.display()
        );
        std::fs::create_dir_all(root.join("vendor"))?;
        if path.is_dir() {
            self.unpack(&copy)
                .inspect_err(|_| crate::files::take_back(&copy))?;
        } else {
            crate::files::replace(&copy, std::fs::File::open(&path)?)?;
        }
        if let Self::Archive { location, .. } | Self::Directory(location) = self {
            *location = place;
        }
        Ok(())
    }

    /// The features of sysforge that it needs.
    pub fn features(&self) -> Result<Vec<&'static str>> {
        let Self::Archive {
            location, sha256, ..
        } = self
        else {
            return Ok(vec!["source"]);
        };
        let format = with_agent(|agent| agent.format_feature(&Archive::new(location, sha256)))?;
        Ok(["archive"].into_iter().chain(format).collect())
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Archive { .. } => "Archive",
            Self::Git { .. } => "Git",
            Self::Directory(_) => "Directory",
        }
    }

    /// The arguments of its type's `new`, each with a name for a constant.
    pub fn arguments(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::Archive {
                location, sha256, ..
            } => vec![("URL", redact(location)), ("SHA256", sha256.clone())],
            Self::Git { url, commit, .. } => vec![("URL", redact(url)), ("COMMIT", commit.clone())],
            Self::Directory(path) => vec![("DIR", path.clone())],
        }
    }

    /// The calls that follow `new`.
    pub fn calls(&self) -> String {
        match self {
            Self::Archive {
                debian: Some(Debian { package, suite, .. }),
                ..
            } => {
                format!(".debian({package:?}, {suite:?})")
            }
            Self::Git { tag: Some(tag), .. } => format!(".tag({tag:?})"),
            _ => String::new(),
        }
    }

    /// As a Rust expression that stands alone.
    pub fn expression(&self) -> String {
        let arguments: Vec<String> = self
            .arguments()
            .iter()
            .map(|(_, value)| format!("{value:?}"))
            .collect();
        format!(
            "{}::new({}){}",
            self.type_name(),
            arguments.join(", "),
            self.calls()
        )
    }

    /// What its author should know.
    pub fn caveat(&self) -> Option<String> {
        let Self::Archive {
            debian: Some(debian),
            ..
        } = self
        else {
            return None;
        };
        let place = debian
            .homepage
            .as_ref()
            .map_or(String::new(), |page| format!(" Look for it at {page}."));
        Some(format!(
            "the archive is from this machine's Debian mirror, which may be private and drops old versions. Add upstream's URL of the same file with `.mirror(URL)`.{place}"
        ))
    }
}

fn is_remote(location: &str) -> bool {
    location.contains("://") && !location.starts_with("file://")
}

fn pin_git(repository: &str) -> Result<Source> {
    let (url, name) = repository.rsplit_once('#').unwrap_or((repository, "HEAD"));
    if pattern!("^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$").is_match(name) {
        return Ok(Source::Git {
            url: url.to_owned(),
            commit: name.to_lowercase(),
            tag: None,
        });
    }
    let listed = Command::new("git")
        .args(["ls-remote", "--", url, name, &format!("{name}^{{}}")])
        .output()
        .context("cannot run git")?;
    ensure!(
        listed.status.success(),
        "git cannot read {url}: {}",
        String::from_utf8_lossy(&listed.stderr).trim()
    );
    let listed = String::from_utf8_lossy(&listed.stdout);
    // An annotated tag is an object of its own, and `^{}` is the commit behind it.
    let wanted = [
        format!("refs/tags/{name}^{{}}"),
        format!("refs/tags/{name}"),
        format!("refs/heads/{name}"),
        name.to_owned(),
    ];
    let found = wanted.iter().find_map(|wanted| {
        listed
            .lines()
            .filter_map(|entry| entry.split_once('\t'))
            .find(|(_, full)| full == wanted)
    });
    let (commit, full) = found.with_context(|| {
        format!("{url} has no tag or branch `{name}`; a commit must be given in full")
    })?;
    let tag = full.starts_with("refs/tags/").then(|| name.to_owned());
    Ok(Source::Git {
        url: url.to_owned(),
        commit: commit.to_owned(),
        tag,
    })
}

fn pin_debian(typed: &str) -> Result<Source> {
    let (package, suite) = typed
        .split_once('/')
        .map_or((typed, own_suite()), |(name, suite)| {
            (name, suite.to_owned())
        });
    let DebianSource {
        sha256,
        records,
        mirror,
    } = with_agent(|agent| agent.debian_source(package, &suite))?;
    let record = records
        .split("\n\n")
        .find(|record| record.contains(&sha256))
        .unwrap_or_default();
    let field = |name: &str| {
        record
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    };
    let file = record
        .lines()
        .find(|line| line.contains(&sha256))
        .and_then(|line| line.split(' ').next_back());
    let (Some(dir), Some(file)) = (field("Directory"), file) else {
        bail!(
            "the index of Debian {suite} does not say where the archive of {package} is; give its URL"
        );
    };
    let debian = Debian {
        package: package.to_owned(),
        suite,
        homepage: field("Homepage").map(str::to_owned),
    };
    Ok(Source::Archive {
        location: format!("{}/{dir}/{file}", pool_root(&mirror)?),
        sha256,
        debian: Some(debian),
    })
}

/// The URL under which a mirror in apt's notation has `pool/`, for users without apt.
fn pool_root(mirror: &str) -> Result<String> {
    let mirror = mirror.trim_end_matches('/');
    if let Some(path) = mirror.strip_prefix("file:") {
        return Ok(format!("file:///{}", path.trim_start_matches('/')));
    }
    let list = mirror
        .strip_prefix("mirror+file:")
        .map_or(mirror.to_owned(), |path| tree::text(Path::new(path)));
    let Some(found) = pattern!(r"(?m)^(?:tor\+)?(https?://\S+)").captures(&list) else {
        bail!(
            "only apt can read this machine's Debian mirror, {}; give the archive's URL",
            redact(mirror)
        );
    };
    Ok(found[1].trim_end_matches('/').to_owned())
}

/// This machine's suite, if it runs Debian.
fn own_suite() -> String {
    let release = tree::text(Path::new("/etc/os-release"));
    let codename = pattern!(r"(?m)^VERSION_CODENAME=(\w+)")
        .captures(&release)
        .map(|found| found[1].to_owned());
    codename
        .filter(|_| release.lines().any(|line| line == "ID=debian"))
        .unwrap_or("stable".to_owned())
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
