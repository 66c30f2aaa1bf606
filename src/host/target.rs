//! The platform that is being built for.

use super::command::Command;
use super::{cargo, env};
use crate::error::Result;
use crate::text::wildcard;
use std::sync::OnceLock;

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
    is_big_endian: bool,
    is_cross: bool,
    has_static_runtime: bool,
}

/// The platform that Cargo is building for. It fails outside a build script.
pub fn target() -> Result<Target> {
    let fact = |name: &str| env::unwatched(&format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    Ok(Target {
        triple: cargo::target()?,
        os: fact("OS"),
        arch: fact("ARCH"),
        env: fact("ENV"),
        is_big_endian: fact("ENDIAN") == "big",
        is_cross: cargo::is_cross()?,
        has_static_runtime: has_static_runtime(&cargo::target()?, &fact("ENV"), &fact("FEATURE"))?,
    })
}

/// Cargo leaves `crt-static` out of the features where it is only the target's default. For musl that
/// default differs between rustup's compiler and a distribution's, so the compiler is asked.
fn has_static_runtime(triple: &str, c_library: &str, features: &str) -> Result<bool> {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    let is_listed = features.split(',').any(|feature| feature == "crt-static");
    if is_listed || c_library != "musl" {
        return Ok(is_listed);
    }
    if let Some(answer) = ANSWER.get() {
        return Ok(*answer);
    }
    let flags = env::unwatched("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let rustc = Command::rustc().args(["--print=cfg", "--target", triple]);
    let configuration = rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty())).read()?;
    Ok(*ANSWER.get_or_init(|| configuration.lines().any(|line| line == "target_feature=\"crt-static\"")))
}

impl Target {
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

    /// Whether programs start without a loader, so that no library in them can be shared.
    pub(crate) fn is_fully_static(&self) -> bool {
        self.has_static_runtime && self.os != "windows"
    }

    /// Whether its objects are ELF files, as opposed to Windows's COFF or Apple's Mach-O.
    pub(crate) fn uses_elf(&self) -> bool {
        !self.is_apple() && !matches!(self.os.as_str(), "windows" | "cygwin")
    }

    pub(crate) fn is_apple(&self) -> bool {
        matches!(self.os.as_str(), "macos" | "ios" | "tvos" | "watchos" | "visionos")
    }

    /// Whether its triple fits `pattern`, in which `*` stands for any text.
    pub fn matches(&self, pattern: &str) -> bool {
        wildcard(pattern, &self.triple)
    }
}
