//! Other people's software that some components are compiled against.

use std::path::{Path, PathBuf};
use sysforge::{Need, Result};

/// Where an SDK is installed.
pub struct Root {
    /// The variable that PAPI reads.
    pub variable: &'static str,
    /// The SDK's own variable, which comes next.
    fallback: Option<&'static str>,
    default: &'static str,
}

pub const CUDA: Root = root("PAPI_CUDA_ROOT", "/opt/cuda");
const ROCM: Root = Root {
    fallback: Some("ROCM_PATH"),
    ..root("PAPI_ROCM_ROOT", "/opt/rocm")
};
const ROCP_SDK: Root = Root {
    variable: "PAPI_ROCP_SDK_ROOT",
    ..ROCM
};

const fn root(variable: &'static str, default: &'static str) -> Root {
    Root {
        variable,
        fallback: None,
        default,
    }
}

impl Root {
    pub fn is_set(&self) -> Result<bool> {
        Ok(sysforge::var(self.variable)?.is_some())
    }

    pub fn dir(&self) -> Result<PathBuf> {
        for name in [self.variable].into_iter().chain(self.fallback) {
            if let Some(value) = sysforge::var(name)? {
                return value.to_dir();
            }
        }
        Ok(self.default.into())
    }
}

/// The header of an SDK that a component includes.
pub struct Header {
    pub component: &'static str,
    name: &'static str,
    pub root: Root,
    /// The directories besides `include` in which versions and distributions keep it.
    dirs: &'static [&'static str],
    /// In Debian and in Fedora.
    package: Option<[&'static str; 2]>,
}

/// conda's packages have nothing in `include`.
const CUDA_DIRS: &[&str] = &[
    "extras/CUPTI/include",
    "targets/x86_64-linux/include",
    "targets/sbsa-linux/include",
];

#[rustfmt::skip]
pub const HEADERS: &[Header] = &[
    Header { component: "lmsensors", name: "sensors.h", root: root("PAPI_LMSENSORS_ROOT", "/usr"), dirs: &["include/sensors"], package: Some(["libsensors-dev", "lm_sensors-devel"]) },
    Header { component: "pcp", name: "pmapi.h", root: root("PAPI_PCP_ROOT", "/usr"), dirs: &["include/pcp"], package: Some(["libpcp3-dev", "pcp-libs-devel"]) },
    Header { component: "cuda", name: "cupti.h", root: CUDA, dirs: CUDA_DIRS, package: None },
    Header { component: "nvml", name: "nvml.h", root: CUDA, dirs: CUDA_DIRS, package: None },
    Header { component: "rocm", name: "rocprofiler.h", root: ROCM, dirs: &["include/rocprofiler", "rocprofiler/include", "include/rocm_smi"], package: None },
    Header { component: "rocm_smi", name: "rocm_smi.h", root: ROCM, dirs: &["include/rocm_smi", "rocm_smi/include/rocm_smi"], package: None },
    Header { component: "rocp_sdk", name: "rocprofiler-sdk/rocprofiler.h", root: ROCP_SDK, dirs: &[], package: None },
    Header { component: "libmsr", name: "msr_core.h", root: root("PAPI_LIBMSR_ROOT", "/usr"), dirs: &["include/msr"], package: None },
    Header { component: "intel_gpu", name: "level_zero/zet_api.h", root: root("PAPI_INTEL_GPU_ROOT", "/usr"), dirs: &[], package: Some(["libze-dev", "oneapi-level-zero-devel"]) },
    Header { component: "host_micpower", name: "MicAccessApi.h", root: root("MPSSROOT", "/opt/intel/mic"), dirs: &["sysmgmt/sdk/include"], package: None },
];

impl Header {
    /// `/usr/include` is left out, since naming it would put it ahead of the compiler's own
    /// directories.
    pub fn include_dirs(&self) -> Result<Vec<PathBuf>> {
        let root = self.root.dir()?;
        let dirs = ["include"]
            .iter()
            .chain(self.dirs)
            .map(|dir| root.join(dir));
        Ok(dirs
            .filter(|dir| dir.is_dir() && dir != Path::new("/usr/include"))
            .collect())
    }

    pub fn need(&self) -> Result<Need> {
        let reason = format!(
            "the {} component needs it; {} says where it is installed",
            self.component, self.root.variable
        );
        let need = Need::header(self.name)
            .because(reason)
            .also_in_all(self.include_dirs()?);
        Ok(need.when_some(self.package, |need, [deb, rpm]| need.package(deb, rpm)))
    }
}
