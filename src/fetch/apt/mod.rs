//! The `apt` origin gets Debian's source archives through the machine's own mirror.
//!
//! apt runs with a private sources list and state, so it needs no root and changes nothing on the
//! system. Its signature and expiry checks are left as the machine has them.

mod output;
#[cfg(feature = "internal")]
mod package;

#[cfg(feature = "internal")]
pub use package::DebianSource;

use super::{Failure, FailureKind, Fetcher};
use crate::error::Result;
use crate::host::command::Command;
use crate::host::fs::{self, Scratch};
use crate::host::hash;
use crate::host::program::which;
use crate::text::{is_name, put_first};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// This configuration turns off the machine's hooks, which would refresh its other caches from our
/// lists.
const NO_HOOKS: &str = "#clear APT::Update::Pre-Invoke;\n\
                        #clear APT::Update::Post-Invoke;\n\
                        #clear APT::Update::Post-Invoke-Success;\n\
                        #clear APT::Update::Post-Invoke-Stats;\n";

/// How long an index serves the other build scripts that use the store.
const INDEX_LIFETIME: Duration = Duration::from_secs(60 * 60);

/// Copies one of the package's archives to `file`, and returns its hash. That is the archive with
/// the hash `expected`, or the main one if `expected` is empty.
pub(super) fn download(
    fetcher: &Fetcher,
    package: &str,
    suite: &str,
    expected: &str,
    file: &Path,
) -> Result<String, Failure> {
    let apt = Apt::new(fetcher, package, suite)?;
    let archives = apt.download_archives()?;
    for archive in &archives {
        if expected.is_empty() || hash::of_file(archive).is_ok_and(|hash| hash == expected) {
            return fetcher.receive(&mut fs::open(archive)?, None, file);
        }
    }
    // apt has checked what it fetched, so the suite has another version.
    Err(Failure::permanent(match archives.first() {
        Some(other) => format!("wrong content: its SHA-256 is {}", hash::of_file(other)?),
        None => "the package has no archive".to_owned(),
    }))
}

/// apt, set up for one source package of one suite.
struct Apt<'a> {
    package: &'a str,
    suite: &'a str,
    mirror: String,
    /// The directory of the suite's index, which build scripts share.
    lists: PathBuf,
    /// While this is open, cleaning the store leaves `lists` alone.
    _lists_in_use: Option<File>,
    /// apt's configuration and its downloads.
    scratch: Scratch,
}

impl<'a> Apt<'a> {
    /// Finds a mirror that has the suite, and makes sure that its index is fresh.
    fn new(fetcher: &Fetcher, package: &'a str, suite: &'a str) -> Result<Self, Failure> {
        if which("apt-get").is_none() {
            return Err(Failure::permanent("skipped, as there is no apt-get here"));
        }
        if !is_name(package) || !is_name(suite) {
            return Err(Failure::permanent("that is not a Debian package and suite"));
        }
        let scratch = Scratch::new(&fetcher.state_dir)?;
        let name = format!("apt-{suite}-index");
        let lists = match fetcher.store.temporary_dir(&name) {
            Some(shared) => shared,
            None => fetcher.state_dir.join(&name),
        };
        let mut apt = Self {
            package,
            suite,
            mirror: String::new(),
            _lists_in_use: fs::hold(&lists),
            lists,
            scratch,
        };
        let _lock = fetcher.store.lock(&fetcher.library, &name)?;
        apt.update()?;
        Ok(apt)
    }

    /// Chooses the mirror and fetches its index, unless another script has just done so.
    fn update(&mut self) -> Result<(), Failure> {
        // The stamp names the mirror by a hash, since its address may hold a password. It has a
        // directory of its own, since apt deletes unknown files beside its lists.
        let stamp = self.lists.join("sysforge/mirror");
        let mirrors = mirrors(self.scratch.path())?;
        if is_fresh(&stamp) {
            let stamped = fs::read_text(&stamp).unwrap_or_default();
            for mirror in &mirrors {
                if hash::of_bytes(mirror) == stamped {
                    self.mirror = mirror.clone();
                    return Ok(());
                }
            }
        }
        fs::remove(&stamp)?;
        fs::create_dir(&self.lists.join("partial"))?;
        let mut reported: Option<Failure> = None;
        for mirror in mirrors {
            self.mirror = mirror;
            let arguments = ["-o", "APT::Update::Error-Mode=any", "update"];
            let failure = match self.command("apt-get", &arguments)?.read() {
                Ok(_) => return Ok(fs::write(&stamp, hash::of_bytes(&self.mirror))?),
                Err(error) => output::classify(&error.to_string()),
            };
            // A mirror that did not answer may well have the suite, so its failure counts for more
            // than another mirror's refusal.
            if reported.is_none() || failure.kind == FailureKind::Transient {
                reported = Some(failure);
            }
        }
        let no_mirror = Failure::permanent("skipped, as this machine has no Debian mirror");
        Err(reported.unwrap_or(no_mirror))
    }

