//! The `apt` origin: Debian's source archives, through the machine's own mirror.
//!
//! apt runs with a private sources list and state, so it needs no root and changes nothing on the
//! system. Its signature and expiry checks are left as the machine has them.

use super::{Failure, FailureKind, Fetcher};
use crate::error::{Error, Result};
use crate::host::command::Command;
use crate::host::fs::{self, Scratch};
use crate::host::hash;
use crate::host::program::which;
use crate::text::{is_name, put_first, unique};
use std::path::{Path, PathBuf};
use std::time::Duration;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The machine's hooks would refresh its other caches from our lists.
const NO_HOOKS: &str = "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n\
                        #clear APT::Update::Post-Invoke-Success;\n#clear APT::Update::Post-Invoke-Stats;\n";

/// How long an index serves the other build scripts that use the store.
const INDEX_LIFETIME: Duration = Duration::from_secs(60 * 60);

/// A source package whose archive is in the store.
#[cfg(feature = "internal")]
pub struct DebianSource {
    /// The archive's hash.
    pub sha256: String,
    /// What the suite's index says about the package.
    pub records: String,
    /// The mirror that has it, as the machine's configuration names that. It may hold a password.
    pub mirror: String,
}

impl Fetcher {
    fn apt<'a>(
        &self,
        package: &str,
        suite: &'a str,
        scratch: &'a Scratch,
    ) -> Result<Apt<'a>, Failure> {
        if which("apt-get").is_none() {
            return Err(Failure::unavailable("skipped, as there is no apt-get here"));
        }
        if !is_name(package) || !is_name(suite) {
            return Err(Failure::permanent("that is not a Debian package and suite"));
        }
        let name = format!("apt-{suite}-index");
        let lists = self
            .store
            .temporary_dir(&name)
            .unwrap_or_else(|| self.state_dir.join(&name));
        let mut apt = Apt {
            _held: fs::hold(&lists),
            lists,
            dir: scratch.path(),
            suite,
            mirror: String::new(),
        };
        let _lock = self.store.lock(&self.library, &name)?;
        apt.update()?;
        Ok(apt)
    }

    /// Puts the package's archive in the store.
    #[cfg(feature = "internal")]
    pub(crate) fn debian_source(&self, package: &str, suite: &str) -> Result<DebianSource> {
        let scratch = Scratch::new(&self.state_dir)?;
        let file = scratch.path().join("file");
        let fetch = || -> Result<DebianSource, Failure> {
            if self.limits.offline {
                return Err(Failure::permanent(
                    "SYSFORGE_OFFLINE or CARGO_NET_OFFLINE is set",
                ));
            }
            let sha256 = self.through_apt(package, suite, "", &file)?;
            self.store.add_download(&sha256, &file);
            let apt = self.apt(package, suite, &scratch)?;
            let records = apt
                .command("apt-cache")?
                .args(["showsrc", "--only-source", package])
                .read()?;
            Ok(DebianSource {
                sha256,
                records,
                mirror: apt.mirror,
            })
        };
        fetch().map_err(|failure| {
            crate::error::error!(
                Fetch,
                "cannot obtain the source package {package} of Debian {suite}: {}",
                failure.reason
            )
        })
    }

    /// Puts the package's archive that has the hash `expected` in `file`, or its main one if that is empty.
    pub(super) fn through_apt(
        &self,
        package: &str,
        suite: &str,
        expected: &str,
        file: &Path,
    ) -> Result<String, Failure> {
        let scratch = Scratch::new(&self.state_dir)?;
        let apt = self.apt(package, suite, &scratch)?;
        let downloads = scratch.path().join("downloads");
        fs::create_dir(&downloads)?;
        let source = apt.command("apt-get")?.args([
            "source",
            "--download-only",
            "--tar-only",
            "--only-source",
        ]);
        source
            .arg(format!("{package}/{suite}"))
            .dir(&downloads)
            .read()
            .map_err(classify)?;

        let mut archives = fs::list(&downloads)?;
        put_first(&mut archives, &|path| {
            fs::file_name(path).contains(".orig.tar")
        });
        let is_right = |path: &&PathBuf| {
            expected.is_empty() || hash::of_file(path).is_ok_and(|hash| hash == expected)
        };
        if let Some(right) = archives.iter().find(is_right) {
            return self.receive(&mut fs::open(right)?, None, file);
        }
        // apt has checked what it fetched, so the suite has another version.
        Err(Failure::unavailable(match archives.first() {
            Some(other) => format!("wrong content: its SHA-256 is {}", hash::of_file(other)?),
            None => "the package has no archive".to_owned(),
        }))
    }
}

