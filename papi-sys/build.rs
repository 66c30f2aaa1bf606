//! Finds or builds PAPI.

#[path = "recipe/build.rs"]
mod build;
#[path = "recipe/components.rs"]
mod components;
#[path = "recipe/pins.rs"]
mod pins;
#[path = "recipe/sdk.rs"]
mod sdk;

use components::Components;
use sysforge::{Bindings, Lib, LoadFailure, Need, Obtained, Result, Setting, Toolchain};

const PAPI_ENOSUPP: i64 = -18;

fn main() -> Result<()> {
    let target = sysforge::target()?;
    let components = Components::chosen(pins::pinned(&target, None).source_is_replaced()?)?;
    let recipe = pins::pinned(&target, pins::beyond_7_0(&components, &target)?)
        .license("BSD-3-Clause AND MIT")
        .pkg_config("papi >= 7.0")
        .package("libpapi-dev", "papi-devel")
        .alias(Setting::Dir, "PAPI_PREFIX")
        .require_header("papi.h")
        .needs(Need::target(["*-linux-*"]).because("papi-sys is for Linux only"))
        .toolchain(Toolchain::new().prefer_gcc(true))
        // The component finds libsde through symbols that nothing else would pull out of the
        // archive.
        .when(components.has("sde"), |recipe| {
            recipe
                .libs([Lib::new("sde").whole_archive()])
                .system_libs(["rt"])
        })
        // PAPI's own build merges libpfm into libpapi.a, and distributions keep it apart.
        .libs([
            Lib::new("papi"),
            Lib::new("pfm")
                .provides("pfm_*")
                .package("libpfm4-dev", "libpfm-static"),
        ])
        .system_libs(["dl", "pthread"])
        .builds_static_only("this recipe builds only the static PAPI; use an installed one")
        .when(cfg!(feature = "utils"), |recipe| {
            recipe.require_source("the `utils` feature")
        })
        .prefer_source(cfg!(feature = "vendored"))
        .require_static(cfg!(feature = "static"))
        .prefer_dlopen(cfg!(feature = "dlopen"))
        .require_bindings(["papi"])
        .when(cfg!(feature = "sde"), |recipe| {
            recipe.require_bindings(["sde"])
        })
        .prelink();
    let papi = components
        .add_to(recipe, build::static_library(&components, &target))?
        .link()?;

    if let Some(root) = papi.root().filter(|_| cfg!(feature = "utils")) {
        sysforge::metadata("bin", root.join("bin"))?;
    }
    if papi.obtained().is_from_source() {
        sysforge::metadata("components", components.names().join(","))?;
    } else if papi.obtained() == Obtained::Prefix && !components.asked_for().is_empty() {
        sysforge::metadata("components", components.asked_for().join(","))?;
    }
    // The last two numbers differ within a series, so this one constant comes from the header.
    let version: Option<i32> = papi.integer("papi.h", "PAPI_VERSION")?;
    sysforge::rustc_env("PAPI_SYS_VERSION", version.unwrap_or(0).to_string())?;
    sysforge::rustc_env("PAPI_SYS_IS_LOADED", papi.is_dlopened().to_string())?;

    let bindings = Bindings::new(&papi).generate(cfg!(feature = "bindgen"));
    if cfg!(feature = "sde") {
        bindings
            .clone()
            .header("sde_lib.h")
            .allow("papi_sde_.*|PAPI_SDE_.*|SDE_(OK|E[A-Z]+)|cset_list_object_t")
            .block("SDE_ERROR")
            .write("sde.rs")?;
    }
    bindings
        .header("papi.h")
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