    /// Downloads the package's archives, and returns them with upstream's main one first.
    fn download_archives(&self) -> Result<Vec<PathBuf>, Failure> {
        let dir = self.scratch.path().join("downloads");
        fs::create_dir(&dir)?;
        let package = format!("{}/{}", self.package, self.suite);
        let arguments = ["source", "--download-only", "--tar-only", "--only-source"];
        let source = self.command("apt-get", &arguments)?.arg(package);
        if let Err(error) = source.dir(&dir).read() {
            return Err(output::classify(&error.to_string()));
        }
        let mut archives = fs::list(&dir)?;
        put_first(&mut archives, &|path| {
            fs::file_name(path).contains(".orig.tar")
        });
        Ok(archives)
    }

    /// One of apt's programs, which sees only our mirror, suite and state.
    fn command(&self, program: &str, arguments: &[&str]) -> Result<Command> {
        let dir = self.scratch.path();
        let mut entry = "deb-src ".to_owned();
        if Path::new(KEYRING).exists() {
            entry += &format!("[signed-by={KEYRING}] ");
        }
        entry += &format!("{} {} main\n", self.mirror, self.suite);
        let sources_list = dir.join("sources.list");
        fs::write(&sources_list, entry)?;
        let config = dir.join("apt.conf");
        fs::write(&config, NO_HOOKS)?;
        let empty = dir.join("empty");
        fs::create_dir(&empty)?;

        let mut command = Command::fetcher(program).args(["-q", "-c"]).arg(config);
        for (name, path) in &[
            ("Dir::Etc::SourceList", sources_list.as_path()),
            ("Dir::Etc::SourceParts", &empty),
            ("Dir::State::Lists", &self.lists),
            ("Dir::State::status", Path::new("/dev/null")),
            ("Dir::Cache", dir),
        ] {
            command = command.arg("-o").arg(format!("{name}={}", path.display()));
        }
        Ok(command.args(arguments))
    }
}

fn is_fresh(stamp: &Path) -> bool {
    let Ok(modified) = stamp.metadata().and_then(|metadata| metadata.modified()) else {
        return false;
    };
    // A file server's clock may be ahead of this machine's.
    let age = modified.elapsed().unwrap_or_else(|ahead| ahead.duration());
    age < INDEX_LIFETIME
}

/// The machine's repositories that may be a Debian mirror, likeliest first.
fn mirrors(scratch: &Path) -> Result<Vec<String>> {
    let format = "$(COMPONENT) $(RELEASE) $(REPO_URI)";
    // The answer follows from the sources lists alone. With the machine's state in sight, apt would
    // first read all its package lists, which takes most of a second.
    let targets = Command::fetcher("apt-get")
        .args(["indextargets", "--no-release-info", "--format", format])
        .args(["-o", "Dir::State::status=/dev/null"])
        .args(["-o", &format!("Dir::State::Lists={}", scratch.display())])
        .args(["-o", &format!("Dir::Cache={}", scratch.display())])
        .read()?;
    let mut mirrors = Vec::new();
    for line in targets.lines() {
        if let Some(rest) = line.strip_prefix("main ")
            && let Some((release, uri)) = rest.split_once(' ')
            && !release.ends_with("security")
            && !crate::text::contains(&mirrors, uri)
        {
            mirrors.push(uri.to_owned());
        }
    }
    if mirrors.iter().any(|uri| uri.contains("debian")) {
        mirrors.retain(|uri| uri.contains("debian"));
    } else if !Path::new(KEYRING).exists() {
        // Nothing suggests that this machine runs Debian.
        mirrors.clear();
    }
    put_first(&mut mirrors, &|uri| {
        uri.trim_end_matches('/').ends_with("/debian")
    });
    Ok(mirrors)
}
