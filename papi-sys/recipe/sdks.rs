//! Other people's software that some components are compiled against.

use std::path::{Path, PathBuf};
use sysforge::{Need, Result};

pub struct Sdk {
    pub component: &'static str,
    header: &'static str,
    /// The variables that say where it is. The first is the one that PAPI reads.
    pub variables: &'static [&'static str],
    /// Where it is looked for when none of them is set.
    defaults: &'static [&'static str],
    /// The directories besides `include` in which its versions and packagers keep headers.
    dirs: &'static [&'static str],
    /// In Debian and in Fedora.
    package: Option<[&'static str; 2]>,
}

#[rustfmt::skip]
const CUDA: Sdk = Sdk {
    component: "cuda", header: "cupti.h", package: None,
    variables: &["PAPI_CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"], defaults: &["/opt/cuda", "/usr/local/cuda"],
    dirs: &[
        "extras/CUPTI/include",
        // conda's layout.
        "targets/x86_64-linux/include", "targets/sbsa-linux/include",
        // PyPI's, below `site-packages/nvidia`, for CUDA 12 and 13.
        "cuda_runtime/include", "cuda_cupti/include", "cuda_nvcc/include", "nvml_dev/include", "cu13/include",
    ],
};

pub const NVML: Sdk = Sdk {
    component: "nvml",
    header: "nvml.h",
    ..CUDA
};

#[rustfmt::skip]
pub const SDKS: &[Sdk] = &[
    CUDA,
    NVML,
    Sdk { component: "rocm", header: "rocprofiler.h", package: None,
        variables: &["PAPI_ROCM_ROOT", "ROCM_PATH"], defaults: &["/opt/rocm"],
        dirs: &["include/rocprofiler", "rocprofiler/include", "include/rocm_smi"] },
    Sdk { component: "rocm_smi", header: "rocm_smi.h", package: Some(["librocm-smi-dev", "rocm-smi-devel"]),
        variables: &["PAPI_ROCMSMI_ROOT", "PAPI_ROCM_ROOT", "ROCM_PATH"], defaults: &["/opt/rocm"],
        dirs: &["include/rocm_smi", "rocm_smi/include/rocm_smi"] },
    Sdk { component: "rocp_sdk", header: "rocprofiler-sdk/rocprofiler.h", package: None,
        variables: &["PAPI_ROCP_SDK_ROOT", "ROCM_PATH"], defaults: &["/opt/rocm"], dirs: &[] },
    Sdk { component: "lmsensors", header: "sensors.h", package: Some(["libsensors-dev", "lm_sensors-devel"]),
        variables: &["PAPI_LMSENSORS_ROOT"], defaults: &[], dirs: &["include/sensors"] },
    Sdk { component: "pcp", header: "pmapi.h", package: Some(["libpcp3-dev", "pcp-libs-devel"]),
        variables: &["PAPI_PCP_ROOT"], defaults: &[], dirs: &["include/pcp"] },
    Sdk { component: "libmsr", header: "msr_core.h", package: None,
        variables: &["PAPI_LIBMSR_ROOT"], defaults: &[], dirs: &["include/msr"] },
    Sdk { component: "intel_gpu", header: "level_zero/zet_api.h", package: Some(["libze-dev", "oneapi-level-zero-devel"]),
        variables: &["PAPI_INTEL_GPU_ROOT"], defaults: &[], dirs: &[] },
    Sdk { component: "host_micpower", header: "MicAccessApi.h", package: None,
        variables: &["MPSSROOT"], defaults: &["/opt/intel/mic"], dirs: &["sysmgmt/sdk/include"] },
];

impl Sdk {
    /// Whether the variable that PAPI reads names a directory.
    pub fn is_named(&self) -> Result<bool> {
        let value = sysforge::var(self.variables[0])?;
        Ok(value.is_some_and(|value| value.to_dir().is_ok()))
    }

    /// Where it is installed. `None` stands for the distribution's, which PAPI is not told, because
    /// its configure would search all of `/usr`.
    pub fn root(&self) -> Result<Option<PathBuf>> {
        let root = match sysforge::first_var(self.variables)? {
            Some(value) => Some(value.to_dir()?),
            None => self
                .defaults
                .iter()
                .map(PathBuf::from)
                .find(|dir| dir.is_dir()),
        };
        Ok(root.filter(|root| root != Path::new("/usr")))
    }

    /// `/usr/include` is left out, since naming it would put it ahead of the compiler's own
    /// directories.
    pub fn include_dirs(&self) -> Result<Vec<PathBuf>> {
        let root = self.root()?.unwrap_or("/usr".into());
        let mut dirs = vec![root.join("include")];
        dirs.extend(self.dirs.iter().map(|dir| root.join(dir)));
        dirs.retain(|dir| dir.is_dir() && dir != Path::new("/usr/include"));
        Ok(dirs)
    }

    pub fn need(&self) -> Result<Need> {
        let (component, variables) = (self.component, self.variables.join(" or "));
        Ok(Need::header(self.header)
            .because(format!(
                "the {component} component needs it; {variables} says where it is"
            ))
            .also_in_all(self.include_dirs()?)
            .when_some(self.package, |need, [deb, rpm]| need.package(deb, rpm)))
    }

    /// What the pin needs of rocprofiler-sdk besides.
    pub fn before_rocm_7(&self) -> Result<Need> {
        Ok(Need::header("rocprofiler-sdk/version.h")
            .version_macro("ROCPROFILER_VERSION_MAJOR", "< 1")
            .also_in_all(self.include_dirs()?)
            .because(
                "PAPI 7.2.0's rocp_sdk component does not compile with ROCm 7's rocprofiler-sdk; \
                 use ROCm 6, or name a later PAPI in PAPI_DIR or SYSFORGE_PAPI_SOURCE",
            ))
    }
}
