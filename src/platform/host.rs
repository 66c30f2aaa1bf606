//! The platform that runs the build.

use super::Target;
use crate::host::env;
use std::path::{Path, PathBuf};

/// Stored builds mention the directory `NEUTRAL/NAME` for the library `NAME`.
pub(crate) const NEUTRAL: &str = "/proc/sysforge";

/// The facts about it that plans depend on. How it treats files and processes is in `crate::host`.
#[derive(Clone, Debug)]
pub(crate) struct Host {
    triple: String,
    os: String,
    arch: String,
}

impl Host {
    pub(super) fn new(triple: &str, os: &str, arch: &str) -> Self {
        Self {
            triple: triple.to_owned(),
            os: os.to_owned(),
            arch: arch.to_owned(),
        }
    }

    pub(super) fn triple(&self) -> &str {
        &self.triple
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.os == "windows"
    }

    pub(crate) fn is_macos(&self) -> bool {
        self.os == "macos"
    }

    /// Its name for `configure`, which cross-compiles only if that differs from the target's.
    pub(crate) fn gnu_triplet(&self) -> String {
        match self.os.as_str() {
            "windows" => format!(
                "{}-w64-mingw32",
                if self.arch == "x86" {
                    "i686"
                } else {
                    &self.arch
                }
            ),
            // iOS is `darwin` too, so a version tells the two apart.
            "macos" => format!("{}20", self.triple),
            _ => self.triple.clone(),
        }
    }

    /// The directory under which libraries for `target` are told that they will be installed.
    ///
    /// No ordinary user can create it. So a Makefile that ignores `DESTDIR` fails instead of installing,
    /// and a library that looks under its prefix at run time cannot be fed files there.
    pub(crate) fn neutral_prefix(&self, target: &Target) -> &'static str {
        if self.is_windows() {
            "C:/Windows/sysforge"
        } else if target.is_windows() {
            "/Windows/sysforge"
        } else {
            NEUTRAL
        }
    }

    /// Where a package manager may have put the library `name`, out of the compiler's sight.
    pub(crate) fn package_prefixes(&self, target: &Target, name: &str) -> Vec<PathBuf> {
        if !self.is_macos() || target.os() != "macos" {
            return Vec::new();
        }
        // A Mac can have one Homebrew for each processor.
        let usual = if target.arch() == "aarch64" {
            "/opt/homebrew"
        } else {
            "/usr/local"
        };
        let named = env::unwatched("HOMEBREW_PREFIX").filter(|_| !target.is_cross());
        let homebrew = Path::new(named.as_deref().unwrap_or(usual));
        // A library that macOS has too is only in a directory of its own.
        vec![homebrew.join("opt").join(name), homebrew.to_owned()]
    }
}

#[cfg(test)]
mod tests {
    use crate::platform::Platform;
    use std::path::PathBuf;

    #[test]
    fn a_mac_searches_the_homebrew_of_the_targets_processor() {
        let prefixes = |host: &str, target: &str| {
            let platform = Platform::example(host, target);
            platform.host.package_prefixes(&platform.target, "zlib")
        };
        let (arm, intel) = ("aarch64-apple-darwin", "x86_64-apple-darwin");
        assert_eq!(
            prefixes(intel, arm),
            ["/opt/homebrew/opt/zlib", "/opt/homebrew"].map(PathBuf::from)
        );
        assert_eq!(
            prefixes(arm, intel),
            ["/usr/local/opt/zlib", "/usr/local"].map(PathBuf::from)
        );
        assert!(
            prefixes(arm, "aarch64-apple-ios").is_empty()
                && prefixes("x86_64-unknown-linux-gnu", arm).is_empty()
        );
    }
}
