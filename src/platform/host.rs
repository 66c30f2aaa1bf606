//! Describes the platform that runs the build.

use super::Target;
use crate::host::env;
use std::path::PathBuf;

/// The facts about the host that plans depend on. How it treats files and processes is in
/// `crate::host`.
#[derive(Clone, Debug)]
pub(crate) struct Host {
    pub(super) triple: String,
    pub(super) os: String,
    pub(super) arch: String,
}

impl Host {
    pub(super) fn new(triple: &str, os: &str, arch: &str) -> Self {
        Self {
            triple: triple.to_owned(),
            os: os.to_owned(),
            arch: arch.to_owned(),
        }
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.os == "windows"
    }

    pub(crate) fn is_macos(&self) -> bool {
        self.os == "macos"
    }

    /// Where a package manager may have put the library `name`, out of the compiler's sight.
    pub(crate) fn package_prefixes(&self, target: &Target, name: &str) -> Vec<PathBuf> {
        if !self.is_macos() || target.os() != "macos" {
            return Vec::new();
        }
        // A Mac can have one Homebrew for each processor, and the variable names the host's.
        let homebrew = match env::unwatched("HOMEBREW_PREFIX") {
            Some(named) if !target.is_cross() => PathBuf::from(named),
            _ if target.arch() == "aarch64" => PathBuf::from("/opt/homebrew"),
            _ => PathBuf::from("/usr/local"),
        };
        // Homebrew keeps a library that macOS also has only under `opt`.
        vec![homebrew.join("opt").join(name), homebrew]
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
        let arm = "aarch64-apple-darwin";
        let intel = "x86_64-apple-darwin";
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
