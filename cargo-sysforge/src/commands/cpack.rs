//! Handing a finished tree to CPack.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use sysforge::Need;
use sysforge::internal::check_needs;

/// Each name is the file's extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[value(name = "tar.gz", alias = "tgz")]
    Tgz,
    #[value(name = "tar.xz", alias = "txz")]
    Txz,
    #[value(name = "tar.bz2", alias = "tbz2")]
    Tbz2,
    #[value(name = "tar.zst", alias = "tzst")]
    Tzst,
    Zip,
    #[value(name = "7z")]
    SevenZip,
    #[value(name = "sh", alias = "stgz")]
    Stgz,
    Deb,
    Rpm,
}

pub fn check_tools(formats: &[Format]) -> Result<()> {
    let rpm = formats
        .contains(&Format::Rpm)
        .then(|| Need::tool("rpmbuild").package("rpm", "rpm-build"));
    Ok(check_needs(
        &[Need::tool("cpack").package("cmake", "cmake")]
            .into_iter()
            .chain(rpm)
            .collect::<Vec<Need>>(),
    )?)
}

pub struct Bundle<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub variant: &'a str,
    pub target: &'a str,
    pub prefix: &'a Path,
    pub maintainer: &'a str,
    pub licence: &'a str,
    pub tree: &'a Path,
}

/// This machine's, such as `debian12`: a build runs on that C library or a later one.
fn distribution() -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let value = |key: &str| {
        release
            .lines()
            .find_map(|entry| entry.strip_prefix(key))
            .map(|value| value.trim_matches('"'))
    };
    format!(
        "{}{}",
        value("ID=").unwrap_or("linux"),
        value("VERSION_ID=").unwrap_or("")
    )
}

/// Only the triple's text is at hand here, as the command runs outside Cargo's build.
fn debian_architecture(target: &str) -> &str {
    match target.split('-').next().unwrap_or("") {
        "x86_64" if target.ends_with("x32") => "x32",
        "x86_64" => "amd64",
        "i386" | "i586" | "i686" => "i386",
        "aarch64" => "arm64",
        "powerpc64le" => "ppc64el",
        "powerpc64" => "ppc64",
        "loongarch64" => "loong64",
        arch if arch.starts_with("riscv64") => "riscv64",
        arch if is_arm32(arch) && target.ends_with("hf") => "armhf",
        arch if is_arm32(arch) => "armel",
        arch => arch,
    }
}

fn rpm_architecture(target: &str) -> &str {
    match target.split('-').next().unwrap_or("") {
        "powerpc" => "ppc",
        "powerpc64" => "ppc64",
        "powerpc64le" => "ppc64le",
        "arm" if target.ends_with("hf") => "armv6hl",
        "armv7" if !target.ends_with("hf") => "armv7l",
        arch if arch.starts_with("riscv64") => "riscv64",
        arch if is_arm32(arch) && target.ends_with("hf") => "armv7hl",
        arch if is_arm32(arch) => "armv5tel",
        arch => arch,
    }
}

fn is_arm32(arch: &str) -> bool {
    (arch.starts_with("arm") && !arch.starts_with("arm64")) || arch.starts_with("thumb")
}

/// A CMake string in which nothing is special.
fn literal(text: &str) -> String {
    let fence = "=".repeat(text.matches('=').count() + 1);
    format!("[{fence}[{text}]{fence}]")
}

