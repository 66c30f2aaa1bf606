//! This module has CPack turn a finished tree into an archive or a package.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use sysforge::Need;
use sysforge::internal::check_needs;

/// A kind of bundle. Its name on the command line is also its file's extension.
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

impl Format {
    /// CPack's name for the format.
    fn generator(self) -> &'static str {
        match self {
            Self::Tgz => "TGZ",
            Self::Txz => "TXZ",
            Self::Tbz2 => "TBZ2",
            Self::Tzst => "TZST",
            Self::Zip => "ZIP",
            Self::SevenZip => "7Z",
            Self::Stgz => "STGZ",
            Self::Deb => "DEB",
            Self::Rpm => "RPM",
        }
    }

    fn extension(self) -> String {
        let value = self.to_possible_value();
        value
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }
}

/// Fails unless the programs that write these formats are installed.
pub fn check_tools(formats: &[Format]) -> Result<()> {
    let mut needs = vec![Need::tool("cpack").package("cmake", "cmake")];
    if formats.contains(&Format::Rpm) {
        needs.push(Need::tool("rpmbuild").package("rpm", "rpm-build"));
    }
    Ok(check_needs(&needs)?)
}

/// One variant's files, and what its packages say about them.
pub struct Bundle<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub variant: &'a str,
    pub target: &'a str,
    /// Where a deb or rpm installs the files.
    pub prefix: &'a Path,
    pub maintainer: &'a str,
    /// An SPDX expression, or nothing.
    pub licence: &'a str,
    pub tree: &'a Path,
}

/// This machine's distribution, such as `debian12`. A bundle's name says it, because the build
/// needs that distribution's C library or a later one.
fn distribution() -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let id = value_after("ID=", &release).unwrap_or("linux");
    let version = value_after("VERSION_ID=", &release).unwrap_or("");
    format!("{id}{version}")
}

fn value_after<'a>(start: &str, text: &'a str) -> Option<&'a str> {
    let value = text.lines().find_map(|line| line.strip_prefix(start))?;
    Some(value.trim_matches('"'))
}

/// Debian's name for a target's architecture. It goes by the triple's text, since Cargo describes a
/// target only to build scripts.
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
        let licence_file = scratch.join("licence.txt");
        let notice = format!(
            "Licence: {}. The texts are in share/licenses.\n",
            self.licence
        );
        fs::write(&licence_file, notice)?;
        let config = self.config(format, &stem, &licence_file);
        fs::write(scratch.join("CPackConfig.cmake"), config)?;
        let ran = Command::new("cpack")
            .current_dir(scratch)
            .env_remove("DESTDIR")
            .output()
            .context("cannot run cpack")?;
        let extension = format.extension();
        let file = scratch.join(format!("{stem}.{extension}"));
        ensure!(
            ran.status.success() && file.exists(),
            "cpack cannot write {extension}:\n{}",
            String::from_utf8_lossy(&ran.stderr).trim()
        );
        Ok(file)
    }

    /// The text of `CPackConfig.cmake`. `stem` is the bundle's file name without its extension.
    fn config(&self, format: Format, stem: &str, licence_file: &Path) -> String {
        let Self {
            name,
            version,
            variant,
            target,
            ..
        } = self;
        let summary = format!("{name} {version}, variant {variant}");
        let maintainer = self.maintainer.replace(['\n', '\r'], " ");
        let licence = if self.licence.is_empty() {
            "unknown"
        } else {
            self.licence
        };
        // An archive has the files at its top, to be unpacked anywhere.
        let destination = match format {
            Format::Deb | Format::Rpm => self.prefix,
            _ => Path::new(""),
        };
        let directories = format!("{};.{}", self.tree.display(), destination.display());

        let mut config = String::new();
        let mut set = |name: &str, value: &str| {
            config += &format!("set(CPACK_{name} {})\n", literal(value));
        };
        set("GENERATOR", format.generator());
        set("PACKAGE_NAME", &format!("{name}-{variant}"));
        set("PACKAGE_VERSION", &version.replace('-', "~"));
        set("PACKAGE_FILE_NAME", stem);
        set("PACKAGE_DESCRIPTION", &summary);
        set("PACKAGE_DESCRIPTION_SUMMARY", &summary);
        set("PACKAGE_CONTACT", &maintainer);
        set("PACKAGE_VENDOR", &maintainer.replace('%', "%%"));
        set("INSTALLED_DIRECTORIES", &directories);
        set("PACKAGING_INSTALL_PREFIX", "/");
        set("RESOURCE_FILE_LICENSE", &licence_file.to_string_lossy());
        set("DEBIAN_PACKAGE_ARCHITECTURE", debian_architecture(target));
        set("RPM_PACKAGE_ARCHITECTURE", rpm_architecture(target));
        set("RPM_PACKAGE_LICENSE", licence);
        set("RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION", "/opt;/usr/local");
        // Without these, rpmbuild would strip the files and add links of its own.
        set(
            "RPM_SPEC_MORE_DEFINE",
            "%define __os_install_post %{nil}\n%define _build_id_links none",
        );
        config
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
