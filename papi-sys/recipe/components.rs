//! Which of PAPI's components are built, and what they need.

use std::env;
use sysforge::{Autotools, Error, ErrorKind, Library, Need, Result};

const DEFAULT: &[&str] = &["appio", "coretemp", "io", "infiniband", "net", "perf_event", "perf_event_uncore"];

/// `configure` adds these itself, and would register them twice.
const BUILT_IN: &[&str] = &["perf_event", "perf_event_uncore", "sysdetect"];

/// All of PAPI 7.0.0's, and the word for the default list with whatever else is found.
#[rustfmt::skip]
const KNOWN: &[&str] = &[
    "appio", "bgpm", "coretemp", "coretemp_freebsd", "cuda", "emon", "example", "host_micpower", "infiniband",
    "intel_gpu", "io", "libmsr", "lmsensors", "lustre", "micpower", "mx", "net", "nvml", "pcp", "perf_event",
    "perf_event_uncore", "perfctr", "perfctr_ppc", "perfmon2", "perfmon_ia64", "perfnec", "powercap", "powercap_ppc",
    "rapl", "rocm", "rocm_smi", "sde", "sensors_ppc", "stealtime", "sysdetect", "vmware", "auto",
];

/// Someone else's header that a component includes.
struct Header {
    component: &'static str,
    name: &'static str,
    /// The variable that tells PAPI where the software is, and the default.
    root: (&'static str, &'static str),
    dirs: &'static [&'static str],
    package: Option<(&'static str, &'static str)>,
}

const CUDA: (&str, &str) = ("PAPI_CUDA_ROOT", "/opt/cuda");
const ROCM: (&str, &str) = ("PAPI_ROCM_ROOT", "/opt/rocm");

#[rustfmt::skip]
const HEADERS: &[Header] = &[
    Header { component: "lmsensors", name: "sensors.h", root: ("PAPI_LMSENSORS_ROOT", "/usr"), dirs: &["include/sensors"], package: Some(("libsensors-dev", "lm_sensors-devel")) },
    Header { component: "pcp", name: "pmapi.h", root: ("PAPI_PCP_ROOT", "/usr"), dirs: &["include/pcp"], package: Some(("libpcp3-dev", "pcp-libs-devel")) },
    Header { component: "cuda", name: "cupti.h", root: CUDA, dirs: &["extras/CUPTI/include"], package: None },
    Header { component: "nvml", name: "nvml.h", root: CUDA, dirs: &[], package: None },
    Header { component: "rocm", name: "rocprofiler.h", root: ROCM, dirs: &["include/rocprofiler", "rocprofiler/include", "include/rocm_smi"], package: None },
    Header { component: "rocm_smi", name: "rocm_smi.h", root: ROCM, dirs: &["include/rocm_smi", "rocm_smi/include/rocm_smi"], package: None },
    Header { component: "libmsr", name: "msr_core.h", root: ("PAPI_LIBMSR_ROOT", "/usr"), dirs: &["include/msr"], package: None },
    Header { component: "intel_gpu", name: "level_zero/zet_api.h", root: ("PAPI_INTEL_GPU_ROOT", "/usr"), dirs: &[], package: Some(("libze-dev", "oneapi-level-zero-devel")) },
    Header { component: "host_micpower", name: "MicAccessApi.h", root: ("MPSSROOT", "/opt/intel/mic"), dirs: &["sysmgmt/sdk/include"], package: None },
];

impl Header {
    fn root(&self) -> Result<String> {
        let (variable, default) = self.root;
        let fallback = if self.root == ROCM { sysforge::var("ROCM_PATH")? } else { None };
        let given = sysforge::var(variable)?.or(fallback).map(|value| value.to_dir()).transpose()?;
        Ok(given.map_or(default.to_owned(), |dir| dir.display().to_string()))
    }

    fn include_dirs(&self) -> Result<Vec<String>> {
        let root = self.root()?;
        Ok(["include"].iter().chain(self.dirs).map(|dir| format!("{root}/{dir}")).collect())
    }

    fn need(&self) -> Result<Need> {
        let reason = format!("the {} component needs it; {} says where it is installed", self.component, self.root.0);
        let need = self.include_dirs()?.into_iter().fold(Need::header(self.name).because(reason), Need::also_in);
        Ok(self.package.into_iter().fold(need, |need, (deb, rpm)| need.package(deb, rpm)))
    }
}

pub struct Components {
    names: Vec<String>,
    /// The setting that named any, which only a build can honour.
    named_by: Option<String>,
}

impl Components {
    /// `PAPI_COMPONENTS` or the default list, with those that Cargo features require.
    pub fn chosen(recipe: &Library) -> Result<Self> {
        let (mut names, mut named_by) = (Vec::new(), None);
        let defaults = || DEFAULT.iter().map(|name| (*name).to_owned());
        match sysforge::var("PAPI_COMPONENTS")? {
            None => names.extend(defaults()),
            Some(value) => {
                named_by = Some(value.name().to_owned());
                for item in value.to_list() {
                    match value.one_of(&item, KNOWN) {
                        Ok("auto") => names.extend(defaults().chain(found_here()?)),
                        Ok(name) => names.push(name.to_owned()),
                        // Another release may have it. The name reaches configure's shell code.
                        Err(error)
                            if recipe.source_is_replaced()?
                                && item.chars().all(|c| c.is_ascii_alphanumeric() || "_/".contains(c)) =>
                        {
                            sysforge::warn(error.to_string());
                            names.push(item);
                        }
                        Err(error) => return Err(error),
                    }
                }
            }
        }
        for name in KNOWN.iter().filter(|name| env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some())
        {
            named_by.get_or_insert(format!("the `{name}` feature"));
            names.push((*name).to_owned());
        }
        names.sort();
        names.dedup();
        let components = Self { names, named_by };
        if components.has("perf_event_uncore") && !components.has("perf_event") {
            return Err(Error::new(
                ErrorKind::Config,
                "perf_event_uncore needs perf_event; add that to PAPI_COMPONENTS",
            ));
        }
        Ok(components)
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|chosen| chosen == name)
    }

    /// Completes the recipe with `build`, configured for these components.
    pub fn add_to(&self, mut recipe: Library, mut build: Autotools) -> Result<Library> {
        let listed: Vec<&str> = self.names.iter().map(String::as_str).filter(|name| !BUILT_IN.contains(name)).collect();
        build = build.arg(format!("--with-components={}", listed.join(" ")));
        if !self.has("perf_event_uncore") {
            build = build.arg("--disable-perf-event-uncore");
        }
        let mut flags = Vec::new();
        for header in HEADERS {
            // sysdetect reads the GPU roots too, so one that the user set is always passed on.
            if self.has(header.component) || sysforge::var(header.root.0)?.is_some() {
                build = build.env(header.root.0, header.root()?);
                flags.extend(
                    header
                        .include_dirs()?
                        .into_iter()
                        .filter(|dir| dir != "/usr/include")
                        .map(|dir| format!("-I{dir}")),
                );
            }
            if self.has(header.component) {
                recipe = recipe.needs(header.need()?);
            }
        }
        if self.has("intel_gpu") {
            recipe = recipe.cxx();
        }
        recipe = self.named_by.iter().fold(recipe, Library::require_source);
        Ok(recipe.build_with(build.var("COMPONENT_FLAGS", flags.join(" "))))
    }
}

fn found_here() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for header in HEADERS.iter().filter(|header| ["lmsensors", "pcp"].contains(&header.component)) {
        names.extend(header.need()?.is_met()?.then(|| header.component.to_owned()));
    }
    Ok(names)
}
