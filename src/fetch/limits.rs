//! These limits bound what a server or an archive can make a build do.

use crate::error::Result;
use crate::host::settings;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// The most bytes in one download.
    pub(super) download: u64,
    /// The most bytes that one archive may unpack to.
    pub(super) unpacked: u64,
    /// The most entries in one archive.
    pub(super) entries: u64,
    pub(super) redirects: u64,
    /// How long a server may send nothing.
    pub(super) silence: Duration,
    /// How often a place is asked again after a transient failure.
    pub(super) retries: u64,
    pub(super) offline: bool,
}

impl Limits {
    pub(super) fn read() -> Result<Self> {
        Ok(Self {
            download: size_or("SYSFORGE_MAX_DOWNLOAD", 8 << 30)?,
            unpacked: size_or("SYSFORGE_MAX_UNPACKED", 32 << 30)?,
            entries: count_or("SYSFORGE_MAX_ENTRIES", 2_000_000)?,
            redirects: count_or("SYSFORGE_MAX_REDIRECTS", 20)?,
            silence: Duration::from_secs(count_or("SYSFORGE_TIMEOUT", 30)?.clamp(1, 86_400)),
            retries: count_or("SYSFORGE_RETRIES", 2)?,
            offline: settings::is_offline()?,
        })
    }
}

fn size_or(name: &str, default: u64) -> Result<u64> {
    match settings::setting(name)? {
        Some(variable) => variable.to_size(),
        None => Ok(default),
    }
}

fn count_or(name: &str, default: u64) -> Result<u64> {
    match settings::setting(name)? {
        Some(variable) => variable.to_count(),
        None => Ok(default),
    }
}
