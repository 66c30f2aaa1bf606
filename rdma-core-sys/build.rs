//! Finds or builds rdma-core.

#[path = "recipe/bindings.rs"]
mod bindings;
#[path = "recipe/libnl.rs"]
mod libnl;
#[path = "recipe/providers.rs"]
mod providers;
#[path = "recipe/source.rs"]
mod source;

use providers::Providers;
use sysforge::{Installed, Lib, Library, Result};

fn main() -> Result<()> {
    // These come first, so that an offline error lists both files that a build from source needs.
    if cfg!(feature = "verbs") {
        let libraries = libraries()?.link()?;
        if libraries.obtained().is_from_source() {
            publish_build(&libraries)?;
        }
        let is_loaded = libraries.is_dlopened();
        sysforge::rustc_env("RDMA_CORE_SYS_IS_LOADED", is_loaded.to_string())?;
        bindings::libraries(&libraries)?;
    }
    if cfg!(feature = "kern-abi") {
        let headers = source::pinned("rdma-core-kern-abi")
            .license("GPL-2.0-only OR Linux-OpenIB")
            .shares_source_with("rdma-core")
            .require_source("the `kern-abi` feature")
            .build_with(source::kernel_headers())
            .require_header("rdma/rdma_user_cm.h")
            .resolve()?;
        for dir in headers.include_dirs() {
            sysforge::metadata("kern_abi", dir)?;
        }
        bindings::kernel(&headers)?;
    }
    Ok(())
}

fn libraries() -> Result<Library> {
    // Providers register themselves in constructors, which nothing else would pull out of an
    // archive.
    let whole = |name: &str| [Lib::new(name).whole_archive()];
    let recipe = source::pinned("rdma-core")
        .license(source::LICENSE)
        .optional_dependency(libnl::recipe(), "netlink")
        .pkg_config("libibverbs")
        .version_after_abi(2)
        .require_version(">= 28")
        .package(
            "libibverbs-dev librdmacm-dev libibumad-dev ibverbs-providers",
            "rdma-core-devel",
        )
        .require_header("infiniband/verbs.h")
        .builds_static_only(
            "a shared libibverbs would load the system's providers, which fit only the system's \
             version",
        )
        .prefer_source(cfg!(feature = "vendored"))
        .require_static(cfg!(feature = "static"))
        .prefer_dlopen(cfg!(feature = "dlopen"))
        .require_bindings(bindings::in_use())
        .prelink()
        .when(cfg!(feature = "rdmacm"), |recipe| {
            let recipe = recipe.pkg_config("librdmacm").libs(whole("rdmacm"));
            recipe.require_header("rdma/rdma_cma.h")
        })
        .when(cfg!(feature = "umad"), |recipe| {
            let recipe = recipe.pkg_config("libibumad").libs(whole("ibumad"));
            recipe.require_header("infiniband/umad.h")
        });
    let providers = Providers::chosen(recipe.source_is_replaced()?)?;
    Ok(providers
        .add_to(recipe)
        .libs(whole("ibverbs"))
        .system_libs(["pthread", "dl"])
        .build_with(source::static_libraries(&providers.to_build())))
}

fn publish_build(libraries: &Installed) -> Result<()> {
    let libnl = libraries.dependency("libnl");
    sysforge::metadata("netlink", if libnl.is_some() { "1" } else { "0" })?;
    // Dependent crates take `include` and `lib` for one directory each, so libnl has its own key.
    if let Some(root) = libnl.and_then(Installed::root) {
        sysforge::metadata("libnl_root", root)?;
    }
    sysforge::metadata("include", &libraries.include_dirs()[0])?;
    sysforge::metadata("lib", &libraries.lib_dirs()[0])
}
