//! This module fetches a Debian source package by its name alone, for `cargo sysforge`.

use super::{Apt, download};
use crate::error::{Result, error};
use crate::fetch::{Failure, Fetcher};
use crate::host::fs::Scratch;
use crate::host::settings::OFFLINE_SETTINGS;
use std::path::Path;

/// A source package whose archive is in the store.
pub struct DebianSource {
    /// The archive's hash.
    pub sha256: String,
    /// What the suite's index says about the package.
    pub records: String,
    /// The mirror's address, from the machine's configuration. It may hold a password.
    pub mirror: String,
}

impl Fetcher {
    /// Puts the package's main archive in the store.
    pub(crate) fn debian_source(&self, package: &str, suite: &str) -> Result<DebianSource> {
        let scratch = Scratch::new(&self.state_dir)?;
        fetch(self, package, suite, &scratch.path().join("file")).map_err(|failure| {
            error!(
                Fetch,
                "cannot obtain the source package {package} of Debian {suite}: {}", failure.reason
            )
        })
    }

    /// What the suite's index says about the source package that makes the binary `package`.
    pub(crate) fn debian_records(&self, package: &str, suite: &str) -> Result<String> {
        let apt = Apt::new(self, package, suite)
            .map_err(|failure| error!(Fetch, "{}", failure.reason))?;
        apt.command("apt-cache", &["showsrc", package])?.read()
    }
}

fn fetch(
    fetcher: &Fetcher,
    package: &str,
    suite: &str,
    file: &Path,
) -> Result<DebianSource, Failure> {
    if fetcher.limits.offline {
        return Err(Failure::permanent(format!("{OFFLINE_SETTINGS} is set")));
    }
    let sha256 = download(fetcher, package, suite, "", file)?;
    fetcher.store.add_download(&sha256, file);
    let apt = Apt::new(fetcher, package, suite)?;
    let show = apt.command("apt-cache", &["showsrc", "--only-source", package])?;
    Ok(DebianSource {
        sha256,
        records: show.read()?,
        mirror: apt.mirror,
    })
}
