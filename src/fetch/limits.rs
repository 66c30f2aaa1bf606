//! Limits on what a server or an archive can make a build do.

use crate::error::Result;
use crate::host::settings;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) download: u64,
    pub(super) unpacked: u64,
    pub(super) entries: u64,
    pub(super) redirects: u64,
    /// How long a server may send nothing.
    pub(super) silence: Duration,
    pub(super) retries: u64,
    pub(super) offline: bool,
}

impl Limits {
    pub(super) fn read() -> Result<Self> {
        let size = |name: &str, default: u64| {
            settings::setting(name)?.map_or(Ok(default), |value| value.to_size())
        };
        let count = |name: &str, default: u64| {
            settings::setting(name)?.map_or(Ok(default), |value| value.to_count())
        };
        Ok(Self {
            download: size("SYSFORGE_MAX_DOWNLOAD", 8 << 30)?,
            unpacked: size("SYSFORGE_MAX_UNPACKED", 32 << 30)?,
            entries: count("SYSFORGE_MAX_ENTRIES", 2_000_000)?,
            redirects: count("SYSFORGE_MAX_REDIRECTS", 20)?,
            silence: Duration::from_secs(count("SYSFORGE_TIMEOUT", 30)?.clamp(1, 86_400)),
            retries: count("SYSFORGE_RETRIES", 2)?,
            offline: settings::is_offline()?,
        })
    }
}
