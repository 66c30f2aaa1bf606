//! Finding a ROCm installation.

mod layout;

pub(crate) use layout::{release_layout, reproducing_launcher};

use crate::error::{Result, bail, error};
use crate::host::command::Command;
use crate::host::packages::{Package, install_command};
use crate::host::program::which;
use crate::host::{fs, settings};
use crate::installed::{Installed, LibFile, Obtained};
use crate::platform::Platform;
use crate::probe::prefix::lib_dirs;
use crate::version;
use std::path::{Path, PathBuf};

/// A ROCm installation.
///
/// ```no_run
/// let rocm = sysforge::hip::Rocm::find()?.at_least("6.4")?;
/// let build = sysforge::CMake::new().define_path("CMAKE_CXX_COMPILER", rocm.hipcc()).define("ROCM_PATH", "{rocm}");
/// # Ok::<(), sysforge::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rocm {
    root: PathBuf,
    version: String,
    hip_version: String,
}

impl Rocm {
    /// The one in `ROCM_PATH` or `HIP_PATH`, or else in `/opt/rocm`, or else the one whose `hipcc`
    /// is on `PATH`, as a distribution's is. A variable that names none is an error.
    pub fn find() -> Result<Self> {
        if let Some(value) = settings::first(&["ROCM_PATH".to_owned(), "HIP_PATH".to_owned()])? {
            let dir = value.to_dir()?;
            // HIP_PATH was once ROCM_PATH/hip.
            let above = dir
                .parent()
                .filter(|_| dir.ends_with("hip"))
                .and_then(Self::at);
            return above.or_else(|| Self::at(&dir)).ok_or_else(|| {
                value.invalid("there is no bin/hipcc and include/hip/hip_version.h there")
            });
        }
        let on_path = || Self::at(which("hipcc")?.canonicalize().ok()?.ancestors().nth(2)?);
        Self::at(Path::new("/opt/rocm")).or_else(on_path).ok_or_else(|| {
            let install = install_command(&[Package::new("hipcc", "hipcc")]);
            error!(
                MissingTool,
                "ROCm is not in /opt/rocm or on PATH; set ROCM_PATH, or install AMD's packages or run `{install}`"
            )
        })
    }

    fn at(root: &Path) -> Option<Self> {
        let mut headers = Installed::new("hip", "", Obtained::System);
        headers.include_dirs.push(root.join("include"));
        let part = |name: &str| {
            headers
                .define("hip/hip_version.h", &format!("HIP_VERSION_{name}"))
                .ok()?
        };
        let hip_version = [part("MAJOR")?, part("MINOR")?, part("PATCH")?].join(".");
        // Distributions have no such file, and their HIP has the release's first two numbers.
        let release = fs::read_text(&root.join(".info/version")).unwrap_or_default();
        let version = version::find(&release).unwrap_or(&hip_version).to_owned();
        fs::is_executable(&root.join("bin/hipcc")).then(|| Self {
            root: root.to_owned(),
            version,
            hip_version,
        })
    }

    /// Fails if the installation is older than `minimum`.
    pub fn at_least(self, minimum: &str) -> Result<Self> {
        if version::compare(&self.version, minimum).is_lt() {
            bail!(
                MissingTool,
                "ROCm in {} is version {}, and {minimum} or later is needed; set ROCM_PATH to a newer one",
                self.root.display(),
                self.version
            );
        }
        Ok(self)
    }

    /// Its prefix. Give a build the placeholder `{rocm}` instead, which also has the version file and the device
    /// libraries where AMD's releases have them, and a distribution does not.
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
        let chosen = settings::var("HIP_CLANG_PATH")?
            .map(|value| value.to_dir())
            .transpose()?;
        let dirs = chosen
            .into_iter()
            .chain(["llvm/bin", "lib/llvm/bin"].map(|dir| self.root.join(dir)));
        if let Some(clang) = dirs
            .map(|dir| dir.join("clang++"))
            .find(|clang| fs::is_executable(clang))
        {
            return Ok(clang);
        }
        let report = Command::tool(self.hipcc())?
            .arg("--version")
            .output()?
            .stdout;
        let major = String::from_utf8_lossy(&report)
            .split_once("clang version ")
            .and_then(|(_, rest)| Some(rest.split('.').next()?.to_owned()));
        let found = major
            .and_then(|major| which(&format!("clang++-{major}")))
            .or_else(|| which("clang++"));
        found.ok_or_else(|| {
            error!(
                MissingTool,
                "cannot find the clang++ behind {}; set HIP_CLANG_PATH to its directory",
                self.hipcc().display()
            )
        })
    }

    /// What clang needs to be told about the installation.
    pub(crate) fn flags(&self) -> Result<Vec<String>> {
        let mut flags = vec![
            format!("--rocm-path={}", self.root.display()),
            format!("--hip-version={}", self.hip_version),
        ];
        flags.extend(
            self.bitcode_dir()?
                .map(|dir| format!("--hip-device-lib-path={}", dir.display())),
        );
        Ok(flags)
    }

    /// The device libraries. `--rocm-path` hides them from a clang that keeps them in its own resource directory.
    pub(crate) fn bitcode_dir(&self) -> Result<Option<PathBuf>> {
        let among = |parents: Vec<PathBuf>| {
            parents
                .iter()
                .map(|dir| dir.join("amdgcn/bitcode"))
                .find(|dir| dir.is_dir())
        };
        let own = [
            vec![self.root.clone()],
            lib_dirs(&Platform::current()?.target, &self.root),
        ]
        .concat();
        if let Some(dir) = among(own) {
            return Ok(Some(dir));
        }
        let resources = PathBuf::from(
            Command::tool(self.clang()?)?
                .arg("-print-resource-dir")
                .read()?
                .trim(),
        );
        Ok(among(vec![resources.join("lib"), resources]))
    }

    pub(crate) fn library(&self, name: &str) -> Result<LibFile> {
        let found = lib_dirs(&Platform::current()?.target, &self.root)
            .iter()
            .map(|dir| dir.join(format!("lib{name}.so")))
            .find(|path| path.exists());
        let path = found.ok_or_else(|| {
            error!(
                MissingTool,
                "ROCm in {} has no lib{name}.so; install its development package",
                self.root.display()
            )
        })?;
        Ok(LibFile {
            path,
            is_static: false,
            whole_archive: false,
        })
    }
}
