//! Finding a ROCm installation, and the compiler and the libraries in it.

mod layout;

pub(crate) use layout::{release_layout, reproducing_launcher};

use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::packages::{Package, install_command};
use crate::host::program::which;
use crate::host::{fs, settings};
use crate::installed::{Installed, LibFile, Obtained};
use crate::platform::Platform;
use crate::probe::lib_dirs_below;
use crate::version;
use std::path::{Path, PathBuf};

/// The file in which AMD's releases give their version.
const VERSION_FILE: &str = ".info/version";

/// A ROCm installation.
///
/// ```no_run
/// let rocm = sysforge::hip::Rocm::find()?.at_least("6.4")?;
/// let build = sysforge::CMake::new()
///     .define_path("CMAKE_CXX_COMPILER", rocm.hipcc())
///     .define("ROCM_PATH", "{rocm}");
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rocm {
    root: PathBuf,
    version: String,
    hip_version: String,
}

impl Rocm {
    /// Finds the installation in `ROCM_PATH` or `HIP_PATH`, or else in `/opt/rocm`, or else the one
    /// whose `hipcc` is on `PATH`, as a distribution's is. It is an error if one of the variables
    /// names a directory without ROCm.
    pub fn find() -> Result<Self> {
        if let Some(value) = settings::first_var(["ROCM_PATH", "HIP_PATH"])? {
            let dir = value.to_dir()?;
            // In old releases, HIP_PATH is ROCM_PATH/hip.
            if dir.ends_with("hip")
                && let Some(rocm) = dir.parent().and_then(Self::at)
            {
                return Ok(rocm);
            }
            return Self::at(&dir).ok_or_else(|| {
                value.invalid("there is no bin/hipcc and include/hip/hip_version.h there")
            });
        }
        if let Some(rocm) = Self::at(Path::new("/opt/rocm")).or_else(Self::on_path) {
            return Ok(rocm);
        }
        let install = install_command(&[Package::new("hipcc", "hipcc")]);
        bail!(
            MissingTool,
            "ROCm is not in /opt/rocm or on PATH; \
             set ROCM_PATH, or install AMD's packages or run `{install}`"
        )
    }

    fn on_path() -> Option<Self> {
        let hipcc = which("hipcc")?.canonicalize().ok()?;
        Self::at(hipcc.parent()?.parent()?)
    }

    /// The installation whose prefix is `root`, if there is one.
    fn at(root: &Path) -> Option<Self> {
        let mut headers = Installed::new("hip", "", Obtained::System);
        headers.include_dirs.push(root.join("include"));
        let mut numbers = Vec::new();
        for name in [
            "HIP_VERSION_MAJOR",
            "HIP_VERSION_MINOR",
            "HIP_VERSION_PATCH",
        ] {
            numbers.push(headers.define("hip/hip_version.h", name).ok()??);
        }
        if !fs::is_executable(&root.join("bin/hipcc")) {
            return None;
        }
        let hip_version = numbers.join(".");
        // Distributions have no version file, but their HIP has the release's first two numbers.
        let release = fs::read_text(&root.join(VERSION_FILE)).unwrap_or_default();
        Some(Self {
            root: root.to_owned(),
            version: version::find(&release).unwrap_or(&hip_version).to_owned(),
            hip_version,
        })
    }

    /// Fails if the installation is older than `minimum`.
    pub fn at_least(self, minimum: &str) -> Result<Self> {
        if version::compare(&self.version, minimum).is_lt() {
            bail!(
                MissingTool,
                "ROCm in {} is version {}, and {minimum} or later is needed; \
                 set ROCM_PATH to a newer one",
                self.root.display(),
                self.version
            );
        }
        Ok(self)
    }

    /// Its prefix. Give a build the placeholder `{rocm}` instead. That directory has the version
    /// file and the device libraries where AMD's releases have them, even with a distribution's
    /// ROCm.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its release, such as `7.2.1`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Its `hipcc`.
    pub fn hipcc(&self) -> PathBuf {
        self.root.join("bin/hipcc")
    }

    /// What its compiler calls itself, for [`Library::key_input`](crate::Library::key_input).
    pub fn identity(&self) -> Result<String> {
        let report = Command::tool(self.clang()?)?.arg("--version").read()?;
        Ok(format!(
            "ROCm {}, HIP {}, {}",
            self.version,
            self.hip_version,
            report.lines().next().unwrap_or("")
        ))
    }

    /// The compiler behind hipcc, which is called directly because some hipccs break `-r`.
    pub(crate) fn clang(&self) -> Result<PathBuf> {
        let mut dirs = Vec::new();
        if let Some(value) = settings::var("HIP_CLANG_PATH")? {
            dirs.push(value.to_dir()?);
        }
        dirs.push(self.root.join("llvm/bin"));
        dirs.push(self.root.join("lib/llvm/bin"));
        for dir in dirs {
            let clang = dir.join("clang++");
            if fs::is_executable(&clang) {
                return Ok(clang);
            }
        }
        // A distribution's hipcc runs a clang on PATH, which may have its version in its name.
        let output = Command::tool(self.hipcc())?.arg("--version").output()?;
        let report = String::from_utf8_lossy(&output.stdout);
        if let Some((_, version)) = report.split_once("clang version ")
            && let Some(major) = version.split('.').next()
            && let Some(clang) = which(&format!("clang++-{major}"))
        {
            return Ok(clang);
        }
        match which("clang++") {
            Some(clang) => Ok(clang),
            None => bail!(
                MissingTool,
                "cannot find the clang++ behind {}; set HIP_CLANG_PATH to its directory",
                self.hipcc().display()
            ),
        }
    }

    /// What clang needs to be told about the installation.
    pub(crate) fn flags(&self) -> Result<Vec<String>> {
        let mut flags = vec![
            format!("--rocm-path={}", self.root.display()),
            format!("--hip-version={}", self.hip_version),
        ];
        // `--rocm-path` hides the device libraries from a clang that keeps them in its own resource
        // directory.
        if let Some(dir) = self.bitcode_dir()? {
            flags.push(format!("--hip-device-lib-path={}", dir.display()));
        }
        Ok(flags)
    }

    /// The directory of the device libraries, in the installation or else among clang's resources.
    fn bitcode_dir(&self) -> Result<Option<PathBuf>> {
        let mut parents = lib_dirs_below(&Platform::current()?.target, &self.root);
        parents.insert(0, self.root.clone());
        if let Some(dir) = bitcode_dir_in(&parents) {
            return Ok(Some(dir));
        }
        let report = Command::tool(self.clang()?)?
            .arg("-print-resource-dir")
            .read()?;
        let resources = PathBuf::from(report.trim());
        Ok(bitcode_dir_in(&[resources.join("lib"), resources]))
    }

    /// The installation's shared library `libNAME.so`.
    pub(crate) fn library(&self, name: &str) -> Result<LibFile> {
        for dir in lib_dirs_below(&Platform::current()?.target, &self.root) {
            let path = dir.join(format!("lib{name}.so"));
            if path.exists() {
                return Ok(LibFile {
                    path,
                    is_static: false,
                    whole_archive: false,
                });
            }
        }
        bail!(
            MissingTool,
            "ROCm in {} has no lib{name}.so; install its development package",
            self.root.display()
        )
    }
}

fn bitcode_dir_in(parents: &[PathBuf]) -> Option<PathBuf> {
    for parent in parents {
        let dir = parent.join("amdgcn/bitcode");
        if dir.is_dir() {
            return Some(dir);
        }
    }
    None
}