/// Tells a mirror's or apt's own refusal from a fault of the network. apt has only text for both.
fn classify(error: Error) -> Failure {
    const PASSING: &[&str] = &["Temporary failure", "timed out", "Connection failed"];
    const UNREACHABLE: &[&str] = &[
        "Could not connect",
        "Could not resolve",
        "Unable to connect",
        "Cannot initiate",
        "NOSPLIT",
    ];
    const REFUSED: &[&str] = &[
        "have a Release file",
        "is not signed",
        "is expired",
        "not valid yet",
        "Unable to find a source package",
    ];
    let text = error.to_string();
    let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let statuses = http_errors(&text);
    // After any fault of the network, apt goes on to say that the repository is not signed.
    let kind = if says(PASSING)
        || statuses
            .iter()
            .any(|status| matches!(status, 408 | 429 | 500..))
    {
        FailureKind::Transient
    } else if says(UNREACHABLE)
        || statuses
            .iter()
            .any(|status| !matches!(status, 403 | 404 | 410))
    {
        FailureKind::Permanent
    } else if says(REFUSED) || !statuses.is_empty() {
        FailureKind::Unavailable
    } else {
        FailureKind::Permanent
    };
    Failure::new(kind, text)
}

/// The error statuses in apt's output. A mirror's follows two spaces, and a proxy's the protocol.
fn http_errors(text: &str) -> Vec<u16> {
    let after_marks = ["  ", "HTTP/1.0 ", "HTTP/1.1 "]
        .into_iter()
        .flat_map(|mark| text.split(mark).skip(1));
    let numbers = after_marks.filter_map(|rest| rest.split_whitespace().next()?.parse().ok());
    numbers
        .filter(|number| (400..600).contains(number))
        .collect()
}

struct Apt<'a> {
    lists: PathBuf,
    _held: Option<std::fs::File>,
    dir: &'a Path,
    suite: &'a str,
    mirror: String,
}

impl Apt<'_> {
    /// Finds the mirror that has the suite, and fetches its index unless another script has just done so.
    fn update(&mut self) -> Result<(), Failure> {
        // apt deletes what it does not know beside its lists, but no directory.
        let stamp = self.lists.join("sysforge/mirror");
        let is_fresh = stamp
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| {
                time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < INDEX_LIFETIME
            });
        let (mirrors, stamped) = (mirrors()?, fs::read_text(&stamp).unwrap_or_default());
        if let Some(mirror) = mirrors
            .iter()
            .find(|mirror| is_fresh && hash::of_bytes(mirror) == stamped)
        {
            self.mirror.clone_from(mirror);
            return Ok(());
        }
        fs::remove(&stamp)?;
        fs::create_dir(&self.lists.join("partial"))?;
        let mut failures = Vec::new();
        for mirror in mirrors {
            self.mirror = mirror;
            match self
                .command("apt-get")?
                .args(["-o", "APT::Update::Error-Mode=any", "update"])
                .read()
            {
                // The address may hold a password.
                Ok(_) => return Ok(fs::write(&stamp, hash::of_bytes(&self.mirror))?),
                Err(error) => failures.push(classify(error)),
            }
        }
        // A mirror that did not answer may well have the suite.
        let telling = failures.into_iter().min_by_key(Failure::is_lacking);
        Err(telling.unwrap_or_else(|| {
            Failure::unavailable("skipped, as this machine has no Debian mirror")
        }))
    }

    fn command(&self, program: &str) -> Result<Command> {
        let (list, config) = (self.dir.join("sources.list"), self.dir.join("apt.conf"));
        let signed_by = if Path::new(KEYRING).exists() {
            format!("[signed-by={KEYRING}] ")
        } else {
            String::new()
        };
        fs::write(
            &list,
            format!("deb-src {signed_by}{} {} main\n", self.mirror, self.suite),
        )?;
        fs::write(&config, NO_HOOKS)?;
        let empty = self.dir.join("empty");
        fs::create_dir(&empty)?;
        let options = [
            ("Dir::Etc::SourceList", list.as_path()),
            ("Dir::Etc::SourceParts", &empty),
            ("Dir::State::Lists", &self.lists),
            ("Dir::State::status", Path::new("/dev/null")),
            ("Dir::Cache", self.dir),
        ];
        let options = options
            .iter()
            .flat_map(|(name, path)| ["-o".to_owned(), format!("{name}={}", path.display())]);
        Ok(Command::fetcher(program)
            .args(["-q", "-c"])
            .arg(config)
            .args(options))
    }
}

/// The machine's repositories that may be a Debian mirror, likeliest first.
fn mirrors() -> Result<Vec<String>> {
    let format = "$(COMPONENT) $(RELEASE) $(REPO_URI)";
    let targets = Command::fetcher("apt-get")
        .args(["indextargets", "--no-release-info", "--format", format])
        .read()?;
    let main = targets
        .lines()
        .filter_map(|line| line.strip_prefix("main ")?.split_once(' '));
    let mut mirrors = unique(
        main.filter(|(release, _)| !release.ends_with("security"))
            .map(|(_, uri)| uri.to_owned()),
    );
    if mirrors.iter().any(|uri| uri.contains("debian")) {
        mirrors.retain(|uri| uri.contains("debian"));
    } else if !Path::new(KEYRING).exists() {
        mirrors.clear();
    }
    put_first(&mut mirrors, &|uri| {
        uri.trim_end_matches('/').ends_with("/debian")
    });
    Ok(mirrors)
}
