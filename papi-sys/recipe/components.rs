//! Which of PAPI's components are built, and what they need.

use crate::sdks::SDKS;
use std::collections::BTreeMap;
use sysforge::{Autotools, Error, ErrorKind, Installed, Library, Result, Variable};

#[rustfmt::skip]
const DEFAULT: &[&str] = &[
    "appio", "coretemp", "io", "infiniband", "net", "perf_event", "perf_event_uncore",
];

/// The word `auto` adds these to the default list, where their headers are found.
const WHERE_INSTALLED: &[&str] = &["lmsensors", "pcp"];

/// `configure` adds these itself, and would register them twice.
const BUILT_IN: &[&str] = &["perf_event", "perf_event_uncore", "sysdetect"];

/// All that either pin has, and the word `auto`.
#[rustfmt::skip]
const KNOWN: &[&str] = &[
    "appio", "bgpm", "coretemp", "coretemp_freebsd", "cuda", "emon", "example", "host_micpower", "infiniband",
    "intel_gpu", "io", "libmsr", "lmsensors", "lustre", "micpower", "mx", "net", "nvml", "pcp", "perf_event",
    "perf_event_uncore", "perfctr", "perfctr_ppc", "perfmon2", "perfmon_ia64", "perfnec", "powercap", "powercap_ppc",
    "rapl", "rocm", "rocm_smi", "rocp_sdk", "sde", "sensors_ppc", "stealtime", "sysdetect", "template", "topdown",
    "vmware", "auto",
];

/// Each component, with the setting that asked for it. Those of the default list have none.
pub struct Components(BTreeMap<String, Option<String>>);

impl Components {
    /// `PAPI_COMPONENTS` or the default list, with those that Cargo features require.
    pub fn chosen(source_is_replaced: bool) -> Result<Self> {
        let mut chosen = BTreeMap::new();
        match sysforge::var("PAPI_COMPONENTS")? {
            None => chosen.extend(DEFAULT.iter().map(|name| ((*name).to_owned(), None))),
            Some(value) => {
                for name in listed(&value, source_is_replaced)? {
                    chosen.insert(name, Some(value.name().to_owned()));
                }
            }
        }
        for name in KNOWN.iter().filter(|name| sysforge::feature(name)) {
            chosen.insert((*name).to_owned(), Some(format!("the `{name}` feature")));
        }
        let components = Self(chosen);
        if components.has("perf_event_uncore") && !components.has("perf_event") {
            return Err(Error::new(
                ErrorKind::Config,
                "perf_event_uncore needs perf_event; add that to PAPI_COMPONENTS",
            ));
        }
        Ok(components)
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    /// Those that `papi` is known to have. An installation is checked only for those that a feature
    /// or the variable names.
    pub fn known_to_be_in(&self, papi: &Installed) -> Vec<&str> {
        let mut names = self.names();
        names.retain(|name| papi.obtained().is_from_source() || self.0[*name].is_some());
        names
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Completes the recipe with `build`, configured for these components.
    pub fn add_to(&self, mut recipe: Library, mut build: Autotools) -> Result<Library> {
        for (name, setting) in &self.0 {
            if let Some(setting) = setting {
                recipe =
                    recipe.require_option(format!("the {name} component"), setting, marker(name));
            }
        }
        for sdk in SDKS {
            let is_needed = self.has(sdk.component);
            // sysdetect reads the GPU roots too, so one that the user has set is always passed on.
            if is_needed || sdk.is_named()? {
                if let Some(root) = sdk.root()? {
                    build = build.env_path(sdk.variables[0], root);
                }
                recipe = recipe.include_paths(sdk.include_dirs()?);
            }
            if is_needed {
                recipe = recipe.needs(sdk.need()?);
            }
            if is_needed && sdk.component == "rocp_sdk" && !recipe.source_is_replaced()? {
                recipe = recipe.needs(sdk.before_rocm_7()?);
            }
        }
        let mut added = self.names();
        added.retain(|name| !BUILT_IN.contains(name));
        let build = build
            .arg(format!("--with-components={}", added.join(" ")))
            .when(!self.has("perf_event_uncore"), |build| {
                build.arg("--disable-perf-event-uncore")
            });
        Ok(recipe
            .when(self.has("intel_gpu") || self.has("rocp_sdk"), Library::cxx)
            // CUDA 13's CUPTI headers use `bool` without including its header.
            .when(self.has("cuda"), |recipe| {
                recipe.cflags(["-include", "stdbool.h"])
            })
            .build_with(build))
    }
}

/// The components that `PAPI_COMPONENTS` names.
fn listed(value: &Variable, source_is_replaced: bool) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for item in value.to_list() {
        // The name reaches configure's shell code.
        let is_plain = item
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_/".contains(c));
        match value.one_of(&item, KNOWN) {
            Ok("auto") => {
                names.extend(DEFAULT.iter().map(|name| name.to_string()));
                for sdk in SDKS {
                    if WHERE_INSTALLED.contains(&sdk.component) && sdk.need()?.is_met()? {
                        names.push(sdk.component.to_owned());
                    }
                }
            }
            Ok(name) => names.push(name.to_owned()),
            // Another release may have it.
            Err(error) if source_is_replaced && is_plain => {
                sysforge::warn(error.to_string());
                names.push(item);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(names)
}

/// The start of a component's `PAPI_component_info_t`, which is all that shows it in a shared
/// library: its name in a field of `PAPI_MAX_STR_LEN`, and the first letter of its short name.
fn marker(component: &str) -> String {
    let name = if component == "template" {
        "templ"
    } else {
        component
    };
    format!("{name:\0<128}{}", &name[..1])
}
