//! The `apt` origin: Debian's source archives, through the machine's own mirror.
//!
//! apt runs with a private sources list and state, so it needs no root and changes nothing on the
//! system. Its signature and expiry checks are left as the machine has them.

use super::{Failure, FailureKind, Fetcher};
use crate::error::{Result, bail, error};
use crate::host::command::{Command, which};
use crate::host::fs::{self, Scratch};
use crate::host::{hash, locked};
use crate::text::{is_name, unique};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The machine's hooks would refresh its other caches from our lists.
const NO_HOOKS: &str = "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n\
                        #clear APT::Update::Post-Invoke-Success;\n#clear APT::Update::Post-Invoke-Stats;\n";

/// The suites whose index this process has fetched, with the mirror that served each.
static UPDATED: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

impl Fetcher {
    /// Puts the package's archive in `file`: the one with the hash `expected` if there is one.
    pub(super) fn through_apt(
        &self,
        package: &str,
        suite: &str,
        expected: &str,
        file: &Path,
    ) -> Result<String, Failure> {
        if which("apt-get").is_none() {
            return Err(Failure::permanent("skipped, as there is no apt-get here"));
        }
        if !is_name(package) || !is_name(suite) {
            return Err(Failure::permanent("that is not a Debian package and suite"));
        }
        let scratch = Scratch::new(&self.state_dir)?;
        let apt = Apt { lists: self.state_dir.join("apt").join(suite), dir: scratch.path(), suite };
        let downloads = scratch.path().join("downloads");
        fs::create_dir(&downloads)?;
        let transient = |error: crate::Error| {
            let is_network = ["Temporary failure", "timed out", " 503 ", " 502 "]
                .iter()
                .any(|sign| error.to_string().contains(sign));
            Failure::new(if is_network { FailureKind::Transient } else { FailureKind::Permanent }, error)
        };
        let mirror = apt.update().map_err(transient)?;
        let source = apt.command(&mirror)?.args(["source", "--download-only", "--tar-only", "--only-source"]);
        source.arg(format!("{package}/{suite}")).dir(&downloads).read().map_err(transient)?;

        let mut archives = fs::list(&downloads)?;
        archives.sort_by_key(|path| !fs::file_name(path).contains(".orig.tar"));
        let right = archives.iter().find(|path| hash::of_file(path).is_ok_and(|hash| hash == expected));
        let archive = right.or(archives.first()).ok_or_else(|| Failure::permanent("the package has no archive"))?;
        self.receive(&mut fs::open(archive)?, None, file)
    }
}

struct Apt<'a> {
    lists: PathBuf,
    dir: &'a Path,
    suite: &'a str,
}

impl Apt<'_> {
    /// Fetches the suite's index, once for this process, and returns the mirror that has it.
    fn update(&self) -> Result<String> {
        let mut updated = locked(&UPDATED);
        if let Some((_, mirror)) = updated.iter().find(|(suite, _)| suite == self.suite) {
            return Ok(mirror.clone());
        }
        fs::empty_dir(&self.lists)?;
        fs::create_dir(&self.lists.join("partial"))?;
        let mut first_error = None;
        for mirror in mirrors()? {
            match self.command(&mirror)?.args(["-o", "APT::Update::Error-Mode=any", "update"]).read() {
                Ok(_) => {
                    updated.push((self.suite.to_owned(), mirror.clone()));
                    return Ok(mirror);
                }
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| error!(Fetch, "apt is not configured with a Debian mirror")))
    }

    fn command(&self, mirror: &str) -> Result<Command> {
        let (list, config) = (self.dir.join("sources.list"), self.dir.join("apt.conf"));
        let signed_by = if Path::new(KEYRING).exists() { format!("[signed-by={KEYRING}] ") } else { String::new() };
        fs::write(&list, format!("deb-src {signed_by}{mirror} {} main\n", self.suite))?;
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
        let options = options.iter().flat_map(|(name, path)| ["-o".to_owned(), format!("{name}={}", path.display())]);
        Ok(Command::fetcher("apt-get").args(["-q", "-c"]).arg(config).args(options))
    }
}

/// The machine's repositories that may be a Debian mirror, likeliest first.
fn mirrors() -> Result<Vec<String>> {
    let format = "$(COMPONENT) $(RELEASE) $(REPO_URI)";
    let targets = Command::fetcher("apt-get").args(["indextargets", "--no-release-info", "--format", format]).read()?;
    let main = targets.lines().filter_map(|line| line.strip_prefix("main ")?.split_once(' '));
    let mut mirrors = unique(main.filter(|(release, _)| !release.ends_with("security")).map(|(_, uri)| uri.to_owned()));
    if mirrors.iter().any(|uri| uri.contains("debian")) {
        mirrors.retain(|uri| uri.contains("debian"));
    } else if !Path::new(KEYRING).exists() {
        bail!(Fetch, "skipped, as this machine has no Debian mirror");
    }
    mirrors.sort_by_key(|uri| !uri.trim_end_matches('/').ends_with("/debian"));
    Ok(mirrors)
}
