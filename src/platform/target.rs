//! Describes the platform that is being built for.

use super::Platform;
use crate::error::Result;
use crate::host::binary::Format;
use crate::host::command::Command;
use crate::host::{cargo, env};
use crate::text::wildcard;

/// The platform that Cargo is building for. It comes from [`target`].
///
/// `cfg!(target_os = ..)` in a build script describes the machine that runs the script, which is
/// another one in a cross build.
///
/// ```no_run
/// let target = sysforge::target()?;
/// let build = sysforge::CMake::new().switch("FOO_NEON", target.arch() == "aarch64");
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    triple: String,
    os: String,
    arch: String,
    env: String,
    abi: String,
    pointer_width: Option<usize>,
    is_big_endian: bool,
    is_cross: bool,
    has_static_runtime: bool,
}

/// The platform that Cargo is building for. It fails outside a build script.
pub fn target() -> Result<Target> {
    Ok(Platform::current()?.target.clone())
}

/// What rustc knows about a target, with the user's flags.
fn ask_rustc(triple: &str) -> Result<String> {
    let rustc = Command::rustc().args(["--print=cfg", "--target", triple]);
    rustc.args(cargo::rustflags()).read()
}

/// The value of `target_NAME` that Cargo gives a build script.
fn cargo_fact(name: &str) -> String {
    env::unwatched(&format!("CARGO_CFG_TARGET_{}", name.to_uppercase())).unwrap_or_default()
}

impl Target {
    /// `fact` gives the value of `target_NAME`, with commas between several.
    fn new(triple: &str, host_triple: &str, fact: &dyn Fn(&str) -> String) -> Self {
        Self {
            triple: triple.to_owned(),
            os: fact("os"),
            arch: fact("arch"),
            env: fact("env"),
            abi: fact("abi"),
            pointer_width: fact("pointer_width").parse().ok(),
            is_big_endian: fact("endian") == "big",
            is_cross: triple != host_triple,
            has_static_runtime: fact("feature")
                .split(',')
                .any(|feature| feature == "crt-static"),
        }
    }

    pub(super) fn from_cargo(triple: &str, host_triple: &str) -> Result<Self> {
        let mut target = Self::new(triple, host_triple, &cargo_fact);
        // Cargo leaves `crt-static` out of the features where it is only the target's default. For
        // musl that default differs between rustup's compiler and a distribution's, so the compiler
        // is asked.
        if target.env == "musl" && !target.has_static_runtime {
            target.has_static_runtime = ask_rustc(triple)?
                .lines()
                .any(|line| line == "target_feature=\"crt-static\"");
        }
        Ok(target)
    }

    #[cfg(test)]
    pub(super) fn from_rustc(triple: &str, host_triple: &str) -> Self {
        let report = ask_rustc(triple).unwrap();
        Self::new(triple, host_triple, &|name| {
            let start = format!("target_{name}=");
            let values: Vec<&str> = report
                .lines()
                .filter_map(|line| line.strip_prefix(&start))
                .collect();
            values.join(",").replace('"', "")
        })
    }

    #[cfg(test)]
    pub(crate) fn with_static_runtime(self) -> Self {
        Self {
            has_static_runtime: true,
            ..self
        }
    }

    /// Rust's name for it, such as `aarch64-unknown-linux-gnu`.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// Its `target_os`, such as `linux`.
    pub fn os(&self) -> &str {
        &self.os
    }

    /// Its `target_arch`, such as `x86_64` or `aarch64`.
    pub fn arch(&self) -> &str {
        &self.arch
    }

    /// Its `target_env`, such as `gnu` or `musl`. It is empty where there is no choice.
    pub fn env(&self) -> &str {
        &self.env
    }

    /// Whether the most significant byte comes first.
    pub fn is_big_endian(&self) -> bool {
        self.is_big_endian
    }

    /// Whether it differs from the platform that runs the build.
    pub fn is_cross(&self) -> bool {
        self.is_cross
    }

    /// Whether the C runtime is linked statically, as with `+crt-static`, and by default with musl.
    pub fn has_static_runtime(&self) -> bool {
        self.has_static_runtime
    }

    /// Whether it is Windows, with either toolchain.
    pub fn is_windows(&self) -> bool {
        self.os == "windows"
    }

    /// Whether it is Windows with Microsoft's toolchain, or with clang in its place.
    pub fn is_msvc(&self) -> bool {
        self.env == "msvc"
    }

    /// Whether it is macOS, iOS or another of Apple's systems.
    pub fn is_apple(&self) -> bool {
        matches!(
            self.os.as_str(),
            "macos" | "ios" | "tvos" | "watchos" | "visionos"
        )
    }

    pub(crate) fn is_wasm(&self) -> bool {
        self.arch.starts_with("wasm")
    }

    /// Whether it is WebAssembly without a system, and so without a C library.
    pub(crate) fn is_bare_wasm(&self) -> bool {
        self.is_wasm() && matches!(self.os.as_str(), "unknown" | "none")
    }

    /// Whether it is one of the `*-windows-gnullvm` targets, which use LLVM's tools.
    pub(super) fn is_llvm_mingw(&self) -> bool {
        self.abi == "llvm"
    }

    /// Whether its linker may be GNU's, which takes scripts and minds the order of archives.
    pub(crate) fn may_use_gnu_ld(&self) -> bool {
        self.object_format() == Format::Elf
            || (self.is_windows() && !self.is_msvc() && !self.is_llvm_mingw())
    }

    pub(crate) fn pointer_width(&self) -> Option<usize> {
        self.pointer_width
    }

    pub(crate) fn object_format(&self) -> Format {
        match self.os.as_str() {
            "windows" | "cygwin" | "uefi" => Format::Coff,
            _ if self.is_apple() => Format::MachO,
            _ if self.is_wasm() => Format::Wasm,
            _ => Format::Elf,
        }
    }

    /// Whether programs start without a loader, so that no library in them can be shared.
    pub(crate) fn is_fully_static(&self) -> bool {
        self.is_wasm() || (self.has_static_runtime && self.object_format() == Format::Elf)
    }

    /// Debian's name for the directory of its libraries, with `*` for the kernel.
    pub(crate) fn multiarch_pattern(&self) -> String {
        format!(
            "{}-*-{}{}",
            self.multiarch_processor(),
            self.env,
            self.abi_suffix()
        )
    }

    /// Its processor in the names of Debian's directories and of clang's runtimes.
    pub(crate) fn multiarch_processor(&self) -> String {
        match self.arch.as_str() {
            "x86" => "i386".to_owned(),
            "powerpc64" if !self.is_big_endian => "powerpc64le".to_owned(),
            "mips" | "mips64" if !self.is_big_endian => format!("{}el", self.arch),
            arch => arch.to_owned(),
        }
    }

    /// What GNU names append to the C library, as in `gnueabihf`.
    pub(super) fn abi_suffix(&self) -> &str {
        if matches!(self.abi.as_str(), "eabi" | "eabihf" | "x32" | "abi64") {
            &self.abi
        } else {
            ""
        }
    }

    /// Whether its triple fits `pattern`, in which `*` stands for any text.
    pub fn matches(&self, pattern: &str) -> bool {
        wildcard(pattern, &self.triple)
    }
}
