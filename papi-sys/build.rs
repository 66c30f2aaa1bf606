//! Finds or builds PAPI.

#[path = "recipe/bindings.rs"]
mod bindings;
#[path = "recipe/components.rs"]
mod components;
#[path = "recipe/configure.rs"]
mod configure;
#[path = "recipe/pins.rs"]
mod pins;
#[path = "recipe/sdks.rs"]
mod sdks;

use components::Components;
use sysforge::{Lib, Need, Result, Setting, Toolchain};

fn main() -> Result<()> {
    let target = sysforge::target()?;
    let components = Components::chosen(pins::pinned(&target, None).source_is_replaced()?)?;
    // The component finds libsde through symbols that nothing else would pull out of the archive.
    let libsde = Lib::new("sde").whole_archive();
    // PAPI's own build merges libpfm into libpapi.a, and distributions keep it apart.
    let libpfm = Lib::new("pfm")
        .provides("pfm_*")
        .package("libpfm4-dev", "libpfm-static");

    let recipe = pins::pinned(&target, pins::beyond_7_0(&components, &target)?)
        .license("BSD-3-Clause AND MIT")
        .pkg_config("papi >= 7.0")
        .version_macros("papi.h", ["PAPI_VERSION"])
        .package("libpapi-dev", "papi-devel")
        .alias(Setting::Dir, "PAPI_PREFIX")
        .require_header("papi.h")
        .needs(Need::target(["*-linux-*"]).because("papi-sys is for Linux only"))
        .toolchain(Toolchain::new().prefer_gcc(true))
        .when(components.has("sde"), |recipe| {
            recipe.libs([libsde]).system_libs(["rt"])
        })
        .libs([Lib::new("papi"), libpfm])
        .system_libs(["dl", "pthread"])
        .builds_static_only("this recipe builds only the static PAPI; use an installed one")
        .when(cfg!(feature = "utils"), |recipe| {
            recipe.require_source("the `utils` feature")
        })
        .prefer_source(cfg!(feature = "vendored"))
        .require_static(cfg!(feature = "static"))
        .prefer_dlopen(cfg!(feature = "dlopen"))
        .require_bindings(bindings::in_use())
        .prelink();
    let build = configure::static_library(&components, &target);
    let papi = components.add_to(recipe, build)?.link()?;

    if cfg!(feature = "utils")
        && let Some(root) = papi.root()
    {
        sysforge::metadata("bin", root.join("bin"))?;
    }
    let known = components.known_to_be_in(&papi);
    if !known.is_empty() {
        sysforge::metadata("components", known.join(","))?;
    }
    bindings::write(&papi)
}