impl Bundle<'_> {
    /// Writes one format in `scratch`, and returns the file.
    pub fn write(&self, format: Format, scratch: &Path) -> Result<PathBuf> {
        let arch = self.target.split('-').next().unwrap_or("");
        let stem = format!(
            "{}-{}-{}-{}-{arch}",
            self.name,
            self.version.replace('/', "-"),
            distribution(),
            self.variant
        );
        let is_installed = matches!(format, Format::Deb | Format::Rpm);
        let summary = format!("{} {}, variant {}", self.name, self.version, self.variant);
        let settings = [
            (
                "GENERATOR",
                if format == Format::SevenZip {
                    "7Z".to_owned()
                } else {
                    format!("{format:?}").to_uppercase()
                },
            ),
            ("PACKAGE_NAME", format!("{}-{}", self.name, self.variant)),
            ("PACKAGE_VERSION", self.version.replace('-', "~")),
            ("PACKAGE_FILE_NAME", stem.clone()),
            ("PACKAGE_DESCRIPTION", summary.clone()),
            ("PACKAGE_DESCRIPTION_SUMMARY", summary),
            (
                "PACKAGE_CONTACT",
                self.maintainer.replace(['\n', '\r'], " "),
            ),
            (
                "PACKAGE_VENDOR",
                self.maintainer
                    .replace(['\n', '\r'], " ")
                    .replace('%', "%%"),
            ),
            (
                "INSTALLED_DIRECTORIES",
                format!(
                    "{};.{}",
                    self.tree.display(),
                    if is_installed {
                        self.prefix
                    } else {
                        Path::new("")
                    }
                    .display()
                ),
            ),
            ("PACKAGING_INSTALL_PREFIX", "/".to_owned()),
            (
                "RESOURCE_FILE_LICENSE",
                scratch.join("licence.txt").display().to_string(),
            ),
            (
                "DEBIAN_PACKAGE_ARCHITECTURE",
                debian_architecture(self.target).to_owned(),
            ),
            (
                "RPM_PACKAGE_ARCHITECTURE",
                rpm_architecture(self.target).to_owned(),
            ),
            (
                "RPM_PACKAGE_LICENSE",
                if self.licence.is_empty() {
                    "unknown"
                } else {
                    self.licence
                }
                .to_owned(),
            ),
            (
                "RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION",
                "/opt;/usr/local".to_owned(),
            ),
            // rpmbuild would strip the files and add links of its own.
            (
                "RPM_SPEC_MORE_DEFINE",
                "%define __os_install_post %{nil}\n%define _build_id_links none".to_owned(),
            ),
        ];
        let config: String = settings
            .iter()
            .map(|(name, value)| format!("set(CPACK_{name} {})\n", literal(value)))
            .collect();
        fs::write(scratch.join("CPackConfig.cmake"), config)?;
        fs::write(
            scratch.join("licence.txt"),
            format!(
                "Licence: {}. The texts are in share/licenses.\n",
                self.licence
            ),
        )?;
        let ran = Command::new("cpack")
            .current_dir(scratch)
            .env_remove("DESTDIR")
            .output()
            .context("cannot run cpack")?;
        let extension = format
            .to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default();
        let file = scratch.join(format!("{stem}.{extension}"));
        ensure!(
            ran.status.success() && file.exists(),
            "cpack cannot write {extension}:\n{}",
            String::from_utf8_lossy(&ran.stderr).trim()
        );
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_manager_gets_its_own_name_of_the_architecture() {
        for (target, deb, rpm) in [
            ("x86_64-unknown-linux-musl", "amd64", "x86_64"),
            ("i686-unknown-linux-gnu", "i386", "i686"),
            ("aarch64-unknown-linux-gnu", "arm64", "aarch64"),
            ("armv7-unknown-linux-gnueabihf", "armhf", "armv7hl"),
            ("armv5te-unknown-linux-gnueabi", "armel", "armv5tel"),
            ("powerpc64-unknown-linux-gnu", "ppc64", "ppc64"),
            ("powerpc64le-unknown-linux-gnu", "ppc64el", "ppc64le"),
            ("riscv64gc-unknown-linux-gnu", "riscv64", "riscv64"),
            ("loongarch64-unknown-linux-gnu", "loong64", "loongarch64"),
            ("s390x-unknown-linux-gnu", "s390x", "s390x"),
        ] {
            assert_eq!(
                [debian_architecture(target), rpm_architecture(target)],
                [deb, rpm]
            );
        }
    }
}
