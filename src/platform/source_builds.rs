//! Answers the questions about a platform that only a build from source asks.

use super::compiler::Family;
use super::{Compiler, Host, Language, Platform, Target};
use crate::error::Result;
use crate::host::binary::Format;
use crate::host::packages::{Package, VISUAL_STUDIO};
use crate::host::program::which;
use crate::host::{fs, settings};
use std::path::Path;

/// Stored builds mention the directory `NEUTRAL/NAME` for the library `NAME`.
pub(crate) const NEUTRAL: &str = "/proc/sysforge";

impl Platform {
    /// Like [`Self::compiler`], but gcc where Linux's default is clang and the user chose nothing.
    /// On other systems, gcc is clang under another name, or has another C++ library.
    pub(crate) fn gcc(&self, language: Language) -> Result<Compiler> {
        let default = self.compiler(language)?;
        let gcc = language.pick("gcc", "g++");
        let is_native_linux = self.target.os() == "linux" && !self.target.is_cross();
        if !default.is_clang()
            || settings::tool_var(language.pick("CC", "CXX"))?.is_some()
            || !is_native_linux
            || which(gcc).is_none()
        {
            return Ok(default);
        }
        Ok(Compiler {
            launcher: default.launcher,
            identities: default.identities,
            ..Compiler::from_cc(&self.target, language, Some(gcc))?
        })
    }
}

impl Host {
    /// The host's name for `configure`, which cross-compiles only if the target's name differs.
    pub(crate) fn gnu_triplet(&self) -> String {
        match self.os.as_str() {
            "windows" if self.arch == "x86" => "i686-w64-mingw32".to_owned(),
            "windows" => format!("{}-w64-mingw32", self.arch),
            // iOS is `darwin` too, so a version tells the two apart.
            "macos" => format!("{}20", self.triple),
            _ => self.triple.clone(),
        }
    }

    /// The directory under which libraries for `target` are told that they will be installed.
    ///
    /// No ordinary user can create it. So a Makefile that ignores `DESTDIR` fails instead of
    /// installing, and a library that looks under its prefix at run time cannot be fed files there.
    pub(crate) fn neutral_prefix(&self, target: &Target) -> &'static str {
        if self.is_windows() {
            "C:/Windows/sysforge"
        } else if target.is_windows() {
            "/Windows/sysforge"
        } else {
            NEUTRAL
        }
    }
}

impl Target {
    /// The processor, as `uname -m` names it on Linux.
    pub(crate) fn processor(&self) -> &str {
        match self.arch() {
            "x86" => "i686",
            "powerpc" => "ppc",
            "powerpc64" if self.is_big_endian() => "ppc64",
            "powerpc64" => "ppc64le",
            arch => arch,
        }
    }

    /// The target's name for `configure`, where the compiler's answer would be refused or wrong:
    /// clang has names of its own for Apple's systems and Windows, and `musl-gcc` answers for
    /// glibc.
    pub(crate) fn gnu_triplet(&self) -> Option<String> {
        let processor = self.processor();
        match self.object_format() {
            Format::MachO => Some(format!("{processor}-apple-darwin")),
            Format::Coff if self.is_windows() => Some(format!("{processor}-w64-mingw32")),
            _ if self.env() == "musl" => {
                let processor = self.multiarch_processor().replace("i386", "i686");
                Some(format!("{processor}-linux-musl{}", self.abi_suffix()))
            }
            _ => None,
        }
    }
}

impl Compiler {
    /// The package that provides the default compiler.
    pub(crate) fn package(&self) -> Package {
        if self.family == Family::Msvc && cfg!(windows) {
            return Package::new(VISUAL_STUDIO, VISUAL_STUDIO);
        }
        if self.is_like_msvc() {
            return Package::new("clang", "clang");
        }
        let deb = self.language.pick("gcc", "g++");
        let rpm = self.language.pick("gcc", "gcc-c++");
        // A cross compiler has the target in front of its name, as in `aarch64-linux-gnu-gcc`.
        let name = fs::file_name(Path::new(&self.program));
        match name.strip_suffix(&format!("-{deb}")) {
            Some("x86_64-w64-mingw32") => Package::new(
                &format!("{deb}-mingw-w64-x86-64"),
                &format!("mingw64-{rpm}"),
            ),
            Some(triplet) if triplet.ends_with("musl") => Package::new("musl-tools", "musl-gcc"),
            Some(triplet) => Package::new(
                &format!("{deb}-{}", triplet.replace('_', "-")),
                &format!("{rpm}-{triplet}"),
            ),
            None if name.contains("clang") => Package::new("clang", "clang"),
            None => Package::new(deb, rpm),
        }
    }

    /// The GNU name of the target, such as `aarch64-linux-gnu`.
    pub(crate) fn triplet(&self, target: &Target) -> Result<String> {
        if let Some(triplet) = target.gnu_triplet() {
            return Ok(triplet);
        }
        let answer = self.command()?.arg("-dumpmachine").read()?;
        // gcc names the machine that it was made for, whatever -m32 says.
        match answer.trim().strip_prefix("x86_64-") {
            Some(rest) if self.has_flag("-m32") => Ok(format!("i686-{rest}")),
            _ => Ok(answer.trim().to_owned()),
        }
    }

    /// Debian's name for the target's library directory. It has no vendor, and is the same for all
    /// of 32-bit x86.
    pub(crate) fn multiarch(&self, target: &Target) -> Result<String> {
        Ok(self
            .triplet(target)?
            .replace("-unknown-", "-")
            .replace("-pc-", "-")
            .replace("i686-", "i386-"))
    }

    /// `level` is what follows gcc's `-O`.
    pub(crate) fn optimisation_flag(&self, level: &str) -> String {
        if !self.is_like_msvc() {
            return format!("-O{level}");
        }
        let flag = match level {
            "0" | "g" => "-Od",
            "1" | "s" | "z" => "-O1",
            _ => "-O2",
        };
        flag.to_owned()
    }

    /// The flag that turns debug info on or off. `cl` has none for off.
    pub(crate) fn debug_flag(&self, is_on: bool) -> Option<String> {
        let flag = match (self.is_like_msvc(), is_on) {
            // Unlike -Zi, this leaves nothing in a file beside the object.
            (true, true) => "-Z7",
            (true, false) => return None,
            (false, true) => "-g",
            (false, false) => "-g0",
        };
        Some(flag.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use crate::platform::Platform;

    #[test]
    fn gnu_triplets_come_from_the_facts() {
        for (triple, expected) in [
            ("i686-unknown-linux-musl", "i686-linux-musl"),
            ("aarch64-apple-ios", "aarch64-apple-darwin"),
        ] {
            let target = Platform::example("x86_64-unknown-linux-gnu", triple).target;
            assert_eq!(target.gnu_triplet().unwrap(), expected);
        }
    }
}
