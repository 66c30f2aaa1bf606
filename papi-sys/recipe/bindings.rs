//! The crate's two sets of bindings, and what its Rust code needs to know of the PAPI in use.

use sysforge::{Bindings, Installed, LoadFailure, Result};

const PAPI_ENOSUPP: i64 = -18;

/// The sets that [`write`] writes.
pub fn in_use() -> Vec<&'static str> {
    if cfg!(feature = "sde") {
        vec!["papi", "sde"]
    } else {
        vec!["papi"]
    }
}

pub fn write(papi: &Installed) -> Result<()> {
    // The last two numbers differ within a series, so this one constant comes from the header.
    let version: Option<i32> = papi.integer("papi.h", "PAPI_VERSION")?;
    sysforge::rustc_env("PAPI_SYS_VERSION", version.unwrap_or(0).to_string())?;
    sysforge::rustc_env("PAPI_SYS_IS_LOADED", papi.is_dlopened().to_string())?;

    let set = Bindings::new(papi)
        .function_attribute("#[doc = summary!({name})]")
        .generate(cfg!(feature = "bindgen"));
    if cfg!(feature = "sde") {
        // Only the patched libsde has this name.
        if papi.symbols()?.contains(&"own_papi_sde_init".to_owned()) {
            println!("cargo::rustc-cfg=exports_libsde");
        }
        set.clone()
            .header("sde_lib.h")
            .allow("papi_sde_.*|PAPI_SDE_.*|SDE_(OK|E[A-Z]+)|cset_list_object_t")
            .block("SDE_ERROR")
            .write("sde.rs")?;
    }
    println!("cargo::rustc-check-cfg=cfg(exports_libsde)");
    set.header("papi.h")
        .allow_file(".*/(papi|papiStdEventDefs)\\.h")
        .block("PAPI_VERSION")
        .constant_type("PAPI_VER_CURRENT", "int")
        .dlopen("crate::dlopen::PAPI")
        .on_load_failure("PAPI_*", LoadFailure::Number(PAPI_ENOSUPP))
        .on_load_failure("PAPI_is_initialized", LoadFailure::Number(0))
        .on_load_failure("PAPI_num_c*", LoadFailure::Number(0))
        .on_load_failure("PAPI_strerror", LoadFailure::Reason)
        .write("papi.rs")
}
